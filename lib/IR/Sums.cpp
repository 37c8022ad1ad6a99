#include "IR/Sums.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>
#include <cmath>

namespace heddle::ir {
namespace {

constexpr int runs_a_block = 8;

bool is_float_sum(const Reduction &reduction) {
  return reduction.op == Op::Add && is_float(reduction.cell.type().element);
}

/// The most stores to `cell` on one path through the block, up to `sum_run`. A loop of unknown
/// length counts once, because it compensates its own terms.
Bits max_stores(const Block &block, const Memory &cell) {
  Bits count = 0;
  for (const Stmt &stmt : block) {
    Bits own = stmt.as<Store>() && stmt.get<Store>().memory == cell;
    for_each_block(stmt, [&](const Block &inner) { own = std::max(own, max_stores(inner, cell)); });
    if (own != 0 && stmt.as<For>())
      own *= std::min<Bits>(constant_trip_count(stmt.get<For>()).value_or(1), sum_run);
    count += own;
  }
  return std::min<Bits>(count, sum_run);
}

class Compensator final : public Rewriter {
public:
  Compensator(const std::function<bool(const Stmt &)> &chosen, bool keeps_kinds)
      : chosen_(chosen), keeps_kinds_(keeps_kinds) {}

private:
  /// The sum of the finished runs is `high + low`.
  struct Sum {
    Memory cell, high, low;
  };

  struct Countdown {
    Memory left;
    int period;
  };

  void visit(const Stmt &stmt) override {
    const auto *loop = stmt.as<For>();
    if (!loop) return Rewriter::visit(stmt);
    if (has_long_sum(stmt) && chosen_(stmt)) return compensate(*loop);
    size_t before = shared_.size();
    if (is_independent(loop->kind) && !keeps_kinds_)
      for (const Reduction &reduction : loop->reductions) shared_.push_back(reduction.cell);
    Rewriter::visit(stmt);
    shared_.resize(before);
  }

  void compensate(const For &old) {
    For loop = old;
    std::vector<Sum> sums;
    std::erase_if(loop.reductions, [&](const Reduction &reduction) {
      const Memory &cell = reduction.cell;
      if (!is_float_sum(reduction) || std::ranges::count(shared_, cell) != 0) return false;
      sums.push_back({cell, emit_cell("high", nothing(cell)), emit_cell("low", nothing(cell))});
      return true;
    });
    Countdown run = start_countdown("left_in_run", iterations_a_run(old));
    Countdown block = start_countdown("left_in_block", runs_a_block);
    loop.body = build([&] {
      count_down(run, [&] {
        for (const Sum &sum : sums) end_run(sum);
        count_down(block, [&] {
          for (const Sum &sum : sums) end_block(sum);
        });
      });
      splice(old.body);
    });

    if (!keeps_kinds_) {
      loop.kind = without(loop.kind, independent_kinds);
    } else {
      for (const Memory &own : {run.left, block.left}) loop.reductions.push_back({Op::Add, own});
      for (const auto &[cell, high, low] : sums)
        for (const Memory &own : {cell, high, low}) loop.reductions.push_back({Op::Add, own});
    }
    emit(std::move(loop));
    for (const Sum &sum : sums) {
      Expr high = emit_load(sum.high);
      emit(Store{sum.cell, {}, high + unfinished(sum)});
    }
  }

  Countdown start_countdown(const std::string &name, int period) {
    return {emit_cell(name, int_constant(i32, period)), period};
  }

  /// Emits what happens once in each period, at the step after it.
  void count_down(const Countdown &countdown, const std::function<void()> &emit_action) {
    Expr left = emit_load(countdown.left) - 1;
    emit(Store{countdown.left, {}, left});
    emit(If{~fold(Op::Likely, {le(0, left)}), build([&] {
              emit(Store{countdown.left, {}, int_constant(i32, countdown.period - 1)});
              emit_action();
            })});
  }

  void end_run(const Sum &sum) {
    emit(Store{sum.low, {}, unfinished(sum)});
    emit(Store{sum.cell, {}, nothing(sum.cell)});
  }

  /// Knuth's TwoSum. It is exact, so an empty block leaves the result as it is. That keeps a lane's
  /// result independent of how long the other lanes go on.
  void end_block(const Sum &sum) {
    Expr a = emit_load(sum.high), b = emit_load(sum.low);
    Expr high = a + b, b_taken = high - a;
    Expr lost = (a - (high - b_taken)) + (b - b_taken);
    // An infinite sum must stay infinite, but what it has lost comes out as NaN.
    Expr is_finite = lt(fold(Op::Abs, {lost}), float_constant(lost.type(), INFINITY));
    emit(Store{sum.high, {}, high});
    emit(Store{sum.low, {}, select(is_finite, lost, float_constant(lost.type(), 0))});
  }

  Expr unfinished(const Sum &sum) {
    Expr run = emit_load(sum.cell);
    return run + emit_load(sum.low);
  }

  /// Adding -0 changes no number, so a sum of one run has the bits of the plain loop.
  static Expr nothing(const Memory &cell) { return float_constant(cell.type(), -0.0); }

  const std::function<bool(const Stmt &)> &chosen_;
  bool keeps_kinds_;
  /// The cells that an independent loop around this statement reduces into. Their values may not
  /// flow into other cells.
  std::vector<Memory> shared_;
};

} // namespace

std::vector<Reduction> float_sums(std::vector<Reduction> reductions) {
  std::erase_if(reductions, std::not_fn(is_float_sum));
  return reductions;
}

int iterations_a_run(const For &loop) {
  Bits terms = 1;
  for (const Reduction &sum : float_sums(loop.reductions))
    terms = std::max(terms, max_stores(loop.body, sum.cell));
  return sum_run / int(terms);
}

bool has_long_sum(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  return loop && std::ranges::any_of(loop->reductions, is_float_sum) &&
         constant_trip_count(*loop).value_or(UINT64_MAX) > Bits(iterations_a_run(*loop));
}

bool runs_in_order(const For &loop, bool is_gpu, bool in_launch) {
  if (is_gpu) return in_launch || !is_independent(loop.kind);
  return !has(loop.kind, Loop::Parallel | Loop::Vectorize);
}

Block compensate_sums(const Block &block, const std::function<bool(const Stmt &)> &chosen) {
  return any_stmt(block, has_long_sum) ? Compensator(chosen, false).rewrite(block) : block;
}

Block compensate_sums_in_place(const Block &block) {
  return any_stmt(block, has_long_sum) ? Compensator(has_long_sum, true).rewrite(block) : block;
}

} // namespace heddle::ir
