#include "Transforms/Bounds/Numbering.h"

#include "IR/Fold.h"

#include <algorithm>

namespace heddle::ir {

size_t Numbering::Hash::operator()(const Expr &e) const {
  size_t hash = is_constant(e) ? e.bits() : size_t(e.op());
  for (const Expr &operand : e.operands()) hash = hash * 31 + std::hash<Expr>()(operand);
  return hash;
}

bool Numbering::Alike::operator()(const Expr &a, const Expr &b) const {
  if (a.kind() != b.kind() || a.type() != b.type()) return false;
  return is_constant(a) ? a.bits() == b.bits() : a.op() == b.op() && a.operands() == b.operands();
}

Expr Numbering::of(const Expr &e) {
  if (auto known = numbered_.find(e); known != numbered_.end()) return known->second;
  auto is_opaque = [](const Expr &x) { return is_float(x.dtype()) || x.type().is_vector(); };
  if (is_variable(e) || is_opaque(e) || std::ranges::any_of(e.operands(), is_opaque)) return e;

  Exprs operands;
  for (const Expr &operand : e.operands()) operands.push_back(of(operand));
  Expr folded = is_constant(e) ? e : refold(e, operands);
  if (std::ranges::count(operands, folded) == 0 && !is_variable(folded))
    folded = *representatives_.insert(folded).first;
  numbered_.emplace(folded, folded);
  return numbered_[e] = folded;
}

} // namespace heddle::ir
