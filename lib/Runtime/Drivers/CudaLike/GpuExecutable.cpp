#include "Runtime/Drivers/CudaLike/GpuExecutable.h"

#include "Runtime/Call/CallState.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::detail {
namespace {

void *as_pointer(int constant) { return reinterpret_cast<void *>(intptr_t(constant)); }

} // namespace

/// One call, and the GPU's part of its HostApi.
struct GpuExecutable::Run : CallState {
  Run(const GpuExecutable &executable, const Gpu::Scope &scope, GpuQueue &queue, bool is_captured)
      : CallState(table(), executable.code_, nullptr), executable(executable), scope(scope),
        queue(queue), is_captured(is_captured) {}

  void launch(int64_t index, const int64_t *extents, int64_t shared_bytes,
              const uint64_t *parameters) const {
    if (std::find(extents, extents + 6, 0) != extents + 6) return;
    const Vendor &vendor = scope.api;
    const DeviceImage::Kernel &kernel = executable.code_.image.kernels[index];
    size_t size = kernel.parameters.size() * sizeof *parameters;
    void *list[] = {as_pointer(vendor.parameters_follow), const_cast<uint64_t *>(parameters),
                    as_pointer(vendor.size_follows), &size, as_pointer(vendor.end_of_list)};
    Status status = vendor.launch(executable.functions_[index], extents[0], extents[1], extents[2],
                                  extents[3], extents[4], extents[5], shared_bytes, queue.stream(),
                                  nullptr, size != 0 ? list : nullptr);
    if (status.failed())
      fail(kernel.location, "on ", quote(scope.gpu.device_name), ", ", vendor.describe(status));
  }

  void *reserve(HeapBlock *block, int64_t site, int64_t element_bytes,
                std::span<const int64_t> shape) {
    std::optional<int64_t> size = array_bytes(site, element_bytes, shape);
    if (!size) return nullptr;
    if (block->data && block->capacity >= *size) return block->data;

    const FailureSite &where = executable.code_.sites.at(site);
    if (is_captured)
      fail(where.location, "a graph cannot capture this launch, which allocates ",
           quote(where.text));
    release(block);
    queue.tidy(scope);
    GpuQueue::Block taken = queue.take(*size);
    if (!taken.memory)
      fail(where.location, "cannot allocate ", quote(where.text), ": out of memory for ", *size,
           " bytes on ", quote(scope.gpu.device_name));
    blocks.push_back(taken);
    *block = {taken.memory.get(), taken.bytes};
    return block->data;
  }

  void release(HeapBlock *block) {
    void *data = std::exchange(*block, {}).data;
    auto held = std::ranges::find(blocks, data, [](auto &held) { return held.memory.get(); });
    if (held == blocks.end()) return;
    queue.give_back(*held);
    blocks.erase(held);
  }

  void read(void *to, const void *from, int64_t bytes) const {
    if (is_captured)
      scope.refuse("a graph cannot capture this launch, which waits for a value from the device");
    // After a failure, neither the address nor the value can be trusted.
    throw_if_stopped();
    scope.enqueue({Transfer::Kind::ToHost, to, from, bytes}, queue.stream());
    scope.check(scope.api.synchronize_stream(queue.stream()));
  }

  void throw_if_stopped() const {
    if (may_stop && queue.log.has_stopped(scope)) queue.log.collect(scope);
  }

  LogTicket open_log(bool stops) {
    // A failure must end the host's loops too. A driver queues fewer launches than this anyway.
    constexpr uint64_t launches_between_looks = 4096;
    if (!is_captured && tickets % launches_between_looks == 0) throw_if_stopped();
    LogTicket ticket = queue.log.open(scope, executable.sites_, is_captured);
    if (stops && !std::exchange(may_stop, true)) queue.log.begin_call(scope);
    ticket.launch = ++tickets;
    return ticket;
  }

  /// No exception may cross generated code. Gives 1 if `action` threw.
  template <class Action> static int32_t guarded(HostCall *call, Action action) noexcept {
    auto &run = *static_cast<Run *>(call);
    try {
      action(run);
      return 0;
    } catch (...) {
      if (!run.failed && !run.error) run.error = std::current_exception();
      return 1;
    }
  }

