// How everything is timed: results first, then rounds in which the contenders take turns.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace heddle::bench {

/// A contender's best time.
struct Lap {
  std::string name, variant;
  double seconds = 0;

  bool is_absent() const { return seconds == 0; }
};

struct Outcome {
  std::string title;
  std::vector<Lap> laps; ///< One for each name, in the order of entry.

  /// Null if all of these are absent.
  const Lap *fastest(const std::vector<std::string> &names) const;
  void print() const;
};

class Race {
public:
  /// `spoil` overwrites the result that the contenders share, and `is_right` checks it.
  Race(std::string title, std::function<void()> spoil, std::function<bool()> is_right)
      : title_(std::move(title)), spoil_(std::move(spoil)), is_right_(std::move(is_right)) {}

  const std::string &title() const { return title_; }

  /// The first to enter is what the others are compared with. Of several that have one name, the
  /// fastest variant is shown.
  template <class Run> void enter(std::string name, std::string variant, Run run) {
    auto repeat = [run](int64_t times) {
      while (times-- > 0) run();
    };
    enter_turns(std::move(name), std::move(variant), repeat);
  }
  /// The same for work that repeats itself. It may have a result of its own.
  void enter_turns(std::string name, std::string variant, std::function<void(int64_t times)> repeat,
                   const std::function<void()> &spoil = {},
                   const std::function<bool()> &is_right = {}) {
    contenders_.push_back(
        {std::move(name), std::move(variant), std::move(repeat), spoil, is_right});
  }
  void enter_absent(std::string name) { contenders_.push_back({std::move(name)}); }

  /// A wrong result is an exception, and nothing is timed.
  Outcome run(int rounds);

private:
  struct Contender {
    std::string name, variant;
    std::function<void(int64_t times)> repeat; ///< Empty if it is absent.
    std::function<void()> spoil; ///< Empty, like the next, if its result is the shared one.
    std::function<bool()> is_right;
    int64_t times = 1;
    double best = 0;
  };

  void qualify(Contender &) const;

  std::string title_;
  std::function<void()> spoil_;
  std::function<bool()> is_right_;
  std::vector<Contender> contenders_;
};

} // namespace heddle::bench
