// A sum is taken apart into terms. Each term whose ranges fit a dot instruction is recomputed in
// narrow lanes, and the instruction's few wide results are added to the other terms.
//
//   total + cast<i32>(a) * cast<i32>(b), of i16s    =>  total + pmaddwd(a, b)
//   total + abs(cast<i32>(a) - cast<i32>(b)), of u8s  =>  total + psadbw(a, b)
#include "Backends/Llvm/Emit/WideningSums.h"

#include "Analysis/Accumulators.h"
#include "Backends/Llvm/Emit/DotInstructions.h"
#include "Backends/Llvm/Emit/NarrowLanes.h"
#include "IR/Fold.h"

namespace heddle::codegen {

using namespace ir;

namespace {

Range range_of_product(Range a, Range b) {
  auto corners = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  return {std::min(corners), std::max(corners)};
}

Range moved_by(Range range, WideInt offset) { return {range.low + offset, range.high + offset}; }

struct Summand {
  enum class Kind { Plain, Differences, Products };
  Kind kind;
  Expr left, right; ///< A plain term has only the first.
  /// The product of these is subtracted. It undoes an offset that has made a factor fit its type.
  Expr excess_left, excess_right;
  Range products = {0, 0};
  bool is_negated = false;
};

class SumPlanner {
public:
  SumPlanner(const Chip &chip, ExprEmitter &exprs, Type type)
      : chip_(chip), exprs_(exprs), narrow_(exprs), type_(type) {}

  std::vector<Summand> terms;

  /// Adds `e`, cast to the sum's type, where the optional mask holds. Returns false if that has
  /// become a single plain term.
  bool add(const Expr &given, const Expr &mask, bool is_negated) {
    size_t before = terms.size();
    if (--budget_ >= 0 && add_parts(without_casts(given), mask, is_negated)) return true;
    terms.resize(before);
    terms.push_back({.kind = Summand::Kind::Plain,
                     .left = masked(cast(type_.element, given), mask),
                     .is_negated = is_negated});
    return false;
  }

private:
  bool add_parts(const Expr &e, const Expr &mask, bool is_negated) {
    // Such a term varies only by its mask, as a count does.
    if (e.is(Op::Broadcast))
      return mask && add(select(mask, e, int_constant(e.dtype(), 0)), {}, is_negated);
    if (std::optional<Summand> term = as_one_term(e, mask)) {
      term->is_negated = is_negated;
      terms.push_back(*term);
      return true;
    }
    if (e.is(Op::Select) && e[1].is(Op::Broadcast) && e[2].is(Op::Broadcast)) return false;
    if (e.is(Op::Select) && constant_int(e[2]) == 0) return add(e[1], both(mask, e[0]), is_negated);
    if (e.is(Op::Select) && constant_int(e[1]) == 0)
      return add(e[2], both(mask, ~e[0]), is_negated);
    if (auto update = as_masked_update(e); update && is_full_width(e)) {
      bool gains = add(update->total, mask, is_negated);
      return add(update->term, both(mask, update->condition), is_negated != update->subtracts) ||
             gains;
    }
    if ((!e.is(Op::Add) && !e.is(Op::Sub)) || may_wrap(e)) return false;
    bool gains = add(e[0], mask, is_negated);
    return add(e[1], mask, is_negated != e.is(Op::Sub)) || gains;
  }

  std::optional<Summand> as_one_term(const Expr &e, const Expr &mask) {
    if (auto pair = narrow_.absolute_difference(e))
      if (auto term = differences((*pair)[0], (*pair)[1], mask)) return term;
    if (e.is(Op::Mul) && !may_wrap(e))
      if (auto term = products(e[0], e[1], mask)) return term;
    if (narrow_.range(e).low >= 0)
      if (auto term = differences(e, int_constant(e.type(), 0), mask)) return term;
    return products(e, int_constant(e.type(), 1), mask);
  }

