// What the interpreter makes of outlined kernels.
#include "Interpreter/Run.h"
#include "Support/DeviceLog.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

namespace heddle {
namespace {

/// A kernel of 4 threads `t`, which takes `out`.
std::string kernel_text(const std::string &signature, const std::string &body) {
  return "launch threads(t in 4) kernel {\n bounds [1, 1, 1, 4, 1, 1]\n"
         "array out: i64 strides [1]\n" +
         signature + "\n} body {\n" + body + "\n}";
}

TEST(Kernels, AWideAccessIsOneAccessForEachElement) {
  EXPECT_EQ(output_of(8, kernel_text("", "let i = mul(t, 2)\n wide store out[i] = t, 9\n"
                                         "wide load a, b = out[i]\n store out[i] = sub(b, a)")),
            (Ints{9, 9, 8, 9, 7, 9, 6, 9}));
  EXPECT_EQ(headline(kernel_text("", "wide load a, b = out[7]")),
            "the read of element [8] of 'out' is out of bounds: the shape is {8}, so the index "
            "must be from 0 to 7");
}

TEST(Kernels, AnExitLeavesEveryLoop) {
  EXPECT_EQ(output_of(4, kernel_text("log log, first, ticket",
                                     "for i in 0..3 { loop { if eq(t, i) { exit }\n break } }\n"
                                     "store out[t] = 1")),
            (Ints{0, 0, 0, 1}));
}

TEST(Kernels, TheLogNamesTheFailure) {
  auto failing = [](const char *site) {
    return headline(kernel_text(
        "log log, first, ticket\n site \"one\"\n site \"two\"",
        concat("store log[", detail::DeviceLog::failure, "] = add(first, ", site, ")")));
  };
  EXPECT_EQ(failing("1"), "two");
  EXPECT_EQ(failing("2"), "the kernel's log names a site that the kernel lacks");
}

TEST(Kernels, TheSharedLayoutIsChecked) {
  auto placed = [](const std::string &layout) {
    return headline(kernel_text("shared_bytes " + layout, "shared A: i32[2]\n shared B: i16[2]"));
  };
  EXPECT_EQ(placed("12 offsets [0, 8]"), "no error");
  EXPECT_EQ(placed("12 offsets [0, 6]"),
            "the shared array 'B' of 4 bytes at offset 6 overlaps another");
  EXPECT_EQ(placed("11 offsets [0, 8]"),
            "the shared array 'B' of 4 bytes at offset 8 lies outside the kernel's shared memory");
  EXPECT_EQ(placed("16 offsets [6, 0]"),
            "the shared array 'A' of 8 bytes at offset 6 is not aligned");
}

TEST(Kernels, TheBoundsAreChecked) {
  EXPECT_EQ(headline("launch blocks(b in 3) kernel { bounds [2, 1, 1, 1, 1, 1] } body {}"),
            "the extent of BlockX is 3, which is over the kernel's bound of 2");
}

TEST(Kernels, NarrowIndicesMustGiveAnOffsetThatFits) {
  auto store_to_row = [](const std::string &row) {
    return headline("launch kernel { bounds [1, 1, 1, 1, 1, 1] } body {\n"
                    "local T: u8[3, 1073741824]\n store T[i32(" +
                    row + "), i32(0)] = u8(1) }");
  };
  EXPECT_EQ(store_to_row("1"), "no error");
  EXPECT_EQ(store_to_row("2"), "the indices are i32, but the element's offset is 2147483648");
}

} // namespace
} // namespace heddle
