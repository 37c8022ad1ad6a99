#include "Transforms/Scalar/Simplify/Arrays.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Text.h"

#include <map>

namespace heddle::ir {
namespace {

/// Ample for anything that is meant to stay in registers.
constexpr int64_t max_elements = 256;

bool is_small_array(const Allocate &allocate) {
  if (allocate.scope != Scope::Local || is_cell(allocate)) return false;
  double elements = 1;
  for (const Expr &extent : allocate.extents) elements *= double(extent.bits());
  return elements <= max_elements;
}

class ArraySplitter final : public Rewriter {
public:
  explicit ArraySplitter(const Block &block) { survey(block, nullptr); }
  bool has_work() const { return !arrays_.empty(); }

private:
  struct Candidate {
    Exprs extents;
    const Stmt *region; ///< The innermost independent loop, Task or Launch around it.
    std::map<int64_t, Memory> cells;

    /// Nothing unless the indices are constants within the bounds.
    std::optional<int64_t> position(const Exprs &indices) const {
      int64_t flat = 0;
      for (size_t d = 0; d < indices.size(); ++d) {
        if (!is_constant(indices[d]) || indices[d].bits() >= extents[d].bits()) return std::nullopt;
        flat = int64_t(flat * extents[d].bits() + indices[d].bits());
      }
      return flat;
    }
  };

  void survey(const Block &block, const Stmt *region) {
    for (const Stmt &stmt : block) {
      if (const auto *allocate = stmt.as<Allocate>(); allocate && is_small_array(*allocate))
        arrays_.emplace(allocate->memory, Candidate{allocate->extents, region});
      for_each_access(stmt, [&](const Access &access) {
        auto found = arrays_.find(access.memory);
        if (found != arrays_.end() && !add_cell(found->second, access.memory, stmt, region))
          arrays_.erase(found);
      });
      bool concurrent = stmt.as<Task>() || stmt.as<Launch>() ||
                        (stmt.as<For>() && is_independent(stmt.get<For>().kind));
      for_each_block(stmt, [&](const Block &inner) { survey(inner, concurrent ? &stmt : region); });
    }
  }

  /// False if a cell cannot serve this access.
  static bool add_cell(Candidate &array, const Memory &memory, const Stmt &access,
                       const Stmt *region) {
    std::optional<int64_t> position;
    if (const auto *load = access.as<Load>()) position = array.position(load->indices);
    // Iterations may share an element that only one of them writes, but never a cell.
    if (const auto *store = access.as<Store>(); store && region == array.region)
      position = array.position(store->indices);
    if (!position) return false;
    Memory &cell = array.cells[*position];
    if (!cell) cell = make_memory(concat(memory.name(), '_', *position), memory.type(), 0);
    return true;
  }

  void visit(const Stmt &stmt) override {
    if (const auto *load = stmt.as<Load>(); load && arrays_.contains(load->memory))
      return emit(Load{load->variable, cell_at(load->memory, load->indices), {}, load->mask});
    if (const auto *store = stmt.as<Store>(); store && arrays_.contains(store->memory))
      return emit(Store{cell_at(store->memory, store->indices), {}, store->value, store->mask});
    const auto *allocate = stmt.as<Allocate>();
    if (!allocate || !arrays_.contains(allocate->memory)) return Rewriter::visit(stmt);
    for (const auto &[position, cell] : arrays_.at(allocate->memory).cells)
      emit(Allocate{cell, Scope::Local});
  }

  const Memory &cell_at(const Memory &memory, const Exprs &indices) const {
    const Candidate &array = arrays_.at(memory);
    return array.cells.at(*array.position(indices));
  }

  std::unordered_map<Memory, Candidate> arrays_;
};

} // namespace

std::optional<Block> split_arrays(const Block &block) {
  ArraySplitter splitter(block);
  return splitter.has_work() ? std::optional(splitter.rewrite(block)) : std::nullopt;
}

} // namespace heddle::ir
