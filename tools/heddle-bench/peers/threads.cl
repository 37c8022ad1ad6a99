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
