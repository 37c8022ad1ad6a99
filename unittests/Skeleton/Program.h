// The skeleton's code format, which its back end writes and its driver runs.
//
// An image is text. Each kernel is a line with its symbol, a line for each instruction, and an
// empty line. An instruction is a name and three integers, and works on 64-bit registers. Registers
// 0 to 5 start as the thread's coordinates, by Axis, and the next ones as the kernel's parameters.
//
//   constant R BITS 0        R = BITS
//   OP.TYPE R A B            R = OP(A, B), for one of the `operations` below
//   load.f32 R P I           R = element I of the array that is parameter number P
//   store.f32 R P I          that element = R
//   unless R COUNT 0         skips COUNT instructions if R is 0
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace heddle::skeleton {

inline constexpr uint64_t first_parameter_register = 6;

using Operation = uint64_t (*)(uint64_t, uint64_t);
inline const std::map<std::string_view, Operation> operations = {
    {"add.i64", [](uint64_t a, uint64_t b) { return a + b; }},
    {"mul.i64", [](uint64_t a, uint64_t b) { return a * b; }},
    {"shl.i64", [](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; }},
    {"lt.i64", [](uint64_t a, uint64_t b) -> uint64_t { return int64_t(a) < int64_t(b); }},
    {"add.f32",
     [](uint64_t a, uint64_t b) -> uint64_t {
       float sum = std::bit_cast<float>(uint32_t(a)) + std::bit_cast<float>(uint32_t(b));
       return std::bit_cast<uint32_t>(sum);
     }},
};

/// A kernel knows no addresses. An array is a buffer, and an offset into it.
struct Argument {
  uint64_t word; ///< A scalar's bits, or an array's offset in bytes.
  std::span<std::byte> buffer = {};
};

/// Runs each thread of the grid in turn. An access outside its buffer is an Error.
void run_kernel(std::string_view image, std::string_view symbol,
                std::span<const int64_t, 6> extents, std::span<const Argument>);

} // namespace heddle::skeleton
