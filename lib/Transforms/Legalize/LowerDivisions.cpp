// lower-divisions: turns an integer division by a value that a loop does not change into a
// multiplication, by a reciprocal that is computed before the loop.
//
//   for i in 0..n                    let multiplier = ..., shift = ...
//     B[i] = A[i] / d         =>     for i in 0..n
//                                      B[i] = (A[i] + mulhi(A[i], multiplier)) >> shift
//
// It also takes the vectors whose lanes share a divisor. Constant divisors are left to LLVM, except
// in vectors of 64-bit integers, which it would divide lane by lane.
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Transforms/Legalize/Reciprocals.h"
#include "Transforms/Pass.h"
#include "Transforms/Writer.h"

#include <deque>

namespace heddle::ir {
namespace {

/// A reciprocal takes about as long as this many divisions.
constexpr uint64_t divisions_a_reciprocal = 8;

/// The scalar divisor of a division that this pass may take; else nothing.
Expr shared_divisor(const Expr &e) {
  if ((!e.is(Op::Div) && !e.is(Op::Rem)) || !is_integer(e.dtype())) return {};
  if (!e.type().is_vector()) return is_constant(e[1]) ? Expr() : e[1];
  if (!e[1].is(Op::Broadcast)) return {};
  std::optional<Bits> known = constant_bits(e[1]);
  return !known || (bits(e.dtype()) == 64 && !std::has_single_bit(*known)) ? e[1][0] : Expr();
}

class DivisionLowerer final : public Rewriter {
public:
  explicit DivisionLowerer(const Function &function) : ranges_(function) {}

  bool has_changed = false;

private:
  struct OpenLoop {
    uint64_t trips; ///< At most `divisions_a_reciprocal`, which also stands for an unknown count.
    bool is_innermost;
    Block before;
    std::unordered_map<Expr, Reciprocal> reciprocals;
  };

  void visit(const Stmt &stmt) override {
    if (stmt.as<Launch>()) return emit(stmt);
    const auto *counted = stmt.as<For>();
    size_t depth = loops_.size() + (counted != nullptr);
    for_each_binding(stmt, [&](const Expr &variable) { depths_[variable] = depth; });
    if (!counted && !stmt.as<While>()) return Rewriter::visit(stmt);

    const Block &body = counted ? counted->body : stmt.get<While>().body;
    uint64_t trips = counted ? constant_trip_count(*counted).value_or(UINT64_MAX) : UINT64_MAX;
    loops_.push_back({std::min(trips, divisions_a_reciprocal), !any_stmt(body, is_loop)});
    Stmt loop = with_blocks(stmt, {rewrite(body)});
    emit(loops_.back().before);
    emit(loop);
    loops_.pop_back();
  }

  Expr visit(const Expr &e) override {
    Expr divisor = shared_divisor(e);
    std::optional<Reciprocal> reciprocal = divisor ? reciprocal_for(e, divisor) : std::nullopt;
    if (!reciprocal) return rewrite_operands(e);
    has_changed = true;
    return reciprocal->divide(e.op(), rewrite(e[0]), ranges_.of(e[0]));
  }

  /// Nothing if it would not pay.
  std::optional<Reciprocal> reciprocal_for(const Expr &division, const Expr &divisor) {
    Range range = ranges_.of(divisor);
    if (is_constant(divisor)) return Reciprocal(*this, divisor, range);

    // LLVM hoists an invariant division, and one beside an inner loop takes little of the time.
    size_t depth = depth_of(divisor);
    bool is_vector = division.type().is_vector();
    if (!is_vector && (depth >= loops_.size() || depth_of(division[0]) < loops_.size() ||
                       !loops_.back().is_innermost))
      return std::nullopt;
    // Narrow lanes are divided as floats, four or more at a time.
    uint64_t divisions =
        bits(divisor.dtype()) == 64 ? division.lanes() : (division.lanes() + 3) / 4;
    for (size_t i = depth; i < loops_.size() && divisions < divisions_a_reciprocal; ++i)
      divisions *= loops_[i].trips;
    if (divisions < divisions_a_reciprocal) return std::nullopt;
    if (depth >= loops_.size()) return Reciprocal(*this, divisor, range);

    OpenLoop &outermost = loops_[depth];
    Writer out(outermost.before, location(), ranges_);
    return outermost.reciprocals.try_emplace(divisor, out, divisor, range).first->second;
  }

  /// How many of the open loops may change `e`, counted from the outermost.
  size_t depth_of(const Expr &e) {
    if (auto known = depths_.find(e); known != depths_.end()) return known->second;
    size_t depth = 0;
    for (const Expr &operand : e.operands()) depth = std::max(depth, depth_of(operand));
    return depths_[e] = depth;
  }

  Ranges ranges_;
  std::deque<OpenLoop> loops_;
  std::unordered_map<Expr, size_t> depths_;
};

} // namespace

Function lower_divisions(const Function &function, PassContext &) {
  bool divides = false;
  ExprWalker([&](const Expr &e) { divides = divides || shared_divisor(e); }).visit(function.body());
  if (!divides) return function;
  DivisionLowerer lowerer(function);
  Function lowered = lowerer.rewrite(function);
  return lowerer.has_changed ? lowered : function;
}

} // namespace heddle::ir
