#include "Builder/Races/Outline.h"

#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Walk.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"
#include "Support/ScopedMap.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace heddle::races {
namespace {

using namespace ir;

/// Walks the function once. A cell is put in SSA form on the way, so that an index can be followed
/// through a `Var`.
class Outliner {
public:
  explicit Outliner(Outline &outline) : outline_(outline) {}

  void declare(const Interface &interface) {
    outline_.sizes = interface.sizes;
    std::unordered_set<Expr> in_extents;
    ExprWalker extents([&](const Expr &e) { in_extents.insert(e); });
    for (const Parameter &parameter : interface.parameters) {
      if (parameter.kind == Parameter::Kind::Scalar) continue;
      memories_[parameter.memory].extents = &parameter.extents;
      for (const Expr &extent : parameter.extents) extents.visit(extent);
    }
    for (const Parameter &parameter : interface.parameters) {
      if (parameter.kind != Parameter::Kind::Scalar) continue;
      const Expr &scalar = parameter.variable;
      define(scalar, {Kind::Scalar});
      if (!in_extents.contains(scalar) || !is_integer(scalar.dtype())) continue;
      Bits maximum = std::min(highest_bits(scalar.dtype()), Bits(max_size));
      outline_.sizes.push_back({scalar, int64_t(maximum), parameter.location});
    }
    for (const Size &size : outline_.sizes) define(size.variable, {Kind::Size});
    if (interface.warp_size) define(interface.warp_size, {Kind::Scalar});
    if (interface.on_gpu) define(interface.on_gpu, {Kind::Scalar});
  }

  /// These give the condition under which no jump skips what follows, or nothing if there is no
  /// jump.
  Expr visit(const Block &block) {
    const Guard *entry = guard_;
    Expr continues;
    for (const Stmt &stmt : block) {
      Expr passes = visit(stmt);
      if (!passes) continue;
      add_guard(passes);
      continues = named(both(continues, passes));
    }
    guard_ = entry;
    return continues;
  }

private:
  using Kind = Definition::Kind;
  using Cells = ScopedMap<Memory, Expr>;
  using Writers = ScopedMap<Memory, const LoopInfo *>;

  struct MemoryInfo {
    const Exprs *extents = nullptr;
    size_t depth = 0;   ///< The number of loops around its declaration.
    size_t version = 0; ///< The number of statements so far that write or allocate it.
  };

  Expr visit(const Stmt &stmt) {
    switch (stmt.kind()) {
    case StmtKind::Let: alias(stmt.get<Let>().variable, stmt.get<Let>().value); break;
    case StmtKind::Allocate: visit(stmt.get<Allocate>()); break;
    case StmtKind::If: return visit(stmt.get<If>());
    case StmtKind::Scoped: return visit(stmt.get<Scoped>().body);
    case StmtKind::For: visit_for(stmt); break;
    case StmtKind::While: visit_while(stmt); break;
    case StmtKind::Launch: visit_launch(stmt); break;
    case StmtKind::Break:
    case StmtKind::Continue: return bool_constant(false);
    case StmtKind::Require:
      outline_.obligations.push_back({guard_, stmt.get<Require>().condition});
      break;
    default:
      if (const auto *load = stmt.as<Load>())
        visit(*load);
      else
        for_each_binding(stmt, [&](const Expr &e) { define(e, {Kind::Unknown, {}, loop_}); });
      for_each_access(stmt, [&](const Access &access) { visit(stmt, access); });
    }
    return {};
  }

  void visit(const Allocate &allocate) {
    memories_[allocate.memory] = {&allocate.extents, depth(), 1};
    if (is_cell(allocate)) cells_.set(allocate.memory, unknown(allocate.memory.type()));
  }

