// What the lit tests in test/IR cannot show: the limits, and functions that no text describes.
#include "Support/Text.h"
#include "Errors.h"
#include "IR/DeadCode.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Text/Parse.h"
#include "IR/Text/Print.h"
#include "IR/Text/Spelling.h"
#include "IR/Verify/Verify.h"
#include "SmallStack.h"

#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <sys/mman.h>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace heddle::ir {
namespace {

/// The body begins on line 3.
std::string text_of(std::string_view body) {
  return concat("heddle 1\nfunction f { output C: i64\n", body, "}");
}

std::string error_in(std::string_view body) {
  return error_of([&] { parse(text_of(body), "f.ir"); });
}

std::string repeated(std::string_view piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

Function function_of(Block body) { return {std::make_shared<Interface>(), std::move(body)}; }

Function read_back(const Function &function) {
  std::string text = to_string(function);
  Function again = parse(text);
  EXPECT_TRUE(to_string(again) == text);
  return again;
}

std::string negations(int depth) { return repeated("neg(", depth) + "1" + repeated(")", depth); }

/// `rounds` abbreviations, each of which uses the last one twice.
std::string squarings(int rounds) {
  std::string body = "$0 = 3\n";
  for (int i = 0; i < rounds; ++i) body += concat('$', i + 1, " = mul($", i, ", $", i, ")\n");
  return concat(body, "store C = $", rounds);
}

TEST(Limits, TheDeepestFunctionNeedsNoLargeStack) {
  for (const char *opening : {"if true {", "if true {} else {", "loop {", "for i.# in 0..2 {",
                              "task a.#..b.# of 2 grain 1 {"})
    for (const std::string &innermost : {"store C = " + negations(max_depth), squarings(max_depth)})
      on_small_stack([&] {
        std::string body;
        for (int level = 0; level < max_block_depth; ++level)
          for (char c : std::string_view(opening)) body += c == '#' ? concat(level) : concat(c);
        Function function = parse(text_of(body + innermost + repeated("}", max_block_depth)));
        EXPECT_EQ(drop_dead_code(clone(read_back(function).body())).size(), 1u);
      });
}

TEST(Limits, OneLevelMoreIsRefusedWhereItBegins) {
  const char *too_deep = "error: this expression is more than 256 operations deep; bind a part "
                         "with let";
  EXPECT_EQ(error_in(squarings(257)), concat("f.ir:260:8: ", too_deep));
  for (int excess : {1, 100'000})
    on_small_stack([&] {
      EXPECT_EQ(error_in("let a =" + negations(256 + excess)), concat("f.ir:3:1032: ", too_deep));
      EXPECT_EQ(error_in(repeated("loop {\n", 640 + excess) + repeated("}", 640 + excess)),
                "f.ir:643:6: error: blocks are nested more than 640 deep");
    });
}

TEST(Limits, TooLongATextIsRefusedUnread) {
  size_t size = max_text_bytes + 1;
  void *pages = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  EXPECT_EQ(error_of([&] { parse({static_cast<const char *>(pages), size}); }),
            "<text>:1: error: the text is longer than the limit of 268435456 bytes");
  munmap(pages, size);
}

TEST(Text, ALongChainOfNamesakesNeedsNoLargeStack) {
  on_small_stack([] {
    Block body;
    Expr last = index_constant(1);
    for (int i = 0; i < 100'000; ++i) {
      Expr next = make_variable("e", i64);
      body.emplace_back(Let{next, -std::exchange(last, next)}, Location());
    }
    Function again = read_back(function_of(body));
    ASSERT_EQ(again.body().size(), body.size());
    EXPECT_TRUE(again.body().back().get<Let>().value[0] ==
                again.body()[99'998].get<Let>().variable);
  });
}

TEST(Text, EveryByteMayStandInAName) {
  Block body;
  for (int byte = 0; byte < 256; ++byte)
    for (const std::string &name : {concat(char(byte)), concat('a', char(byte), '1')})
      body.emplace_back(Let{make_variable(name, i64), index_constant(0)}, Location());
  Function again = read_back(function_of(body));
  for (size_t i = 0; i < body.size(); ++i)
    EXPECT_EQ(again.body()[i].get<Let>().variable.name(), body[i].get<Let>().variable.name());
}

TEST(Text, EveryConstantKeepsItsBits) {
  std::mt19937_64 random(1);
  for (DType type : all_dtypes)
    for (int i = 0; i < 2000; ++i) {
      // The shift and the complement reach subnormals and NaNs.
      Bits raw = random();
      raw >>= random() % 64;
      Bits value = wrap(type, i % 2 ? raw : ~raw);
      ASSERT_EQ(read_literal(type, spell_literal(type, value)), value) << to_string(type);
    }
}

TEST(Text, AStatementIsLocatedInTheText) {
  Function function = parse(text_of("\n  loop {\n\tbreak }"), "f.ir");
  EXPECT_EQ(to_string(function.body()[0].location()), "f.ir:4:3");
  EXPECT_EQ(to_string(function.body()[0].get<While>().body[0].location()), "f.ir:5:2");
}

TEST(Text, AnExpressionInAMessageIsCutShort) {
  Expr e = make_variable("x", f32);
  for (int round = 0; round < 200; ++round) e = e * e;
  EXPECT_EQ(to_string(e), repeated("mul(", 18) + "...");
}

std::string lit_test(const char *name) {
  std::ifstream file(concat(HEDDLE_LIT_TESTS, '/', name));
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(Text, ALitTestShowsEveryOperation) {
  std::string text = lit_test("IR/operations.ir");
  for (const OpInfo &row : all_ops()) {
    std::string head = concat(row.name, row.names_its_type() ? '<' : '(');
    EXPECT_TRUE(text.find(' ' + head) != text.npos || text.find('(' + head) != text.npos) << head;
  }
}

TEST(Text, DamagedTextKeepsTheFuzzersPromises) {
  std::string whole = lit_test("IR/round-trip.ir");
  ASSERT_FALSE(whole.empty());
  auto check = [](const std::string &text) {
    const auto *data = reinterpret_cast<const uint8_t *>(text.data());
    EXPECT_NO_THROW(LLVMFuzzerTestOneInput(data, text.size())) << text;
  };
  for (size_t i = 0; i < whole.size(); ++i) {
    check(whole.substr(0, i));
    check(std::string(whole).erase(i, 1));
  }
}

template <class... Nodes> std::string fault_in(Nodes... nodes) {
  int line = 0;
  Block body = {Stmt(std::move(nodes), Location("k.cpp", ++line))...};
  return error_of([&] { verify(function_of(body)); });
}

TEST(Verify, FindsWhatOnlyAPassCouldGetWrong) {
  Expr one = index_constant(1), a = make_variable("a", i64), b = make_variable("b", i64);
  Memory cell = make_memory("x", i64, 0);
  Allocate allocate{cell, Scope::Local};
  EXPECT_EQ(fault_in(Let{a, one}, Let{a, one}), "k.cpp:2: error: 'a' is declared twice");
  EXPECT_EQ(fault_in(Let{a, b + 1}), "k.cpp:1: error: 'b' is used but not declared");
  EXPECT_EQ(fault_in(Let{one, one}), "k.cpp:1: error: only a variable can be bound");
  EXPECT_EQ(fault_in(Let{a, {}}), "k.cpp:1: error: an expression is missing");
  EXPECT_EQ(fault_in(Let{a, make_operation(Op::Lt, i64, {one, one})}),
            "k.cpp:1: error: lt of i64 cannot give i64");
  EXPECT_EQ(fault_in(allocate, allocate), "k.cpp:2: error: 'x' is declared twice");
  EXPECT_EQ(fault_in(Load{a, cell}), "k.cpp:1: error: 'x' is used but not declared");
  EXPECT_EQ(fault_in(Load{a, {}}), "k.cpp:1: error: a memory is missing");
  EXPECT_EQ(fault_in(Allocate{cell, Scope::Local, {one}}), "k.cpp:1: error: 'x' has rank 0, not 1");
  EXPECT_EQ(fault_in(Scoped{{Stmt(allocate, {})}}, Load{a, cell}),
            "k.cpp:2: error: 'x' is used after the block that declares it");
}

TEST(Verify, HoldsAPassToTheLimits) {
  Expr deep = index_constant(1);
  while (deep.depth() <= max_depth) deep = make_operation(Op::Neg, i64, {deep});
  EXPECT_EQ(fault_in(Let{make_variable("a", i64), deep}),
            "k.cpp:1: error: an expression is 257 operations deep; the limit is 256");

  Scoped nest;
  for (int level = 0; level < max_block_depth; ++level) nest = {{Stmt(nest, {"k.cpp", 9})}};
  EXPECT_EQ(fault_in(nest), "k.cpp:9: error: blocks are nested more than 640 deep");
}

} // namespace
} // namespace heddle::ir
