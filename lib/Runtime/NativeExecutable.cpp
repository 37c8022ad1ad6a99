// The HostApi. Its functions are called by generated code, so they record a failure and return;
// the Error is thrown once that code has left the stack.
#include "Runtime/NativeExecutable.h"

#include "Runtime/Access.h"
#include "Runtime/Driver.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"

#include <atomic>

namespace heddle::detail {
namespace {

/// Plain data, since it is recorded when memory may have run out.
struct Failure {
  enum class Kind { NegativeExtent, TooLarge, OutOfMemory, NoThreads, Requirement };
  Kind kind;
  int64_t site;
  int64_t value; ///< The extent, or the bytes.
};

struct CallState : HostCall {
  // `failure` is left uninitialised: most calls never look at it.
  CallState(const HostApi &api, const ThreadPool &pool) : HostCall{&api}, pool(pool) {}

  /// The first one wins, and gives true.
  bool record(const Failure &what) {
    if (failed.exchange(true)) return false;
    failure = what;
    return true;
  }

  const ThreadPool &pool;
  std::atomic<bool> failed = false;
  Failure failure;
  std::vector<int64_t> message_values;
};

int32_t parallel_for(HostCall *call, TaskFunction task, const void *captures, int64_t count,
                     int64_t grain) noexcept {
  grain = std::max<int64_t>(grain, 1);
  if (count <= grain) return count > 0 ? task(call, captures, 0, count) : 0;

  struct Loop {
    HostCall *call;
    TaskFunction task;
    const void *captures;
    std::atomic<bool> failed = false;
  } loop{call, task, captures};
  auto body = [](void *context, int64_t first, int64_t last) {
    auto &loop = *static_cast<Loop *>(context);
    if (!loop.failed && loop.task(loop.call, loop.captures, first, last) != 0) loop.failed = true;
  };

  auto &state = *static_cast<CallState *>(call);
  try {
    state.pool.run(count, grain, body, &loop);
  } catch (...) {
    state.record({Failure::Kind::NoThreads, 0, 0});
    return 1;
  }
  return loop.failed;
}

void release(HeapBlock *block) noexcept {
  if (block->data) host_memory().free(block->data);
  *block = {};
}

void *reserve(HostCall *call, HeapBlock *block, int64_t site, int64_t element_bytes, int64_t rank,
              const int64_t *extents) noexcept {
  auto refuse = [&](Failure::Kind kind, int64_t value) {
    static_cast<CallState *>(call)->record({kind, site, value});
    return nullptr;
  };
  std::span shape(extents, rank);
  for (int64_t extent : shape)
    if (extent < 0) return refuse(Failure::Kind::NegativeExtent, extent);
  std::optional<int64_t> size = product(shape, element_bytes);
  if (!size) return refuse(Failure::Kind::TooLarge, 0);
  if (block->data && block->capacity >= *size) return block->data;

  release(block);
  block->data = host_memory().allocate(*size);
  if (!block->data) return refuse(Failure::Kind::OutOfMemory, *size);
  block->capacity = *size;
  return block->data;
}

void refuse(HostCall *call, int64_t site, int64_t count, const int64_t *values) noexcept {
  auto &state = *static_cast<CallState *>(call);
  if (!state.record({Failure::Kind::Requirement, site, 0})) return;
  try {
    state.message_values.assign(values, values + count);
  } catch (const std::bad_alloc &) {
    state.message_values.clear(); // the message then keeps its blanks
  }
}

constexpr HostApi host_api = {parallel_for, reserve, release, refuse};

class NativeExecutable final : public Executable {
public:
  NativeExecutable(NativeCode code, const Device &device)
      : code_(std::move(code)), device_(device), pool_(RuntimeAccess::driver(device).pool) {}

  void derive(const uint64_t *slots, int64_t *extents) const override {
    if (code_.derive) code_.derive(slots, extents);
  }

  void run(const uint64_t *slots) const override {
    CallState call(host_api, pool_);
    if (code_.entry(&call, slots) != 0) [[unlikely]]
      report(call);
  }

private:
  [[noreturn, gnu::noinline]] void report(const CallState &call) const {
    if (!call.failed) internal_error("a kernel failed and gave no cause");
    const Failure &failure = call.failure;
    if (failure.kind == Failure::Kind::NoThreads)
      fail({}, "out of memory or threads for a parallel loop");

    const FailureSite &site = code_.sites.at(failure.site);
    if (failure.kind == Failure::Kind::Requirement)
      fail(site.location, fill_in(site.text, call.message_values));
    if (failure.kind == Failure::Kind::NegativeExtent)
      fail(site.location, "cannot allocate ", quote(site.text), ": it has a negative extent, ",
           failure.value);
    fail(site.location, "cannot allocate ", quote(site.text), ": out of memory for ",
         failure.kind == Failure::Kind::TooLarge ? "more than 2^63" : concat(failure.value),
         " bytes");
  }

  NativeCode code_;
  Device device_; ///< Keeps the pool alive.
  const ThreadPool &pool_;
};

} // namespace

std::shared_ptr<Executable> make_native_executable(NativeCode code, const Device &device) {
  return std::make_shared<NativeExecutable>(std::move(code), device);
}

} // namespace heddle::detail
