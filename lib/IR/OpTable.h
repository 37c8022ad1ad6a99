// The rows of Ops.def, and the type rules that they name.
#pragma once

#include "heddle/IR/Expr.h"

#include <optional>
#include <span>
#include <string_view>

namespace heddle::ir {

/// Lanes are a power of two, at most this, so that a mask fits a general register.
inline constexpr int max_lanes = 64;

enum class TypeSet { Booleans = 1, Integers = 2, Bitwise = 3, Floats = 4, Numbers = 6, All = 7 };

constexpr bool contains(TypeSet set, DType type) {
  return (int(set) & (type == boolean ? 1 : is_integer(type) ? 2 : 4)) != 0;
}

/// T is an accepted type. Operands have the result's lanes, except under the last two rules.
enum class TypeRule {
  Same,    ///< (T...) -> T
  Count,   ///< (T, any integer) -> T
  Test,    ///< (T...) -> boolean
  Select,  ///< (boolean, T, T) -> T
  Convert, ///< (T) -> any type
  Bitcast, ///< (T) -> any accepted type as wide
  Widen,   ///< (scalar T...) -> vector of T
  Across,  ///< (vector of T) -> scalar T
};

enum class OpStage { Core, Lowered };

/// The last columns of a HEDDLE_MATH row.
struct InlineBounds {
  double inlined, quick;
};

struct OpInfo {
  Op op;
  std::string_view name;
  int arity;
  TypeSet accepts;
  TypeRule rule;
  int cost;
  OpStage stage;
  bool is_math = false; ///< True for a HEDDLE_MATH row.
  InlineBounds ulps = {};

  bool is_exact() const { return !is_math; }
  /// True if lower-intrin writes this inexact op out as polynomials.
  bool is_inlined(DType type, bool fast_math) const {
    return type != f64 && (fast_math ? ulps.quick : ulps.inlined) != 0;
  }
  /// True if the operands do not settle the result's type.
  bool names_its_type() const {
    return rule == TypeRule::Convert || rule == TypeRule::Bitcast || rule == TypeRule::Widen;
  }
};

std::span<const OpInfo> all_ops();
const OpInfo &info(Op);
std::optional<Op> op_named(std::string_view);

/// The type of an op that does not name its own. There must be as many operands as it takes.
Type result_type(Op, std::span<const Expr> operands);

/// Why this operation is ill-typed, or nothing.
std::optional<std::string> type_error(Op, Type result, std::span<const Expr> operands);

/// The op that combines a vector's lanes with `combiner`, and back.
Op across_lanes(Op combiner);
Op combiner_of(Op across);
/// True for the ops that a Reduction may name.
bool is_combiner(Op);

/// "f32", "f32x8".
std::string to_string(Type);

} // namespace heddle::ir
