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

/// The acceleration of each body. The rows of `bodies` are x, y, z and mass.
Call n_body(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer bodies = b.input("bodies", f32, {4, n}), pull = b.output("pull", f32, {3, n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Var ax = b.var("ax", f32, 0), ay = b.var("ay", f32, 0), az = b.var("az", f32, 0);
    b.for_range(0, n, [&](Value j) {
      Value dx = bodies(0, j) - bodies(0, i), dy = bodies(1, j) - bodies(1, i),
            dz = bodies(2, j) - bodies(2, i);
      Value squared = dx * dx + dy * dy + dz * dz + 0.01f;
      Value strength = bodies(3, j) / (squared * sqrt(squared));
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    });
    pull(0, i) = ax;
    pull(1, i) = ay;
    pull(2, i) = az;
  });
  int count = d.shrunk(700);
  return {std::tuple{d.random(f32, {4, count}, 0, 1), Data::blank(f32, {3, count})}, count};
}

/// The prices of European calls. The normal distribution is Abramowitz and Stegun's 26.2.16.
Call black_scholes(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), rate = b.scalar("rate", f32), sigma = b.scalar("sigma", f32);
  Buffer spot = b.input("spot", f32, {n}), strike = b.input("strike", f32, {n});
  Buffer years = b.input("years", f32, {n}), price = b.output("price", f32, {n});
  auto normal = [](Value x) {
    Value t = 1 / (1 + 0.33267f * abs(x));
    Value tail =
        0.3989423f * exp(-0.5f * x * x) * t * (0.4361836f + t * (0.937298f * t - 0.1201676f));
    return select(x > 0, 1 - tail, tail);
  };
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value spread = sigma * sqrt(years[i]);
    Value d1 = (log(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    price[i] = spot[i] * normal(d1) - strike[i] * exp(-rate * years[i]) * normal(d1 - spread);
  });
  int count = d.shrunk(32768);
  return {std::tuple{0.03f, 0.3f, d.random(f32, {count}, 50, 150), d.random(f32, {count}, 50, 150),
                     d.random(f32, {count}, 0.25, 5), Data::blank(f32, {count})},
          count};
}

/// The cost of the cheapest path from the top row to each cell, moving down or diagonally down.
Call pathfinder(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer costs = b.input("costs", i32, {rows, cols}), best = b.output("best", i32, {2, cols});
  b.for_range(0, cols, Loop::Vectorize, [&](Value x) { best(0, x) = costs(0, x); });
  b.for_range(1, rows, [&](Value y) {
    Value above = (y - 1) % 2;
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      Var least = b.var("least", i32, best(above, x));
      b.if_scope(x > 0, [&] { least = min(least, best(above, x - 1)); });
      b.if_scope(x < cols - 1, [&] { least = min(least, best(above, x + 1)); });
      best(y % 2, x) = least + costs(y, x);
    });
  });
  int h = 100, w = d.shrunk(2000);
  return {std::tuple{d.random(i32, {h, w}, 0, 10), Data::blank(i32, {2, w})}, h, w};
}

/// The assignment step of k-means.
Call nearest_centre(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), k = b.size_var("k"), features = b.size_var("features");
  Buffer points = b.input("points", f32, {n, features}),
         centres = b.input("centres", f32, {k, features});
  Buffer labels = b.output("labels", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    Var shortest = b.var("shortest", f32, highest(f32)), label = b.var("label", i32, 0);
    b.for_range(0, k, [&](Value c) {
      Value distance = b.reduce(Reduce::Sum, 0, features, Loop::Vectorize, [&](Value f) {
        Value gap = points(i, f) - centres(c, f);
        return gap * gap;
      });
      b.if_scope(distance < shortest, [&] {
        shortest = distance;
        label = cast(i32, c);
      });
    });
    labels[i] = label;
  });
  int count = d.shrunk(2000), clusters = 10, width = 34;
  // Whole numbers make each distance exact in any order of addition.
  auto whole = [&](int) { return d.below(256); };
  return {std::tuple{Data::tabulate(f32, {count, width}, whole),
                     Data::tabulate(f32, {clusters, width}, whole), Data::blank(i32, {count})},
          count, clusters, width};
}

/// One step of a D2Q9 fluid on a torus. Direction k moves by (k % 3 - 1, k / 3 - 1), so its
/// opposite is 8 - k. A wall reflects what arrives.
Call lattice_boltzmann(IRBuilder &b, Data &d) {
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), omega = b.scalar("omega", f32);
  Buffer walls = b.input("walls", u8, {rows, cols}), in = b.input("in", f32, {9, rows, cols});
  Buffer out = b.output("out", f32, {9, rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      Value f[9];
      for (int k = 0; k < 9; ++k)
        f[k] = in(k, (y + rows + 1 - k / 3) % rows, (x + cols + 1 - k % 3) % cols);
      Value density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
      Value u = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density;
      Value v = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density;
      Value base = 1 - 1.5f * (u * u + v * v);
      for (int k = 0; k < 9; ++k) {
        int dx = k % 3 - 1, dy = k / 3 - 1;
        float weight = (dx ? 1.f : 4.f) * (dy ? 1.f : 4.f) / 36;
        Value along = dx * u + dy * v;
        Value settled = weight * density * (base + along * (3 + 4.5f * along));
        out(k, y, x) = select(walls(y, x) != 0, f[8 - k], f[k] + omega * (settled - f[k]));
      }
    });
  });
  int h = d.shrunk(90), w = 200;
  return {std::tuple{1.2f, Data::tabulate(u8, {h, w}, [&](int) { return d.below(20) == 0; }),
                     d.random(f32, {9, h, w}, 0.05, 0.2), Data::blank(f32, {9, h, w})},
          h, w};
}

} // namespace

Suite simulation_suite() {
  return {"simulation",
          "physics, graphics, graphs and finance",
          {
              {"ray_boxes", ray_boxes},
              {"n_body", n_body, 1e-4},
              {"black_scholes", black_scholes, 1e-4},
              {"pathfinder", pathfinder},
              {"nearest_centre", nearest_centre},
              {"lattice_boltzmann", lattice_boltzmann},
          }};
}

} // namespace heddle::bench
