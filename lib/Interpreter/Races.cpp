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

std::optional<Race> RaceDetector::read(const Step &load, uint64_t element) {
  Moment write = writes_.peek(element);
  if (const Step *loop = concurrent_loop(load, write)) return Race{loop, write, true};
  Moment &read = reads_[element];
  if (!concurrent_loop(load, read)) timeline_.keep(read, load);
  return std::nullopt;
}

std::optional<Race> RaceDetector::write(const Step &store, uint64_t element, bool changes_value) {
  Moment &write = writes_[element];
  const Step *write_loop = concurrent_loop(store, write);
  if (write_loop && changes_value) return Race{write_loop, write, true};
  Moment read = reads_.peek(element);
  if (const Step *loop = concurrent_loop(store, read)) return Race{loop, read, false};

  if (write_loop) {
    Moment other = overwritten_.peek(element);
    if (const Step *loop = concurrent_loop(store, other)) return Race{loop, other, true};
    return std::nullopt;
  }
  if (changes_value && write.run != 0) std::swap(overwritten_[element], write);
  timeline_.keep(write, store);
  return std::nullopt;
}

} // namespace heddle::interpreter
