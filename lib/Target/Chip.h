// What a chip can do and what it costs: the value behind a Target.
//
// Passes and emitters ask for a capability, a limit or a cost by name. They never ask which chip
// they have. docs/internals/targets.md says how to add a chip, a family or a capability.
#pragma once

#include "Support/Limits.h"
#include "Target/Choices.h"
#include "heddle/Support/Target.h"

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace heddle::detail {

/// The chips that share an instruction set, and so a back end and a driver. A family is identified
/// by its address.
struct Family {
  /// What a target's name has before the colon.
  std::string_view prefix;
  /// True if launches run on a device, apart from the host's code.
  bool is_gpu;
  /// The chips that Target::parse knows. GPUs are listed from the oldest to the newest.
  std::span<const Chip> chips = {};
};

/// Heddle's own families, and then those that were added.
HEDDLE_API std::span<const Family *const> families();
/// Lets Target::parse find the chips of a family that is defined outside this library. Call it
/// before a second thread uses Heddle.
HEDDLE_API void add_family(const Family &);

/// The instructions that a chip has. Where one is absent, the compiler emits a longer sequence
/// that gives the same result.
struct Capabilities {
  bool fma = false;                 ///< Fused multiply-add.
  bool rounding = false;            ///< floor, ceil, trunc and round to even.
  bool ieee_min_max = false;        ///< A float min and max that propagate NaN and order the zeros.
  bool quick_exp2 = false;          ///< An approximate exp2 of an f32, which fast_math may use.
  bool f16 = false;                 ///< Conversions between f16 and f32.
  bool bf16 = false;                ///< Conversions between bf16 and f32 that keep subnormals.
  bool short_compares = false;      ///< Comparisons of those of f16 and bf16 that it converts.
  bool i64_to_float = false;        ///< Conversion of a vector of 64-bit integers to floats.
  bool gathers = false;             ///< Of 32-bit and 64-bit elements.
  bool scatters = false;            ///< Likewise.
  bool permutes = false;            ///< Likewise, by an order that is known only at run time.
  bool byte_permutes = false;       ///< The same for bytes, within each 16 of them.
  bool two_source_permutes = false; ///< Any shuffle of two registers' 16-bit or wider elements.
  bool masked_moves = false;        ///< Masked loads and stores of 32-bit and 64-bit elements.
  bool narrow_masked_moves = false; ///< The same for 8-bit and 16-bit elements.
  /// Without mask registers, a mask is an integer vector of zeros and minus ones.
  bool mask_registers = false;
  /// A barrier can take a condition from each thread, and tell whether any was true.
  bool barrier_votes = false;
  /// A GPU has warps of `warp_size` lanes, with shuffles and ballots.
  bool warps = true;
  /// A warp is a run of the block's thread numbers, also if the block has several dimensions.
  bool warps_span_rows = true;
  /// The device is a CPU, which runs a block as loops over its axes and vectorises that over x.
  bool loops_over_threads = false;
};

/// A launch that exceeds one of these is refused. The defaults are those of the language.
struct LaunchLimits {
  /// The greatest extents, by Axis.
  std::array<int64_t, 6> extents = {max_blocks,        max_blocks,        max_blocks,
                                    max_block_threads, max_block_threads, max_block_threads};
  int64_t block_threads = max_block_threads;
  /// Blocks times threads, along each of x, y and z. 0 if there is no such limit.
  int64_t threads_along_axis = 0;
  int64_t shared_bytes = max_shared_bytes;
  /// A kernel with more shared memory than this must ask for it when it is launched.
  int64_t static_shared_bytes = max_shared_bytes;
  /// The number of a kernel's parameters, of up to 8 bytes each.
  int64_t parameters = INT64_MAX;
  int64_t arrays = INT64_MAX; ///< How many of them may be a kernel's arrays.
};

/// The reciprocal throughputs of a CPU's instructions, in tenths of a cycle. Those of vectors are
/// for whole registers. The defaults lean to the slowest of the common chips, so that a choice made
/// by them is never far from the best.
struct Timings {
  int64_t scalar_op = 3;
  int64_t vector_op = 4;
  int64_t load = 5;
  int64_t store = 10;
  int64_t masked_load = 15;
  /// Chips differ twelvefold, and avoiding it is slow too, so this is near their geometric mean.
  int64_t masked_store = 40;
  int64_t shuffle = 10; ///< Within each 128 bits.
  int64_t permute = 15; ///< Across the register.
  /// A gather costs `gather + lanes * gather_lane`, and a scatter likewise.
  int64_t gather = 200;
  int64_t gather_lane = 10;
  int64_t scatter = 100;
  int64_t scatter_lane = 40;
  int64_t lane_load = 7;   ///< Loading one element into a lane.
  int64_t lane_store = 10; ///< Storing one from a lane.
  int64_t lane_move = 6;   ///< Moving 64 bits of a vector to a general register.
};

/// Figures that steer the compiler's choices.
struct Costs {
  int64_t cache_line_bytes = 64;
  /// An array of this size leaves the cache before anyone comes back to it.
  int64_t cache_bytes = 32 << 20;
  /// A prefetch this far ahead hides the latency of memory.
  int64_t prefetch_distance_bytes = 2 << 10;
  int64_t branch_miss_cycles = 20;
  /// The most that one thread of a launch loads or stores in one instruction.
  int64_t widest_access_bytes = 16;
  /// The 32-bit registers that one thread may spend on one fragment: about half of those it has.
  int64_t fragment_registers = 128;
  /// A GPU thread's budget for private arrays. The driver reserves a stack for every thread that
  /// the chip can hold, whatever the size of the grid.
  int64_t thread_stack_bytes = 4 << 10;
  /// A larger table is passed to a kernel as an array. In some code formats a table is text, which
  /// both we and the driver are slow to translate.
  int64_t table_bytes_in_code = 16 << 10;
  Timings timings = {};
  /// The planners take these wherever they apply, whatever they cost. Only tests set any.
  ChoiceSet forced = {};
};

/// What compiled code needs of the device that loads it. Artifacts store this.
struct Requirements {
  std::string target; ///< The name of the target that it was compiled for.
  int level = 0;      ///< As in Chip.
  std::vector<std::string> extensions;
};

/// A Target points to its chip, and the back ends cache by that address. So a chip must not move,
/// change or be destroyed once it has been used.
struct HEDDLE_API Chip {
  const Family *family;
  std::string_view name; ///< As its family's tools spell it. Empty for the host, or an only chip.

  /// The level of the CPU's architecture that the host's code may use. It includes all lower
  /// levels. A GPU's host code keeps to level 0.
  int level = 0;
  /// A CPU's instructions beyond its level, or the optional features of a GPU.
  std::span<const std::string_view> extensions = {};

  int vector_bits = 128;
  int vector_registers = 16;
  int warp_size = min_warp_size; ///< A CPU can be asked for another.
  Capabilities has = {};
  LaunchLimits limits = {};
  Costs costs = {};

  static const Chip &of(const Target &target) { return *target.chip_; }
  static std::optional<Target> find(std::string_view target_name);
  /// Every chip that has a name, family by family.
  static std::vector<const Chip *> all();
  /// Every name that `find` knows, for messages.
  static std::string all_names();

  Target target() const { return Target(*this); }
  bool is_gpu() const { return family->is_gpu; }
  bool has_extension(std::string_view) const;
  bool can_permute(int element_bits) const { return has.permutes && element_bits >= 32; }
  /// The CPU that the host's code is compiled for: this chip, unless it is a GPU.
  const Chip &host() const;

  /// What code needs that uses all of this chip.
  Requirements requirements() const;
  /// Nothing if this chip can run such code. Otherwise the reason, as a clause for a message.
  std::optional<std::string> why_cannot_run(const Requirements &) const;
  bool runs_on(const Chip &other) const { return !other.why_cannot_run(requirements()); }
  /// The name of `level`, for messages.
  std::string level_name() const;

  /// Bytes that differ between any two chips that may get different code, for cache keys.
  std::string fingerprint() const;
};

} // namespace heddle::detail

namespace heddle {
using detail::Chip;
using detail::Family;
using detail::Timings;
} // namespace heddle
