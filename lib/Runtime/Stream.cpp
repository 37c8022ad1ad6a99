#include "Runtime/Access.h"
#include "Runtime/Streams.h"
#include "Support/Fail.h"
#include "Support/FloatModes.h"

namespace heddle {

void Stream::synchronize() const { state_->synchronize(); }
void Stream::cancel() const { state_->cancel(); }
Event Stream::record() const { return Event(state_->record()); }
void Stream::wait(const Event &event) const { state_->wait(event.state_); }
void *Stream::native() const { return state_->native(); }

void Event::synchronize() const { state_->synchronize(); }

double Event::seconds_since(const Event &start, std::source_location at) const {
  if (start.state_->clock != state_->clock)
    fail(detail::location_of(at), "events of ", quote(start.state_->clock), " and ",
         quote(state_->clock), " are timed by different clocks");
  start.synchronize();
  synchronize();
  detail::DefaultFloats floats;
  return state_->seconds_since(*start.state_);
}

} // namespace heddle
