// Kernels that grow in one respect, as those do that a program builds from its users' queries.
#pragma once

#include "heddle/IR/Function.h"

#include <span>
#include <string_view>

namespace heddle::bench {

/// How a kernel goes over its rows.
enum class Setting { Vector, Serial, Threads };
inline constexpr Setting all_settings[] = {Setting::Vector, Setting::Serial, Setting::Threads};
std::string_view name_of(Setting);

/// The settings and the targets in which a shape is legal.
enum class Reach { Anywhere, OnlyThreads, OnlyLoops };

struct Draft;

struct Shape {
  std::string_view name;
  int size; ///< The benchmark measures it at this size, and at ten times this size.
  void (*grow)(Draft &, int size);
  Reach reach = Reach::Anywhere;

  bool suits(Setting) const;
  /// The kernel's arguments are an output u32[rows], an input u8[256 or more], and an output
  /// u8[rows, size]. `rows` is a multiple of 64.
  Function build(int size, Setting) const;
};

std::span<const Shape> all_shapes();

} // namespace heddle::bench
