// The thread behind a stream on the host.
#pragma once

#include "Runtime/Forks.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>

namespace heddle::detail {

/// What a stream's state was when a job had ended.
struct Outcome {
  std::chrono::steady_clock::time_point time;
  std::exception_ptr error;
};

/// The end of one job.
class Milestone {
public:
  explicit Milestone(std::shared_future<Outcome> outcome) : outcome_(std::move(outcome)) {}

  bool is_reached() const;
  /// A child never reaches what was pending when it was forked. It gets an error.
  Outcome wait() const;

private:
  std::shared_future<Outcome> outcome_;
  int fork_depth_ = fork_depth();
};

struct Job {
  std::function<void()> action; ///< May be empty.
  bool takes_error = false;     ///< Later outcomes no longer show what this one does.
};

/// Runs jobs in order. A job that throws stops no later one; the first error is held until taken.
class Worker {
public:
  explicit Worker(std::exception_ptr error = nullptr);
  /// Finishes the jobs.
  ~Worker();

  Milestone submit(Job);

  /// True in a forked child, which has no such thread. It may then call only `legacy`, and must not
  /// destroy the worker.
  bool is_lost() const { return fork_depth_ != fork_depth(); }
  /// The error that the child's own worker starts with, if any.
  std::exception_ptr legacy() const;

private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Job, std::promise<Outcome>>> jobs_;
  int64_t unfinished_ = 0;
  bool closing_ = false;
  std::exception_ptr error_;
  int fork_depth_ = fork_depth();
  std::thread thread_;
};

} // namespace heddle::detail
