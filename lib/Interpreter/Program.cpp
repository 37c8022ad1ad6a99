#include "Interpreter/Program.h"

#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Loops.h"
#include "IR/Make.h"
#include "IR/Sums.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "Interpreter/Combiners.h"
#include "Interpreter/KernelLog.h"

#include <algorithm>
#include <limits>
#include <span>
#include <unordered_map>
#include <utility>

namespace heddle::interpreter {
namespace {

using namespace ir;

Block one_by_one(const WideAccess &wide, const Location &at) {
  Block accesses;
  for (size_t i = 0; i < wide.count(); ++i) {
    Exprs indices = wide.indices;
    indices.back() = indices.back() + int64_t(i);
    accesses.push_back(wide.is_store() ? Stmt(Store{wide.memory, indices, wide.values[i]}, at)
                                       : Stmt(Load{wide.variables[i], wide.memory, indices}, at));
  }
  return accesses;
}

class Translator {
public:
  explicit Translator(Program &program) : program_(program), pending_(1) {}

  void translate(const Function &function) {
    all_lanes_ = use(make_constant(boolean, 1));
    translate(*function.interface());
    program_.prologue = std::exchange(pending_[0], {});
    Block plain = plain_meaning(with_combiners_checked(function.body()));
    program_.body = translate(allocations_first(compensate_sums_in_place(plain)));
  }

private:
  /// The register of a value, and the depth of the outermost block in which it is available.
  struct Place {
    Operand operand;
    size_t level;
    bool is_used = false;
  };

  struct Storage {
    uint32_t array;
    /// How many of the independent loops around the current step cannot race on it.
    int harmless_loops;
  };

  void translate(const Interface &interface) {
    if (const Expr &lanes = interface.warp_size; lanes && is_constant(lanes))
      program_.options.warp_size = int(lanes.bits());
    else if (lanes)
      places_.emplace(lanes, place(make_constant(i64, program_.options.warp_size)));
    if (interface.on_gpu) places_.emplace(interface.on_gpu, place(make_constant(boolean, 0)));

    uint32_t slot = 0;
    for (const Size &size : interface.sizes)
      program_.inputs.push_back({slot++, bind(size.variable).first});
    // An extent may use a scalar that is declared after it.
    for (const Parameter &parameter : interface.parameters)
      if (parameter.kind == Parameter::Kind::Scalar) bind(parameter.variable);
    for (const Parameter &parameter : interface.parameters) {
      if (parameter.kind == Parameter::Kind::Scalar) {
        program_.inputs.push_back({slot++, use(parameter.variable).first});
        continue;
      }
      Storage &storage = declare(parameter.memory, parameter.location, Owner::Host);
      if (parameter.kind == Parameter::Kind::Input)
        storage.harmless_loops = std::numeric_limits<int>::max();
      program_.tensors.push_back({slot, storage.array, use(parameter.extents)});
      slot += 1 + parameter.memory.rank();
    }
    for (const Table &table : interface.tables) {
      Storage &storage = declare(table.memory, table.location, Owner::Host);
      storage.harmless_loops = std::numeric_limits<int>::max();
      program_.tables.emplace_back(storage.array, table);
    }
    host_functions_ = interface.host_functions;
    program_.derived_extents = use(derived_extents(interface));
  }

  std::vector<Step> translate(const Block &block) {
    std::vector<Step> steps;
    std::vector<std::pair<size_t, Expr>> old_values;
    for (const Stmt &stmt : block) {
      if (stmt.as<Prefetch>()) continue;
      if (const auto *let = stmt.as<Let>()) {
        places_.emplace(let->variable, place(let->value));
        continue;
      }
      if (const auto *wide = stmt.as<WideAccess>()) {
        std::ranges::move(translate(one_by_one(*wide, stmt.location())), std::back_inserter(steps));
        continue;
      }
      Step &step = steps.emplace_back(Step{stmt.kind(), uint32_t(program_.sites.size())});
      program_.sites.push_back(stmt.location());
      fill(step, stmt);
      step.computations = std::exchange(pending_.back(), {});
      if (const auto *atomic = stmt.as<Atomic>(); atomic && atomic->variable)
        old_values.emplace_back(steps.size() - 1, atomic->variable);
    }
    for (const auto &[index, variable] : old_values)
      steps[index].result_is_used = places_.at(variable).is_used;
    return steps;
  }

