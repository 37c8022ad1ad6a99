// outline-kernels: turns each launch into a closed kernel, which a back end can compile alone.
//
// Needs launches that are checked against the chip's limits, and on which no other pass has work
// left. Leaves each with a signature: bounds on its extents, and all that it uses from outside. A
// cell of the host's is passed by value.
//
//   launch threads(t in 64) {           load c = cell
//     load v = cell                     launch threads(t in 64) kernel {
//     load a = A[v, t]            =>      bounds [1, 1, 1, 64, 1, 1]
//     ...                                 scalar c: i64
//                                         array A: f32 strides [?, 1] read_only no_alias
//                                       } body { let v = c; load a = A[v, t]; ...
#include "Analysis/Ranges.h"
#include "IR/Fold.h"
#include "IR/Kernels.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Gpu/KernelRewriter.h"

namespace heddle::ir {
namespace {

/// Replaces loads of the host's cells with the values that the host loaded.
class CellForwarder final : public Rewriter {
public:
  std::unordered_map<Memory, Expr> values;

private:
  void visit(const Stmt &stmt) override {
    const auto *prefetch = stmt.as<Prefetch>();
    if (prefetch && values.contains(prefetch->memory)) return;
    const auto *load = stmt.as<Load>();
    auto found = load ? values.find(load->memory) : values.end();
    if (found == values.end()) return Rewriter::visit(stmt);
    Expr value = found->second, zero = int_constant(value.type(), 0);
    emit(Let{load->variable, load->mask ? select(load->mask, value, zero) : value});
  }
};

class KernelOutliner final : public KernelRewriter {
public:
  KernelOutliner(const Function &function, const PassContext &context)
      : KernelRewriter(context), ranges_(function) {
    for (const Parameter &parameter : function.interface()->parameters)
      if (parameter.memory)
        strides_[parameter.memory] = constant_strides(parameter.layout, parameter.extents);
    for (const Table &table : function.interface()->tables)
      if (std::ssize(*table.bytes) > chip_.costs.table_bytes_in_code) strides_[table.memory] = {1};
    walk(function.body(), [&](const Stmt &stmt) {
      if (!is_launch(stmt)) return;
      const FreeSymbols &free = free_[stmt.as<Launch>()] = free_symbols(stmt.get<Launch>().body);
      captured_.insert(free.memories.begin(), free.memories.end());
    });
  }

private:
  void visit(const Stmt &stmt) override {
    KernelRewriter::visit(stmt);
    const auto *allocate = stmt.as<Allocate>();
    if (!allocate || !captured_.contains(allocate->memory)) return;
    const Memory &memory = allocate->memory;
    if (!is_cell(*allocate)) {
      strides_[memory] = constant_strides(Layout::Dense, allocate->extents);
      return;
    }
    // The host will load the cell even if no thread does, so it must hold a value.
    emit(Store{memory, {}, int_constant(memory.type(), 0)});
    cells_.insert(memory);
  }

  Launch rewrite_kernel(const Launch &given) override {
    Launch launch = given;
    KernelSignature &kernel = launch.kernel.emplace();
    for (size_t i = 0; i < kernel.bounds.size(); ++i)
      kernel.bounds[i] = int64_t(
          std::min<WideInt>(ranges_.of(launch.variables[i]).high + 1, chip_.limits.extents[i]));

    const FreeSymbols &free = free_.at(&given);
    for (const Expr &variable : free.variables)
      if (variable != launch.thread && std::ranges::count(launch.variables, variable) == 0)
        kernel.scalars.push_back(variable);

    AliasFacts facts(launch);
    CellForwarder cells;
    for (const Memory &memory : free.memories) {
      if (cells_.contains(memory))
        cells.values[memory] = kernel.scalars.emplace_back(emit_load(memory));
      else if (auto strides = strides_.find(memory); strides != strides_.end())
        kernel.arrays.push_back(
            {memory, strides->second, facts.is_read_only(memory), facts.is_no_alias(memory)});
    }
    if (!cells.values.empty()) launch.body = cells.rewrite(launch.body);

    for (Axis axis : thread_axes)
      launch.extents[size_t(axis)] = pass_scalar(kernel, "threads", launch.extent(axis));
    return launch;
  }

  Ranges ranges_;
  std::unordered_map<const Launch *, FreeSymbols> free_;
  std::unordered_set<Memory> captured_; ///< What any launch uses from outside.
  /// Those of `captured_` that are declared so far. A small table is in neither, and is not passed.
  std::unordered_set<Memory> cells_;
  std::unordered_map<Memory, KernelArray::Strides> strides_;
};

} // namespace

Function outline_kernels(const Function &function, PassContext &context) {
  auto interface = std::make_shared<Interface>(*function.interface());
  interface->kernels_target = context.target.name();
  return {std::move(interface), KernelOutliner(function, context).rewrite(function.body())};
}

} // namespace heddle::ir
