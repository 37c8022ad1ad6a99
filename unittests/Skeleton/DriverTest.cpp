// What a driver gets from the shared code, without supplying it.
#include "Skeleton/Driver.h"
#include "Errors.h"
#include "heddle/Runtime/Tensor.h"

#include <dlpack/dlpack.h>
#include <gmock/gmock.h>

#include <mutex>

namespace heddle::skeleton {
namespace {

using testing::HasSubstr;
using Floats = std::vector<float>;

// No kernel runs here, so any target will do.
Device open_device() {
  static std::once_flag once;
  std::call_once(once, register_driver, Target::host());
  return Device::open("skeleton:0");
}

TEST(SkeletonDriver, ItsRowServesEveryUseOfTheTable) {
  Device device = open_device();
  EXPECT_EQ(Device::available().back().name(), "skeleton:0");
  EXPECT_THAT(error_of([] { Device::open("skeleton:1"); }),
              HasSubstr("cannot open 'skeleton:1': the last device is 'skeleton:0'"));
  EXPECT_THAT(error_of([] { Device::open("abacus"); }), HasSubstr("skeleton:<number>"));

  DLManagedTensor *exported = Tensor::from(Floats{1, 2, 3}, device).to_dlpack();
  EXPECT_EQ(exported->dl_tensor.device.device_type, kDLExtDev);
  exported->dl_tensor.shape[0] = 2;
  exported->dl_tensor.byte_offset = sizeof(float);
  EXPECT_EQ(Tensor::from_dlpack(exported).to_vector<float>(), (Floats{2, 3}));
}

TEST(SkeletonDriver, HasTensors) {
  Device device = open_device();
  EXPECT_EQ(Tensor::zeros(f32, {2}, device).to(device).to_vector<float>(), (Floats{0, 0}));
  EXPECT_EQ(Tensor::from(Floats{}, device).to_vector<float>(), Floats{});
  EXPECT_THAT(error_of([&] { Tensor::empty(f32, {1 << 30}, device); }),
              HasSubstr("out of skeleton:0 memory"));
  float on_host = 0;
  EXPECT_THAT(error_of([&] { TensorView::wrap(&on_host, f32, {1}, device); }),
              HasSubstr("not in skeleton:0 memory"));
}

TEST(SkeletonDriver, HasStreamsAndEvents) {
  Device device = open_device();
  Stream host = Device::cpu().create_stream();
  Stream first = device.create_stream(), second = device.create_stream();
  Tensor staged = Tensor::pinned(f32, {2}, device), there = Tensor::zeros(f32, {2}, device);
  Tensor back = Tensor::zeros(f32, {2}, Device::cpu());

  Event start = first.record();
  Tensor::from(Floats{4, 5}, Device::cpu()).copy_to(staged, host);
  staged.copy_to(there, first);
  there.copy_to(back, second);
  EXPECT_EQ(back.to_vector<float>(), (Floats{4, 5}));
  EXPECT_GT(second.record().seconds_since(start), 0);
  EXPECT_THAT(error_of([&] { device.wrap_stream(nullptr); }), HasSubstr("no native streams"));
}

} // namespace
} // namespace heddle::skeleton
