// What every pass is given.
#pragma once

#include "IR/Nodes.h"
#include "Support/Text.h"
#include "Target/Choices.h"
#include "heddle/Support/Target.h"

#include <algorithm>

namespace heddle::ir {

struct PassContext {
  Target target = Target::host();
  bool contract = true;
  bool fast_math = false;
  bool insert_barriers = true;
  bool bounds_checks = true;
  int warp_size = 32; ///< On a CPU.
  std::vector<std::string> remarks;
  ChoiceSet choices; ///< What the CPU's planners have chosen, for the fuzzer's coverage.

  /// Tells the user of a choice that costs speed. Copies of one statement give one remark.
  template <class... Parts> void remark(const Location &at, const Parts &...parts) {
    std::string text = concat(at.known() ? concat(at, ": ") : "", "remark: ", parts...);
    if (std::ranges::count(remarks, text) == 0) remarks.push_back(std::move(text));
  }
};

/// The lanes of a warp: a GPU's own, else what the function has settled on, else the option's.
int warp_size_of(const Interface &, const PassContext &);

// Each pass is in a file of its own. Call one through a PassRunner, which first meets the needs
// that the table in Pipeline.cpp gives it.
Function lower_intrin(const Function &, PassContext &);
Function resolve_waits(const Function &, PassContext &);
Function check_bounds(const Function &, PassContext &);
Function version_loops(const Function &, PassContext &);
Function promote_elements(const Function &, PassContext &);
Function merge_checks(const Function &, PassContext &);
Function amortize_checks(const Function &, PassContext &);
Function clear_allocations(const Function &, PassContext &);
Function lower_tiles(const Function &, PassContext &);
Function make_grids(const Function &, PassContext &);
Function split_host(const Function &, PassContext &);
Function lower_prefetch(const Function &, PassContext &);
Function simplify(const Function &, PassContext &);
Function storage_sync(const Function &, PassContext &);
Function lower_launch(const Function &, PassContext &);
Function poll_loops(const Function &, PassContext &);
Function emulate_warps(const Function &, PassContext &);
Function flatten_blocks(const Function &, PassContext &);
Function lower_warps(const Function &, PassContext &);
Function hoist_to_host(const Function &, PassContext &);
Function outline_kernels(const Function &, PassContext &);
Function place_shared(const Function &, PassContext &);
Function coalesce_accesses(const Function &, PassContext &);
Function lower_log(const Function &, PassContext &);
Function narrow_indices(const Function &, PassContext &);
Function unroll(const Function &, PassContext &);
Function unroll_short(const Function &, PassContext &);
Function unroll_and_jam(const Function &, PassContext &);
Function peel_edges(const Function &, PassContext &);
Function carry_loads(const Function &, PassContext &);
Function trim_loops(const Function &, PassContext &);
Function vectorize(const Function &, PassContext &);
Function lower_sums(const Function &, PassContext &);
Function lower_divisions(const Function &, PassContext &);
Function outline(const Function &, PassContext &);
Function privatize_atomics(const Function &, PassContext &);

} // namespace heddle::ir
