// The host must run the *frame*: launches, allocations, checks, and the branches, loops and jumps
// around them. Every other statement runs wholly on the host or wholly on the device. It stays on
// the host unless it touches the device's memory, uses a value that only the device has, prints, or
// calls an inexact function. A Let or a Load whose value the frame needs always stays on the host.
#include "Transforms/Gpu/Grids/Serial.h"

#include "IR/Effects.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Rewrite.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Transforms/Writer.h"

#include <utility>

namespace heddle::ir {
namespace {

bool is_frame(const Stmt &stmt) {
  auto needs_host = [](const Stmt &inner) {
    const auto *allocate = inner.as<Allocate>();
    const auto *require = inner.as<Require>();
    return is_launch(inner) || (require && !require->values.empty() && !require->is_bounds_check) ||
           (allocate && allocate->scope == Scope::Global);
  };
  return any_stmt({stmt}, needs_host) || jumps_in({stmt}).any();
}

/// An inexact function may round differently on the host, and a line that the host printed would
/// come before the device's earlier lines.
bool needs_device(const Stmt &stmt) {
  bool found = effects(Block{stmt}).external;
  ExprWalker([&](const Expr &e) {
    found |= is_operation(e) && !info(e.op()).is_exact();
  }).visit(Block{stmt});
  return found;
}

/// Which side each statement, value and memory is on. Statements are known by their addresses.
class Sides {
public:
  explicit Sides(const Function &function) {
    for (const Parameter &parameter : function.interface()->parameters)
      if (parameter.memory) move_to_device(parameter.memory.get());
    for (const Table &table : function.interface()->tables) tables_.insert(table.memory);
    collect(function.body());
    while (!wanted_.empty()) {
      const Stmt &stmt = *wanted_.back();
      wanted_.pop_back();
      if (stmt.as<Atomic>()) continue;
      pinned_.insert(&stmt);
      need_uses(stmt);
    }
    for (const Stmt *stmt : given_) spread_from(*stmt);
    while (!moved_.empty()) {
      auto [first, last] = users_.equal_range(moved_.back());
      moved_.pop_back();
      for (auto user = first; user != last; ++user) spread_from(*user->second);
    }
  }

  bool on_device(const Stmt &stmt) const { return on_device_.contains(&stmt); }
  bool on_device(const Memory &memory) const { return on_device_.contains(memory.get()); }
  bool host_needs(const Expr &variable) const { return needed_.contains(variable); }
  bool is_cell(const Memory &memory) const { return cells_.contains(memory); }

private:
  void collect(const Block &block) {
    for (const Stmt &stmt : block) {
      if (!is_frame(stmt)) {
        collect_whole(stmt);
        continue;
      }
      need_uses(stmt);
      if (const auto *allocate = stmt.as<Allocate>()) move_to_device(allocate->memory.get());
      if (const auto *launch = stmt.as<Launch>()) {
        for (const Stmt &inner : launch->body)
          if (allocates_shared(inner)) need_uses(inner);
        spread_to_memory(launch->body);
      } else {
        for_each_block(stmt, [&](const Block &inner) { collect(inner); });
      }
    }
  }

  void collect_whole(const Stmt &stmt) {
    if (stmt.as<Prefetch>()) return;
    for_each_binding(stmt, [&](const Expr &variable) { definitions_[variable] = &stmt; });
    if (needs_device(stmt)) given_.push_back(&stmt);
    FreeSymbols free = free_symbols({stmt});
    if (const auto *allocate = stmt.as<Allocate>()) {
      free.memories.push_back(allocate->memory);
      if (ir::is_cell(*allocate)) cells_.insert(allocate->memory);
    }
    for (const Expr &variable : free.variables) users_.emplace(variable.get(), &stmt);
    for (const Memory &memory : free.memories) users_.emplace(memory.get(), &stmt);
  }

  void need_uses(const Stmt &stmt) {
    for_each_use(stmt, [&](const Expr &e) { need_.visit(e); });
  }

  void move_to_device(const void *symbol) {
    if (on_device_.insert(symbol).second) moved_.push_back(symbol);
  }

  void spread_from(const Stmt &stmt) {
    if (pinned_.contains(&stmt) || !on_device_.insert(&stmt).second) return;
    for_each_binding(stmt, [&](const Expr &variable) {
      if (!host_needs(variable)) move_to_device(variable.get());
    });
    spread_to_memory({stmt});
  }

  /// Moves to the device the memory that device code touches. It can still read the host's cells,
  /// and both sides have the tables.
  void spread_to_memory(const Block &device_code) {
    ReadWriteSets effects = ReadWriteSets::of(device_code);
    for (const Memory &memory : effects.writes) move_to_device(memory.get());
    for (const Memory &memory : effects.reads)
      if (!is_cell(memory) && !tables_.contains(memory)) move_to_device(memory.get());
  }

