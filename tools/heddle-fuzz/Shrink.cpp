#include "Shrink.h"

#include "Generator/Generate.h"

#include <chrono>

namespace heddle::fuzz {
namespace {

using Clock = std::chrono::steady_clock;

/// A candidate runs one stage, and each hang costs this much.
constexpr int seconds_a_candidate = 2;

class Shrinker {
public:
  Shrinker(uint64_t seed, const Failure &failure, const Setup &setup, Clock::time_point deadline)
      : setup_(setup), best_{failure}, script_{seed}, deadline_(deadline) {}

  Finding run() {
    // A failure that depends on timing may not recur, and is then reported whole.
    bool recurs = attempt(script_);
    best_.text = candidate_->text.as<std::string>();
    if (!recurs || best_.text.empty()) return best_;
    for (bool progress = true; progress;) {
      progress = sweep(&Shrinker::clear);
      progress = sweep(&Shrinker::hoist) || progress || sweep(&Shrinker::lower);
    }
    return best_;
  }

private:
  struct Candidate {
    FixedList<char, 1 << 24> text;
    FixedList<Roll, 1 << 16> rolls;
  };

  /// Keeps the script if its case is shorter than the best, and fails in the same way.
  bool attempt(const Script &script) {
    const Failure &goal = best_.failure;
    std::optional<Failure> failure = isolated([&](Child &child) {
      Child::allow_seconds(seconds_a_candidate);
      child.begin(building_stage);
      Coverage unused;
      Script own{script.seed, script.edits};
      Case test = generate(own, setup_.kernels, unused, setup_.bad_indices), shown = test;
      // The other function is already folded wrongly, and would pass its test.
      if (goal.stage == folding_stage) shown.function = *test.unfolded;
      std::string text = to_string(shown);
      if (!best_.text.empty() && text.size() >= best_.text.size()) return;
      candidate_->text.assign(text);
      candidate_->rolls.assign(own.rolls);
      compare(test, setup_, unused, [&](const std::string &stage) {
        child.begin(stage);
        return stage == goal.stage;
      });
    });
    if (!failure || failure->kind != goal.kind || failure->stage != goal.stage) return false;
    best_ = {*failure, candidate_->text.as<std::string>()};
    script_ = {script.seed, script.edits, candidate_->rolls.as<std::vector<Roll>>()};
    return true;
  }

  bool attempt(size_t roll, const Roll &replacement) {
    if (Clock::now() > deadline_) return false;
    Script edited{script_.seed, script_.edits};
    edited.edits[script_.rolls[roll].place] = replacement;
    return attempt(edited);
  }

  /// Tries one kind of edit everywhere. True if any was kept.
  bool sweep(bool (Shrinker::*edit)(size_t roll)) {
    bool progress = false;
    for (size_t roll = 0; roll < script_.rolls.size(); ++roll)
      if (script_.rolls[roll].value != 0) progress |= (this->*edit)(roll);
    return progress;
  }

  bool is_below(size_t roll, size_t ancestor) const {
    int parent = script_.rolls[roll].parent;
    while (parent > int(ancestor)) parent = script_.rolls[parent].parent;
    return parent == int(ancestor);
  }

  bool clear(size_t roll) { return attempt(roll, {.value = 0}); }

  /// Puts a part in the place of one that holds it.
  bool hoist(size_t roll) {
    Part outer = script_.rolls[roll].part;
    if (outer.sort == Sort::None) return false;
    for (size_t k = roll + 1; k < script_.rolls.size(); ++k) {
      Roll inner = script_.rolls[k];
      if (inner.part.can_replace(outer) && inner.value != 0 && is_below(k, roll) &&
          attempt(roll, inner))
        return true;
    }
    return false;
  }

  /// Makes an earlier choice, such as a smaller extent.
  bool lower(size_t roll) {
    auto is_child = [&](const Roll &other) { return other.parent == int(roll); };
    if (std::ranges::any_of(script_.rolls, is_child)) return false;
    for (uint64_t value = 1; value < std::min<uint64_t>(script_.rolls[roll].value, 32);
         value += 1 + value / 3)
      if (attempt(roll, {.value = value})) return true;
    return false;
  }

  const Setup &setup_;
  Finding best_;
  Script script_;
  std::shared_ptr<Candidate> candidate_ = shared_with_children<Candidate>();
  Clock::time_point deadline_;
};

} // namespace

Finding shrink(uint64_t seed, const Failure &failure, const Setup &setup,
               std::chrono::seconds patience) {
  return Shrinker(seed, failure, setup, Clock::now() + patience).run();
}

} // namespace heddle::fuzz
