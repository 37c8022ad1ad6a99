#include "Backends/OpenClC/StatementWriter.h"

#include "Backends/OpenClC/Operations.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/Safepoint.h"

#include <utility>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

/// Clang, which most drivers use, takes 256 levels of braces. Past this depth only loops get any.
constexpr int max_braced_depth = 32;

/// Intel's CPU runtime 2026.2 vectorises some innermost loops wrongly. Work-items are still
/// vectorised, which is where a kernel's parallelism is.
void keep_scalar(Lines &lines, const Block &body) {
  if (any_stmt(body, is_loop) || effects(body).barrier) return;
  lines.add("#pragma clang loop vectorize(disable)");
}

} // namespace

bool StatementWriter::is_worth_unrolling(const For &loop) {
  constexpr uint64_t max_trips = 16, max_statements = 200;
  uint64_t trips = constant_trip_count(loop).value_or(max_trips + 1), statements = 0;
  if (trips > max_trips || !effects(loop.body).barrier || any_stmt(loop.body, is_loop))
    return false;
  walk(loop.body, [&](const Stmt &) { ++statements; });
  return trips * statements <= max_statements;
}

void StatementWriter::write_block(const Block &block) {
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
  case StmtKind::For:
    open_for(stmt.get<For>());
    write_loop_body(stmt.get<For>().body);
    return lines.add('}');
  case StmtKind::While: return write_while(stmt.get<While>());
  case StmtKind::Break: return lines.add(leave_);
  case StmtKind::Continue: return lines.add("continue;");
  case StmtKind::Exit: return lines.add("return;");
  case StmtKind::Scoped: return write_block(stmt.get<Scoped>().body);
  case StmtKind::Prefetch: return; // It is only a hint.
  case StmtKind::Barrier:
    if (stmt.get<Barrier>().vote) break;
    return lines.add("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
  default: break;
  }
  internal_error("the statement at ", stmt.location(), " has not been lowered");
}

void StatementWriter::write_indented(const Block &block) {
  lines.indent(1);
  write_block(block);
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
  write_block(branch.then_body);
  lines.add("goto ", done, ';');
  lines.add(otherwise, ":;");
  write_block(branch.else_body);
  lines.add(done, ":;");
}

StatementWriter::Counting StatementWriter::count(const For &loop) {
  DType type = loop.variable.dtype();
  Range step = ranges.of(loop.step), end = ranges.of(loop.end);
  bool rises = step.low > 0;
  bool compares = (rises && Range{0, end.high - 1 + step.high}.fits(type)) ||
                  (step.high < 0 && Range{end.low + 1 + step.low, 0}.fits(type));
  Code first = exprs.atom(loop.begin), last = exprs.atom(loop.end), stride = exprs.atom(loop.step);
  std::string index = names.make(loop.variable.name());
  exprs.bind(loop.variable, {index});
  std::string start = concat(type_name(type), ' ', index, " = ", first.text);
  if (compares)
    return {start, concat(index, rises ? " < " : " > ", last.text),
            concat(index, " += ", stride.text)};

  // The step past the last iteration could wrap, or its sign is unknown.
  Expr trips = trip_count(loop.begin, loop.end, loop.step);
  exprs.count(trips);
  Code total = exprs.code(trips), next = operation(helpers, Op::Add, type, {{index}, stride});
  std::string left = names.make("left");
  lines.add(start, ';');
  return {concat("ulong ", left, " = ", total.text), left + " != 0",
          concat("--", left, ", ", index, " = ", next.text)};
}

void StatementWriter::open_for(const For &loop) {
  auto [start, test, advance] = count(loop);
  is_worth_unrolling(loop) ? lines.add("#pragma unroll") : keep_scalar(lines, loop.body);
  lines.add("for (", start, "; ", test, "; ", advance, ") {");
}

/// To a compiler, code that always ends in a break is not part of the loop, and a GPU may run it
/// only once all lanes have left. If it releases a lock that they are waiting for, they never do.
/// So such a loop has one exit, whose test the compiler cannot see through.
void StatementWriter::write_while(const While &loop) {
  const std::optional<KernelLog> &log = launch.kernel->log;
  if (!may_release(loop, log ? log->words : Memory())) {
    keep_scalar(lines, loop.body);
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