  static const HostApi &table() {
    static const HostApi calls = [] {
      HostApi all = host_calls;
      all.launch = [](HostCall *call, int64_t kernel, const int64_t *extents, int64_t shared_bytes,
                      const uint64_t *parameters) {
        return guarded(call,
                       [&](Run &run) { run.launch(kernel, extents, shared_bytes, parameters); });
      };
      all.reserve_on_device = [](HostCall *call, HeapBlock *block, int64_t site,
                                 int64_t element_bytes, int64_t rank, const int64_t *extents) {
        void *data = nullptr;
        guarded(call, [&](Run &run) {
          data = run.reserve(block, site, element_bytes, std::span(extents, rank));
        });
        return data;
      };
      all.release_on_device = [](HostCall *call, HeapBlock *block) {
        guarded(call, [&](Run &run) { run.release(block); });
      };
      all.read_from_device = [](HostCall *call, void *to, const void *from, int64_t bytes) {
        return guarded(call, [&](Run &run) { run.read(to, from, bytes); });
      };
      all.open_log = [](HostCall *call, LogTicket *ticket, int64_t may_stop) {
        return guarded(call, [&](Run &run) { *ticket = run.open_log(may_stop != 0); });
      };
      return all;
    }();
    return calls;
  }

  const GpuExecutable &executable;
  const Gpu::Scope &scope;
  GpuQueue &queue;
  const bool is_captured;
  std::vector<GpuQueue::Block> blocks; ///< The temporaries in use.
  uint64_t tickets = 0;
  bool may_stop = false;
  std::exception_ptr error;
};

GpuExecutable::GpuExecutable(NativeCode code, const Gpu &gpu)
    : gpu_(gpu), code_(std::move(code)),
      sites_(std::make_shared<const std::vector<FailureSite>>(code_.sites)) {
  if (code_.image.kernels.empty()) return;
  Gpu::Scope scope(gpu_);
  const Vendor &api = gpu_.api;
  gpu_.empty_trash();

  // HIP may read the image for as long as the module is loaded.
  auto image = std::make_shared<const std::string>(std::move(code_.image.bytes));
  GpuHandle module = nullptr;
  std::string log;
  if (Status status = api.load_module(&module, *image, &log); status.failed())
    scope.refuse(concat(api.describe(status), log.empty() ? "" : ": ", log));
  module_ = gpu_.own(module, api.unload_module, image);

  for (const DeviceImage::Kernel &kernel : code_.image.kernels) {
    GpuHandle &function = functions_.emplace_back();
    scope.check(api.find_function(&function, module, kernel.symbol.c_str()));
    if (kernel.has_dynamic_shared)
      scope.check(api.allow_dynamic_shared(function, int(gpu_.chip().limits.shared_bytes)));
  }
}

GpuExecutable::~GpuExecutable() { gpu_.drop_spares(); }

void GpuExecutable::derive(const uint64_t *slots, int64_t *extents) const {
  code_.derive_extents(slots, extents);
}

void GpuExecutable::run(const uint64_t *slots) const {
  Gpu::Scope scope(gpu_);
  gpu_.run(scope, [&](GpuQueue &queue) {
    bool may_stop = false;
    std::exception_ptr on_host = attempt([&] { enqueue(scope, queue, slots, false, may_stop); });
    // The device's work came before whatever stopped the host.
    queue.log.collect(scope);
    if (on_host) std::rethrow_exception(on_host);
  });
}

void GpuExecutable::enqueue(const Gpu::Scope &scope, GpuQueue &queue, const uint64_t *slots,
                            bool is_captured, bool &may_stop) const {
  Run run(*this, scope, queue, is_captured);
  int32_t failed = call_generated(code_.entry, &run, slots);
  may_stop = run.may_stop;
  for (const GpuQueue::Block &block : run.blocks) queue.give_back(block);
  if (run.error) std::rethrow_exception(run.error);
  if (failed) run.report();
}

} // namespace heddle::detail
