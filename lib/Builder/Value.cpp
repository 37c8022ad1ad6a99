#include "heddle/Builder/Value.h"

#include "Builder/Call.h"
#include "IR/Make.h"

namespace heddle {
namespace {

/// Only a constant gives anything away, so only a constant counts as read.
std::optional<Bits> peek(const Value &value, const ir::Expr &expr, detail::Site site) {
  if (expr && !ir::is_constant(expr)) return std::nullopt;
  return detail::Call(site).read(value).bits();
}

} // namespace

Value &Value::operator=(Value other) & {
  rebind(other);
  expr_ = std::move(other.expr_);
  return *this;
}

DType Value::dtype(detail::Site site) const {
  return expr_ ? expr_.dtype() : detail::Call(site).read(*this).dtype();
}

std::optional<int64_t> Value::as_int(detail::Site site) const {
  std::optional<Bits> raw = peek(*this, expr_, site);
  if (!raw || is_float(expr_.dtype())) return std::nullopt;
  if (expr_.dtype() == u64 && int64_t(*raw) < 0) return std::nullopt;
  return int64_t(*raw);
}

std::optional<double> Value::as_float(detail::Site site) const {
  std::optional<Bits> raw = peek(*this, expr_, site);
  if (!raw || !is_float(expr_.dtype())) return std::nullopt;
  return real_value(expr_.dtype(), *raw);
}

Operand::Operand(Encoded number, detail::Site site)
    : value_(ir::make_constant(number.type, number.bits), nullptr, site), site_(site),
      is_number_(true) {}

} // namespace heddle
