// Facts such as "this value varies" and "this branch diverges" are nodes of a graph whose edges are
// implications. A fact is true if it can be reached from the loop's variable or the thread's index.
#include "Analysis/Uniformity.h"

#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <unordered_map>

namespace heddle::ir {
namespace {

using Fact = const void *;

class Implications {
public:
  explicit Implications(const Block &body) {
    frames_.push_back({.body = &body});
    visit(body);
  }

  /// True if each lane allocates its own.
  bool is_private(const Memory &memory) const { return depths_.contains(memory.get()); }

  std::unordered_set<Fact> reached_from(std::vector<Fact> pending) const {
    pending.insert(pending.end(), given_.begin(), given_.end());
    std::unordered_set<Fact> reached(pending.begin(), pending.end());
    while (!pending.empty()) {
      auto [first, last] = edges_.equal_range(pending.back());
      pending.pop_back();
      for (auto edge = first; edge != last; ++edge)
        if (reached.insert(edge->second).second) pending.push_back(edge->second);
    }
    return reached;
  }

private:
  /// A statement around the one being visited. Only a loop has a body.
  struct Frame {
    const Stmt *stmt = nullptr;
    const Block *body = nullptr;
  };

  void imply(Fact cause, Fact effect) { edges_.emplace(cause, effect); }

  void imply_by_uses(const Stmt &stmt, Fact effect) {
    for_each_use(stmt, [&](const Expr &e) {
      operands_.visit(e);
      imply(e.get(), effect);
    });
  }

  void visit(const Block &block) {
    for (const Stmt &stmt : block) visit(stmt);
  }

  void visit(const Stmt &stmt) {
    switch (stmt.kind()) {
    case StmtKind::Let: return imply_by_uses(stmt, stmt.get<Let>().variable.get());
    case StmtKind::Load: {
      const Load &load = stmt.get<Load>();
      imply(load.memory.get(), load.variable.get());
      return imply_by_uses(stmt, load.variable.get());
    }
    case StmtKind::Store: return visit_store(stmt);
    case StmtKind::Allocate: {
      if (allocates_shared(stmt)) return;
      Fact memory = stmt.get<Allocate>().memory.get();
      depths_[memory] = frames_.size();
      return imply_by_uses(stmt, memory);
    }
    case StmtKind::Break:
    case StmtKind::Continue: return visit_jump(stmt);
    case StmtKind::For: {
      // With a uniform start and step, the lanes that are left agree on the counter.
      const For &loop = stmt.get<For>();
      imply(loop.begin.get(), loop.variable.get());
      imply(loop.step.get(), loop.variable.get());
      break;
    }
    case StmtKind::Accumulate:
      imply(stmt.get<Accumulate>().begin.get(), stmt.get<Accumulate>().variable.get());
      break;
    // These give all lanes the same values.
    case StmtKind::Launch:
    case StmtKind::Task:
    case StmtKind::ForEach:
    case StmtKind::Barrier: break;
    // Whatever any other statement defines or touches may differ between lanes.
    default:
      for_each_binding(stmt, [&](const Expr &variable) { given_.push_back(variable.get()); });
      for_each_access(stmt, [&](const Access &access) {
        if (!access.is_hint() && is_private(access.memory)) given_.push_back(access.memory.get());
      });
    }
    imply_by_uses(stmt, &stmt);
    for_each_block(stmt, [&](const Block &inner) {
      frames_.push_back({&stmt, is_loop(stmt) ? &inner : nullptr});
      visit(inner);
      frames_.pop_back();
    });
  }

  /// If a divergent branch or loop lies between the allocation and the store, only some lanes
  /// store, so the memory varies even if the value does not.
  void visit_store(const Stmt &stmt) {
    Fact memory = stmt.get<Store>().memory.get();
    auto depth = depths_.find(memory);
    if (depth == depths_.end()) return imply_by_uses(stmt, &stmt);
    imply_by_uses(stmt, memory);
    for (size_t i = depth->second; i < frames_.size(); ++i) {
      imply(frames_[i].stmt, memory);
      if (frames_[i].body) imply(frames_[i].body, memory);
    }
  }

  void visit_jump(const Stmt &stmt) {
    auto frame = frames_.rbegin();
    for (; !frame->body; ++frame) imply(frame->stmt, &stmt);
    imply(&stmt, frame->body);
    // Once some lanes have jumped, even a break that the others agree on leaves those behind.
    if (stmt.as<Break>()) imply(frame->body, frame->stmt);
  }

  std::vector<Frame> frames_;
  std::vector<Fact> given_; ///< Facts that are true unconditionally.
  std::unordered_map<Fact, size_t> depths_;
  std::unordered_multimap<Fact, Fact> edges_;
  ExprWalker operands_{[this](const Expr &e) {
    for (const Expr &operand : e.operands()) imply(operand.get(), e.get());
  }};
};

} // namespace

Uniformity::Uniformity(const For &loop) {
  std::vector<Fact> seeds = {loop.variable.get()};
  for (const Reduction &reduction : loop.reductions) seeds.push_back(reduction.cell.get());
  varying_ = Implications(loop.body).reached_from(std::move(seeds));
}

Uniformity::Uniformity(const Launch &launch, const std::vector<Memory> &also_varying) {
  Implications implications(launch.body);
  std::vector<Fact> seeds = {launch.thread.get()};
  for (Axis axis : thread_axes)
    if (constant_int(launch.extent(axis)) != 1) seeds.push_back(launch.variable(axis).get());
  for (const Memory &memory : also_varying)
    if (implications.is_private(memory)) seeds.push_back(memory.get());
  varying_ = implications.reached_from(std::move(seeds));
}

} // namespace heddle::ir
