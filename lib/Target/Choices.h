// The rows of Choices.def.
#pragma once

#include <cstdint>
#include <string_view>

namespace heddle::detail {

enum class Choice {
#define HEDDLE_CHOICE(id, name) id,
#include "Target/Choices.def"
};

inline constexpr std::string_view choice_names[] = {
#define HEDDLE_CHOICE(id, name) name,
#include "Target/Choices.def"
};

struct ChoiceSet {
  uint64_t bits = 0;

  constexpr bool contains(Choice choice) const { return (bits >> int(choice) & 1) != 0; }
  constexpr void add(Choice choice) { bits |= uint64_t(1) << int(choice); }
};

} // namespace heddle::detail

namespace heddle {
using detail::Choice;
using detail::ChoiceSet;
} // namespace heddle
