// Streams and events.
#include "StandIn/Driver.h"

namespace stand_in {

constexpr unsigned non_blocking = 1, blocking_sync = 1, disable_timing = 2;

static bool is_null_stream(Handle handle) {
  return !handle || reinterpret_cast<Address>(handle) == legacy_stream;
}

Handle Driver::create_stream(unsigned flags) {
  require(flags <= non_blocking, Status::InvalidValue, "unknown flags");
  return streams.add({context(), std::make_shared<Queue>(), flags != non_blocking});
}

// Its work goes on, which only an event can now see, and only on CUDA.
void Driver::destroy_stream(Handle handle) {
  context();
  streams.remove(handle);
}

Stream Driver::stream(Handle handle) {
  if (!is_null_stream(handle)) return streams[handle];
  return {context(), contexts[context()].null_stream, true};
}

void Driver::enqueue(Handle handle, Work work) {
  idle_queries_ = 0;
  Stream target = stream(handle);
  require(target.context == context(), Status::InvalidHandle, "the stream is another context's");
  auto wait_for = [&](const std::shared_ptr<Queue> &queue) {
    require(!queue->captured, Status::Capturing, "the null stream would join a capture");
    if (Mark mark(queue); !mark.is_reached() && !target.queue->captured) target.queue->push(mark);
  };
  if (is_null_stream(handle)) {
    for (const auto &[_, other] : streams.live)
      if (other.is_blocking && other.context == target.context) wait_for(other.queue);
  } else if (target.is_blocking) {
    wait_for(stream(nullptr).queue);
  }

  target.queue->push([&device = gpu(), work = std::move(work)] {
    if (device.fault != Status::Success) refuse(device.fault);
    try {
      work();
    } catch (Refusal &refusal) {
      // An argument that was good when the work was queued has been freed since.
      if (refusal.status < Status::IllegalAddress) refusal.status = Status::IllegalAddress;
      device.fault = refusal.status;
      throw;
    }
  });
}

void Driver::synchronize_stream(Handle handle) {
  std::shared_ptr<Queue> queue = stream(handle).queue;
  require(!queue->captured, Status::Capturing, "the stream is being captured");
  check_no_capture(true);
  enqueue(handle, [] {});
  queue->run_until(queue->pushed());
}

void Driver::wait_for_event(Handle stream, Handle event, unsigned flags) {
  require(flags == 0, Status::InvalidValue, "unknown flags");
  enqueue(stream, [mark = uncaptured(event).mark] {
    if (mark) (*mark)();
  });
}

Handle Driver::create_event(unsigned flags) {
  require(flags <= (blocking_sync | disable_timing), Status::InvalidValue, "unknown flags");
  return events.add({context(), !(flags & disable_timing)});
}

void Driver::destroy_event(Handle handle) {
  context();
  events.remove(handle);
}

void Driver::record_event(Handle handle, Handle on) {
  Event &event = events[handle];
  require(event.context == context(), Status::InvalidHandle, "the event is another context's");
  auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  enqueue(on, [time] { *time = std::chrono::steady_clock::now(); });
  event.time = time;
  event.stream = on;
  event.mark = Mark(stream(on).queue);
  event.is_captured = event.mark->queue->captured.has_value();
}

Event &Driver::uncaptured(Handle handle) {
  context();
  Event &event = events[handle];
  require(!event.is_captured, Status::CapturedEvent, "the event was recorded in a capture");
  require(vendor_ != Vendor::Amd || is_null_stream(event.stream) ||
              streams.live.contains(event.stream),
          Status::InvalidHandle, "HIP would read the event's stream, which has been destroyed");
  return event;
}

void Driver::query_event(Handle handle) {
  const std::optional<Mark> &mark = uncaptured(handle).mark;
  check_no_capture();
  // A caller that asks again and again, and queues nothing, is waiting.
  constexpr int patience = 20;
  if (mark && !mark->is_reached() && ++idle_queries_ >= patience) (*mark)();
  require(!mark || mark->is_reached(), Status::NotReady);
}

void Driver::synchronize_event(Handle handle) {
  std::optional<Mark> mark = uncaptured(handle).mark;
  check_no_capture(true);
  if (mark) (*mark)();
}

float Driver::milliseconds_between(Handle start, Handle end) {
  for (Handle handle : {start, end}) {
    const Event &event = uncaptured(handle);
    require(event.is_timed && event.mark && event.context == events[start].context,
            Status::InvalidHandle, "both events must be timed and recorded, in one context");
    require(event.mark->is_reached(), Status::NotReady);
  }
  return std::chrono::duration<float, std::milli>(*events[end].time - *events[start].time).count();
}

} // namespace stand_in
