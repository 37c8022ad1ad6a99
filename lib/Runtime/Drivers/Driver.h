// The interface between the runtime and its devices. A Platform finds and opens the devices whose
// names have one prefix, and a Driver stands behind each open Device.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Runtime/AddressRange.h"
#include "Runtime/Call/Executable.h"
#include "Support/Fail.h"
#include "heddle/Runtime/Tensor.h"

#include <dlpack/dlpack.h>
#include <optional>
#include <span>

namespace heddle::detail {

/// A copy into, out of or within an AddressSpace.
struct Transfer {
  enum class Kind { FromHost, ToHost, Within };
  Kind kind;
  void *to;
  const void *from;
  int64_t bytes;
};

/// Memory that the application has allocated.
struct ImportedBuffer {
  std::shared_ptr<void> start;  ///< It keeps the buffer alive, if the API can.
  std::optional<int64_t> bytes; ///< If they are known.
  bool is_read_only = false;
};

/// Memory that a set of devices can address. Views point at it, so it is never destroyed. Each
/// function has finished when it returns, and reports a driver's failure at the caller's line.
class AddressSpace {
public:
  /// For messages: "host memory".
  virtual std::string name() const = 0;
  virtual DLDevice dlpack_device() const = 0;
  /// Aligned to 64 bytes, and not null even for 0 bytes. Null if there is no room.
  virtual std::shared_ptr<void> allocate(int64_t bytes, std::source_location) const = 0;
  /// The same in the host's memory, of the kind that is best for copies to and from this space.
  virtual std::shared_ptr<void> allocate_pinned(int64_t bytes, std::source_location) const = 0;
  /// False if `data` is known to lie elsewhere.
  virtual bool may_hold(const void *data, std::source_location) const = 0;
  virtual void clear(void *data, int64_t bytes, std::source_location) const = 0;
  virtual void copy(const Transfer &, std::source_location) const = 0;

  // The rest is for an API that has buffers in place of addresses.

  /// The addresses of the buffer that holds `data`, if they are known.
  virtual std::optional<AddressRange> buffer_around(const void * /*data*/) const { return {}; }
  virtual NativeBuffer export_buffer(void *data, std::source_location) const { return {data}; }
  virtual ImportedBuffer import_buffer(void *handle, std::source_location) const {
    return {{std::shared_ptr<void>(), handle}};
  }

protected:
  ~AddressSpace() = default;
};

/// What every CPU device and "check" address.
const AddressSpace &host_memory();

/// One open device. Any number of threads may use it at once.
struct Driver {
  Driver(std::string device_name, Target target, const AddressSpace &memory)
      : device_name(std::move(device_name)), target(target), memory(memory) {}
  virtual ~Driver() = default;

  const std::string device_name;
  const Target target;
  const AddressSpace &memory;

  /// True if the device runs a function's IR, and so cannot `load`.
  virtual bool is_interpreter() const { return false; }
  /// Makes compiled code ready to run here.
  virtual std::shared_ptr<Executable> load(NativeCode) const = 0;

  // As in Device.
  virtual int threads() const { return 1; }
  virtual bool keeps_subnormals() const { return true; }
  virtual NativeDevice native(std::source_location) const { return {}; }
  virtual std::shared_ptr<StreamState> create_stream(std::source_location) const = 0;
  virtual std::shared_ptr<StreamState> wrap_stream(void *native, std::source_location) const;
};

/// Why a device cannot be opened. `Device::open` adds the device's name and the caller's line.
class Unavailable : public Error {
public:
  explicit Unavailable(const std::string &cause) : Error(Location(), cause), cause(cause) {}
  std::string cause;
};

template <class... Parts> [[noreturn]] void unavailable(const Parts &...parts) {
  throw Unavailable(concat(parts...));
}

/// A row of the table of drivers. It is never destroyed.
class Platform {
public:
  explicit Platform(std::string_view prefix) : prefix(prefix) {}
  virtual ~Platform() = default;

  /// What its devices' names have before any colon.
  const std::string prefix;

  /// The names that `open` takes, for messages.
  virtual std::vector<std::string> known_names() const { return {prefix}; }
  /// The names that `Device::available` tries.
  virtual std::vector<std::string> present_names() { return {prefix}; }
  /// Null if `name` has the prefix, but is not a name that this platform knows.
  virtual std::shared_ptr<const Driver> open(std::string_view name, const CpuOptions &,
                                             std::source_location) = 0;
  /// As in Device.
  virtual std::shared_ptr<const Driver> wrap(const NativeDevice &);
  /// The name of the device for a DLPack tensor at `data`, if this platform knows its device type.
  virtual std::optional<std::string> device_for(DLDevice, const void * /*data*/) { return {}; }
};

/// The table, in the order of `Device::available`.
std::span<Platform *const> platforms();
/// Adds a row. No other thread may be opening a device.
void register_platform(std::unique_ptr<Platform>);

} // namespace heddle::detail
