#pragma once

#include "Runtime/Artifact/Compiled.h"
#include "heddle/Compiler/Compile.h"

#include <map>

namespace heddle::detail {

/// Numbers a function's distinct source locations. The cache stores only the numbers, so a kernel
/// that is built again at other lines is still a hit, and its errors name the new lines.
class LocationTable {
public:
  explicit LocationTable(const Function &);

  /// The number of each location that the function has, in order.
  const std::vector<int> &pattern() const { return pattern_; }
  const std::vector<Location> &distinct() const { return distinct_; }
  /// These replace each location with its number, and each number with its location.
  void take_out_of(Compiled &) const;
  void put_into(Compiled &) const;

private:
  using Name = std::tuple<int, int, std::string_view>;
  static Name name_of(const Location &at) { return {at.line(), at.column(), at.file()}; }

  std::vector<Location> distinct_;
  std::map<Name, int> numbers_;
  std::vector<int> pattern_;
};

/// A digest, in hexadecimal, of all that the code depends on.
std::string cache_key(const Function &, const LocationTable &, const Target &,
                      const CompileOptions &);
inline constexpr size_t cache_key_length = 64;

} // namespace heddle::detail
