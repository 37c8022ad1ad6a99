// A kernel with its arguments on a device.
#pragma once

#include "Operands.h"

namespace heddle::run {

class Launch {
public:
  /// The operands have their shapes, and outlive this.
  Launch(const Kernel &, const Device &, const std::vector<Operand> &);

  void run() const { bound_(); }
  /// What the output at this place among the operands holds now.
  HostArray read(size_t operand) const;
  /// Runs it again and again, and gives the seconds that each run took, from least to most.
  std::vector<double> time() const;

private:
  double time_once(const Stream &) const;

  Device device_;
  const std::vector<Operand> &operands_;
  std::vector<std::optional<Tensor>> tensors_; ///< Nothing for a scalar.
  BoundKernel bound_;
};

} // namespace heddle::run
