// Operations on a fragment that already has a layout are planned first, so a layout propagates as
// far as it can before another is chosen. Operations of more dimensions come next, so the result of
// a reduction follows its source. Filling a fragment with a constant suits any layout, so it comes
// last. After a layout conflict, the fragment moves to shared memory, and inference starts again.
#include "Transforms/Tiles/Infer.h"

#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Transforms/Tiles/InnerLoop.h"

#include <set>

namespace heddle::ir {
namespace {

class Inference {
public:
  Inference(const Launch &launch, Ranges &ranges, PassContext &context) : context_(context) {
    int64_t count = constant_int(thread_count(launch)).value_or(0);
    layouts.threads =
        count > 0 && count <= max_block_threads ? int64_t(std::bit_floor(Bits(count))) : 0;
    for (const Stmt &stmt : launch.body)
      if (stmt.as<Allocate>() && stmt.get<Allocate>().scope == Scope::Fragment) add_fragment(stmt);
    if (layouts.threads == 0) return;
    survey(launch.body);
    std::ranges::sort(operations_, std::greater(), [](const Operation &operation) {
      return std::tuple(!operation.only_fills, operation.rank, operation.touches_memory,
                        -operation.position);
    });
    for (size_t i = 0; i < operations_.size(); ++i)
      for (const Memory &fragment : operations_[i].fragments) users_[fragment].push_back(i);
    while (!plan_all(Chip::of(context.target), ranges)) layouts.fragments.clear();
  }

  LaunchLayouts layouts;

private:
  struct Operation {
    const ForEach *each;
    int64_t position;
    size_t rank;
    std::vector<Memory> fragments;
    bool touches_memory = false; ///< So its layout decides how wide its accesses are.
    bool only_fills = false;
  };

  void add_operation(const Stmt &stmt) {
    const auto &each = stmt.get<ForEach>();
    Operation operation{&each, std::ssize(operations_),
                        each.variables.size() + find_shared_reduction(each).has_value()};
    for (const Memory &memory : free_symbols({stmt}).memories) {
      if (layouts.shapes.contains(memory))
        operation.fragments.push_back(memory);
      else
        operation.touches_memory |= memory.rank() > 0;
    }
    const Store *store = each.body.size() == 1 ? each.body[0].as<Store>() : nullptr;
    operation.only_fills = store && is_constant(store->value) && !operation.touches_memory;
    operations_.push_back(std::move(operation));
  }

  void add_fragment(const Stmt &stmt) {
    const Allocate &allocate = stmt.get<Allocate>();
    std::vector<int64_t> shape;
    for (const Expr &extent : allocate.extents) shape.push_back(constant_int(extent).value_or(0));
    if (std::ranges::any_of(shape, [](int64_t extent) { return extent <= 0 || extent > max_size; }))
      return;
    layouts.shapes[allocate.memory] = std::move(shape);
    if (layouts.threads == 0)
      give_up({allocate.memory, stmt.location(), "the number of threads is not a constant"});
  }

  void survey(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stmt.as<ForEach>()) {
        add_operation(stmt);
        continue;
      }
      for_each_access(stmt, [&](const Access &access) {
        if (!access.is_hint() && layouts.shapes.contains(access.memory))
          give_up({access.memory, stmt.location(), "a thread uses it outside a tile operation"});
      });
      for_each_block(stmt, [&](const Block &inner) { survey(inner); });
    }
  }

  bool plan_all(const Chip &chip, Ranges &ranges) {
    // The first in order, of those that have a layout to follow if there are any.
    std::set<size_t> waiting, ready;
    for (size_t i = 0; i < operations_.size(); ++i) waiting.insert(i);
    std::unordered_set<Memory> settled;
    while (!waiting.empty() || !ready.empty()) {
      std::set<size_t> &from = ready.empty() ? waiting : ready;
      const Operation &operation = operations_[from.extract(from.begin()).value()];
      if (auto conflict = plan_operation(*operation.each, layouts, chip, ranges)) {
        give_up(*conflict);
        return false;
      }
      for (const Memory &fragment : operation.fragments)
        if (layouts.fragments.contains(fragment) && settled.insert(fragment).second)
          for (size_t user : users_[fragment]) ready.insert(waiting.extract(user));
    }
    return true;
  }

  void give_up(const LayoutConflict &conflict) {
    context_.remark(conflict.at, "the fragment ", quote(conflict.fragment.name()),
                    " lives in shared memory, because ", conflict.why);
    layouts.shapes.erase(conflict.fragment);
  }

  PassContext &context_;

  std::vector<Operation> operations_;
  std::unordered_map<Memory, std::vector<size_t>> users_;
};

} // namespace

LaunchLayouts infer_layouts(const Launch &launch, Ranges &ranges, PassContext &context) {
  return Inference(launch, ranges, context).layouts;
}

} // namespace heddle::ir
