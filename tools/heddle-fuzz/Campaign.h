// Trying many seeds, and reporting what fails.
#pragma once

#include "Compare.h"

#include <iosfwd>

namespace heddle::fuzz {

struct Campaign {
  /// Each generated kernel takes one of the targets, in turn. A replayed one takes all.
  Setup setup;
  uint64_t seed = 1;
  uint64_t count = 100;
  bool keep_going = false;
  int seconds_a_kernel = 20; ///< Of processor time; more is a hang.
  int seconds_to_shrink = 180;

  /// Writes a lit test for each failure to `tests`, and the rest to `log`. True if all agreed.
  bool run(std::ostream &tests, std::ostream &log) const;
  bool replay(const Case &, std::ostream &log) const;
};

} // namespace heddle::fuzz
