// Writing new statements, and the arithmetic of counts.
#pragma once

#include "Analysis/Ranges.h"
#include "IR/Fold.h"

#include <functional>

namespace heddle::ir {

/// Appends statements to a block, all at one location, and tells `ranges` what they bind.
class Writer {
public:
  using Body = std::function<void()>;

  Writer(Block &output, Location at, Ranges &ranges)
      : at(std::move(at)), ranges(ranges), output_(&output) {}

  void emit(const Stmt &stmt);
  void emit(const Block &block);
  template <class Node> void emit(Node node) { emit(Stmt(std::move(node), at)); }
  /// The block that `body` emits.
  Block build(const Body &body);

  /// Gives a constant or a variable as it is.
  Expr let(const std::string &name, const Expr &value);
  Expr load(const Memory &, Exprs indices = {});
  Memory cell(const std::string &name, const Expr &initial);
  Memory global(const std::string &name, Type, Exprs extents);
  void when(const Expr &condition, const Body &);
  void loop(const std::string &name, const Expr &begin, const Expr &end, const Expr &step,
            const std::function<void(const Expr &)> &body, Loop = Loop::Serial,
            std::vector<Reduction> = {});
  /// A loop's body on its own, where a `continue` goes to its end.
  void iteration(Block body);

  /// The product of two counts. It stops at 2^62, and takes a negative count as 0.
  Expr times(const Expr &, const Expr &);

  const Location at;
  Ranges &ranges;

private:
  Block *output_;
};

/// A launch of one thread, with no body yet.
Launch make_launch();

/// The least k with 2^k >= count.
Expr bits_for(const Expr &count);

} // namespace heddle::ir
