// Devices, contexts and memory.
#include "StandIn/Driver.h"

#include <algorithm>
#include <cstring>
#include <pthread.h>
#include <sstream>

namespace stand_in {
namespace {

uint64_t this_thread_number() {
  static uint64_t threads = 0;
  thread_local uint64_t number = threads++;
  return number;
}

} // namespace

Driver::Driver(Vendor vendor) : vendor_(vendor) {
  const char *chips = std::getenv("HEDDLE_STAND_IN");
  std::istringstream list(chips ? chips : "sm_90,gfx942");
  for (std::string name; std::getline(list, name, ',');) {
    const Model *model = std::ranges::find(models, name, &Model::name);
    require(model != std::end(models), Status::InvalidDevice, "HEDDLE_STAND_IN names ", name,
            ", which is no chip");
    if (model->vendor() == vendor)
      gpus.push_back({*model, Memory(&pinned), contexts.add({int(gpus.size())})});
  }
}

Driver &Driver::of(Vendor vendor) {
  // Never destroyed, since the caller's static objects may still hold handles.
  static Driver *drivers[] = {new Driver(Vendor::Nvidia), new Driver(Vendor::Amd)};
  [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, [] {
    for (Driver *driver : drivers)
      if (driver->state_ == State::Ready) driver->state_ = State::Forked;
  });
  return *drivers[int(vendor)];
}

void Driver::initialize(unsigned flags) {
  require(flags == 0, Status::InvalidValue, "the flags must be 0");
  require(!gpus.empty(), Status::NoDevice);
  if (state_ == State::New) state_ = State::Ready;
  gpu_count();
}

int Driver::gpu_count() {
  require(state_ != State::New, Status::NotInitialized, "the driver is not initialised");
  require(state_ != State::Forked, Status::NotInitialized, "it was initialised before a fork");
  return gpus.size();
}

Gpu &Driver::gpu(int ordinal) {
  require(ordinal < gpu_count() && ordinal >= 0, Status::InvalidDevice, "no device ", ordinal);
  return gpus[ordinal];
}

std::vector<Handle> &Driver::context_stack() {
  // Not thread_local, which would end before the last of the caller's objects.
  std::vector<Handle> &stack = context_stacks_[this_thread_number()];
  if (gpu_count() > 0 && vendor_ == Vendor::Amd && stack.empty()) stack = {gpus[0].primary_context};
  return stack;
}

Handle Driver::context() {
  require(!context_stack().empty(), Status::InvalidContext, "no context is current");
  Handle current = context_stack().back();
  if (Status fault = gpu(contexts[current].ordinal).fault; fault != Status::Success) refuse(fault);
  return current;
}

CaptureMode &Driver::capture_mode() {
  thread_local CaptureMode modes[2] = {};
  return modes[int(vendor_)];
}

void Driver::check_no_capture(bool is_wait) {
  bool is_relaxed =
      capture_mode() == CaptureMode::Relaxed && !(is_wait && waits_ignore_capture_mode);
  for (const auto &[handle, stream] : streams.live)
    require(!stream.queue->captured || is_relaxed, Status::Capturing, "a stream is being captured");
}

Address Driver::allocate(Side side, uint64_t size) {
  Gpu &current = gpu();
  check_no_capture();
  return (side == Side::Host ? pinned : current.memory).allocate(size);
}

// A real driver may wait here, and this one does not: work that still uses the memory faults.
void Driver::free(Side side, Address address) {
  Gpu &current = gpu();
  check_no_capture();
  (side == Side::Host ? pinned : current.memory).free(address);
}

int Driver::ordinal_of(Address address) {
  for (int ordinal = 0; ordinal < gpu_count(); ++ordinal)
    if (gpus[ordinal].memory.find(address, 1)) return ordinal;
  refuse(Status::InvalidValue); // Asking is no mistake.
}

char *Driver::find(Address address, uint64_t size) {
  for (const Gpu &owner : gpus)
    if (char *bytes = owner.memory.find(address, size)) return bytes;
  refuse(Status::InvalidValue, size, " bytes that do not lie in one live allocation");
}

void Driver::copy(Side to_side, Address to, Side from_side, Address from, uint64_t size,
                  Handle stream) {
  // Each end is checked now, and again when the copy runs.
  auto end = [&](Side side, Address address) {
    require(address && (side == Side::Device) == Memory::is_on_device(address),
            Status::InvalidValue, "expected a ", side == Side::Host ? "host" : "device",
            " pointer");
    bool is_pageable = side == Side::Host && !pinned.find(address, 1);
    auto bytes = [=, this] {
      return is_pageable ? reinterpret_cast<char *>(address) : find(address, size);
    };
    bytes();
    return bytes;
  };
  require(std::max(to, from) - std::min(to, from) >= size, Status::InvalidValue,
          "the two ends of a copy overlap");
  enqueue(stream, [size, target = end(to_side, to), source = end(from_side, from)] {
    std::memcpy(target(), source(), size);
  });
}

void Driver::fill(Address address, uint8_t byte, uint64_t size, Handle stream) {
  find(address, size);
  enqueue(stream, [=, this] { std::memset(find(address, size), byte, size); });
}

} // namespace stand_in
