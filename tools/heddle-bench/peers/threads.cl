// Each group of 256 work-items sums as many floats.
__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void tree_sum(__global const float *restrict values, __global float *restrict sums) {
  __local float partial[256];
  size_t t = get_local_id(0);
  partial[t] = values[get_global_id(0)];
#pragma unroll UNROLL
  for (size_t level = 0; level < 8; ++level) {
    barrier(CLK_LOCAL_MEM_FENCE);
    size_t reach = 128 >> level;
    if (t < reach) partial[t] += partial[t + reach];
  }
  if (t == 0) sums[get_group_id(0)] = partial[0];
}

__kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void bitonic_sort(__global const int *restrict values, __global int *restrict sorted) {
  __local int held[256];
  int t = get_local_id(0);
  held[t] = values[get_global_id(0)];
  for (int run = 2; run <= 256; run *= 2)
    for (int gap = run / 2; gap > 0; gap /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      int own = held[t], other = held[t ^ gap];
      barrier(CLK_LOCAL_MEM_FENCE);
      held[t] = ((t & gap) == 0) == ((t & run) == 0) ? min(own, other) : max(own, other);
    }
  sorted[get_global_id(0)] = held[t];
}
