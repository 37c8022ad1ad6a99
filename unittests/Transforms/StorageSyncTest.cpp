// Whatever storage-sync proves is checked here by trying every case.
#include "Analysis/Presburger/Solver.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Transforms/Dice.h"
#include "Transforms/Passes.h"

#include <gtest/gtest.h>

namespace heddle::ir {
namespace {

TEST(Solver, RefutesOnlyWhatHasNoSolution) {
  int unsolvable = 0, refuted = 0;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    Formula formula;
    for (int unknown = 0; unknown < 3; ++unknown)
      formula.push_back({{at_most(-4, Affine::of(unknown)), at_most(Affine::of(unknown), 4)}});
    for (int choice = 0; choice < 4; ++choice)
      for (Conjunction &option : formula.emplace_back(dice.from(1, 2))) {
        Affine form = dice.from(-12, 12);
        for (int unknown = 0; unknown < 3; ++unknown)
          form = form.plus(dice.from(-5, 5), Affine::of(unknown));
        option = {{form, dice.from(0, 1) == 0}};
      }
    bool solvable = false;
    for (int point = 0; point < 9 * 9 * 9 && !solvable; ++point) {
      int values[] = {point % 9 - 4, point / 9 % 9 - 4, point / 81 - 4};
      auto holds = [&](const Constraint &constraint) {
        WideInt sum = constraint.form.constant;
        for (const Affine::Term &term : constraint.form.terms)
          sum += term.coefficient * values[term.unknown];
        return constraint.is_equation ? sum == 0 : sum >= 0;
      };
      solvable = std::ranges::all_of(formula, [&](const Disjunction &choice) {
        return std::ranges::any_of(
            choice, [&](const Conjunction &c) { return std::ranges::all_of(c, holds); });
      });
    }
    int fuel = 100;
    bool may = may_hold(formula, fuel);
    ASSERT_TRUE(may || !solvable) << "seed " << seed;
    unsolvable += !solvable;
    refuted += !may;
  }
  EXPECT_GT(unsolvable, 300);
  EXPECT_GT(refuted, unsolvable * 9 / 10);
}

/// A loop in a launch, with two masked stores to shared memory at random indices.
class TwoStores {
public:
  explicit TwoStores(uint64_t seed) : dice_(seed) {
    launch_.extents.fill(index_constant(1));
    for (Expr &variable : launch_.variables) variable = make_variable("axis", i64);
    launch_.thread = make_variable("t", i64);
    launch_.extents[3] = index_constant(width_ = dice_.from(2, 5));
    launch_.extents[4] = index_constant(height_ = dice_.of({1, 1, 2}));
    trips_ = dice_.of({1, 3});
    for (Store &store : stores_) store = {memory_, {integer(3)}, index_constant(0), condition(2)};
    if (dice_.from(0, 1)) stores_[1].indices = {stores_[0].indices[0] + dice_.from(0, 1)};
    if (dice_.from(0, 1)) stores_[1].mask = stores_[0].mask;
  }

  Function function() const {
    auto interface = std::make_shared<Interface>();
    interface->parameters = {{.kind = Parameter::Kind::Scalar, .variable = scalar_}};
    For loop{counter_, index_constant(0), index_constant(trips_), index_constant(1)};
    loop.body = {Stmt(stores_[0], {}), Stmt(stores_[1], {})};
    Launch launch = launch_;
    launch.body = {Stmt(Allocate{memory_, Scope::Shared, {index_constant(64)}}, {}),
                   Stmt(loop, {})};
    return {interface, {Stmt(launch, {})}};
  }

