// Finds races on one array while the iterations run one after another.
//
// It is enough to keep one read and one write of each element. A new access replaces the kept one
// unless the two are concurrent: then whatever is later concurrent with the new one is so with the
// old one too. Since equal stores do not race, the last write of another value is kept as well.
#pragma once

#include "Interpreter/SparseArray.h"
#include "Interpreter/Timeline.h"

#include <optional>

namespace heddle::interpreter {

/// The earlier of two accesses that race.
struct Race {
  const Step *loop;
  Moment moment;
  bool is_write;
};

class RaceDetector {
public:
  RaceDetector(Timeline &timeline, const Declaration &declaration)
      : timeline_(timeline), declared_depth_(declaration.loop_depth) {}

  std::optional<Race> read(const Step &load, uint64_t element);
  std::optional<Race> write(const Step &store, uint64_t element, bool changes_value);

private:
  const Step *concurrent_loop(const Step &access, const Moment &past) const;

  Timeline &timeline_;
  int declared_depth_;
  SparseArray<Moment> reads_, writes_, overwritten_;
};

} // namespace heddle::interpreter
