// The loads whose lanes all fall in a short run of the array. The run is loaded into registers, and
// permuted by indices that are known only at run time.
#include "Backends/Llvm/Emit/Access.h"

#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

/// Gives each lane the element that its index names, counting through the pieces. An index is as
/// wide as an element. A piece fills a register: for a shuffle of bytes, once in each segment.
llvm::Value *look_up(PartBuilder &b, const VectorAccess &access, const Lookup &lookup,
                     VectorParts pieces, llvm::Value *index) {
  int width = access.element_bits(), lanes = lanes_of(index);
  index = b.resized(index, lanes_of(pieces[0]));
  auto each = [&](uint64_t value) { return llvm::ConstantInt::get(index->getType(), value); };

  // An element of several units, be they words or bytes, names each of them.
  int unit = access.permutes_words() ? 32 : 8, units = width / unit;
  uint64_t repeated = 0, rising = 0;
  for (int k = 0; k < units; ++k) {
    repeated |= uint64_t(units) << k * unit;
    rising |= uint64_t(k) << k * unit;
  }
  llvm::Value *order =
      access.permutes_words() && units == 1 ? index : b.CreateAnd(index, lookup.piece - 1);
  if (units > 1) order = b.CreateAdd(b.CreateMul(order, each(repeated)), each(rising));
  for (llvm::Value *&piece : pieces)
    piece = access.permutes_words() ? b.permute_words(piece, order) : b.permute_bytes(piece, order);

  for (int bit = std::countr_zero(unsigned(lookup.piece)); pieces.size() > 1; ++bit) {
    llvm::Value *is_odd = b.CreateIsNeg(b.CreateShl(index, width - 1 - bit));
    VectorParts halved;
    for (size_t i = 0; i < pieces.size(); i += 2)
      halved.push_back(i + 1 < pieces.size() ? b.CreateSelect(is_odd, pieces[i + 1], pieces[i])
                                             : pieces[i]);
    pieces = std::move(halved);
  }
  return b.resized(pieces[0], lanes);
}

} // namespace

VectorParts Access::load_from_table() {
  Lookup table = access_.table(exprs_.ranges()).value();
  int copies = std::max(part_lanes_ / table.piece, 1);
  auto *register_type = llvm::FixedVectorType::get(element_type_, copies * table.piece);
  VectorParts pieces;
  for (int64_t first = 0; first < table.size; first += table.piece) {
    int count = int(std::min<int64_t>(table.piece, table.size - first));
    llvm::Value *piece = b_.resized(read_run(count, from_base(table.first + first)), table.piece);
    pieces.push_back(b_.join(VectorParts(copies, piece), register_type));
  }

  DType type = integer_type(bits_, true);
  Expr relative = address_.relative(type);
  VectorParts loaded;
  for (int64_t field : access_.fields)
    for (llvm::Value *index :
         exprs_.value(relative + cast(type, address_.offset + field - table.first)))
      loaded.push_back(look_up(b_, access_, table, pieces, index));
  return masked(loaded);
}

Access::Windows Access::find_windows() {
  Windows windows{access_.window(definition()).value()};
  int64_t size = windows.lookup.size;
  int64_t low = access_.fields.front(), high = access_.fields.back();
  LaneOffsets offsets = offsets_for(Choice::Window);
  DType type = offsets.vector.dtype();
  int lanes = std::min(windows.lookup.piece, part_lanes_);
  VectorParts conditions =
      active_ ? b_.regroup(exprs_.mask(active_, bits(type)), lanes) : VectorParts();

  Expr is_inside = offsets.guard;
  llvm::Value *furthest = nullptr;
  for (auto [i, own] : llvm::enumerate(b_.regroup(exprs_.value(offsets.vector), lanes))) {
    Expr first = exprs_.name(b_.CreateExtractElement(own, uint64_t(0)), type);
    Expr start = offsets.scalar + cast(i64, first);
    is_inside = both(is_inside, array_.holds(start + low, size + high - low));
    // Otherwise the distance from the first lane could wrap.
    if (type == i32 && array_.max_count > INT32_MAX && !offsets.guard)
      is_inside = is_inside & le(first, INT32_MAX - size);
    windows.starts.push_back(from_base(start));

    llvm::Value *index = b_.CreateSub(own, b_.CreateVectorSplat(lanes, exprs_.scalar(first)));
    if (active_)
      index = b_.CreateSelect(b_.to_condition(conditions[i]), index,
                              llvm::Constant::getNullValue(index->getType()));
    furthest = furthest ? b_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, furthest, index) : index;
    windows.indices.push_back(
        b_.CreateZExtOrTrunc(index, index->getType()->getWithNewBitWidth(bits_)));
  }
  llvm::Value *is_near =
      b_.CreateICmpULT(furthest, llvm::ConstantInt::get(furthest->getType(), size));
  is_near = b_.join_lanes(Op::And, {is_near});
  windows.is_valid = b_.CreateAnd(is_near, exprs_.scalar(is_inside));
  return windows;
}

VectorParts Access::load_from_windows(const Windows &windows) {
  const Lookup &lookup = windows.lookup;
  size_t per_part = windows.starts.size() / access_.parts();
  auto *register_type = llvm::FixedVectorType::get(element_type_, per_part * lookup.piece);
  VectorParts loaded, indices = b_.regroup(windows.indices, part_lanes_);
  for (int64_t field : access_.fields)
    for (auto [part, index] : llvm::enumerate(indices)) {
      VectorParts pieces;
      for (int64_t first = 0; first < lookup.size; first += lookup.piece) {
        VectorParts runs;
        for (llvm::Value *start : llvm::ArrayRef(windows.starts).slice(part * per_part, per_part))
          runs.push_back(
              read_run(lookup.piece, b_.CreateConstGEP1_64(element_type_, start, field + first)));
        pieces.push_back(b_.join(runs, register_type));
      }
      loaded.push_back(look_up(b_, access_, lookup, pieces, index));
    }
  return masked(loaded);
}

} // namespace heddle::codegen
