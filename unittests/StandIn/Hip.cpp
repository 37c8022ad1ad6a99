// The HIP runtime, with the strictest rules of versions 6 and 7.
#include "StandIn/Entry.h"

#include <cstring>

using namespace stand_in;

#define CALL(...) return enter(Vendor::Amd, __func__, [&](Driver &d) { __VA_ARGS__; })

namespace {

int attribute_of(const Model &model, int attribute) {
  switch (attribute) {
  case 26 ... 28: return model.block_limit()[attribute - 26];
  case 29 ... 31: return model.grid_limit[attribute - 29];
  case 56: return Model::block_threads;
  case 63: return Model::multiprocessors;
  case 74: return model.shared_bytes();
  case 87: return model.warp_size;
  default: refuse(Status::InvalidValue, "there is no stand-in for attribute ", attribute);
  }
}

/// Of hipDeviceProp_tR0600, only gcnArchName means anything.
void describe(const Model &model, char *properties) {
  constexpr size_t size = 1472, name_offset = 1160;
  std::string name = concat(model.name, model.warp_size == 64 ? ":sramecc+:xnack-" : "");
  std::memset(properties, poison, size);
  std::memcpy(properties + name_offset, name.c_str(), name.size() + 1);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
ENTRY const char *hipGetErrorName(int status) {
  return text_of(status) ? text_of(status)->hip_name : "hipErrorUnknown";
}
ENTRY const char *hipGetErrorString(int status) {
  return text_of(status) ? text_of(status)->description : "unknown error";
}

ENTRY int hipGetLastError() { return take_last_hip_error(); }

ENTRY int hipInit(unsigned flags) { CALL(d.initialize(flags)); }
ENTRY int hipGetDeviceCount(int *count) { CALL(out(count) = d.gpu_count()); }
ENTRY int hipDeviceGet(int *device, int ordinal) { CALL(d.gpu(ordinal); out(device) = ordinal); }
ENTRY int hipDeviceGetAttribute(int *value, int attribute, int device) {
  CALL(out(value) = attribute_of(d.gpu(device).model, attribute));
}
ENTRY int hipGetDevicePropertiesR0600(char *properties, int device) {
  CALL(describe(d.gpu(device).model, &out(properties)));
}

ENTRY int hipGetDevice(int *device) {
  CALL(out(device) = d.contexts[d.context_stack().back()].ordinal);
}
ENTRY int hipSetDevice(int device) { CALL(d.context_stack() = {d.gpu(device).primary_context}); }
ENTRY int hipThreadExchangeStreamCaptureMode(CaptureMode *mode) {
  CALL(std::swap(out(mode), d.capture_mode()));
}

ENTRY int hipMalloc(Address *address, size_t size) {
  CALL(out(address) = d.allocate(Side::Device, size));
}
ENTRY int hipFree(Address address) { CALL(d.free(Side::Device, address)); }
ENTRY int hipHostMalloc(void **pointer, size_t size, unsigned) {
  CALL(out(pointer) = reinterpret_cast<void *>(d.allocate(Side::Host, size)));
}
ENTRY int hipHostFree(void *pointer) { CALL(d.free(Side::Host, address_of(pointer))); }
ENTRY int hipPointerGetAttribute(int *ordinal, int attribute, Address address) {
  CALL(require(attribute == 9, Status::InvalidValue, "there is no stand-in for this attribute");
       out(ordinal) = d.ordinal_of(address));
}
ENTRY int hipMemsetD8Async(Address to, uint8_t byte, size_t size, Handle stream) {
  CALL(d.fill(to, byte, size, stream));
}
ENTRY int hipMemcpyHtoDAsync(Address to, void *from, size_t size, Handle stream) {
  CALL(d.copy(Side::Device, to, Side::Host, address_of(from), size, stream));
}
ENTRY int hipMemcpyDtoHAsync(void *to, Address from, size_t size, Handle stream) {
  CALL(d.copy(Side::Host, address_of(to), Side::Device, from, size, stream));
}
ENTRY int hipMemcpyDtoDAsync(Address to, Address from, size_t size, Handle stream) {
  CALL(d.copy(Side::Device, to, Side::Device, from, size, stream));
}

ENTRY int hipStreamCreateWithFlags(Handle *stream, unsigned flags) {
  CALL(out(stream) = d.create_stream(flags));
}
ENTRY int hipStreamDestroy(Handle stream) { CALL(d.destroy_stream(stream)); }
ENTRY int hipStreamSynchronize(Handle stream) { CALL(d.synchronize_stream(stream)); }
ENTRY int hipStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  CALL(d.wait_for_event(stream, event, flags));
}
ENTRY int hipStreamIsCapturing(Handle stream, int *status) {
  CALL(out(status) = d.stream(stream).queue->captured.has_value());
}
/// It gives the device in place of a status.
ENTRY int hipGetStreamDeviceId(Handle stream) {
  int ordinal = -1;
  enter(Vendor::Amd, __func__, [&](Driver &d) {
    require(address_of(stream) != legacy_stream, Status::InvalidHandle,
            "hipStreamLegacy would be dereferenced");
    ordinal = d.contexts[d.stream(stream).context].ordinal;
  });
  return ordinal;
}

ENTRY int hipEventCreateWithFlags(Handle *event, unsigned flags) {
  CALL(out(event) = d.create_event(flags));
}
ENTRY int hipEventDestroy(Handle event) { CALL(d.destroy_event(event)); }
ENTRY int hipEventRecord(Handle event, Handle stream) { CALL(d.record_event(event, stream)); }
ENTRY int hipEventQuery(Handle event) { CALL(d.query_event(event)); }
ENTRY int hipEventSynchronize(Handle event) { CALL(d.synchronize_event(event)); }
ENTRY int hipEventElapsedTime(float *milliseconds, Handle start, Handle end) {
  CALL(out(milliseconds) = d.milliseconds_between(start, end));
}

ENTRY int hipModuleLoadData(Handle *module, const void *image) {
  CALL(out(module) = d.load_module(image));
}
ENTRY int hipModuleUnload(Handle module) { CALL(d.unload_module(module)); }
ENTRY int hipModuleGetFunction(Handle *function, Handle module, const char *name) {
  CALL(out(function) = d.find_function(module, name));
}
ENTRY int hipModuleLaunchKernel(Handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                                unsigned by, unsigned bz, unsigned shared, Handle stream,
                                void **parameters, void **extra) {
  CALL(d.launch(function, {gx, gy, gz}, {bx, by, bz}, shared, stream, parameters, extra));
}
// NOLINTEND(readability-identifier-naming)
