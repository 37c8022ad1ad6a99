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

/// The contender that is the same kernel, compiled without bounds checks.
inline std::string unchecked_twin(const std::string &name) { return name + ", unchecked"; }
/// The target for any one kernel against its twin.
inline constexpr double min_speed_with_checks = 0.8;
/// The contender that is written in OpenCL C, and runs on the same device as Heddle's kernel.
inline constexpr const char *hand_written = "OpenCL C";
/// The contender that is Heddle's kernel with no loop marked Vectorize.
inline constexpr const char *scalar_twin = "Heddle, scalar";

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
  /// Takes a race between the compiles of a kernel and of its unchecked twin.
  void add_compiles(Outcome);
  /// Puts geometric means first, each with its worst case: that of the headline's figures, and
  /// those of what Vectorize gains and what bounds checks cost.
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
  /// For each kernel with an unchecked twin: its speed and its compile time against the twin's.
  std::vector<Figure> checked_speeds_, checked_compiles_;
  /// For each kernel with a scalar twin: its speed against the twin's.
  std::vector<Figure> vector_speeds_;
  std::vector<Figure> opencl_speeds_; ///< Against `hand_written`.
};

} // namespace heddle::bench
