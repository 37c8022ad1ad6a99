#include "Runtime/Access.h"
#include "Runtime/Streams.h"

namespace heddle {
namespace detail {
namespace {

Outcome succeeded(Outcome outcome) {
  if (outcome.error) std::rethrow_exception(outcome.error);
  return outcome;
}

} // namespace

StreamState::~StreamState() {
  if (!worker_.load()->is_lost()) delete worker_;
}

Milestone StreamState::submit(Job job) {
  if (Worker *old = worker_; old->is_lost()) {
    auto *own = new Worker(old->legacy());
    if (!worker_.compare_exchange_strong(old, own)) delete own;
  }
  return worker_.load()->submit(std::move(job));
}

void PendingWrites::add(const Milestone &end) {
  std::lock_guard lock(mutex_);
  while (!launches_.empty() && launches_.front().is_reached()) launches_.pop_front();
  launches_.push_back(end);
}

void PendingWrites::wait() {
  std::unique_lock lock(mutex_);
  std::list<Milestone> launches = launches_;
  lock.unlock();
  for (const Milestone &end : launches) {
    Outcome outcome = end.wait();
    if (!end.is_reached()) std::rethrow_exception(outcome.error);
  }
}

} // namespace detail

Stream Device::create_stream() const {
  return detail::RuntimeAccess::make<Stream>(std::make_shared<detail::StreamState>(name()));
}

void Stream::synchronize() const {
  detail::succeeded(state_->submit({.takes_error = true}).wait());
}

Event Stream::record() const {
  return Event(std::make_shared<const detail::Milestone>(state_->submit({})));
}

void Stream::wait(const Event &event) const {
  state_->submit({[event] { event.synchronize(); }});
}

void Event::synchronize() const { detail::succeeded(point_->wait()); }

double Event::seconds_since(const Event &start) const {
  auto from = detail::succeeded(start.point_->wait()).time;
  return std::chrono::duration<double>(detail::succeeded(point_->wait()).time - from).count();
}

} // namespace heddle
