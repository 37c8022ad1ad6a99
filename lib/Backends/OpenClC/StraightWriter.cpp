#include "Backends/OpenClC/StraightWriter.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Support/Safepoint.h"

#include <algorithm>
#include <utility>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

/// Work never resumes there.
constexpr int kernel_end = -1;

bool is_exit(const Stmt &stmt) { return stmt.as<Exit>(); }

bool only_exits(const Stmt &stmt) {
  const auto *branch = stmt.as<If>();
  return branch && branch->else_body.empty() && branch->then_body.size() == 1 &&
         is_exit(branch->then_body[0]);
}

} // namespace

void StraightWriter::write_straight_body() {
  if (!barriers_.any() || constant_int(thread_count(launch)) == 1) return write_block(launch.body);
  // The test for an earlier launch's failure stays a plain return, since it would slow every
  // stretch. PoCL gets that right if barriers fence it off from all other branches.
  auto rest =
      std::ranges::find_if_not(launch.body, [](const Stmt &stmt) { return stmt.as<Load>(); });
  for (auto stmt = launch.body.begin(); stmt != rest; ++stmt) write(*stmt);
  bool returns = only_exits(*rest);
  if (returns) {
    Code condition = exprs.atom(rest++->get<If>().condition);
    join();
    lines.add("if (", condition.text, ") return;");
  }

  is_straight_ = true;
  off_ = names.make("off");
  lines.add("int ", off_, " = 0;");
  for (; rest != launch.body.end(); ++rest) straighten(*rest);
  close_stretch();
  if (returns) join();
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
  if (counted && constant_trip_count(*counted).value_or(0) != 0 && !jumps_in(body).breaks &&
      !any_stmt(body, is_exit) && (pending_.empty() || is_worth_unrolling(*counted))) {
    close_stretch();
    open_for(*counted);
    lines.indent(1);
    straighten_iteration(body, own);
    if (!is_worth_unrolling(*counted)) join();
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
  join();
  lines.indent(-1);
  lines.add("} while (", again, ");");
  join();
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
  if (!is_straight_) return StatementWriter::write(stmt);
  if (is_exit(stmt)) return lines.add(skip_to(kernel_end));
  if (is_jump(stmt) && inner_loops_ == 0)
    return lines.add(skip_to(stmt.as<Break>() ? loop_.after_loop : loop_.after_iteration));
  is_loop(stmt) ? write_inner_loop(stmt) : StatementWriter::write(stmt);
}

/// PoCL adds barriers to a loop that all work-items seem to run alike, and takes any counter for
/// the same in all. A guard that seems to depend on the work-item stops both, and is folded later.
void StraightWriter::write_inner_loop(const Stmt &stmt) {
  const auto *counted = stmt.as<For>();
  bool is_unconditional = counted && constant_trip_count(*counted) && pending_.empty() &&
                          lines.depth() == stretch_depth_ &&
                          !any_stmt(counted->body, [](const Stmt &inner) {
                            return is_loop(inner) || is_jump(inner) || is_exit(inner);
                          });
  bool is_guarded = inner_loops_++ == 0 && !is_unconditional;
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
void StraightWriter::join() { lines.add("barrier(CLK_LOCAL_MEM_FENCE);"); }

} // namespace heddle::codegen::clc
