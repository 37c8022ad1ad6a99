#include "Dice.h"

namespace heddle::fuzz {

Dice Dice::operator[](uint64_t number) const {
  if (value_ == 0) return unrecorded();
  uint64_t place = mix(value_, number);
  if (!script_) return {nullptr, place, -1};
  auto edit = script_->edits.find(place);
  uint64_t value = edit == script_->edits.end() ? place : edit->second.value;
  script_->rolls.push_back({place, value, roll_});
  return {script_, value, int(script_->rolls.size() - 1)};
}

Dice Dice::operator[](std::string_view label) const {
  uint64_t hash = 0;
  for (char letter : label) hash = hash * 131 + uint8_t(letter);
  return (*this)[hash];
}

Part Dice::make(const Part &part) const {
  if (roll_ < 0) return part;
  Roll &roll = script_->rolls[roll_];
  auto edit = script_->edits.find(roll.place);
  return roll.part = edit == script_->edits.end() ? part : edit->second.part;
}

} // namespace heddle::fuzz
