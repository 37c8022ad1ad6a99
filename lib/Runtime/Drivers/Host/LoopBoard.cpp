#include "Runtime/Drivers/Host/LoopBoard.h"

#include "Support/FloatModes.h"

#include <thread>
#include <utility>

namespace heddle::detail {
namespace {

// Waking a thread takes longer than a short loop does, so a thread stays awake for about 100
// microseconds in case another loop follows.
constexpr int busy_spins = 256, yielding_spins = 256;

thread_local LoopBoard::Loop *current_loop = nullptr;

void spin_once() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

} // namespace

void Chunks::run(int64_t first, int64_t last) const {
  // A worker has modes of its own, or those that its oneTBB arena was made under.
  DefaultFloats floats;
  body(context, start(first), start(last));
}

void EventCount::wait(uint32_t ticket) const {
  for (int spins = 0; spins < busy_spins + yielding_spins; ++spins) {
    if (events_ != ticket) return;
    spins < busy_spins ? spin_once() : std::this_thread::yield();
  }
  events_.wait(ticket);
}

void EventCount::notify(int sleepers) {
  ++events_;
  for (; sleepers > 0; --sleepers) events_.notify_one();
}

void EventCount::notify_all() {
  ++events_;
  events_.notify_all();
}

LoopBoard::Loop::Loop(LoopBoard &board, const Chunks &chunks, int threads, const void *pool)
    : Loop(board, chunks, threads, pool, nullptr) {}

LoopBoard::Loop::Loop(Loop &outer, const Chunks &chunks)
    : Loop(outer.board_, chunks, outer.threads_, outer.pool_, &outer) {}

LoopBoard::Loop::Loop(LoopBoard &board, const Chunks &chunks, int threads, const void *pool,
                      Loop *outer)
    : board_(board), chunks_(chunks), threads_(threads), pool_(pool), outer_(outer),
      outermost_(outer ? outer->outermost_ : *this),
      stripes_(int(std::min<int64_t>({threads, max_stripes, chunks.count}))),
      unfinished_(chunks.count), free_seats_(threads - 1) {}

void LoopBoard::Loop::post() {
  auto lock = board_.lock();
  previous_ = std::exchange(board_.newest_, this);
  (previous_ ? previous_->next_ : board_.oldest_) = this;
  int wanted = int(std::min<int64_t>(outermost_.free_seats_, chunks_.count - 1));
  lock.unlock();
  if (wanted > 0) board_.posted_.notify(wanted);
  if (outer_) board_.progressed_.notify_all();
}

LoopBoard::Loop::~Loop() {
  auto lock = board_.lock();
  (previous_ ? previous_->next_ : board_.oldest_) = next_;
  (next_ ? next_->previous_ : board_.newest_) = previous_;
  lock.unlock();
  help_inside_until([&] { return helpers_ == 0; });
}

LoopBoard::Loop *LoopBoard::Loop::current() { return current_loop; }

void LoopBoard::Loop::run() {
  // This thread reserves the first chunk. If helpers could take them all, it would idle while other
  // loops lacked threads.
  arrivals_ = 1;
  claimed_[0] = 1;
  post();
  work(true);
}

void LoopBoard::Loop::work(bool has_first_chunk) {
  Loop *before = std::exchange(current_loop, this);
  int64_t own = has_first_chunk ? 0 : arrivals_++, finished = 0;
  if (has_first_chunk) chunks_.run(0, ++finished);
  for (int64_t k = own; k < own + stripes_ && !is_drained_; ++k) {
    int64_t stripe = k % stripes_;
    int64_t begin = stripe * chunks_.count / stripes_,
            end = (stripe + 1) * chunks_.count / stripes_;
    for (int64_t chunk = 0; (chunk = begin + claimed_[stripe]++) < end; ++finished)
      chunks_.run(chunk, chunk + 1);
  }
  is_drained_ = true;
  unfinished_ -= finished;
  current_loop = before;
}

void LoopBoard::Loop::work_to_end() {
  work();
  if (unfinished_ == 0) return board_.progressed_.notify_all();
  // A pool that steals tasks may get here from inside one of the chunks, which would never end.
  if (current_loop && current_loop->pool_ == pool_) return;
  help_inside_until([&] { return unfinished_ == 0; });
}

bool LoopBoard::Loop::is_inside(const Loop &other) const {
  return outer_ && (outer_ == &other || outer_->is_inside(other));
}

/// Unrelated work might take far longer than this loop, or need a lock that its caller holds.
template <class Condition> void LoopBoard::Loop::help_inside_until(const Condition &holds) {
  for (uint32_t ticket = 0; ticket = board_.progressed_.ticket(), !holds();)
    if (!board_.help(this)) board_.progressed_.wait(ticket);
}

void LoopBoard::serve() {
  for (;;)
    if (uint32_t ticket = posted_.ticket(); !help(nullptr)) posted_.wait(ticket);
}

/// The mutex is held for a few instructions, and all idle threads come for it at once.
std::unique_lock<std::mutex> LoopBoard::lock() {
  for (int spins = 0; spins < busy_spins; ++spins, spin_once())
    if (std::unique_lock held(mutex_, std::try_to_lock); held) return held;
  return std::unique_lock(mutex_);
}

bool LoopBoard::help(const Loop *outer) {
  auto can_join = [&](const Loop &loop) {
    return !loop.is_drained_ && (outer ? loop.is_inside(*outer) : loop.outermost_.free_seats_ > 0);
  };
  auto held = lock();
  Loop *loop = oldest_;
  while (loop && !can_join(*loop)) loop = loop->next_;
  if (!loop) return false;
  int seats = outer ? 0 : 1; // A thread that waits for `outer` already has a seat.
  loop->outermost_.free_seats_ -= seats;
  ++loop->helpers_;
  held.unlock();

  loop->work();

  held = lock();
  loop->outermost_.free_seats_ += seats;
  bool is_last = --loop->helpers_ == 0; // The loop may be gone after this.
  held.unlock();
  if (is_last) progressed_.notify_all();
  return true;
}

} // namespace heddle::detail
