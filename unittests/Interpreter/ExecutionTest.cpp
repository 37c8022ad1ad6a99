#include "Interpreter/Run.h"

#include "IR/Evaluate.h"
#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "Support/Text.h"

#include <cmath>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <thread>

namespace heddle {
namespace {

TEST(Interpreter, CountsWithAnyStep) {
  struct Row {
    int64_t begin, end, step, count, last;
  };
  const Row rows[] = {
      {9, -1, -4, 3, 1},
      {0, 10, -1, 0, 0},
      {5, 5, 1, 0, 0},
      {0, 33, 2, 17, 32},
      {0, 4, 0, 0, 0},
      {INT64_MAX - 3, INT64_MAX, 2, 2, INT64_MAX - 1},
      {INT64_MIN, INT64_MAX, INT64_MAX, 3, INT64_MAX - 1},
      {INT64_MAX, INT64_MIN, INT64_MIN, 2, -1},
  };
  for (const Row &row : rows)
    EXPECT_EQ(output_of(2, concat("for i in ", row.begin, "..", row.end, " step ", row.step, R"( {
        load n = out[0]
        store out[0] = add(n, 1)
        store out[1] = i
      })")),
              (Ints{row.count, row.last}));
}

TEST(Interpreter, JumpsActOnTheInnermostLoop) {
  EXPECT_EQ(output_of(3, R"(
    for i in 0..3 {
      local n: i64
      store n = 0
      loop {
        load old = n
        store n = add(old, 1)
        scope { if eq(old, 1) { continue } }
        if lt(old, add(i, 2)) {
          load sum = out[i]
          store out[i] = add(sum, add(old, 10))
        } else { break }
      }
    })"),
            (Ints{10, 22, 35}));
}

TEST(Interpreter, SharedExpressionFollowsItsVariablesIntoEveryBlock) {
  EXPECT_EQ(output_of(6, R"(
    for i in 0..3 {
      $1 = mul(add(i, 1), 7)
      if eq(i, 1) { store out[i] = $1 }
      for j in 0..i { store out[add(i, 3)] = add($1, j) }
    })"),
            (Ints{0, 14, 0, 0, 14, 22}));
}

TEST(Interpreter, MaskedLanesTouchNothingAndLoadZero) {
  EXPECT_EQ(output_of(7, R"(
    let index = ramp<i64x4>(0, 1)
    let wild = select(lt(index, broadcast<i64x4>(3)), index, broadcast<i64x4>(1000))
    let active = eq(index, wild)
    store out[wild] = ramp<i64x4>(5, 2) mask active
    load v: i64x4 = out[wild] mask active
    store out[ramp<i64x4>(6, -1)] = add(v, broadcast<i64x4>(100)))"),
            (Ints{5, 7, 9, 100, 109, 107, 105}));
}

TEST(Interpreter, LanesStoreInRisingOrder) {
  EXPECT_EQ(output_of(1, "store out[0] = ramp<i64x8>(1, 1)"), Ints{8});
}

TEST(Interpreter, MemoryMayHoldVectors) {
  EXPECT_EQ(output_of(4, R"(
    local T: i8x4[2]
    load unset = T[0]
    store T[0] = select(broadcast<booleanx4>(true), ramp<i8x4>(i8(126), i8(1)), unset)
    store T[1] = broadcast<i8x4>(i8(9))
    load v = T[0]
    store out[ramp<i64x4>(0, 1)] = cast<i64x4>(v))"),
            (Ints{126, 127, -128, -127}));
}

TEST(Interpreter, LanesCombineByHalves) {
  // (2^24 + -2^24) + (1 + 1); from left to right, the first 1 would be lost.
  EXPECT_EQ(output_of(1, R"(
    local T: f32[4]
    store T[ramp<i64x4>(0, 1)] = broadcast<f32x4>(f32(1))
    store T[0] = f32(16777216)
    store T[2] = f32(-16777216)
    load v: f32x4 = T[ramp<i64x4>(0, 1)]
    store out[0] = cast<i64>(reduce_add(v)))"),
            Ints{2});
}

TEST(Interpreter, TaskRunsAsUnevenRanges) {
  EXPECT_EQ(output_of(9, R"(
    task first..last of 9 grain 100 {
      for i in first..last { store out[i] = sub(last, first) }
    }
    task first..last of 0 grain 1 { store out[0] = -1 })"),
            (Ints{1, 2, 2, 4, 4, 4, 4, 2, 2}));
}

TEST(Interpreter, ReadsSlotsAsTheSignatureLaysThemOut) {
  auto executable = interpret(R"(
    size n
    input A: boolean[n, add(n, 1)] strided
    scalar k: i16
    output B: i16[mul(n, cast<i64>(k))] strided
    for j in 0..3 {
      load a = A[1, j]
      store B[j] = mul(cast<i16>(a), k)
    })");
  const uint8_t a[] = {0, 0, 0, 200, 0, 0, 0, 1};
  std::vector<int16_t> b(6, -1);
  Slots slots = {2, address(a), 3, 2, 3, address(&b[5]), uint64_t(-1)};
  Ints extents(2);
  executable->derive(slots.data(), extents.data());
  EXPECT_EQ(extents, (Ints{3, 6}));
  executable->run(slots.data());
  EXPECT_EQ(b, (std::vector<int16_t>{-1, -1, -1, 3, 0, 3}));
}

/// Stores `op` of two scalar parameters, which have `type`.
Function apply(ir::Op op, DType type) {
  using namespace ir;
  Exprs operands = {make_variable("a", type), make_variable("b", type)};
  Type result = result_type(op, operands);
  Memory out = make_memory("out", result, 0);
  Interface interface{.parameters = {{Parameter::Kind::Scalar, operands[0]},
                                     {Parameter::Kind::Scalar, operands[1]},
                                     {.kind = Parameter::Kind::Output, .memory = out}}};
  return {std::make_shared<Interface>(interface),
          {Stmt(Store{out, {}, make_operation(op, result, operands)}, {})}};
}

TEST(Interpreter, ShortCutsGiveWhatEvaluateGives) {
  for (const ir::OpInfo &row : ir::all_ops())
    for (DType type : all_dtypes) {
      if (row.arity != 2 || row.names_its_type() || !contains(row.accepts, type)) continue;
      auto executable = ir::make_interpreter(apply(row.op, type));
      DType result = row.rule == ir::TypeRule::Test ? boolean : type;
      std::vector<Bits> values = {lowest_bits(type), highest_bits(type)};
      for (double value : {0.0, -0.0, 1.0, -1.0, 0.1, 100.0, double(NAN)})
        values.push_back(cast_bits(type, f64, to_bits(value)));
      for (Bits a : values)
        for (Bits b : values) {
          Bits got = 0, expected = evaluate(row.op, {result, type, type}, a, b);
          executable->run(Slots{a, b, address(&got)}.data());
          auto is_nan = [&](Bits x) { return evaluate(ir::Op::IsNan, {boolean, result}, x); };
          EXPECT_TRUE(wrap(result, got) == expected || (is_nan(got) && is_nan(expected)))
              << row.name << ' ' << number_text(type, a) << ' ' << number_text(type, b);
        }
    }
}

TEST(Interpreter, SharingCostsNothingExtra) {
  // As a tree, the expression has 2^200 nodes.
  std::string text = "load x = out[0]\n$0 = add(x, 1)\n";
  for (int k = 1; k <= 200; ++k) text += concat('$', k, " = or($", k - 1, ", $", k - 1, ")\n");
  EXPECT_EQ(output_of(1, text + "store out[0] = $200"), Ints{1});
}

TEST(Interpreter, HugeTensorsCostOnlyWhatIsTouched) {
  constexpr int64_t rows = 32769, cols = 65536;
  void *mapping = mmap(nullptr, rows * cols, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  auto *data = static_cast<uint8_t *>(mapping);
  data[32768 * cols + 5] = 9;
  auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  long before = peak_kib();
  interpret(R"(
    output A: u8[32769, 65536]
    global T: u8[32769, 4096]
    for i in 0..32769 step 32768 parallel {
      load a = A[i, 5]
      store T[i, 5] = a
      load t = T[i, 5]
      store A[i, 6] = t
    })")
      ->run(Slots{address(data), cols, 1}.data());
  EXPECT_EQ(data[32768 * cols + 6], 9);
  EXPECT_LT(peak_kib() - before, 64 * 1024);
  munmap(mapping, rows * cols);
}

TEST(Interpreter, CallsFromManyThreadsShareNothing) {
  auto executable = interpret(R"(
    scalar k: i64
    output out: i64[]
    local sum: i64
    store sum = 0
    for i in 0..20000 parallel reduce(add sum) {
      load old = sum
      store sum = add(old, k)
    }
    load total = sum
    store out = total)");
  Ints totals(4);
  {
    std::vector<std::jthread> threads(4);
    for (uint64_t k = 0; k < 4; ++k)
      threads[k] = std::jthread([&, k] { executable->run(Slots{k, address(&totals[k])}.data()); });
  }
  EXPECT_EQ(totals, (Ints{0, 20000, 40000, 60000}));
}

} // namespace
} // namespace heddle
