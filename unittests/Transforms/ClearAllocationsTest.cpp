#include "Errors.h"
#include "Transforms/Dice.h"
#include "Transforms/Passes.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

namespace heddle::ir {
namespace {

using testing::HasSubstr;
using testing::Not;

bool is_cleared(const Function &function) {
  PassContext context;
  run_pipeline(function, parse_pipeline("clear-allocations"), context);
  return !context.remarks.empty();
}

/// Random text that stores to some of an array `T` and loads from it. Most of its loops and indices
/// fit the array, or miss by one. `out` holds its data.
class PartialWrites {
public:
  explicit PartialWrites(uint64_t seed) : dice_(seed), length_(dice_.of({1, 2, 4, 4, 6})) {}

  std::string text() {
    std::string array = concat(" T: i64[", length_, "]\n");
    // The prover does not know this value, which equals the length.
    std::string size = "load n = out[0]\n";
    if (dice_.from(0, 2) == 0) array = " T: i64[n]\n";
    if (dice_.from(0, 2) != 0) return concat(size, "global", array, block(3));
    counters_ = {"t"};
    std::string threads = bound();
    return concat(size, "launch threads(t in max(", threads, ", 0)) {\nshared_dyn", array, block(2),
                  "}");
  }

  Ints data() {
    Ints values = {length_};
    while (values.size() < 8) values.push_back(dice_.from(0, 3));
    return values;
  }

private:
  std::string name() { return concat("v", names_++); }

  std::string counter() {
    if (counters_.empty() || dice_.from(0, 7) == 0) return concat(dice_.from(0, length_ - 1));
    return dice_.from(0, 1) ? counters_.back()
                            : counters_[dice_.from(0, std::ssize(counters_) - 1)];
  }

  std::string bound() {
    switch (dice_.from(0, 7)) {
    case 0: return concat(length_ + dice_.of({-1, 1}));
    case 1: return concat(length_ / 2);
    case 2:
    case 3: return "n";
    default: return concat(length_);
    }
  }

  std::string index() {
    std::string a = counter(), b = counter();
    switch (dice_.from(0, 15)) {
    case 0: return concat("add(", a, ", 1)");
    case 1: return concat("sub(", a, ", 1)");
    case 2: return concat("sub(", length_ - 1, ", ", a, ")");
    case 3: return concat("add(mul(", a, ", 2), ", b, ")");
    case 4:
      return concat(dice_.of({"div(", "rem(", "xor(", "and("}), a, ", ", dice_.from(1, 2), ")");
    case 5: return concat("add(mul(", a, ", div(n, 2)), ", b, ")");
    default: return a;
    }
  }

  std::string condition() {
    std::string a = index(), b = counter();
    return concat(dice_.of({"lt(", "le(", "eq(", "ne("}), a, ", ", b, ")");
  }

  std::string access(bool stores) {
    std::string at = name(), value = index();
    std::string mask = concat(" mask and(le(0, ", at, "), lt(", at, ", ",
                              dice_.of({0, 1}) ? "n" : concat(length_), "))");
    if (dice_.from(0, 1)) mask = "";
    return concat("let ", at, " = ", value, "\n",
                  stores ? concat("store T[", at, "] = 1")
                         : concat("load ", name(), " = T[", at, "]"),
                  mask, "\n");
  }

  std::string loop(int depth) {
    std::string variable = name(), begin = dice_.from(0, 3) ? "0" : index(), end = bound();
    std::string header =
        dice_.from(0, 5) == 0
            ? concat("sub(", end, ", 1)..", dice_.of({-1, -1, 0}), " step ", dice_.of({-1, -1, -2}))
            : concat(begin, "..", end, " step ", dice_.of({1, 1, 1, 2}));
    counters_.push_back(variable);
    ++loops_;
    std::string body = block(depth - 1);
    --loops_;
    counters_.pop_back();
    return concat("for ", variable, " in ", header, " {\n", body, "}\n");
  }

  std::string statement(int depth) {
    switch (dice_.from(0, depth == 0 ? 6 : 13)) {
    case 0:
    case 1:
    case 2: return has_store_ = true, access(true);
    case 3:
    case 4: return access(!std::exchange(has_store_, true));
    case 5: {
      std::string value = name(), at = counter();
      counters_.push_back(value);
      return concat("load ", value, " = out[and(", at, ", 7)]\n");
    }
    case 6:
      if (loops_ == 0) return "";
      return concat("if ", condition(), dice_.of({" { break }\n", " { continue }\n"}));
    case 7:
    case 8: {
      std::string test = condition(), first = block(depth - 1), second = block(depth - 1);
      return concat("if ", test, " {\n", first, "} else {\n", second, "}\n");
    }
    default: return loop(depth);
    }
  }

  std::string block(int depth) {
    size_t visible = counters_.size();
    std::string lines;
    for (int64_t count = dice_.from(1, 3); count > 0; --count) lines += statement(depth);
    counters_.resize(visible);
    return lines;
  }

  Dice dice_;
  int64_t length_;
  std::vector<std::string> counters_;
  int names_ = 0, loops_ = 0;
  bool has_store_ = false;
};

// --gtest_random_seed picks other kernels.
TEST(ClearAllocations, LeavesNoReadOfUninitialisedMemory) {
  constexpr uint64_t count = 1500;
  uint64_t first = GTEST_FLAG_GET(random_seed) * count;
  int needed = 0, proved = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    PartialWrites kernel(seed);
    std::string text = kernel.text();
    if (text.find("= T[") == std::string::npos) continue;
    Function function = with_output(8, text);
    Ints data = kernel.data();
    std::string before = error_of([&] { interpreted(function, data); });
    bool reads_unwritten = before.find("uninitialised") != std::string::npos;
    if (!reads_unwritten && before != "no error") continue;

    Function cleared = after("clear-allocations", function);
    ASSERT_THAT(error_of([&] { interpreted(cleared, data); }), Not(HasSubstr("uninitialised")))
        << "seed " << seed << "\n"
        << to_string(function);
    needed += reads_unwritten;
    proved += &cleared.body() == &function.body();
  }
  EXPECT_GT(needed, 100);
  EXPECT_GT(proved, 100);
}

TEST(ClearAllocations, ProvesThousandsOfUnrolledAccesses) {
  auto kernel = [](int rows_written) {
    std::string lines = "launch threads(t in 4) { shared S: i64[4096]\n";
    for (int k = 0; k < rows_written; ++k) lines += concat("store S[add(t, ", 4 * k, ")] = 1\n");
    for (int k = 0; k < 4096; ++k) lines += concat("load v", k, " = S[", k, "]\n");
    return with_output(1, lines + "}");
  };
  EXPECT_FALSE(is_cleared(kernel(1024)));
  EXPECT_TRUE(is_cleared(kernel(1023)));
}

} // namespace
} // namespace heddle::ir
