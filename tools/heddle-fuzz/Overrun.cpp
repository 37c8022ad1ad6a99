#include "Overrun.h"

#include "Support/Text.h"
#include "heddle/Support/Error.h"

#include <algorithm>
#include <cstdint>
#include <regex>
#include <sstream>
#include <vector>

namespace heddle::fuzz {
namespace {

std::vector<int64_t> numbers_in(std::string list) {
  std::ranges::replace(list, ',', ' ');
  std::istringstream words(list);
  std::vector<int64_t> numbers;
  for (int64_t number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

/// Whether some index is out of bounds, and the advice is about that one.
bool is_true(const std::vector<int64_t> &index, const std::vector<int64_t> &shape,
             std::string_view advice) {
  if (index.size() != shape.size()) return false;
  for (size_t d = 0; d < shape.size(); ++d) {
    if (index[d] >= 0 && index[d] < shape[d]) continue;
    std::string which = shape.size() == 1 ? "" : concat(" in dimension ", d);
    if (advice == (shape[d] == 0 ? "there are no elements"
                                 : concat("the index", which, " must be from 0 to ", shape[d] - 1)))
      return true;
  }
  return false;
}

} // namespace

bool is_about_bounds(std::string_view message) {
  return message.find("is out of bounds") != std::string_view::npos;
}

std::optional<Overrun> Overrun::parse(std::string_view message) {
  if (!is_about_bounds(message)) return std::nullopt;
  static const std::regex wording(
      R"((.*)error: the (?:read of|write to|atomic read of|atomic update of) element \[(.*)\] )"
      R"(of '(.*)' is out of bounds: the shape is \{(.*)\}(?:, so (.*))?)");
  std::string first_line(message.substr(0, message.find('\n')));
  std::smatch parts;
  if (!std::regex_match(first_line, parts, wording))
    throw Error(concat("an overrun is not worded as by check: ", message));
  if (!is_true(numbers_in(parts[2]), numbers_in(parts[4]), parts.str(5)))
    throw Error(concat("the report of an overrun contradicts itself: ", message));
  return Overrun{std::string(message), parts[1], parts[3]};
}

bool Overrun::is_unchecked() const { return report.find("is declared at") != std::string::npos; }

bool Overrun::is_unordered() const {
  static const std::regex region("(Parallel|Vectorize) loop at|the launch at");
  return std::regex_search(report, region);
}

} // namespace heddle::fuzz
