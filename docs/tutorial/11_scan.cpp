// Lesson 11: a prefix sum and an argmax. The kernels are in scan.h.
#include "lesson.h"
#include "plain.h"
#include "scan.h"

#include <cinttypes>
#include <random>

using namespace tutorial;

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);
  constexpr int n = 10'007;
  std::mt19937 engine(1);
  std::vector<int32_t> steps(n), walk(n);
  for (int32_t &step : steps) step = int(engine() % 3) - 1;

  // Where a random walk is after each step. A CPU wants a part for each of its threads, and a GPU
  // thousands.
  plain_prefix_sum(steps.data(), walk.data(), n);
  for (int parts : {1, 7}) {
    Tensor sums = Tensor::zeros(i32, {n}, device);
    compile(prefix_sum(parts), device)(Tensor::from(steps, device), sums);
    expect_same(sums.to_vector<int32_t>(), walk, "the prefix sums");
  }

  // When it first reaches 100. Capped there, it has many equal peaks.
  std::vector<float> heights(n);
  for (int i = 0; i < n; ++i) heights[i] = std::min(walk[i], 100);
  Tensor place = Tensor::empty(i64, {1}, device);
  compile(argmax(), device)(Tensor::from(heights, device), place);
  int64_t peak = place.to_vector<int64_t>()[0], expected_peak = 0;
  plain_argmax(heights.data(), n, &expected_peak);
  expect_same(peak, expected_peak, "the place of the peak");

  std::printf("the walk reaches %d at step %" PRId64 "\n", walk[peak], peak);
  // PRINTS: the walk reaches 100 at step
}