  std::optional<Summand> differences(const Expr &a, const Expr &b, const Expr &mask) {
    std::optional<DType> type = narrow_.common_type(8, std::array{a, b});
    if (!type) return std::nullopt;
    Expr left = narrow_.as(u8, a), right = narrow_.as(u8, b);
    if (!left || !right) return std::nullopt;
    int offset = *type == i8 ? 128 : 0; // It maps i8 to u8 in order.
    return Summand{Summand::Kind::Differences, masked(left ^ offset, mask),
                   masked(right ^ offset, mask)};
  }

  std::optional<Summand> products(const Expr &a, const Expr &b, const Expr &mask) {
    constexpr Range modest = {INT16_MIN, UINT16_MAX};
    if (!narrow_.range(a).within(modest) || !narrow_.range(b).within(modest)) return std::nullopt;
    for (int width : {8, 16})
      for (bool may_offset : {false, true}) {
        if (auto term = products_at(width, may_offset, a, b, mask)) return term;
        if (auto term = products_at(width, may_offset, b, a, mask)) return term;
      }
    return std::nullopt;
  }

  /// A factor that does not fit its type is moved by an offset k: a b = (a + k) b - k b.
  std::optional<Summand> products_at(int width, bool may_offset, const Expr &a, const Expr &b,
                                     const Expr &mask) {
    DType left_type = width == 8 ? u8 : i16, right_type = integer_type(width, true);
    Range x = narrow_.range(a), y = narrow_.range(b);
    auto offset_into = [](DType type, Range range) -> int64_t {
      if (range.fits(type)) return 0;
      return int64_t(Range::of(type).low - std::min<WideInt>(range.low, 0));
    };
    int64_t left_offset = offset_into(left_type, x), right_offset = offset_into(right_type, y);
    if ((left_offset != 0) + (right_offset != 0) > int(may_offset)) return std::nullopt;
    auto is_exact = [&](Range left, Range right) {
      return left.fits(left_type) && right.fits(right_type) &&
             (width == 16 || sums_byte_products(chip_, range_of_product(left, right)));
    };
    Range all = range_of_product(x, y);
    if (!is_exact(moved_by(x, left_offset), moved_by(y, right_offset)) ||
        (left_offset != 0 && !is_exact({left_offset, left_offset}, y)) ||
        (right_offset != 0 && !is_exact(x, {right_offset, right_offset})) ||
        (width == 8 && !sums_byte_products(chip_, all)))
      return std::nullopt;
    // A 64-bit sum extends the instruction's results, so 32 bits must tell them apart.
    all = {std::min<WideInt>(all.low, 0), std::max<WideInt>(all.high, 0)};
    if (bits(type_.element) == 64 && 32 / width * (all.high - all.low) > UINT32_MAX)
      return std::nullopt;

    Expr left = narrow_.as(left_type, a), right = narrow_.as(right_type, b);
    if (!left || !right) return std::nullopt;
    // The factor without an offset is in both products, so it takes the mask.
    Expr &shared = left_offset != 0 ? right : left;
    shared = masked(shared, mask);
    Summand term{.kind = Summand::Kind::Products,
                 .left = left + left_offset,
                 .right = right + right_offset,
                 .products = all};
    if (left_offset != 0 || right_offset != 0) {
      term.excess_left = left_offset != 0 ? int_constant(left.type(), left_offset) : left;
      term.excess_right = right_offset != 0 ? int_constant(right.type(), right_offset) : right;
    }
    return term;
  }

  Expr masked(const Expr &e, const Expr &mask) {
    if (!mask || constant_int(e) == 0) return e;
    Expr cheaper = bits(e.dtype()) < 32 ? narrow_.condition(bits(e.dtype()), mask) : Expr();
    return select(cheaper ? cheaper : mask, e, int_constant(e.dtype(), 0));
  }

  /// An expression that gives the same when it is cast to the sum's type.
  Expr without_casts(const Expr &given) {
    Expr e = narrow_.bare(given);
    while (e.is(Op::Cast) && is_full_width(e) && is_integer(e[0].dtype())) e = narrow_.bare(e[0]);
    return e;
  }

  bool is_full_width(const Expr &e) const { return bits(e.dtype()) >= bits(type_.element); }

