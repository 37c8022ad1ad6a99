#include "Backends/Llvm/Emit/Expressions.h"

#include "Analysis/PackedBits.h"
#include "Backends/Llvm/Emit/Arithmetic.h"
#include "Backends/Llvm/Emit/Extremes.h"
#include "Backends/Llvm/Emit/NarrowLanes.h"
#include "Backends/Llvm/Emit/QuickCasts.h"
#include "Backends/Llvm/Emit/RangeTests.h"
#include "Backends/Llvm/Emit/WideningSums.h"
#include "IR/Fold.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <cmath>
#include <map>

namespace heddle::codegen {

using namespace ir;

namespace {

/// `action` on the first parts of the operands, then on the second ones, and so on.
VectorParts zip_parts(llvm::ArrayRef<VectorParts> operands,
                      llvm::function_ref<llvm::Value *(Operands)> action) {
  VectorParts result;
  for (size_t i = 0; i < operands[0].size(); ++i)
    result.push_back(action(llvm::map_to_vector<3>(operands, [&](auto &x) { return x[i]; })));
  return result;
}

/// Divides a vector of small 32-bit integers by a constant, as floats. The reciprocal is rounded
/// up, so no product falls short of its quotient, and the dividend is too small for one to reach
/// the next. Absent for any other operation.
Expr divide_small(const Expr &e, Ranges &ranges) {
  constexpr int64_t limit = 1 << 22;
  bool divides = (e.is(Op::Div) || e.is(Op::Rem)) && e.type().is_vector() && bits(e.dtype()) == 32;
  int64_t divisor = divides ? constant_int(e[1]).value_or(0) : 0;
  if (divisor < 3 || divisor > limit || std::has_single_bit(Bits(divisor)) ||
      !ranges.of(e[0]).within({-limit, limit}))
    return {};
  auto reciprocal = float(1.0 / double(divisor));
  if (double(reciprocal) * double(divisor) < 1) reciprocal = std::nextafter(reciprocal, 1.0f);
  Expr quotient =
      cast(e.dtype(), cast(i32, cast(f32, cast(i32, e[0])) * float_constant(f32, reciprocal)));
  return e.is(Op::Div) ? quotient : e[0] - quotient * e[1];
}

bool are_opposite(const Expr &p, const Expr &q) {
  auto pair_is = [&](Op a, Op b) { return (p.is(a) && q.is(b)) || (p.is(b) && q.is(a)); };
  if (pair_is(Op::Eq, Op::Ne)) return p[0] == q[0] && p[1] == q[1];
  return pair_is(Op::Lt, Op::Le) && !is_float(p[0].dtype()) && p[0] == q[1] && p[1] == q[0];
}

/// True for a comparison of loaded integers of under `width` bits with one number.
bool compares_narrow_variable(const Expr &e, int width) {
  bool compares = e.is(Op::Eq) || e.is(Op::Ne) || e.is(Op::Lt) || e.is(Op::Le);
  if (!compares || !is_integer(e[0].dtype()) || bits(e[0].dtype()) >= width) return false;
  return (is_variable(e[0]) && e[1].is(Op::Broadcast)) ||
         (is_variable(e[1]) && e[0].is(Op::Broadcast));
}

bool is_connective(const Expr &e) { return e.is(Op::And) || e.is(Op::Or); }

} // namespace

VectorParts ExprEmitter::value(const Expr &e) {
  if (is_constant(e)) return {b_.constant(e.dtype(), e.bits())};
  if (const VectorParts *known = values_.find(e)) return *known;
  if (is_variable(e)) internal_error(quote(e.name()), " has no value in the generated code");
  VectorParts parts = emit(e);
  values_.set(e, parts);
  return parts;
}

VectorParts ExprEmitter::mask(const Expr &e, int bits) {
  if (!e.type().is_vector()) return value(e);
  if (e.is(Op::Broadcast)) return b_.splat_mask(scalar(e[0]), bits, e.lanes());
  // Widening the integers costs what widening the mask does, and serves their other tests too.
  if (!b_.chip.has.mask_registers && compares_narrow_variable(e, bits)) {
    DType wide = integer_type(bits, true);
    return value(fold(e.op(), {cast(wide, e[0]), cast(wide, e[1])}));
  }
  if (is_connective(e) && !values_.find(e))
    if (VectorParts joined = join_by_width(e, bits); !joined.empty()) values_.set(e, joined);
  return b_.resize_mask(value(e), bits);
}

/// A chain of `and`s or of `or`s whose masks differ in width. Those of one width are joined first,
/// and none is narrowed below `bits` only to be widened again. Empty if all have one width.
VectorParts ExprEmitter::join_by_width(const Expr &e, int bits) {
  constexpr size_t max_terms = 32;
  Exprs terms = {e};
  for (size_t i = 0; i < terms.size() && terms.size() < max_terms;) {
    Expr term = terms[i];
    if (!term.is(e.op()) || values_.find(term)) {
      ++i;
      continue;
    }
    terms[i] = term[1];
    terms.insert(terms.begin() + ptrdiff_t(i), term[0]);
  }
  std::map<int, Exprs> by_width;
  for (const Expr &term : terms)
    by_width[term.is(Op::Broadcast) ? bits : b_.mask_bits(value(term))].push_back(term);
  if (by_width.size() < 2) return {};

  VectorParts all;
  auto join = [&](VectorParts &sum, const VectorParts &more) {
    sum = sum.empty() ? more : zip_parts({sum, more}, [&](Operands parts) {
      return emit_boolean_op(b_, e.op(), parts);
    });
  };
  int target = std::clamp(bits, by_width.begin()->first, by_width.rbegin()->first);
  for (const auto &[width, group] : by_width) {
    VectorParts own;
    for (const Expr &term : group) join(own, mask(term, width));
    int common = std::min(width, target);
    if (!all.empty()) all = b_.resize_mask(all, common);
    join(all, b_.resize_mask(own, common));
  }
  return all;
}

void ExprEmitter::bind(const Let &let) {
  bind(let.variable, value(let.value));
  if (let.value.type().is_vector()) definitions_.emplace(let.variable, definition(let.value));
}

void ExprEmitter::bind_widened(const Expr &variable, int bits, VectorParts parts) {
  Expr wide = make_variable("", {integer_type(bits, true), variable.lanes()});
  ranges_.declare(wide, range(variable));
  bind(wide, std::move(parts));
  widened_[variable].push_back(wide);
}

Expr ExprEmitter::name(llvm::Value *value, DType type) {
  Expr variable = make_variable("", type);
  bind(variable, {value});
  return variable;
}

const Expr &ExprEmitter::definition(const Expr &e) const {
  auto found = definitions_.find(e);
  return found == definitions_.end() ? e : found->second;
}

Range ExprEmitter::range(const Expr &e) { return is_float(e.dtype()) ? Range() : ranges_.of(e); }

VectorParts ExprEmitter::emit(const Expr &e) {
  if (e.is(Op::Ramp)) return emit_ramp(e);
  if (e.is(Op::Broadcast))
    return e.dtype() == boolean ? mask(e, 32) : b_.splat(scalar(e[0]), bits(e.dtype()), e.lanes());
  if (Expr narrow = in_narrow_lanes(e)) return value(narrow);
  if (e.is(Op::Cast) || e.is(Op::Bitcast)) return emit_conversion(e);
  if (info(e.op()).rule == TypeRule::Across) return {emit_reduction(e)};
  if (e.operands().back().dtype() == boolean) return emit_logic(e);
  if (is_extreme(e.op()) && is_full_float(e.dtype())) return emit_float_extreme(e);
  return e.is(Op::Select) ? emit_select(e) : emit_lanewise(e);
}

/// The same integers, computed in lanes of 8 or 16 bits, of which a register holds more. Absent
/// unless their range or a truncation allows that, and there is enough work to gain.
Expr ExprEmitter::in_narrow_lanes(const Expr &e) {
  constexpr int min_depth = 4;
  if (!is_integer(e.dtype()) || !is_integer(e.operands().back().dtype()) ||
      32 * e.lanes() <= b_.chip.vector_bits)
    return {};
  bool truncates = e.is(Op::Cast) && bits(e.dtype()) < bits(e[0].dtype());
  const Expr &wide = truncates ? definition(e[0]) : e;
  if (!is_operation(wide) || wide.is(Op::Cast) || (!truncates && wide.depth() < min_depth))
    return {};
  NarrowLanes narrow(*this);
  for (DType type : {u8, u16, i16}) {
    bool suffices = (truncates && bits(e.dtype()) <= bits(type)) || range(wide).fits(type);
    if (!suffices || bits(type) >= bits(wide.dtype())) continue;
    if (Expr result = narrow.as(type, wide)) return cast(e.dtype(), result);
  }
  return {};
}

llvm::Value *ExprEmitter::apply(Op op, DType type, Operands operands, Range last) {
  return is_float(type) ? emit_float_op(b_, op, type, operands)
                        : emit_integer_op(b_, op, type, operands, last);
}

VectorParts ExprEmitter::emit_lanewise(const Expr &e) {
  DType type = e[0].dtype();
  const Expr &last = e.operands().back();
  if (last.dtype() != type) internal_error(info(e.op()).name, " has not been lowered");
  if (Expr quicker = divide_small(e, ranges_)) return value(quicker);
  bool guarded = e.is(Op::Div) || e.is(Op::Rem) || e.is(Op::Shl) || e.is(Op::Shr);
  Range bounds = guarded ? range(last) : Range();
  auto operands = llvm::map_to_vector<3>(e.operands(), [&](const Expr &x) { return value(x); });
  return zip_parts(operands, [&](Operands parts) {
    llvm::Value *result = apply(e.op(), type, parts, bounds);
    return e.dtype() == boolean ? b_.to_mask(result, bits(type)) : result;
  });
}

VectorParts ExprEmitter::emit_float_extreme(const Expr &e) {
  FloatRange left = floats_.of(e[0]), right = floats_.of(e[1]);
  return zip_parts({value(e[0]), value(e[1])}, [&](Operands x) {
    return emit_extreme(b_, e.op(), {x[0], left}, {x[1], right});
  });
}

VectorParts ExprEmitter::regrouped_max(const Expr &total, const Expr &term) {
  VectorParts totals = value(total);
  if (!merges_maxima(b_.chip, totals.size(), floats_.of(total), floats_.of(term)))
    return value(max(total, term));
  totals[0] = emit_greatest_of_all(b_, totals[0], value(term));
  return totals;
}

/// Works at the width of the narrowest operand, which has the fewest parts.
VectorParts ExprEmitter::emit_logic(const Expr &e) {
  // A comparison can work under a mask, so a chain of them needs no other instruction or register.
  if (b_.chip.has.mask_registers && e.is(Op::And) && is_variable(e[0]) && e[1].is(Op::And) &&
      !values_.find(e[1]))
    return value((e[0] & e[1][0]) & e[1][1]);
  if (e.type().is_vector() && !b_.chip.has.mask_registers)
    if (Expr joined = join_range_test(e)) return value(joined);
  int width = 64;
  for (const Expr &operand : e.operands())
    if (operand.type().is_vector() && !operand.is(Op::Broadcast))
      width = std::min(width, b_.mask_bits(value(operand)));
  auto operands = llvm::map_to_vector<3>(e.operands(), [&](auto &x) { return mask(x, width); });
  return zip_parts(operands, [&](Operands parts) { return emit_boolean_op(b_, e.op(), parts); });
}

VectorParts ExprEmitter::emit_select(const Expr &e) {
  // Where all lanes take the likely arm, the other need not be computed. A CPU's scalar code
  // branches only around a call.
  if (!e[0].is(Op::Likely) || !is_operation(e[2]) || values_.find(e[2]) || e[2].is(Op::Broadcast) ||
      (!e.type().is_vector() && (b_.chip.is_gpu() || info(e[2].op()).is_exact())))
    return emit_blend(e);
  VectorParts likely = value(e[1]);
  auto blend = [&] {
    Scope only_here(*this);
    return emit_blend(e);
  };
  return b_.choose(b_.join_lanes(Op::And, value(e[0])), [&] { return likely; }, blend, true);
}

VectorParts ExprEmitter::emit_blend(const Expr &e) {
  // Blending has an instruction for either order, but none that inverts the mask.
  if (e[0].is(Op::Not)) return value(select(e[0][0], e[2], e[1]));
  // An else arm blends its value into what the other arm has left, and one mask serves both.
  if (e[2].is(Op::Select) && are_opposite(e[0], e[2][0]))
    return value(select(e[2][0], e[2][1], e[1]));
  VectorParts condition = e[0].is(Op::Broadcast) ? VectorParts() : mask(e[0], bits(e.dtype()));
  VectorParts otherwise = value(e[2]);
  if (condition.empty()) condition.assign(otherwise.size(), scalar(e[0][0]));

  // A mask of zeros and minus ones clears, counts and adds under a condition, without a blend.
  bool is_integers = !condition[0]->getType()->isIntOrIntVectorTy(1);
  bool is_number = is_integers && is_integer(e.dtype());
  if (is_number && constant_int(e[2]) == 0)
    return zip_parts({condition, value(e[1])}, [&](Operands x) {
      return constant_int(e[1]) == 1 ? b_.CreateNeg(x[0]) : b_.CreateAnd(x[0], x[1]);
    });
  if (is_integers && is_full_float(e.dtype()) && constant_bits(e[2]) == 0)
    return zip_parts({condition, value(e[1])}, [&](Operands x) {
      return b_.CreateBitCast(b_.CreateAnd(x[0], b_.CreateBitCast(x[1], x[0]->getType())),
                              x[1]->getType());
    });
  if (is_number && e[1].is(Op::Add) && e[1][0] == e[2])
    return zip_parts({condition, otherwise, value(e[1][1])}, [&](Operands x) {
      return constant_int(e[1][1]) == 1 ? b_.CreateSub(x[1], x[0])
                                        : b_.CreateAdd(x[1], b_.CreateAnd(x[0], x[2]));
    });
  return zip_parts({condition, value(e[1]), otherwise},
                   [&](Operands x) { return b_.CreateSelect(b_.to_condition(x[0]), x[1], x[2]); });
}

VectorParts ExprEmitter::emit_conversion(const Expr &e) {
  DType to = e.dtype(), from = e[0].dtype();
  if (to == from) return value(e[0]);
  if (to == boolean) return value(ne(e[0], 0));
  if (from == boolean) return value(select(e[0], int_constant(to, 1), int_constant(to, 0)));
  if (auto wider = widened_.find(e[0]); wider != widened_.end() && e.is(Op::Cast))
    for (const Expr &wide : llvm::reverse(wider->second))
      if (bits(wide.dtype()) <= bits(to) && values_.find(wide)) return value(cast(to, wide));
  Range bounds = is_float(to) ? range(e[0]) : Range();
  FloatRange reals = e.is(Op::Cast) && !is_float(to) ? floats_.of(e[0]) : FloatRange();
  VectorParts source = value(e[0]);
  auto convert = [&] {
    int lanes = b_.part_lanes(bits(to), e.lanes());
    // The rounding stays outermost, where the conversion can absorb it.
    bool rounds = e.is(Op::Cast) && e[0].is(Op::Round) && is_full_float(from) && is_integer(to) &&
                  lanes > lanes_of(source[0]) && b_.chip.has.rounding;
    return map_parts(b_.regroup(rounds ? value(e[0][0]) : source, lanes), [&](llvm::Value *part) {
      if (rounds) part = b_.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, part);
      if (e.is(Op::Cast)) return emit_cast(b_, to, from, part, bounds, reals);
      return b_.CreateBitCast(part, part->getType()->getWithNewType(b_.type_of(to)));
    });
  };
  bool truncates = e.is(Op::Cast) && from == f32 && is_integer(to);
  VectorParts quick = truncates ? emit_quick_cast(b_, to, source, reals, convert) : VectorParts();
  return quick.empty() ? convert() : quick;
}

