// Ways around faults in LLVM 22's NVPTX back end, and in the ptxas of CUDA 13.0, which the driver
// runs on our PTX. The table is at the end. The reproducer of the row NAME is
// test/Workarounds/Nvptx/NAME*.ir.
//
// A report "llvm#N" is at https://github.com/llvm/llvm-project/issues/N, and "FuzzX mN" is under
// https://github.com/SemiAnalysisAI/FuzzX/tree/HEAD/ptx/known-miscompiles.
#include "Backends/Llvm/Nvptx/Nvptx.h"
#include "Support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/FormatVariadic.h>

namespace heddle::codegen {
namespace {

void forget_that_sign_shifts_fit(llvm::Function &function, const Chip &) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction &shift : llvm::instructions(function))
    if (match(&shift, m_Shl(m_Value(), m_SpecificInt(shift.getType()->getScalarSizeInBits() - 1))))
      shift.setHasNoSignedWrap(false);
}

// The rest rewrite the finished PTX, because LLVM would fold their results back.

/// A line of PTX that works on integers or bits, such as `mul.hi.s32 %r1, %r2, 7;`.
struct PtxInstruction {
  llvm::StringRef name; ///< Without the type: "mul.hi".
  char kind = 0;        ///< 's', 'u' or 'b'.
  int bits = 0;
  llvm::SmallVector<llvm::StringRef, 4> operands; ///< The result is first.

  static std::optional<PtxInstruction> parse(llvm::StringRef line) {
    if (!line.consume_front("\t") || !line.consume_back(";")) return std::nullopt;
    auto [opcode, list] = llvm::getToken(line);
    auto [name, type] = opcode.rsplit('.');
    PtxInstruction result{name};
    if (type.find_first_of("sub") != 0 || !llvm::to_integer(type.drop_front(), result.bits, 10))
      return std::nullopt;
    result.kind = type.front();
    list.trim().split(result.operands, ", ");
    return result;
  }

  /// In the pattern, {0} is the kind and {1} the bits. {2} is the result, and {3} and {4} are the
  /// first and last sources. The text gets a scope of its own, so it may declare registers.
  std::string expand(const std::string &pattern) const {
    return "{ " +
           llvm::formatv(false, pattern.c_str(), kind, bits, operands[0], operands[1],
                         operands.back())
               .str() +
           " }";
  }
};

/// Replaces each instruction for which `replacement` gives any text.
void replace_instructions(std::string &ptx,
                          llvm::function_ref<std::string(const PtxInstruction &)> replacement) {
  std::string result;
  result.reserve(ptx.size());
  for (llvm::StringRef line : llvm::split(llvm::StringRef(ptx).rtrim('\n'), '\n')) {
    std::optional<PtxInstruction> instruction = PtxInstruction::parse(line);
    if (std::string text = instruction ? replacement(*instruction) : ""; !text.empty())
      result.append("\t").append(text);
    else
      result.append(line);
    result.push_back('\n');
  }
  ptx = std::move(result);
}

/// ptxas would turn `sub 0, x` and `mul x, -1` into a negation again.
void negate_by_complement(std::string &ptx, const Chip &) {
  replace_instructions(ptx, [](const PtxInstruction &old) {
    // The minuend may prove to be 0, as it does when ptxas unrolls a loop that counts down from 0.
    if (old.name == "sub" && old.bits == 16)
      return old.expand(".reg .b16 %negated; not.b16 %negated, {4}; add.s16 %negated, %negated, 1; "
                        "add.s16 {2}, {3}, %negated;");
    return old.name == "neg" ? old.expand("not.b{1} {2}, {3}; add.s{1} {2}, {2}, 1;") : "";
  });
}

void expand_abs(std::string &ptx, const Chip &) {
  replace_instructions(ptx, [](const PtxInstruction &old) {
    return old.name == "abs" ? old.expand(".reg .b{1} %sign; shr.s{1} %sign, {3}, {1} - 1; "
                                          "xor.b{1} {2}, {3}, %sign; sub.s{1} {2}, {2}, %sign;")
                             : "";
  });
}

void widen_short_extremes(std::string &ptx, const Chip &) {
  replace_instructions(ptx, [](const PtxInstruction &old) -> std::string {
    if (old.bits != 16 || (old.name != "min" && old.name != "max")) return "";
    return old.expand(concat(".reg .b32 %x, %y; cvt.{0}32.{0}16 %x, {3}; cvt.{0}32.{0}16 %y, {4}; ",
                             old.name.str(), ".{0}32 %x, %x, %y; cvt.u16.u32 {2}, %x;"));
  });
}

void take_high_halves_of_wide_products(std::string &ptx, const Chip &) {
  replace_instructions(ptx, [](const PtxInstruction &old) {
    return old.name == "mul.hi" && old.bits == 32
               ? old.expand(".reg .b64 %wide; mul.wide.{0}32 %wide, {3}, {4}; "
                            "mov.b64 {{_, {2}}, %wide;")
               : "";
  });
}

