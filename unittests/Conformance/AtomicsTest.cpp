#include "Conformance/Threads.h"
#include "EdgeValues.h"

namespace heddle {
namespace {

THREAD_SUITE(Atomics);

/// The kinds of loop, and with no kind, a launch.
using Form = std::optional<Loop>;
constexpr Form forms[] = {Loop::Serial, Loop::Vectorize, Loop::Parallel | Loop::Vectorize, {}};

std::string name_of(Form form) { return form ? to_string(*form) : "launch"; }

void for_each_index(IRBuilder &b, Form form, const Value &n, const LoopBody &body) {
  if (form) return b.for_range(0, n, *form, body);
  b.scope([&] {
    Value block = b.thread_axis(Axis::BlockX, ceildiv(n, 48));
    Value i = block * 48 + b.thread_axis(Axis::ThreadX, 48);
    b.if_scope(i < n, [&] { body(i); });
  });
}

Value with_bits(DType type, const Value &x) {
  return is_float(type) ? bitcast(type, cast(integer_type(bits(type), false), x)) : cast(type, x);
}

Value bits_of(const Value &x) {
  return cast(u64, is_float(x.dtype()) ? bitcast(integer_type(bits(x.dtype()), false), x) : x);
}

/// An atomic, and the operation that gives what it leaves.
struct Update {
  Value (IRBuilder::*atomic)(Element &&, Operand);
  Value (*plain)(Operand, Operand);
};

/// Those whose order does not matter.
std::vector<Update> commuting_updates(DType type) {
  std::vector<Update> updates = {{&IRBuilder::atomic_min, min}, {&IRBuilder::atomic_max, max}};
  if (type != boolean) updates.push_back({&IRBuilder::atomic_add, operator+});
  if (is_float(type)) return updates;
  updates.push_back({&IRBuilder::atomic_and, operator& });
  updates.push_back({&IRBuilder::atomic_or, operator| });
  updates.push_back({&IRBuilder::atomic_xor, operator^ });
  return updates;
}

TEST_P(Atomics, EachGivesTheOldValueAndLeavesTheNewOnEveryType) {
  for (DType type : all_dtypes)
    for (Form form : forms) {
      IRBuilder b("edges");
      Value n = b.size_var("n");
      Buffer X = b.input("X", u64, {n}), Y = b.input("Y", u64, {n});
      Buffer got = b.output("got", u64, {n * 18}), want = b.output("want", u64, {n * 18});
      std::vector<Update> updates = commuting_updates(type);
      updates.push_back(
          {&IRBuilder::atomic_exchange, [](Operand, Operand y) { return min(y, y); }});
      Buffer cells = b.allocate("cells", type, {9, n}, Scope::Global);
      for_each_index(b, form, n, [&](Value i) {
        Value x = with_bits(type, X[i]), y = with_bits(type, Y[i]),
              z = with_bits(type, X[n - 1 - i]);
        int row = 0;
        auto trial = [&](const Value &result, const std::function<Value(Element &&)> &atomic) {
          cells(row, i) = x;
          got[row * 2 * n + i] = bits_of(atomic(cells(row, i)));
          want[row * 2 * n + i] = bits_of(x);
          got[(row * 2 + 1) * n + i] = bits_of(cells(row, i));
          want[(row * 2 + 1) * n + i] = bits_of(result);
          ++row;
        };
        trial(x, [&](Element &&cell) { return b.atomic_load(std::move(cell)); });
        trial(select(bits_of(x) == bits_of(y), z, x),
              [&](Element &&cell) { return b.atomic_cas(std::move(cell), y, z); });
        for (const Update &update : updates)
          trial(update.plain(x, y),
                [&](Element &&cell) { return (b.*update.atomic)(std::move(cell), y); });
      });

      std::vector<uint64_t> edges = edge_values(type), x, y;
      for (size_t i = 0; i < edges.size(); ++i)
        for (size_t j : {i, i ^ 1, i + 1, i * 7, size_t(0), edges.size() - 1 - i})
          x.push_back(edges[i]), y.push_back(edges[j % edges.size()]);
      std::vector<uint64_t> results(x.size() * 18), wanted = results;
      compiled(b)(x, y, results, wanted);
      for (size_t i = 0; i < results.size(); ++i)
        ASSERT_TRUE(same_value(type, results[i], wanted[i]))
            << to_string(type) << ' ' << name_of(form) << ", atomic " << i / x.size() / 2 << " on "
            << x[i % x.size()] << " with " << y[i % x.size()] << " gave " << results[i];
    }
}

TEST_P(Atomics, ABooleanThatIsWrittenAsTrueIsTheByteOne) {
  IRBuilder b("flags");
  Buffer flags = b.output("flags", boolean, {5}), seen = b.output("seen", i32, {1});
  b.atomic_or(flags[0], true);
  b.atomic_exchange(flags[1], true);
  b.atomic_cas(flags[2], true, true);
  b.atomic_cas(flags[3], false, true);
  seen[0] = cast(i32, b.atomic_load(flags[4]));
  std::vector<uint8_t> bytes = {2, 255, 128, 7, 9};
  Ints got(1);
  Staged(b.finish(), device())(TensorView::wrap(bytes.data(), boolean, {5}, Device::cpu()), got);
  EXPECT_EQ(bytes, (std::vector<uint8_t>{1, 1, 1, 7, 9}));
  EXPECT_EQ(got[0], 1);
}

TEST_P(Atomics, NoUpdateIsLostWhenManyMeetOnNeighbouringElements) {
  for (DType type : {boolean, u8, i16, i32, u64, f32, f64})
    for (Form form : forms) {
      IRBuilder b("contended");
      Value n = b.size_var("n");
      Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {36});
      std::vector<Update> updates = commuting_updates(type);
      Buffer cells = b.allocate("cells", type, {36}, Scope::Global);
      b.for_range(0, 36, [&](Value k) { cells[k] = cast(type, 45); });
      // Each update has three elements for the atomic, and three for the plain operation. All
      // iterations share the first, and the data picks one of the others.
      auto apply = [&](const Value &i, bool atomically) {
        b.if_scope(X[i] % 5 != 0, [&] {
          Value term = cast(type, X[i] % 64);
          for (int k = 0; k < std::ssize(updates); ++k)
            for (const Value &at : {constant(i32, k * 3), k * 3 + 1 + X[i] % 2}) {
              if (atomically)
                (b.*updates[k].atomic)(cells[at], term);
              else
                cells[at + 18] = updates[k].plain(cells[at + 18], term);
            }
        });
      };
      for_each_index(b, form, n, [&](Value i) { apply(i, true); });
      b.for_range(0, n, [&](Value i) { apply(i, false); });
      b.for_range(0, 36, [&](Value k) { out[k] = cast(i64, cells[k]); });
      Staged kernel = compiled(b);

      for (int64_t size : {0, 3, 17, on_check() ? 100 : 20'011}) {
        Longs got(36);
        kernel(random_ints(size, 0, 999), got);
        ASSERT_EQ(Longs(got.begin(), got.begin() + 18), Longs(got.begin() + 18, got.end()))
            << to_string(type) << ' ' << name_of(form) << ", n = " << size;
      }
    }
}

TEST_P(Atomics, NoTwoSeeTheSameOldValue) {
  for (Form form : forms) {
    IRBuilder b("tickets");
    Value n = b.size_var("n");
    Buffer cells = b.output("cells", i64, {4});
    Buffer tickets = b.output("tickets", i64, {n}), swapped = b.output("swapped", i64, {n});
    for_each_index(b, form, n, [&](Value i) {
      tickets[b.atomic_add(cells[0], 1)] = i;
      swapped[i] = b.atomic_exchange(cells[1], i + 1);
      b.if_scope(b.atomic_cas(cells[2], 0, i + 1) == 0, [&] { b.atomic_add(cells[3], i + 1); });
    });
    Staged kernel = compiled(b);
    for (int64_t size : {1, 33, on_check() ? 100 : 20'011}) {
      Longs got(4), holders(size), olds(size);
      kernel(got, holders, olds);
      olds.push_back(got[1]);
      std::ranges::sort(holders);
      std::ranges::sort(olds);
      ASSERT_EQ(holders, each(size, std::identity())) << name_of(form);
      ASSERT_EQ(olds, each(size + 1, std::identity())) << name_of(form);
      ASSERT_GT(got[2], 0);
      ASSERT_EQ(got[3], got[2]) << "the compare-and-swap must have one winner";
    }
  }
}

TEST_P(Atomics, ARetryLoopEnds) {
  for (Form form : forms) {
    IRBuilder b("retry");
    Value n = b.scalar("n", i64);
    Buffer cell = b.output("cell", i64, {1});
    for_each_index(b, form, n, [&](Value i) {
      b.while_loop(
          [&] {
            Value seen = b.atomic_load(cell[0]);
            return b.atomic_cas(cell[0], seen, seen + i) != seen;
          },
          [] {});
    });
    Longs got(1);
    compiled(b)(101, got);
    EXPECT_EQ(got[0], 5050) << name_of(form);
  }
}

TEST_P(Atomics, MissingLanesAddNoZeroToAMinimum) {
  for (Form form : {Form(Loop::Parallel), Form(Loop::Vectorize), Form()}) {
    IRBuilder b("least");
    Value n = b.scalar("n", i32);
    Buffer cell = b.output("cell", i32, {1});
    auto offer = [&](Value i) { b.atomic_min(cell[0], cast(i32, 7 + i)); };
    form ? b.for_range(0, n, *form, offer) : offer(b.thread_axis(Axis::ThreadX, n));
    Function function = b.finish();
    for (int lanes : warp_sizes()) {
      Staged kernel(function, device(), {.cpu_warp_size = lanes});
      for (int count : {1, 16, 17, 33}) {
        Ints got = {50};
        kernel(count, got);
        EXPECT_EQ(got[0], 7) << name_of(form) << ", n = " << count << ", " << lanes << " lanes";
      }
    }
  }
}

TEST_P(Atomics, AFloatMaximumOrdersZerosAndKeepsNaN) {
  for (Form form : forms) {
    IRBuilder b("greatest");
    Buffer cells = b.output("cells", f32, {5}), X = b.input("X", f32, {5});
    for_each_index(b, form, cells.shape()[0], [&](Value i) { b.atomic_max(cells[i], X[i]); });
    Function function = b.finish();
    for (int lanes : warp_sizes()) {
      std::vector<float> got = {-5, -0.F, 0, -5, 1}, offered = {-0.F, 0, -0.F, -2, NAN};
      std::vector<float> want = {-0.F, 0, 0, -2, NAN};
      Staged(function, device(), {.cpu_warp_size = lanes})(got, offered);
      for (int i = 0; i < 5; ++i)
        EXPECT_TRUE(same_value(f32, to_bits(got[i]), to_bits(want[i]))) << name_of(form) << i;
    }
  }
}

TEST_P(Atomics, WorkOnTheLocalMemoryOfEachThreadOrIteration) {
  for (Form form : forms) {
    IRBuilder b("own");
    Value n = b.size_var("n");
    Buffer out = b.output("out", i64, {n});
    for_each_index(b, form, n, [&](Value i) {
      Buffer sum = b.allocate("sum", i64, {}, Scope::Local);
      sum.at({}) = i;
      b.for_range(0, i % 4, Loop::Parallel, [&](Value j) { b.atomic_add(sum.at({}), j + 1); });
      out[i] = sum.at({});
    });
    Longs got(70);
    compiled(b)(got);
    EXPECT_EQ(got, each(70, [](int64_t i) { return i + i % 4 * (i % 4 + 1) / 2; }));
  }
}

TEST_P(Atomics, AVastTallyOfNothingTakesNoTime) {
  IRBuilder b("vast");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer counts = b.output("counts", i32, {rows, cols}), out = b.output("out", i32, {9000});
  b.for_range(0, 9000, Loop::Parallel, [&](Value i) {
    b.if_scope(i < cols, [&] { b.atomic_add(counts(0, i), 1); });
    out[i] = 1;
  });
  Ints got(9000);
  compiled(b)(Tensor::empty(i32, {int64_t(1) << 40, 0}, device()), got);
  EXPECT_EQ(got, Ints(9000, 1));
}

TEST_P(Atomics, TalliesOfAnySizeKeepWhatTheyHeld) {
  for (Loop kind : {Loop::Parallel, Loop::Parallel | Loop::Vectorize}) {
    IRBuilder b("tallies");
    Value n = b.size_var("n"), bins = b.size_var("bins");
    Buffer X = b.input("X", i32, {n}), counts = b.output("counts", i32, {bins});
    Buffer least = b.output("least", f32, {3, 5}), parity = b.output("parity", i64, {});
    b.for_range(0, n, kind, [&](Value i) {
      Value x = X[i];
      b.atomic_add(counts[cast(i64, x) % bins], 1);
      b.if_scope(x % 7 != 0, [&] { b.atomic_min(least(x % 3, x % 4), cast(f32, x)); });
      b.atomic_xor(parity.at(Values()), cast(i64, x));
    });
    Staged kernel = compiled(b);
    for (auto [count, size] : {std::pair(0, 3), {9000, 1}, {9000, 1500}, {9000, 300'000}}) {
      Ints x = random_ints(count, 0, 1'000'000), got_counts(size, 5), want_counts = got_counts;
      std::vector<float> got_least(15, 9000), want_least = got_least;
      Longs got_parity = {1}, want_parity = got_parity;
      for (int value : x) {
        ++want_counts[value % size];
        float &cell = want_least[value % 3 * 5 + value % 4];
        if (value % 7 != 0) cell = std::min(cell, float(value));
        want_parity[0] ^= value;
      }
      kernel(x, got_counts, TensorView::wrap(got_least, {3, 5}), TensorView::wrap(got_parity, {}));
      ASSERT_EQ(got_counts, want_counts) << size;
      ASSERT_EQ(got_least, want_least) << size;
      ASSERT_EQ(got_parity, want_parity) << size;
    }
  }
}

TEST_P(Atomics, AFloatSumKeepsSubnormals) {
  const std::vector<float> start = {0,           0x1p-140f,         0x1.8p-126f, 0x1p-140f,
                                    0x1.fp-127f, -0x1.000002p-104f, 0x1.fp-127f};
  const std::vector<float> terms = {0x1p-149f,  0,         -0x1p-126f, 0x1p-120f,
                                    -0x1p-102f, 0x1p-104f, -0x1p-100f};
  std::vector<float> want(start.size());
  std::ranges::transform(start, terms, want.begin(), std::plus());
  for (Form form : forms) {
    IRBuilder b("tiny");
    Value n = b.size_var("n");
    Buffer X = b.input("X", f32, {n}), sums = b.output("sums", f32, {n});
    for_each_index(b, form, n, [&](Value i) { b.atomic_add(sums[i], X[i]); });
    std::vector<float> got = start;
    compiled(b)(terms, got);
    EXPECT_EQ(got, want) << name_of(form);
  }
}

} // namespace
} // namespace heddle
