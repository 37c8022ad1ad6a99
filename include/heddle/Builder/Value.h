#pragma once

#include "heddle/Builder/Handle.h"
#include "heddle/IR/Expr.h"

#include <bit>
#include <optional>

namespace heddle {

class Var;

/// A scalar that the kernel computes. It is immutable, and holds what was read when its C++
/// expression ran. It may be used until the scope in which it was made or rebound closes.
class HEDDLE_API Value : public detail::Handle, public detail::NotACondition {
public:
  /// Empty; using it is an error.
  Value() noexcept : Handle(nullptr, {}) {}
  Value(const Value &other, detail::Site site = detail::Site::current()) noexcept
      : Handle(other, site), expr_(other.expr_) {}
  Value(Value &&other, detail::Site site = detail::Site::current()) noexcept
      : Handle(std::move(other), site), expr_(other.expr_) {} // NOLINT: `other` stays usable
  /// Reads the variable.
  Value(const Var &, detail::Site = detail::Site::current());

  /// Rebinds this C++ handle, and adds nothing to the kernel. To change a value in a branch or a
  /// loop, use a Var.
  Value &operator=(Value other) &;

  DType dtype(detail::Site = detail::Site::current()) const;
  /// True if the two are one node, not merely equal.
  bool same_as(const Value &other) const { return expr_ == other.expr_; }
  /// The value of an integer or boolean constant, if an int64_t holds it.
  std::optional<int64_t> as_int(detail::Site = detail::Site::current()) const;
  /// The value of a float constant.
  std::optional<double> as_float(detail::Site = detail::Site::current()) const;

private:
  friend class detail::Call;
  friend class Operand;
  friend HEDDLE_API Value operator!(Value);
  Value(ir::Expr expr, detail::BuilderState *owner, detail::Site site)
      : Handle(owner, site), expr_(std::move(expr)) {}

  ir::Expr expr_;
};

using Values = std::vector<Value>;

/// What an operation takes: a Value, a Var, which is read here, or a C++ number, which takes the
/// type of what stands beside it.
class HEDDLE_API Operand {
public:
  Operand(const Value &value, detail::Site site = detail::Site::current())
      : value_(value, site), site_(site) {}
  Operand(const Var &var, detail::Site site = detail::Site::current())
      : value_(var, site), site_(site) {}
  template <Number T>
  Operand(T number, detail::Site site = detail::Site::current()) : Operand(encode(number), site) {}
  /// The same operand, blamed on another line.
  Operand(const Operand &other, detail::Site site)
      : value_(other.value_, site), site_(site), is_number_(other.is_number_) {}

  detail::Site site() const { return site_; }

private:
  friend class detail::Call;
  struct Encoded {
    DType type;
    uint64_t bits;
  };
  template <Number T> static Encoded encode(T number) {
    if constexpr (std::is_integral_v<T>)
      return {dtype_of<T>, uint64_t(number)}; // NOLINT(bugprone-signed-char-misuse)
    else if constexpr (std::is_same_v<T, float>)
      return {f32, std::bit_cast<uint32_t>(number)};
    else
      return {f64, detail::nearest_double(number)};
  }
  Operand(Encoded, detail::Site);

  Value value_;
  detail::Site site_;
  bool is_number_ = false;
};

} // namespace heddle