  void visit(const Load &load) {
    Expr loaded = load.variable;
    if (load.mask) {
      loaded = make_variable({}, loaded.type());
      alias(load.variable, select(load.mask, loaded, make_constant(loaded.dtype(), 0)));
    }
    if (const Expr *value = cells_.find(load.memory)) return alias(loaded, *value);
    const LoopInfo *const *writer = writers_.find(load.memory);
    size_t version = memories_[load.memory].version;
    Kind kind = writer || version > 0 ? Kind::Written : Kind::Input;
    define(loaded, {kind, {}, writer ? *writer : nullptr, &load, version});
  }

  void visit(const Stmt &stmt, const Access &access) {
    if (access.is_hint()) return;
    MemoryInfo &memory = memories_[access.memory];
    if (access.writes()) ++memory.version;
    if (access.writes() && cells_.find(access.memory)) {
      bool is_plain = stmt.as<Store>() && !access.mask;
      cells_.set(access.memory, is_plain ? stmt.get<Store>().value : unknown(access.memory.type()));
    }

    const Guard *unmasked = guard_;
    if (access.mask) add_guard(access.mask);
    if (memory.extents && !access.indices.empty())
      outline_.obligations.push_back({guard_, {}, &access.indices, memory.extents});
    const Reference *reference = nullptr;
    for (LoopInfo *loop : independent_) {
      auto reductions = reductions_of(*loop->stmt);
      if (loop->depth < memory.depth ||
          std::ranges::count(reductions, access.memory, &Reduction::cell) > 0)
        continue;
      if (!reference)
        reference = &outline_.references.emplace_back(
            Reference{&stmt, access.mode, access.memory, &access.indices, guard_, loop_});
      loop->references.push_back(reference);
    }
    guard_ = unmasked;
  }

  Expr visit(const If &branch) {
    std::vector<Memory> cells;
    for (const Block *arm : {&branch.then_body, &branch.else_body})
      for (const Memory &memory : written_by(*arm))
        if (cells_.find(memory)) cells.push_back(memory);
    // Gives the arm's values of the cells, followed by the condition that it does not jump.
    auto visit_arm = [&](const Expr &condition, const Block &arm) {
      Cells::Scope scope(cells_);
      const Guard *outer = guard_;
      add_guard(condition);
      Expr continues = visit(arm);
      guard_ = outer;
      Exprs results;
      results.reserve(cells.size() + 1);
      for (const Memory &cell : cells) results.push_back(*cells_.find(cell));
      results.push_back(continues ? continues : true_);
      return results;
    };
    Exprs taken = visit_arm(branch.condition, branch.then_body);
    Exprs skipped = visit_arm(~branch.condition, branch.else_body);
    auto merge = [&](size_t i) { return named(select(branch.condition, taken[i], skipped[i])); };
    for (size_t i = 0; i < cells.size(); ++i) cells_.set(cells[i], merge(i));
    return taken.back() == true_ && skipped.back() == true_ ? Expr() : merge(cells.size());
  }

  void visit_for(const Stmt &stmt) {
    const auto &[variable, begin, end, step, kind, reductions, body] = stmt.get<For>();
    Expr rises = lt(0, step);
    LoopInfo &loop = open(stmt, (select(rises, end - 1, end + 1) - begin) / step);
    alias(variable, begin + loop.number * step);
    add_test(loop, select(rises, lt(variable, end), lt(step, 0) & lt(end, variable)));
    if (is_independent(kind)) independent_.push_back(&loop);
    visit_body(loop, body);
    if (is_independent(kind)) independent_.pop_back();
  }

  void visit_while(const Stmt &stmt) {
    LoopInfo &loop = open(stmt, unknown(i64));
    add_test(loop, true_);
    visit_body(loop, stmt.get<While>().body);
  }

