// Finds races between the threads of one launch, while its blocks run one after another.
//
// Two accesses of each kind to an element are enough to keep. One from an earlier block is
// concurrent with all that follow. Within a block only those since the last barrier count, and of
// two by different threads, at least one is not the present thread's.
#pragma once

#include "Interpreter/Thread.h"

#include <deque>

namespace heddle::interpreter {

class ThreadRaces {
public:
  ThreadRaces(const Grid &, std::deque<Thread> &);

  /// False for a thread's own arrays, a kernel's log, and the arrays that the launch only reads.
  bool watches(uint32_t array) const { return histories_[array] != nullptr; }

  void begin_statement() { ++clock_; }
  void pass_barrier() { last_barrier_ = clock_; }

  /// `stores_back` tells that a Store's value was computed from its element.
  std::optional<ThreadRace> record(const Step &, uint32_t thread, const Thread::Access &,
                                   bool stores_back);

private:
  struct Event {
    uint64_t time = 0; ///< 0 if there was none.
    Seat seat{};
    Moment moment;
  };

  /// The accesses of one kind.
  struct Events {
    SparseArray<Event> first;
    SparseArray<Event> second; ///< Concurrent with the first.
  };

  struct History {
    bool is_shared;
    std::array<Events, 4> by_touch;
    Events stores_back;
    /// The last store of another value than the present one, since equal stores do not race.
    SparseArray<Event> overwritten;
  };

  /// The access that is being recorded.
  struct Present {
    const Step &step;
    History &history;
    uint64_t element;
    uint32_t thread;
  };

  void watch_what_is_written(const std::vector<Step> &);
  bool is_concurrent(const Present &, const Event &) const;
  std::optional<Event> find_concurrent(const Present &, Events &) const;
  std::optional<Event> record_write(const Present &, bool changes_value);
  void keep(const Present &, Events &);
  void forget(Event &);
  ThreadRace race_with(const Event &, Touch, bool loses_update = false) const;

  const Program &program_;
  const Grid &grid_;
  std::deque<Thread> &threads_;
  std::vector<std::unique_ptr<History>> histories_;
  uint64_t clock_ = 0;
  uint64_t last_barrier_ = 0;
};

} // namespace heddle::interpreter
