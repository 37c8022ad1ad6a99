#include "Analysis/PackedBits.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Walk.h"

namespace heddle::ir {
namespace {

/// A value that is `1 << place` where `mask` holds, and 0 elsewhere, after some casts.
struct ShiftedBit {
  Expr mask, place;
  std::vector<DType> casts; ///< Outermost first.
};

bool is_integer_cast(const Expr &e) { return e.is(Op::Cast) && is_integer(e[0].dtype()); }

std::optional<ShiftedBit> as_shifted_bit(Expr e,
                                         const std::function<Expr(const Expr &)> &definition) {
  constexpr int max_steps = 8;
  ShiftedBit bit;
  for (int step = 0; step < max_steps && is_integer(e.dtype()); ++step) {
    e = definition(e);
    if (e.is(Op::Select) && constant_int(e[2]) == 0) {
      bit.mask = both(bit.mask, e[0]);
      e = Expr(e[1]);
    } else if (is_integer_cast(e)) {
      // Inside the shift the value is 0 or 1, which no cast changes.
      if (!bit.place) bit.casts.push_back(e.dtype());
      e = Expr(e[0]);
    } else if (e.is(Op::Shl) && !bit.place && e[1].dtype() == e.dtype()) {
      bit.place = definition(e[1]);
      e = Expr(e[0]);
    } else {
      if (e.is(Op::Cast) && e[0].dtype() == boolean)
        bit.mask = both(bit.mask, e[0]);
      else if (constant_int(e) != 1)
        break;
      return bit.mask && bit.place ? std::optional(bit) : std::nullopt;
    }
  }
  return std::nullopt;
}

} // namespace

Expr packed_term(const For &loop) {
  if (loop.reductions.size() != 1 || loop.reductions[0].op != Op::Or || loop.body.empty() ||
      constant_int(loop.step) != 1)
    return {};
  const Memory &word = loop.reductions[0].cell;
  const auto *store = loop.body.back().as<Store>();
  if (!store || store->memory != word || store->mask || !store->value.is(Op::Or)) return {};

  Expr so_far;
  int accesses = 0;
  for_each_access(loop.body, [&](const Access &access) { accesses += access.memory == word; });
  for (const Stmt &stmt : loop.body)
    if (const auto *load = stmt.as<Load>(); load && load->memory == word && !load->mask)
      so_far = load->variable;
  int side = store->value[0] == so_far ? 0 : 1;
  if (accesses != 2 || store->value[side] != so_far) return {};

  const Expr &term = store->value[1 - side];
  bool uses_word = false;
  ExprWalker([&](const Expr &e) { uses_word |= e == so_far; }).visit(term);
  std::optional<ShiftedBit> bit = as_shifted_bit(term, std::identity());
  if (uses_word || !bit) return {};
  Expr place = is_integer_cast(bit->place) ? bit->place[0] : bit->place;
  if (place.type() != loop.variable.type()) return {};
  return Linear::difference(place, loop.variable).terms.empty() ? term : Expr();
}

Expr join_packed_bits(const Expr &vector, Ranges &ranges,
                      const std::function<Expr(const Expr &)> &definition,
                      const std::function<Expr(const Expr &)> &lane_bits) {
  std::optional<ShiftedBit> bit = as_shifted_bit(vector, definition);
  if (!bit || !bit->place.is(Op::Ramp) || constant_int(bit->place[1]) != 1) return {};
  // A later lane's count may neither rise from below 0 nor wrap around to 0.
  const Expr &first = bit->place[0];
  if (!ranges.of(first).within({0, Range::of(first.dtype()).high - vector.lanes()})) return {};
  Expr word = cast(first.dtype(), lane_bits(bit->mask)) << first;
  for (auto type = bit->casts.rbegin(); type != bit->casts.rend(); ++type) word = cast(*type, word);
  return word;
}

} // namespace heddle::ir