  /// Each axis is a serial loop here, since races between threads are left to `check`.
  void visit_launch(const Stmt &stmt) {
    const auto &launch = stmt.get<Launch>();
    const LoopInfo *host = loop_;
    const Guard *entry = guard_;
    Expr thread = index_constant(0);
    for (size_t axis = launch.variables.size(); axis-- > 0;) {
      const Expr &variable = launch.variables[axis], &extent = launch.extents[axis];
      if (axis >= size_t(Axis::ThreadX)) thread = thread * extent + variable;
      if (constant_int(extent) == 1) {
        alias(variable, index_constant(0));
        continue;
      }
      LoopInfo &loop = open(stmt, extent - 1);
      alias(variable, loop.number);
      add_test(loop, lt(variable, extent));
    }
    alias(launch.thread, thread);
    Writers::Scope scope(writers_);
    for (const Memory &memory : written_by(launch.body)) writers_.set(memory, loop_);
    visit(launch.body);
    loop_ = host;
    guard_ = entry;
  }

  /// Visits the body and closes the loop. What an iteration inherits from earlier ones is unknown,
  /// so a cell that the loop writes, and whether it has reached a break, are known only in the
  /// first.
  void visit_body(const LoopInfo &loop, const Block &body) {
    Expr is_first = eq(loop.number, 0);
    if (jumps_in(body).breaks) add_guard(is_first | unknown(boolean));
    Writers::Scope scope(writers_);
    std::vector<Memory> cells;
    for (const Memory &memory : written_by(body)) {
      writers_.set(memory, &loop);
      if (const Expr *initial = cells_.find(memory)) {
        cells_.set(memory, named(select(is_first, *initial, unknown(memory.type()))));
        cells.push_back(memory);
      }
    }
    visit(body);
    loop_ = loop.outer;
    guard_ = loop.test->outer;
    for (const Memory &cell : cells) cells_.set(cell, unknown(cell.type()));
  }

  static std::unordered_set<Memory> written_by(const Block &block) {
    std::unordered_set<Memory> written;
    for_each_access(block, [&](const Access &access) {
      if (access.writes()) written.insert(access.memory);
    });
    return written;
  }

  LoopInfo &open(const Stmt &stmt, const Expr &last) {
    LoopInfo &loop =
        outline_.loops.emplace_back(LoopInfo{&stmt, loop_, depth(), make_variable({}, i64), last});
    loop_ = &loop;
    define(loop.number, {Kind::Counter, {}, loop_});
    return loop;
  }
  size_t depth() const { return loop_ ? loop_->depth + 1 : 0; }

  void add_test(LoopInfo &loop, const Expr &is_before_end) {
    Expr exists = le(0, loop.number) & is_before_end;
    loop.test = guard_ = &outline_.guards.emplace_back(Guard{guard_, exists, loop_, true});
  }
  void add_guard(const Expr &condition) {
    guard_ = &outline_.guards.emplace_back(Guard{guard_, condition, loop_, false});
  }

  void define(const Expr &variable, Definition definition) {
    outline_.definitions.insert_or_assign(variable, std::move(definition));
  }
  void alias(const Expr &variable, const Expr &value) { define(variable, {Kind::Value, value}); }
  /// A variable for the value, which keeps expressions shallow.
  Expr named(const Expr &value) {
    if (!is_operation(value)) return value;
    Expr variable = make_variable({}, value.type());
    alias(variable, value);
    return variable;
  }
  Expr unknown(Type type) {
    Expr variable = make_variable({}, type);
    define(variable, {Kind::Unknown, {}, loop_});
    return variable;
  }

  Outline &outline_;
  const Expr true_ = bool_constant(true);
  const LoopInfo *loop_ = nullptr;
  const Guard *guard_ = nullptr;
  std::vector<LoopInfo *> independent_; ///< The open loops whose iterations must be independent.
  std::unordered_map<Memory, MemoryInfo> memories_;
  Cells cells_;
  Writers writers_; ///< The innermost open loop that writes each memory.
};

} // namespace

Outline::Outline(const Interface &interface, const Block &body) : interface(interface) {
  Outliner outliner(*this);
  outliner.declare(interface);
  outliner.visit(body);
}

} // namespace heddle::races
