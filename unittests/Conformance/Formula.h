// Holds a formula to its expected results in each of the ways that it can be computed.
#pragma once

#include "Conformance/Suite.h"
#include "Support/Scalars.h"

namespace heddle {

/// Numbers of a type that is known only at run time.
struct Column {
  DType type;
  std::vector<Bits> rows;
};

/// `numbers`, as `cast` converts them.
template <Scalar T = int64_t> Column column(DType type, const std::vector<T> &numbers) {
  Column result{type};
  for (T number : numbers) result.rows.push_back(cast_bits(type, dtype_of<T>, to_bits(number)));
  return result;
}

using Formula = std::function<Values(const Values &operands)>;

/// Applies `formula` to each row: in a serial loop and in a vector loop over buffers, then with the
/// last operand a constant, then with all of them constants. The bits must match, a NaN's aside.
void expect_formula(const Device &, const Formula &, const std::vector<Column> &operands,
                    const std::vector<Column> &results, const CompileOptions & = {});

} // namespace heddle
