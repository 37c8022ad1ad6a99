// Bounds the allocations of a loop nest by running a copy of it first. The copy keeps only the code
// that the sizes depend on.
//
//   for i in 0..n parallel           for i in 0..n parallel reduce(max most, min least)
//     load k = lengths[i]       =>     load k = lengths[i]
//     global T[k]                      most = max(most, k)
//     ...                              least = min(least, k)
#include "Transforms/Gpu/Grids/AllocationBounds.h"

#include "IR/DeadCode.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Text.h"
#include "Transforms/Spmd/LaunchChecks.h"

#include <algorithm>

namespace heddle::ir {
namespace {

struct Gauge {
  Memory max_elements, least_extent;
};
using Gauges = std::unordered_map<Memory, Gauge>;

class Rehearsal final : public Rewriter {
public:
  Rehearsal(const Gauges &gauges, const Block &body, Ranges &ranges)
      : unknown(ReadWriteSets::of(body).writes), gauges_(gauges), ranges_(ranges) {}

  /// The memory whose contents the copy cannot know.
  std::unordered_set<Memory> unknown;

private:
  void visit(const Stmt &stmt) override {
    if (const auto *loop = stmt.as<For>())
      return emit(For{loop->variable,
                      loop->begin,
                      loop->end,
                      loop->step,
                      Loop::Serial,
                      {},
                      rewrite(loop->body)});
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Global) {
      unknown.insert(allocate->memory);
      if (gauges_.contains(allocate->memory)) record(*allocate);
      return;
    }
    if (stmt.as<Prefetch>() || effects(stmt).external) return;
    auto is_dropped = [&](const Access &access) {
      return (access.writes() || access.is_atomic()) && unknown.contains(access.memory);
    };
    if (!any_access(stmt, is_dropped)) return Rewriter::visit(stmt);
    if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->variable)
      emit(Load{atomic->variable, atomic->memory, atomic->indices, atomic->mask});
  }

  void record(const Allocate &allocate) {
    const auto &[most, least] = gauges_.at(allocate.memory);
    Block code;
    Writer out(code, location(), ranges_);
    Expr elements = index_constant(1);
    for (const Expr &extent : allocate.extents) {
      elements = out.times(elements, extent);
      out.emit(Store{least, {}, min(out.emit_load(least), extent)});
    }
    out.emit(Store{most, {}, max(out.emit_load(most), elements)});
    for (const Stmt &stmt : code) emit(stmt);
  }

  const Gauges &gauges_;
  Ranges &ranges_;
};

} // namespace

std::optional<Exprs> bound_allocations(const Nest &nest, const Block &allocations, Writer &host,
                                       const std::function<void(const For &)> &emit_loop) {
  Gauges gauges;
  std::vector<Reduction> reductions;
  for (const Stmt &stmt : allocations) {
    Gauge gauge{make_memory("max_elements", i64, 0), make_memory("least_extent", i64, 0)};
    reductions.push_back({Op::Max, gauge.max_elements});
    reductions.push_back({Op::Min, gauge.least_extent});
    gauges[stmt.get<Allocate>().memory] = gauge;
  }

  Block body = nest.body;
  auto is_measured = [&](const Stmt &stmt) {
    return stmt.as<Allocate>() && gauges.contains(stmt.get<Allocate>().memory);
  };
  while (!any_stmt({body.back()}, is_measured)) body.pop_back();
  Rehearsal rehearsal(gauges, nest.body, host.ranges);
  body = drop_dead_code(rehearsal.rewrite(body));
  for (const Memory &memory : ReadWriteSets::of(body).reads)
    if (rehearsal.unknown.contains(memory)) return std::nullopt;

  for (size_t i = nest.loops.size(); i-- > 0;) {
    const For &loop = *nest.loops[i];
    For copy{loop.variable, loop.begin, loop.end, loop.step, Loop::Parallel, reductions, body};
    body = {Stmt(std::move(copy), host.location())};
  }
  body = clone(body);
  walk(body, [&](const Stmt &stmt) { host.ranges.declare(stmt); });
  for (const Reduction &reduction : reductions) {
    host.emit(Allocate{reduction.cell, Scope::Local});
    host.emit(Store{reduction.cell, {}, index_constant(0)});
  }
  emit_loop(body[0].get<For>());

  Exprs counts;
  for (const Stmt &stmt : allocations) {
    const Allocate &allocate = stmt.get<Allocate>();
    const Gauge &gauge = gauges.at(allocate.memory);
    Block code;
    Writer out(code, stmt.location(), host.ranges);
    if (std::ranges::any_of(allocate.extents, [&](auto &e) { return host.ranges.of(e).low < 0; })) {
      Expr least = out.emit_load(gauge.least_extent);
      std::string name = name_in_message(allocate.memory);
      out.emit(Require{le(0, least),
                       concat("cannot allocate ", name, ": it has a negative extent, {}"),
                       {least}});
    }
    counts.push_back(out.emit_load(gauge.max_elements));
    host.emit(code);
  }
  return counts;
}

} // namespace heddle::ir
