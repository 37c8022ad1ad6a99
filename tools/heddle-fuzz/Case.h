// A kernel and some calls of it, and their form as a lit test.
#pragma once

#include "ChipVariant.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"
#include "heddle/IR/Function.h"

namespace heddle::fuzz {

/// A loop kernel has no launch, and only a tile kernel has tile operations. A vector kernel
/// is a loop kernel of the shapes that the CPU's planners treat specially.
enum class Kernels { Loops, Threads, Tiles, Vectors };
inline constexpr std::string_view kernels_names[] = {"loops", "threads", "tiles", "vectors"};

/// Which of the generated kernels get accesses that may be out of bounds.
enum class BadIndices { None, Some, All };

/// The pass after which an access out of bounds is defined.
inline constexpr std::string_view bounds_pass = "check-bounds";

struct Argument {
  std::vector<int64_t> shape, strides;
  /// Of the elements in row-major order, repeated as often as needed. A boolean is any byte.
  std::vector<Bits> values;
  /// False if it ends at one.
  bool begins_at_guard = false;
};

struct Call {
  std::vector<Argument> arguments; ///< One a parameter.
  /// Too much work to interpret after every pass.
  bool is_long = false;
};

struct Case {
  Function function;
  /// The same kernel, with each operand hidden from the builder's folding.
  std::optional<Function> unfolded;
  bool contract = true;
  bool insert_barriers = true;
  int warp_size = min_warp_size;
  /// How many of its accesses may be out of bounds, at most.
  int risky_accesses = 0;
  /// Passes to try beside the pipeline, separated by commas.
  std::string passes;
  /// A CPU to try beside the device.
  std::optional<ChipVariant> chip;
  std::vector<Call> calls;
};

/// The text form, and comments that hold the rest. `unfolded` is left out.
std::string to_string(const Case &);
/// Text that is no such case is an Error.
Case parse_case(std::string_view text, std::string_view file_name);

} // namespace heddle::fuzz
