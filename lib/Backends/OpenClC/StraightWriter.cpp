#include "Backends/OpenClC/StraightWriter.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Support/Safepoint.h"

#include <utility>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

/// Work never resumes there.
constexpr int kernel_end = -1;

bool is_exit(const Stmt &stmt) { return stmt.as<Exit>(); }

/// True for a For with a constant number of iterations, which is not 0, and no other way out.
bool runs_a_fixed_count(const Stmt &stmt) {
  const auto *loop = stmt.as<For>();
  return loop && constant_trip_count(*loop).value_or(0) != 0 && !jumps_in(loop->body).breaks &&
         !any_stmt(loop->body, is_exit);
}

} // namespace

bool StraightWriter::has_barriers() const {
  return barriers_.any() && constant_int(thread_count(launch)) != 1;
}

void StraightWriter::write_straight_body() {
  guards_loops_ = true;
  if (!has_barriers()) return write_block(launch.body);
  is_straight_ = true;
  off_ = names.make("off");
  lines.add("int ", off_, " = 0;");
  straighten(launch.body);
  close_stretch();
}

void StraightWriter::straighten(const Block &block) {
  ExprWriter::Scope scope(exprs);
  for (const Stmt &stmt : block) straighten(stmt);
}

void StraightWriter::straighten(const Stmt &stmt) {
  safepoint();
  if (!barriers_.holds_one(stmt)) {
    open_stretch();
    return write(stmt);
  }
  switch (stmt.kind()) {
  case StmtKind::If: return straighten(stmt.get<If>());
  case StmtKind::For: return straighten_loop(stmt, stmt.get<For>().body);
  case StmtKind::While: return straighten_loop(stmt, stmt.get<While>().body);
  case StmtKind::Scoped: return straighten(stmt.get<Scoped>().body);
  default: close_stretch(); return write(stmt);
  }
}

void StraightWriter::straighten(const If &branch) {
  open_stretch();
  int otherwise = ++places_;
  std::string fails = prefix("!", exprs.code(branch.condition)).text;
  lines.add("if (", fails, ") { ", skip_to(otherwise), " }");
  straighten(branch.then_body);
  if (branch.else_body.empty()) return resume(otherwise);

  int after = ++places_;
  open_stretch();
  lines.add(skip_to(after));
  resume(otherwise);
  straighten(branch.else_body);
  resume(after);
}

void StraightWriter::straighten_loop(const Stmt &stmt, const Block &body) {
  const auto *counted = stmt.as<For>();
  Resumptions own = {++places_, ++places_};
  // A loop that is skipped runs once, unless it is so short that unrolling it gains more.
  if (runs_a_fixed_count(stmt) && (pending_.empty() || is_worth_unrolling(*counted))) {
    close_stretch();
    open_for(*counted);
    lines.indent(1);
    straighten_iteration(body, own);
    if (!is_worth_unrolling(*counted)) merge_paths();
    lines.indent(-1);
    return lines.add('}');
  }

  std::string goes_on = off_ + " == 0";
  Counting counting;
  if (counted) {
    open_stretch();
    counting = count(*counted);
    lines.add(counting.start, ';');
    lines.add("if (!(", counting.test, ")) { ", skip_to(own.after_loop), " }");
    goes_on += concat(" && (", counting.advance, ", ", counting.test, ')');
  }
  close_stretch();
  // The two barriers keep the test from merging with others, which would give the loop more exits.
  std::string again = names.make("again");
  lines.add("bool ", again, ';');
  lines.add("do {");
  lines.indent(1);
  straighten_iteration(body, own);
  lines.add(again, " = ", goes_on, ';');
  merge_paths();
  lines.indent(-1);
  lines.add("} while (", again, ");");
  merge_paths();
  resume(own.after_loop);
}

void StraightWriter::straighten_iteration(const Block &body, Resumptions own) {
  Resumptions outer = std::exchange(loop_, own);
  straighten(body);
  resume(own.after_iteration);
  close_stretch();
  loop_ = outer;
}

void StraightWriter::write(const Stmt &stmt) {
  if (stmt.as<Barrier>() && !has_barriers()) return;
  if (guards_loops_ && is_loop(stmt)) return write_inner_loop(stmt);
  if (!is_straight_) return StatementWriter::write(stmt);
  if (is_exit(stmt)) return lines.add(skip_to(kernel_end));
  if (is_jump(stmt) && inner_loops_ == 0)
    return lines.add(skip_to(stmt.as<Break>() ? loop_.after_loop : loop_.after_iteration));
  StatementWriter::write(stmt);
}

/// PoCL adds barriers to a loop that all work-items seem to run alike, and takes any counter for
/// the same in all. A guard that seems to depend on the work-item stops both, and is folded later.
void StraightWriter::write_inner_loop(const Stmt &stmt) {
  // More barriers do no harm in an innermost loop that always runs, and let PoCL vectorise it.
  bool always_runs = is_straight_ && runs_a_fixed_count(stmt) && pending_.empty() &&
                     lines.depth() == stretch_depth_;
  bool may_get_barriers = always_runs && !any_stmt(stmt.get<For>().body, is_loop);
  bool is_guarded = inner_loops_++ == 0 && !may_get_barriers;
  ExprWriter::Scope scope(exprs);
  if (is_guarded) lines.add("if (get_local_id(0) < ", max_block_threads, ") {");
  lines.indent(is_guarded);
  StatementWriter::write(stmt);
  lines.indent(-is_guarded);
  if (is_guarded) lines.add('}');
  --inner_loops_;
}

void StraightWriter::open_stretch() {
  if (std::exchange(is_in_stretch_, true)) return;
  stretch_depth_ = lines.depth();
  if (pending_.empty()) return;
  stretch_end_ = names.make("skip");
  lines.add("if (", off_, ") goto ", stretch_end_, ';');
}

void StraightWriter::close_stretch() {
  is_in_stretch_ = false;
  if (!stretch_end_.empty()) lines.add(std::exchange(stretch_end_, {}), ":;");
}

std::string StraightWriter::skip_to(int place) {
  pending_.insert(place);
  if (stretch_end_.empty()) stretch_end_ = names.make("skip");
  return concat(off_, " = ", place, "; goto ", stretch_end_, ';');
}

void StraightWriter::resume(int place) {
  if (pending_.erase(place) == 0) return;
  close_stretch();
  lines.add(pending_.empty() ? "" : concat("if (", off_, " == ", place, ") "), off_, " = 0;");
}

/// A barrier that only keeps the compiler from duplicating what follows for each way to get here.
void StraightWriter::merge_paths() { lines.add("barrier(CLK_LOCAL_MEM_FENCE);"); }

} // namespace heddle::codegen::clc
