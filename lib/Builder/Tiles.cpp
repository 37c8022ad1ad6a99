// Tile operations. Each is a ForEach, so that one lowering serves them all and the author's own.
#include "IR/Tiles.h"
#include "Builder/Box.h"
#include "Builder/Launch.h"
#include "Builder/NarrowTotals.h"
#include "Builder/Reducers.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"

namespace heddle {
namespace {

using detail::Box;
using detail::Call;
using ir::Expr;
using ir::Exprs;

void emit_each(Call &call, const Exprs &extents,
               const std::function<void(const Exprs &)> &emit_body) {
  ir::ForEach each{.extents = extents};
  for (size_t d = 0; d < extents.size(); ++d)
    each.variables.push_back(ir::make_variable(concat(char('i' + d)), i64));
  each.body = call.state().nest(call.location(), Loop::Parallel | ir::tile_loop, [&] {
    call.state().innermost()->counters = each.variables;
    emit_body(each.variables);
  });
  call.emit(std::move(each));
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

/// A total must not wrap where the destination has room for it.
DType combining_type(Reduce how, DType from, DType to) {
  if (is_float(from) == is_float(to) && detail::converts_implicitly(from, to)) return to;
  if ((how != Reduce::Sum && how != Reduce::Product) || is_float(from) || to == boolean)
    return from;
  if (is_float(to)) return is_signed(from) ? i64 : u64;
  return from == boolean || bits(to) > bits(from) ? to : from;
}

using TileTerm = std::function<TileElement(const Expr &)>;

void emit_tile_reduction(
    Call &call, const Box &from, const Box &to, int dim,
    const std::function<Expr(const detail::Span &, const TileTerm &)> &emit_loop) {
  if (dim < 0 || dim >= std::ssize(from.shape))
    call.fail("cannot reduce along dimension ", dim, " of ", quote(from.array.memory.name()),
              ", which has rank ", from.shape.size());
  check_shapes(call, from, to, dim);
  emit_each(call, to.extents(), [&](const Exprs &places) {
    auto term = [&](const Expr &along) {
      return read(call, from, from.indices(places, dim, along));
    };
    Expr total = emit_loop({ir::index_constant(0), from.shape[dim], Loop::Vectorize}, term);
    if (bits(total.dtype()) < std::min(bits(to.type()), 32)) check_widening(call, total, to.type());
    write(call, to, places, total);
  });
}

template <class... Indices>
void emit_for_each(Call call, const Extents &extents, const std::function<void(Indices...)> &body) {
  required_launch(call, "for_each");
  if (Call::operands(extents).size() != sizeof...(Indices))
    call.fail("the body of a for_each takes an index for each extent; this one takes ",
              sizeof...(Indices), " for ", Call::operands(extents).size());
  Exprs counts;
  for (const Operand &extent : Call::operands(extents))
    counts.push_back(as_index(call, extent, "an extent"));
  emit_each(call, counts, [&](const Exprs &places) {
    [&]<size_t... d>(std::index_sequence<d...>) {
      callable(call, body)(call.result(places[d])...);
    }(std::index_sequence_for<Indices...>());
  });
}

} // namespace

Box Tile::box(Call &call, std::string_view operation) const {
  required_launch(call, operation);
  return {call, buffer_.use(call), origin_, shape_};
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
  emit_tile_reduction(
      call, from, to, options.dim, [&](const detail::Span &span, const TileTerm &term) {
        return emit_reduction(call, how, span,
                              [&](const Expr &i) { return term(i).padded(identity); });
      });
}

void IRBuilder::reduce(const Reducer &reducer, const Tile &source, const Tile &target,
                       const ReduceOptions &options, Site site) {
  Call call(*state_, site);
  Box from = source.box(call, "the reduce of a tile"),
      to = target.box(call, "the reduce of a tile");
  if (reducer.identity.size() > 1)
    call.fail("a tile's elements are single terms, but the Reducer's identity has ",
              reducer.identity.size(), " values; reduce with a loop inside a for_each");
  emit_tile_reduction(call, from, to, options.dim,
                      [&](const detail::Span &span, const TileTerm &term) {
                        return emit_reduction(call, reducer, span, [&](const Expr &i) {
                          Expr identity = detail::accumulated(call.read(reducer.identity[0]));
                          TileElement element = term(i);
                          element.value = convert(call, {element.value}, identity.dtype());
                          return Exprs{element.padded(identity)};
                        })[0];
                      });
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value)> &body, Site site) {
  emit_for_each({*state_, site}, extents, body);
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value, Value)> &body,
                         Site site) {
  emit_for_each({*state_, site}, extents, body);
}

void IRBuilder::for_each(Extents extents, const std::function<void(Value, Value, Value)> &body,
                         Site site) {
  emit_for_each({*state_, site}, extents, body);
}

} // namespace heddle