VectorParts ExprEmitter::emit_ramp(const Expr &e) {
  int width = bits(e.dtype());
  VectorParts base = b_.splat(scalar(e[0]), width, e.lanes());
  llvm::Value *stride = b_.splat(scalar(e[1]), width, e.lanes())[0];
  Bits lane = 0;
  return map_parts(base, [&](llvm::Value *part) {
    llvm::SmallVector<llvm::Constant *, 16> lanes;
    while (std::ssize(lanes) < lanes_of(part)) lanes.push_back(b_.constant(e.dtype(), lane++));
    return b_.CreateAdd(part, b_.CreateMul(stride, llvm::ConstantVector::get(lanes)));
  });
}

llvm::Value *ExprEmitter::emit_reduction(const Expr &e) {
  Op op = combiner_of(e.op());
  if (e.dtype() == boolean)
    return b_.join_lanes(op == Op::And || op == Op::Min ? Op::And : Op::Or, value(e[0]));
  auto defined = [&](const Expr &x) { return definition(x); };
  auto lane_bits = [&](const Expr &mask) { return name(b_.lane_bits(value(mask)), u64); };
  if (Expr word = op == Op::Or ? join_packed_bits(e[0], ranges_, defined, lane_bits) : Expr())
    return scalar(word);
  bool may_regroup = op == Op::Add && is_integer(e.dtype());
  VectorParts parts = may_regroup ? emit_summands(b_, *this, e[0]) : value(e[0]);
  auto combine = [&](llvm::Value *x, llvm::Value *y) {
    if (!is_extreme(op) || !is_full_float(e.dtype())) return apply(op, e.dtype(), {x, y}, {});
    FloatRange known = floats_.of(e[0]);
    return emit_extreme(b_, op, {x, known}, {y, known});
  };
  while (lanes_of(parts) > 1) {
    // Moving an integer to a general register costs more than a shuffle does.
    if (parts.size() == 1 && lanes_of(parts) == 2 && is_integer(e.dtype()) && bits(e.dtype()) == 32)
      return b_.CreateExtractElement(combine(parts[0], b_.CreateShuffleVector(parts[0], {1, 0})),
                                     uint64_t(0));
    if (parts.size() == 1 && lanes_of(parts) == 2)
      parts = {b_.CreateExtractElement(parts[0], uint64_t(0)),
               b_.CreateExtractElement(parts[0], 1)};
    else if (parts.size() == 1)
      parts = b_.regroup(parts, lanes_of(parts) / 2);
    size_t half = parts.size() / 2;
    for (size_t i = 0; i < half; ++i) parts[i] = combine(parts[i], parts[i + half]);
    parts.truncate(half);
  }
  return parts[0];
}

} // namespace heddle::codegen
