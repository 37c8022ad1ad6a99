// A kernel's arguments, memory and threads. Runtime/Drivers/OpenCl/Arguments.h gives the
// convention.
#include "Backends/OpenClC/KernelWriter.h"

#include "Backends/OpenClC/Atomics.h"
#include "Backends/OpenClC/Operations.h"
#include "Backends/OpenClC/StraightWriter.h"
#include "IR/Allocations.h"
#include "IR/Fold.h"
#include "IR/Kernels.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Runtime/Drivers/OpenCl/Arguments.h"
#include "Support/Fail.h"
#include "Target/Families.h"

#include <algorithm>

namespace heddle::codegen::clc {

using namespace ir;

namespace {

class KernelWriter final : public StraightWriter {
public:
  KernelWriter(const Stmt &kernel, Ranges &ranges, Helpers &helpers)
      : StraightWriter(kernel.get<Launch>(), ranges, helpers), at_(kernel.location()),
        kernel_(signature_of(launch)), first_holders_(find_reusable_arrays(launch.body)) {
    walk(launch.body, [&](const Stmt &stmt) {
      for_each_use(stmt, [&](const Expr &e) { exprs.count(e); });
      if (const auto *atomic = stmt.as<Atomic>()) atomically_used_.insert(atomic->memory);
      for_each_access(stmt, [&](const Access &access) {
        if (access.writes()) written_.insert(access.memory);
      });
      has_warps_ |= is_warp_operation(stmt);
    });
  }

  std::string define(const std::string &symbol, const Chip &chip) {
    bool may_be_pocl = !chip.has_extension(OpenClExtension::free_barriers);
    // PoCL 7 may repeat a load after a barrier.
    pins_loads_ = may_be_pocl && has_barriers();
    // PoCL 3.1 aborts on a block of one or two threads if the bare ID enters a loop with a barrier.
    casts_ids_ = pins_loads_ && constant_int(thread_count(launch)).value_or(1) <= 2;
    bind_parameters();
    bind_coordinates();
    may_be_pocl ? write_straight_body() : write_block(launch.body);
    if (kernel_.is_shared_dynamic) arguments_.emplace_back("__local ulong *shared_memory");
    if (polls_) arguments_.emplace_back("const volatile __global uint *stop_flag");
    std::string list;
    for (const std::string &argument : arguments_)
      list += concat(list.empty() ? "" : ",", "\n    ", argument);
    return concat(attributes(), "__kernel void ", symbol, '(', list.empty() ? "void" : list,
                  ") {\n", declarations_.text(), lines.text(), "}\n");
  }

private:
  struct Array {
    std::string name;
    const char *space;         ///< Null for a cell, which is a plain variable.
    std::vector<Code> strides; ///< In elements. An empty text stands for 1.
    Exprs private_extents;     ///< Empty unless it is private.
  };

  std::string attributes() const {
    std::string text = has_warps_ ? "__attribute__((intel_reqd_sub_group_size(32)))\n" : "";
    std::vector<int64_t> shape;
    for (Axis axis : thread_axes)
      if (constant_int(launch.extent(axis)) == kernel_.bounds[size_t(axis)])
        shape.push_back(kernel_.bounds[size_t(axis)]);
    if (shape.size() == 3 && shape[0] * shape[1] * shape[2] == max_threads_of(kernel_))
      text += concat("__attribute__((reqd_work_group_size(", comma_separated(shape), ")))\n");
    return text;
  }

  void bind_parameters() {
    std::vector<KernelParameter> parameters = parameters_of(kernel_);
    size_t addresses =
        std::ranges::count(parameters, KernelParameter::Kind::Address, &KernelParameter::kind);
    is_packed_ = detail::cl::packs_words(parameters.size(), addresses);
    for (const auto &[kind, variable, memory, dimension] : parameters) {
      if (kind == KernelParameter::Kind::Address) {
        bind_array(memory);
      } else if (kind == KernelParameter::Kind::Stride) {
        arrays_.at(memory).strides[dimension] = next_word(memory.name() + " stride");
      } else if (variable.dtype() == i64) {
        exprs.bind(variable, next_word(variable.name()));
      } else {
        exprs.declare(variable, from_word(variable.dtype(), next_word(variable.name() + " bits")));
      }
    }
    if (is_packed_) arguments_.emplace_back("const __global long *restrict words");
  }

  /// The next parameter's word, as a `long`.
  Code next_word(const std::string &wanted) {
    std::string name = names.make(wanted);
    if (is_packed_)
      lines.add("const long ", name, " = words[", packed_words_++, "];");
    else
      arguments_.push_back("const long " + name);
    return {name};
  }

  void bind_array(const Memory &memory) {
    auto found = std::ranges::find(kernel_.arrays, memory, &KernelArray::memory);
    KernelArray given = found != kernel_.arrays.end() ? *found : KernelArray{memory, {1}};
    Array array{names.make(memory.name()), "global"};
    for (std::optional<int64_t> stride : given.strides)
      array.strides.push_back(stride_code(index_constant(stride.value_or(0))));
    DType type = memory.type().element;
    arguments_.push_back(concat(given.is_read_only ? "const " : "", "__global ",
                                stored_type_name(type), given.is_no_alias ? " *restrict " : " *",
                                array.name));
    Code offset = next_word(memory.name() + " offset");
    lines.add(array.name, " += (ulong)", offset.text, " / sizeof(", stored_type_name(type), ");");
    arrays_.emplace(memory, std::move(array));
  }

