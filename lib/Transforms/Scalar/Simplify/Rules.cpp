// What Fold.h, linear forms or ranges find is not repeated here. Each rule leaves fewer or cheaper
// operations, or the spelling that other rules look for.
#include "Transforms/Scalar/Simplify/Rules.h"

namespace heddle::ir {
namespace {

using enum TypeSet;

constexpr std::string_view has_sign = "lt(-1, 0)";
constexpr std::string_view power_of_two = "eq(popcount(c), 1)";

// clang-format off
constexpr Rule exact[] = {
    // Bits and masks
    {Bitwise,  "and(x, x)",                     "x"},
    {Bitwise,  "or(x, x)",                      "x"},
    {Bitwise,  "xor(x, x)",                     "0"},
    {Bitwise,  "xor(x, -1)",                    "not(x)"},
    {Bitwise,  "and(x, not(x))",                "0"},
    {Bitwise,  "or(x, not(x))",                 "-1"},
    {Bitwise,  "and(x, and(x, y))",             "and(x, y)"},
    {Bitwise,  "or(x, or(x, y))",               "or(x, y)"},
    {Bitwise,  "xor(x, xor(x, y))",             "y"},
    {Bitwise,  "and(x, or(x, y))",              "x"},
    {Bitwise,  "or(x, and(x, y))",              "x"},
    {Bitwise,  "and(x, not(and(x, y)))",        "and(x, not(y))"},
    {Integers, "and(and(x, c), d)",             "and(x, and(c, d))"},
    {Integers, "or(or(x, c), d)",               "or(x, or(c, d))"},
    {Integers, "xor(xor(x, c), d)",             "xor(x, xor(c, d))"},

    // Integer arithmetic
    {Integers, "sub(x, c)",                     "add(x, neg(c))"},
    {Integers, "rem(x, x)",                     "0"},
    {Integers, "sub(x, mul(div(x, c), c))",     "rem(x, c)", "lt(1, c)"},
    {Integers, "div(x, -1)",                    "neg(x)",                  has_sign},
    {Integers, "rotl(x, 0)",                    "x"},
    {Integers, "rotr(x, 0)",                    "x"},

    // Signs and extremes
    {Numbers,  "abs(abs(x))",                   "abs(x)",                  has_sign},
    {Numbers,  "abs(neg(x))",                   "abs(x)",                  has_sign},
    {All,      "min(x, x)",                     "x"},
    {All,      "max(x, x)",                     "x"},
    {All,      "min(x, min(x, y))",             "min(x, y)"},
    {All,      "max(x, max(x, y))",             "max(x, y)"},
    {Integers, "min(x, max(x, y))",             "x"},
    {Integers, "max(x, min(x, y))",             "x"},
    {Numbers,  "min(min(x, c), d)",             "min(x, min(c, d))"},
    {Numbers,  "max(max(x, c), d)",             "max(x, max(c, d))"},

    // Comparisons. With floats, a NaN fails both a test and its opposite.
    {All,      "not(eq(x, y))",                 "ne(x, y)"},
    {All,      "not(ne(x, y))",                 "eq(x, y)"},
    {Bitwise,  "not(lt(x, y))",                 "le(y, x)"},
    {Bitwise,  "not(le(x, y))",                 "lt(y, x)"},
    {Floats,   "lt(x, x)",                      "false"},
    {Booleans, "eq(p, true)",                   "p"},
    {Booleans, "eq(p, false)",                  "not(p)"},
    {Booleans, "ne(p, false)",                  "p"},
    {Booleans, "ne(p, true)",                   "not(p)"},
    {Numbers,  "ne(cast(p), 0)",                "p"},
    {Numbers,  "eq(cast(p), 0)",                "not(p)"},
    {Integers, "eq(add(x, c), d)",              "eq(x, sub(d, c))"},
    {Integers, "ne(add(x, c), d)",              "ne(x, sub(d, c))"},
    {Integers, "eq(sub(x, y), 0)",              "eq(x, y)"},
    {Integers, "ne(sub(x, y), 0)",              "ne(x, y)"},
    {Integers, "eq(rem(x, c), 0)",              "eq(and(x, sub(c, 1)), 0)", power_of_two},
    {Integers, "ne(rem(x, c), 0)",              "ne(and(x, sub(c, 1)), 0)", power_of_two},
    {Integers, "eq(and(x, c), c)",              "ne(and(x, c), 0)",         power_of_two},
    {Integers, "ne(and(x, c), c)",              "eq(and(x, c), 0)",         power_of_two},

    // Selects
    {All,      "select(p, x, x)",               "x"},
    {All,      "select(not(p), x, y)",          "select(p, y, x)"},
    {All,      "select(p, select(p, x, y), z)", "select(p, x, z)"},
    {All,      "select(p, x, select(p, y, z))", "select(p, x, z)"},
    {All,      "select(p, select(q, x, y), y)", "select(and(p, q), x, y)"},
    {All,      "select(p, x, select(q, x, y))", "select(or(p, q), x, y)"},
    {Booleans, "select(p, q, false)",           "and(p, q)"},
    {Booleans, "select(p, true, q)",            "or(p, q)"},
    {Booleans, "select(p, false, q)",           "and(not(p), q)"},
    {Booleans, "select(p, q, true)",            "or(not(p), q)"},
    {Integers, "select(lt(x, y), x, y)",        "min(x, y)"},
    {Integers, "select(le(x, y), x, y)",        "min(x, y)"},
    {Integers, "select(lt(x, y), y, x)",        "max(x, y)"},
    {Integers, "select(le(x, y), y, x)",        "max(x, y)"},
    {Booleans, "likely(likely(p))",             "likely(p)"},

    // Float arithmetic. It is -0 that adds nothing, since -0 + 0 is 0.
    {Floats,   "add(x, -0)",                    "x"},
    {Floats,   "sub(x, 0)",                     "x"},
    {Floats,   "mul(x, 1)",                     "x"},
    {Floats,   "neg(neg(x))",                   "x"},
    {Floats,   "add(x, neg(y))",                "sub(x, y)"},
    {Floats,   "sub(x, neg(y))",                "add(x, y)"},
    {Floats,   "mul(neg(x), neg(y))",           "mul(x, y)"},
    {Floats,   "mul(abs(x), abs(x))",           "mul(x, x)"},
    {Floats,   "fma(x, 1, y)",                  "add(x, y)"},
    {Floats,   "fma(x, y, -0)",                 "mul(x, y)"},
    {Floats,   "div(x, c)",                     "mul(x, div(1, c))",       "eq(fma(c, div(1, c), -1), 0)"},

    // A square root never falls as its operand rises, and is NaN below 0.
    {Floats,   "lt(sqrt(n), c)",                "lt(n, least_square(c))"},
    {Floats,   "le(sqrt(n), c)",                "le(n, greatest_square(c))"},
    {Floats,   "lt(sqrt(x), c)",                "and(le(0, x), lt(x, least_square(c)))"},
    {Floats,   "le(sqrt(x), c)",                "and(le(0, x), le(x, greatest_square(c)))"},
    {Floats,   "le(c, sqrt(x))",                "le(least_square(c), x)"},
    {Floats,   "lt(c, sqrt(x))",                "lt(greatest_square(c), x)", "le(0, c)"},
};

// No constant may overflow or vanish on the way, or isnan and isinf would see another result.
constexpr Rule fast_math[] = {
    {Floats,   "add(x, 0)",                     "x"},
    {Floats,   "fma(x, y, 0)",                  "mul(x, y)"},
    {Floats,   "add(add(x, c), d)",             "add(x, add(c, d))",       "lt(add(abs(c), abs(d)), 1e30)"},
    {Floats,   "mul(mul(x, c), d)",             "mul(x, mul(c, d))",       "and(lt(1e-30, abs(mul(c, d))), lt(abs(mul(c, d)), 1e30))"},
    {Floats,   "div(x, c)",                     "mul(x, div(1, c))",       "and(lt(1e-30, abs(c)), lt(abs(c), 1e30))"},
    {Floats,   "mul(sqrt(n), sqrt(n))",         "n"},
};
// clang-format on

} // namespace

std::span<const Rule> exact_rules() { return exact; }
std::span<const Rule> fast_math_rules() { return fast_math; }

} // namespace heddle::ir
