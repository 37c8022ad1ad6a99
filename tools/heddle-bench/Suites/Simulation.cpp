// Physics, graphics, graphs and finance.
#include "Suite.h"

namespace heddle::bench {
namespace {

/// The slab test of each ray against one node's box. It gives how far the ray runs inside the box.
Call ray_boxes(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), count = b.size_var("count");
  Buffer origins = b.input("origins", f32, {3, n}), inverses = b.input("inverses", f32, {3, n});
  Buffer nodes = b.input("nodes", i32, {n}), boxes = b.input("boxes", f32, {count, 6});
  Buffer lengths = b.output("lengths", f32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value node = nodes[i], enter = constant(f32, 0), leave = constant(f32, 100);
    for (int axis = 0; axis < 3; ++axis) {
      Value low = (boxes(node, axis) - origins(axis, i)) * inverses(axis, i);
      Value high = (boxes(node, axis + 3) - origins(axis, i)) * inverses(axis, i);
      enter = max(enter, min(low, high));
      leave = min(leave, max(low, high));
    }
    lengths[i] = max(leave - enter, 0);
  });
  int rays = d.shrunk(16384), known = 2048;
  Tensor corners =
      Data::tabulate(f32, {known, 6}, [&](int i) { return d.between(0, i % 6 < 3 ? -1 : 1); });
  return {std::tuple{d.random(f32, {3, rays}), d.random(f32, {3, rays}, -4, 4),
                     d.random(i32, {rays}, 0, known), corners, Data::blank(f32, {rays})},
          rays};
}

} // namespace

Suite simulation_suite() {
  return {"simulation",
          "physics, graphics, graphs and finance",
          {
              {"ray_boxes", ray_boxes},
          }};
}

} // namespace heddle::bench
