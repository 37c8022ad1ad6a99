// Hand-written OpenCL C, through an OpenCL loader that is looked for only when a row asks for it.
#pragma once

#include "Race.h"
#include "heddle/Runtime/Tensor.h"

#include <span>
#include <variant>

namespace heddle::bench {

struct OpenClLaunch {
  const char *kernel;                        ///< In peers/threads.cl.
  std::vector<std::span<std::byte>> buffers; ///< Its arguments, which it uses in place.
  size_t items, items_per_group;
};

/// Enters the launch on one thread, with its loops rolled and unrolled, or shows PoCL as absent.
void enter_pocl(Race &, const OpenClLaunch &);

/// One launch of a kernel in peers/threads.cl or peers/grids.cl.
struct PeerLaunch {
  const char *kernel;
  std::vector<std::variant<Tensor, int32_t, float>> arguments;
  std::vector<size_t> groups, items_per_group;
};

/// Those two files, built for one of Heddle's OpenCL devices.
class OpenClPeers {
public:
  OpenClPeers(const Device &, Stream);

  /// A function that adds the launch to the stream.
  std::function<void()> bind(const PeerLaunch &) const;
  /// As the device's driver gives it.
  std::string device_name() const;

private:
  NativeDevice device_;
  Stream stream_;
  std::shared_ptr<void> program_;
};

} // namespace heddle::bench
