// Tile operations. Each is a ForEach, so one lowering serves them and `for_each`.
#include "IR/Tiles.h"
#include "Builder/Box.h"
#include "Builder/BuilderCore.h"
#include "Builder/Launch.h"
#include "Builder/NarrowTotals.h"
#include "Builder/Reducers.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "Support/Limits.h"

namespace heddle {
namespace {

using detail::Box;
using detail::Call;
using ir::Expr;
using ir::Exprs;

/// Gives the ForEach without its body, whose region is left open.
ir::ForEach open_each(const Call &call, Exprs extents) {
  ir::ForEach each{.extents = std::move(extents)};
  for (size_t d = 0; d < each.extents.size(); ++d)
    each.variables.push_back(ir::make_variable(concat(char('i' + d)), i64));
  call.open_region(Loop::Parallel | ir::tile_loop, each.variables);
  return each;
}

template <class Action> void emit_each(const Call &call, Exprs extents, const Action &emit_body) {
  detail::BuilderState::Checkpoint checkpoint(call.state());
  ir::ForEach each = open_each(call, std::move(extents));
  emit_body(each.variables);
  call.close_as_body(std::move(each));
}

/// An element of a tile, which is 0 where the tile overhangs.
struct TileElement {
  Expr value;
  Expr is_inside; ///< Absent if the tile cannot overhang.

  /// With `pad` in place of that 0.
  Expr padded(const Expr &pad) const {
    Expr converted = ir::cast(pad.dtype(), value);
    return is_inside && ir::constant_bits(pad) != 0 ? select(is_inside, converted, pad) : converted;
  }
};

TileElement read(Call &call, const Box &box, const Exprs &indices) {
  Expr value = ir::make_variable(box.array.memory.name(), box.type()), guard = box.guard(indices);
  call.emit(ir::Load{value, box.array.memory, indices, guard});
  return {value, guard};
}

void write(Call &call, const Box &box, const Exprs &places, const Expr &value) {
  check_writable(call, box.array);
  Exprs indices = box.indices(places);
  call.emit(ir::Store{box.array.memory, indices, ir::cast(box.type(), value), box.guard(indices)});
}

void check_shapes(const Call &call, const Box &from, const Box &to, int dropped) {
  if (detail::provably_equal(from.extents(dropped), to.extents())) return;
  call.fail(
      "a tile of ", quote(from.array.memory.name()), " of shape ", detail::shape_text(from.shape),
      dropped < 0 ? "" : concat(", reduced along dimension ", dropped, ","),
      " does not match one of ", quote(to.array.memory.name()), " of shape ",
      detail::shape_text(to.shape), "; extents of 1 aside, the two must provably be the same");
}

/// The type to reduce in. It is wider than `from` if the destination is, so that totals do not
/// wrap.
DType combining_type(Reduce how, DType from, DType to) {
  if (is_float(from) == is_float(to) && detail::converts_implicitly(from, to)) return to;
  if ((how != Reduce::Sum && how != Reduce::Product) || is_float(from) || to == boolean)
    return from;
  if (is_float(to)) return is_signed(from) ? i64 : u64;
  return from == boolean || bits(to) > bits(from) ? to : from;
}

/// The ForEach over the destination of a reduction. Its body is open until `close`.
class TileReduction {
public:
  TileReduction(Call &call, Box from, Box to, int dim)
      : call_(call), from_(std::move(from)), to_(std::move(to)), dim_(dim) {
    if (dim < 0 || dim >= std::ssize(from_.shape))
      call.fail("cannot reduce along dimension ", dim, " of ", quote(from_.array.memory.name()),
                ", which has rank ", from_.shape.size());
    check_shapes(call, from_, to_, dim);
    each_ = open_each(call, to_.extents());
  }

  detail::Span span() const { return {ir::index_constant(0), from_.shape[dim_], Loop::Vectorize}; }
  TileElement term(const Expr &along) const {
    return read(call_, from_, from_.indices(each_.variables, dim_, along));
  }
  void close(const Expr &total) {
    if (bits(total.dtype()) < std::min(bits(to_.type()), 32))
      check_widening(call_, total, to_.type());
    write(call_, to_, each_.variables, total);
    call_.close_as_body(std::move(each_));
  }

private:
  Call &call_;
  Box from_, to_;
  int dim_;
  ir::ForEach each_;
};

class OpenTileReduce final : public detail::OpenConstruct {
public:
  OpenTileReduce(const Call &begun_by, const Values &identity, Box from, Box to, int dim)
      : OpenConstruct(begun_by, "reduce", detail::combiner_part),
        tile_(call, std::move(from), std::move(to), dim), loop_(call, identity, tile_.span()),
        identity_(detail::accumulated(call.read(identity[0]))) {
    arguments = loop_.open_combiner();
  }

