#include "Coverage.h"

#include "ChipVariant.h"
#include "IR/Fold.h"
#include "IR/Kernels.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"
#include "Support/Text.h"

#include <algorithm>
#include <numeric>

namespace heddle::fuzz {
namespace {

using namespace ir;

struct Label {
  std::string_view heading, name;
};

constexpr Label labels[] = {
#define HEDDLE_FEATURE(id, heading, name) {heading, name},
#include "Features.def"
};

DType open_type(const Expr &operation) { return operation[operation.is(Op::Select)].dtype(); }

bool is_vector_op(const OpInfo &row) {
  return row.rule == TypeRule::Widen || row.rule == TypeRule::Across;
}

/// False for what always folds away, as rounding an integer does.
bool can_be_built(const OpInfo &row, DType type) {
  if (is_vector_op(row) || !contains(row.accepts, type)) return false;
  return row.arity > 1 || row.names_its_type() ||
         fold(row.op, {make_variable("x", type)}).is(row.op);
}

/// Lists of items under headings, in lines of at most 100 columns.
class Table {
public:
  void add(std::string_view heading, const std::string &item) {
    constexpr size_t indent = 14, width = 100;
    bool opens = heading != heading_;
    if (opens || line_.size() + 2 + item.size() > width) {
      if (!line_.empty()) text_ += line_ + '\n';
      line_ = opens ? heading : "";
      line_.resize(indent, ' ');
      heading_ = heading;
    }
    line_ += "  " + item;
  }

  std::string text() const { return text_ + line_ + '\n'; }

private:
  std::string text_, line_;
  std::string_view heading_;
};

} // namespace

void Coverage::count(ChoiceSet taken) {
  for (size_t k = 0; k < choices_.size(); ++k) choices_[k] += taken.contains(Choice(k));
}

void Coverage::count_change(std::string_view pass) {
  for (size_t k = 0; k < changes_.size(); ++k) changes_[k] += loop_passes[k] == pass;
}

void Coverage::count_built(const Function &function) {
  ExprWalker([&](const Expr &e) {
    if (is_operation(e)) ++built_[int(e.op())][int(open_type(e))];
  }).visit(function.body());
}

void Coverage::count_synced(const Function &before, const Function &after) {
  int added = 0;
  walk(before.body(), [&](const Stmt &stmt) { added -= stmt.as<Barrier>() != nullptr; });
  walk(after.body(), [&](const Stmt &stmt) {
    if (const auto *barrier = stmt.as<Barrier>()) {
      ++added;
      if (barrier->vote) count(Feature::Vote);
    }
    if (stmt.as<Store>() && stmt.get<Store>().mask) count(Feature::SplitBranch);
    if (stmt.as<Warp>() && stmt.get<Warp>().mask) count(Feature::MaskedWarp);
  });
  for (; added > 0; --added) count(Feature::AddedBarrier);
}

void Coverage::count_lowered(const Function &function) {
  ExprWalker([&](const Expr &e) {
    if (is_operation(e) && (e.lanes() > 1 || e[0].lanes() > 1))
      ++on_vectors_[int(e.op())][int(open_type(e))];
  }).visit(function.body());

  auto count_access = [&](const auto &access, int lanes, Feature masked, Feature irregular) {
    if (lanes == 1) return;
    if (access.memory.type().is_vector()) return count(Feature::VectorMemory);
    auto is_regular = [](const Expr &index) { return index.lanes() == 1 || index.is(Op::Ramp); };
    count(std::ranges::all_of(access.indices, is_regular) ? Feature::RampAccess : irregular);
    if (access.mask) count(masked);
    if (lanes == max_lanes) count(Feature::WidestVector);
  };
  walk(function.body(), [&](const Stmt &stmt) {
    if (stmt.as<Task>()) count(Feature::Task);
    if (stmt.as<WideAccess>()) count(Feature::WideAccess);
    if (is_kernel(stmt)) count(Feature::Kernel);
    if (is_kernel(stmt) && stmt.get<Launch>().kernel->log) count(Feature::KernelLog);
    if (const auto *load = stmt.as<Load>())
      count_access(*load, load->variable.lanes(), Feature::MaskedLoad, Feature::Gather);
    if (const auto *store = stmt.as<Store>())
      count_access(*store, store->value.lanes(), Feature::MaskedStore, Feature::Scatter);
  });
}

std::string Coverage::report() const {
  Table table;
  auto total = [](const auto &counts) {
    return std::accumulate(counts.begin(), counts.end(), uint64_t(0));
  };
  for (const OpInfo &row : all_ops())
    if (!is_vector_op(row)) table.add("ops", concat(row.name, ' ', total(built_[int(row.op)])));
  for (const OpInfo &row : all_ops())
    if (row.stage == OpStage::Core)
      table.add("ops on vectors", concat(row.name, ' ', total(on_vectors_[int(row.op)])));
  for (DType type : all_dtypes) {
    uint64_t sum = 0;
    for (const auto &counts : built_) sum += counts[int(type)];
    table.add("ops by type", concat(type, ' ', sum));
  }
  for (const OpInfo &row : all_ops())
    for (DType type : all_dtypes)
      if (can_be_built(row, type) && !built_[int(row.op)][int(type)])
        table.add("never built", concat(row.name, '.', type));
  auto is_shown = [&](int i, Feature first, Feature last) {
    return i < int(first) || i > int(last) || features_[int(first)] > 0;
  };
  for (int i = 0; i < feature_count; ++i)
    if (is_shown(i, Feature::Kernel, Feature::KernelLog) &&
        is_shown(i, Feature::Launch, Feature::OwnBarriers) &&
        is_shown(i, Feature::CopyIn, Feature::MayOverhang) &&
        is_shown(i, Feature::Records, Feature::TableOfAnySize) &&
        is_shown(i, Feature::HazardKernel, Feature::OverhangingTile))
      table.add(labels[i].heading, concat(labels[i].name, ' ', features_[i]));
  for (size_t k = 0; k < choices_.size(); ++k)
    table.add("choices", concat(word_for(Choice(k)), ' ', choices_[k]));
  for (size_t k = 0; k < changes_.size(); ++k)
    table.add("loop passes", concat(loop_passes[k], ' ', changes_[k]));
  return table.text();
}

} // namespace heddle::fuzz
