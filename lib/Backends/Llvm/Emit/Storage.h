// The memory that one generated function can see, and the statements that touch it.
#pragma once

#include "Analysis/Interleaving.h"
#include "Backends/Llvm/Emit/Address.h"
#include "Backends/Llvm/Emit/CoalescedAccesses.h"
#include "Backends/Llvm/Emit/HostCalls.h"
#include "Backends/Llvm/Emit/Unit.h"
#include "IR/Interface.h"

namespace heddle::codegen {

class Storage {
public:
  Storage(Unit &unit, PartBuilder &builder, ExprEmitter &exprs, HostCalls &host)
      : unit_(unit), b_(builder), exprs_(exprs), host_(host) {}

  /// `strides` are the caller's, of which the layout may fix some.
  void add_argument(const ir::Parameter &, llvm::Value *base,
                    llvm::ArrayRef<llvm::Value *> strides);
  /// Of a function that this one was outlined from. Its variables must have values here.
  void add_array(const ir::Memory &, ArrayView);
  void add_shared(const ir::Allocate &, llvm::Value *base);
  void add_cell(const ir::Memory &, const VectorParts &initial);

  /// Each function reaches the tables by itself.
  bool is_table(const ir::Memory &memory) const { return unit_.tables.contains(memory); }
  /// Null for a cell.
  const ArrayView *array_of(const ir::Memory &);
  VectorParts read_cell(const ir::Memory &);
  /// As `ir::LaneStride` says. It emits nothing.
  std::optional<int64_t> lane_stride(const ir::Stmt &store) const;

  void allocate(const ir::Allocate &, const Location &);
  void load(const ir::Load &);
  void store(const ir::Store &);
  void store(const ir::Interleaving &);
  /// Whether this run of the loop should send its streaming store past the cache. Null if none
  /// should.
  llvm::Value *should_stream(const ir::Store &, const ir::For &);
  void stream(const ir::Store &, llvm::Value *condition);
  /// One wide access where the address allows it, and else the members one by one.
  void transfer(const CoalescedAccess &);
  void atomic(const ir::Atomic &);
  void prefetch(const ir::Prefetch &);
  /// Asks for what this streaming load will read some iterations on.
  void prefetch_ahead(const ir::Load &);

private:
  /// `value`, cut as the cell is.
  VectorParts for_cell(const ir::Memory &, const ir::Expr &value);
  /// Copies the element from the device, and gives the copy as an array of rank 0.
  ArrayView fetch(const ArrayView &, const ir::Load &);
  ArrayView table_array(const ir::Table &);
  ir::Exprs dense_strides(const ir::Exprs &extents);
  ArrayView make_array(DType, llvm::Value *base, ir::Exprs strides, bool is_small);

  Unit &unit_;
  PartBuilder &b_;
  ExprEmitter &exprs_;
  HostCalls &host_;
  std::unordered_map<ir::Memory, ArrayView> arrays_;
  /// A stack slot for each piece. LLVM turns them into registers.
  std::unordered_map<ir::Memory, llvm::SmallVector<llvm::AllocaInst *, 4>> cells_;
  int64_t frame_bytes_ = 0;
};

} // namespace heddle::codegen
