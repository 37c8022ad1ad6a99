#include "Report.h"

#include "Support/Files.h"

#include <algorithm>
#include <cmath>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

namespace heddle::bench {
namespace {

/// Two runs of the same code differ by this much.
constexpr double noise = 0.03;

/// Adds a figure for each contender that has an unchecked twin.
void compare_twins(const Outcome &outcome, bool is_cost, std::vector<Figure> &figures) {
  for (const Lap &lap : outcome.laps)
    if (const Lap *twin = outcome.fastest({unchecked_twin(lap.name)}))
      figures.push_back(
          {.title = outcome.title + (lap.name == "Heddle" ? "" : " (" + lap.name + ')'),
           .value = is_cost ? lap.seconds / twin->seconds : twin->seconds / lap.seconds,
           .is_cost = is_cost});
}

/// The geometric mean of the figures and the worst of them, or nothing if there are too few.
std::vector<Figure> summary_of(const std::vector<Figure> &figures, const std::string &subject,
                               std::optional<double> mean_target = {},
                               std::optional<double> worst_target = {}) {
  if (figures.size() < 2) return {};
  double logarithms = 0;
  for (const Figure &figure : figures) logarithms += std::log(figure.value.value_or(1));
  double mean = std::exp(logarithms / double(figures.size()));
  bool is_cost = figures[0].is_cost;
  const Figure &worst = is_cost ? *std::ranges::max_element(figures, {}, &Figure::value)
                                : *std::ranges::min_element(figures, {}, &Figure::value);
  std::string title = std::to_string(figures.size()) + " kernels, " + subject;
  return {{title, "geometric mean", mean, mean_target, is_cost},
          {title, "the worst: " + worst.title, worst.value, worst_target, is_cost}};
}

} // namespace

std::string Figure::verdict() const {
  if (!value) return "absent";
  if (!target) return "";
  double share = is_cost ? *target / *value : *value / *target;
  return share >= 1 ? "met" : target == 1 && share >= 1 - noise ? "level" : "missed";
}

std::string Figure::shown() const {
  return value ? llvm::formatv("{0:f2}{1}", *value, unit).str() : "";
}

std::string Figure::shown_target() const {
  if (!target) return "";
  return llvm::formatv("{0} {1}{2}", is_cost ? "at most" : "at least", llvm::format("%g", *target),
                       unit);
}

void Report::add(Outcome outcome, const std::vector<Goal> &goals) {
  for (const Goal &goal : goals) {
    const Lap *subject = outcome.fastest({goal.subject}), *peer = outcome.fastest(goal.peers);
    std::string measure = (goal.subject == "Heddle" ? "" : goal.subject + ": ") +
                          (goal.is_cost ? "time" : "speed") + " against " +
                          (peer ? peer->name : llvm::join(goal.peers, " and "));
    std::optional<double> ratio;
    if (subject && peer)
      ratio = goal.is_cost ? subject->seconds / peer->seconds : peer->seconds / subject->seconds;
    add({outcome.title, measure, ratio, goal.target, goal.is_cost});
    if (goal.is_in_headline && ratio) headline_.push_back(figures_.back());
    if (peer && peer->name == hand_written) opencl_speeds_.push_back(figures_.back());
  }
  compare_twins(outcome, false, checked_speeds_);
  if (const Lap *twin = outcome.fastest({scalar_twin}))
    vector_speeds_.push_back(
        {.title = outcome.title, .value = twin->seconds / outcome.laps.front().seconds});
  outcomes_.push_back(std::move(outcome));
}

void Report::add_compiles(Outcome outcome) {
  compare_twins(outcome, true, checked_compiles_);
  outcome.title = "compile: " + outcome.title;
  outcomes_.push_back(std::move(outcome));
}

void Report::sum_up() {
  std::vector<Figure> all;
  for (const std::vector<Figure> &part :
       {summary_of(headline_, "against the best peer of each"),
        summary_of(vector_speeds_, "against the same without `Vectorize`", {}, 0.95),
        summary_of(checked_speeds_, "default options against `bounds_checks = false`", 0.97,
                   min_speed_with_checks),
        summary_of(checked_compiles_, "compile time against `bounds_checks = false`", 1.25, 1.25),
        summary_of(opencl_speeds_, "against hand-written OpenCL C", 0.95), figures_})
    all.insert(all.end(), part.begin(), part.end());
  figures_ = std::move(all);
}

std::string Report::table() const {
  std::string text = "| Work | Measure | Figure | Target | |\n|---|---|---|---|---|\n", above;
  for (const Figure &figure : figures_) {
    text += llvm::formatv("| {0} | {1} | {2} | {3} | {4} |\n",
                          figure.title == above ? "" : figure.title, figure.measure, figure.shown(),
                          figure.shown_target(), figure.verdict());
    above = figure.title;
  }
  return text;
}

std::string Report::json() const {
  llvm::json::Array races, figures;
  for (const Outcome &outcome : outcomes_) {
    llvm::json::Array laps;
    for (const Lap &lap : outcome.laps)
      laps.push_back(llvm::json::Object{
          {"name", lap.name},
          {"variant", lap.variant},
          {"seconds", lap.is_absent() ? std::nullopt : std::optional(lap.seconds)}});
    races.push_back(llvm::json::Object{{"title", outcome.title}, {"contenders", std::move(laps)}});
  }
  for (const Figure &figure : figures_)
    figures.push_back(llvm::json::Object{{"title", figure.title},
                                         {"measure", figure.measure},
                                         {"value", figure.value},
                                         {figure.is_cost ? "at_most" : "at_least", figure.target},
                                         {"unit", figure.unit},
                                         {"verdict", figure.verdict()}});
  llvm::json::Value all = llvm::json::Object{
      {"setting", setting_}, {"figures", std::move(figures)}, {"races", std::move(races)}};
  return llvm::formatv("{0:2}\n", all);
}

void Report::write(const std::filesystem::path &folder) const {
  detail::replace_file(folder / "figures.md", setting_ + "\n\n" + table());
  detail::replace_file(folder / "figures.json", json());
}

} // namespace heddle::bench