  void fill(Step &step, const Stmt &stmt) {
    switch (stmt.kind()) {
    case StmtKind::Load: {
      const Load &load = stmt.get<Load>();
      fill_access(step, load, load.variable);
      step.result = bind(load.variable).first;
      return;
    }
    case StmtKind::Store: {
      const Store &store = stmt.get<Store>();
      fill_access(step, store, store.value);
      step.touch = Touch::Write;
      step.value = use(store.value);
      return;
    }
    case StmtKind::Allocate: {
      Owner owner = allocates_shared(stmt) ? Owner::Block : launch_ ? Owner::Thread : Owner::Host;
      step.operands = use(stmt.get<Allocate>().extents);
      step.array = declare(stmt.get<Allocate>().memory, stmt.location(), owner).array;
      if (owner == Owner::Block && launch_->shared_bytes)
        step.shared_bytes = use(launch_->kernel->shared_offsets[shared_arrays_++]);
      return;
    }
    case StmtKind::If:
      step.operands = {use(stmt.get<If>().condition)};
      step.body = nested(stmt.get<If>().then_body);
      step.else_body = nested(stmt.get<If>().else_body);
      return;
    case StmtKind::For: {
      const For &loop = stmt.get<For>();
      step.operands = use({loop.begin, loop.end, loop.step});
      step.loop = loop.kind;
      return fill_loop(step, {loop.variable}, loop.reductions, loop.body);
    }
    case StmtKind::Launch: return fill(step, stmt.get<Launch>());
    case StmtKind::Barrier: return fill(step, stmt.get<Barrier>());
    case StmtKind::Atomic: return fill(step, stmt.get<Atomic>());
    case StmtKind::Warp: return fill(step, stmt.get<Warp>());
    case StmtKind::Require: return fill(step, stmt.get<Require>());
    case StmtKind::CallOut: return fill(step, stmt.get<CallOut>());
    case StmtKind::Task: {
      const Task &task = stmt.get<Task>();
      step.operands = {use(task.count)};
      step.loop = Loop::Parallel;
      return fill_loop(step, {task.first, task.last}, {}, task.body);
    }
    case StmtKind::While: return fill_loop(step, {}, {}, stmt.get<While>().body);
    case StmtKind::Scoped: step.body = nested(stmt.get<Scoped>().body); return;
    case StmtKind::ForEach:
    case StmtKind::Accumulate:
    case StmtKind::Let:
    case StmtKind::Prefetch:
    case StmtKind::WideAccess:
    case StmtKind::Exit:
    case StmtKind::Break:
    case StmtKind::Continue: return;
    }
  }

  void fill(Step &step, const Launch &launch) {
    step.operands = use(Exprs(launch.extents.begin(), launch.extents.end()));
    if (launch.kernel) fill(step, *launch.kernel);
    Exprs variables(launch.variables.size() + 1, launch.thread);
    std::ranges::copy(launch.variables, variables.begin());
    step.result = Register(program_.registers.size());
    launch_ = &step;
    step.captures = {all_lanes_.first};
    step.body = nested(launch.body, variables);
    step.register_end = Register(program_.registers.size());
    launch_ = nullptr;
  }

  void fill(Step &step, const KernelSignature &kernel) {
    step.kernel = std::make_shared<const KernelSignature>(kernel);
    shared_arrays_ = 0;
    if (kernel.shared_bytes) step.shared_bytes = use(kernel.shared_bytes);
    if (!kernel.log) return;
    Storage &words = declare(kernel.log->words, program_.sites[step.site], Owner::Host);
    words.harmless_loops = std::numeric_limits<int>::max();
    step.array = words.array;
    for (const Expr &number : {kernel.log->first_site, kernel.log->ticket})
      places_.emplace(number, place(index_constant(first_log_number)));
  }

  void fill(Step &step, const Barrier &barrier) {
    if (!barrier.vote) return;
    step.operands = {use(barrier.vote)};
    step.result = bind(barrier.variable).first;
  }

  void fill(Step &step, const Atomic &atomic) {
    fill_access(step, atomic, atomic.value ? atomic.value : atomic.variable);
    step.touch = atomic.value ? Touch::AtomicWrite : Touch::AtomicRead;
    step.atomic_op = atomic.op;
    if (atomic.op >= AtomicOp::Add) step.combiner = combiner_of(atomic.op);
    if (atomic.value) step.value = use(atomic.value);
    if (atomic.expected) step.expected = use(atomic.expected);
    if (atomic.variable) step.result = bind(atomic.variable).first;
  }

  void fill(Step &step, const Warp &warp) {
    step.warp_op = warp.op;
    step.combiner = warp.combiner;
    step.element = warp.value.dtype();
    step.value = use(warp.value);
    if (warp.operand) step.operands = {use(warp.operand)};
    step.mask = warp.mask ? use(warp.mask) : all_lanes_;
    step.result = bind(warp.variable).first;
  }

