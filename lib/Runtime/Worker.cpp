#include "Runtime/Worker.h"

#include "Runtime/Streams.h"
#include "Support/Fail.h"

#include <utility>

namespace heddle::detail {
namespace {

std::exception_ptr left_in_parent() {
  return std::make_exception_ptr(Error(
      Location(), "this process was forked while a stream had work pending, which only the parent "
                  "finishes; synchronize the stream before the fork"));
}

} // namespace

bool Milestone::is_reached() const {
  return outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

Outcome Milestone::wait() const {
  if (fork_depth_ != fork_depth() && !is_reached()) return {{}, left_in_parent()};
  return outcome_.get();
}

Worker::Worker(std::exception_ptr error) : error_(std::move(error)) {
  watch_for_forks();
  try {
    thread_ = std::thread(&Worker::work, this);
  } catch (const std::system_error &error) {
    fail({}, "cannot start a thread for the stream: ", error.what());
  }
}

Worker::~Worker() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

Milestone Worker::submit(Job job) {
  std::promise<Outcome> outcome;
  Milestone end(outcome.get_future());
  std::unique_lock lock(mutex_);
  jobs_.emplace_back(std::move(job), std::move(outcome));
  ++unfinished_;
  lock.unlock();
  changed_.notify_one();
  return end;
}

std::exception_ptr Worker::legacy() const { return unfinished_ != 0 ? left_in_parent() : error_; }

void Worker::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto [job, outcome] = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();

    std::exception_ptr error = job.action ? attempt(job.action) : nullptr;
    auto time = std::chrono::steady_clock::now();

    // This may call the application's deleter, which may wait for a thread that forks.
    job.action = nullptr;
    // A child must see a job as pending or as done.
    ForkGuard guard;
    lock.lock();
    if (!error_) error_ = error;
    --unfinished_;
    outcome.set_value({time, job.takes_error ? std::exchange(error_, nullptr) : error_});
  }
}

} // namespace heddle::detail
