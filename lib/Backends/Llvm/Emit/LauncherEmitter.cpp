// A GPU target's host code. It launches the kernels, and its arguments and global arrays are in the
// device's memory. It knows a kernel by its signature alone, so it serves every back end.
#include "Backends/Llvm/Emit/Access.h"
#include "Backends/Llvm/Emit/HostEmitter.h"
#include "IR/Allocations.h"
#include "IR/Effects.h"
#include "IR/Kernels.h"
#include "Support/DeviceLog.h"
#include "Support/Fail.h"

namespace heddle::codegen {

using namespace ir;

namespace {

class LauncherEmitter final : public HostEmitter {
public:
  LauncherEmitter(Unit &unit, llvm::Function *entry, const Interface &interface)
      : HostEmitter(unit, entry, interface.location) {
    bind_arguments(interface, entry->getArg(1));
    for (const Parameter &parameter : interface.parameters)
      if (parameter.memory) on_device_.insert(parameter.memory);
  }

private:
  void emit(const Stmt &stmt) override {
    if (const auto *launch = stmt.as<Launch>()) return emit_launch(*launch, stmt.location());
    if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Global) {
      storage.add_dense(allocate->memory, reserve(*allocate, stmt.location(), true),
                        allocate->extents);
      on_device_.insert(allocate->memory);
      return;
    }
    if (const auto *load = stmt.as<Load>(); load && on_device_.contains(load->memory))
      return load_from_device(*load);
    for_each_access(stmt, [&](const ir::Access &access) {
      if (!access.is_hint() && on_device_.contains(access.memory))
        fail(stmt.location(), "host code may only load from ", quote(access.memory.name()),
             ", which is in the device's memory");
    });
    HostEmitter::emit(stmt);
  }

  void load_from_device(const Load &load) {
    const ArrayView &array = *storage.array_of(load.memory);
    llvm::Value *copy = b.stack_slot(b.stored_type_of(array.element));
    llvm::Value *source = Access(b, exprs, array, load.indices, 1).origin();
    auto read = [&] {
      host_.read_from_device(copy, source, bytes(array.element));
      return VectorParts();
    };
    b.choose(load.mask ? exprs.scalar(load.mask) : b.getTrue(), read, [] { return VectorParts(); });
    ArrayView element = storage.make_view({array.element}, copy);
    exprs.bind(load.variable, Access(b, exprs, element, {}, 1, load.mask).load());
  }

  void emit_launch(const Launch &launch, const Location &location) {
    const KernelSignature &kernel = signature_of(launch);
    if (kernel.log) open_log(*kernel.log);
    VectorParts words;
    for (const auto &[kind, variable, memory, dimension] : parameters_of(kernel)) {
      if (storage.is_table(memory)) {
        words.push_back(b.getInt64(0)); // The runtime knows where it has put the table.
        continue;
      }
      if (memory && !on_device_.contains(memory))
        fail(location, "a kernel cannot take ", quote(memory.name()), ", which is the host's");
      const Expr &word = kind == KernelParameter::Kind::Scalar ? variable
                         : kind == KernelParameter::Kind::Address
                             ? storage.array_of(memory)->base
                             : storage.array_of(memory)->strides[dimension];
      words.push_back(b.to_integer(exprs.scalar(word), 64));
    }
    auto extents = llvm::map_to_vector<6>(launch.extents, [&](auto &e) { return exprs.scalar(e); });
    host_.launch(launches_++, extents,
                 kernel.is_shared_dynamic ? exprs.scalar(kernel.shared_bytes) : b.getInt64(0),
                 words);
  }

  /// The kernel's sites join the host's own.
  void open_log(const KernelLog &log) {
    auto [failure, first_site, ticket] = host_.open_log(log.may_stop);
    storage.add_strided(
        log.words, b.CreateConstGEP1_64(b.getInt64Ty(), failure, -detail::DeviceLog::failure), {});
    on_device_.insert(log.words);
    exprs.bind(log.first_site, {b.CreateAdd(first_site, b.getInt64(unit_.sites.size()))});
    exprs.bind(log.ticket, {ticket});
    for (const KernelLog::Site &site : log.sites) unit_.add_site(site.location, site.text);
  }

  std::unordered_set<Memory> on_device_;
  int64_t launches_ = 0; ///< They are emitted in the order of `kernels_of`.
};

} // namespace

void emit_launcher(Unit &unit, llvm::Function *entry, const Function &function) {
  // The host runs on past a requirement that fails on the device, which may guard its indices.
  for (const Stmt *kernel : kernels_of(function))
    if (const auto &log = signature_of(kernel->get<Launch>()).log)
      unit.clamps_offsets |= log->may_stop;
  LauncherEmitter(unit, entry, *function.interface()).emit_body(allocations_first(function.body()));
}

} // namespace heddle::codegen
