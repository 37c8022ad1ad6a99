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

Outcome Race::run(int rounds) {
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

  Outcome outcome{title_};
  for (const Contender &contender : contenders_) {
    Lap lap{contender.name, contender.variant, contender.best};
    auto same = std::ranges::find(outcome.laps, lap.name, &Lap::name);
    if (same == outcome.laps.end())
      outcome.laps.push_back(lap);
    else if (!lap.is_absent() && lap.seconds < same->seconds)
      *same = lap;
  }
  return outcome;
}

const Lap *Outcome::fastest(const std::vector<std::string> &names) const {
  const Lap *best = nullptr;
  for (const Lap &lap : laps)
    if (!lap.is_absent() && std::ranges::count(names, lap.name) &&
        (!best || lap.seconds < best->seconds))
      best = &lap;
  return best;
}

void Outcome::print() const {
  std::printf("\n%s\n", title.c_str());
  const Lap &first = laps.front();
  for (const Lap &lap : laps) {
    std::printf("  %-26s", lap.name.c_str());
    if (lap.is_absent()) {
      std::printf("    absent\n");
      continue;
    }
    print_time(lap.seconds);
    if (&lap != &first && !first.is_absent()) std::printf("  %7.2fx", lap.seconds / first.seconds);
    if (!lap.variant.empty()) std::printf("  %s", lap.variant.c_str());
    std::printf("\n");
  }
  std::fflush(stdout);
}

} // namespace heddle::bench
