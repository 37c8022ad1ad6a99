#include "Interpreter/Origins.h"

#include "Support/Limits.h"

#include <algorithm>

namespace heddle::interpreter {

Origins::Place Origins::place(const Step &access, uint64_t element) {
  return (access.array * uint64_t(max_size + 1) + element) * 2 + 1;
}

/// Takes from both in turn, so that a long sum does not crowd out the term that joins it.
Origins::Places Origins::merged(const Places &a, const Places &b) {
  if (!b[0]) return a;
  if (!a[0]) return b;
  Places both{};
  size_t count = 0;
  for (size_t i = 0; i < a.size(); ++i)
    for (Place place : {a[i], b[i]})
      if (count < both.size() && !std::ranges::count(both, place)) both[count++] = place;
  return both;
}

void Origins::follow(const std::vector<Computation> &computations) {
  for (const Computation &c : computations)
    set(c.result, merged(merged(get(c.a), get(c.b)), get(c.c)));
}

void Origins::load_common(const Step &load, uint64_t element) {
  of_registers_.resize(launch_.register_end - launch_.result);
  set(load.result, {place(load, element)});
}

void Origins::load_own(const Step &load, uint64_t element) {
  if (of_registers_.empty()) return;
  auto found = of_own_memory_.find(place(load, element));
  set(load.result, found == of_own_memory_.end() ? Places{} : found->second);
}

void Origins::store_own(const Step &store, uint64_t element) {
  if (of_registers_.empty()) return;
  if (Places places = get(store.value.first); places[0])
    of_own_memory_[place(store, element)] = places;
  else
    of_own_memory_.erase(place(store, element));
}

void Origins::load_nothing(const Step &load) {
  if (!of_registers_.empty()) set(load.result, {});
}

bool Origins::stores_back(const Step &store, uint64_t element) const {
  return !of_registers_.empty() &&
         std::ranges::count(get(store.value.first), place(store, element));
}

} // namespace heddle::interpreter