/// The predicates that a branch tests, or that go into another predicate.
llvm::StringSet<> branch_predicates(llvm::StringRef ptx) {
  llvm::StringSet<> predicates;
  for (llvm::StringRef line : llvm::split(ptx, '\n')) {
    if (!line.starts_with("\t@") && !llvm::getToken(line).first.ends_with(".pred")) continue;
    llvm::SmallVector<llvm::StringRef, 4> words;
    llvm::SplitString(line, words, "\t @!,;");
    predicates.insert_range(words);
  }
  return predicates;
}

/// ptxas learns nothing about `x` from an ordering of `x ^ y`. Where `y` is 0, this costs nothing.
void branch_on_differences(std::string &ptx, const Chip &) {
  llvm::StringSet<> predicates = branch_predicates(ptx);
  replace_instructions(ptx, [&](const PtxInstruction &old) -> std::string {
    if ((old.name != "setp.eq" && old.name != "setp.ne") || !predicates.contains(old.operands[0]))
      return "";
    return old.expand(concat(".reg .b{1} %difference; xor.b{1} %difference, {3}, {4}; ",
                             old.name == "setp.eq" ? "setp.lt" : "setp.ge",
                             ".u{1} {2}, %difference, 1;"));
  });
}

/// True if the instruction moves a constant that has `word` as either of its 32-bit halves.
bool moves_word(const PtxInstruction &move, uint32_t word) {
  if (move.name != "mov" || move.bits < 32) return false;
  llvm::StringRef text = move.operands.back();
  uint64_t constant = 0;
  bool is_float = text.consume_front("0f") || text.consume_front("0d");
  bool is_negative = text.consume_front("-");
  if (!llvm::to_integer(text, constant, is_float ? 16 : 0)) return false;
  if (is_negative) constant = -constant;
  return llvm::Lo_32(constant) == word || (move.bits == 64 && llvm::Hi_32(constant) == word);
}

/// Combines each such constant with a zero that ptxas cannot know, since the host could change it.
void hide_float_ones(std::string &ptx, const Chip &) {
  constexpr uint32_t float_one = 0x3f800000, all_ones = 0xffffffff;
  auto is_moved = [&](uint32_t word) {
    return llvm::any_of(llvm::split(ptx, '\n'), [&](llvm::StringRef line) {
      std::optional<PtxInstruction> instruction = PtxInstruction::parse(line);
      return instruction && moves_word(*instruction, word);
    });
  };
  if (!is_moved(float_one) || !is_moved(all_ones)) return;
  replace_instructions(ptx, [](const PtxInstruction &old) {
    return moves_word(old, float_one)
               ? old.expand("ld.const.b{1} {2}, [heddle_zero]; xor.b{1} {2}, {2}, {3};")
               : "";
  });
  ptx.insert(ptx.find('\n', ptx.find(".address_size")), "\n.visible .const .b64 heddle_zero = 0;");
}

} // namespace

std::span<const Workaround> nvptx_workarounds() {
  static constexpr Workaround table[] = {
      // LLVM turns `sext(x << 31)` into a signed product with 2^31, which is negative in 32 bits.
      // It does so only if the shift is known not to overflow. llvm#200924.
      {.name = "shift-into-sign", .rewrite_ir = forget_that_sign_shifts_fit},
      // LLVM turns `select(x < 0, x, 0)` into a minimum, which gives -0 for -0. llvm#93414.
      {.name = "select-of-zeros", .rewrite_ir = select_zeros_by_bits},
      // ptxas folds a negation into the instruction that uses it. A minimum or maximum of three
      // then drops it, and a 16-bit one is done in 32 bits, where -32768 does not wrap.
      // https://github.com/pytorch/pytorch/issues/190973, llvm#160482, FuzzX m003, m009 and m060.
      {.name = "negation", .rewrite_assembly = negate_by_complement},
      // ptxas assumes that `abs` gives no negative number, but it does for the lowest of each type.
      // FuzzX m057.
      {.name = "abs-of-lowest", .rewrite_assembly = expand_abs},
      // ptxas gives a 16-bit minimum to an instruction that works on two halves. A comparison with
      // the result is merged into it, and both halves then write that one predicate.
      // FuzzX m058, m059 and m064.
      {.name = "short-extreme", .rewrite_assembly = widen_short_extremes},
      // When ptxas deletes a loop that adds the same `mul.hi` each time, it keeps only a few of the
      // additions. FuzzX m004.
      {.name = "high-product-sum", .rewrite_assembly = take_high_halves_of_wide_products},
      // In a branch where `x` equals a constant, ptxas puts the constant in place of `~x`, and its
      // low half in place of the high one. FuzzX m006, m030, m031, m033, m035 and m039.
      {.name = "known-equal", .rewrite_assembly = branch_on_differences},
      // Where control flow joins, ptxas takes the bits of 1.0f and a word of ones for one value.
      // FuzzX m085.
      {.name = "one-or-all-ones", .rewrite_assembly = hide_float_ones},
  };
  return table;
}

} // namespace heddle::codegen
