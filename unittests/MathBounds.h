// The error bounds that docs/math.md promises for the math functions, in units in the last place.
#pragma once

#include "IR/OpTable.h"
#include "Support/Fail.h"
#include "Support/Scalars.h"
#include "Target/Families.h"

#include <algorithm>

namespace heddle::ir {

/// The columns of `library_bounds`.
inline constexpr const Family *bounded_families[] = {&x86_family, &nvidia_family, &amd_family,
                                                     &opencl_family};

/// Of an f32 or f64 form that is not inlined, and so mostly comes from the family's math library.
struct LibraryBounds {
  Op op;
  double ulps[std::size(bounded_families)];
};

inline constexpr LibraryBounds library_bounds[] = {
    {Op::Exp, {1.5, 1.5, 3, 3}},       {Op::Exp2, {1, 1.5, 3, 3}},    {Op::Exp10, {3.5, 2.5, 3, 3}},
    {Op::Expm1, {1.5, 1.5, 3, 3}},     {Op::Log, {3.5, 1.5, 3, 3}},   {Op::Log2, {1, 1, 3, 3}},
    {Op::Log10, {1, 2.5, 3, 3}},       {Op::Log1p, {1.5, 1.5, 2, 2}}, {Op::Pow, {1, 4.5, 16, 16}},
    {Op::Rsqrt, {1.5, 1.5, 1.5, 1.5}}, {Op::Cbrt, {3.5, 1.5, 2, 2}},  {Op::Hypot, {3.5, 3.5, 4, 4}},
    {Op::Sin, {3.5, 2.5, 4, 4}},       {Op::Cos, {3.5, 2.5, 4, 4}},   {Op::Tan, {3.5, 4.5, 5, 5}},
    {Op::Asin, {3.5, 2.5, 4, 4}},      {Op::Acos, {3.5, 2.5, 4, 4}},  {Op::Atan, {3.5, 2.5, 5, 5}},
    {Op::Atan2, {3.5, 3.5, 6, 6}},     {Op::Sinh, {4, 3.5, 4, 4}},    {Op::Cosh, {4, 2.5, 4, 4}},
    {Op::Tanh, {3.5, 1.5, 5, 5}},      {Op::Asinh, {1.5, 3.5, 4, 4}}, {Op::Acosh, {1.5, 4.5, 4, 4}},
    {Op::Atanh, {1.5, 3.5, 5, 5}},     {Op::Sigmoid, {4, 4, 8, 8}},   {Op::Erf, {1.5, 2.5, 16, 16}},
    {Op::Erfc, {1.5, 5.5, 16, 16}},
};

inline double library_bound(Op op, const Family *family) {
  const auto *row = std::ranges::find(library_bounds, op, &LibraryBounds::op);
  const auto *column = std::ranges::find(bounded_families, family);
  if (row == std::end(library_bounds) || column == std::end(bounded_families))
    fail({}, "MathBounds.h has no bound for ", info(op).name, " on ", family->prefix);
  return row->ulps[column - bounded_families];
}

/// The greatest error of an inexact op.
inline double error_bound(const OpInfo &row, DType type, const Family *family, bool fast_math) {
  if (is_short_float(type))
    return 0.5 + error_bound(row, f32, family, fast_math) /
                     (1 << (fraction_bits(f32) - fraction_bits(type)));
  if (row.is_inlined(type, fast_math)) return fast_math ? row.ulps.quick : row.ulps.inlined;
  return library_bound(row.op, family);
}

} // namespace heddle::ir
