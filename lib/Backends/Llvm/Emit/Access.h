// Loads, stores, atomics and prefetches of arrays. Access.cpp follows the planner's choice of ways,
// and each other group of ways has a file of its own.
#pragma once

#include "Analysis/Accesses/VectorAccess.h"
#include "Backends/Llvm/Emit/ArrayView.h"

namespace heddle::codegen {

/// One access, with as many lanes as its value, or a group of them. It changes nothing in an
/// inactive lane, and reads nothing outside the array.
class Access {
public:
  Access(PartBuilder &, ExprEmitter &, const ArrayView &, const ir::Exprs &indices, int lanes,
         const ir::Expr &mask = {});

  /// The first lane's element.
  llvm::Value *origin() const { return origin_; }
  /// Each lane moves the elements at these rising distances from its address.
  llvm::SmallVector<VectorParts, 1> load_fields(std::vector<int64_t> fields);
  /// After that, the same integers extended to this width. Empty unless that is cheaper than to
  /// extend what was loaded. LLVM drops whichever form nothing uses.
  llvm::SmallVector<VectorParts, 1> load_widened(int width);
  void store_fields(std::vector<int64_t> fields, const ir::Exprs &values);
  VectorParts load() { return load_fields({0})[0]; }
  void store(const ir::Expr &value) { store_fields({0}, {value}); }
  /// The same for adjacent lanes with no mask. If the condition holds and the address is aligned,
  /// it goes past the cache, and other threads may not see it before a store fence.
  void stream(const ir::Expr &value, llvm::Value *condition);
  /// The width and alignment of those stores. It is all that `malloc` promises.
  static constexpr int streamed_bytes = 16;
  /// Gives the old values, if the atomic has a variable for them.
  VectorParts update(const ir::Atomic &);
  void prefetch();
  /// Moves `count` scalars, from this one on along the last dimension. It reads if `values` is
  /// empty.
  VectorParts transfer_run(int count, const VectorParts &values);

private:
  /// Where each run of lanes starts, and how far past that each lane is.
  struct Windows {
    ir::Lookup lookup;
    VectorParts starts, indices;
    llvm::Value *is_valid;
  };
  /// Each lane's element is `offset * scale` elements from `origin`.
  struct ScalarAddresses {
    llvm::Value *origin, *scale;
    VectorParts offsets;
    bool is_signed;
    bool covers_mask; ///< An inactive lane has an address that may be read.

    VectorParts pointers(PartBuilder &, llvm::Type *element) const;
  };
  using FieldMove = llvm::function_ref<VectorParts(int64_t field, const VectorParts &values)>;
  /// Takes an element's address and the lane of each operand, and gives the lane's result or null.
  using LaneAction =
      llvm::function_ref<llvm::Value *(llvm::Value *, llvm::ArrayRef<llvm::Value *>)>;

  /// Reads if `values` is empty, and otherwise writes them and gives nothing. Values and results
  /// hold all parts of the first field, then those of the second, and so on. So do those of the
  /// ways below.
  VectorParts transfer(const VectorParts &values);
  VectorParts transfer_by(llvm::ArrayRef<Choice> ways, const VectorParts &values);
  llvm::Value *guard_of(Choice way);
  VectorParts transfer_unguarded(Choice way, const VectorParts &values);
  VectorParts for_each_field(const VectorParts &values, FieldMove);

  // WholeMoves.cpp
  VectorParts transfer_adjacent(int64_t field, const VectorParts &values, bool masked);
  VectorParts store_blended(int64_t field, const VectorParts &values);
  VectorParts store_prefix(const VectorParts &values);
  VectorParts transfer_flipped(int64_t field, const VectorParts &values);
  bool write_halves(llvm::Value *part, llvm::Value *pointer);

  // Shuffles.cpp
  VectorParts load_shuffled(int spread = 1);
  VectorParts store_interleaved(const VectorParts &values, bool masked);

  // Lookups.cpp
  VectorParts load_from_table();
  Windows find_windows();
  VectorParts load_from_windows(const Windows &);

  // LaneMoves.cpp
  VectorParts gather_or_scatter(int64_t field, const VectorParts &values);
  VectorParts transfer_scalars(const VectorParts &values);
  VectorParts lane_pointers();
  ScalarAddresses scalar_addresses();
  llvm::Value *spare_slot();
  VectorParts load_by_calls();
  llvm::Value *call_gather(ScalarAddresses part);
  VectorParts transfer_lane_by_lane(int64_t field, const VectorParts &values);
  VectorParts for_each_lane(int64_t field, llvm::ArrayRef<VectorParts> operands, LaneAction);

  /// Between values and what memory holds, which differ for booleans.
  VectorParts to_stored(const ir::Expr &);
  VectorParts from_stored(const VectorParts &);
  llvm::SmallVector<VectorParts, 1> by_field(const VectorParts &) const;
  /// Clears the inactive lanes of a load's result.
  VectorParts masked(VectorParts);
  ir::Definition definition() const;
  ir::LaneOffsets offsets_for(Choice way) { return access_.offsets(way, exprs_.ranges()); }
  void fetch(llvm::Value *pointer);
  llvm::Value *element_at(llvm::Value *offset);
  llvm::Value *element_at(int64_t offset) { return element_at(b_.getInt64(offset)); }
  /// The element at this offset from the array's base, and not from the origin.
  llvm::Value *from_base(const ir::Expr &offset);
  /// A null `condition` stands for all lanes.
  llvm::Value *read(llvm::Type *, llvm::Value *pointer, llvm::Value *condition = nullptr);
  llvm::Value *read_run(int count, llvm::Value *pointer);
  void write(llvm::Value *, llvm::Value *pointer, llvm::Value *condition = nullptr);

  PartBuilder &b_;
  ExprEmitter &exprs_;
  const ArrayView &array_;
  ir::VectorAccess access_;
  const ir::LaneAddress &address_ = access_.address;
  int lanes_;
  int bits_;
  int part_lanes_;
  llvm::Type *element_type_;
  llvm::Type *part_type_;
  llvm::Value *origin_;      ///< The array's base plus the address's scalar offset.
  ir::Expr active_;          ///< Absent if all lanes are active.
  VectorParts mask_;         ///< The same, cut like the elements.
  bool is_shuffled_ = false; ///< It was loaded by shuffles, with no mask and no guard.
};

} // namespace heddle::codegen
