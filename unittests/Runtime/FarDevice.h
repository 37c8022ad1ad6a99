#pragma once

#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"

namespace heddle {

/// A device whose memory is not the host's. It serves only to wrap addresses and to check calls.
inline Device far_device() {
  static const struct : detail::AddressSpace {
    std::string name() const override { return "far memory"; }
    DLDevice dlpack_device() const override { return {kDLExtDev, 0}; }
    std::shared_ptr<void> allocate(int64_t, std::source_location) const override { return {}; }
    std::shared_ptr<void> allocate_pinned(int64_t, std::source_location) const override {
      return {};
    }
    bool may_hold(const void *, std::source_location) const override { return true; }
    void clear(void *, int64_t, std::source_location) const override {}
    void copy(const detail::Transfer &, std::source_location) const override {}
  } far_memory;

  struct FarDriver : detail::Driver {
    FarDriver() : Driver("far", Target::host(), far_memory) {}
    std::shared_ptr<detail::Executable> load(detail::NativeCode) const override { return {}; }
    std::shared_ptr<detail::StreamState> create_stream(std::source_location) const override {
      return {};
    }
  };
  return detail::RuntimeAccess::make<Device>(std::make_shared<FarDriver>());
}

} // namespace heddle
