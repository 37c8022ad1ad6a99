#include "Backends/Llvm/Emit/DeviceLog.h"

#include "Backends/Llvm/Emit/Gpu.h"
#include "Runtime/Abi/HostApi.h"

#include <llvm/IR/MDBuilder.h>

namespace heddle::codegen {
namespace {

using detail::DeviceLog;

llvm::Value *word(PartBuilder &b, llvm::Value *start, uint64_t index) {
  return b.CreateConstGEP1_64(b.getInt64Ty(), start, index);
}

llvm::SyncScope::ID whole_device(PartBuilder &b) {
  return b.getContext().getOrInsertSyncScopeID(Gpu::of(b.chip).sync_scope(false));
}

void leave_unless(PartBuilder &b, llvm::Value *condition, llvm::function_ref<void()> last_words) {
  llvm::BasicBlock *next = b.make_block("ok"), *leave = b.make_block("leave");
  b.CreateCondBr(condition, next, leave,
                 llvm::MDBuilder(b.getContext()).createLikelyBranchWeights());
  b.continue_in(leave);
  last_words();
  b.CreateRetVoid();
  b.continue_in(next);
}

} // namespace

/// This launch's own failures do not count, so all threads of a block get one answer.
void LogWriter::leave_if_stopped() const {
  llvm::Value *culprit = b.CreateLoad(b.getInt64Ty(), word(b, log, DeviceLog::stopped_by));
  leave_unless(b, b.CreateOr(b.CreateIsNull(culprit), b.CreateICmpEQ(culprit, launch)), [] {});
}

void LogWriter::require(llvm::Value *condition, int64_t site) const {
  leave_unless(b, condition, [&] {
    b.CreateAtomicCmpXchg(word(b, log, DeviceLog::failure), b.getInt64(0),
                          b.CreateAdd(first_site, b.getInt64(site)), {},
                          llvm::AtomicOrdering::Monotonic, relaxed, whole_device(b));
    b.CreateStore(launch, word(b, log, DeviceLog::stopped_by));
  });
}

void LogWriter::print(int64_t site, llvm::ArrayRef<llvm::Value *> typed_values) const {
  VectorParts line = {b.CreateAdd(first_site, b.getInt64(site)),
                      b.getInt64(typed_values.size() / 2)};
  llvm::append_range(line, typed_values);
  llvm::Value *at = b.CreateAtomicRMW(llvm::AtomicRMWInst::Add, word(b, log, DeviceLog::used),
                                      b.getInt64(line.size()), {}, llvm::AtomicOrdering::Monotonic,
                                      whole_device(b));
  auto write = [&] {
    llvm::Value *start = b.CreateGEP(b.getInt64Ty(), word(b, log, DeviceLog::lines), at);
    for (auto [i, value] : llvm::enumerate(line)) b.CreateStore(value, word(b, start, i));
    return VectorParts();
  };
  b.choose(b.CreateICmpULT(at, b.getInt64(DeviceLog::room)), write, [] { return VectorParts(); });
}

} // namespace heddle::codegen
