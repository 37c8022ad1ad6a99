#include "Compare.h"

#include "Runtime/Shapes.h"

#include <cmath>
#include <cstdio>
#include <limits>

namespace heddle::run {
namespace {

/// Unlike a double, it holds any 64-bit integer exactly, so neighbouring ones do not compare equal.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

constexpr size_t max_shown = 10;

struct Miss {
  int64_t position;
  Real difference;
  Real excess; ///< Over what is allowed. Infinite where no tolerance could help.
};

Real value_of(DType type, Bits value) {
  if (is_float(type)) return real_value(type, value);
  return is_signed(type) ? Real(int64_t(value)) : Real(value);
}

Miss measure(int64_t position, const HostArray &actual, const HostArray &golden,
             Tolerance tolerance) {
  DType type = actual.dtype;
  Real got = value_of(type, actual[position]), wanted = value_of(type, golden[position]);
  if (got == wanted || (std::isnan(got) && std::isnan(wanted))) return {position, 0, 0};
  Real difference = std::abs(got - wanted);
  if (type == boolean || !std::isfinite(difference))
    return {position, difference, std::numeric_limits<Real>::infinity()};
  return {position, difference,
          difference - (tolerance.absolute + tolerance.relative * std::abs(wanted))};
}

/// Ties go to the element with the lower index.
void keep_if_among_worst(std::vector<Miss> &worst, const Miss &miss) {
  worst.insert(std::ranges::upper_bound(worst, miss.excess, std::greater(), &Miss::excess), miss);
  if (worst.size() > max_shown) worst.pop_back();
}

std::string difference_text(DType type, Real difference) {
  if (!is_float(type)) return concat(uint64_t(difference));
  char text[32];
  std::snprintf(text, sizeof text, "%.3Lg", difference);
  return text;
}

std::string describe(const Miss &miss, const std::string &name, const HostArray &actual,
                     const HostArray &golden) {
  Shape index(actual.shape.size());
  int64_t rest = miss.position;
  for (size_t dim = index.size(); dim-- > 0; rest /= actual.shape[dim])
    index[dim] = rest % actual.shape[dim];
  DType type = actual.dtype;
  std::string text = concat("  ", name, index.empty() ? "" : bracketed(index), " is ",
                            number_text(type, actual[miss.position]), ", expected ",
                            number_text(type, golden[miss.position]));
  if (std::isfinite(miss.excess)) text += ", off by " + difference_text(type, miss.difference);
  return text + '\n';
}

} // namespace

Verdict compare(const std::string &name, const HostArray &actual, const ArrayFile &golden,
                Tolerance tolerance) {
  std::vector<Miss> worst;
  int64_t misses = 0;
  Real greatest = 0;
  for (int64_t position = 0, size = actual.size(); position < size; ++position) {
    Miss miss = measure(position, actual, golden.array, tolerance);
    greatest = std::max(greatest, miss.difference);
    if (miss.excess <= 0) continue;
    ++misses;
    keep_if_among_worst(worst, miss);
  }

  std::string elements = detail::counted(actual.size(), "element");
  if (misses == 0)
    return {true, concat(name, " matches ", quote(golden.path), ": ", elements,
                         greatest == 0 ? ", all equal\n"
                                       : ", off by at most " +
                                             difference_text(actual.dtype, greatest) + '\n')};
  std::string report = concat(name, " differs from ", quote(golden.path), " in ", misses, " of ",
                              elements, "; the worst:\n");
  for (const Miss &miss : worst) report += describe(miss, name, actual, golden.array);
  return {false, report};
}

} // namespace heddle::run