  void bind_coordinates() {
    for (size_t i = 0; i < launch.variables.size(); ++i) {
      const Expr &variable = launch.variables[i];
      if (ranges.of(variable).high == 0)
        exprs.bind(variable, literal(i64, 0));
      else
        exprs.declare(variable, {coordinate(Axis(i))});
    }
    Expr thread = index_constant(0);
    for (Axis axis : {Axis::ThreadZ, Axis::ThreadY, Axis::ThreadX})
      if (constant_int(launch.extent(axis)) != 1)
        thread = thread * launch.extent(axis) + launch.variable(axis);
    exprs.bind(launch.thread, exprs.atom(thread));
  }

  std::string coordinate(Axis axis) const {
    int dimension = int(axis) % 3;
    if (axis == Axis::BlockX) return "get_group_id(0)";
    if (axis < Axis::ThreadX)
      return concat("get_group_id(", dimension, ") + get_global_offset(", dimension, ')');
    if (!has_warps_) return concat(casts_ids_ ? "(uint)" : "", "get_local_id(", dimension, ')');
    if (axis != Axis::ThreadX)
      fail(at_, "this kernel has warp operations, and needs flatten-blocks");
    // Which work-items make a sub-group is up to the driver.
    return "get_sub_group_id() * 32 + get_sub_group_local_id()";
  }

  void write(const Stmt &stmt) override {
    switch (stmt.kind()) {
    case StmtKind::Allocate: return allocate(stmt.get<Allocate>());
    case StmtKind::Load: return load(stmt.get<Load>());
    case StmtKind::Store: return store(stmt.get<Store>());
    case StmtKind::WideAccess: return transfer(stmt.get<WideAccess>());
    case StmtKind::Atomic: return update(stmt.get<Atomic>());
    case StmtKind::Warp: return exchange(stmt.get<Warp>());
    case StmtKind::CallOut:
      if (!is_poll(stmt.get<CallOut>())) break;
      polls_ = true;
      return void(exprs.declare(stmt.get<CallOut>().variable, {"*stop_flag != 0"}));
    default: break;
    }
    StraightWriter::write(stmt);
  }

  void allocate(const Allocate &allocate) {
    const Memory &memory = allocate.memory;
    DType type = memory.type().element;
    if (auto holder = first_holders_.find(memory);
        holder != first_holders_.end() && !is_cell(allocate))
      return void(arrays_.emplace(memory, Array(arrays_.at(holder->second))));
    Array array{names.make(memory.name())};
    if (is_cell(allocate)) {
      lines.add(type_name(type), ' ', array.name, " = 0;");
      return void(arrays_.emplace(memory, std::move(array)));
    }

    array.space = is_shared(allocate.scope) ? "local" : "private";
    if (!is_shared(allocate.scope)) array.private_extents = allocate.extents;
    Expr count = index_constant(1);
    for (size_t d = allocate.extents.size(); d-- > 0; count = count * allocate.extents[d])
      array.strides.insert(array.strides.begin(), stride_code(count));
    std::string element = concat("__", array.space, ' ', stored_type_name(type));
    if (is_shared(allocate.scope) && kernel_.is_shared_dynamic) {
      lines.add(element, " *", array.name, " = (", element, " *)((__local char *)shared_memory + ",
                exprs.code(kernel_.shared_offsets[shared_arrays_++]).text, ");");
    } else if (std::optional<int64_t> length = constant_int(count)) {
      // An atomic on a narrow element works on the whole word around it.
      int64_t unit = atomically_used_.contains(memory) ? std::max(4 / bytes(type), 1) : 1;
      declarations_.add(element, ' ', array.name, '[',
                        (std::max<int64_t>(*length, 1) + unit - 1) / unit * unit,
                        unit > 1 ? "] __attribute__((aligned(4)));" : "];");
    } else {
      internal_error(quote(memory.name()), " has not been given a place");
    }
    arrays_.emplace(memory, std::move(array));
  }

  Code stride_code(const Expr &stride) {
    std::optional<int64_t> known = constant_int(stride);
    return !known ? exprs.atom(stride) : Code{*known == 1 ? "" : concat(*known)};
  }

  /// The element is in bounds if it is accessed, so its offset cannot overflow.
  std::string element(const Memory &memory, const Exprs &indices) {
    const Array &array = arrays_.at(memory);
    if (!array.space) return array.name;
    std::string offset;
    for (size_t d = 0; d < indices.size(); ++d) {
      if (constant_int(indices[d]) == 0) continue;
      Code term = exprs.code(indices[d]);
      if (const Code &stride = array.strides[d]; !stride.text.empty())
        term = {infix(term, "*", stride).text};
      offset +=
          concat(offset.empty() ? "" : " + ", indices.size() == 1 ? term.text : term.operand());
    }
    Code place = {concat(array.name, '[', offset.empty() ? "0" : offset, ']')};
    // Intel's CPU runtime may access a private array even where no work-item takes the branch.
    return relies_on_guard(array, indices) ? pinned(place).text : place.text;
  }

