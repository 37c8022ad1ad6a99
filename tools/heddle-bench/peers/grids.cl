// The peers of the row `opencl`, each as a GPU's programmer would write it.

#define GROUP(x, y) __kernel __attribute__((reqd_work_group_size(x, y, 1)))

GROUP(256, 1)
void add(__global const float *restrict a, __global const float *restrict b,
         __global float *restrict c, int n) {
  int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}

GROUP(256, 1)
void escape_time(float c_re, float c_im, __global int *restrict steps, int cols) {
  int col = get_global_id(0), row = get_global_id(1);
  if (col >= cols) return;
  float re = 2 * (row / (float)cols - 1), im = 2 * (col / (float)cols - 0.5f);
  int n = 0;
  for (; re * re + im * im < 400 && n < 50; ++n) {
    float next_re = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next_re;
  }
  steps[row * cols + col] = n;
}

GROUP(256, 1)
void binary_search(__global const float *restrict sorted, __global const float *restrict keys,
                   __global int *restrict places, int n, int m) {
  int k = get_global_id(0);
  if (k >= m) return;
  float key = keys[k];
  int first = 0, last = n;
  while (first < last) {
    int middle = first + ((last - first) >> 1);
    if (sorted[middle] < key)
      first = middle + 1;
    else
      last = middle;
  }
  places[k] = first;
}

// Each work-item of a group of 256 gets `combine` of all their values.
#define ACROSS_GROUP(combine, value, shared)                                                       \
  do {                                                                                             \
    int t = get_local_id(0);                                                                       \
    shared[t] = value;                                                                             \
    _Pragma("unroll") for (int reach = 128; reach > 0; reach /= 2) {                               \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                \
      if (t < reach) shared[t] = combine(shared[t], shared[t + reach]);                            \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    value = shared[0];                                                                             \
  } while (0)
#define PLUS(x, y) (x + y)

GROUP(256, 1)
void row_maximum(__global const float *restrict a, __global float *restrict maxima, int cols) {
  __local float shared[256];
  a += get_group_id(0) * cols;
  float most = -INFINITY;
  for (int col = get_local_id(0); col < cols; col += 256) most = max(most, a[col]);
  ACROSS_GROUP(max, most, shared);
  if (get_local_id(0) == 0) maxima[get_group_id(0)] = most;
}

GROUP(256, 1)
void softmax(__global const float *restrict x, __global float *restrict y, int cols) {
  __local float maxima[256], sums[256];
  x += get_group_id(0) * cols;
  y += get_group_id(0) * cols;
  float most = -INFINITY, sum = 0;
  for (int col = get_local_id(0); col < cols; col += 256) most = max(most, x[col]);
  ACROSS_GROUP(max, most, maxima);
  for (int col = get_local_id(0); col < cols; col += 256) sum += y[col] = exp(x[col] - most);
  ACROSS_GROUP(PLUS, sum, sums);
  float scale = 1 / sum;
  for (int col = get_local_id(0); col < cols; col += 256) y[col] *= scale;
}

GROUP(256, 1)
void clear_bins(__global int *counts) { counts[get_global_id(0)] = 0; }

GROUP(256, 1)
void histogram(__global const uchar *restrict bytes, __global int *counts, int n) {
  __local int own[256];
  int t = get_local_id(0);
  own[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&own[bytes[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[t], own[t]);
}

GROUP(256, 1)
void laplacian(__global const float *restrict u, __global float *restrict l, int cols) {
  int x = get_global_id(0), y = get_global_id(1), row = cols + 2;
  if (x >= cols) return;
  int at = (y + 1) * row + x + 1;
  l[y * cols + x] = u[at - row] + u[at + row] + u[at - 1] + u[at + 1] - 4 * u[at];
}

GROUP(16, 16)
void transpose(__global const float *restrict a, __global float *restrict t, int n) {
  __local float tile[16][17];
  int x = get_local_id(0), y = get_local_id(1);
  int left = 16 * get_group_id(0), top = 16 * get_group_id(1);
  tile[y][x] = a[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  t[(left + y) * n + top + x] = tile[x][y];
}

GROUP(16, 16)
void product(__global const float *restrict a, __global const float *restrict b,
             __global float *restrict c, int n) {
  __local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + col];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + col] = sum;
}

GROUP(256, 1)
void potential(__global const float *restrict places, __global float *restrict energies, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float own = places[i], sum = 0;
  for (int j = 0; j < n; ++j) {
    float distance = places[j] - own;
    sum += 1 / sqrt(distance * distance + 1);
  }
  energies[i] = sum;
}