  std::unordered_map<Expr, const Stmt *> definitions_;
  std::unordered_multimap<const void *, const Stmt *> users_;
  std::unordered_set<Memory> cells_, tables_;
  std::unordered_set<Expr> needed_;
  std::unordered_set<const Stmt *> pinned_;
  std::unordered_set<const void *> on_device_;
  std::vector<const Stmt *> wanted_, given_;
  std::vector<const void *> moved_;
  ExprWalker need_{[this](const Expr &e) {
    auto definition = definitions_.find(e);
    if (definition == definitions_.end()) return;
    needed_.insert(e);
    wanted_.push_back(definition->second);
  }};
};

class SerialLauncher final : public Rewriter {
public:
  SerialLauncher(const Function &function, PassContext &context)
      : sides_(function), context_(context) {}

private:
  /// Adjacent device statements that will share one launch. Independent host statements are moved
  /// before them, so that the batch can grow.
  struct Batch {
    Block body;
    ReadWriteSets effects;
    std::unordered_set<Expr> variables;
    bool writes_arrays = false;
    bool has_side_effects = false;
  };

  Block build(const Body &emit_body) override {
    Batch outer = std::exchange(batch_, {});
    Block block = Rewriter::build([&] {
      emit_body();
      flush();
    });
    batch_ = std::move(outer);
    return block;
  }

  void visit(const Stmt &stmt) override {
    if (stmt.as<Prefetch>()) return;
    if (sides_.on_device(stmt)) {
      const auto *atomic = stmt.as<Atomic>();
      return atomic && sides_.host_needs(atomic->variable) ? fetch(*atomic) : add(stmt);
    }
    bool in_frame = is_frame(stmt);
    if (!can_overtake(stmt, in_frame)) flush();
    if (const auto *load = stmt.as<Load>(); load && sides_.on_device(load->memory))
      remark_wait(load->memory);
    in_frame && !is_launch(stmt) ? Rewriter::visit(stmt) : emit(stmt);
  }

  bool can_overtake(const Stmt &stmt, bool in_frame) const {
    if (batch_.body.empty()) return true;
    if (batch_.has_side_effects && !stmt.as<Let>()) return false;
    if (any_stmt({stmt}, has_side_effects) && batch_.writes_arrays) return false;
    if (in_frame && (jumps_in({stmt}).any() || (batch_.writes_arrays && !stmt.as<Allocate>())))
      return false;
    auto is_awaited = [&](const Expr &variable) { return batch_.variables.contains(variable); };
    return !batch_.effects.conflict_with(ReadWriteSets::of({stmt})) &&
           std::ranges::none_of(free_symbols({stmt}).variables, is_awaited);
  }

  void add(const Stmt &stmt) {
    ReadWriteSets effects = ReadWriteSets::of({stmt});
    for (const Memory &memory : effects.writes) batch_.writes_arrays |= !sides_.is_cell(memory);
    if (const auto *allocate = stmt.as<Allocate>()) effects.writes.insert(allocate->memory);
    batch_.effects.add(effects);
    batch_.has_side_effects |= any_stmt({stmt}, has_side_effects);
    for_each_binding(stmt, [&](const Expr &variable) { batch_.variables.insert(variable); });
    batch_.body.push_back(stmt);
    remark_loops(stmt);
  }

  /// The host gets an atomic's result through a cell.
  void fetch(Atomic atomic) {
    Expr wanted = atomic.variable;
    atomic.variable = make_variable(wanted.name(), wanted.type());
    Memory cell = make_memory(wanted.name(), wanted.type(), 0);
    add(Stmt(atomic, location()));
    add(Stmt(Allocate{cell, Scope::Local}, location()));
    add(Stmt(Store{cell, {}, atomic.variable}, location()));
    flush();
    remark_wait(atomic.memory);
    emit(Load{wanted, cell});
  }

  void flush() {
    if (batch_.body.empty()) return;
    Launch launch = make_launch();
    launch.body = std::exchange(batch_, {}).body;
    Location at = launch.body[0].location();
    emit(Stmt(std::move(launch), at));
  }

  void remark_loops(const Stmt &stmt) {
    if (is_loop(stmt))
      return context_.remark(stmt.location(),
                             "this serial loop runs on one thread of the GPU; make "
                             "it Parallel if its iterations are independent");
    for_each_block(stmt, [&](const Block &block) {
      for (const Stmt &inner : block) remark_loops(inner);
    });
  }

  void remark_wait(const Memory &memory) {
    context_.remark(location(), "the host needs this value of ", quote(memory.name()),
                    " from the device's memory, so it waits for the stream");
  }

  Sides sides_;
  PassContext &context_;
  Batch batch_;
};

} // namespace

Block launch_serial_code(const Function &function, PassContext &context) {
  return SerialLauncher(function, context).rewrite(function.body());
}

} // namespace heddle::ir
