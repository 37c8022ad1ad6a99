// The speed of generated code. All contenders in a row read and write the same memory.
#include "BoundsChecks.h"
#include "Kernels.h"
#include "OpenClPeers.h"
#include "Rows.h"
#include "Tensors.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace heddle::bench {
namespace {

/// From 0 to 1.
Tensor random_tensor(const std::vector<int64_t> &shape, unsigned seed) {
  Tensor tensor = Tensor::empty(f32, shape, Device::cpu());
  std::minstd_rand engine(seed);
  std::generate_n(data<float>(tensor), tensor.size(),
                  [&] { return float(engine()) / float(std::minstd_rand::modulus); });
  return tensor;
}

/// A race to fill `output` with `expected(0)`, `expected(1)` and so on.
template <class Expected>
Race race_for_each(std::string title, const Tensor &output, Expected expected) {
  std::vector<decltype(expected(0))> wanted(output.size());
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = expected(int(i));
  return race_for(std::move(title), output, [output, wanted = std::move(wanted)] {
    return std::ranges::equal(wanted,
                              std::span(data<decltype(expected(0))>(output), wanted.size()));
  });
}

constexpr int picture_rows = 1280, picture_cols = 640, collatz_starts = 100'000;

Race escape_race(const std::string &title, const Tensor &steps) {
  return race_for(title + ", 1280 x 640", steps, [=] {
    return is_escape_picture(data<int32_t>(steps), picture_rows, picture_cols);
  });
}

Race collatz_race(const std::string &title, const Tensor &steps) {
  return race_for_each(title + ", 100,000 starts", steps, [](int64_t term) {
    int32_t taken = 0;
    for (; term > 1; ++taken) term = term % 2 ? 3 * term + 1 : term / 2;
    return taken;
  });
}

void add_row(Bench &bench, std::string title, int n, const Goal &goal) {
  Tensor a = random_tensor({n}, 1), b = random_tensor({n}, 2);
  Tensor c = Tensor::empty(f32, {n}, bench.device);
  const float *left = data<float>(a), *right = data<float>(b);
  Race race = race_for_each(std::move(title), c, [=](int i) { return left[i] + right[i]; });
  enter_kernel(bench, race, add(), {a, b, c});
  bench.peers.enter(race, "add", left, right, data<float>(c), n);
  bench.run(race, {goal});
}

} // namespace

bool is_escape_picture(const int32_t *steps, int rows, int cols) {
  int differing = 0;
  for (int pixel = 0; pixel < rows * cols; ++pixel) {
    int row = pixel / cols, col = pixel % cols, n = 0;
    double re = 2.0 * row / cols - 2, im = 2.0 * col / cols - 1;
    for (; re * re + im * im < 400 && n < 50; ++n)
      std::tie(re, im) = std::pair(re * re - im * im + julia_re, 2 * re * im + julia_im);
    if (steps[pixel] < 0) return false; // never written
    differing += steps[pixel] != n;
  }
  return differing <= rows * cols / 2000;
}

float tree_sum_of(const float *values) {
  constexpr int threads = 256;
  float partial[threads];
  std::copy_n(values, threads, partial);
  for (int reach = threads / 2; reach > 0; reach /= 2)
    for (int t = 0; t < reach; ++t) partial[t] += partial[t + reach];
  return partial[0];
}

void escape_time_row(Bench &bench) {
  Tensor steps = Tensor::empty(i32, {picture_rows, picture_cols}, bench.device);
  Race race = escape_race("escape time", steps);
  enter_kernel(bench, race, escape_time(), {julia_re, julia_im, steps});
  bench.peers.enter(race, "escape_time", julia_re, julia_im, data<int32_t>(steps), picture_rows,
                    picture_cols);
  bench.peers.enter_halide(race, "escape_time", julia_re, julia_im, data<int32_t>(steps),
                           picture_rows, picture_cols);
  bench.run(race, {ahead_of_all(1.5)});
}

void collatz_row(Bench &bench) {
  Tensor steps = Tensor::empty(i32, {collatz_starts}, bench.device);
  Race race = collatz_race("Collatz steps", steps);
  enter_kernel(bench, race, collatz(), {steps});
  bench.peers.enter(race, "collatz", data<int32_t>(steps), collatz_starts);
  bench.run(race, {ahead_of_all(1.5)});
}

