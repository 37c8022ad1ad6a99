#include "CudaPeers.h"

namespace heddle::bench {

CudaPeers::CudaPeers(const std::optional<std::string> &image, const Stream &stream)
    : launch_(reinterpret_cast<Launch *>(driver_.symbol("cuLaunchKernel"))),
      stream_(stream.native()) {
  void *context = nullptr;
  driver_.call("cuStreamGetCtx", stream_, &context);
  driver_.call("cuCtxPushCurrent_v2", context);
  if (image) driver_.call("cuModuleLoadDataEx", &module_, image->c_str(), 0u, nullptr, nullptr);
}

CudaPeers::~CudaPeers() {
  void *context = nullptr;
  if (module_) driver_.try_call("cuModuleUnload", module_);
  driver_.try_call("cuCtxPopCurrent_v2", &context);
}

void *CudaPeers::kernel(const char *name) const {
  void *function = nullptr;
  if (module_) driver_.call("cuModuleGetFunction", &function, module_, name);
  return function;
}

void CudaPeers::copy(void *to, const void *from, size_t bytes) const {
  driver_.call("cuMemcpyDtoDAsync_v2", to, from, bytes, stream_);
}

void CudaPeers::fill(void *memory, uint8_t byte, size_t bytes) const {
  driver_.call("cuMemsetD8Async", memory, byte, bytes, stream_);
}

} // namespace heddle::bench
