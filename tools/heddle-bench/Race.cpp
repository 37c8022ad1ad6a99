#include "Race.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <stdexcept>

namespace heddle::bench {
namespace {

/// A turn repeats its work for this long at least, so that reading the clock does not count.
constexpr double shortest_turn = 2e-3;

template <class Work> double seconds_for(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void print_time(double seconds) {
  const char *units[] = {"s ", "ms", "us", "ns"};
  int unit = 0;
  for (; seconds < 1 && unit < 3; ++unit) seconds *= 1000;
  std::printf("%7.2f %s", seconds, units[unit]);
}

} // namespace

/// Checks the result, and finds how many runs fill a turn.
void Race::qualify(Contender &contender) const {
  (contender.spoil ? contender.spoil : spoil_)();
  double seconds = seconds_for([&] { contender.repeat(1); });
  if (!(contender.is_right ? contender.is_right : is_right_)())
    throw std::runtime_error(title_ + ": a wrong result from " + contender.name + ' ' +
                             contender.variant);
  if (seconds < 10 * shortest_turn)
    while (seconds_for([&] { contender.repeat(contender.times); }) < shortest_turn)
      contender.times *= 2;
  contender.best = std::numeric_limits<double>::infinity();
}

double Race::run(int rounds) {
  for (Contender &contender : contenders_)
    if (contender.repeat) qualify(contender);

  for (int round = 0; round < rounds; ++round)
    for (size_t turn = 0; turn < contenders_.size(); ++turn) {
      // Each round has another starter.
      Contender &contender = contenders_[(round + turn) % contenders_.size()];
      if (!contender.repeat) continue;
      double seconds = seconds_for([&] { contender.repeat(contender.times); });
      contender.best = std::min(contender.best, seconds / double(contender.times));
    }
  print();
  return contenders_.front().best;
}

void Race::print() const {
  std::printf("\n%s\n", title_.c_str());
  const Contender &first = contenders_.front();
  for (const Contender &contender : contenders_) {
    auto beats = [&](const Contender &other) {
      return other.name == contender.name &&
             std::pair(other.best, &other) < std::pair(contender.best, &contender);
    };
    if (std::ranges::any_of(contenders_, beats)) continue;

    std::printf("  %-18s", contender.name.c_str());
    if (!contender.repeat) {
      std::printf("    absent\n");
      continue;
    }
    print_time(contender.best);
    if (&contender != &first && first.repeat) std::printf("  %7.2fx", contender.best / first.best);
    if (!contender.variant.empty()) std::printf("  %s", contender.variant.c_str());
    std::printf("\n");
  }
  std::fflush(stdout);
}

} // namespace heddle::bench
