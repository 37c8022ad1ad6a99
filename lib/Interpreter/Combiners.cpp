// Other devices start several parts from the identity, and join them in any order. So each step
// `result = total + term` of the loop is held against three other ways to get there:
//
//   identity + result
//   part + total                    where part = identity + term
//   earlier + (last part + term)    where earlier + last part = total
//
// The results must be equal. Where they may round differently, floats must be close, and integers
// are not compared.
#include "Interpreter/Combiners.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Text.h"

#include <algorithm>
#include <cmath>

namespace heddle::interpreter {
namespace {

using namespace ir;

bool rounds(const Expr &e) {
  if (!is_operation(e) || !is_float(e.dtype())) return false;
  return e.is(Op::Add) || e.is(Op::Sub) || e.is(Op::Mul) || e.is(Op::Div) || e.is(Op::Fma) ||
         e.is(Op::Sqrt) || e.is(Op::Cast) || !info(e.op()).is_exact();
}

/// What a value of the combiner depends on.
enum Source { Totals = 1, Terms = 2, Rounding = 4 };

/// The totals that may round differently in another order. Rounding counts only in an operation on
/// both operands: `abs(a - 0.5)` rounds alike whichever side `a` is on.
std::unordered_set<Memory> rounded_totals(const Accumulate &loop) {
  std::unordered_map<const void *, int> sources; // of expressions and memories
  bool has_changed = true;
  auto add = [&](const void *node, int more) {
    has_changed |= (more & ~sources[node]) != 0;
    sources[node] |= more;
  };
  while (std::exchange(has_changed, false)) {
    std::unordered_map<Memory, Source> operands;
    for (size_t i = 0; i < loop.totals.size(); ++i) {
      operands.insert({{loop.totals[i], Totals}, {loop.terms[i], Terms}});
      // A total may come back as the second operand.
      add(loop.terms[i].get(), sources[loop.totals[i].get()]);
    }
    ExprWalker spreader([&](const Expr &e) {
      for (const Expr &operand : e.operands()) add(e.get(), sources[operand.get()]);
      if (rounds(e) && sources[e.get()] == (Totals | Terms)) add(e.get(), Rounding);
    });
    walk(loop.combine, [&](const Stmt &stmt) {
      int used = 0;
      if (const auto *load = stmt.as<Load>()) {
        used = sources[load->memory.get()];
        if (operands.contains(load->memory)) used = (used & Rounding) | operands[load->memory];
      }
      for_each_use(stmt, [&](const Expr &e) {
        spreader.visit(e);
        used |= sources[e.get()];
      });
      for_each_binding(stmt, [&](const Expr &variable) { add(variable.get(), used); });
      // A branch or a loop decides all that is stored inside it, and one with a jump may decide
      // more.
      walk(jumps_in({stmt}).any() ? loop.combine : Block{stmt}, [&](const Stmt &inner) {
        if (const auto *store = inner.as<Store>()) add(store->memory.get(), used);
      });
    });
  }
  std::unordered_set<Memory> rounded;
  for (const Memory &total : loop.totals)
    if (sources[total.get()] & Rounding) rounded.insert(total);
  return rounded;
}

/// How far rounded results may differ, as a share of the largest float in a step. It is half of the
/// digits of the narrowest float in the combiner, which is far more than a step's rounding.
double tolerance_of(const Block &combine) {
  double tolerance = 0x1p-26;
  ExprWalker([&](const Expr &e) {
    if (is_float(e.dtype()) && e.dtype() != f64)
      tolerance = std::max(tolerance, e.dtype() == f32 ? 0x1p-12 : 0x1p-4);
  }).visit(combine);
  return tolerance;
}

/// The largest constant that the combiner adds. In `1 - (1 - a) * (1 - b)` it sets the size of the
/// rounding error, however small the operands are.
double largest_addend(const Block &combine) {
  double largest = 0x1p-48; // below this, a square may underflow
  auto note = [&](const Expr &e) {
    if (is_constant(e) && is_float(e.dtype()))
      largest = std::fmax(largest, std::abs(std::bit_cast<double>(cast(f64, e).bits())));
  };
  ExprWalker([&](const Expr &e) {
    if (e.is(Op::Fma)) note(e[2]);
    if (e.is(Op::Add) || e.is(Op::Sub)) std::ranges::for_each(e.operands(), note);
  }).visit(combine);
  return largest;
}

class CombinerChecker final : public Rewriter {
  using Cells = std::vector<Memory>;

