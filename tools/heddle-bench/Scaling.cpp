// How the time and the memory of a compile grow with the kernel, for each shape and target.
#include "Kernels.h"
#include "Rows.h"
#include "Shapes/Shapes.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <malloc.h>

namespace heddle::bench {
namespace {

/// In kB. Nothing if the system does not say.
std::optional<double> resident(const std::string &field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;)
    if (double size = 0; word == field && status >> size) return size;
  return std::nullopt;
}

struct Usage {
  double seconds = INFINITY; ///< Of processor time.
  double kilobytes = 0;      ///< The rise in resident memory, at its peak.
};

Usage usage_of(const std::function<Function()> &build, const Target &target, int rounds) {
  Usage usage;
  for (int round = 0; round < rounds; ++round) {
    malloc_trim(0);
    std::ofstream("/proc/self/clear_refs") << 5 << std::flush;
    double before = resident("VmRSS:").value_or(0);
    std::clock_t start = std::clock();
    compile_for(build(), target);
    usage.seconds = std::min(usage.seconds, double(std::clock() - start) / CLOCKS_PER_SEC);
    // A smaller rise says more about the pages that the heap had already than about the compile.
    constexpr double least_kilobytes = 2048;
    usage.kilobytes = std::max(resident("VmHWM:").value_or(0) - before, least_kilobytes);
  }
  return usage;
}

/// The lines of its text, but for closing braces.
double statements_in(const Function &function) {
  std::string text = to_string(function);
  return double(std::ranges::count(text, '\n') - std::ranges::count(text, '}'));
}

/// One measure of many shapes.
class Tally {
public:
  void add(const std::string &name, double ratio) {
    log_sum_ += std::log(ratio);
    ++count_;
    if (ratio > worst_.first) worst_ = {ratio, name};
  }

  void report(Report &to, const std::string &title, const std::string &measure,
              double target) const {
    if (count_ == 0) return;
    to.add({title, measure + ", geometric mean", std::exp(log_sum_ / count_), target, true});
    to.add({title, measure + ", worst (" + worst_.second + ')', worst_.first, target, true});
  }

private:
  double log_sum_ = 0;
  int count_ = 0;
  std::pair<double, std::string> worst_;
};

void measure_shapes(Bench &bench, const Target &target, std::span<const Setting> settings) {
  constexpr double statements = 1000;
  int rounds = std::min(bench.rounds, 2);
  double add_seconds = usage_of(add, target, std::max(bench.rounds, 11)).seconds;
  std::printf("%s, where add takes %.1f ms:\n  %-32s %6s %9s %9s %7s %7s %17s\n",
              target.name().c_str(), add_seconds * 1e3, "shape", "n", "at n", "at 10n", "time",
              "memory", "1,000 statements");

  Tally time, memory, thousand;
  for (const Shape &shape : all_shapes())
    for (Setting setting : settings) {
      if (!shape.suits(setting)) continue;
      auto usage_at = [&](int size) {
        return usage_of([&] { return shape.build(size, setting); }, target, rounds);
      };
      int n = int(bench.shrunk(shape.size));
      Usage few = usage_at(n), many = usage_at(10 * n);
      std::string name = std::string(shape.name) + ", " + std::string(name_of(setting));
      time.add(name, many.seconds / few.seconds);
      memory.add(name, many.kilobytes / few.kilobytes);
      std::printf("  %-32s %6d %6.0f ms %6.0f ms %6.1fx %6.1fx", name.c_str(), n, few.seconds * 1e3,
                  many.seconds * 1e3, many.seconds / few.seconds, many.kilobytes / few.kilobytes);

      // Some shapes reach a limit on nesting first, or grow without statements.
      if (double most = statements_in(shape.build(10 * n, setting)); most >= statements) {
        double ratio = usage_at(int(std::ceil(10 * n * statements / most))).seconds / add_seconds;
        thousand.add(name, ratio);
        std::printf(" %12.0fx add", ratio);
      }
      std::puts("");
      std::fflush(stdout);
    }
  std::string title = "compile growing shapes for " + target.name();
  time.report(bench.report, title, "time at 10x the size", 15);
  memory.report(bench.report, title, "peak memory at 10x the size", 15);
  thousand.report(bench.report, title, "1,000 statements against add", 50);
}

} // namespace

void scaling_row(Bench &bench) { measure_shapes(bench, bench.device.target(), all_settings); }

void gpu_scaling_row(Bench &bench) {
  constexpr Setting settings[] = {Setting::Vector, Setting::Threads};
  for (const char *name : {"cuda:sm_90", "hip:gfx942"})
    measure_shapes(bench, Target::parse(name), settings);
}

} // namespace heddle::bench
