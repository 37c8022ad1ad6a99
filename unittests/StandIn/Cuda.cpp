// The CUDA Driver API, under the symbols that cuda.h maps its names to.
#include "StandIn/Entry.h"

using namespace stand_in;

#define CALL(...) return enter(Vendor::Nvidia, __func__, [&](Driver &d) { __VA_ARGS__; })

namespace {

int attribute_of(const Model &model, int attribute) {
  int capability = std::stoi(std::string(model.name.substr(3)));
  switch (attribute) {
  case 1: return Model::block_threads;
  case 2 ... 4: return model.block_limit()[attribute - 2];
  case 5 ... 7: return model.grid_limit[attribute - 5];
  case 8: return model.shared_bytes_unasked();
  case 10: return model.warp_size;
  case 16: return Model::multiprocessors;
  case 75: return capability / 10;
  case 76: return capability % 10;
  case 97: return model.shared_bytes();
  default: refuse(Status::InvalidValue, "there is no stand-in for attribute ", attribute);
  }
}

int give_text(int status, const char *StatusText::*field, const char **text) {
  *text = text_of(status) ? text_of(status)->*field : nullptr;
  return int(*text ? Status::Success : Status::InvalidValue);
}

void expect(int key, int known) {
  require(key == known, Status::InvalidValue, "there is no stand-in for attribute ", key);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
ENTRY int cuGetErrorName(int status, const char **text) {
  return give_text(status, &StatusText::cuda_name, text);
}
ENTRY int cuGetErrorString(int status, const char **text) {
  return give_text(status, &StatusText::description, text);
}

ENTRY int cuInit(unsigned flags) { CALL(d.initialize(flags)); }
ENTRY int cuDeviceGetCount(int *count) { CALL(out(count) = d.gpu_count()); }
ENTRY int cuDeviceGet(int *device, int ordinal) { CALL(d.gpu(ordinal); out(device) = ordinal); }
ENTRY int cuDeviceGetAttribute(int *value, int attribute, int device) {
  CALL(out(value) = attribute_of(d.gpu(device).model, attribute));
}

ENTRY int cuDevicePrimaryCtxRetain(Handle *context, int device) {
  CALL(out(context) = d.gpu(device).primary_context);
}
ENTRY int cuCtxCreate_v4(Handle *context, void *, unsigned, int device) {
  CALL(d.gpu(device); d.context_stack().push_back(out(context) = d.contexts.add({device})));
}
ENTRY int cuCtxPushCurrent_v2(Handle context) {
  CALL(require(d.contexts.live.contains(context), Status::InvalidContext, "this is no context");
       d.context_stack().push_back(context));
}
ENTRY int cuCtxPopCurrent_v2(Handle *context) {
  CALL(require(!d.context_stack().empty(), Status::InvalidContext, "no context is current");
       if (context) *context = d.context_stack().back(); d.context_stack().pop_back());
}
ENTRY int cuCtxGetCurrent(Handle *context) {
  CALL(out(context) = d.context_stack().empty() ? nullptr : d.context_stack().back());
}
ENTRY int cuThreadExchangeStreamCaptureMode(CaptureMode *mode) {
  CALL(std::swap(out(mode), d.capture_mode()));
}

ENTRY int cuMemAlloc_v2(Address *address, size_t size) {
  CALL(out(address) = d.allocate(Side::Device, size));
}
ENTRY int cuMemFree_v2(Address address) { CALL(d.free(Side::Device, address)); }
ENTRY int cuMemHostAlloc(void **pointer, size_t size, unsigned) {
  CALL(out(pointer) = reinterpret_cast<void *>(d.allocate(Side::Host, size)));
}
ENTRY int cuMemFreeHost(void *pointer) { CALL(d.free(Side::Host, address_of(pointer))); }
ENTRY int cuPointerGetAttribute(int *ordinal, int attribute, Address address) {
  CALL(expect(attribute, 9); out(ordinal) = d.ordinal_of(address));
}
ENTRY int cuMemsetD8Async(Address to, uint8_t byte, size_t size, Handle stream) {
  CALL(d.fill(to, byte, size, stream));
}
ENTRY int cuMemcpyHtoDAsync_v2(Address to, const void *from, size_t size, Handle stream) {
  CALL(d.copy(Side::Device, to, Side::Host, address_of(from), size, stream));
}
ENTRY int cuMemcpyDtoHAsync_v2(void *to, Address from, size_t size, Handle stream) {
  CALL(d.copy(Side::Host, address_of(to), Side::Device, from, size, stream));
}
ENTRY int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Handle stream) {
  CALL(d.copy(Side::Device, to, Side::Device, from, size, stream));
}

ENTRY int cuStreamCreate(Handle *stream, unsigned flags) {
  CALL(out(stream) = d.create_stream(flags));
}
ENTRY int cuStreamDestroy_v2(Handle stream) { CALL(d.destroy_stream(stream)); }
ENTRY int cuStreamSynchronize(Handle stream) { CALL(d.synchronize_stream(stream)); }
ENTRY int cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  CALL(d.wait_for_event(stream, event, flags));
}
ENTRY int cuStreamIsCapturing(Handle stream, int *status) {
  CALL(out(status) = d.stream(stream).queue->captured.has_value());
}
ENTRY int cuStreamGetCtx(Handle stream, Handle *context) {
  CALL(out(context) = d.stream(stream).context);
}

ENTRY int cuEventCreate(Handle *event, unsigned flags) { CALL(out(event) = d.create_event(flags)); }
ENTRY int cuEventDestroy_v2(Handle event) { CALL(d.destroy_event(event)); }
ENTRY int cuEventRecord(Handle event, Handle stream) { CALL(d.record_event(event, stream)); }
ENTRY int cuEventQuery(Handle event) { CALL(d.query_event(event)); }
ENTRY int cuEventSynchronize(Handle event) { CALL(d.synchronize_event(event)); }
ENTRY int cuEventElapsedTime_v2(float *milliseconds, Handle start, Handle end) {
  CALL(out(milliseconds) = d.milliseconds_between(start, end));
}

ENTRY int cuModuleLoadDataEx(Handle *module, const void *image, unsigned, int *, void **) {
  CALL(out(module) = d.load_module(image));
}
ENTRY int cuModuleUnload(Handle module) { CALL(d.unload_module(module)); }
ENTRY int cuModuleGetFunction(Handle *function, Handle module, const char *name) {
  CALL(out(function) = d.find_function(module, name));
}
ENTRY int cuFuncSetAttribute(Handle function, int attribute, int value) {
  CALL(expect(attribute, 8); d.allow_dynamic_shared(function, value));
}
ENTRY int cuLaunchKernel(Handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                         unsigned by, unsigned bz, unsigned shared, Handle stream,
                         void **parameters, void **extra) {
  CALL(d.launch(function, {gx, gy, gz}, {bx, by, bz}, shared, stream, parameters, extra));
}
// NOLINTEND(readability-identifier-naming)
