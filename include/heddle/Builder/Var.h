#pragma once

#include "heddle/Builder/Value.h"

namespace heddle {

namespace detail {
struct Variable;

/// Names a Var. Unlike a Var it can be copied freely, which tells `!` and `=` the user's line.
struct VarName {
  explicit VarName(std::shared_ptr<Variable> variable) : variable_(std::move(variable)) {}
  VarName(const VarName &other, Site site = Site::current())
      : variable_(other.variable_), site_(site) {}
  VarName &operator=(const VarName &) = delete;

protected:
  friend class heddle::Var;
  friend HEDDLE_API Value operator!(VarName);
  std::shared_ptr<Variable> variable_;
  Site site_;
};

HEDDLE_API Value operator!(VarName);
} // namespace detail

/// A variable of the kernel, made by `IRBuilder::var`. It behaves as a C++ variable: assigning
/// stores, converting to a Value reads, and a copy is a new variable.
class HEDDLE_API Var : public detail::VarName, public detail::NotACondition {
public:
  Var(const Var &, detail::Site = detail::Site::current());
  ~Var();

  void operator=(Operand);
  /// The assignment that C++ writes for a struct of Vars cannot convert one to an Operand.
  void operator=(detail::VarName); // NOLINT(bugprone-derived-method-shadowing-base-method)
  /// Only for temporaries, so that `x = y` takes the form above, which knows its line.
  void operator=(const Var &other) && { *this = Operand(other); }

  void operator+=(Operand x) { update(ir::Op::Add, x); }
  void operator-=(Operand x) { update(ir::Op::Sub, x); }
  void operator*=(Operand x) { update(ir::Op::Mul, x); }
  void operator/=(Operand x) { update(ir::Op::Div, x); }
  void operator%=(Operand x) { update(ir::Op::Rem, x); }
  void operator&=(Operand x) { update(ir::Op::And, x); }
  void operator|=(Operand x) { update(ir::Op::Or, x); }
  void operator^=(Operand x) { update(ir::Op::Xor, x); }
  void operator<<=(Operand x) { update(ir::Op::Shl, x); }
  void operator>>=(Operand x) { update(ir::Op::Shr, x); }

  DType dtype() const;

private:
  friend class IRBuilder;
  friend class Value;
  explicit Var(std::shared_ptr<detail::Variable> variable) : VarName(std::move(variable)) {}
  void update(ir::Op, const Operand &);
};

} // namespace heddle
