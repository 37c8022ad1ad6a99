// The speed of the inexact functions.
#include "BoundsChecks.h"
#include "Kernels.h"
#include "Library.h"
#include "Rows.h"
#include "heddle/Builder/Operations.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cmath>
#include <immintrin.h>
#include <random>

namespace heddle::bench {
namespace {

using Floats = std::vector<float>;

/// On whole cache lines, so that no contender's vectors straddle two.
Tensor aligned(const Floats &values, const std::vector<int64_t> &shape) {
  return Tensor::from(values, shape, Device::cpu());
}

Floats floats_between(size_t count, float low, float high) {
  std::minstd_rand engine(1);
  std::uniform_real_distribution<float> draw(low, high);
  Floats values(count);
  for (float &value : values) value = draw(engine);
  return values;
}

Race race_to_approach(std::string title, const Tensor &output, std::vector<double> wanted,
                      double tolerance) {
  auto *got = static_cast<float *>(output.data());
  auto spoil = [got, count = wanted.size()] { std::fill_n(got, count, NAN); };
  return {std::move(title), spoil, [got, tolerance, wanted = std::move(wanted)] {
            return std::equal(wanted.begin(), wanted.end(), got, [&](double want, double have) {
              return std::abs(have - want) <= tolerance * std::abs(want);
            });
          }};
}

// Each width has a calling convention of its own.
using Caller = void (*)(void *function, const float *x, float *y, int n);

void call_sse(void *function, const float *x, float *y, int n) {
  auto *call = reinterpret_cast<__m128 (*)(__m128)>(function);
  for (int i = 0; i < n; i += 4) _mm_storeu_ps(y + i, call(_mm_loadu_ps(x + i)));
}

[[gnu::target("avx2")]] void call_avx2(void *function, const float *x, float *y, int n) {
  auto *call = reinterpret_cast<__m256 (*)(__m256)>(function);
  for (int i = 0; i < n; i += 8) _mm256_storeu_ps(y + i, call(_mm256_loadu_ps(x + i)));
}

[[gnu::target("avx512f")]] void call_avx512(void *function, const float *x, float *y, int n) {
  auto *call = reinterpret_cast<__m512 (*)(__m512)>(function);
  for (int i = 0; i < n; i += 16) _mm512_storeu_ps(y + i, call(_mm512_loadu_ps(x + i)));
}

void enter_libmvec(Race &race, const Target &target, const std::string &name, const float *x,
                   float *y, int n) {
  static const Library libmvec({"libmvec.so.1"});
  const struct {
    int lanes;
    const char *prefix;
    Caller call;
  } widths[] = {
      {4, "_ZGVbN4v_", call_sse}, {8, "_ZGVdN8v_", call_avx2}, {16, "_ZGVeN16v_", call_avx512}};
  for (const auto &width : widths) {
    if (width.lanes > target.vector_lanes(f32)) break;
    void *function = libmvec.symbol((width.prefix + name + 'f').c_str());
    if (!function) return race.enter_absent("libmvec");
    race.enter("libmvec", std::to_string(width.lanes) + " lanes",
               [=] { width.call(function, x, y, n); });
  }
}

} // namespace

void math_row(Bench &bench) {
  const struct {
    const char *name;
    Value (*function)(Operand);
    double (*truth)(double);
    float low, high;
    double target = 1;
  } functions[] = {{"exp", exp, std::exp, -20, 20, 1.3},
                   {"log", log, std::log, 0.001f, 1000},
                   {"tanh", tanh, std::tanh, -5, 5},
                   {"erf", erf, std::erf, -4, 4}};
  constexpr int n = 2048;
  for (const auto &each : functions) {
    Floats values = floats_between(n, each.low, each.high);
    std::vector<double> wanted(n);
    std::ranges::transform(values, wanted.begin(), each.truth);
    Tensor x = aligned(values, {n}), y = aligned(values, {n});
    Race race = race_to_approach(std::string(each.name) + ", 2,048 floats", y, wanted, 1e-5);
    Function kernel = mapping(each.function);
    enter_kernel(bench, race, kernel, {x, y});
    race.enter("Heddle, fast_math", "",
               compile(kernel, bench.device, {.fast_math = true}).bind(x, y));
    enter_libmvec(race, bench.device.target(), each.name, static_cast<float *>(x.data()),
                  static_cast<float *>(y.data()), n);
    bench.run(race, {ahead_of_all(each.target)});
  }
}

void softmax_row(Bench &bench) {
  constexpr int rows = 1024, cols = 1024;
  Floats values = floats_between(rows * cols, -8, 8);
  std::vector<double> wanted(values.size());
  for (int first = 0; first < rows * cols; first += cols) {
    double sum = 0;
    for (int i = first; i < first + cols; ++i) sum += wanted[i] = std::exp(double(values[i]));
    for (int i = first; i < first + cols; ++i) wanted[i] /= sum;
  }
  Tensor x = aligned(values, {rows, cols}), y = aligned(values, {rows, cols});
  Race race = race_to_approach("softmax, 1,024 x 1,024 floats", y, wanted, 1e-5);
  enter_kernel(bench, race, softmax(), {x, y});
  bench.peers.enter(race, "softmax", static_cast<const float *>(x.data()),
                    static_cast<float *>(y.data()), rows, cols);
  bench.run(race, {ahead_of_all(1)});
}

} // namespace heddle::bench
