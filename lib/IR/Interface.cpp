#include "IR/Interface.h"

#include "IR/Make.h"

#include <unordered_set>

namespace heddle::ir {

Exprs derived_extents(const Interface &interface) {
  std::unordered_set<Expr> sizes;
  for (const Size &size : interface.sizes) sizes.insert(size.variable);
  Exprs derived;
  for (const Parameter &parameter : interface.parameters)
    for (const Expr &extent : parameter.extents)
      if (!is_constant(extent) && !sizes.contains(extent)) derived.push_back(extent);
  return derived;
}

} // namespace heddle::ir
