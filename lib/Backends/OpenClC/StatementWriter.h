#pragma once

#include "Backends/OpenClC/ExprWriter.h"

namespace heddle::codegen::clc {

/// Writes control flow as it stands. The kernel's writer adds the statements that touch memory.
class StatementWriter {
public:
  virtual ~StatementWriter() = default;

protected:
  StatementWriter(const ir::Launch &launch, ir::Ranges &ranges, Helpers &helpers)
      : launch(launch), helpers(helpers), ranges(ranges), exprs(lines, names, helpers, ranges) {}

  /// The parts of a `for` statement.
  struct Counting {
    std::string start, test, advance;
  };

  /// Writes the statements at the present depth, and then forgets what they declared.
  void write_block(const ir::Block &);
  virtual void write(const ir::Stmt &);
  /// Declares what the parts need, and binds the loop's variable.
  Counting count(const ir::For &);
  /// Writes a `for` statement up to its brace.
  void open_for(const ir::For &);
  /// True for a few short rounds with a barrier, as in a tree sum. Unrolled, each has constant
  /// guards.
  static bool is_worth_unrolling(const ir::For &);

  const ir::Launch &launch;
  Helpers &helpers;
  ir::Ranges &ranges;
  Lines lines;
  Names names;
  ExprWriter exprs;

private:
  void write_indented(const ir::Block &);
  void write_if(const ir::If &);
  void write_while(const ir::While &);
  void write_loop_body(const ir::Block &, std::string leave = "break;");

  std::string leave_; ///< How to leave the innermost loop.
};

} // namespace heddle::codegen::clc
