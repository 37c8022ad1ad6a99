#include "Analysis/StreamingAccesses.h"

#include "Analysis/Linear.h"
#include "Analysis/Uniformity.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Walk.h"

#include <algorithm>
#include <set>

namespace heddle::ir {
namespace {

/// How far a scalar moves when a loop's variable rises by 1.
class Slopes {
public:
  explicit Slopes(const For &loop) : slopes_{{loop.variable, 1}} {
    for (const Stmt &stmt : loop.body) {
      std::optional<int64_t> slope;
      if (const auto *let = stmt.as<Let>()) slope = of(let->value);
      for_each_binding(stmt, [&](const Expr &variable) { slopes_[variable] = slope; });
    }
  }

  /// Nothing unless the slope is a constant that fits an i32.
  std::optional<int64_t> of(const Expr &e) {
    if (auto known = slopes_.find(e); known != slopes_.end()) return known->second;
    if (!is_operation(e)) return 0;
    std::optional<int64_t> slope = of_operation(e);
    return slopes_[e] = slope;
  }

private:
  std::optional<int64_t> of_operation(const Expr &e) {
    if (std::ranges::all_of(e.operands(), [&](const Expr &x) { return of(x) == 0; })) return 0;
    if (e.type() != Type(i64) || !is_linear_step(e)) return std::nullopt;
    WideInt sum = 0;
    for (const auto &[atom, coefficient] : Linear::of(e).terms) {
      std::optional<int64_t> slope = atom == e ? std::nullopt : of(atom);
      if (!slope) return std::nullopt;
      sum += WideInt(*slope) * coefficient;
    }
    return Range{sum, sum}.fits(i32) ? std::optional(int64_t(sum)) : std::nullopt;
  }

  std::unordered_map<Expr, std::optional<int64_t>> slopes_;
};

/// `Node` is Load or Store, and `data` is its field that holds the value moved.
template <class Node>
std::vector<const Stmt *> streaming_accesses(const For &loop, Expr Node::*data) {
  std::vector<const Stmt *> found;
  for (const Stmt &stmt : loop.body)
    if (const auto *access = stmt.as<Node>();
        access && !access->mask && !access->indices.empty() && access->indices.back().is(Op::Ramp))
      found.push_back(&stmt);
  int64_t step = constant_int(loop.step).value_or(0);
  if (found.empty() || step <= 0 || jumps_in(loop.body).continues) return {};

  Slopes slopes(loop);
  std::erase_if(found, [&](const Stmt *stmt) {
    const Node &access = stmt->get<Node>();
    const Expr &last = access.indices.back();
    return constant_int(last[1]) != 1 ||
           WideInt(slopes.of(last[0]).value_or(0)) * step != (access.*data).lanes() ||
           std::any_of(access.indices.begin(), access.indices.end() - 1, [&](const Expr &index) {
             return !is_uniform(index) || slopes.of(index) != 0;
           });
  });
  return found;
}

/// The cycles of vector arithmetic in an iteration that takes no unlikely branch.
int64_t vector_work(Block body) {
  std::erase_if(body, [](const Stmt &stmt) {
    const auto *branch = stmt.as<If>();
    return branch && branch->else_body.empty() && is_unlikely(branch->condition);
  });
  int64_t work = 0;
  ExprWalker([&](const Expr &e) {
    if (!is_operation(e) || !e[0].type().is_vector()) return;
    // A float min or max takes a second instruction to handle NaN and signed zeros.
    bool is_careful = is_float(e.dtype()) && (e.is(Op::Min) || e.is(Op::Max));
    work += is_careful ? 2 : info(e.op()).cost;
  }).visit(body);
  return work;
}

/// Keeps one load of each address, since LLVM will merge the others with it.
std::vector<const Stmt *> without_repeats(std::vector<const Stmt *> loads) {
  std::set<std::vector<const void *>> seen;
  std::erase_if(loads, [&](const Stmt *stmt) {
    std::vector<const void *> place = {stmt->get<Load>().memory.get()};
    for (const Expr &index : stmt->get<Load>().indices) place.push_back(index.get());
    return !seen.insert(place).second;
  });
  return loads;
}

/// True if the statement may run code outside the kernel, the allocator included.
bool may_leave(const Stmt &stmt) {
  const auto *allocate = stmt.as<Allocate>();
  return has_side_effects(stmt) || stmt.as<Task>() || (allocate && !is_cell(*allocate));
}

} // namespace

bool may_be_long(const For &loop, Ranges &ranges) {
  constexpr int64_t many_iterations = 32;
  WideInt length = range_of_difference(loop.end, loop.begin, ranges).high;
  // What follows a vector loop runs from `count & -lanes` to at most `count`.
  if (const Expr &begin = loop.begin;
      begin.is(Op::And) && constant_int(begin[1]).value_or(0) < 0 &&
      (loop.end == begin[0] || (loop.end.is(Op::And) && loop.end[0] == begin[0])))
    length = std::min(length, -WideInt(*constant_int(begin[1])));
  int64_t step = constant_int(loop.step).value_or(0);
  return step <= 0 || length / step >= many_iterations;
}

std::unordered_set<Memory> write_only_outputs(const Function &function) {
  std::unordered_set<Memory> outputs;
  for (const Parameter &parameter : function.interface()->parameters)
    if (parameter.kind == Parameter::Kind::Output) outputs.insert(parameter.memory);
  for_each_access(function.body(), [&](const Access &access) {
    if (access.reads()) outputs.erase(access.memory);
  });
  return outputs;
}

std::vector<const Stmt *> streaming_stores(const For &loop, Ranges &ranges) {
  auto found = streaming_accesses(loop, &Store::value);
  if (found.empty() || !may_be_long(loop, ranges) || any_stmt(loop.body, may_leave)) return {};
  return found;
}

std::vector<const Stmt *> loads_to_prefetch(const For &loop, Ranges &ranges) {
  auto found = without_repeats(streaming_accesses(loop, &Load::variable));
  // With little arithmetic the load ports are the bottleneck, and prefetches would compete for
  // them.
  if (found.empty() || vector_work(loop.body) < 2 * std::ssize(found)) return {};
  // After a short piece of one row, a loop nest usually moves on to another row.
  if (!may_be_long(loop, ranges))
    std::erase_if(found, [](const Stmt *load) { return load->get<Load>().indices.size() > 1; });
  return found;
}

} // namespace heddle::ir
