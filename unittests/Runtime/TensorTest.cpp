#include "heddle/Runtime/Tensor.h"
#include "Errors.h"

#include <gmock/gmock.h>

namespace heddle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Shape = std::vector<int64_t>;

std::vector<int> elements(const TensorView &line) {
  std::vector<int> values(line.shape().at(0));
  for (int64_t i = 0; i < line.shape()[0]; ++i)
    values[i] = static_cast<const int *>(line.data())[i * line.strides()[0]];
  return values;
}

TEST(Tensor, HoldsACopyOfItsValues) {
  std::vector<int16_t> values = {1, -2, 3, 4, 5, 6};
  Tensor tensor = Tensor::from(values, {2, 3}, Device::cpu());
  values[0] = 9;
  EXPECT_THAT(tensor.to_vector<int16_t>(), ElementsAre(1, -2, 3, 4, 5, 6));
  EXPECT_EQ(tensor.dtype(), i16);
  EXPECT_EQ(tensor.size(), 6);
  EXPECT_EQ(tensor.shape(), (Shape{2, 3}));
  EXPECT_EQ(tensor.view().strides(), (Shape{3, 1}));
}

TEST(Tensor, ZerosClearsUsedMemoryAndAlignsIt) {
  for (int64_t size = 1; size < 100; ++size) {
    Tensor::from(std::vector<double>(size, -1), Device::cpu());
    Tensor tensor = Tensor::zeros(f64, {size}, Device::cpu());
    ASSERT_EQ(tensor.to_vector<double>(), std::vector<double>(size));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % 64, 0);
  }
}

TEST(Tensor, ABooleanIsAByteAndAnyButZeroIsTrue) {
  Tensor tensor = Tensor::from(std::vector<bool>{true, false, false}, Device::cpu());
  static_cast<uint8_t *>(tensor.data())[2] = 0x80;
  EXPECT_THAT(tensor.to_vector<bool>(), ElementsAre(true, false, true));
}

TEST(Tensor, AHandleSharesButToCopies) {
  Tensor tensor = Tensor::from(std::vector<int>{1, 2}, Device::cpu());
  std::vector<Tensor> others = {tensor, tensor.to(Device::open("check"))};
  *static_cast<int *>(tensor.data()) = 7;
  EXPECT_THAT(others[0].to_vector<int>(), ElementsAre(7, 2));
  EXPECT_THAT(others[1].to_vector<int>(), ElementsAre(1, 2));
}

TEST(Tensor, MayBeEmptyOrHaveRankZero) {
  EXPECT_EQ(Tensor::from(std::vector<int>(), Device::cpu()).to(Device::cpu()).shape(), Shape{0});
  EXPECT_EQ(Tensor::zeros(f32, {0, INT64_MAX, INT64_MAX}, Device::cpu()).size(), 0);
  EXPECT_THAT(Tensor::zeros(i32, {}, Device::cpu()).to_vector<int>(), ElementsAre(0));
}

TEST(Tensor, RefusesWhatItCannotBe) {
  Device cpu = Device::cpu();
  auto why = [&](const Shape &shape) { return error_of([&] { Tensor::empty(f64, shape, cpu); }); };
  EXPECT_THAT(why({2, -1}), HasSubstr("{2, -1} has a negative extent"));
  EXPECT_THAT(why(Shape(17, 1)), HasSubstr("the rank is 17, but the limit is 16"));
  EXPECT_THAT(why({1LL << 32, 1LL << 32}), HasSubstr("more than 2^63 elements"));
  EXPECT_THAT(why({1LL << 31, 1LL << 31}), HasSubstr("more than 2^63 bytes"));
  EXPECT_THAT(why({1LL << 29, 1LL << 29}), HasSubstr("out of host memory"));
  EXPECT_THAT(why({-1}), HasSubstr("TensorTest.cpp:"));
  EXPECT_THAT(error_of([&] { Tensor::from(std::vector<int>(5), {2, 3}, cpu); }),
              HasSubstr("has 6 elements, but the container has 5"));
  EXPECT_THAT(error_of([&] { Tensor::zeros(f32, {1}, cpu).to_vector<int>(); }),
              HasSubstr("holds f32, not i32"));
}

