// Writing new statements, and the arithmetic of counts.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Emitter.h"
#include "IR/Fold.h"

#include <functional>

namespace heddle::ir {

/// An Emitter that records each statement's bindings in `ranges`, and folds the values and branches
/// that ranges decide.
class Writer final : public Emitter {
public:
  Writer(Block &output, Location at, Ranges &ranges)
      : Emitter(output, std::move(at)), ranges(ranges) {}

  /// As `emit_let`, but it gives a constant or a variable as it is.
  Expr let(const std::string &name, const Expr &value);
  void when(const Expr &condition, const Body &);
  void loop(const std::string &name, const Expr &begin, const Expr &end, const Expr &step,
            const std::function<void(const Expr &)> &body, Loop = Loop::Serial,
            std::vector<Reduction> = {});
  /// Emits a loop's body outside its loop. A `continue` in it jumps to its end.
  void iteration(Block body);

  /// The product of two counts. It saturates at 2^62, and takes a negative count as 0.
  Expr times(const Expr &, const Expr &);

  Ranges &ranges;

private:
  void on_emit(const Stmt &stmt) override { ranges.declare(stmt); }
};

/// A launch of one thread, with no body yet.
Launch make_launch();

/// The least k with 2^k >= count.
Expr bits_for(const Expr &count);

} // namespace heddle::ir
