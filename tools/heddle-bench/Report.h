// The figures of a run, each beside its target.
#pragma once

#include "Race.h"

#include <filesystem>

namespace heddle::bench {

/// A ratio to take from a race, between the fastest of `subject` and the fastest of `peers`.
struct Goal {
  std::vector<std::string> peers;
  std::optional<double> target;
  std::string subject;
  bool is_cost; ///< The subject's time over the peer's, which should be low. Else the inverse.
  bool is_in_headline = false;
};

/// The subject should be `target` times as fast as the fastest of the peers.
inline Goal ahead_of(std::vector<std::string> peers, std::optional<double> target = {},
                     std::string subject = "Heddle") {
  return {std::move(peers), target, std::move(subject), false};
}
/// It should take at most `target` times the peer's time.
inline Goal within(std::string peer, double target, std::string subject = "Heddle") {
  return {{std::move(peer)}, target, std::move(subject), true};
}

struct Figure {
  std::string title, measure;
  std::optional<double> value; ///< Absent if a contender is.
  std::optional<double> target;
  bool is_cost = false;
  std::string unit = "x";

  /// "met", "level" (within 3% of a target of 1), "missed" or "absent"; empty if there is no
  /// target.
  std::string verdict() const;
  /// The value and the target, as text.
  std::string shown() const;
  std::string shown_target() const;
};

class Report {
public:
  explicit Report(std::string setting) : setting_(std::move(setting)) {}

  void add(Outcome, const std::vector<Goal> &);
  void add(Figure figure) { figures_.push_back(std::move(figure)); }
  /// Puts the geometric mean of the headline's figures first, and then the worst of them.
  void sum_up();

  /// In Markdown.
  std::string table() const;
  /// Writes figures.md and figures.json.
  void write(const std::filesystem::path &folder) const;

private:
  std::string json() const;

  std::string setting_;
  std::vector<Outcome> outcomes_;
  std::vector<Figure> figures_, headline_;
};

} // namespace heddle::bench