TEST(TensorView, WrapRefusesWhatDescribesNoArray) {
  std::vector<int> cells(6);
  EXPECT_THAT(error_of([&] { TensorView::wrap(cells, {7}); }), HasSubstr("container has 6"));
  EXPECT_THAT(error_of([&] { TensorView::wrap(cells.data(), i32, {2, 3}, Device::cpu(), {1}); }),
              HasSubstr("needs 2 strides, but has 1"));
}

TEST(TensorView, TransposingSwapsTwoDimensions) {
  std::vector<int> cells(24);
  TensorView view = TensorView::wrap(cells, {2, 3, 4}).transposed(0, 2);
  EXPECT_EQ(view.shape(), (Shape{4, 3, 2}));
  EXPECT_EQ(view.strides(), (Shape{1, 4, 12}));
  EXPECT_EQ(view.data(), cells.data());
  EXPECT_THAT(error_of([&] { view.transposed(0, 3); }), HasSubstr("has no dimension 3"));
  EXPECT_THAT(error_of([&] { view.transposed(-1, 0); }), HasSubstr("has no dimension -1"));
}

TEST(TensorView, ASliceHoldsWhatALoopVisits) {
  std::vector<int> cells = {0, 1, 2, 3, 4};
  TensorView view = TensorView::wrap(cells, {5});
  for (int step : {-7, -2, -1, 1, 2, 3, 7}) {
    int low = step > 0 ? 0 : -1;
    for (int begin = low; begin <= low + 5; ++begin)
      for (int end = low; end <= low + 5; ++end) {
        std::vector<int> visited;
        for (int i = begin; step > 0 ? i < end : i > end; i += step) visited.push_back(i);
        ASSERT_EQ(elements(view.sliced(0, begin, end, step)), visited)
            << begin << ", " << end << ", " << step;
      }
  }
  EXPECT_THAT(elements(view.sliced(0, 4, -1, -1).sliced(0, 1, 5, 2)), ElementsAre(3, 1));
  EXPECT_THAT(elements(view.sliced(0, 2, 5, INT64_MAX)), ElementsAre(2));
  EXPECT_THAT(elements(view.sliced(0, 2, -1, INT64_MIN)), ElementsAre(2));
}

TEST(TensorView, ASliceStaysInside) {
  std::vector<int> cells(5);
  TensorView view = TensorView::wrap(cells, {5});
  auto why = [&](auto... slice) { return error_of([&] { view.sliced(slice...); }); };
  EXPECT_THAT(why(0, 0, 6), HasSubstr("from 0 to 6 leaves dimension 0, whose extent is 5"));
  EXPECT_THAT(why(0, -1, 2), HasSubstr("both must be from 0 to 5"));
  EXPECT_THAT(why(0, 5, 0, -1), HasSubstr("both must be from -1 to 4"));
  EXPECT_THAT(why(0, 0, 5, 0), HasSubstr("step is 0"));
  EXPECT_THAT(why(1, 0, 1), HasSubstr("has no dimension 1"));

  view = TensorView::wrap(cells.data(), i32, {5}, Device::cpu(), {INT64_MAX});
  EXPECT_THAT(why(0, 2, 3), HasSubstr("outside the address space"));
}

TEST(Tensor, IsCopiedOnAStream) {
  Device device = Device::cpu();
  Stream stream = device.create_stream();
  Tensor to = Tensor::pinned(i32, {2}, device);
  Tensor::from(std::vector{1, 2}, device).copy_to(to, stream);
  EXPECT_EQ(to.to_vector<int>(), (std::vector{1, 2}));

  EXPECT_THAT(error_of([&] { Tensor::zeros(i32, {1, 2}, device).copy_to(to, stream); }),
              HasSubstr("a tensor of i32 with shape {1, 2} to one of i32 with shape {2}"));
  EXPECT_THAT(error_of([&] { Tensor::zeros(f32, {2}, device).copy_to(to, stream); }),
              HasSubstr("a tensor of f32 with shape {2} to one of i32"));
}

} // namespace
} // namespace heddle
