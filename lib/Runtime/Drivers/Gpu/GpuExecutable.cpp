#include "Runtime/Drivers/Gpu/GpuExecutable.h"

#include "Runtime/Drivers/CallState.h"
#include "Support/Fail.h"

#include <algorithm>
#include <utility>

namespace heddle::detail {

/// One call, and the GPU's part of its HostApi.
struct GpuExecutable::Run : CallState {
  Run(const GpuExecutable &executable, const GpuScope &scope, GpuQueue &queue, bool is_captured,
      const std::stop_token &stop)
      : CallState(table(), executable.code_, nullptr), executable(executable), scope(scope),
        queue(queue), is_captured(is_captured), stop(stop) {}

  void launch(int64_t index, const int64_t *extents, int64_t shared_bytes,
              const uint64_t *parameters) const {
    if (std::find(extents, extents + 6, 0) != extents + 6) return;
    const DeviceImage::Kernel &kernel = executable.image_->kernels[index];
    std::vector<uint64_t> with_tables;
    if (const auto &tables = executable.tables_[index]; !tables.empty()) {
      with_tables.assign(parameters, parameters + kernel.parameters.size());
      for (const auto &[parameter, copy] : tables)
        with_tables.at(parameter) = reinterpret_cast<uint64_t>(copy.get());
      parameters = with_tables.data();
    }
    queue.commands->launch(scope, {kernel, executable.loaded_.functions[index],
                                   std::span<const int64_t, 6>(extents, 6), shared_bytes,
                                   std::span(parameters, kernel.parameters.size()), stop});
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
    queue.commands->copy(scope, {Transfer::Kind::ToHost, to, from, bytes});
    queue.commands->finish(scope);
  }

  void throw_if_stopped() const {
    if (may_stop && queue.log.has_stopped(scope)) queue.log.collect(scope);
  }

  LogTicket open_log(bool stops) {
    // A failure on the device must also end a loop in the host code, so the log is read now and
    // then. That costs little, since a driver's queue blocks after fewer launches than this.
    constexpr uint64_t launches_between_reads = 4096;
    if (!is_captured && tickets % launches_between_reads == 0) throw_if_stopped();
    LogTicket ticket = queue.log.open(scope, executable.sites_, is_captured);
    if (!is_captured)
      if (auto in_use = queue.log.watch(scope, stop)) queue.keep(in_use);
    if (stops && !std::exchange(may_stop, true)) queue.log.begin_call(scope);
    ticket.launch = ++tickets;
    return ticket;
  }

  /// No exception may cross generated code. Gives 1 if `action` threw, or the call must stop.
  template <class Action> static int32_t guarded(HostCall *call, Action action) noexcept {
    auto &run = *static_cast<Run *>(call);
    if (run.must_stop) return 1;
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
        auto &run = *static_cast<Run *>(call);
        if (std::exception_ptr error = attempt([&] { run.release(block); }); !run.error)
          run.error = error;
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
  const GpuScope &scope;
  GpuQueue &queue;
  const bool is_captured;
  const std::stop_token &stop;
  std::vector<GpuQueue::Block> blocks; ///< The temporaries in use.
  uint64_t tickets = 0;
  bool may_stop = false;
  std::exception_ptr error;
};

GpuExecutable::GpuExecutable(NativeCode code, const Gpu &gpu)
    : gpu_(gpu), code_(std::move(code)),
      sites_(std::make_shared<const std::vector<FailureSite>>(code_.sites)),
      image_(std::make_shared<const DeviceImage>(std::move(code_.image))) {
  if (image_->kernels.empty()) return;
  GpuScope scope(gpu_);
  gpu_.release_deferred();
  loaded_ = gpu_.load_image(scope, image_, std::exchange(code_.cache, nullptr));
  tables_.resize(image_->kernels.size());
  for (const auto &[bytes, uses] : image_->tables) {
    Resource copy = gpu_.allocate(std::ssize(bytes), {});
    gpu_.copy({Transfer::Kind::FromHost, copy.get(), bytes.data(), std::ssize(bytes)}, {});
    for (auto [kernel, parameter] : uses) tables_.at(kernel).emplace_back(parameter, copy);
  }
}

GpuExecutable::~GpuExecutable() { gpu_.drop_spares(); }

void GpuExecutable::derive(const uint64_t *slots, int64_t *extents) const {
  code_.derive_extents(slots, extents);
}

void GpuExecutable::run_until(const uint64_t *slots, const std::stop_token &stop) const {
  throw_if_stopped(stop);
  GpuScope scope(gpu_);
  gpu_.run(scope, [&](GpuQueue &queue) {
    std::stop_token own = queue.stop_token();
    std::stop_callback on_stop(stop, [&] { queue.cancel(); });
    bool may_stop = false;
    std::exception_ptr on_host =
        attempt([&] { enqueue(scope, queue, slots, false, own, may_stop); });
    // The device's error comes first, since its work was queued before the host code failed.
    queue.log.collect(scope);
    if (on_host) std::rethrow_exception(on_host);
  });
}

void GpuExecutable::enqueue(const GpuScope &scope, GpuQueue &queue, const uint64_t *slots,
                            bool is_captured, const std::stop_token &stop, bool &may_stop) const {
  Run run(*this, scope, queue, is_captured, stop);
  std::stop_callback on_stop(stop, [&] { run.must_stop = true; });
  int32_t failed = call_generated(code_.entry, &run, slots);
  may_stop = run.may_stop;
  for (const GpuQueue::Block &block : run.blocks) queue.give_back(block);
  if (run.error) std::rethrow_exception(run.error);
  if (failed) run.report();
}

} // namespace heddle::detail
