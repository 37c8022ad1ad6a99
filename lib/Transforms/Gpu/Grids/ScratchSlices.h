// Scratch slices: a thread's private array that does not fit on its stack becomes a slice of a
// Global.
#pragma once

#include "Transforms/Gpu/Grids/Nest.h"
#include "Transforms/Pass.h"
#include "Transforms/Writer.h"

namespace heddle::ir {

class ScratchSlices {
public:
  /// For a launch's body, whose allocations all have constant sizes.
  ScratchSlices(const Block &, PassContext &);
  /// For a nest that runs only if `runs`. The host may get a loop that bounds the sizes, through
  /// `emit_loop`. If only running the nest can tell the sizes, it gives nothing and emits nothing.
  static std::optional<ScratchSlices> of(const Nest &, const Expr &runs, Writer &host,
                                         PassContext &,
                                         const std::function<void(const For &)> &emit_loop);

  bool empty() const { return slices_.empty(); }
  /// How many threads may have slices at one time: at least 1.
  Expr max_threads(Writer &host) const;
  void allocate(Writer &host, const Expr &threads);
  /// The body as the thread `worker` runs it. No Global allocation is left in it.
  Block apply(const Block &body, const Expr &worker) const;

private:
  struct Slice {
    Memory memory;
    Location at;
    Exprs extents;        ///< Known to the host, and enough for every thread.
    bool is_flat = false; ///< The one extent is a count of elements.
    Memory whole;
  };
  class Slicer;

  ScratchSlices() = default;
  /// Adds allocations of constant size. The smallest stay on the stack.
  void add_constant(const std::vector<Slice> &, const Block &body, PassContext &);

  std::vector<Slice> slices_;
  std::unordered_map<Memory, Exprs> on_stack_;
};

/// Gives slices to each launch that needs them. Its first blocks then do the work of all.
Function slice_launches(const Function &, PassContext &);

} // namespace heddle::ir
