// Turns a loop's body into code that runs several iterations at once. Widener.cpp has the values
// and the memory, Loads.cpp the cheaper forms of a gather, Masks.cpp and SerialArms.cpp the
// control flow, and CallOuts.cpp `require`, `print` and `call_host`.
#pragma once

#include "Analysis/Ranges.h"
#include "Analysis/Uniformity.h"
#include "IR/Rewrite.h"
#include "Target/Chip.h"
#include "Transforms/Cpu/Vectorize/Aligned.h"

#include <unordered_set>

namespace heddle::ir {

/// The iterations that one run of the widened body stands for.
struct LaneGroup {
  Expr counter; ///< How many iterations come before them.
  Expr index;   ///< The loop's variable in each lane.
  Expr mask;    ///< The lanes that have an iteration; absent if all do.
  /// A vector cell for each of the loop's reductions.
  std::vector<Reduction> accumulators;
  /// The caller has another body to run if the result's `premise` fails.
  bool may_assume = false;
};

struct WideBody {
  /// It has variables and memories of its own, so it can stand beside the original.
  Block block;
  /// A condition that must hold for `block` to run, such as that no lane is at the edge of a clamp.
  /// Absent if there is none.
  Expr premise;
};

/// Absent if there are no tests.
Expr all_of(const Exprs &tests);

/// Gives a rising ramp of a narrow signed type in 64 bits, and any other index as it is. That is
/// exact for each lane that uses it: had the ramp wrapped, the index would be negative.
Expr widen_rising_index(const Expr &index);

/// Loads that need no mask for the branches and the jumps around them.
using SafeLoads = std::unordered_set<const Stmt *>;

class Widener final : public Rewriter {
public:
  Widener(const For &loop, const Uniformity &, Ranges &, Alignments &, const Chip &, SafeLoads);

  WideBody widen(const LaneGroup &);

  ChoiceSet choices; ///< Those that it has made.

private:
  /// A branch arm or a loop around the statement being visited.
  struct Frame {
    Expr term;                   ///< Of an arm: the lanes that would take it.
    Expr terms;                  ///< Those of all the arms since the last loop that has `going`.
    const Block *body = nullptr; ///< Of a loop, as is the rest.
    Memory alive;                ///< The lanes that have not left. Absent if they leave together.
    Memory going;                ///< Those that have not ended this iteration. It may be `alive`.
    int breaks = 0;              ///< Masked jumps emitted so far.
    int continues = 0;
  };

  Expr visit(const Expr &) override;
  void visit(const Stmt &) override;

  void widen_let(const Let &);
  void widen_load(const Load &, bool is_safe);
  void widen_store(const Store &, bool varies);
  void widen_atomic(const Atomic &);
  void widen_allocate(const Allocate &);
  void widen_prefetch(const Prefetch &);
  Exprs widen_indices(const Memory &, const Exprs &);
  Expr common_extent(const Expr &);
  /// The mask of an access to an array, given the one that it has already.
  Expr access_mask(const Expr &own, bool varies);

  Expr load_lanes(const std::string &name, const Memory &, Exprs indices, const Expr &mask);
  /// Adds scalar tests to the premise, if they can be made before the body.
  bool assume(const Exprs &);
  Expr load_directly(const std::string &name, const Memory &, Exprs indices, Expr mask);

  void widen_require(const Require &);
  void widen_call(const CallOut &);

  bool runs_lane_by_lane(const Block &arm) const;
  void visit_active_lanes(const Block &arm);
  /// An array that holds the vector's lanes.
  Memory spill(const Expr &);

  void widen_branch(const Stmt &, const If &);
  void widen_arm(const Expr &term, const Block &, bool unlikely);
  void widen_loop(const Stmt &);
  void widen_for(const For &, const Memory &alive);
  void widen_iteration(const Block &body, const Memory &alive);
  void widen_jump(const Stmt &);
  /// The lanes that are active here; absent if all are.
  Expr active_lanes();
  /// The lanes that a store to this cell may change; absent if any may.
  Expr writable_lanes(const Memory &cell);
  Frame *innermost_loop();
  void push_frame(Frame);
  void number(const Block &);

  const For &loop_;
  const Uniformity &uniformity_;
  Ranges &ranges_;
  Alignments &alignments_;
  const Chip &chip_;
  SafeLoads safe_loads_;
  int lanes_ = 1;

  const LaneGroup *group_ = nullptr;
  Exprs premises_;
  /// The variables that have a value before the body. It is filled when first needed.
  std::unordered_set<Expr> known_before_;

  std::vector<Frame> frames_;
  /// True if all lanes may be inactive here. A uniform value may then be garbage.
  bool maybe_idle_ = false;
  /// How many frames were open where each vector cell was made.
  std::unordered_map<Memory, size_t> cell_depths_;

  /// Statements are numbered in order, to tell whether a memory is read after a block.
  int position_ = 0;
  std::unordered_map<Memory, int> last_reads_;
  std::unordered_map<const Block *, int> block_ends_;
};

} // namespace heddle::ir
