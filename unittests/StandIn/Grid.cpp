// The schedule is as unkind as a GPU may be. Blocks, the warps of a block and the lanes of a warp
// each go in a scrambled order, and each runs as far as it can before the next starts. So whatever
// no barrier orders comes out in the wrong order.
#include "StandIn/Grid.h"

#include "StandIn/Fiber.h"
#include "StandIn/Refusal.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <random>

namespace stand_in {
namespace {

using this_thread::Offers;
using this_thread::Position;

/// Visits 0 to `count` in an order that differs each time, but not between runs of the program.
template <class Visit> void scrambled(uint64_t count, Visit visit) {
  if (count == 1) return visit(0);
  static std::minstd_rand random;
  uint64_t at = random() % count, step = random() % count;
  while (std::gcd(step, count) != 1) ++step;
  for (uint64_t i = 0; i < count; ++i, at = at + step < count ? at + step : at + step - count)
    visit(at);
}

Dim3 unflatten(uint64_t index, const Dim3 &extents) {
  if (index < extents[0]) return {uint32_t(index), 0, 0};
  uint64_t row = index / extents[0];
  return {uint32_t(index % extents[0]), uint32_t(row % extents[1]), uint32_t(row / extents[1])};
}

enum class State { Ready, AtWarp, AtBlock, Ended };

struct Thread {
  Position position;
  State state;
  Fiber *fiber;
  /// Where it waits, and what it brought.
  const void *site;
  uint64_t value;
  std::optional<uint32_t> members;
};

struct Run {
  const Launch &launch;
  const Model &model;
  const Memory &memory;
  std::vector<Thread> threads;
  std::vector<std::vector<char>> windows;
  std::vector<Fiber *> idle;
  size_t fibers_taken = 0;
  Thread *thread = nullptr;
  Offers offers{};
  uint32_t votes = 0;
  Status status = Status::Success;
  const char *fault = nullptr;
};
Run *run;

[[noreturn]] void refuse_thread(const Thread &thread, Status status, const char *reason) {
  auto spell = [](const Dim3 &d) { return concat('(', d[0], ", ", d[1], ", ", d[2], ')'); };
  refuse(status, "kernel ", run->launch.kernel->name, ", block ", spell(thread.position.block),
         ", thread ", spell(thread.position.thread), ": ", reason);
}

void wait(State state) {
  run->thread->state = state;
  run->thread->fiber->suspend();
}

[[noreturn]] void stop(Status status, const char *reason) {
  run->status = status;
  run->fault = reason;
  wait(State::Ended);
  __builtin_unreachable();
}

/// Threads that never wait for each other share one fiber.
Fiber *new_fiber(void (*body)()) {
  static std::deque<Fiber> &all = *new std::deque<Fiber>;
  if (run->idle.empty()) {
    if (run->fibers_taken == all.size()) all.emplace_back();
    run->idle.push_back(&all[run->fibers_taken++]);
  }
  Fiber *fiber = run->idle.back();
  run->idle.pop_back();
  fiber->reset(body);
  return fiber;
}

void resume(Thread &thread) {
  run->thread = &thread;
  thread.fiber->resume();
  if (run->fault) refuse_thread(*run->thread, run->status, run->fault);
  if (thread.state == State::Ended) run->idle.push_back(thread.fiber);
}

void start_block(uint64_t index) {
  for (std::vector<char> &window : run->windows) std::ranges::fill(window, poison);
  Dim3 block = unflatten(index, run->launch.grid);
  for (Thread &thread : run->threads) {
    thread.position.block = block;
    thread.state = State::Ready;
  }
}

void call_kernel() { run->launch.kernel->entry(run->launch.slots.data()); }

void run_without_yielding() {
  Fiber *fiber = new_fiber([] {
    scrambled(volume(run->launch.grid), [](uint64_t block) {
      start_block(block);
      scrambled(run->threads.size(), [](uint64_t index) {
        run->thread = &run->threads[index];
        call_kernel();
      });
    });
    wait(State::Ended);
  });
  for (Thread &thread : run->threads) thread.fiber = fiber;
  resume(run->threads[0]);
}

/// If any of the threads is in `state`, all of them must be, and at one place.
bool all_meet(std::span<Thread> threads, State state, const char *complaint) {
  auto first = std::ranges::find(threads, state, &Thread::state);
  if (first == threads.end()) return false;
  for (const Thread &thread : threads)
    if (thread.state != state || thread.site != first->site)
      refuse_thread(thread, Status::LaunchFailed, complaint);
  return true;
}

/// Runs until every lane has ended or waits for the block.
void run_warp(std::span<Thread> lanes) {
  while (true) {
    while (std::ranges::count(lanes, State::Ready, &Thread::state) > 0)
      scrambled(lanes.size(), [&](uint64_t lane) {
        if (lanes[lane].state != State::Ready) return;
        if (!lanes[lane].fiber)
          lanes[lane].fiber = new_fiber([] {
            call_kernel();
            wait(State::Ended);
          });
        resume(lanes[lane]);
      });
    if (!all_meet(lanes, State::AtWarp, "it misses a warp operation that others reach")) return;

    run->offers.lanes = ~uint64_t(0) >> (64 - lanes.size());
    for (Thread &lane : lanes) {
      if (lane.members && *lane.members != run->offers.lanes)
        refuse_thread(lane, Status::LaunchFailed, "its member mask is not the warp's lanes");
      run->offers.values[lane.position.lane] = lane.value;
      lane.state = State::Ready;
    }
  }
}

void run_block(uint64_t index) {
  start_block(index);
  std::span<Thread> threads = run->threads;
  for (Thread &thread : threads) thread.fiber = nullptr;
  uint64_t width = run->model.warp_size;
  while (true) {
    scrambled((threads.size() + width - 1) / width, [&](uint64_t warp) {
      run_warp(threads.subspan(warp * width, std::min(width, threads.size() - warp * width)));
    });
    if (!all_meet(threads, State::AtBlock, "it misses a barrier that others reach")) return;
    run->votes = 0;
    for (Thread &thread : threads) {
      run->votes += thread.value;
      thread.state = State::Ready;
    }
  }
}

void *checked(void *found, Address address, uint64_t alignment, const char *complaint) {
  if (!found) stop(Status::IllegalAddress, complaint);
  if (address & (alignment - 1)) stop(Status::IllegalAddress, "a misaligned access");
  return found;
}

} // namespace

void run_grid(const Launch &launch, const Model &model, const Memory &memory) {
  Run state{launch, model, memory};
  run = &state;
  state.offers.width = model.warp_size;
  for (uint64_t size : launch.kernel->shared_arrays) state.windows.emplace_back(size);
  state.windows[dynamic_window].resize(launch.dynamic_shared_bytes);
  for (uint32_t index = 0; index < volume(launch.block); ++index)
    state.threads.push_back(
        {{&launch, {}, unflatten(index, launch.block), index % model.warp_size}});

  if (launch.kernel->yields)
    scrambled(volume(launch.grid), run_block);
  else
    run_without_yielding();
}

const Position &this_thread::position() { return run->thread->position; }

void this_thread::fault(const char *reason) { stop(Status::LaunchFailed, reason); }

void this_thread::pause() { wait(State::Ready); }

uint32_t this_thread::meet_block(const void *site, bool vote) {
  run->thread->site = site;
  run->thread->value = vote;
  wait(State::AtBlock);
  return run->votes;
}

const Offers &this_thread::meet_warp(const void *site, uint64_t value,
                                     std::optional<uint32_t> members) {
  run->thread->site = site;
  run->thread->value = value;
  run->thread->members = members;
  wait(State::AtWarp);
  return run->offers;
}

void *this_thread::find_global(Address address, uint64_t size, uint64_t alignment) {
  if (size == 0) return nullptr;
  return checked(run->memory.find(address, size), address, alignment,
                 Memory::is_on_device(address) ? "an access outside any live allocation"
                                               : "an access through a host pointer");
}

void *this_thread::find_shared(Address address, uint64_t size, uint64_t alignment) {
  if (size == 0) return nullptr;
  uint32_t window = uint32_t(address) >> window_bits, offset = address % (1 << window_bits);
  bool inside = window < run->windows.size() && size <= run->windows[window].size() &&
                offset <= run->windows[window].size() - size;
  return checked(inside ? &run->windows[window][offset] : nullptr, address, alignment,
                 "an access outside shared memory");
}

void *this_thread::find_generic(Address address, uint64_t size, uint64_t alignment) {
  if (run->thread->fiber->stack_holds(address)) return reinterpret_cast<void *>(address);
  bool is_shared = address >> window_bits < run->windows.size();
  return (is_shared ? find_shared : find_global)(address, size, alignment);
}

} // namespace stand_in
