#include "Builder/Placement.h"

#include "IR/Effects.h"
#include "IR/Fold.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <unordered_map>

namespace heddle::detail {
namespace {

using namespace ir;

class Placer final : public Rewriter {
public:
  explicit Placer(const Block &body) {
    walk(body, [&](const Stmt &stmt) {
      for_each_access(stmt, [&](const Access &access) {
        if (access.is_atomic()) atomic_targets_.insert(access.memory);
      });
      if (const auto *launch = stmt.as<Launch>())
        for (const Memory &memory : free_symbols(launch->body).memories) captured_.insert(memory);
    });
  }

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<Allocate>()) return visit_allocate(stmt);
    if (const auto *launch = stmt.as<Launch>()) return visit_launch(*launch);
    auto became_array = [&](const Access &access) {
      return rewrite(access.memory).rank() != access.memory.rank();
    };
    if (!any_access(stmt, became_array)) return Rewriter::visit(stmt);
    if (stmt.as<Prefetch>()) return; // It is useless for a single local element.
    emit(with_accesses(stmt, [&](Memory &memory, Exprs &indices) {
      memory = rewrite(memory);
      if (std::ssize(indices) < memory.rank()) indices = {index_constant(0)};
    }));
  }

  void visit_allocate(const Stmt &stmt) {
    const auto &[memory, scope, extents] = stmt.get<Allocate>();
    if (is_shared(scope)) {
      shared_.emplace(memory, &stmt);
    } else if (scope == Scope::Global) {
      if (!in_launch_) emit(stmt);
    } else if (captured_.contains(memory)) {
      emit(Allocate{memory, Scope::Global, extents});
    } else if (extents.empty() && atomic_targets_.contains(memory)) {
      replace(memory, make_memory(memory.name(), memory.type(), 1));
      emit(Allocate{rewrite(memory), scope, {index_constant(1)}});
    } else {
      emit(stmt);
    }
  }

  void visit_launch(const Launch &launch) {
    std::vector<const Stmt *> shared;
    for (const Memory &memory : free_symbols(launch.body).memories)
      if (auto found = shared_.find(memory); found != shared_.end())
        shared.push_back(found->second);
    walk(launch.body, [&](const Stmt &stmt) {
      if (allocates_shared(stmt)) shared.push_back(&stmt);
      if (stmt.as<Allocate>() && stmt.get<Allocate>().scope == Scope::Global) emit(stmt);
    });

    in_launch_ = true;
    Block body = build([&] {
      for (const Stmt *stmt : shared) {
        const auto &[memory, scope, extents] = stmt->get<Allocate>();
        replace(memory, make_memory(memory.name(), memory.type(), memory.rank()));
        emit(Stmt(Allocate{rewrite(memory), scope, extents}, stmt->location()));
      }
      splice(launch.body);
    });
    in_launch_ = false;
    emit(Launch{launch.variables, launch.extents, launch.thread, std::move(body)});
  }

  std::unordered_set<Memory> atomic_targets_;
  /// What a launch uses from outside. It holds no Var, since those are read ahead of the launch.
  std::unordered_set<Memory> captured_;
  std::unordered_map<Memory, const Stmt *> shared_;
  bool in_launch_ = false;
};

} // namespace

Block place_allocations(Block body) {
  auto matters = [](const Stmt &stmt) {
    return is_launch(stmt) || allocates_shared(stmt) || effects(stmt).atomic;
  };
  if (!any_stmt(body, matters)) return body;
  return Placer(body).rewrite(body);
}

} // namespace heddle::detail
