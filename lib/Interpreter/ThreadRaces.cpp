#include "Interpreter/ThreadRaces.h"

namespace heddle::interpreter {

ThreadRaces::ThreadRaces(const Grid &grid, std::deque<Thread> &threads)
    : program_(threads[0].program), grid_(grid), threads_(threads),
      histories_(program_.arrays.size()) {
  watch_what_is_written(grid.launch.body);
  if (grid.launch.log()) histories_[grid.launch.array].reset();
}

void ThreadRaces::watch_what_is_written(const std::vector<Step> &steps) {
  for (const Step &step : steps) {
    watch_what_is_written(step.body);
    watch_what_is_written(step.else_body);
    if (step.touch != Touch::Write && step.touch != Touch::AtomicWrite) continue;
    Owner owner = program_.arrays[step.array].owner;
    if (owner == Owner::Thread || watches(step.array)) continue;
    histories_[step.array] = std::make_unique<History>();
    histories_[step.array]->is_shared = owner == Owner::Block;
  }
}

bool ThreadRaces::is_concurrent(const Present &present, const Event &past) const {
  bool is_shared = present.history.is_shared;
  if (past.time == 0) return false;
  if (past.seat.block != grid_.block) return !is_shared;
  if (past.seat.thread == present.thread) return false;
  return is_shared && grid_.has_lockstep(program_) ? past.time == clock_
                                                   : past.time > last_barrier_;
}

std::optional<ThreadRaces::Event> ThreadRaces::find_concurrent(const Present &present,
                                                               Events &events) const {
  for (SparseArray<Event> *kept : {&events.first, &events.second})
    if (Event past = kept->peek(present.element); is_concurrent(present, past)) return past;
  return std::nullopt;
}

void ThreadRaces::forget(Event &event) {
  threads_[event.seat.thread].timeline.forget(event.moment);
  event = {};
}

void ThreadRaces::keep(const Present &present, Events &events) {
  Event *event = &events.first[present.element];
  if (is_concurrent(present, *event)) event = &events.second[present.element];
  forget(*event);
  *event = {clock_, {grid_.block, present.thread}, {}};
  threads_[present.thread].timeline.keep(event->moment, present.step);
}

/// Holds a store against the earlier ones.
std::optional<ThreadRaces::Event> ThreadRaces::record_write(const Present &present,
                                                            bool changes_value) {
  History &history = present.history;
  Events &writes = history.by_touch[size_t(Touch::Write)];
  if (changes_value)
    if (auto past = find_concurrent(present, writes)) return past;
  if (Event past = history.overwritten.peek(present.element); is_concurrent(present, past))
    return past;

  if (Event &last = writes.first[present.element]; changes_value && last.time != 0) {
    forget(history.overwritten[present.element]);
    std::swap(history.overwritten[present.element], last);
  }
  return std::nullopt;
}

ThreadRace ThreadRaces::race_with(const Event &past, Touch touch, bool loses_update) const {
  return {{program_, threads_[past.seat.thread].timeline, past.moment, &grid_, past.seat},
          touch,
          past.time == clock_,
          loses_update};
}

std::optional<ThreadRace> ThreadRaces::record(const Step &step, uint32_t thread,
                                              const Thread::Access &access, bool stores_back) {
  History &history = *histories_[step.array];
  Present present{step, history, access.element, thread};
  bool is_write = step.touch == Touch::Write;
  // In lockstep only the stores of one statement can race.
  if (history.is_shared && grid_.has_lockstep(program_) && !is_write) return std::nullopt;

  if (is_write)
    if (auto past = record_write(present, access.changes_value))
      return race_with(*past, Touch::Write);
  if (stores_back) {
    if (auto past = find_concurrent(present, history.stores_back))
      return race_with(*past, Touch::Write, true);
    keep(present, history.stores_back);
  }
  keep(present, history.by_touch[size_t(step.touch)]);
  for (Touch rival : rivals_of(step.touch))
    if (auto past = find_concurrent(present, history.by_touch[size_t(rival)]))
      return race_with(*past, rival);
  return std::nullopt;
}

} // namespace heddle::interpreter