  void visit(const Stmt &stmt) override {
    if (!stmt.as<Accumulate>()) return Rewriter::visit(stmt);
    Accumulate loop = stmt.get<Accumulate>();
    loop.body = rewrite(loop.body);
    loop.combine = rewrite(loop.combine);
    Exprs identity = load(loop.totals);
    History history{cells(identity), cells(identity), emit_cell("has_last", bool_constant(false))};
    loop.combine = build([&] { emit_step(loop, identity, history); });
    // All iterations use these, which must not count as a race.
    for (const Cells &own : {history.earlier, history.last, {history.has_last}})
      loop.terms.insert(loop.terms.end(), own.begin(), own.end());
    emit(std::move(loop));
  }

  /// The total before the last step, and that step's part.
  struct History {
    Cells earlier, last;
    Memory has_last;
  };

  void emit_step(const Accumulate &loop, const Exprs &identity, const History &history) {
    const std::unordered_set<Memory> rounded = rounded_totals(loop);
    const Expr tolerance = float_constant(f64, tolerance_of(loop.combine));
    Exprs total = load(loop.totals), term = load(loop.terms), result = combine(loop, total, term);
    Expr scale = float_constant(f64, largest_addend(loop.combine));
    auto widen_scale = [&](const Exprs &values) {
      for (const Expr &value : values)
        if (is_float(value.dtype())) scale = shallow(fold(Op::FMax, {scale, magnitude(value)}));
    };
    auto expect_result = [&](const Exprs &other, bool tests_rounded, std::string_view fault) {
      for (size_t i = 0; i < result.size(); ++i) {
        bool is_rounded = rounded.contains(loop.totals[i]);
        if (is_rounded && !(tests_rounded && is_float(result[i].dtype()))) continue;
        emit(Require{is_rounded ? are_close(result[i], other[i], scale * tolerance)
                                : are_equal(result[i], other[i]),
                     concat("the combiner of this Reducer depends on the order of the terms, which "
                            "differs between devices\n  at the term with index {}, value ",
                            i, " of its result ", fault,
                            "\n  make it associative and commutative, as by deciding ties by an "
                            "index, or use Loop::Serial"),
                     {loop.variable}});
      }
    };

    for (const Exprs &values : {total, term, result}) widen_scale(values);
    expect_result(combine(loop, identity, result), true,
                  "changes if it is combined with the identity");
    Exprs part = part_of(loop, identity, term);
    expect_result(combine(loop, part, total), true, "changes if its two operands are swapped");
    emit(If{emit_load(history.has_last), build([&] {
              Exprs earlier = load(history.earlier), last = load(history.last);
              for (const Exprs &values : {earlier, last}) widen_scale(values);
              // In two steps, one value's rounding can move another by any amount.
              expect_result(combine(loop, earlier, combine(loop, last, term)), result.size() == 1,
                            "changes if the last two terms are combined first");
            })});
    store(history.earlier, total);
    store(history.last, part);
    store({history.has_last}, {bool_constant(true)});
    store(loop.totals, result);
  }

  /// A value whose term the combiner never reads would stay the identity and pass every test, so it
  /// gets the term as it is.
  Exprs part_of(const Accumulate &loop, const Exprs &identity, const Exprs &term) {
    Exprs part = combine(loop, identity, term);
    std::vector<Memory> used = free_symbols(loop.combine).memories;
    for (size_t i = 0; i < part.size(); ++i)
      if (std::ranges::count(used, loop.terms[i]) == 0) part[i] = term[i];
    return part;
  }

  static Expr magnitude(const Expr &e) { return fold(Op::Abs, {cast(f64, e)}); }

  static Expr are_equal(const Expr &a, const Expr &b) { return eq(a, b) | (ne(a, a) & ne(b, b)); }

  /// An infinity or a NaN passes, since one order may overflow where another does not.
  static Expr are_close(const Expr &a, const Expr &b, const Expr &slack) {
    Expr distance = magnitude(a - b);
    return ~(lt(slack, distance) & lt(distance, float_constant(f64, INFINITY)));
  }

  Exprs combine(const Accumulate &loop, const Exprs &left, const Exprs &right) {
    Cells totals = cells(left), terms = cells(right);
    for (const Stmt &stmt : clone(loop.combine, with_cells(loop, totals, terms))) emit(stmt);
    return load(totals);
  }

  Cells cells(const Exprs &initial) {
    Cells made;
    for (const Expr &value : initial) made.push_back(emit_cell("operand", value));
    return made;
  }

  Exprs load(const Cells &cells) {
    Exprs values;
    for (const Memory &cell : cells) values.push_back(emit_load(cell));
    return values;
  }

  void store(const Cells &cells, const Exprs &values) {
    for (size_t i = 0; i < cells.size(); ++i) emit(Store{cells[i], {}, values[i]});
  }
};

} // namespace

Block with_combiners_checked(const Block &block) {
  bool has_one = any_stmt(block, [](const Stmt &stmt) { return stmt.as<Accumulate>(); });
  return has_one ? CombinerChecker().rewrite(block) : block;
}

} // namespace heddle::interpreter
