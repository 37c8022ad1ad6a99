// CPUs that no vendor makes, on which the planners take the choices that their costs would hide.
#pragma once

#include "Dice.h"
#include "Support/Fail.h"
#include "Target/Chip.h"

namespace heddle::fuzz {

struct ChipVariant {
  Target base; ///< Gives the instructions and the timings.
  /// Heddle plans and emits as for AVX-512, and LLVM rewrites that for the base's instructions.
  bool is_wide = false;
  ChoiceSet forced = {};

  static ChipVariant roll(Dice);
  /// Reads what `text` writes. Other text is an Error.
  static ChipVariant parse(const std::string &text, const Location &);

  /// Such as "cpu:haswell wide gather scalar-tail".
  std::string text() const;
  /// Its chip lives as long as the process.
  Target target() const;
};

/// The choice's name as one word.
std::string word_for(Choice);

} // namespace heddle::fuzz
