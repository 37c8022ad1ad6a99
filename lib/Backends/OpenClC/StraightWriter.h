// The *straight form* of a kernel, in which no barrier is under a branch.
//
// PoCL turns the code between two barriers into a loop over the work-items. If a barrier is
// conditional, it may send all of them the way that the first one took, even at an unrelated
// branch. It may also abort, or copy code exponentially. So here every work-item passes every
// barrier, and a loop around one runs at least once and has a single exit. The *stretches* between
// the barriers are skipped instead, while `off` holds the number of the place at which work
// resumes.
//
//   if (c) {                 if (!c) { off = 1; goto skip; }
//     A;                     A;
//     barrier();      =>     skip: barrier();
//     B;                     if (off) goto skip2;
//   }                        B;
//                            skip2: off = 0;
#pragma once

#include "Backends/OpenClC/StatementWriter.h"
#include "Transforms/Spmd/ConvergentOps.h"

#include <set>

namespace heddle::codegen::clc {

class StraightWriter : public StatementWriter {
protected:
  using StatementWriter::StatementWriter;

  /// False also for a block of one thread, whose barriers are left out.
  bool has_barriers() const;
  /// Writes the kernel's body, in the straight form if it has barriers.
  void write_straight_body();
  void write(const ir::Stmt &) override;

private:
  /// The places at which a loop's jumps resume.
  struct Resumptions {
    int after_loop, after_iteration;
  };

  void straighten(const ir::Block &);
  void straighten(const ir::Stmt &);
  void straighten(const ir::If &);
  void straighten_loop(const ir::Stmt &, const ir::Block &body);
  void straighten_iteration(const ir::Block &, Resumptions);
  void write_inner_loop(const ir::Stmt &);

  void open_stretch();
  void close_stretch();
  /// The statements that skip to a place.
  std::string skip_to(int place);
  void resume(int place);
  void merge_paths();

  ir::ConvergentOps barriers_{launch.body, false};
  bool is_straight_ = false, guards_loops_ = false;
  std::string off_;
  int places_ = 0;
  std::set<int> pending_; ///< The values other than 0 that `off` may have here.
  Resumptions loop_{};    ///< Of the innermost loop that holds a barrier.

  bool is_in_stretch_ = false;
  std::string stretch_end_; ///< Its label, once something skips to it.
  int inner_loops_ = 0;     ///< How many loops inside the stretch are open.
  int stretch_depth_ = 0;   ///< The indentation of the stretch's own statements.
};

} // namespace heddle::codegen::clc
