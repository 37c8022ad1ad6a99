#include "Runtime/History.h"

#include "Runtime/Access.h"
#include "Runtime/Forks.h"
#include "Runtime/Shapes.h"
#include "Support/Scalars.h"

#include <algorithm>
#include <set>

namespace heddle::detail {
namespace {

bool conflicts(Use use, bool other_writes) { return other_writes || use != Use::Read; }

std::exception_ptr error_so_far(const Work &work) {
  return work.has_ended() ? work.wait({}) : nullptr;
}

} // namespace

AddressRange range_of(const TensorView &view, std::source_location at) {
  auto first = reinterpret_cast<uintptr_t>(view.data());
  if (product(view.shape()) == 0) return {first, first};
  if (auto range = range_of(first, bytes(view.dtype()), view.shape(), view.strides().data()))
    return *range;
  fail(location_of(at), "the shape ", braced(view.shape()), " and strides ", braced(view.strides()),
       " reach outside the address space");
}

/// Guards every History.
class History::Lock {
public:
  /// An application's exception may take locks as it is destroyed, so these outlast `held`.
  std::vector<std::exception_ptr> dropped_errors;
  std::unique_lock<std::mutex> held{fork_safe_mutex()};
};

template <class Predicate> void History::drop_entries(Lock &lock, Predicate is_dropped) {
  std::erase_if(entries_, [&](const Entry &entry) {
    if (!is_dropped(entry)) return false;
    if (auto error = error_so_far(*entry.work)) lock.dropped_errors.push_back(std::move(error));
    return true;
  });
}

void History::wait_slowly(Use use, std::source_location at, const std::stop_token &stop) {
  Prerequisites earlier;
  add_prerequisites(use, earlier, at);
  skip_postponed(earlier);
  // A driver's wait cannot be interrupted, so a wait that may be stopped is made in slices.
  if (stop.stop_possible())
    for (const Prerequisite &each : earlier)
      while (!each.work->wait_briefly(at)) throw_if_stopped(stop);
  if (std::exception_ptr error = wait_for(earlier, at)) std::rethrow_exception(error);
}

void History::add_writer(const std::shared_ptr<const Work> &work) {
  Lock lock;
  record(lock, work, true);
}

void History::add_prerequisites(Use use, Prerequisites &all, std::source_location at) {
  Lock lock;
  drop_entries(lock, [](const Entry &entry) {
    const Work &work = *entry.work;
    return work.is_settled() || (work.has_ended() && !(entry.writes && error_so_far(work)));
  });
  std::erase_if(captures_, [](const Capture &capture) { return capture.stream.expired(); });
  update_flags(lock);
  for (const auto &[work, writes] : entries_)
    if (conflicts(use, writes)) all.push_back({work, this, writes, use});
  std::vector<Capture> captures = captures_;
  lock.held.unlock();

  for (const auto &[weak_stream, writes] : captures)
    if (auto stream = weak_stream.lock(); stream && conflicts(use, writes))
      if (auto runs = stream->graph_runs_so_far(at)) all.push_back({runs, this, writes, use});
}

// A tensor's use inside a call_host is ordered as if it were a part of the launch. Waiting for
// postponed work would deadlock, so such work is replaced by its own prerequisites.
void History::skip_postponed(Prerequisites &all) {
  std::set<const Work *> seen;
  for (size_t i = 0; i < all.size();) {
    auto replaced = all[i].history == this ? all[i].work->if_postponed() : nullptr;
    if (!replaced) {
      ++i;
      continue;
    }
    Prerequisite skipped = std::move(all[i]);
    all.erase(all.begin() + ptrdiff_t(i));
    if (!skipped.work_writes || !seen.insert(skipped.work.get()).second) continue;
    for (const auto &[work, history, writes, _] : *replaced)
      if (history == this && conflicts(skipped.use, writes) && !work->is_settled())
        all.push_back({work, this, writes, skipped.use});
  }
}

void History::record(Lock &lock, const std::shared_ptr<const Work> &work, bool writes) {
  if (!entries_.empty() && entries_.back().work == work) {
    entries_.back().writes |= writes;
  } else {
    // Settled readers go too, or a tensor that is never written would collect them.
    drop_entries(lock, [&](const Entry &entry) {
      const Work &earlier = *entry.work;
      return !entry.writes && (earlier.is_settled() || (earlier.timeline == work->timeline &&
                                                        earlier.number < work->number));
    });
    entries_.push_back({work, writes});
  }
  update_flags(lock);
}

void History::record(Lock &lock, const std::shared_ptr<StreamState> &capturing, bool writes) {
  auto known = std::ranges::find_if(captures_, [&](const Capture &capture) {
    return !capture.stream.owner_before(capturing) && !capturing.owner_before(capture.stream);
  });
  if (known == captures_.end())
    captures_.push_back({capturing, writes});
  else
    known->writes |= writes;
  if (writes) capturing->graph_outputs.insert(this);
  update_flags(lock);
}

void History::update_flags(Lock &) {
  has_writers_.store(std::ranges::any_of(entries_, &Entry::writes) ||
                         std::ranges::any_of(captures_, &Capture::writes),
                     std::memory_order_release);
  has_users_.store(!entries_.empty() || !captures_.empty(), std::memory_order_release);
}

void Uses::add(const TensorView &view, Use use) {
  const TensorStorage *storage = RuntimeAccess::storage(view);
  if (!storage) return;
  for (const auto &history : storage->histories) {
    bool is_partial = use == Use::Overwrite && !range_of(view).contains(history->range);
    all_.emplace_back(history.get(), is_partial ? Use::Update : use);
  }
}

// Work is recorded only after it has been submitted. So it can only come to wait for older work,
// and streams cannot wait for each other in a cycle.
void Uses::schedule(StreamState &stream, std::source_location at, const Submit &submit) const {
  Prerequisites earlier;
  bool overtakes = stream.overtakes_postponed_work();
  for (auto [history, use] : all_) {
    if (!history->may_conflict(use)) continue;
    history->add_prerequisites(use, earlier, at);
    if (overtakes) history->skip_postponed(earlier);
  }
  std::shared_ptr<const Work> work = submit(earlier);
  if (all_.empty()) return;

  std::shared_ptr<StreamState> capturing = work ? nullptr : stream.shared_from_this();
  History::Lock lock;
  for (const Prerequisite &replaced : earlier)
    if (work && replaced.use != Use::Read)
      replaced.history->drop_entries(
          lock, [&](const History::Entry &entry) { return entry.work == replaced.work; });
  for (auto [history, use] : all_) {
    if (work)
      history->record(lock, work, use != Use::Read);
    else
      history->record(lock, capturing, use != Use::Read);
  }
}

} // namespace heddle::detail
