#include "Runtime/Drivers/OpenCl/StopFlag.h"

namespace heddle::detail::cl {
namespace {

/// Some drivers share only whole pages with the host.
struct alignas(4096) FlagPage {
  std::atomic<uint32_t> is_set = 0;
};

} // namespace

StopFlag::StopFlag(const GpuScope &scope, const Device &device, const std::stop_token &stop)
    : token(stop) {
  const Api &api = device.api;
  Checked checked(scope);
  auto page = std::make_unique<FlagPage>();
  buffer_ = device.own({checked.create(api.create_buffer, device.context(),
                                       mem_read_only | mem_use_host_ptr, sizeof *page, page.get()),
                        releasing(api.release_buffer)});
  // Queued launches keep the buffer alive, so the driver says when the page can go.
  FreeCallback free_page = [](Handle, void *freed) { delete static_cast<FlagPage *>(freed); };
  checked(api.on_buffer_freed, buffer(), free_page, page.get());
  on_stop_.emplace(stop, [flag = page.release()] { flag->is_set = 1; });
}

} // namespace heddle::detail::cl
