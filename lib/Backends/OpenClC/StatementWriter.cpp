#include "Backends/OpenClC/StatementWriter.h"

#include "Backends/OpenClC/Operations.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <utility>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

/// Clang, which most drivers use, takes 256 levels of braces. Past this depth only loops get any.
constexpr int max_braced_depth = 32;

} // namespace

void StatementWriter::write(const Block &block) {
  ExprWriter::Scope scope(exprs);
  for (const Stmt &stmt : block) {
    safepoint();
    write(stmt);
  }
}

void StatementWriter::write(const Stmt &stmt) {
  switch (stmt.kind()) {
  case StmtKind::Let: {
    const auto &[variable, value] = stmt.get<Let>();
    return void(exprs.declare(variable, exprs.code(value)));
  }
  case StmtKind::If: return write_if(stmt.get<If>());
  case StmtKind::For: return write_for(stmt.get<For>());
  case StmtKind::While: return write_while(stmt.get<While>());
  case StmtKind::Break: return lines.add(leave_);
  case StmtKind::Continue: return lines.add("continue;");
  case StmtKind::Exit: return lines.add("return;");
  case StmtKind::Scoped: return write(stmt.get<Scoped>().body);
  case StmtKind::Prefetch: return; // It is only a hint.
  default: internal_error("the statement at ", stmt.location(), " has not been lowered");
  }
}

void StatementWriter::write_indented(const Block &block) {
  lines.indent(1);
  write(block);
  lines.indent(-1);
}

void StatementWriter::write_if(const If &branch) {
  Code condition = exprs.code(branch.condition);
  if (lines.depth() < max_braced_depth) {
    lines.add("if (", condition.text, ") {");
    write_indented(branch.then_body);
    if (!branch.else_body.empty()) lines.add("} else {");
    write_indented(branch.else_body);
    return lines.add('}');
  }
  std::string otherwise = names.make("otherwise"), done = names.make("done");
  lines.add("if (", prefix("!", condition).text, ") goto ", otherwise, ';');
  write(branch.then_body);
  lines.add("goto ", done, ';');
  lines.add(otherwise, ":;");
  write(branch.else_body);
  lines.add(done, ":;");
}

void StatementWriter::write_for(const For &loop) {
  DType type = loop.variable.dtype();
  Range step = ranges.of(loop.step), end = ranges.of(loop.end);
  bool rises = step.low > 0;
  bool compares = (rises && Range{0, end.high - 1 + step.high}.fits(type)) ||
                  (step.high < 0 && Range{end.low + 1 + step.low, 0}.fits(type));
  Code first = exprs.atom(loop.begin), last = exprs.atom(loop.end), stride = exprs.atom(loop.step);
  std::string index = names.make(loop.variable.name());
  std::string start = concat(type_name(type), ' ', index, " = ", first.text, ';');
  if (compares) {
    lines.add("for (", start, ' ', index, rises ? " < " : " > ", last.text, "; ", index, " += ",
              stride.text, ") {");
  } else {
    // The step past the last iteration could wrap, or its sign is unknown.
    Expr trips = trip_count(loop.begin, loop.end, loop.step);
    exprs.count(trips);
    Code count = exprs.code(trips), next = operation(helpers, Op::Add, type, {{index}, stride});
    std::string left = names.make("left");
    lines.add(start);
    lines.add("for (ulong ", left, " = ", count.text, "; ", left, " != 0; --", left, ", ", index,
              " = ", next.text, ") {");
  }
  exprs.bind(loop.variable, {index});
  write_loop_body(loop.body);
  lines.add('}');
}

/// To a compiler, code that always ends in a break is not part of the loop, and a GPU may run it only
/// once all lanes have left. If it releases a lock that they are waiting for, they never do. So such
/// a loop has one exit, whose test the compiler cannot see through.
void StatementWriter::write_while(const While &loop) {
  if (!may_release(loop)) {
    lines.add("while (true) {");
    write_loop_body(loop.body);
    return lines.add('}');
  }
  std::string stays = names.make("stays");
  lines.add("volatile bool ", stays, " = true;");
  lines.add("do {");
  write_loop_body(loop.body, concat(stays, " = false; continue;"));
  lines.add("} while (", stays, ");");
}

void StatementWriter::write_loop_body(const Block &body, std::string leave) {
  std::swap(leave_, leave);
  write_indented(body);
  std::swap(leave_, leave);
}

} // namespace heddle::codegen::clc