void binary_search_row(Bench &bench) {
  constexpr int n = 1 << 20;
  Tensor sorted = random_tensor({n}, 1), keys = random_tensor({n}, 3);
  Tensor places = Tensor::empty(i32, {n}, bench.device);
  float *first = data<float>(sorted), *key = data<float>(keys);
  std::sort(first, first + n);
  Race race = race_for_each("binary search, 1M keys in 1M", places, [=](int k) {
    return int32_t(std::lower_bound(first, first + n, key[k]) - first);
  });
  enter_kernel(bench, race, binary_search(), {sorted, keys, places});
  bench.peers.enter(race, "binary_search", first, n, key, data<int32_t>(places), n);
  bench.run(race, {ahead_of_all(1.2)});
}

void small_add_row(Bench &bench) { add_row(bench, "add, 4,096 floats", 4096, ahead_of_all(1)); }
void large_add_row(Bench &bench) { add_row(bench, "add, 16M floats", 1 << 24, ahead_of_all(1.2)); }

void row_maximum_row(Bench &bench) {
  constexpr int rows = 16384, cols = 4096;
  Tensor a = random_tensor({rows, cols}, 1), maxima = Tensor::empty(f32, {rows}, bench.device);
  const float *cells = data<float>(a);
  Race race = race_for_each("row maximum, 16,384 x 4,096 floats", maxima, [=](int64_t row) {
    return *std::max_element(cells + row * cols, cells + (row + 1) * cols);
  });
  enter_kernel(bench, race, row_maximum(), {a, maxima});
  enter_kernel(bench, race, tiled_row_maximum(), {a, maxima}, "Heddle, tiles");
  bench.peers.enter(race, "row_maximum", cells, data<float>(maxima), rows, cols);
  bench.peers.enter_plain(race, "reading", "read_rows", data<int32_t>(a), data<int32_t>(maxima),
                          rows, cols);
  bench.run(race, {ahead_of_all(), ahead_of({"reading"}, 0.9),
                   ahead_of({"reading"}, 0.9, "Heddle, tiles")});
}

void clamp_row(Bench &bench) {
  constexpr int n = 1 << 20;
  std::vector<float16> values;
  for (float value : random_tensor({n}, 1).to_vector<float>()) values.emplace_back(value);
  Tensor x = Tensor::from(values, bench.device), y = Tensor::empty(f16, {n}, bench.device);
  Race race = race_for_each("clamp through tiles of 128, 1M f16s", y, [&](int i) {
    return std::bit_cast<uint16_t>(float16(std::clamp(float(values[i]), clamp_low, clamp_high)));
  });
  enter_kernel(bench, race, tiled_clamp(f16, Scope::Shared, 128, 128), {x, y});
  bench.peers.enter(race, "clamp_halves", x.data(), y.data(), n);
  bench.run(race, {ahead_of_all(1)});
}

void tree_sum_row(Bench &bench) {
  constexpr int64_t blocks = 1 << 16, threads = 256;
  Tensor values = random_tensor({blocks, threads}, 1);
  Tensor sums = Tensor::empty(f32, {blocks}, bench.device);
  Race race = race_for_each("tree sum, 16M floats, 256 threads a block", sums, [=](int block) {
    return tree_sum_of(data<float>(values) + block * threads);
  });
  enter_kernel(bench, race, tree_sum(), {values, sums});
  enter_pocl(race, {"tree_sum", {bytes_of(values), bytes_of(sums)}, blocks * threads, threads});
  bench.peers.enter(race, "tree_sum", data<const float>(values), data<float>(sums), int(blocks));
  bench.run(race, {ahead_of_all(), ahead_of({"PoCL"}, 10)});
}

void threads_row(Bench &bench) {
  Device two = Device::open(bench.device.name(), {.threads = 2});
  auto compare = [&](Race race, const Function &function, auto... args) {
    if (two.threads() == 2)
      race.enter("2 threads", "", compile(function, two).bind(args...));
    else
      race.enter_absent("2 threads");
    race.enter("1 thread", "", compile(function, bench.device).bind(args...));
    bench.run(race, {ahead_of({"1 thread"}, 1.8, "2 threads")});
  };
  Tensor picture = Tensor::empty(i32, {picture_rows, picture_cols}, two);
  compare(escape_race("threads: escape time", picture), escape_time(), julia_re, julia_im, picture);
  Tensor steps = Tensor::empty(i32, {collatz_starts}, two);
  compare(collatz_race("threads: Collatz steps", steps), collatz(), steps);
}

} // namespace heddle::bench
