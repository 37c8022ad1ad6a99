// Finds races on one array while the iterations run one after another.
//
// It is enough to keep one access of each kind to each element. A new one replaces the kept one
// unless the two are concurrent: then whatever is later concurrent with the new one is so with the
// old one too. Since equal stores do not race, the last write of another value is kept as well.
#pragma once

#include "Interpreter/SparseArray.h"
#include "Interpreter/Timeline.h"

#include <optional>

namespace heddle::interpreter {

/// The kinds of access that race with `touch`, whatever the values. So two Writes are left out.
inline std::span<const Touch> rivals_of(Touch touch) {
  using enum Touch;
  static constexpr Touch of_read[] = {Write, AtomicWrite},
                         of_write[] = {Read, AtomicRead, AtomicWrite}, of_atomic_read[] = {Write},
                         of_atomic_write[] = {Write, Read};
  static constexpr std::span<const Touch> rivals[] = {of_read, of_write, of_atomic_read,
                                                      of_atomic_write};
  return rivals[size_t(touch)];
}

/// The earlier of two accesses that race.
struct Race {
  const Step *loop;
  Moment moment;
  Touch touch;
};

class RaceDetector {
public:
  RaceDetector(Timeline &timeline, const Declaration &declaration)
      : timeline_(timeline), declared_depth_(declaration.loop_depth) {}

  std::optional<Race> record(const Step &access, uint64_t element, bool changes_value);

private:
  std::optional<Race> record_write(const Step &store, uint64_t element, bool changes_value);
  const Step *concurrent_loop(const Step &access, const Moment &past) const;

  Timeline &timeline_;
  int declared_depth_;
  std::array<SparseArray<Moment>, 4> kept_; ///< By Touch.
  SparseArray<Moment> overwritten_;
};

} // namespace heddle::interpreter
