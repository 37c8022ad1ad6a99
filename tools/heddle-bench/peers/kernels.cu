// The kernels of Kernels.cpp in CUDA C++, for blocks of 256 threads. No header is included, so
// that NVRTC is timed on the kernel alone.
#define KERNEL extern "C" __global__ __launch_bounds__(threads) void

constexpr int threads = 256, lanes = 32;

__device__ inline int position() { return blockIdx.x * threads + threadIdx.x; }

KERNEL add(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  int i = position();
  if (i < n) c[i] = a[i] + b[i];
}

#ifndef __CUDACC_RTC__

// The same for a length that is a multiple of 4.
KERNEL add_fours(const float4 *__restrict__ a, const float4 *__restrict__ b, float4 *__restrict__ c,
                 int fours) {
  int i = position();
  if (i >= fours) return;
  float4 x = a[i], y = b[i];
  c[i] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

__device__ inline float clamped(float x) { return fminf(fmaxf(x, 0.25f), 0.5f); }

KERNEL clamp(const float4 *__restrict__ x, float4 *__restrict__ y, int fours) {
  int i = position();
  if (i >= fours) return;
  float4 v = x[i];
  y[i] = {clamped(v.x), clamped(v.y), clamped(v.z), clamped(v.w)};
}

__device__ inline float warp_maximum(float most) {
  for (int reach = lanes / 2; reach > 0; reach /= 2)
    most = fmaxf(most, __shfl_xor_sync(~0u, most, reach));
  return most;
}

// A block for each row.
KERNEL row_maximum(const float *__restrict__ a, float *__restrict__ maxima, int cols) {
  __shared__ float of_warp[threads / lanes];
  const float *row = a + size_t(blockIdx.x) * cols;
  int t = threadIdx.x;
  float most = -INFINITY;
  for (int col = t; col < cols; col += threads) most = fmaxf(most, row[col]);
  most = warp_maximum(most);
  if (t % lanes == 0) of_warp[t / lanes] = most;
  __syncthreads();
  if (t >= lanes) return;
  most = warp_maximum(t < threads / lanes ? of_warp[t] : -INFINITY);
  if (t == 0) maxima[blockIdx.x] = most;
}

// The grid's y axis counts the rows.
KERNEL escape_time(float c_re, float c_im, int *__restrict__ steps, int cols) {
  int row = blockIdx.y, col = position();
  if (col >= cols) return;
  float re = 2 * (float(row) / cols - 1), im = 2 * (float(col) / cols - 0.5f);
  int n = 0;
  for (; re * re + im * im < 400 && n < 50; ++n) {
    float next_re = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next_re;
  }
  steps[row * cols + col] = n;
}

KERNEL binary_search(const float *__restrict__ sorted, int n, const float *__restrict__ keys,
                     int *__restrict__ places, int m) {
  int k = position();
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

KERNEL tree_sum(const float *__restrict__ values, float *__restrict__ sums) {
  __shared__ float partial[threads];
  int t = threadIdx.x;
  partial[t] = values[position()];
  for (int reach = threads / 2; reach > 0; reach /= 2) {
    __syncthreads();
    if (t < reach) partial[t] += partial[t + reach];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

#endif
