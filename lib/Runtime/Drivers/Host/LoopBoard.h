// Work sharing. A thread posts its loop on a board and starts on the chunks, and other threads that
// come by help it. No thread ever waits for a chunk that has not started, so a loop ends even if no
// helper comes.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

namespace heddle::detail {

/// A loop, cut into `count` ranges whose lengths differ by at most 1.
struct Chunks {
  using Body = void (*)(void *context, int64_t first, int64_t last);

  int64_t iterations, count;
  Body body;
  void *context;

  /// Runs the chunks [first, last).
  void run(int64_t first, int64_t last) const;
  int64_t start(int64_t chunk) const {
    return chunk * (iterations / count) + std::min(chunk, iterations % count);
  }
};

/// An event count. A thread takes a ticket, tests its condition, and waits if that does not hold.
class EventCount {
public:
  uint32_t ticket() const { return events_; }
  /// Returns once there has been an event since the ticket. It spins for a while before it sleeps.
  void wait(uint32_t ticket) const;
  void notify(int sleepers);
  void notify_all();

private:
  alignas(64) std::atomic<uint32_t> events_ = 0;
};

class LoopBoard {
public:
  /// A loop stays on the board until this is destroyed. Call `run` or `post`, once.
  class Loop {
  public:
    /// An outermost loop. At most `threads` work at once on it and on the loops inside it.
    Loop(LoopBoard &, const Chunks &, int threads, const void *pool);
    /// A loop that a chunk of `outer` has started.
    Loop(Loop &outer, const Chunks &);
    Loop(const Loop &) = delete;
    /// Waits for the helpers, and meanwhile helps with the loops that they start inside this one.
    ~Loop();

    /// The loop of which this thread is running a chunk, if any.
    static Loop *current();
    int threads() const { return threads_; }
    /// Tells apart the users of one board.
    const void *pool() const { return pool_; }

    /// Posts the loop, and runs chunks until none is left to start.
    void run();
    /// Leaves all the chunks to other threads.
    void post();
    /// Works on this loop and on those inside it, until all of its chunks have ended.
    void work_to_end();

  private:
    friend class LoopBoard;
    static constexpr int max_stripes = 32;

    Loop(LoopBoard &, const Chunks &, int threads, const void *pool, Loop *outer);
    void work(bool has_first_chunk = false);
    bool is_inside(const Loop &) const;
    template <class Condition> void help_inside_until(const Condition &);

    LoopBoard &board_;
    const Chunks chunks_;
    const int threads_;
    const void *const pool_;
    Loop *const outer_;
    Loop &outermost_;

    /// Each thread starts on a stripe of adjacent chunks, and then goes on to the others. So it
    /// streams through memory, and tends to meet the data that it cached in the last such loop.
    const int stripes_;
    std::atomic<int64_t> claimed_[max_stripes] = {};
    std::atomic<unsigned> arrivals_ = 0;
    std::atomic<bool> is_drained_ = false; ///< Every chunk has started.
    std::atomic<int64_t> unfinished_;

    // These change only under the board's mutex.
    Loop *previous_ = nullptr, *next_ = nullptr;
    std::atomic<int> helpers_ = 0;
    int free_seats_; ///< Of an outermost loop: how many more of the board's servers may join.
  };

  /// Gives this thread to the board for good.
  [[noreturn]] void serve();

private:
  std::unique_lock<std::mutex> lock();
  /// Works on one loop inside `outer`, or on any if that is null. False if none needs help.
  bool help(const Loop *outer);

  std::mutex mutex_;
  Loop *oldest_ = nullptr, *newest_ = nullptr;
  EventCount posted_;     ///< For servers.
  EventCount progressed_; ///< For threads that wait for a loop to end.
};

} // namespace heddle::detail
