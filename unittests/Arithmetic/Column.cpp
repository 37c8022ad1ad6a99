#include "Arithmetic/Column.h"

#include "EdgeValues.h"
#include "IR/Make.h"
#include "Support/Text.h"

#include <random>
#include <stdexcept>

namespace heddle::ir {
namespace {

/// Numbers of every size: small ones serve as counts and exponents.
Bits random_value(DType type, std::mt19937_64 &random) {
  if (type == boolean) return random() % 2;
  auto number = int64_t(random());
  number >>= random() % 2 ? 0 : random() % 64;
  if (!is_float(type) || random() % 2) return wrap(type, is_float(type) ? random() : number);
  double scaled = std::ldexp(double(number), -int(random() % 3) * 20);
  return cast_bits(type, f64, to_bits(scaled));
}

} // namespace

const std::vector<Bits> &Column::values() const {
  static std::vector<Bits> all[all_dtypes.size()][count];
  std::vector<Bits> &values = all[int(type)][index];
  if (!values.empty()) return values;
  constexpr size_t max_edges = 52;
  std::vector<Bits> edges = edge_values(type);
  if (edges.size() > max_edges) throw std::logic_error("the pairs of edge values do not fit");
  std::mt19937_64 random(int(type) * count + index);
  for (size_t row = 0; row < max_edges * max_edges; ++row) {
    size_t choices[] = {row % max_edges, row / max_edges, random()};
    values.push_back(edges[choices[index] % edges.size()]);
  }
  while (values.size() < rows) values.push_back(random_value(type, random));
  return values;
}

const Expr &Column::variable() const {
  static Expr all[all_dtypes.size()][count];
  Expr &variable = all[int(type)][index];
  if (!variable) variable = make_variable(concat(type, '_', index), type);
  return variable;
}

} // namespace heddle::ir
