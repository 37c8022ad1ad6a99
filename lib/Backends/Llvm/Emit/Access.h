// Loads, stores, atomics and prefetches of arrays. Access.cpp picks a form, WholeMoves.cpp has
// those that move whole registers, and LaneMoves.cpp those that address each lane.
#pragma once

#include "Backends/Llvm/Emit/Address.h"

namespace heddle::codegen {

/// One access, with as many lanes as its value. It picks the cheapest form that touches nothing in
/// an inactive lane.
class Access {
public:
  Access(PartBuilder &, ExprEmitter &, const ArrayView &, const ir::Exprs &indices, int lanes,
         const ir::Expr &mask = {});

  /// The first lane's element.
  llvm::Value *origin() const { return origin_; }
  VectorParts load();
  void store(const ir::Expr &value);
  /// The same for adjacent lanes with no mask. If the condition holds and the address is aligned,
  /// it goes past the cache, and other threads may not see it before a store fence.
  void stream(const ir::Expr &value, llvm::Value *condition);
  /// The width and alignment of those stores. It is all that `malloc` promises.
  static constexpr int streamed_bytes = 16;
  /// Each lane stores one element of each field, from its address on. The lanes' records touch.
  void store_interleaved(const ir::Exprs &fields);
  /// Gives the old values, if the atomic has a variable for them.
  VectorParts update(const ir::Atomic &);
  void prefetch();
  /// Moves `count` scalars, from this one on along the last dimension. It reads if `values` is
  /// empty.
  VectorParts transfer_run(int count, const VectorParts &values);

private:
  /// Reads if `values` is empty, and otherwise writes them and gives nothing. So do the forms
  /// below.
  VectorParts transfer(const VectorParts &values);
  VectorParts transfer_adjacent(const VectorParts &values, bool falling);
  VectorParts transfer_flipped(const VectorParts &values);
  VectorParts transfer_scattered(const VectorParts &values);
  VectorParts transfer_lane_by_lane(const VectorParts &values);
  bool write_halves(llvm::Value *part, llvm::Value *pointer);
  VectorParts load_shifted(int64_t offset);
  VectorParts load_strided(int stride);

  /// Takes an element's address and the lane of each operand, and gives the lane's result or null.
  using LaneAction =
      llvm::function_ref<llvm::Value *(llvm::Value *, llvm::ArrayRef<llvm::Value *>)>;
  VectorParts for_each_lane(llvm::ArrayRef<VectorParts> operands, LaneAction);

  /// Between values and what memory holds, which differ for booleans.
  VectorParts to_stored(const ir::Expr &);
  VectorParts from_stored(const VectorParts &);
  bool has_masked_moves() const;
  void fetch(llvm::Value *pointer);
  llvm::Value *element_at(llvm::Value *offset);
  llvm::Value *element_at(int64_t offset) { return element_at(b_.getInt64(offset)); }
  /// A null `condition` stands for all lanes.
  llvm::Value *read(llvm::Type *, llvm::Value *pointer, llvm::Value *condition = nullptr);
  void write(llvm::Value *, llvm::Value *pointer, llvm::Value *condition = nullptr);

  PartBuilder &b_;
  ExprEmitter &exprs_;
  const ArrayView &array_;
  Address address_;
  int lanes_;
  int bits_;
  int part_lanes_;
  llvm::Type *element_type_;
  llvm::Type *part_type_;
  llvm::Value *origin_; ///< The array's base plus the address's scalar offset.
  VectorParts mask_;    ///< Empty if all lanes are active.
};

} // namespace heddle::codegen
