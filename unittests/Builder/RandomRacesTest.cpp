// Holds the builder's verdict on random loops against what the interpreter finds in them.
#include "Errors.h"
#include "Interpreter/Run.h"
#include "Transforms/Dice.h"
#include "heddle/Builder/IRBuilder.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle {
namespace {

/// With this and a multiple of n, Y has room for every index.
constexpr int64_t margin = 200;

/// Builds the loop that a seed stands for, of any kind, between optional serial loops.
class RandomLoop {
public:
  RandomLoop(uint64_t seed, Loop kind) : dice_(seed) {
    maybe_in_a_loop(outer_, [&] {
      Value low = constant(i64, dice_.from(0, 3));
      Value high = dice_.of({n_, n_ / 2, constant(i64, dice_.from(2, 40))});
      int step = dice_.of({1, 1, 1, 2, 3, -1});
      b_.for_range(step > 0 ? low : high, step > 0 ? high : low, step, kind, [&](Value i) {
        i_ = i;
        maybe_in_a_loop(inner_, [&] {
          for (int64_t count = dice_.from(1, 2); count > 0; --count) guarded_statement();
        });
      });
    });
  }

  Function finish() { return b_.finish(); }
  /// True if the caller's scalar or data can decide whether it races.
  bool leaves_a_choice() const { return leaves_a_choice_; }

private:
  void maybe_in_a_loop(Value &counter, const Body &body) {
    if (dice_.from(0, 2) > 0) return body();
    b_.for_range(0, dice_.from(1, 4), [&](Value index) { counter = index, body(); });
  }

  void guarded_statement() {
    switch (dice_.from(0, 4)) {
    case 0: b_.if_scope(condition(), [&] { statement(); }); break;
    case 1: b_.if_scope(condition(), [&] { b_.continue_loop(); }); [[fallthrough]];
    default: statement();
    }
  }

  void statement() {
    Value to = index() + margin, from = index() + margin;
    switch (dice_.from(0, 4)) {
    case 0: y_[to] += 1; break;
    case 1: y_[to] = from; break;
    case 2: b_.atomic_add(y_[to], y_[from]); break;
    default: y_[to] = y_[from];
    }
  }

  Value condition() {
    Value x = index();
    int64_t c = dice_.from(1, 12);
    return dice_.of({x<c, x> c, x == c, x % 2 == c % 2, x + c < n_});
  }

  Value index() {
    Value x = i_ * dice_.of({1, 1, 1, 2, 4}) + inner_;
    int64_t c = dice_.from(1, 12);
    switch (dice_.from(0, 15)) {
    case 0: return x / c;
    case 1: return x % c;
    case 2: return x & c;
    case 3: return 4 * n_ - c - x;
    case 4: return min(x, c);
    case 5: return x + outer_;
    case 6: return x + n_;
    case 7: leaves_a_choice_ = true; return dice_.of({x + k_, x * k_, x + a_[i_ % n_]});
    case 8: {
      Var v = b_.var("v", i64, x);
      b_.if_scope(i_ > c, [&] { v += 1; });
      return v;
    }
    case 9:
    case 10: return x + c;
    default: return x;
    }
  }

  Dice dice_;
  IRBuilder b_{"f"};
  Value n_ = b_.size_var("n"), k_ = b_.scalar("k", i64);
  Buffer a_ = b_.input("A", i64, {n_}), y_ = b_.output("Y", i64, {2 * margin + 8 * n_});
  Value i_, outer_ = constant(i64, 0), inner_ = constant(i64, 0);
  bool leaves_a_choice_ = false;
};

/// `parse` refuses no race, so the loop is built as Unroll and made Parallel in the text.
Function unchecked_loop(uint64_t seed) {
  constexpr std::string_view marker = "unroll";
  std::string text = to_string(RandomLoop(seed, Loop::Unroll).finish());
  if (size_t at = text.find(marker); at != std::string::npos)
    text.replace(at, marker.size(), "parallel");
  return parse(text);
}

bool check_finds_a_race(const Function &function, int64_t n, int64_t k) {
  Ints A(n, k), Y(2 * margin + 8 * n);
  Slots slots = {uint64_t(n), uint64_t(k), address(A.data()), 1, address(Y.data()), 1};
  std::string report = error_of([&] { ir::make_interpreter(function, {})->run(slots.data()); });
  EXPECT_THAT(report, testing::AnyOf("no error", testing::HasSubstr("race on element")));
  return report != "no error";
}

TEST(RandomRaces, AreRefusedOnlyIfEveryLargeCallHasOne) {
  int refused = 0, missed = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    RandomLoop loop(seed, Loop::Parallel);
    std::string verdict = error_of([&] { loop.finish(); });
    Function function = unchecked_loop(seed);
    auto always_races = [&](int64_t n) {
      return check_finds_a_race(function, n, 0) && check_finds_a_race(function, n + 1, 1) &&
             check_finds_a_race(function, n + 4, 2);
    };
    if (verdict != "no error") {
      ASSERT_TRUE(always_races(1024)) << "seed " << seed << ": " << verdict << '\n'
                                      << to_string(function);
      ++refused;
    } else if (!loop.leaves_a_choice() && always_races(64)) {
      ++missed;
    }
  }
  EXPECT_GT(refused, 150);
  EXPECT_LT(missed, refused / 20);
}

} // namespace
} // namespace heddle
