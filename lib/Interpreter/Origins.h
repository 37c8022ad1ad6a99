// Which elements a thread computed each of its values from.
//
// Threads that run `h[k] += 1` together all store one value, and yet lose updates. What tells this
// from a harmless `h[k] = 1` is where the value came from.
#pragma once

#include "Interpreter/Program.h"

#include <unordered_map>

namespace heddle::interpreter {

/// Follows values through operations and the thread's own memory. It keeps a few origins of each,
/// so it may miss one, but never makes one up.
class Origins {
public:
  explicit Origins(const Step &launch) : launch_(launch) {}

  void compute(const Step &step) {
    if (!of_registers_.empty()) follow(step.computations);
  }
  /// Of memory that other threads may write.
  void load_common(const Step &, uint64_t element);
  void load_own(const Step &, uint64_t element);
  void store_own(const Step &, uint64_t element);
  /// For a result that has no origin, as of a Load that its mask stopped.
  void load_nothing(const Step &);

  bool stores_back(const Step &store, uint64_t element) const;

private:
  /// An array and an element. None is 0.
  using Place = uint64_t;
  using Places = std::array<Place, 4>; ///< The zeros come last.

  static Place place(const Step &, uint64_t element);
  static Places merged(const Places &, const Places &);
  void follow(const std::vector<Computation> &);
  Places get(Register r) const {
    return r < launch_.result ? Places{} : of_registers_[r - launch_.result];
  }
  void set(Register r, const Places &places) { of_registers_[r - launch_.result] = places; }

  const Step &launch_;
  std::vector<Places> of_registers_; ///< The launch's own. Empty until a value has an origin.
  std::unordered_map<Place, Places> of_own_memory_;
};

} // namespace heddle::interpreter
