#include "Transforms/Pipeline.h"

#include "IR/BoundsChecks.h"
#include "IR/Effects.h"
#include "IR/Loops.h"
#include "IR/Sums.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Transforms/Waits/SpinLoops.h"

namespace heddle::ir {
namespace {

using enum Property;

template <Loop kind> bool is_loop_of(const Stmt &stmt) { return is_loop_with(stmt, kind); }
bool is_atomic(const Stmt &stmt) { return effects(stmt).atomic; }
bool is_convergent(const Stmt &stmt) { return effects(stmt).convergent; }

bool is_serial_loop(const Stmt &stmt) {
  return stmt.as<For>() && !is_independent(stmt.get<For>().kind);
}

bool is_loop_nest(const Stmt &stmt) {
  bool holds_loop = false;
  if (is_loop(stmt) || is_launch(stmt))
    for_each_block(stmt, [&](const Block &body) { holds_loop |= any_stmt(body, is_loop); });
  return holds_loop;
}

bool is_launch_with_loop(const Stmt &stmt) { return is_launch(stmt) && is_loop_nest(stmt); }

bool is_launch_with_side_effects(const Stmt &stmt) {
  return is_launch(stmt) && effects(stmt.get<Launch>().body).has_side_effects();
}

constexpr Pass passes[] = {
    {.name = "lower-intrin",
     .summary = "fuse products and expand the ops that back ends lack",
     .run = lower_intrin,
     .gives = {FusionSettled, IntrinsicsLowered}},
    {.name = "resolve-waits",
     .summary = "serialise or refuse code that spins for a write that a sibling makes later",
     .run = resolve_waits,
     .works_on = may_spin},
    {.name = "check-bounds",
     .summary = "make each access with a bad index fail the call",
     .run = check_bounds,
     .needs = {IntrinsicsLowered},
     .breaks = {GridsMade, WarpsLowered}},
    {.name = "version-loops",
     .summary = "copy a loop, without the bounds checks that a test before it settles",
     .run = version_loops,
     .works_on = is_bounds_check,
     .needs = {FusionSettled, NoTiles, Synchronized}},
    {.name = "promote-elements",
     .summary = "keep in a cell an element that a loop with bounds checks updates",
     .run = promote_elements,
     .works_on = is_bounds_check,
     .needs = {FusionSettled, NoTiles, Synchronized}},
    {.name = "merge-checks",
     .summary = "make one comparison of a while loop's test and a bounds check",
     .run = merge_checks,
     .works_on = is_bounds_check,
     .needs = {FusionSettled, NoTiles},
     .breaks = {WarpsLowered}},
    {.name = "amortize-checks",
     .summary = "unroll the tightest loops that still hold a bounds check",
     .run = amortize_checks,
     .works_on = is_bounds_check,
     .needs = {FusionSettled, NoTiles}},
    {.name = "clear-allocations",
     .summary = "zero the new memory that may be read before it is written",
     .run = clear_allocations,
     .needs = {FusionSettled},
     .breaks = {NoTiles, GridsMade}},
    {.name = "lower-tiles",
     .summary = "turn tile operations and the author's reducers into plain code",
     .run = lower_tiles,
     .works_on = needs_tile_lowering,
     .needs = {IntrinsicsLowered},
     .gives = {NoTiles},
     .breaks = {LaunchesChecked, Synchronized, GridsMade, SumsLowered, WarpsExist, WarpsInRows,
                WarpsLowered, NoLaunches, Outlined}},
    {.name = "make-grids",
     .summary = "move loops and serial code into launches, for a GPU",
     .run = make_grids,
     .needs = {IntrinsicsLowered, NoTiles, GpuCompatible},
     .gives = {GridsMade},
     .breaks = {LaunchesChecked, SumsLowered, WarpsExist, WarpsLowered, NoLaunches, Outlined}},
    {.name = "split-host",
     .summary = "check each launch against the limits, and pass it values",
     .run = split_host,
     .works_on = is_launch,
     .needs = {FusionSettled},
     .gives = {LaunchesChecked}},
    {.name = "lower-prefetch",
     .summary = "turn prefetches of boxes into prefetches of lines",
     .run = lower_prefetch,
     .needs = {NoTiles}},
    {.name = "simplify",
     .summary = "number values, forward cells, apply rules and drop dead code",
     .run = simplify,
     .needs = {FusionSettled, NoTiles}},
    {.name = "storage-sync",
     .summary = "add the barriers that keep shared memory in lockstep",
     .run = storage_sync,
     .works_on = is_launch,
     .needs = {FusionSettled, NoTiles},
     .gives = {Synchronized},
     .breaks = {WarpsLowered}},
    {.name = "lower-launch",
     .summary = "turn launches into loops over blocks and threads",
     .run = lower_launch,
     .works_on = is_launch,
     .needs = {IntrinsicsLowered, NoTiles, LaunchesChecked, Synchronized},
     .gives = {NoLaunches},
     .breaks = {GridsMade, SumsLowered}},
    {.name = "poll-loops",
     .summary = "let a GPU's threads leave unbounded loops if the call is cancelled",
     .run = poll_loops,
     .works_on = is_launch_with_loop,
     .needs = {FusionSettled, NoTiles, SumsLowered},
     .breaks = {WarpsLowered}},
    {.name = "emulate-warps",
     .summary = "pass the values of warp operations through shared memory",
     .run = emulate_warps,
     .works_on = is_warp_operation,
     .needs = {IntrinsicsLowered, NoTiles},
     .gives = {WarpsExist},
     .breaks = {WarpsLowered}},
    {.name = "flatten-blocks",
     .summary = "put all threads along x, in a block that has warp operations",
     .run = flatten_blocks,
     .works_on = is_warp_operation,
     .needs = {FusionSettled, NoTiles, LaunchesChecked},
     .gives = {WarpsInRows}},
    {.name = "lower-warps",
     .summary = "bring warp operations down to a GPU's shuffles and ballots",
     .run = lower_warps,
     .works_on = is_convergent,
     .needs = {IntrinsicsLowered, NoTiles, WarpsExist, WarpsInRows},
     .gives = {WarpsLowered}},
    {.name = "hoist-to-host",
     .summary = "compute before a launch what all of its threads share",
     .run = hoist_to_host,
     .works_on = is_launch,
     .needs = {FusionSettled, NoTiles}},
    {.name = "unroll",
     .summary = "copy the bodies of Unroll loops",
     .run = unroll,
     .works_on = is_loop_of<Loop::Unroll>,
     .needs = {FusionSettled, NoTiles},
     .breaks = {SumsLowered}},
    {.name = "unroll-short",
     .summary = "unroll the inner loops whose few iterations are known",
     .run = unroll_short,
     .works_on = is_loop_nest,
     .needs = {FusionSettled, NoTiles},
     .breaks = {SumsLowered}},
    {.name = "carry-loads",
     .summary = "keep in a cell what one iteration stores and the next loads",
     .run = carry_loads,
     .works_on = is_serial_loop,
     .needs = {FusionSettled, NoTiles}},
    {.name = "peel-edges",
     .summary = "run the ends of a Vectorize loop apart, where its clamps and tests matter",
     .run = peel_edges,
     .works_on = is_loop_of<Loop::Vectorize>,
     .needs = {FusionSettled, NoTiles},
     .breaks = {SumsLowered}},
    {.name = "unroll-and-jam",
     .summary = "run several iterations of an outer loop in one vector loop",
     .run = unroll_and_jam,
     .works_on = is_loop_nest,
     .needs = {FusionSettled, NoTiles}},
    {.name = "outline",
     .summary = "turn Parallel loops into tasks for the thread pool",
     .run = outline,
     .works_on = is_loop_of<Loop::Parallel>,
     .needs = {FusionSettled, NoTiles},
     .breaks = {GpuCompatible, SumsLowered}},
    {.name = "privatize-atomics",
     .summary = "give each task a copy of the small arrays that it adds to",
     .run = privatize_atomics,
     .works_on = is_atomic,
     .needs = {NoTiles}},
    {.name = "trim-loops",
     .summary = "turn guards on a loop's variable into its bounds",
     .run = trim_loops,
     .works_on = is_loop,
     .needs = {FusionSettled, NoTiles},
     .breaks = {SumsLowered}},
    {.name = "vectorize",
     .summary = "put the iterations of Vectorize loops on SIMD lanes",
     .run = vectorize,
     .works_on = is_loop_of<Loop::Vectorize>,
     .needs = {FusionSettled, NoTiles},
     .breaks = {GpuCompatible, SumsLowered}},
    {.name = "lower-sums",
     .summary = "compensate the float sums of loops that run in order",
     .run = lower_sums,
     .works_on = has_long_sum,
     .needs = {FusionSettled, NoTiles},
     .gives = {SumsLowered}},
    {.name = "lower-divisions",
     .summary = "multiply by the reciprocal of an integer divisor that a loop does not change",
     .run = lower_divisions,
     .needs = {FusionSettled, NoTiles}},
    {.name = "outline-kernels",
     .summary = "close each launch over a list of typed parameters",
     .run = outline_kernels,
     .works_on = is_launch,
     .needs = {GpuTarget, IntrinsicsLowered, NoTiles, GpuCompatible, GridsMade, LaunchesChecked,
               Synchronized, SumsLowered, WarpsLowered},
     .gives = {Outlined}},
    {.name = "place-shared",
     .summary = "lay out a kernel's shared arrays in one run of bytes",
     .run = place_shared,
     .works_on = allocates_shared,
     .needs = {Outlined}},
    {.name = "coalesce-accesses",
     .summary = "join a thread's accesses to neighbouring elements",
     .run = coalesce_accesses,
     .works_on = is_launch,
     .needs = {Outlined}},
    {.name = "lower-log",
     .summary = "turn a kernel's requires and prints into writes to a log",
     .run = lower_log,
     .works_on = is_launch_with_side_effects,
     .needs = {Outlined}},
    {.name = "narrow-indices",
     .summary = "do a kernel's index arithmetic in 32 bits where it fits",
     .run = narrow_indices,
     .works_on = is_launch,
     .needs = {Outlined}},
};

constexpr std::string_view cpu_passes[] = {
    "lower-intrin",      // first, while products are shared as the author wrote them
    "resolve-waits",     // sees the loops and conditions as the author wrote them
    "check-bounds",      // before any pass drops a load or moves an array
    "clear-allocations", // sees only the author's allocations, and makes tile operations
    "lower-tiles",       // leaves vector loops
    "split-host",        // sees each launch as the author wrote it
    "lower-prefetch",    // makes loops, which the next passes tidy
    "simplify",          // finds constant counts
    "storage-sync",      // needs equal values to be one node
    "lower-launch",      // leaves plain loops
    "carry-loads",       // while recurrences are still loops
    "unroll",            // makes indices constant
    "unroll-short",      // with what the author's unrolling has left
    "simplify",          // indices into small arrays are constants by now
    "outline",           // cuts vector loops at whole groups of lanes
    "privatize-atomics", // works on tasks
    "trim-loops",        // after outlining, whose costs need plain bounds
    "peel-edges",        // with the guards that trimming has left
    "unroll-and-jam",    // within each task's range, so that no thread loses work
    "vectorize",         // works on each task's range
    "lower-sums",        // once each lane and task has a loop of its own
    "simplify",          // forwards the masks
    "version-loops",     // once it is plain which loops are scalar
    "promote-elements",  // in the loops that keep a check
    "merge-checks",      // once no check has a guard that a version could drop
    "amortize-checks",   // on the checks that are left
    "lower-divisions",   // last, as it hides the ranges of quotients and remainders
};

constexpr std::string_view gpu_passes[] = {
    "lower-intrin",      // first, while products are shared as the author wrote them
    "resolve-waits",     // sees the loops and conditions as the author wrote them
    "check-bounds",      // before any pass drops a load or moves an array
    "clear-allocations", // sees only the author's allocations, and makes tile operations
    "lower-tiles",       // leaves loops for make-grids too
    "make-grids",        // leaves the host only control flow
    "split-host",        // checks the author's launches and those of make-grids alike
    "simplify",          // finds constant counts
    "lower-sums",        // once each thread has a loop of its own
    "storage-sync",      // needs equal values to be one node
    "version-loops",     // before lower-warps adds votes on failures
    "promote-elements",  // in the loops that keep a check
    "poll-loops",        // before lower-warps, which makes a block's threads stop together
    "lower-warps",       // after storage-sync, which may put masks on them
    "unroll",            // makes indices constant
    "simplify",          // small arrays become registers
    "hoist-to-host",     // after simplify, which would undo it
    "outline-kernels",   // from here on, launches are kernels
    "place-shared",      // adds parameters
    "coalesce-accesses", // before the log's stores appear
    "lower-log",         // adds parameters
    "narrow-indices",    // last, as it hides which indices are neighbours
};

const Pass &pass_named(std::string_view name) {
  std::string known;
  for (const Pass &pass : passes) {
    if (pass.name == name) return pass;
    known += concat(known.empty() ? "" : ", ", pass.name);
  }
  fail({}, "unknown pass ", quote(name), "; the passes are ", known);
}

Pipeline passes_named(std::span<const std::string_view> names) {
  Pipeline pipeline;
  for (std::string_view name : names) pipeline.push_back(&pass_named(name));
  return pipeline;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

} // namespace

std::span<const Pass> all_passes() { return passes; }

Pipeline parse_pipeline(std::string_view comma_separated) {
  Pipeline pipeline;
  if (trimmed(comma_separated).empty()) return pipeline;
  for (size_t begin = 0; begin <= comma_separated.size();) {
    size_t end = std::min(comma_separated.find(',', begin), comma_separated.size());
    pipeline.push_back(&pass_named(trimmed(comma_separated.substr(begin, end - begin))));
    begin = end + 1;
  }
  return pipeline;
}

Pipeline cpu_pipeline() { return passes_named(cpu_passes); }
Pipeline gpu_pipeline() { return passes_named(gpu_passes); }

} // namespace heddle::ir