  /// True if only a branch keeps the indices of a private array in bounds.
  bool relies_on_guard(const Array &array, const Exprs &indices) {
    for (size_t d = 0; d < array.private_extents.size(); ++d)
      if (!ranges.of(indices[d]).within({0, ranges.of(array.private_extents[d]).low - 1}))
        return true;
    return false;
  }

  Code pinned(const Code &place) { return helpers.call("once", boolean, {place}); }

  /// Any byte but 0 converts to `true`.
  void load(const Load &load) {
    Code value = {element(load.memory, load.indices)};
    if (pins_loads_ && may_change(load.memory)) value = pinned(value);
    declare_masked(load.variable, value, load.mask);
  }

  /// True for shared or global memory that the kernel writes.
  bool may_change(const Memory &memory) const {
    const Array &array = arrays_.at(memory);
    return array.space && std::string_view(array.space) != "private" && written_.contains(memory);
  }

  void store(const Store &store) {
    std::string target = element(store.memory, store.indices);
    write_masked(concat(target, " = ", exprs.code(store.value).text, ';'), store.mask);
  }

  /// The driver's compiler joins accesses by itself.
  void transfer(const WideAccess &wide) {
    Exprs indices = wide.indices;
    for (size_t i = 0; i < wide.count(); ++i, indices.back() = indices.back() + 1) {
      if (wide.is_store())
        store({wide.memory, indices, wide.values[i]});
      else
        load({wide.variables[i], wide.memory, indices});
    }
  }

  void update(const Atomic &atomic) {
    if (!written_.contains(atomic.memory)) return watch(atomic);
    std::vector<Code> arguments = {{'&' + element(atomic.memory, atomic.indices)}};
    bool is_log = kernel_.log && atomic.memory == kernel_.log->words;
    if (atomic.expected && !is_log) arguments.push_back(exprs.code(atomic.expected));
    if (atomic.value) arguments.push_back(exprs.code(atomic.value));
    DType type = atomic.memory.type().element;
    Code old =
        is_log ? helpers.call(atomic.expected ? "claim_failure" : "reserve_line", type, arguments)
               : call(atomic_function(helpers, atomic.op, type, arrays_.at(atomic.memory).space),
                      arguments);
    atomic.variable ? declare_masked(atomic.variable, old, atomic.mask)
                    : write_masked(old.text + ';', atomic.mask);
  }

  /// An atomic load writes the same value back, which an input does not allow.
  void watch(const Atomic &load) {
    std::string pointer = concat("const volatile __", arrays_.at(load.memory).space, ' ',
                                 stored_type_name(load.variable.dtype()), " *");
    declare_masked(load.variable, {concat("*(", pointer, ")&", element(load.memory, load.indices))},
                   load.mask);
  }

  void declare_masked(const Expr &variable, const Code &value, const Expr &mask) {
    exprs.declare(variable, mask
                                ? conditional(exprs.code(mask), value, literal(variable.dtype(), 0))
                                : value);
  }

  void write_masked(const std::string &statement, const Expr &mask) {
    lines.add(mask ? concat("if (", exprs.code(mask).text, ") ") : "", statement);
  }

  /// Takes what lower-warps leaves: no mask, no reduction, and no source lane that is missing.
  void exchange(const Warp &warp) {
    Code value = exprs.code(warp.value);
    if (warp.op == WarpOp::Ballot)
      return void(exprs.declare(warp.variable, helpers.call("ballot", u64, {value})));
    DType type = warp.value.dtype(), word = bits(type) == 64 ? u64 : u32;
    Code lane = exprs.code(source_lane(warp, launch.thread & 31));
    Code theirs = helpers.call(word == u64 ? "shuffle_words" : "shuffle_word", word,
                               {to_word(word, type, value), lane});
    exprs.declare(warp.variable, from_word(type, theirs));
  }

  Location at_;
  const KernelSignature &kernel_;
  std::unordered_map<Memory, Memory> first_holders_;
  std::unordered_set<Memory> atomically_used_, written_;
  bool has_warps_ = false, is_packed_ = false, polls_ = false;
  bool pins_loads_ = false, casts_ids_ = false;

  std::vector<std::string> arguments_;
  Lines declarations_; ///< Of arrays. They stand first, so that a later one can reuse any.
  std::unordered_map<Memory, Array> arrays_;
  size_t packed_words_ = 0, shared_arrays_ = 0; ///< How many have been written.
};

} // namespace

std::string write_kernel(const Stmt &kernel, const std::string &symbol, const Chip &chip,
                         Ranges &ranges, Helpers &helpers) {
  return KernelWriter(kernel, ranges, helpers).define(symbol, chip);
}

} // namespace heddle::codegen::clc
