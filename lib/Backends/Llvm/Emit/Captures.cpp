#include "Backends/Llvm/Emit/Captures.h"

#include "IR/Make.h"
#include "IR/Walk.h"

namespace heddle::codegen {

using namespace ir;

Captures::Captures(const Block &body, const Exprs &own, Storage &storage) {
  std::unordered_set<Expr> known(own.begin(), own.end());
  auto add = [&](const Expr &e) {
    if (is_variable(e) && known.insert(e).second) variables.push_back(e);
  };
  FreeSymbols free = free_symbols(body);
  std::ranges::for_each(free.variables, add);
  for (const Memory &memory : free.memories) {
    if (storage.is_table(memory)) continue;
    const ArrayView *array = storage.array_of(memory);
    (array ? arrays : cells).push_back(memory);
    if (!array) continue;
    add(array->base);
    if (array->streams_from) add(array->streams_from);
    std::ranges::for_each(array->strides, add);
  }
}

} // namespace heddle::codegen
