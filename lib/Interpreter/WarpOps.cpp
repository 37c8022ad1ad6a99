#include "Interpreter/WarpOps.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

using ir::WarpOp;

/// What the lanes of one warp bring to an operation.
struct Lanes {
  uint32_t count;
  uint64_t taking_part = 0;
  std::array<Bits, max_warp_size> values{};

  bool has(uint64_t lane) const { return lane < count && (taking_part >> lane & 1); }
};

Bits ballot(const Lanes &lanes) {
  Bits bits = 0;
  for (uint32_t lane = 0; lane < lanes.count; ++lane) bits |= lanes.values[lane] << lane;
  return bits;
}

/// Folds the upper half onto the lower, as a GPU's exchanges do.
Bits reduce(const Step &step, Lanes lanes) {
  DType type = step.element;
  Bits identity = ir::identity_of(step.combiner, type);
  auto combine = [&](Bits a, Bits b) {
    return ir::evaluate(step.combiner, {type, type, type}, a, b);
  };
  for (uint32_t lane = 0; lane < lanes.count; ++lane)
    if (!lanes.has(lane)) lanes.values[lane] = identity;
  for (uint32_t half = lanes.count / 2; half > 0; half /= 2)
    for (uint32_t k = 0; k < half; ++k)
      lanes.values[k] = combine(lanes.values[k], lanes.values[k + half]);
  // A sum starts from +0, so it is never -0, even in a full warp.
  return combine(identity, lanes.values[0]);
}

Bits shuffle(WarpOp op, const Lanes &lanes, uint64_t lane, uint64_t operand) {
  uint64_t source = op == WarpOp::ShuffleUp     ? lane - operand
                    : op == WarpOp::ShuffleDown ? lane + operand
                    : op == WarpOp::ShuffleXor  ? lane ^ operand
                                                : operand;
  return lanes.values[lanes.has(source) ? source : lane];
}

void run_warp(const Step &step, std::deque<Thread> &threads, std::span<const uint32_t> active,
              uint32_t size) {
  Lanes lanes{size};
  for (uint32_t t : active) {
    if (!threads[t].read(step.mask)) continue;
    lanes.taking_part |= uint64_t(1) << t % size;
    lanes.values[t % size] = threads[t].read(step.value);
  }
  Bits common = step.warp_op == WarpOp::Ballot   ? ballot(lanes)
                : step.warp_op == WarpOp::Reduce ? reduce(step, lanes)
                                                 : 0;
  for (uint32_t t : active) {
    Thread &thread = threads[t];
    if (!lanes.has(t % size))
      thread.set(step.result, 0);
    else if (step.operands.empty())
      thread.set(step.result, common);
    else
      thread.set(step.result, shuffle(step.warp_op, lanes, t % size, thread.operand(step, 0)));
  }
}

} // namespace

void run_warps(const Step &step, std::deque<Thread> &threads, std::span<const uint32_t> active) {
  uint32_t size = threads[0].program.options.warp_size;
  while (!active.empty()) {
    size_t count = std::ranges::lower_bound(active, (active[0] / size + 1) * size) - active.begin();
    run_warp(step, threads, active.first(count), size);
    active = active.subspan(count);
  }
}

} // namespace heddle::interpreter