  /// True if two threads store to one index with no barrier between them, in different statements
  /// or iterations. `fenced` says which of the stores have a barrier before them.
  bool races(std::array<bool, 2> fenced) {
    for (int64_t scalar : {0, 1, 2, 3, -1, -2, 127, -128}) {
      std::multimap<Bits, int64_t> threads_at;
      for (int64_t step = 0; step < 2 * trips_; ++step) {
        if (fenced[step % 2]) threads_at.clear();
        std::multimap<Bits, int64_t> now;
        for (int64_t t = 0; t < width_ * height_; ++t) {
          values_ = {{scalar_, scalar},
                     {counter_, step / 2},
                     {launch_.thread, t},
                     {launch_.variables[3], t % width_},
                     {launch_.variables[4], t / width_}};
          if (!value(stores_[step % 2].mask)) continue;
          Bits index = value(stores_[step % 2].indices[0]);
          for (auto [other, end] = threads_at.equal_range(index); other != end; ++other)
            if (other->second != t) return true;
          now.emplace(index, t);
        }
        threads_at.merge(now);
      }
    }
    return false;
  }

private:
  Expr integer(int depth) {
    if (depth == 0 || dice_.from(0, 4) == 0)
      return dice_.of({launch_.thread, launch_.thread, launch_.variables[3], launch_.variables[4],
                       counter_, cast(i64, scalar_)});
    Expr a = integer(depth - 1);
    Expr b = dice_.from(0, 1) ? integer(depth - 1) : dice_.from(0, 2) ? constant() : power();
    switch (dice_.from(0, 15)) {
    case 0: return ~a;
    case 1: return select(lt(integer(0), constant()), a, b);
    case 2: return a + cast(i64, le(integer(0), b));
    case 3: return a & (power() - dice_.from(0, 1));
    case 4: return dice_.from(0, 1) ? a << exponent() : a >> exponent();
    default: break;
    }
    Op op = dice_.of({Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Div, Op::Rem, Op::FloorDiv,
                      Op::FloorMod, Op::And, Op::Or, Op::Xor, Op::Xor, Op::Shl, Op::Shr, Op::Min,
                      Op::Max});
    DType type = dice_.of({i64, i64, i64, u64, i8, u8});
    return cast(i64, fold(op, {cast(type, a), cast(type, b)}));
  }

  Expr constant() {
    return index_constant(dice_.of<int64_t>({1, 2, 3, 4, 6, 64, -1, -4, INT64_MAX, INT64_MIN}));
  }

  Expr exponent() {
    return dice_.of({counter_, cast(i64, scalar_) & 3, launch_.variables[4]}) +
           dice_.of({0, 0, 1, 5, 60});
  }

  Expr power() { return index_constant(dice_.of({1, 1, 2, 3})) << exponent(); }

  Expr condition(int depth) {
    switch (dice_.from(0, depth == 0 ? 1 : 4)) {
    case 0: return bool_constant(true);
    case 3: return ~condition(depth - 1);
    case 4:
      return fold(dice_.of({Op::And, Op::Or}), Exprs{condition(depth - 1), condition(depth - 1)});
    default: {
      Op op = dice_.of({Op::Lt, Op::Le, Op::Eq, Op::Ne});
      return fold(op, Exprs{integer(2), integer(1)});
    }
    }
  }

  Bits value(const Expr &e) const {
    if (is_constant(e)) return e.bits();
    if (is_variable(e)) return values_.at(e);
    if (e.is(Op::Select)) return value(e[value(e[0]) ? 1 : 2]);
    return evaluate(e.op(), types_of(e), value(e[0]), e.operands().size() > 1 ? value(e[1]) : 0);
  }

  Dice dice_;
  Launch launch_;
  int64_t width_, height_, trips_;
  Expr scalar_ = make_variable("k", i8), counter_ = make_variable("i", i64);
  Memory memory_ = make_memory("S", i64, 1);
  std::array<Store, 2> stores_;
  std::unordered_map<Expr, Bits> values_;
};

TEST(StorageSync, LeavesNoRaceAtRandomIndices) {
  int needless = 0, spared = 0;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    TwoStores test(seed);
    Function synced = after("storage-sync", test.function());
    std::array<bool, 2> fenced = {};
    size_t stores = 0;
    walk(synced.body(), [&](const Stmt &stmt) {
      stores += stmt.as<Store>() != nullptr;
      if (stmt.as<Barrier>()) fenced.at(stores) = true;
    });
    ASSERT_FALSE(test.races(fenced)) << "seed " << seed << "\n" << to_string(synced);
    if (!fenced[0] && !fenced[1])
      ++spared;
    else
      needless += !test.races({});
  }
  EXPECT_GT(spared, 200);
  EXPECT_LT(needless, spared / 2);
}

TEST(StorageSync, ProvesThousandsOfAccessesApart) {
  std::string lines = "launch threads(t in 4) { shared S: i64[1024]\n";
  for (int k = 0; k < 128; ++k) lines += concat("store S[add(t, ", 4 * k, ")] = 1\n");
  for (int k = 0; k < 4000; ++k)
    lines += concat("load v", k, " = S[add(t, ", 4 * (k % 128), ")]\n");
  Function synced = after("storage-sync", with_output(1, lines + "}"));
  EXPECT_FALSE(any_stmt(synced.body(), [](const Stmt &stmt) { return stmt.as<Barrier>(); }));
}

} // namespace
} // namespace heddle::ir
