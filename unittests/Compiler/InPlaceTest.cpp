// Which kernels may take one array as both input and output. The check device runs them.
#include "Fixture.h"

#include <functional>
#include <numeric>
#include <random>

namespace heddle {
namespace {

/// X and Y have `m * n` elements, and Z is another output.
struct Arrays {
  IRBuilder &b;
  Value m, n;
  Buffer X, Y, Z;

  void loop(Operand begin, Operand end, Loop kind, const std::function<void(Value)> &body) const {
    b.for_range(begin, end, kind, body);
  }
  void all(Loop kind, const std::function<void(Value)> &body) const { loop(0, m * n, kind, body); }
};
using Body = std::function<void(const Arrays &)>;

enum class Verdict { Accepted, Refused, Invalid, Wrong };

Verdict try_in_place(const Body &body, int64_t rows = 4, int64_t cols = 64) {
  IRBuilder b("kernel");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer X = b.input("X", i32, {m * n}), Y = b.output("Y", i32, {m * n});
  Buffer Z = b.output("Z", i32, {m, n});
  Ints both(rows * cols), z(rows * cols), other_z(rows * cols);
  std::iota(both.begin(), both.end(), 1000);
  Ints apart = both;
  std::optional<Kernel> kernel;
  std::string fault = error_of([&] {
    body({b, m, n, X, Y, Z});
    kernel = compile(b.finish(), Device::open("check"));
    (*kernel)(both, apart, TensorView::wrap(z, {rows, cols}));
  });
  if (fault != "no error") return Verdict::Invalid;
  fault = error_of([&] { (*kernel)(both, both, TensorView::wrap(other_z, {rows, cols})); });
  if (fault.find("did not prove") != std::string::npos) return Verdict::Refused;
  return fault == "no error" && both == apart && z == other_z ? Verdict::Accepted : Verdict::Wrong;
}

void expect_all(Verdict verdict, const std::vector<Body> &bodies) {
  for (size_t k = 0; k < bodies.size(); ++k) EXPECT_EQ(try_in_place(bodies[k]), verdict) << k;
}

using enum Loop;

TEST(InPlace, IsAcceptedIfEachElementIsReadBeforeItIsWritten) {
  expect_all(
      Verdict::Accepted,
      {[](const Arrays &a) { // backwards
         a.all(Parallel, [&](Value i) { a.Y[a.m * a.n - 1 - i] = 2 * a.X[a.n * a.m - i - 1]; });
       },
       [](const Arrays &a) { // between bounds of which nothing is known
         Value first = cast(i64, a.Z(0, 0)) << 60;
         a.loop(first, first * first + 9, Vectorize, [&](Value i) { a.Y[i] = 2 * a.X[i]; });
       },
       [](const Arrays &a) { // a prefix sum
         a.loop(1, a.m * a.n, Serial, [&](Value i) { a.Y[i] = a.Y[i - 1] + a.X[i]; });
       },
       [](const Arrays &a) { // reading ahead
         a.loop(1, a.m * a.n, Serial, [&](Value i) { a.Y[i - 1] = a.X[i] - a.X[i - 1]; });
       },
       [](const Arrays &a) { // the fields of a record
         a.loop(0, a.m * a.n / 2, Vectorize, [&](Value i) {
           a.Y[2 * i] = a.X[2 * i] * a.X[2 * i + 1];
           a.Y[2 * i + 1] = -a.X[2 * i + 1];
         });
       },
       [](const Arrays &a) { // a record of many fields
         a.loop(0, 2, Parallel, [&](Value i) {
           for (int k = 0; k < 100; ++k) a.Y[100 * i + k] = 2 * a.X[100 * i + k];
         });
       },
       [](const Arrays &a) { // arms, and a jump
         a.all(Vectorize, [&](Value i) {
           a.b.if_scope(i % 3 == 0, [&] { a.Y[i] = 0, a.b.continue_loop(); });
           a.b.if_scope(a.X[i] > 1100, [&] { a.Y[i] = 1; }).else_scope([&] { a.Y[i] = -a.X[i]; });
         });
       },
       [](const Arrays &a) { // flattened rows
         a.loop(0, a.m, Parallel, [&](Value i) {
           Value sum = a.b.reduce(Reduce::Sum, 0, a.n, Vectorize,
                                  [&](Value j) { return a.X[i * a.n + j]; });
           a.loop(0, a.n, Vectorize, [&](Value j) { a.Y[i * a.n + j] = sum - a.X[a.n * i + j]; });
         });
       },
       [](const Arrays &a) { // chunks
         a.loop(0, 3, Parallel, [&](Value c) {
           a.loop(c * 100, min(c * 100 + 100, a.m * a.n), Vectorize,
                  [&](Value i) { a.Y[i] = 2 * a.X[i]; });
         });
       },
       [](const Arrays &a) { // a grid-stride loop
         Value block = a.b.thread_axis(Axis::BlockX, a.m), t = a.b.thread_axis(Axis::ThreadX, 32);
         a.b.for_range(block * 32 + t, a.n * 4, a.m * 32, [&](Value i) { a.Y[i] = 2 * a.X[i]; });
       },
       [](const Arrays &a) { // a barrier between the threads' reads and writes
         Value block = a.b.thread_axis(Axis::BlockX, a.m), t = a.b.thread_axis(Axis::ThreadX, 64);
         Value x = a.X[block * 64 + 63 - t];
         a.b.barrier();
         a.Y[block * 64 + t] = x;
       }});
}

TEST(InPlace, IsRefusedIfAReadMayFollowTheWrite) {
  expect_all(
      Verdict::Refused,
      {[](const Arrays &a) { a.all(Serial, [&](Value i) { a.Y[i] = a.X[a.m * a.n - 1 - i]; }); },
       [](const Arrays &a) { a.all(Serial, [&](Value i) { a.Y[i] = a.X[i] - a.X[0]; }); },
       [](const Arrays &a) { a.loop(1, a.n, Serial, [&](Value i) { a.Y[i] = a.X[i - 1]; }); },
       [](const Arrays &a) { a.loop(1, a.n, Vectorize, [&](Value i) { a.Y[i - 1] = a.X[i]; }); },
       [](const Arrays &a) {
         a.loop(0, a.n, Serial, [&](Value i) { a.Y[i] = 0, a.Z(0, i) = a.X[i]; });
       },
       [](const Arrays &a) { // twice over
         a.loop(0, 2, Serial,
                [&](Value) { a.all(Vectorize, [&](Value i) { a.Y[i] = 2 * a.X[i]; }); });
       },
       [](const Arrays &a) { // a stride that may be 0
         a.loop(0, 2, Serial, [&](Value i) { a.Y[i * (a.m - 4)] = 2 * a.X[i * (a.m - 4)]; });
       },
       [](const Arrays &a) { // an index that wraps
         a.loop(0, 5, Serial, [&](Value i) {
           a.b.if_scope(i % 4 == 0, [&] { a.Y[i << 62] = 2 * a.X[i << 62]; });
         });
       },
       [](const Arrays &a) { // all threads store one value
         a.b.thread_axis(Axis::ThreadX, 64);
         Value x = a.X[0];
         a.b.barrier();
         a.Y[0] = 2 * x;
       },
       [](const Arrays &a) { // a barrier does not order blocks
         Value block = a.b.thread_axis(Axis::BlockX, 2), t = a.b.thread_axis(Axis::ThreadX, 64);
         Value x = a.X[t];
         a.b.barrier();
         a.Y[block * 64 + t] = 2 * x;
       }});
}

/// A nest of up to three loops or axes, with loads and stores at similar indices.
class RandomNest {
public:
  RandomNest(const Arrays &arrays, unsigned seed) : a_(arrays), random_(seed) {
    for (int &stride : strides_) stride = pick({0, 1, 1, 2, 3, 4, 6, 12, -1, -3, 99});
    bool is_launch = random_() % 4 == 0;
    if (is_launch)
      counters_ = {a_.b.thread_axis(Axis::BlockX, pick({1, 2, 3})),
                   a_.b.thread_axis(Axis::ThreadX, pick({2, 3}))};
    add_block(is_launch ? 2 : 0, is_launch);
  }

private:
  int pick(std::initializer_list<int> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Value index() {
    Value sum = constant(i64, 100 + pick({0, 0, 0, 0, 1, -1, 2}));
    for (size_t k = 0; k < counters_.size(); ++k) {
      int stride = random_() % 12 ? strides_[k] : pick({0, 1, 2});
      sum = sum + (stride == 99 ? counters_[k] * a_.m : counters_[k] * stride);
    }
    return sum;
  }

  void add_block(int depth, bool may_synchronize = false) {
    Value x = random_() % 2 ? Value(a_.X[index()]) : constant(i32, 7);
    for (int left = pick({1, 1, 2}); left > 0; --left) {
      if (may_synchronize && random_() % 3 == 0) a_.b.barrier();
      int kind = depth < 3 ? pick({0, 1, 2, 2, 2, 3}) : pick({0, 1});
      if (kind == 1) x = x + a_.X[index()];
      if (kind <= 1) a_.Y[index()] = 2 * x + 1;
      if (kind == 2) add_loop(depth);
      if (kind == 3) add_branch(depth);
    }
  }

  void add_loop(int depth) {
    int step = pick({1, 1, 1, 2, -1});
    Value begin =
        counters_.empty() || random_() % 4 ? constant(i64, pick({0, 0, 1})) : counters_.back();
    Value end = random_() % 4 ? begin + step * pick({1, 2, 3}) : a_.m * step;
    a_.b.for_range(begin, end, step, random_() % 2 ? Serial : Parallel, [&](Value i) {
      counters_.push_back(i);
      add_block(depth + 1);
      counters_.pop_back();
    });
  }

  void add_branch(int depth) {
    Value condition = (counters_.empty() ? a_.m : counters_.back()) % 2 == 0;
    a_.b.if_scope(condition, [&] { add_block(depth + 1); }).else_scope([&] {
      if (random_() % 2) add_block(depth + 1);
    });
  }

  const Arrays &a_;
  std::mt19937 random_;
  int strides_[3];
  std::vector<Value> counters_;
};

TEST(InPlace, AnAcceptedCallGivesWhatACopyWould) {
  const char *wanted = std::getenv("HEDDLE_IN_PLACE_SEEDS");
  unsigned seeds = wanted ? std::stoul(wanted) : 1000, counts[4] = {};
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Verdict verdict =
        try_in_place([&](const Arrays &a) { RandomNest(a, seed); }, 2 + seed % 3, 128);
    ASSERT_NE(verdict, Verdict::Wrong) << "seed " << seed;
    ++counts[int(verdict)];
  }
  EXPECT_GT(counts[int(Verdict::Accepted)], seeds / 10);
  EXPECT_GT(counts[int(Verdict::Refused)], seeds / 10);
}

} // namespace
} // namespace heddle
