#pragma once

#include "Backends/OpenClC/ExprWriter.h"

namespace heddle::codegen::clc {

/// Writes control flow. The kernel's writer adds the statements that touch memory or other threads.
class StatementWriter {
public:
  virtual ~StatementWriter() = default;

protected:
  StatementWriter(ir::Ranges &ranges, Helpers &helpers)
      : helpers(helpers), ranges(ranges), exprs(lines, names, helpers, ranges) {}

  /// Writes the statements at the present depth, and then forgets what they declared.
  void write(const ir::Block &);
  virtual void write(const ir::Stmt &);

  Helpers &helpers;
  ir::Ranges &ranges;
  Lines lines;
  Names names;
  ExprWriter exprs;

private:
  void write_indented(const ir::Block &);
  void write_if(const ir::If &);
  void write_for(const ir::For &);
  void write_while(const ir::While &);
  void write_loop_body(const ir::Block &, std::string leave = "break;");

  std::string leave_; ///< How to leave the innermost loop.
};

} // namespace heddle::codegen::clc
