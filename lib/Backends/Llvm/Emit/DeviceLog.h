// A kernel's side of the DeviceLog.
#pragma once

#include "Backends/Llvm/Emit/VectorParts.h"

namespace heddle::codegen {

/// Its fields are the kernel's parameters for a LogTicket.
struct LogWriter {
  PartBuilder &b;
  llvm::Value *log, *first_site, *launch;

  /// Ends the thread if an earlier launch of this call has failed.
  void leave_if_stopped() const;
  /// Unless the condition holds, notes the failure and ends the thread.
  void require(llvm::Value *condition, int64_t site) const;
  void print(int64_t site, llvm::ArrayRef<llvm::Value *> typed_values) const;
};

} // namespace heddle::codegen
