// Calls from generated code to the HostApi.
#pragma once

#include "Backends/Llvm/Emit/VectorParts.h"

#include <map>

namespace heddle::codegen {

class HostCalls {
public:
  /// `call` is the function's `HostCall *`.
  HostCalls(PartBuilder &builder, llvm::Value *call) : b_(builder), call_(call) {}

  /// After a failure in any of these, the function releases its heap blocks and gives 1.
  void parallel_for(llvm::Function *task, llvm::Value *captures, llvm::Value *count,
                    llvm::Value *grain, bool in_slices);
  llvm::Value *reserve(int64_t site, int element_bytes, llvm::ArrayRef<llvm::Value *> extents,
                       bool on_device);
  void launch(int64_t kernel, llvm::ArrayRef<llvm::Value *> extents, llvm::Value *shared_bytes,
              llvm::ArrayRef<llvm::Value *> parameters);
  void read_from_device(llvm::Value *to, llvm::Value *from, int64_t bytes);
  /// Returns the fields of a LogTicket.
  std::array<llvm::Value *, 3> open_log(bool may_stop);
  void print(int64_t site, llvm::ArrayRef<llvm::Value *> typed_values);
  llvm::Value *call_application(size_t function, llvm::ArrayRef<llvm::Value *> arguments);
  /// Fails if the call has been asked to stop.
  void poll();
  /// The values for the message are computed only if the condition fails.
  void require(llvm::Value *condition, int64_t site, bool is_bounds_check,
               llvm::function_ref<VectorParts()> emit_values);
  void fail_if(llvm::Value *condition);

  /// How many places have reserved memory so far.
  size_t heap_mark() const { return blocks_.size(); }
  void release_since(size_t mark);

  /// Ends the function.
  void emit_return();

private:
  struct Heap {
    llvm::Value *block;
    bool on_device;
  };

  llvm::Value *call_host(size_t offset, llvm::Type *result,
                         llvm::ArrayRef<llvm::Value *> arguments);
  llvm::Value *stack_array(llvm::ArrayRef<llvm::Value *> words);
  llvm::BasicBlock *emit_refusal(bool is_bounds_check, size_t count);
  llvm::BasicBlock *failure_block();
  void release(Heap);

  PartBuilder &b_;
  llvm::Value *call_;
  std::map<std::pair<bool, size_t>, llvm::BasicBlock *> refusals_;
  llvm::BasicBlock *failure_ = nullptr;
  /// Each HeapBlock of the function, and the indices of those that may hold memory here.
  std::vector<Heap> blocks_;
  std::vector<size_t> held_;
};

} // namespace heddle::codegen
