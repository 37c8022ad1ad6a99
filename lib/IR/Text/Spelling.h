// The words and literals of the text form, which the printer and the parser share.
#pragma once

#include "IR/Interface.h"
#include "IR/Loops.h"
#include "Support/Scalars.h"

#include <string_view>

namespace heddle::ir {

/// The number on the version line.
inline constexpr int text_version = 1;

template <class T> struct Keyword {
  std::string_view word;
  T value;
};

inline constexpr Keyword<Layout> layout_keywords[] = {
    {"dense", Layout::Dense}, {"rows", Layout::Rows}, {"strided", Layout::Strided}};
inline constexpr Keyword<Scope> scope_keywords[] = {{"global", Scope::Global},
                                                    {"shared", Scope::Shared},
                                                    {"shared_dyn", Scope::SharedDyn},
                                                    {"local", Scope::Local},
                                                    {"fragment", Scope::Fragment}};
inline constexpr Keyword<BarrierKind> barrier_keywords[] = {{"barrier", BarrierKind::Plain},
                                                            {"begin_tile", BarrierKind::BeginTile},
                                                            {"end_tile", BarrierKind::EndTile}};
inline constexpr Keyword<Loop> loop_keywords[] = {{"parallel", Loop::Parallel},
                                                  {"vectorize", Loop::Vectorize},
                                                  {"unroll", Loop::Unroll},
                                                  {"grid", grid_loop}};
inline constexpr Keyword<AtomicOp> atomic_keywords[] = {
    {"load", AtomicOp::Load},
    {"exchange", AtomicOp::Exchange},
    {"compare_exchange", AtomicOp::CompareExchange},
    {"add", AtomicOp::Add},
    {"min", AtomicOp::Min},
    {"max", AtomicOp::Max},
    {"and", AtomicOp::And},
    {"or", AtomicOp::Or},
    {"xor", AtomicOp::Xor}};
inline constexpr Keyword<WarpOp> warp_keywords[] = {
    {"ballot", WarpOp::Ballot},          {"shuffle", WarpOp::Shuffle},
    {"shuffle_up", WarpOp::ShuffleUp},   {"shuffle_down", WarpOp::ShuffleDown},
    {"shuffle_xor", WarpOp::ShuffleXor}, {"reduce", WarpOp::Reduce}};
/// A launch's two lists of three axes, each with its first.
inline constexpr Keyword<Axis> axes_keywords[] = {{"blocks", Axis::BlockX},
                                                  {"threads", Axis::ThreadX}};

template <class T, size_t N>
constexpr std::string_view word_for(const Keyword<T> (&keywords)[N], T value) {
  for (const Keyword<T> &keyword : keywords)
    if (keyword.value == value) return keyword.word;
  return {};
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
constexpr bool continues_word(char c) { return starts_word(c) || is_digit(c); }

/// The name itself if it reads as one, or else in double quotes.
std::string spell_name(std::string_view);

/// "f32", "f32x8".
std::optional<Type> read_type(std::string_view);

/// A constant's value without its type. `read_literal` gives back the same bits.
std::string spell_literal(DType, Bits);
/// Nothing if the text is not a value of that type.
std::optional<Bits> read_literal(DType, std::string_view);

} // namespace heddle::ir
