// The kernels of Suites/Simulation.cpp, in C.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static float least(float a, float b) { return a < b ? a : b; }
static float most(float a, float b) { return a > b ? a : b; }

void ray_boxes(const float *restrict origins, const float *restrict inverses,
               const int32_t *restrict nodes, const float *restrict boxes, float *restrict lengths,
               int n) {
#pragma omp simd
  for (int i = 0; i < n; ++i) {
    float enter = 0, leave = 100;
    for (int axis = 0; axis < 3; ++axis) {
      float origin = origins[axis * n + i], inverse = inverses[axis * n + i];
      float low = (boxes[nodes[i] * 6 + axis] - origin) * inverse;
      float high = (boxes[nodes[i] * 6 + axis + 3] - origin) * inverse;
      enter = most(enter, least(low, high));
      leave = least(leave, most(low, high));
    }
    lengths[i] = most(leave - enter, 0);
  }
}

void n_body(const float *restrict bodies, float *restrict pull, int n) {
  const float *x = bodies, *y = x + n, *z = y + n, *mass = z + n;
  for (int i = 0; i < n; ++i) {
    float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
    for (int j = 0; j < n; ++j) {
      float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      float squared = dx * dx + dy * dy + dz * dz + 0.01f;
      float strength = mass[j] / (squared * sqrtf(squared));
      ax += dx * strength;
      ay += dy * strength;
      az += dz * strength;
    }
    pull[i] = ax;
    pull[n + i] = ay;
    pull[2 * n + i] = az;
  }
}

static float normal(float x) {
  float t = 1 / (1 + 0.33267f * fabsf(x));
  float tail =
      0.3989423f * expf(-0.5f * x * x) * t * (0.4361836f + t * (0.937298f * t - 0.1201676f));
  return x > 0 ? 1 - tail : tail;
}

void black_scholes(float rate, float sigma, const float *restrict spot,
                   const float *restrict strike, const float *restrict years, float *restrict price,
                   int n) {
#pragma omp simd
  for (int i = 0; i < n; ++i) {
    float spread = sigma * sqrtf(years[i]);
    float d1 = (logf(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
    price[i] = spot[i] * normal(d1) - strike[i] * expf(-rate * years[i]) * normal(d1 - spread);
  }
}

void pathfinder(const int32_t *restrict costs, int32_t *restrict best, int rows, int cols) {
  for (int x = 0; x < cols; ++x) best[x] = costs[x];
  for (int y = 1; y < rows; ++y) {
    const int32_t *above = best + (y - 1) % 2 * cols;
#pragma omp simd
    for (int x = 0; x < cols; ++x) {
      int32_t cheapest = above[x];
      if (x > 0) cheapest = above[x - 1] < cheapest ? above[x - 1] : cheapest;
      if (x < cols - 1) cheapest = above[x + 1] < cheapest ? above[x + 1] : cheapest;
      best[y % 2 * cols + x] = cheapest + costs[y * cols + x];
    }
  }
}

void nearest_centre(const float *restrict points, const float *restrict centres,
                    int32_t *restrict labels, int n, int k, int features) {
  for (int i = 0; i < n; ++i) {
    float shortest = INFINITY;
    int32_t label = 0;
    for (int c = 0; c < k; ++c) {
      float distance = 0;
#pragma omp simd reduction(+ : distance)
      for (int f = 0; f < features; ++f) {
        float gap = points[i * features + f] - centres[c * features + f];
        distance += gap * gap;
      }
      if (distance < shortest) {
        shortest = distance;
        label = c;
      }
    }
    labels[i] = label;
  }
}

void lattice_boltzmann(float omega, const uint8_t *restrict walls, const float *restrict in,
                       float *restrict out, int rows, int cols) {
  for (int y = 0; y < rows; ++y) {
#pragma omp simd
    for (int x = 0; x < cols; ++x) {
      float f[9];
#pragma unroll
      for (int k = 0; k < 9; ++k)
        f[k] =
            in[(k * rows + (y + rows + 1 - k / 3) % rows) * cols + (x + cols + 1 - k % 3) % cols];
      float density = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
      float u = (f[2] + f[5] + f[8] - f[0] - f[3] - f[6]) / density;
      float v = (f[6] + f[7] + f[8] - f[0] - f[1] - f[2]) / density;
      float base = 1 - 1.5f * (u * u + v * v);
#pragma unroll
      for (int k = 0; k < 9; ++k) {
        int dx = k % 3 - 1, dy = k / 3 - 1;
        float weight = (dx ? 1.f : 4.f) * (dy ? 1.f : 4.f) / 36, along = dx * u + dy * v;
        float settled = weight * density * (base + along * (3 + 4.5f * along));
        out[(k * rows + y) * cols + x] =
            walls[y * cols + x] ? f[8 - k] : f[k] + omega * (settled - f[k]);
      }
    }
  }
}
