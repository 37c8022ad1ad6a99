// The rows of the benchmark. Main.cpp lists them.
#pragma once

#include "Peers.h"
#include "Report.h"
#include "Toolkit.h"
#include "heddle/Builder/Operations.h"
#include "heddle/Runtime/Device.h"

namespace heddle::bench {

struct Bench {
  Device device; ///< On one thread, as the peers are.
  Peers peers;
  int rounds;
  Toolkit toolkit;
  std::string fatbin;             ///< A file that holds peers/kernels.cu, compiled; or empty.
  int shrink;                     ///< Divides the sizes on a GPU, and those of most other kernels.
  std::string openblas;           ///< The library's name or path.
  std::string opencl;             ///< A device's name.
  std::filesystem::path assembly; ///< A folder for the code of the suites' kernels; or empty.
  Report report;

  int64_t shrunk(int64_t size) const { return ceildiv(size, shrink); }
  /// Prints and records the race. It gives the first contender's time in seconds.
  double run(Race &race, const std::vector<Goal> &goals) {
    Outcome outcome = race.run(rounds);
    outcome.print();
    report.add(outcome, goals);
    return outcome.laps.front().seconds;
  }
};

/// A kernel against the fastest peer in its race. These figures make the headline.
inline Goal ahead_of_all(std::optional<double> target = {}) {
  Goal goal = ahead_of({"ISPC", "clang", "Halide", "PoCL", "OpenBLAS", "libmvec"}, target);
  goal.is_in_headline = true;
  return goal;
}

/// The Julia set that is drawn.
inline constexpr float julia_re = -0.8f, julia_im = -0.0044f;
/// Whether `steps` is that set's picture. A few pixels on its edge turn on the last bit.
bool is_escape_picture(const int32_t *steps, int rows, int cols);
/// Of 256 values, added in the kernel's order.
float tree_sum_of(const float *values);

void escape_time_row(Bench &);
void collatz_row(Bench &);
void binary_search_row(Bench &);
void small_add_row(Bench &);
void large_add_row(Bench &);
void row_maximum_row(Bench &);
void clamp_row(Bench &);
void tree_sum_row(Bench &);
void threads_row(Bench &);
void math_row(Bench &);
void softmax_row(Bench &);

void tpch_row(Bench &);
void jacobi_row(Bench &);
void prefix_sum_row(Bench &);
void argmax_row(Bench &);
void sgemm_row(Bench &);
void monte_carlo_row(Bench &);
void blur_row(Bench &);
void compact_row(Bench &);
void wide_filter_row(Bench &);

void hash_probe_row(Bench &);
void ray_march_row(Bench &);
void stencil_row(Bench &);
void bitonic_row(Bench &);
void histogram_row(Bench &);
void indirect_row(Bench &);

void compile_row(Bench &);
void first_compile_row(Bench &);
void cache_row(Bench &);
void call_row(Bench &);
void stop_row(Bench &);
void scaling_row(Bench &);
void gpu_scaling_row(Bench &);
void check_row(Bench &);
void timings_row(Bench &);

void registers_row(Bench &);
void to_ptx_row(Bench &);

void gpu_add_row(Bench &);
void gpu_clamp_row(Bench &);
void gpu_row_maximum_row(Bench &);
void gpu_escape_time_row(Bench &);
void gpu_binary_search_row(Bench &);
void gpu_tree_sum_row(Bench &);
void gpu_launch_row(Bench &);

void opencl_row(Bench &);

} // namespace heddle::bench
