#include "Transforms/Spmd/ThreadModel.h"

#include "IR/Threads.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::ir {

ThreadModel::ThreadModel(const Launch &launch, const Uniformity &uniformity, Ranges &ranges)
    : AffineModel(ranges), uniformity_(uniformity) {
  Affine number, stride = 1;
  for (Axis axis : thread_axes) {
    Affine index = of(launch.variable(axis)), extent = of(launch.extent(axis));
    if (!index.terms.empty()) define(index, {{less(index, extent)}});
    number = number + product(stride, index);
    stride = product(stride, extent);
  }
  if (Affine thread = of(launch.thread); !thread.terms.empty())
    define(thread, {{equal(thread, number)}});
}

void ThreadModel::declare(const Stmt &stmt, int depth) {
  if (const auto *loop = stmt.as<For>()) return declare(*loop, depth + 1);
  const auto *let = stmt.as<Let>();
  if (!let) return for_each_binding(stmt, [&](const Expr &variable) { depths_[variable] = depth; });
  depths_[let->variable] = depth_of(let->value);
  bind(*let);
  // Translated in order, a chain of Lets never reaches the model's limit on nesting.
  if (!is_float(let->value.dtype())) of(let->variable);
}

void ThreadModel::declare(const For &loop, int depth) {
  depths_[loop.variable] = depth;
  Range values = ranges_.of(loop.variable);
  Affine iteration = iterations_[&loop] = add({.range = Range{0, values.high - values.low}});
  variation_of(iteration.terms[0].unknown).depth = depth;
  if (Affine counter = of(loop.variable); !counter.terms.empty())
    define(counter, {{equal(counter, of(loop.begin) + product(of(loop.step), iteration))}});
}

Formula ThreadModel::inside(const For &loop) {
  Affine counter = of(loop.variable), step = of(loop.step), end = of(loop.end);
  Range steps = ranges_.of(loop.step);
  Disjunction direction;
  if (steps.high > 0) direction.push_back({less(0, step), less(counter, end)});
  if (steps.low < 0) direction.push_back({less(step, 0), less(end, counter)});
  return {direction};
}

bool ThreadModel::is_shared(int unknown, int depth) {
  const Variation &variation = variation_of(unknown);
  return !variation.between_threads && variation.depth < depth;
}

int ThreadModel::depth_of(const Expr &e) {
  if (auto known = depths_.find(e); known != depths_.end()) return known->second;
  int depth = 0;
  for (const Expr &operand : e.operands()) depth = std::max(depth, depth_of(operand));
  return depths_[e] = depth;
}

ThreadModel::Variation &ThreadModel::variation_of(int unknown) {
  while (std::ssize(variations_) <= unknown) {
    const Unknown &next = (*this)[int(variations_.size())];
    Variation variation;
    if (next.source) variation = {uniformity_.varies(next.source), depth_of(next.source)};
    for (int input : next.inputs) {
      variation.between_threads |= variations_[input].between_threads;
      variation.depth = std::max(variation.depth, variations_[input].depth);
    }
    variations_.push_back(variation);
  }
  return variations_[unknown];
}

} // namespace heddle::ir
