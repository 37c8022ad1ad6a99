#include "IR/Emitter.h"

#include "IR/Make.h"

namespace heddle::ir {

void Emitter::emit(const Stmt &stmt) {
  on_emit(stmt);
  output_->push_back(stmt);
}

void Emitter::emit(const Block &block) {
  for (const Stmt &stmt : block) emit(stmt);
}

Expr Emitter::emit_let(const std::string &name, const Expr &value) {
  Expr variable = make_variable(name, value.type());
  emit(Let{variable, value});
  return variable;
}

Expr Emitter::emit_load(const Memory &memory, Exprs indices) {
  Expr variable = make_variable(memory.name(), memory.type());
  emit(Load{variable, memory, std::move(indices)});
  return variable;
}

Memory Emitter::emit_cell(const std::string &name, const Expr &initial) {
  Memory cell = make_memory(name, initial.type(), 0);
  emit(Allocate{cell, Scope::Local});
  emit(Store{cell, {}, initial});
  return cell;
}

Memory Emitter::emit_global(const std::string &name, Type type, Exprs extents) {
  Memory memory = make_memory(name, type, int(extents.size()));
  emit(Allocate{memory, Scope::Global, std::move(extents)});
  return memory;
}

Block Emitter::build(const Body &emit_body) {
  Block block;
  Override<Block *> into(output_, &block);
  emit_body();
  return block;
}

} // namespace heddle::ir
