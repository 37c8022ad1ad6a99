// A Task becomes a function of its own, and a structure of all that it uses from outside.
#include "Backends/Llvm/Emit/Captures.h"
#include "Backends/Llvm/Emit/Statements.h"

namespace heddle::codegen {

using namespace ir;

void FunctionEmitter::emit_task(const Task &task, const Location &location) {
  Captures captures(task.body, {task.first, task.last}, storage);
  std::vector<VectorParts> values;
  for (const Expr &variable : captures.variables) values.push_back(exprs.value(variable));
  for (const Memory &cell : captures.cells) values.push_back(storage.read_cell(cell));
  llvm::SmallVector<llvm::Type *> fields;
  for (const VectorParts &pieces : values) fields.append(pieces.size(), pieces[0]->getType());
  llvm::StructType *layout = llvm::StructType::get(b.getContext(), fields);

  llvm::Type *pointer = b.getPtrTy(), *index = b.getInt64Ty();
  llvm::Function *function =
      declare_function(unit_, "heddle_task", b.getInt32Ty(), {pointer, pointer, index, index});
  function->setLinkage(llvm::Function::InternalLinkage);
  FunctionEmitter inner(unit_, function, location);

  llvm::Value *packed = b.stack_slot(layout);
  unsigned field = 0;
  auto pass = [&](llvm::Value *piece) -> llvm::Value * {
    b.CreateStore(piece, b.CreateStructGEP(layout, packed, field));
    return inner.b.CreateLoad(piece->getType(),
                              inner.b.CreateStructGEP(layout, function->getArg(1), field++));
  };
  auto value = values.begin();
  for (const Expr &variable : captures.variables)
    inner.exprs.bind(variable, map_pieces(*value++, pass));
  for (const Memory &cell : captures.cells)
    inner.storage.add_cell(cell, map_pieces(*value++, pass));
  for (const Memory &array : captures.arrays)
    inner.storage.add_array(array, *storage.array_of(array));
  inner.exprs.bind(task.first, {function->getArg(2)});
  inner.exprs.bind(task.last, {function->getArg(3)});
  inner.emit_body(task.body);

  llvm::Value *count = exprs.scalar(task.count);
  host.parallel_for(function, packed, count, exprs.scalar(task.grain));
}

} // namespace heddle::codegen
