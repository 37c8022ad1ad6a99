// An application's own context, queue and buffers.
#include "Fixture.h"

#include <dlpack/dlpack.h>

namespace heddle {
namespace {

using Owned = std::shared_ptr<void>;

class OpenClApplication : public OpenCl {
protected:
  Owned make_queue(uint64_t properties = 0) const {
    return {checked.create(api.create_queue, context, id, properties),
            cl::releasing(api.release_queue)};
  }

  Owned make_buffer(Ints values, uint64_t access = cl::mem_read_write) const {
    return {checked.create(api.create_buffer, context, access | cl::mem_copy_host_ptr,
                           4 * values.size(), values.data()),
            cl::releasing(api.release_buffer)};
  }

  Ints read(const Owned &queue, void *buffer, size_t count) const {
    Ints values(count);
    checked(api.read, queue.get(), buffer, 1U, 0U, 4 * count, values.data(), 0U, nullptr, nullptr);
    return values;
  }

  cl::Checked checked;
  cl::Handle id = device.native().device;
  cl::Handle context = checked.create(api.create_context, nullptr, 1U, &id, nullptr, nullptr);
  Device own = Device::wrap("opencl", {context, id});
};

TEST_F(OpenClApplication, ItsHandlesNameOneDevice) {
  EXPECT_THAT(own.name(), testing::StartsWith("opencl:0."));
  EXPECT_EQ(Device::wrap("opencl", {context, id}).name(), own.name());
  EXPECT_EQ(Device::open(own.name()).native().context, context);
  EXPECT_EQ(Device::wrap("opencl", device.native()).name(), "opencl:0");

  EXPECT_THAT(error_of([&] { Device::wrap("opencl", {}); }), HasSubstr("null"));
  EXPECT_THAT(error_of([&] { Device::wrap("opencl", {context, context}); }),
              HasSubstr("not one of the context's"));
  EXPECT_THAT(error_of([&] { Device::wrap("cpu", {context, id}); }), HasSubstr("Device::open"));
  EXPECT_THAT(error_of([&] { Device::wrap("metal", {context, id}); }), HasSubstr("unknown API"));
  EXPECT_THAT(error_of([&] { Device::open("opencl:0.99"); }), HasSubstr("unknown device"));
  EXPECT_THAT(error_of([&] { Device::open("opencl:99"); }), HasSubstr("the last device is"));
}

TEST_F(OpenClApplication, AKernelRunsOnItsQueueAndItsBuffers) {
  Owned queue = make_queue(), in = make_buffer({1, 2, 3, 4, 5, 6}), out = make_buffer(Ints(4));
  Stream stream = own.wrap_stream(queue.get());
  EXPECT_EQ(stream.native(), queue.get());
  Tensor backwards = Tensor::from_native({in.get(), 20}, i32, {3}, own, {-2});
  in.reset(); // The tensor has retained it.
  Tensor result = Tensor::from_native({out.get(), 4}, i32, {3}, own);
  Kernel kernel = compile(increment(), own);
  kernel.launch(stream, backwards, result);
  // Only the queue orders this read after the launch.
  EXPECT_THAT(read(queue, out.get(), 4), ElementsAre(0, 7, 5, 3));
  EXPECT_THAT(result.native(), testing::FieldsAre(out.get(), 4));

  Tensor made = Tensor::zeros(i32, {2}, own);
  kernel(TensorView::wrap(static_cast<int32_t *>(result.data()) + 1, i32, {2}, own), made);
  EXPECT_THAT(read(queue, made.native().handle, 2), ElementsAre(6, 4));

  Tensor elsewhere = Tensor::zeros(i32, {2}, device);
  EXPECT_THAT(error_of([&] { kernel(elsewhere, made); }), HasSubstr("opencl:0 memory"));
  EXPECT_THAT(error_of([&] { stream.record().seconds_since(stream.record()); }),
              HasSubstr("CL_QUEUE_PROFILING_ENABLE"));
}

TEST_F(OpenClApplication, TwoTensorsOfOneBufferAreSeenToOverlap) {
  Owned buffer = make_buffer(Ints(8));
  Kernel kernel = compile(increment(), own);
  auto part = [&](int64_t first) {
    return Tensor::from_native({buffer.get(), 4 * first}, i32, {4}, own);
  };
  EXPECT_THAT(error_of([&] { kernel(part(0), part(3)); }), HasSubstr("overlaps"));
  kernel(part(0), part(4));
  EXPECT_THAT(part(2).to_vector<int32_t>(), ElementsAre(0, 0, 1, 1));
}

TEST_F(OpenClApplication, ASubBufferHasItsOwnBoundsAndOverlapsItsParent) {
  detail::Symbol<cl::Handle, cl::Handle, uint64_t, unsigned, const void *, int *> create_sub_buffer;
  detail::Library("the loader", {"libOpenCL.so.1"}).find(create_sub_buffer, "clCreateSubBuffer");
  constexpr unsigned region_type = 0x1220;
  constexpr size_t region[] = {4096, 16};
  Owned parent = make_buffer(Ints(2048));
  Owned part(checked.create(create_sub_buffer, parent.get(), 0U, region_type, region),
             cl::releasing(api.release_buffer));
  for (auto [offset, length] : {std::pair(-8, 2), {0, 5}, {12, 2}})
    EXPECT_THAT(error_of([&, origin = NativeBuffer{part.get(), offset},
                          shape = std::vector<int64_t>{length}] {
                  Tensor::from_native(origin, i32, shape, own);
                }),
                HasSubstr("buffer of 16 bytes"));

  Kernel kernel = compile(increment(), own);
  Tensor inner = Tensor::from_native({part.get()}, i32, {4}, own);
  Tensor around = Tensor::from_native({parent.get(), 4092}, i32, {4}, own);
  EXPECT_THAT(error_of([&] { kernel(around, inner); }), HasSubstr("overlaps"));
  kernel(Tensor::from(Ints{1, 2, 3, 4}, own), inner);
  EXPECT_THAT(around.to_vector<int32_t>(), ElementsAre(0, 2, 3, 4));
}

TEST_F(OpenClApplication, DlpackHoldsTheBuffer) {
  Owned buffer = make_buffer({1, 2, 3});
  int64_t length = 2;
  DLManagedTensor given{{buffer.get(), {kDLOpenCL, 0}, 1, {kDLInt, 32, 1}, &length, nullptr, 4}};
  Tensor tensor = Tensor::from_dlpack(&given), result = Tensor::zeros(i32, {2}, own);
  compile(increment(), own)(tensor, result);
  EXPECT_THAT(result.to_vector<int32_t>(), ElementsAre(3, 4));
  DLManagedTensor *back = tensor.to_dlpack();
  EXPECT_EQ(back->dl_tensor.data, buffer.get());
  EXPECT_EQ(back->dl_tensor.byte_offset, 4);
  back->deleter(back);
}

TEST_F(OpenClApplication, WhatCannotBeUsedIsRefused) {
  Owned buffer = make_buffer(Ints(4)), constant = make_buffer(Ints(4), cl::mem_read_only);
  auto refusal = [&](const NativeBuffer &origin, int64_t length, const Device &on) {
    return error_of([&] { Tensor::from_native(origin, i32, {length}, on); });
  };
  EXPECT_THAT(refusal({buffer.get()}, 4, device), HasSubstr("another context"));
  EXPECT_THAT(refusal({buffer.get(), 4}, 4, own), HasSubstr("leaves its buffer of 16 bytes"));
  EXPECT_THAT(refusal({buffer.get(), 8192}, 1, own), HasSubstr("offset 8192"));
  EXPECT_THAT(refusal({}, 1, own), HasSubstr("null"));
  EXPECT_THAT(refusal({make_buffer(Ints(4), cl::mem_write_only).get()}, 4, own),
              HasSubstr("CL_MEM_WRITE_ONLY"));

  Tensor writable = Tensor::from_native({buffer.get()}, i32, {4}, own);
  Tensor read_only = Tensor::from_native({constant.get()}, i32, {4}, own);
  Kernel kernel = compile(increment(), own);
  kernel(read_only, writable);
  EXPECT_THAT(error_of([&] { kernel(writable, read_only); }), HasSubstr("'Y'"));
  EXPECT_THAT(error_of([&] { writable.copy_to(read_only, own.create_stream()); }),
              HasSubstr("read-only"));

  EXPECT_THAT(error_of([&] { device.wrap_stream(make_queue().get()); }),
              HasSubstr("another device or context"));
  Owned unordered = make_queue(cl::queue_out_of_order_exec_mode_enable);
  EXPECT_THAT(error_of([&] { own.wrap_stream(unordered.get()); }), HasSubstr("out of order"));
}

TEST_F(OpenCl, AViewStaysInsideALiveBuffer) {
  Ints on_host(4);
  EXPECT_THAT(error_of([&] { TensorView::wrap(on_host.data(), i32, {4}, device); }),
              HasSubstr("not in opencl:0 memory"));
  std::optional<Tensor> tensor = Tensor::zeros(i32, {4}, device);
  EXPECT_THAT(error_of([&] { TensorView::wrap(tensor->data(), i32, {2}, device, {-1}); }),
              HasSubstr("leaves its buffer"));
  // An empty array may start just outside, as a reversed one does.
  compile(increment(), device)(
      TensorView::wrap(static_cast<int32_t *>(tensor->data()) - 1, i32, {0}, device, {-1}),
      Tensor::zeros(i32, {0}, device));
  TensorView dangling = TensorView::wrap(tensor->data(), i32, {4}, device);
  tensor.reset();
  EXPECT_THAT(
      error_of([&] { compile(increment(), device)(dangling, Tensor::zeros(i32, {4}, device)); }),
      HasSubstr("may have been dropped"));
}

} // namespace
} // namespace heddle
