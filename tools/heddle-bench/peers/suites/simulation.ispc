// The kernels of Suites/Simulation.cpp, in ISPC.

export void ray_boxes(uniform const float origins[], uniform const float inverses[],
                      uniform const int32 nodes[], uniform const float boxes[],
                      uniform float lengths[], uniform int n) {
  foreach (i = 0 ... n) {
    float enter = 0, leave = 100;
    for (uniform int axis = 0; axis < 3; ++axis) {
      float origin = origins[axis * n + i], inverse = inverses[axis * n + i];
      float low = (boxes[nodes[i] * 6 + axis] - origin) * inverse;
      float high = (boxes[nodes[i] * 6 + axis + 3] - origin) * inverse;
      enter = max(enter, min(low, high));
      leave = min(leave, max(low, high));
    }
    lengths[i] = max(leave - enter, 0.0f);
  }
}

export void n_body(uniform const float bodies[], uniform float pull[], uniform int n) {
  foreach (i = 0 ... n) {
    float x = bodies[i], y = bodies[n + i], z = bodies[2 * n + i], ax = 0, ay = 0, az = 0;
    for (uniform int j = 0; j < n; ++j) {
      float dx = bodies[j] - x, dy = bodies[n + j] - y, dz = bodies[2 * n + j] - z;
      float squared = dx * dx + dy * dy + dz * dz + 0.01f;
      float strength = bodies[3 * n + j] / (squared * sqrt(squared));
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    }
    pull[i] = ax;
    pull[n + i] = ay;
    pull[2 * n + i] = az;
  }
}

static inline float normal(float x) {
  float t = 1 / (1 + 0.33267f * abs(x));
  float tail =
      0.3989423f * exp(-0.5f * x * x) * t * (0.4361836f + t * (0.937298f * t - 0.1201676f));
  return select(x > 0, 1 - tail, tail);
}

export void black_scholes(uniform float rate, uniform float sigma, uniform const float spot[],
                          uniform const float strike[], uniform const float years[],
                          uniform float price[], uniform int n) {
  foreach (i = 0 ... n) {
    float spread = sigma * sqrt(years[i]);
    float d1 = (log(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    price[i] = spot[i] * normal(d1) - strike[i] * exp(-rate * years[i]) * normal(d1 - spread);
  }
}

export void pathfinder(uniform const int32 costs[], uniform int32 best[], uniform int rows,
                       uniform int cols) {
  foreach (x = 0 ... cols) best[x] = costs[x];
  for (uniform int y = 1; y < rows; ++y) {
    uniform const int32 *uniform above = best + (y - 1) % 2 * cols;
    foreach (x = 0 ... cols) {
      int32 least = above[x];
      if (x > 0) least = min(least, above[x - 1]);
      if (x < cols - 1) least = min(least, above[x + 1]);
      best[y % 2 * cols + x] = least + costs[y * cols + x];
    }
  }
}

export void nearest_centre(uniform const float points[], uniform const float centres[],
                           uniform int32 labels[], uniform int n, uniform int k,
                           uniform int features) {
  for (uniform int i = 0; i < n; ++i) {
    uniform float shortest = floatbits(0x7f800000);
    uniform int32 label = 0;
    for (uniform int c = 0; c < k; ++c) {
      float squares = 0;
      foreach (f = 0 ... features) {
        float gap = points[i * features + f] - centres[c * features + f];
        squares += gap * gap;
      }
      uniform float distance = reduce_add(squares);
      if (distance < shortest) {
        shortest = distance;
        label = c;
      }
    }
    labels[i] = label;
  }
}

export void lattice_boltzmann(uniform float omega, uniform const uint8 walls[],
                              uniform const float old[], uniform float out[], uniform int rows,
                              uniform int cols) {
  for (uniform int y = 0; y < rows; ++y)
    foreach (x = 0 ... cols) {
      float f[9];
#pragma unroll
      for (uniform int k = 0; k < 9; ++k)
        f[k] = old[(k * rows + (y + rows + 1 - k / 3) % rows) * cols +
                   (x + cols + 1 - k % 3) % cols];
      float density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
      float u = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density;
      float v = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density;
      float base = 1 - 1.5f * (u * u + v * v);
      bool is_wall = walls[y * cols + x] != 0;
#pragma unroll
      for (uniform int k = 0; k < 9; ++k) {
        uniform int dx = k % 3 - 1, dy = k / 3 - 1;
        uniform float weight = (dx != 0 ? 1.f : 4.f) * (dy != 0 ? 1.f : 4.f) / 36;
        float along = dx * u + dy * v;
        float settled = weight * density * (base + along * (3 + 4.5f * along));
        out[(k * rows + y) * cols + x] = select(is_wall, f[8 - k], f[k] + omega * (settled - f[k]));
      }
    }
}
