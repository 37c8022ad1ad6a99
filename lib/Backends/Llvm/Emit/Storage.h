// The memory that one generated function can see, and the statements that touch it.
#pragma once

#include "Analysis/Accesses/AccessGroups.h"
#include "Backends/Llvm/Emit/ArrayView.h"
#include "Backends/Llvm/Emit/Unit.h"

#include <map>

namespace heddle::codegen {

/// The number of elements. Absent unless all extents are constants and each offset fits an i32.
std::optional<int64_t> small_count(const ir::Exprs &extents);

class Storage {
public:
  Storage(Unit &unit, PartBuilder &builder, ExprEmitter &exprs)
      : unit_(unit), b_(builder), exprs_(exprs) {}

  /// Each stride is a constant or a variable.
  void add_strided(const ir::Memory &, llvm::Value *base, ir::Exprs strides);
  ArrayView &add_dense(const ir::Memory &, llvm::Value *base, const ir::Exprs &extents);
  /// A dense array that this function has allocated for itself.
  void add_private(const ir::Allocate &, llvm::Value *base);
  /// An array of the function that this one was outlined from. Its variables must have values here.
  void add_captured(const ir::Memory &, ArrayView);
  void add_cell(const ir::Memory &, const VectorParts &initial);
  /// For a cell, or a local array that has a `small_count`.
  void allocate_in_frame(const ir::Allocate &);
  /// Says that no more code uses the array. If it is in the frame, a later one may take its slot.
  void retire(const ir::Memory &);
  /// Gives the array a retired array's slot. False if none has its type and size.
  bool take_retired_slot(const ir::Allocate &);
  /// What the arrays in the frame take so far.
  int64_t frame_bytes() const { return frame_bytes_; }
  /// A view of memory that overlaps no other view's.
  ArrayView make_view(ir::ArrayShape, llvm::Value *base);

  /// A table is a global, which any function of the module can reach.
  bool is_table(const ir::Memory &memory) const { return unit_.tables.contains(memory); }
  /// Null for a cell.
  ArrayView *array_of(const ir::Memory &);
  VectorParts read_cell(const ir::Memory &);
  /// The groups among the block's accesses. It emits nothing.
  std::vector<ir::AccessGroup> find_groups(const ir::Block &) const;

  void load(const ir::Load &);
  void store(const ir::Store &);
  void transfer(const ir::AccessGroup &);
  /// One instruction if the address turns out to be aligned, and otherwise one for each element.
  void transfer(const ir::WideAccess &);
  void atomic(const ir::Atomic &);
  void prefetch(const ir::Prefetch &);

private:
  struct RetiredSlot {
    llvm::AllocaInst *slot;
    llvm::MDNode *alias_tag;
  };

  ArrayView &add_in_slot(const ir::Allocate &, llvm::AllocaInst *);
  /// Each variable comes with the number of its field.
  void load_fields(const ir::Load &first, std::vector<int64_t> fields,
                   llvm::ArrayRef<std::pair<ir::Expr, size_t>> variables);
  /// `value`, cut into parts as the cell is.
  VectorParts for_cell(const ir::Memory &, const ir::Expr &value);
  ArrayView table_array(const ir::Table &);

  Unit &unit_;
  PartBuilder &b_;
  ExprEmitter &exprs_;
  std::unordered_map<ir::Memory, ArrayView> arrays_, tables_;
  std::unordered_map<ir::Memory, llvm::AllocaInst *> slots_;
  std::multimap<std::pair<DType, int64_t>, RetiredSlot> retired_;
  int64_t frame_bytes_ = 0;
  /// A stack slot for each part. LLVM turns them into registers.
  std::unordered_map<ir::Memory, llvm::SmallVector<llvm::AllocaInst *, 4>> cells_;
};

} // namespace heddle::codegen
