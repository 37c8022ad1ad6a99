#include "IR/Interface.h"

#include "IR/Make.h"

#include <unordered_set>

namespace heddle::ir {

Exprs derived_extents(const Interface &interface) {
  std::unordered_set<Expr> sizes;
  for (const Size &size : interface.sizes) sizes.insert(size.variable);
  Exprs derived;
  for (const Parameter &parameter : interface.parameters)
    for (const Expr &extent : parameter.extents_to_check())
      if (!is_constant(extent) && !sizes.contains(extent)) derived.push_back(extent);
  return derived;
}

Expr Table::length() const { return make_constant(i64, count()); }

Bits Table::element(int64_t index) const {
  DType type = memory.type().element;
  uint64_t word = 0;
  std::memcpy(&word, bytes->data() + index * heddle::bytes(type), heddle::bytes(type));
  return wrap(type, word);
}

} // namespace heddle::ir

heddle::Function::Function(std::shared_ptr<const ir::Interface> interface, ir::Block body)
    : interface_(std::move(interface)), body_(std::make_shared<const ir::Block>(std::move(body))) {}
