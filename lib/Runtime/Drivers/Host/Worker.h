// The thread behind a stream on the host.
#pragma once

#include "Runtime/Forks.h"
#include "Runtime/Work.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <stop_token>
#include <thread>
#include <utility>

namespace heddle::detail {

/// What a stream's state was when a job had ended.
struct Outcome {
  std::chrono::steady_clock::time_point time;
  std::exception_ptr error; ///< The job's.
  std::exception_ptr held;  ///< The stream's.
};

struct Job {
  /// The token is stopped if the stream is cancelled before the job ends.
  using Action = std::function<void(const std::stop_token &)>;

  Action action; ///< May be empty.
  Prerequisites prerequisites;
  bool takes_error = false; ///< The job reports the stream's held error, and clears it.
};

/// For each of the host's other streams, the last job that a job comes after.
using VectorClock = std::map<std::weak_ptr<Timeline>, uint64_t, std::owner_less<>>;

/// The end of one job.
class Milestone final : public Work {
public:
  Milestone(std::shared_ptr<Timeline>, std::shared_future<Outcome>,
            std::shared_ptr<const VectorClock>, std::weak_ptr<const Prerequisites>);

  bool has_ended() const override;
  std::exception_ptr wait(std::source_location at) const override { return outcome(at).error; }
  bool wait_briefly(std::source_location) const override;
  std::shared_ptr<const Prerequisites> if_postponed() const override;

  /// Waits. In a forked child, a job that was pending at the fork gives an error.
  Outcome outcome(std::source_location = {}) const;

private:
  friend class Worker;

  /// True if it cannot end before the job that the calling thread is a part of.
  bool follows_caller() const;

  std::shared_future<Outcome> outcome_;
  std::shared_ptr<const VectorClock> clock_;
  std::weak_ptr<const Prerequisites> prerequisites_; ///< They last until the job has ended.
  /// The job whose call_host submitted this one. It is only compared.
  std::pair<const Timeline *, uint64_t> parent_;
  int fork_depth_ = fork_depth();
};

/// While this lives, the calling thread is a part of a job, or of none if that is null.
class InJob {
public:
  explicit InJob(const Milestone *job) : outer_(std::exchange(current_job, job)) {}
  InJob(const InJob &) = delete;
  ~InJob() { current_job = outer_; }

  static const Milestone *current() { return current_job; }

private:
  static inline thread_local const Milestone *current_job = nullptr;
  const Milestone *outer_;
};

/// Runs jobs in order. A job that throws stops no later one; the first error is held until taken.
class Worker {
public:
  explicit Worker(std::shared_ptr<Timeline> = std::make_shared<Timeline>(),
                  std::exception_ptr error = nullptr);
  /// Finishes the jobs.
  ~Worker();

  std::shared_ptr<const Milestone> submit(Job);
  /// Makes each unfinished job that has an action end with Cancelled. A job still waits for its
  /// prerequisites, since later work relies on it to come after them.
  void cancel();
  /// True if a new job could not start before the job that the calling thread is a part of ends.
  bool follows_caller();

  /// True in a forked child, which has no such thread. It may then call only `successor`, and must
  /// not destroy the worker.
  bool is_lost() const { return fork_depth_ != fork_depth(); }
  /// The child's own worker. It holds an error if this one did, or had jobs.
  std::unique_ptr<Worker> successor() const;

private:
  struct Queued {
    Job::Action action;
    std::shared_ptr<const Prerequisites> prerequisites;
    bool takes_error;
    std::shared_ptr<const Milestone> end;
    std::promise<Outcome> outcome;
    std::stop_token stop; ///< Empty if there is no action.
  };

  void advance_clock(const Prerequisites &);
  void work();
  void finish(Queued &, Outcome);

  const std::shared_ptr<Timeline> timeline_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Queued> jobs_;
  std::shared_ptr<const VectorClock> clock_ = std::make_shared<VectorClock>();
  std::stop_source stop_; ///< Of the jobs since the last `cancel`.
  int64_t unfinished_ = 0;
  bool closing_ = false;
  std::exception_ptr error_;
  int fork_depth_ = fork_depth();
  std::thread thread_;
};

} // namespace heddle::detail
