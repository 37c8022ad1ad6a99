#include "Builder/SampleRun.h"

#include "IR/Effects.h"
#include "IR/Evaluate.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "Support/Limits.h"

namespace heddle::detail {
namespace {

using namespace ir;

constexpr int64_t sample_size = 1 << 20;

/// Samples rise with `position`, so a loop from `A[k]` to `A[k + 1]` has several iterations.
Bits nth_sample(DType type, Bits position) { return cast_bits(type, u64, 16 * (position + 1)); }

} // namespace

SampleRun::SampleRun(const Interface &interface, const Block &body) {
  for (const Size &size : interface.sizes)
    samples_[size.variable] = std::min(size.maximum, sample_size);
  if (interface.warp_size) samples_[interface.warp_size] = min_warp_size;
  Bits scalars = 0;
  for (const Parameter &parameter : interface.parameters) {
    if (parameter.kind == Parameter::Kind::Input) inputs_.insert(parameter.memory);
    if (parameter.kind == Parameter::Kind::Scalar)
      samples_[parameter.variable] = nth_sample(parameter.variable.dtype(), scalars++);
  }
  run(body);
}

bool SampleRun::run(const Block &block) {
  for (const Stmt &stmt : block)
    if (!run(stmt)) return false;
  return true;
}

bool SampleRun::run(const Stmt &stmt) {
  reached_.insert(&stmt);
  switch (stmt.kind()) {
  case StmtKind::Let: samples_[stmt.get<Let>().variable] = sample(stmt.get<Let>().value); break;
  case StmtKind::Load: samples_[stmt.get<Load>().variable] = load(stmt.get<Load>()); break;
  case StmtKind::Store:
    if (const auto &store = stmt.get<Store>(); cells_.contains(store.memory))
      cells_[store.memory] = sample(store.value);
    break;
  case StmtKind::Allocate:
    if (is_cell(stmt.get<Allocate>())) cells_.try_emplace(stmt.get<Allocate>().memory);
    break;
  case StmtKind::Launch: run_first_thread(stmt.get<Launch>()); break;
  case StmtKind::If: return run(stmt.get<If>());
  case StmtKind::For:
    run_first_iteration(stmt, stmt.get<For>());
    forget_what_it_writes(stmt.get<For>().body);
    break;
  case StmtKind::While:
    run(stmt.get<While>().body);
    forget_what_it_writes(stmt.get<While>().body);
    break;
  case StmtKind::Scoped: return run(stmt.get<Scoped>().body);
  case StmtKind::Break:
  case StmtKind::Continue: return false;
  default: forget_what_it_writes({stmt});
  }
  return true;
}

bool SampleRun::run(const If &branch) {
  if (Sample taken = sample(branch.condition))
    return run(*taken ? branch.then_body : branch.else_body);
  forget_what_it_writes(branch.then_body);
  forget_what_it_writes(branch.else_body);
  return !jumps_in(branch.then_body).any() && !jumps_in(branch.else_body).any();
}

void SampleRun::run_first_iteration(const Stmt &stmt, const For &loop) {
  Bits count = sample(trip_count(loop.begin, loop.end, loop.step)).value_or(0);
  if (count == 0) return;
  if (count > 1) repeating_.insert(&stmt);
  samples_[loop.variable] = sample(loop.begin);
  run(loop.body);
}

void SampleRun::run_first_thread(const Launch &launch) {
  for (const Expr &extent : launch.extents)
    if (int64_t(sample(extent).value_or(0)) <= 0) return;
  for (const Expr &variable : launch.variables) samples_[variable] = 0;
  samples_[launch.thread] = 0;
  run(launch.body);
}

void SampleRun::forget_what_it_writes(const Block &block) {
  for_each_access(block, [&](const Access &access) {
    if (access.writes() && cells_.contains(access.memory)) cells_[access.memory].reset();
  });
}

SampleRun::Sample SampleRun::load(const Load &load) {
  if (cells_.contains(load.memory)) return cells_[load.memory];
  if (!inputs_.contains(load.memory)) return std::nullopt;
  Bits position = 0;
  for (const Expr &index : load.indices) {
    Sample part = sample(index);
    if (!part) return std::nullopt;
    position += *part;
  }
  return nth_sample(load.variable.dtype(), position);
}

SampleRun::Sample SampleRun::sample(const Expr &e) {
  if (is_constant(e)) return e.bits();
  if (is_variable(e) || samples_.contains(e)) return samples_[e];
  Bits operands[3] = {};
  for (size_t i = 0; i < e.operands().size(); ++i) {
    Sample operand = sample(e[i]);
    if (!operand) return samples_[e];
    operands[i] = *operand;
  }
  return samples_[e] = evaluate(e.op(), types_of(e), operands[0], operands[1], operands[2]);
}

} // namespace heddle::detail