  /// True if an Add, a Sub or a Mul may wrap at fewer bits than the sum does.
  bool may_wrap(const Expr &e) {
    if (is_full_width(e)) return false;
    Range a = exprs_.range(e[0]), b = exprs_.range(e[1]);
    if (e.is(Op::Mul)) return !range_of_product(a, b).fits(e.dtype());
    if (e.is(Op::Sub)) b = {-b.high, -b.low};
    return !Range{a.low + b.low, a.high + b.high}.fits(e.dtype());
  }

  const Chip &chip_;
  ExprEmitter &exprs_;
  NarrowLanes narrow_;
  Type type_;
  int budget_ = 64; ///< Shared operands could make the terms exponential in number.
};

/// Adds the terms to the parts in turn, so that their additions do not wait for each other.
class SumEmitter {
public:
  SumEmitter(PartBuilder &b, ExprEmitter &exprs, Type type)
      : sums(exprs.value(int_constant(type, 0))), b_(b), exprs_(exprs), width_(bits(type.element)) {
  }

  VectorParts sums;

  void add(const Summand &term) {
    auto parts_of = [&](const Expr &e) { return e ? exprs_.value(e) : VectorParts(); };
    VectorParts left = parts_of(term.left), right = parts_of(term.right);
    VectorParts excess_left = parts_of(term.excess_left),
                excess_right = parts_of(term.excess_right);
    // Lanes stay in place, since a part that nothing adds to then takes no register.
    if (term.kind == Summand::Kind::Plain) {
      for (auto [sum, part] : llvm::zip_equal(sums, left)) add_to(sum, part, term.is_negated);
      return;
    }
    for (size_t i = 0; i < left.size(); ++i) {
      if (term.kind == Summand::Kind::Differences) {
        llvm::Value *part = sum_differences(b_, left[i], right[i]);
        auto *lanes =
            llvm::FixedVectorType::get(b_.getIntNTy(width_), lanes_of(part) * 64 / width_);
        add_part(b_.CreateBitCast(part, lanes), term.is_negated);
        continue;
      }
      Factors excess = term.excess_left ? Factors{excess_left[i], excess_right[i]} : Factors();
      llvm::Value *part = sum_products(b_, {left[i], right[i]}, excess);
      for (llvm::Value *piece : b_.regroup({part}, b_.part_lanes(width_, lanes_of(part))))
        add_part(extended(piece, term), term.is_negated);
    }
  }

private:
  /// The sum of two products of i16s can be 2^31, which only an offset tells from -2^31.
  llvm::Value *extended(llvm::Value *part, const Summand &term) {
    llvm::Type *wide = part->getType()->getWithNewBitWidth(width_);
    int count = 32 / bits(term.left.dtype());
    Range range = {count * term.products.low, count * term.products.high};
    if (width_ == 32 || range.fits(i32)) return b_.CreateSExt(part, wide);
    llvm::Constant *least = llvm::ConstantInt::getSigned(wide, int64_t(range.low));
    llvm::Value *above = b_.CreateSub(part, b_.CreateTrunc(least, part->getType()));
    return b_.CreateAdd(b_.CreateZExt(above, wide), least);
  }

  void add_part(llvm::Value *part, bool is_negated) {
    llvm::Value *&sum = sums[next_++ % sums.size()];
    add_to(sum, padded_with_zeros(b_, part, lanes_of(sum)), is_negated);
  }

  void add_to(llvm::Value *&sum, llvm::Value *part, bool is_negated) {
    sum = is_negated ? b_.CreateSub(sum, part) : b_.CreateAdd(sum, part);
  }

  PartBuilder &b_;
  ExprEmitter &exprs_;
  int width_;
  size_t next_ = 0;
};

} // namespace

VectorParts emit_summands(PartBuilder &b, ExprEmitter &exprs, const Expr &e) {
  if (!has_dot_instructions(b.chip) || bits(e.dtype()) < 32 || e.lanes() < 8) return exprs.value(e);
  SumPlanner planner(b.chip, exprs, e.type());
  if (!planner.add(e, {}, false)) return exprs.value(e);
  SumEmitter emitter(b, exprs, e.type());
  for (const Summand &term : planner.terms) emitter.add(term);
  return emitter.sums;
}

} // namespace heddle::codegen
