// Follows the tutorial's plain.h, whose inline functions are only emitted if something uses them.
void *programs[] = {(void *)plain_q1,     (void *)plain_q6,         (void *)plain_jacobi,
                    (void *)plain_argmax, (void *)plain_prefix_sum, (void *)plain_sgemm,
                    (void *)plain_darts,  (void *)plain_blur};

extern "C" void places_below(float limit, const float *values, int64_t n,
                             int64_t *__restrict places, int64_t *count) {
  int64_t kept = 0;
  for (int64_t i = 0; i < n; ++i) {
    places[kept] = i;
    kept += values[i] < limit;
  }
  *count = kept;
}
