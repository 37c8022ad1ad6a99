#include "Runtime/FarDevice.h"
#include "Runtime/Probe.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace heddle {
namespace {

using testing::AllOf;
using testing::HasSubstr;

auto blames(const std::string &argument, const std::string &cause) {
  return AllOf(HasSubstr("error: argument '" + argument + "' of 'probe' "), HasSubstr(cause));
}

struct CallChecks : testing::Test {
  alignas(64) float cells[1024] = {};
};

TEST_F(CallChecks, SlotsHoldSizesThenParameters) {
  Probe probe{scalar("k", i32), input("A", {n, m}), output("B", {m})};
  EXPECT_EQ(probe.slots(7, view_of(cells, {2, 3}), view_of(cells + 6, {3})),
            (Slots{2, 3, 7, address(cells), 3, 1, address(cells + 6), 1}));
}

TEST_F(CallChecks, ARefusalGivesTheCallersLine) {
  Probe probe{input("A", {n})};
  std::string here = std::string(__FILE__) + ":";
  auto line = [&](int number) { return testing::StartsWith(here + std::to_string(number) + ":"); };
  EXPECT_THAT(error_of([&] { probe.kernel(1); }), line(__LINE__));
  EXPECT_THAT(error_of([&] { probe.kernel(); }), line(__LINE__));
  EXPECT_THAT(error_of([&] { probe.kernel.bind(1); }), line(__LINE__));
  EXPECT_THAT(error_of([&] { probe.kernel.call({}); }), line(__LINE__));
}

TEST_F(CallChecks, Count) {
  Probe probe{scalar("a", i32), scalar("b", i32)};
  EXPECT_EQ(probe.refusal(1), "error: 'probe' takes 2 arguments ('a', 'b'), but the call has 1");
  EXPECT_THAT(probe.refusal(1, 2, 3), HasSubstr("but the call has 3"));
  EXPECT_EQ(Probe({}).slots(), Slots{});
}

TEST_F(CallChecks, ANumberIsNoArray) {
  Probe probe{scalar("k", i32), input("A", {n})};
  EXPECT_THAT(probe.refusal(cells, cells), blames("k", "must be a number of type i32"));
  EXPECT_THAT(probe.refusal(1, 2), blames("A", "is the number 2, but must be an array of f32"));
}

TEST_F(CallChecks, AScalarConvertsIfItFits) {
  auto got = [](DType type, auto number) { return Probe{scalar("k", type)}.slots(number).at(0); };
  EXPECT_EQ(got(u8, 255), 255);
  EXPECT_EQ(int8_t(got(i8, -128)), -128);
  EXPECT_EQ(got(i8, -128), got(i8, int8_t(-128)));
  EXPECT_EQ(got(u64, UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(got(boolean, true), 1);
  EXPECT_EQ(got(f32, 3), std::bit_cast<uint32_t>(3.0f));
  EXPECT_EQ(got(f32, 0.1), std::bit_cast<uint32_t>(0.1f));
  EXPECT_EQ(got(f64, 0.1f), std::bit_cast<uint64_t>(double(0.1f)));
  EXPECT_EQ(got(f32, std::numeric_limits<double>::infinity()), 0x7f800000);
}

TEST_F(CallChecks, AScalarThatDoesNotFitIsRefused) {
  auto why = [](DType type, auto number) { return Probe{scalar("k", type)}.refusal(number); };
  EXPECT_THAT(why(u8, 256), blames("k", "256, which does not fit u8, an integer from 0 to 255"));
  EXPECT_THAT(why(u64, -1), blames("k", "-1, which does not fit u64"));
  EXPECT_THAT(why(i64, UINT64_MAX), blames("k", "18446744073709551615"));
  EXPECT_THAT(why(i32, 2.0), blames("k", "f64 2, which does not convert implicitly to i32"));
  EXPECT_THAT(why(f32, true), blames("k", "true, which does not convert implicitly to f32"));
  EXPECT_THAT(why(f32, 1e39L), blames("k", "f64 1e+39, which does not fit f32"));
  EXPECT_THAT(why(f32, 1e39), blames("k", "does not fit f32"));
  EXPECT_THAT(why(boolean, 2), blames("k", "does not fit"));
}

TEST_F(CallChecks, ElementType) {
  EXPECT_THAT(Probe{input("A", {n})}.refusal(std::vector<int32_t>{1}),
              blames("A", "holds i32, but must hold f32"));
}

TEST_F(CallChecks, Rank) {
  EXPECT_THAT(Probe{input("A", {n})}.refusal(view_of(cells, {2, 3})),
              blames("A", "has rank 2 and shape {2, 3}, but must have rank 1 and shape {n}"));
  EXPECT_EQ(Probe{output("A", {})}.slots(view_of(cells, {})), Slots{address(cells)});
}

TEST_F(CallChecks, AFlatContainerFillsOnlyAConstantShape) {
  Probe constant{input("A", {fixed(2), fixed(3)})};
  EXPECT_EQ(constant.slots(std::span(cells, 6)), (Slots{address(cells), 3, 1}));
  EXPECT_THAT(constant.refusal(std::span(cells, 5)), blames("A", "has 5 elements"));
  EXPECT_THAT(Probe{input("A", {n, m})}.refusal(cells), blames("A", "TensorView::wrap"));
}

TEST_F(CallChecks, Extents) {
  Probe probe{input("A", {n, fixed(4)}), input("B", {m, n})};
  auto why = [&](std::vector<int64_t> a, std::vector<int64_t> b) {
    return probe.refusal(view_of(cells, std::move(a)), view_of(cells, std::move(b)));
  };
  EXPECT_THAT(why({2, 5}, {1, 2}), blames("A", "dimension 1 is 5, but it must be 4"));
  EXPECT_THAT(why({2, 4}, {1, 3}),
              blames("B", "is 3, but it must be 'n', which is 2 in dimension 0 of 'A'"));
  EXPECT_THAT(why({2, 4}, {101, 2}), blames("B", "is 101, but 'm' is at most 100"));
  EXPECT_EQ(why({2, 4}, {100, 2}), "the code ran");
  EXPECT_THAT(why({0, 5}, {0, 0}), blames("A", "it must be 4"));
  EXPECT_THAT(Probe{input("S", {n, n})}.refusal(view_of(cells, {2, 3})), blames("S", "'n'"));
}

TEST_F(CallChecks, AnExtentThatIsAnExpressionMayPrecedeItsSize) {
  Probe probe{input("A", {twice_n}), input("B", {n})};
  EXPECT_EQ(probe.slots(std::span(cells, 6), std::span(cells, 3)).at(0), 3);
  EXPECT_THAT(probe.refusal(std::span(cells, 7), std::span(cells, 3)),
              blames("A", "is 7, but it must be 2 * n, which is 6"));
}

TEST_F(CallChecks, SizesAndStridesAreBelow2To48) {
  Probe probe{input("A", {n}, Layout::Strided)};
  EXPECT_EQ(probe.slots(view_of(cells, {max_size}, {0})).at(0), max_size);
  EXPECT_THAT(probe.refusal(view_of(cells, {max_size + 1}, {0})),
              blames("A", "281474976710656, but 'n' is at most 281474976710655"));
  for (int64_t stride : {max_size + 1, -max_size - 1, INT64_MIN})
    EXPECT_THAT(probe.refusal(view_of(cells, {2}, {stride})),
                blames("A", "has stride " + std::to_string(stride)));
  EXPECT_THAT(probe.refusal(view_of(cells, {max_size}, {max_size})),
              blames("A", "outside the address space"));
  EXPECT_THAT(probe.refusal(view_of(cells, {2}, {-max_size})),
              blames("A", "outside the address space"));
}

TEST_F(CallChecks, EachLayoutTakesItsStrides) {
  Probe dense{input("A", {n, m})}, rows{input("A", {n, m}, Layout::Rows)};
  Probe strided{input("A", {n, m}, Layout::Strided)};
  TensorView padded = view_of(cells, {2, 3}, {8, 1});
  TensorView turned = view_of(cells, {2, 3}).transposed(0, 1);

  EXPECT_THAT(dense.refusal(padded),
              blames("A", "strides {8, 1}, but Layout::Dense needs stride 3 in dimension 0"));
  EXPECT_EQ(rows.slots(padded), (Slots{2, 3, address(cells), 8, 1}));
  EXPECT_THAT(rows.refusal(turned), blames("A", "Layout::Rows needs stride 1 in dimension 1"));
  EXPECT_EQ(strided.slots(turned), (Slots{3, 2, address(cells), 1, 3}));
  EXPECT_EQ(strided.slots(view_of(cells + 2, {5, 3}, {0, -1})),
            (Slots{5, 3, address(cells + 2), 0, uint64_t(-1)}));
}

TEST_F(CallChecks, TheStrideOfAnExtentOfOneMeansNothing) {
  EXPECT_EQ(Probe{output("A", {n, m})}.slots(view_of(cells, {1, 3}, {INT64_MAX, 1})),
            (Slots{1, 3, address(cells), 3, 1}));
  EXPECT_EQ(Probe{output("A", {n, m}, Layout::Rows)}.slots(view_of(cells, {3, 1}, {5, 0})),
            (Slots{3, 1, address(cells), 5, 1}));
}

TEST_F(CallChecks, NullAndMisalignedAddresses) {
  Probe probe{input("A", {n})};
  void *odd = reinterpret_cast<char *>(cells) + 2;
  EXPECT_THAT(probe.refusal(view_of(nullptr, {1})), blames("A", "is null"));
  EXPECT_THAT(probe.refusal(view_of(nullptr, {4}).sliced(0, 1, 3)), blames("A", "is null"));
  EXPECT_THAT(probe.refusal(TensorView::wrap(odd, f32, {1}, Device::cpu())),
              blames("A", "2 past a multiple of 4"));
  EXPECT_EQ(probe.slots(std::span(cells + 1, 1)).at(1), address(cells + 1));
}

TEST_F(CallChecks, AnEmptyTensorPassesWhereverItIs) {
  Probe probe{input("A", {n}), output("B", {m, n})};
  EXPECT_EQ(probe.refusal(std::vector<float>(), view_of(nullptr, {3, 0}, {0, 0})), "the code ran");
  EXPECT_EQ(probe.refusal(cells, view_of(cells + 1, {0, 1024})), "the code ran");
}

TEST_F(CallChecks, AnOutputMustBeWritable) {
  Probe probe{output("A", {n})};
  const std::vector<float> constant(2);
  auto refused = blames("A", "is const or temporary");
  EXPECT_THAT(probe.refusal(constant), refused);
  EXPECT_THAT(probe.refusal(std::span(constant)), refused);
  EXPECT_THAT(probe.refusal(std::vector<float>(2)), refused);
  EXPECT_THAT(probe.refusal(TensorView::wrap(constant, {2}).sliced(0, 0, 1)), refused);
}

TEST_F(CallChecks, AnArrayMustBeInTheDevicesMemory) {
  Device far = far_device();
  Probe probe{input("A", {n})};
  EXPECT_THAT(probe.refusal(TensorView::wrap(cells, f32, {1}, far)),
              blames("A", "is in far memory, but the kernel runs on 'cpu'"));
  EXPECT_EQ(probe.refusal(Tensor::zeros(f32, {1}, Device::open("check"))), "the code ran");

  Kernel far_kernel = detail::make_kernel({"probe", {}, {}, {input("A", {fixed(1024)})}},
                                          probe.recorder, far, nullptr);
  EXPECT_THAT(error_of([&] { far_kernel(cells); }), blames("A", "is in host memory"));
}

TEST_F(CallChecks, AnOutputMayNotOverlapAnotherArgument) {
  Probe probe{input("A", {n}, Layout::Strided), output("C", {n}, Layout::Strided)};
  auto four = [&](int first, int64_t stride) { return view_of(cells + first, {4}, {stride}); };
  EXPECT_THAT(probe.refusal(four(0, 1), four(3, 1)), blames("C", "that of 'A' by 4 bytes"));
  EXPECT_THAT(probe.refusal(four(0, 2), four(1, 3)), blames("C", "they share an element"));
  EXPECT_THAT(probe.refusal(four(0, 2), four(0, 2)), blames("C", "did not prove"));
  EXPECT_EQ(probe.refusal(four(0, 2), four(1, 2)), "the code ran");
  EXPECT_THAT(probe.refusal(four(6, -1), four(0, 1)), blames("C", "that of 'A' by 4 bytes"));
  EXPECT_EQ(probe.refusal(four(0, 1), four(4, 1)), "the code ran");
  EXPECT_EQ(probe.refusal(four(7, -1), four(3, -1)), "the code ran");
}

TEST_F(CallChecks, OverlapIsFoundExactlyAmongManyArguments) {
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Parameter> parameters;
    std::vector<Arg> args;
    int uses[256] = {}, writes[256] = {}, count = 2 + trial % 14;
    for (int i = 0; i < count; ++i) {
      int first = random() % (16 * count), length = random() % 12, is_output = random() % 3 == 0;
      parameters.push_back(is_output ? output("X", {fixed(length)}) : input("X", {fixed(length)}));
      args.emplace_back(std::span(cells + first, length));
      for (int cell = first; cell < first + length; ++cell) ++uses[cell], writes[cell] += is_output;
    }
    bool clashes = !std::ranges::equal(uses, writes, [](int u, int w) { return u < 2 || w == 0; });
    Kernel kernel = make_probe(parameters, std::make_shared<Recorder>());
    ASSERT_EQ(error_of([&] { kernel.call(args); }) != "no error", clashes) << "trial " << trial;
    refused += clashes;
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(100), testing::Lt(400)));
}

TEST_F(CallChecks, AnOutputIsRefusedJustIfItRepeatsAnElement) {
  Probe probe{output("Y", {n, m, fixed(2)}, Layout::Strided)};
  for (int strides = 0; strides < 9 * 9 * 9; ++strides) {
    int a = strides % 9 - 4, b = strides / 9 % 9 - 4, c = strides / 81 * 2 - 8;
    std::set<int> offsets;
    for (int i = 0; i < 12; ++i) offsets.insert(i / 4 * a + i / 2 % 2 * b + i % 2 * c);
    std::string refusal = probe.refusal(view_of(cells + 512, {3, 2, 2}, {a, b, c}));
    if (offsets.size() == 12)
      ASSERT_EQ(refusal, "the code ran");
    else
      ASSERT_THAT(refusal, blames("Y", "may map two indices to one element"));
  }
}

TEST_F(CallChecks, EverySliceOfADenseArrayServesAsAnOutput) {
  Probe probe{output("Y", {n, m}, Layout::Strided)};
  for (int step : {1, 2, 3, 6}) {
    TensorView part = view_of(cells, {5, 7}).sliced(1, 0, 7, step).sliced(0, 4, -1, -1);
    EXPECT_EQ(probe.refusal(part), "the code ran");
    EXPECT_EQ(probe.refusal(part.transposed(0, 1)), "the code ran");
  }
}

} // namespace
} // namespace heddle
