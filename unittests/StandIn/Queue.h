// A stream's work. None of it runs until something waits for it, so a missing wait always shows.
// Asking about an event again and again counts as waiting.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace stand_in {

using Work = std::function<void()>;

class Queue {
public:
  void push(Work work) { (captured ? captured->push_back(work) : pending_.push_back(work)); }
  uint64_t pushed() const { return done_ + pending_.size(); }
  uint64_t done() const { return done_; }

  void run_until(uint64_t count) {
    while (done_ < count) {
      Work work = std::move(pending_.front());
      pending_.pop_front();
      ++done_;
      work();
    }
  }

  /// While a graph is being captured, the work goes here instead.
  std::optional<std::vector<Work>> captured;

private:
  std::deque<Work> pending_;
  uint64_t done_ = 0;
};

/// The work that a queue held at some moment.
struct Mark {
  explicit Mark(std::shared_ptr<Queue> of) : queue(std::move(of)), count(queue->pushed()) {}
  bool is_reached() const { return queue->done() >= count; }
  /// Waits for it.
  void operator()() const { queue->run_until(count); }

  std::shared_ptr<Queue> queue;
  uint64_t count;
};

} // namespace stand_in
