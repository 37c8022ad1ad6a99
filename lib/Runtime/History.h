// What a Tensor knows of the launches and copies that use it.
//
// Two uses of a tensor take effect in the order in which they were asked for, unless both only
// read. A use that sees what failed work wrote gets that work's error, until the work is settled.
#pragma once

#include "Runtime/AddressRange.h"
#include "Runtime/Streams.h"
#include "heddle/Runtime/TensorView.h"

#include <functional>

namespace heddle::detail {

/// For a tensor's own view. An Error if it reaches outside the address space.
AddressRange range_of(const TensorView &, std::source_location = {});

/// The work on one range of memory that is pending or has failed. Any thread may use it.
class History {
public:
  explicit History(AddressRange range) : range(range) {}

  const AddressRange range;

  /// Waits for the prerequisites of a use by the caller, and throws the error that they propagate.
  /// If there are none, it takes no lock and allocates nothing. A request to stop ends the wait
  /// with Cancelled.
  void wait(Use use, std::source_location at, const std::stop_token &stop = {}) {
    if (may_conflict(use)) wait_slowly(use, at, stop);
  }

  /// For work that writes to the memory, and was not scheduled through `Uses`.
  void add_writer(const std::shared_ptr<const Work> &);

private:
  friend class Uses;

  class Lock;
  struct Entry {
    std::shared_ptr<const Work> work;
    bool writes;
  };
  /// A graph that was captured from this stream uses the memory, and may run at any time.
  struct Capture {
    std::weak_ptr<StreamState> stream;
    bool writes;
  };

  bool may_conflict(Use use) const { return use == Use::Read ? has_writers_ : has_users_; }
  void wait_slowly(Use, std::source_location, const std::stop_token &);
  void add_prerequisites(Use, Prerequisites &, std::source_location);
  void skip_postponed(Prerequisites &);

  template <class Predicate> void drop_entries(Lock &, Predicate);
  void record(Lock &, const std::shared_ptr<const Work> &, bool writes);
  void record(Lock &, const std::shared_ptr<StreamState> &capturing, bool writes);
  void update_flags(Lock &);

  std::atomic<bool> has_writers_ = false, has_users_ = false;
  /// Guarded by a Lock. A write replaces the entries that it comes after, and a read
  /// replaces its own stream's last read.
  std::vector<Entry> entries_;
  std::vector<Capture> captures_;
};

/// What a Tensor and its views share.
struct TensorStorage {
  std::shared_ptr<void> memory;
  /// One, unless the tensor came from DLPack and overlaps others. It then shares theirs.
  std::vector<std::shared_ptr<History>> histories;

  void wait(Use use, std::source_location at, const std::stop_token &stop = {}) const {
    for (const auto &history : histories) history->wait(use, at, stop);
  }
};

/// All that one launch or copy does with tensors. The tensors must outlive it.
class Uses {
public:
  /// Borrowed memory has no history, and is left out.
  void add(const TensorView &, Use);

  /// As `History::wait`, for each.
  void wait(std::source_location at, const std::stop_token &stop = {}) const {
    for (auto [history, use] : all_) history->wait(use, at, stop);
  }

  /// `submit` adds the work to the stream, behind its prerequisites. The tensors then record it.
  using Submit = std::function<std::shared_ptr<const Work>(const Prerequisites &)>;
  void schedule(StreamState &, std::source_location, const Submit &submit) const;

private:
  std::vector<std::pair<History *, Use>> all_;
};

} // namespace heddle::detail
