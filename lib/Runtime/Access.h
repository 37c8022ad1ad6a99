// Gives the runtime access to the private state of its public handles.
#pragma once

#include "heddle/Runtime/Kernel.h"
#include "heddle/Support/Location.h"

namespace heddle::detail {

struct RuntimeAccess {
  template <class Handle, class State> static Handle make(std::shared_ptr<State> state) {
    return Handle(std::move(state));
  }
  static const Driver &driver(const Device &device) { return *device.driver_; }
  static const Argument &argument(const Arg &arg) { return arg.argument_; }
  static const auto &data(const Artifact &artifact) { return artifact.data_; }
  static const KernelState &state(const Kernel &kernel) { return *kernel.state_; }
  static StreamState &state(const Stream &stream) { return *stream.state_; }
  static const TensorStorage *storage(const TensorView &view) { return view.storage_.get(); }
};

/// Making a Location allocates, so the runtime passes `source_location`s until something fails.
inline Location location_of(std::source_location at) { return {at.file_name(), int(at.line())}; }

} // namespace heddle::detail
