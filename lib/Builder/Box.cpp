#include "Builder/Box.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Text/Print.h"

#include <algorithm>
#include <set>

namespace heddle::detail {
namespace {

using ir::constant_int;
using ir::Expr;

class Comparison {
public:
  bool operator()(const ir::Exprs &a, const ir::Exprs &b) {
    return std::ranges::equal(a, b, std::ref(*this));
  }

  bool operator()(const Expr &a, const Expr &b) {
    if (a == b) return true;
    if (a.kind() != b.kind() || a.type() != b.type() || is_variable(a)) return false;
    if (is_constant(a)) return a.bits() == b.bits();
    // One mismatch ends the whole comparison, so a pair that was seen before has matched.
    return !seen_.emplace(a.get(), b.get()).second ||
           (a.op() == b.op() && (*this)(a.operands(), b.operands()));
  }

private:
  std::set<std::pair<const void *, const void *>> seen_;
};

/// `a - b`, if that is a constant.
std::optional<int64_t> distance(const Expr &a, const Expr &b) {
  ir::Linear sum = ir::Linear::difference(a, b);
  for (const ir::Linear::Term &term : sum.terms) {
    Bits total = 0;
    for (const ir::Linear::Term &other : sum.terms)
      if (Comparison()(term.atom, other.atom)) total += other.coefficient;
    if (total != 0) return std::nullopt;
  }
  return sum.constant;
}

bool is_unit(const Expr &extent) { return constant_int(extent) == 1; }

} // namespace

bool provably_equal(const ir::Exprs &a, const ir::Exprs &b) {
  return std::ranges::equal(a, b, [](const Expr &x, const Expr &y) { return distance(x, y) == 0; });
}

std::string shape_text(const ir::Exprs &shape) { return '{' + comma_separated(shape) + '}'; }

Box::Box(Call &call, std::shared_ptr<const BufferState> state, ir::Exprs origin_given,
         ir::Exprs shape_given)
    : array(*state), origin(std::move(origin_given)), shape(std::move(shape_given)),
      owner_(std::move(state)) {
  std::string name = quote(array.memory.name());
  if (array.is_threads_own)
    call.fail("a tile operation cannot work on the Local buffer ", name,
              ", of which each thread has its own; use Scope::Fragment");
  if (!array.is_shared || std::ranges::any_of(shape, [](auto &e) { return constant_int(e) == 0; }))
    return;
  for (size_t d = 0; d < shape.size(); ++d) {
    // In a correct program, an origin that is not constant is at least 0.
    Expr first = is_constant(origin[d]) ? origin[d] : ir::index_constant(0);
    if ((is_constant(shape[d]) && constant_int(first) < 0) ||
        distance(first + shape[d], array.extents[d]) > 0)
      call.fail("the tile of shape ", shape_text(shape), " at ", shape_text(origin), " overhangs ",
                name, ", of shape ", shape_text(array.extents),
                "; only a tile of global memory may");
  }
}

ir::Exprs Box::extents(int dropped) const {
  ir::Exprs kept;
  for (int d = 0; d < std::ssize(shape); ++d)
    if (d != dropped && !is_unit(shape[d])) kept.push_back(shape[d]);
  return kept;
}

ir::Exprs Box::indices(const ir::Exprs &places, int dropped, const Expr &along) const {
  ir::Exprs all = origin;
  auto place = places.begin();
  for (int d = 0; d < std::ssize(shape); ++d)
    if (!is_unit(shape[d])) all[d] = all[d] + (d == dropped ? along : *place++);
  return all;
}

bool Box::may_overhang(size_t d) const {
  bool is_whole = constant_int(origin[d]) == 0 && distance(shape[d], array.extents[d]) == 0;
  return !array.is_shared && !is_whole &&
         constant_int(le(0, origin[d]) & le(origin[d], array.extents[d] - shape[d])) != 1;
}

Expr Box::guard(const ir::Exprs &indices) const {
  Expr all;
  for (size_t d = 0; d < shape.size(); ++d)
    if (may_overhang(d)) all = both(all, lt(cast(u64, indices[d]), cast(u64, array.extents[d])));
  return all;
}

bool Box::provably_overlaps(const Box &other) const {
  if (array.memory != other.array.memory) return false;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (constant_int(shape[d]) == 0) return false;
    std::optional<int64_t> gap = distance(other.origin[d], origin[d]);
    if (!gap) return false;
    Expr ahead = ir::index_constant(*gap);
    if (gap != 0 && constant_int(lt(ahead, shape[d]) & lt(-ahead, other.shape[d])) != 1)
      return false;
  }
  return true;
}

} // namespace heddle::detail
