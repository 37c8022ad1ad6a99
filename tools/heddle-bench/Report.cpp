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
  }
  outcomes_.push_back(std::move(outcome));
}

void Report::sum_up() {
  if (headline_.size() < 2) return;
  double logarithms = 0;
  for (const Figure &figure : headline_) logarithms += std::log(*figure.value);
  const Figure &worst = *std::ranges::min_element(headline_, {}, &Figure::value);
  std::string title = std::to_string(headline_.size()) + " kernels, against the best peer of each";
  figures_.insert(figures_.begin(),
                  {{title, "geometric mean", std::exp(logarithms / double(headline_.size()))},
                   {title, "the worst: " + worst.title, worst.value}});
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
