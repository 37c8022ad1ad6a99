#include "Interpreter/Races.h"

#include "IR/Loops.h"

#include <algorithm>

namespace heddle::interpreter {

/// The loop that might run `past` and the present access in either order, or null.
const Step *RaceDetector::concurrent_loop(const Step &access, const Moment &past) const {
  const Timeline::Run *run = timeline_.separating_run(past);
  // Each iteration of a loop around the declaration has an array of its own.
  if (!run || run->depth <= declared_depth_ || !ir::is_independent(run->loop->loop)) return nullptr;
  return std::ranges::count(run->loop->reduction_cells, access.array) ? nullptr : run->loop;
}

std::optional<Race> RaceDetector::record(const Step &access, uint64_t element, bool changes_value) {
  if (access.touch == Touch::Write)
    if (auto race = record_write(access, element, changes_value)) return race;
  for (Touch rival : rivals_of(access.touch)) {
    Moment past = kept_[size_t(rival)].peek(element);
    if (past.run == 0) continue;
    if (const Step *loop = concurrent_loop(access, past)) return Race{loop, past, rival};
  }
  Moment &kept = kept_[size_t(access.touch)][element];
  if (!concurrent_loop(access, kept)) timeline_.keep(kept, access);
  return std::nullopt;
}

/// Holds a store against the earlier ones.
std::optional<Race> RaceDetector::record_write(const Step &store, uint64_t element,
                                               bool changes_value) {
  Moment &write = kept_[size_t(Touch::Write)][element];
  if (const Step *loop = concurrent_loop(store, write)) {
    if (changes_value) return Race{loop, write, Touch::Write};
    Moment other = overwritten_.peek(element);
    if (const Step *earlier = concurrent_loop(store, other))
      return Race{earlier, other, Touch::Write};
  } else if (changes_value && write.run != 0) {
    timeline_.forget(overwritten_[element]);
    std::swap(overwritten_[element], write);
  }
  return std::nullopt;
}

} // namespace heddle::interpreter