  void fill(Step &step, const Require &require) {
    step.operands = use(require.values);
    step.operands.insert(step.operands.begin(), use(require.condition));
    step.lanes = require.condition.lanes();
    step.message = require.message;
    step.is_bounds_check = require.is_bounds_check;
  }

  void fill(Step &step, const CallOut &call) {
    step.operands = use(call.values);
    for (const Expr &value : call.values) step.types.push_back(value.dtype());
    step.message = call.format;
    if (call.function) step.function = host_functions_[*call.function];
    if (!call.variable) return;
    step.result_is_used = true;
    step.element = call.variable.dtype();
    step.result = bind(call.variable).first;
  }

  template <class Access> void fill_access(Step &step, const Access &access, const Expr &value) {
    const Storage &storage = storage_.at(access.memory);
    step.array = storage.array;
    step.may_race = independent_loops_ > storage.harmless_loops;
    step.operands = use(access.indices);
    step.has_narrow_indices = !access.indices.empty() && access.indices[0].dtype() == i32;
    step.mask = access.mask ? use(access.mask) : all_lanes_;
    step.lanes = value.lanes() / access.memory.type().lanes;
  }

  void fill_loop(Step &step, const Exprs &variables, const std::vector<Reduction> &reductions,
                 const Block &body) {
    auto count_loop = [&](int change) {
      loops_ += change;
      if (!is_independent(step.loop)) return;
      independent_loops_ += change;
      for (const Reduction &reduction : reductions)
        storage_.at(reduction.cell).harmless_loops += change;
    };
    for (const Reduction &reduction : reductions)
      step.reduction_cells.push_back(storage_.at(reduction.cell).array);
    step.result = Register(program_.registers.size());
    count_loop(1);
    step.body = nested(body, variables);
    count_loop(-1);
  }

  std::vector<Step> nested(const Block &block, const Exprs &variables = {}) {
    pending_.emplace_back();
    for (const Expr &variable : variables) bind(variable);
    std::vector<Step> steps = translate(block);
    pending_.pop_back();
    return steps;
  }

  Storage &declare(const Memory &memory, const Location &location, Owner owner) {
    program_.arrays.push_back({memory, location, owner, loops_});
    return storage_[memory] = {uint32_t(program_.arrays.size() - 1), independent_loops_};
  }

  Operand fresh_registers(Type type) {
    Operand operand{Register(program_.registers.size()), type.is_vector()};
    program_.registers.resize(operand.first + type.lanes);
    return operand;
  }

  Operand bind(const Expr &variable) {
    Place place{fresh_registers(variable.type()), pending_.size() - 1};
    places_.emplace(variable, place);
    return place.operand;
  }

  Operand use(const Expr &e) { return place(e).operand; }

  std::vector<Operand> use(const Exprs &exprs) {
    std::vector<Operand> operands;
    operands.reserve(exprs.size());
    for (const Expr &e : exprs) operands.push_back(use(e));
    return operands;
  }

  Place place(const Expr &e) {
    Place result = find_or_compute(e);
    if (launch_ && result.operand.first < launch_->result)
      for (int lane = 0; lane < e.lanes(); ++lane)
        launch_->captures.push_back(result.operand.first + lane);
    return result;
  }

  /// Operations are total, so each can run as early as its operands allow. It is then translated
  /// once, however many blocks use it.
  Place find_or_compute(const Expr &e) {
    if (is_variable(e)) {
      Place &bound = places_.at(e);
      bound.is_used = true;
      return bound;
    }
    if (auto known = places_.find(e); known != places_.end()) return known->second;
    Place result{fresh_registers(e.type()), 0};
    if (is_constant(e)) {
      program_.registers[result.operand.first] = e.bits();
    } else {
      Register operands[3];
      for (size_t i = 0; i < 3; ++i) {
        Place operand = place(e[i < e.operands().size() ? i : 0]);
        operands[i] = operand.operand.first;
        result.level = std::max(result.level, operand.level);
      }
      pending_[result.level].emplace_back(e, result.operand.first, operands[0], operands[1],
                                          operands[2]);
    }
    places_.emplace(e, result);
    return result;
  }

  Program &program_;
  std::unordered_map<Expr, Place> places_;
  std::unordered_map<Memory, Storage> storage_;
  /// For each open block, the computations of the step that is being made there.
  std::vector<std::vector<Computation>> pending_;
  std::span<const detail::HostFunction> host_functions_;
  Operand all_lanes_;
  Step *launch_ = nullptr;   ///< The one being translated.
  size_t shared_arrays_ = 0; ///< Of that launch, so far.
  int loops_ = 0;
  int independent_loops_ = 0;
};

} // namespace

Program::Program(const Function &function, const InterpreterOptions &options) : options(options) {
  Translator(*this).translate(function);
}

} // namespace heddle::interpreter
