// heddle-soak: uses Heddle as a busy server would, for a long time. See docs/internals/testing.md.
#include "Actions.h"
#include "CommandLine.h"
#include "Footprint.h"
#include "Support/Fail.h"

#include <chrono>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <thread>
#include <unistd.h>

namespace heddle::soak {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char *help_header = R"(Usage: heddle-soak [OPTIONS]

Threads compile, call, cancel, save, load and fork at random, and check each result. After each
round they drop everything, and the process must hold no more than it did after the first.)";

constexpr const char *help_footer =
    "The exit status is 0 if all is well, 1 after a wrong result or a leak, and 2 after a mistake\n"
    "in the command. A hang aborts the process, so that a debugger or a core file shows it.";

struct Options {
  int seconds = 1800, rounds = 30, threads = 16, patience = 120;
  uint64_t seed = 1;
};

Options parse_options(int argc, const char *const *argv) {
  Options options;
  tools::CommandLine line(help_header, help_footer);
  line.number("--seconds N", "how long to run (default 1800)", options.seconds, 1);
  line.number("--rounds N", "how many rounds to divide that into (default 30)", options.rounds, 2);
  line.number("--threads N", "how many threads (default 16)", options.threads, 1);
  line.number("--patience N", "the seconds after which an action has hung (default 120)",
              options.patience, 1);
  line.number("--seed N", "decides each thread's actions (default 1)", options.seed, 0);
  for (const std::string &argument : line.parse(argc, argv))
    fail({}, "unexpected argument ", quote(argument));
  return options;
}

/// A thread that takes actions until a deadline, or until one fails.
class Worker {
public:
  Worker(Commons &commons, uint64_t seed, Clock::time_point end)
      : thread_([this, &commons, seed, end] {
          try {
            for (Actor actor(commons, seed); Clock::now() < end; ++counts[action_]) {
              action_ = actor.choose();
              since_ = Clock::now();
              (actor.*Actor::actions()[action_].run)();
            }
          } catch (const std::exception &error) {
            failure = concat("in ", quote(Actor::actions()[action_].name), ": ", error.what());
          }
          is_done = true;
        }) {}

  void abort_if_hung(std::chrono::seconds patience) const {
    if (is_done || Clock::now() - since_.load() < patience) return;
    std::cerr << "heddle-soak: a thread hangs in " << quote(Actor::actions()[action_].name) << '\n';
    std::abort();
  }

  std::atomic<bool> is_done = false;
  /// These two may be read once it is done.
  std::vector<int64_t> counts = std::vector<int64_t>(Actor::actions().size());
  std::string failure;

private:
  std::atomic<size_t> action_ = 0;
  std::atomic<Clock::time_point> since_ = Clock::now();
  std::jthread thread_;
};

class Soak {
public:
  explicit Soak(const Options &options) : options_(options) {
    // Small caches are full after one round, and keep evicting.
    setenv("HEDDLE_MEMORY_CACHE_BYTES", "200000", true);
    setenv("HEDDLE_CACHE_BYTES", "400000", true);
    if (!mkdtemp(folder_.data())) fail({}, "cannot make the folder ", quote(folder_));
  }
  Soak(const Soak &) = delete;
  ~Soak() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  void run() {
    std::optional<Footprint> first;
    for (int round = 1; round <= options_.rounds; ++round) {
      run_round();
      Footprint footprint = Footprint::now();
      std::cout << "round " << round << ": " << footprint.text() << '\n' << std::flush;
      if (!first) first = footprint;
      footprint.check_against(*first);
    }
    for (size_t i = 0; i < counts_.size(); ++i)
      std::cout << Actor::actions()[i].name << ": " << counts_[i] << '\n';
    std::cout << "compiles that the stop reached in time: " << cancelled_compiles_ << '\n';
  }

private:
  void run_round() {
    Commons commons(folder_);
    auto end = Clock::now() + std::chrono::milliseconds(1000) * options_.seconds / options_.rounds;
    std::deque<Worker> workers;
    for (int i = 0; i < options_.threads; ++i) workers.emplace_back(commons, seeds_(), end);

    for (const Worker &awaited : workers) {
      for (; !awaited.is_done; std::this_thread::sleep_for(std::chrono::milliseconds(20)))
        for (const Worker &worker : workers)
          worker.abort_if_hung(std::chrono::seconds(options_.patience));
      if (!awaited.failure.empty()) throw std::runtime_error(awaited.failure);
      for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += awaited.counts[i];
    }
    cancelled_compiles_ += commons.cancelled_compiles;
  }

  const Options options_;
  std::mt19937_64 seeds_{options_.seed};
  std::string folder_ = std::filesystem::temp_directory_path() / "heddle-soak-XXXXXX";
  std::vector<int64_t> counts_ = std::vector<int64_t>(Actor::actions().size());
  int64_t cancelled_compiles_ = 0;
};

} // namespace
} // namespace heddle::soak

int main(int argc, char **argv) {
  int status = 2;
  try {
    heddle::soak::Options options = heddle::soak::parse_options(argc, argv);
    status = 1;
    heddle::soak::Soak(options).run();
    return 0;
  } catch (const std::exception &error) {
    std::cerr << "heddle-soak: " << error.what() << '\n';
    return status;
  }
}
