#include "Transforms/Pipeline.h"

#include "Analysis/TileRules.h"
#include "IR/Tiles.h"
#include "IR/Verify/Verify.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Target/Chip.h"

#include <chrono>
#include <utility>

namespace heddle::ir {
namespace {

const std::vector<Pass> passes = {
    {"lower-intrin", "fuse products and expand the ops that back ends lack", lower_intrin, true},
    {"lower-tiles", "turn tile operations and the author's reducers into plain code", lower_tiles,
     true},
    {"make-grids", "move loops and serial code into launches, for a GPU", make_grids},
    {"split-host", "check each launch against the limits, and pass it values", split_host, true},
    {"lower-prefetch", "turn prefetches of boxes into prefetches of lines", lower_prefetch},
    {"simplify", "number values, forward cells, apply rules and drop dead code", simplify},
    {"storage-sync", "add the barriers that keep shared memory in lockstep", storage_sync},
    {"lower-launch", "turn launches into loops over blocks and threads", lower_launch},
    {"lower-warps", "bring warp operations down to a GPU's shuffles and ballots", lower_warps},
    {"hoist-to-host", "compute before a launch what all of its threads share", hoist_to_host},
    {"unroll", "copy the bodies of Unroll loops", unroll},
    {"outline", "turn Parallel loops into tasks for the thread pool", outline},
    {"privatize-atomics", "give each task a copy of the small arrays that it adds to",
     privatize_atomics},
    {"trim-loops", "turn guards on a loop's variable into its bounds", trim_loops},
    {"vectorize", "put the iterations of Vectorize loops on SIMD lanes", vectorize},
    {"lower-sums", "compensate the float sums of loops that run in order", lower_sums},
};

constexpr std::string_view cpu_pipeline[] = {
    "lower-intrin",      // first, while products are shared as the author wrote them
    "lower-tiles",       // leaves vector loops
    "split-host",        // sees each launch as the author wrote it
    "lower-prefetch",    // makes loops, which the next passes tidy
    "simplify",          // finds constant counts
    "storage-sync",      // needs equal values to be one node
    "lower-launch",      // leaves plain loops
    "unroll",            // makes indices constant
    "simplify",          // indices into small arrays are constants by now
    "outline",           // cuts vector loops at whole groups of lanes
    "privatize-atomics", // works on tasks
    "trim-loops",        // after outlining, whose costs need plain bounds
    "vectorize",         // works on each task's range
    "lower-sums",        // once each lane and task has a loop of its own
    "simplify",          // forwards the masks
};

constexpr std::string_view gpu_pipeline[] = {
    "lower-intrin",  // first, while products are shared as the author wrote them
    "lower-tiles",   // leaves loops for make-grids too
    "make-grids",    // leaves the host only control flow
    "split-host",    // checks the author's launches and those of make-grids alike
    "simplify",      // finds constant counts
    "lower-sums",    // once each thread has a loop of its own
    "storage-sync",  // needs equal values to be one node
    "lower-warps",   // after storage-sync, which may put masks on them
    "unroll",        // makes indices constant
    "simplify",      // small arrays become registers
    "hoist-to-host", // last, as simplify would undo it
};

const Pass &pass_named(std::string_view name) {
  std::string known;
  for (const Pass &pass : passes) {
    if (pass.name == name) return pass;
    known += concat(known.empty() ? "" : ", ", pass.name);
  }
  fail({}, "unknown pass ", quote(name), "; the passes are ", known);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// The input was valid, so a fault here is the pass's. Inlined, clang 22 at -O1 overwrites the
/// exception's address before the handler runs.
[[gnu::noinline]] void verify_output(const Pass &pass, const Function &function) {
  try {
    verify(function);
  } catch (const Error &error) {
    internal_error("the pass ", pass.name, " made an invalid function: ", error.what());
  }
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

Pipeline pipeline_for(const Target &target) {
  std::span<const std::string_view> names = cpu_pipeline;
  if (Chip::of(target).is_gpu()) names = gpu_pipeline;
  Pipeline pipeline;
  for (std::string_view name : names) pipeline.push_back(&pass_named(name));
  return pipeline;
}

Function run_pipeline(Function function, const Pipeline &pipeline, PassContext &context,
                      const PassObserver &observer) {
  const Pass *author = nullptr; // The last pass that made a new function.
  bool has_tiles = any_stmt(function.body(), needs_tile_lowering);
  if (has_tiles) check_tile_rules(function.body());
  for (const Pass *pass : pipeline) {
    if (!pass->takes_tiles && std::exchange(has_tiles, false))
      function = run_pipeline(function, {&pass_named("lower-tiles")}, context);
    Function input = function;
    auto start = std::chrono::steady_clock::now();
    try {
      // Most kernels leave some passes nothing to do, and then need no second tidying.
      if (pass != author) function = pass->run(input, context);
    } catch (const detail::InternalError &error) {
      internal_error("in the pass ", pass->name, ": ", error.cause);
    }
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    if (&function.body() != &input.body()) {
      author = pass;
      verify_output(*pass, function);
    }
    if (observer) observer(*pass, function, elapsed.count());
  }
  return function;
}

} // namespace heddle::ir