  Exprs end() override {
    TileElement element = tile_.term(loop_.open_body(yielded_exprs()));
    element.value = convert(call, {element.value}, identity_.dtype());
    tile_.close(loop_.close({element.padded(identity_)})[0]);
    return {};
  }

private:
  TileReduction tile_;
  detail::ReducerLoop loop_;
  Expr identity_;
};

class OpenForEach final : public detail::OpenConstruct {
public:
  OpenForEach(const Call &begun_by, Exprs extents)
      : OpenConstruct(begun_by, "for_each"), each_(open_each(call, std::move(extents))) {
    arguments = each_.variables;
  }

  Exprs end() override {
    call.close_as_body(std::move(each_));
    return {};
  }

private:
  ir::ForEach each_;
};

} // namespace

Box Tile::box(Call &call, std::string_view operation) const {
  required_launch(call, operation);
  buffer_.use(call);
  return {call, buffer_.array_, origin_, shape_};
}

void IRBuilder::copy(const Tile &source, const Tile &target, const CopyOptions &options,
                     Site site) {
  Call call(*state_, site);
  Box from = source.box(call, "copy"), to = target.box(call, "copy");
  check_shapes(call, from, to, -1);
  if (from.provably_overlaps(to))
    call.fail("the two sides of this copy overlap in ", quote(to.array.memory.name()),
              "; copy by way of another buffer");
  Expr pad = ir::make_constant(to.type(), 0);
  if (options.pad) {
    detail::Term given = call.read(*options.pad);
    pad = given.is_number ? convert(call, given, to.type()) : ir::cast(to.type(), given.expr);
  }
  emit_each(call, to.extents(), [&](const Exprs &places) {
    write(call, to, places, read(call, from, from.indices(places)).padded(pad));
  });
}

void IRBuilder::fill(const Tile &target, Operand operand) {
  Call call(*state_, operand.site());
  Box to = target.box(call, "fill");
  Expr value = convert(call, call.read(operand), to.type());
  emit_each(call, to.extents(), [&](const Exprs &places) { write(call, to, places, value); });
}

void IRBuilder::reduce(Reduce how, const Tile &source, const Tile &target,
                       const ReduceOptions &options, Site site) {
  Call call(*state_, site);
  Box from = source.box(call, "the reduce of a tile"),
      to = target.box(call, "the reduce of a tile");
  detail::Combiner combiner = combiner_for(call, how);
  DType type = combining_type(how, from.type(), to.type());
  check_accepts(call, combiner.op, type, combiner.spelling);
  Expr identity = ir::make_constant(type, ir::identity_of(combiner.op, type));
  detail::BuilderState::Checkpoint checkpoint(*state_);
  TileReduction tile(call, std::move(from), std::move(to), options.dim);
  detail::ReduceLoop loop(call, how, tile.span());
  tile.close(loop.close(tile.term(loop.index()).padded(identity)));
}

detail::Construct detail::BuilderCore::begin_tile_reduce(const Values &identity, const Tile &source,
                                                         const Tile &target,
                                                         const ReduceOptions &options, Site site) {
  Call call(state_, site);
  Box from = source.box(call, "the reduce of a tile"),
      to = target.box(call, "the reduce of a tile");
  if (identity.size() > 1)
    call.fail("a tile's elements are single terms, but the Reducer's identity has ",
              identity.size(), " values; reduce with a loop inside a for_each");
  return open<OpenTileReduce>(call, identity, std::move(from), std::move(to), options.dim);
}

detail::Construct detail::BuilderCore::begin_for_each(const Extents &extents, Site site) {
  Call call(state_, site);
  required_launch(call, "for_each");
  Exprs counts;
  for (const Operand &extent : Call::operands(extents))
    counts.push_back(as_index(call, extent, "an extent"));
  if (counts.empty() || counts.size() > max_rank)
    call.fail("a for_each takes 1 to ", max_rank, " extents, not ", counts.size());
  return open<OpenForEach>(call, std::move(counts));
}

} // namespace heddle
