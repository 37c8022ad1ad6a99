// What CUDA and HIP have in common. Cuda.cpp and Hip.cpp only spell it in each vendor's way.
#pragma once

#include "StandIn/Grid.h"
#include "StandIn/Queue.h"
#include "StandIn/Refusal.h"

#include <chrono>

namespace stand_in {

using Handle = void *;

/// CU_STREAM_LEGACY and hipStreamLegacy: another name for the null stream.
inline constexpr Address legacy_stream = 1;

/// No handle is given twice, so a freed one stays invalid.
template <class T> class Handles {
public:
  Handle add(T object) {
    auto *handle = reinterpret_cast<Handle>(last_handle += 16);
    live.emplace(handle, std::move(object));
    return handle;
  }
  T &operator[](Handle handle) {
    auto found = live.find(handle);
    require(found != live.end(), Status::InvalidHandle, "this handle is freed, or never was one");
    return found->second;
  }
  void remove(Handle handle) {
    (*this)[handle];
    live.erase(handle);
  }

  std::map<Handle, T> live;

private:
  static inline uint64_t last_handle = uint64_t(1) << 56;
};

struct Gpu {
  Model model;
  Memory memory;
  Handle primary_context;
  /// After a kernel faults, every call fails with this.
  Status fault = Status::Success;
};

struct Context {
  int ordinal;
  std::shared_ptr<Queue> null_stream = std::make_shared<Queue>();
};

struct Stream {
  Handle context;
  std::shared_ptr<Queue> queue;
  /// Whether it and the null stream wait for each other.
  bool is_blocking;
};

struct Event {
  Handle context;
  bool is_timed, is_captured = false;
  Handle stream = nullptr; ///< Where it was last recorded.
  std::optional<Mark> mark;
  std::shared_ptr<std::chrono::steady_clock::time_point> time;
};

struct Module {
  Handle context;
  Program program;
  std::map<const Kernel *, Handle> functions;
};

struct Function {
  Handle module;
  const Kernel *kernel;
  uint64_t dynamic_shared_limit;
};

enum class Side { Host, Device };
enum class CaptureMode { Global, ThreadLocal, Relaxed };

/// Each function acts in the thread's current context, and refuses if there is none.
class Driver {
public:
  /// Its GPUs are those of its vendor that HEDDLE_STAND_IN lists.
  static Driver &of(Vendor);

  void initialize(unsigned flags);
  int gpu_count();
  Gpu &gpu(int ordinal);
  /// For HIP, which has no stack, the top is the current device's primary context.
  std::vector<Handle> &context_stack();
  Handle context();
  Gpu &gpu() { return gpu(contexts[context()].ordinal); }
  CaptureMode &capture_mode();

  Address allocate(Side, uint64_t size);
  void free(Side, Address);
  int ordinal_of(Address);
  void copy(Side to_side, Address to, Side from_side, Address from, uint64_t size, Handle stream);
  void fill(Address, uint8_t byte, uint64_t size, Handle stream);

  Handle create_stream(unsigned flags);
  void destroy_stream(Handle);
  Stream stream(Handle);
  void synchronize_stream(Handle);
  void wait_for_event(Handle stream, Handle event, unsigned flags);

  Handle create_event(unsigned flags);
  void destroy_event(Handle);
  void record_event(Handle event, Handle stream);
  void query_event(Handle);
  void synchronize_event(Handle);
  float milliseconds_between(Handle start, Handle end);

  Handle load_module(const void *image);
  void unload_module(Handle);
  Handle find_function(Handle module, const char *name);
  void allow_dynamic_shared(Handle function, int bytes);
  void launch(Handle function, Dim3 grid, Dim3 block, uint32_t dynamic_shared_bytes, Handle stream,
              void **parameters, void **extra);

  bool waits_ignore_capture_mode = false;
  std::deque<Gpu> gpus;
  Memory pinned;
  Handles<Context> contexts;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Module> modules;
  Handles<Function> functions;

private:
  explicit Driver(Vendor);
  void enqueue(Handle stream, Work);
  char *find(Address, uint64_t size);
  Event &uncaptured(Handle event);
  void check_no_capture(bool is_wait = false);

  Vendor vendor_;
  int idle_queries_ = 0; ///< Of unfinished events, since work was last queued.
  std::map<uint64_t, std::vector<Handle>> context_stacks_;
  enum class State { New, Ready, Forked } state_ = State::New;
};

} // namespace stand_in
