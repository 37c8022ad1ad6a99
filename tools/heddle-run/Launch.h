// A kernel with its arguments on a device.
#pragma once

#include "Operands.h"

namespace heddle::run {

class Launch {
public:
  /// The operands' shapes must have been inferred, and the operands must outlive this.
  Launch(const Kernel &, const Device &, const std::vector<Operand> &);

  void run() const { bound_(); }
  /// Copies the output with this index among the operands back from the device.
  HostArray read(size_t operand) const;
  /// Runs the kernel repeatedly. Returns each run's time in seconds, in ascending order.
  std::vector<double> time() const;

private:
  double time_once(const Stream &) const;

  Device device_;
  const std::vector<Operand> &operands_;
  std::vector<std::optional<Tensor>> tensors_; ///< Nothing for a scalar.
  BoundKernel bound_;
};

} // namespace heddle::run
