#include "Runtime/Drivers/Host/Worker.h"

#include "Runtime/Access.h"
#include "Runtime/Stop.h"
#include "Runtime/ThreadExit.h"
#include "Support/Fail.h"

namespace heddle::detail {
namespace {

std::exception_ptr left_in_parent() {
  return std::make_exception_ptr(Error(
      Location(), "this process was forked while a stream had work pending, which only the parent "
                  "finishes; synchronize the stream before the fork"));
}

/// True if the job with that place in a timeline, and that clock, is or comes after `job`.
bool follows(const Milestone *job, const Timeline &timeline, uint64_t number,
             const VectorClock &clock) {
  if (!job) return false;
  if (job->timeline.get() == &timeline) return number >= job->number;
  auto last = clock.find(job->timeline);
  return last != clock.end() && last->second >= job->number;
}

std::pair<const Timeline *, uint64_t> place_of(const Milestone *job) {
  if (!job) return {};
  return {job->timeline.get(), job->number};
}

[[noreturn]] void refuse_deadlock(std::source_location at) {
  fail(at.line() != 0 ? location_of(at) : Location(),
       "a call_host cannot wait for work that comes after its own launch");
}

} // namespace

Milestone::Milestone(std::shared_ptr<Timeline> timeline, std::shared_future<Outcome> outcome,
                     std::shared_ptr<const VectorClock> clock,
                     std::weak_ptr<const Prerequisites> prerequisites)
    : Work(std::move(timeline)), outcome_(std::move(outcome)), clock_(std::move(clock)),
      prerequisites_(std::move(prerequisites)), parent_(place_of(InJob::current())) {}

bool Milestone::has_ended() const {
  return outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

bool Milestone::wait_briefly(std::source_location) const {
  return fork_depth_ != fork_depth() || follows_caller() ||
         outcome_.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready;
}

bool Milestone::follows_caller() const {
  return follows(InJob::current(), *timeline, number, *clock_);
}

std::shared_ptr<const Prerequisites> Milestone::if_postponed() const {
  if (!follows_caller() || parent_ == place_of(InJob::current())) return nullptr;
  return prerequisites_.lock();
}

Outcome Milestone::outcome(std::source_location at) const {
  if (fork_depth_ != fork_depth() && !has_ended()) return {{}, left_in_parent(), left_in_parent()};
  if (follows_caller()) refuse_deadlock(at);
  // Waiting for a future is not a cancellation point, and the job may never end.
  while (outcome_.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
    pthread_testcancel();
  return outcome_.get();
}

Worker::Worker(std::shared_ptr<Timeline> timeline, std::exception_ptr error)
    : timeline_(std::move(timeline)), error_(std::move(error)) {
  try {
    thread_ = std::thread(&Worker::work, this);
  } catch (const std::system_error &error) {
    fail({}, "cannot start a thread for the stream: ", error.what());
  }
}

Worker::~Worker() {
  DeferThreadExit deferred;
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

std::shared_ptr<const Milestone> Worker::submit(Job job) {
  if (job.takes_error && follows_caller()) refuse_deadlock({});
  Queued queued{std::move(job.action),
                std::make_shared<const Prerequisites>(std::move(job.prerequisites)),
                job.takes_error};
  std::unique_lock lock(mutex_);
  advance_clock(*queued.prerequisites);
  if (queued.action) queued.stop = stop_.get_token();
  auto end = queued.end = std::make_shared<const Milestone>(timeline_, queued.outcome.get_future(),
                                                            clock_, queued.prerequisites);
  jobs_.push_back(std::move(queued));
  ++unfinished_;
  lock.unlock();
  changed_.notify_one();
  return end;
}

void Worker::cancel() {
  std::stop_source fresh;
  std::lock_guard lock(mutex_);
  std::exchange(stop_, std::move(fresh)).request_stop();
}

// Only jobs enter the clock. Work on a GPU never waits for a job: the submitting thread does.
void Worker::advance_clock(const Prerequisites &prerequisites) {
  for (const Prerequisite &earlier : prerequisites) {
    if (earlier.work->timeline == timeline_) continue;
    const auto *job = dynamic_cast<const Milestone *>(earlier.work.get());
    if (!job) continue;
    VectorClock wider = *clock_;
    auto include = [&](const std::weak_ptr<Timeline> &timeline, uint64_t number) {
      wider[timeline] = std::max(wider[timeline], number);
    };
    include(job->timeline, job->number);
    for (const auto &[timeline, number] : *job->clock_) include(timeline, number);
    std::erase_if(wider, [](const auto &last) { return last.first.expired(); });
    clock_ = std::make_shared<const VectorClock>(std::move(wider));
  }
}

bool Worker::follows_caller() {
  std::lock_guard lock(mutex_);
  return follows(InJob::current(), *timeline_, UINT64_MAX, *clock_);
}

std::unique_ptr<Worker> Worker::successor() const {
  return std::make_unique<Worker>(timeline_, unfinished_ != 0 ? left_in_parent() : error_);
}

void Worker::work() {
  DeferThreadExit for_good; // The stream needs its thread.
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Queued job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    std::exception_ptr inherited;
    std::exception_ptr own = attempt([&] {
      inherited = wait_for(*job.prerequisites, {});
      InJob in_job(job.end.get());
      if (job.action) job.action(job.stop);
    });
    auto time = std::chrono::steady_clock::now();

    // This may call the application's deleter, which may wait for a thread that forks.
    {
      InJob in_job(job.end.get());
      job.action = nullptr;
    }
    finish(job, {time, inherited ? inherited : own});
  }
}

void Worker::finish(Queued &job, Outcome outcome) {
  // A child must see a job as pending or as done.
  ForkGuard guard;
  std::lock_guard lock(mutex_);
  // A job that ends before it notices the request counts as cancelled too.
  if (!outcome.error && job.stop.stop_requested())
    outcome.error = std::make_exception_ptr(cancelled());
  if (!error_) error_ = outcome.error;
  outcome.held = job.takes_error ? std::exchange(error_, nullptr) : error_;
  if (!error_) timeline_->settle(job.end->number);
  --unfinished_;
  job.outcome.set_value(std::move(outcome));
}

} // namespace heddle::detail
