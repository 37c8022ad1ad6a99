#include "ChipVariant.h"

#include <map>
#include <sstream>

namespace heddle::fuzz {
namespace {

constexpr int choice_count = std::size(detail::choice_names);

void widen(Chip &chip) {
  chip.vector_bits = 512;
  chip.vector_registers = 32;
  chip.has.gathers = chip.has.scatters = true;
  chip.has.masked_moves = chip.has.narrow_masked_moves = true;
  chip.has.mask_registers = chip.has.two_source_permutes = chip.has.i64_to_float = true;
  // These are emitted as intrinsics, which LLVM cannot split.
  chip.has.permutes = chip.has.byte_permutes = false;
}

} // namespace

std::string word_for(Choice choice) {
  std::string word(detail::choice_names[int(choice)]);
  std::ranges::replace(word, ' ', '-');
  return word;
}

ChipVariant ChipVariant::roll(Dice dice) {
  ChipVariant variant{Target::parse(dice["base"].pick(
      {"cpu:x86-64-v3", "cpu:haswell", "cpu:alderlake", "cpu:znver3", "cpu:x86-64-v2", "cpu:x86-64",
       "cpu:x86-64-v4", "cpu:sapphirerapids", "cpu:znver5"}))};
  variant.is_wide = Chip::of(variant.base).vector_bits == 256 && dice["wide"].one_in(3);
  if (dice["unforced"].one_in(5)) return variant;

  // Of several forced choices that apply, the cheapest wins. So a set holds only a few.
  auto force = [&](Dice own, int64_t count, Choice first, Choice last) {
    for (; count > 0; --count)
      variant.forced.add(Choice(own[count].between(int(first), int(last))));
  };
  force(dice["ways"], dice["way count"].pick({0, 1, 1, 1, 2, 3}), Choice::WholeMoves,
        Choice::LaneLoop);
  force(dice["tails"], dice["tail count"].pick({0, 1, 1, 2}), Choice::NarrowLoop,
        Choice::OverlappedTail);
  for (Choice choice : {Choice::ScalarIfShort, Choice::SerialArm, Choice::Jam})
    if (dice["others"][int(choice)].one_in(2)) variant.forced.add(choice);
  // Its many functions take long to compile.
  if (dice["frames"].one_in(12)) variant.forced.add(Choice::TightFrames);
  // It hides all the other choices.
  if (dice["scalar"].one_in(24)) variant.forced.add(Choice::ScalarLoop);
  return variant;
}

ChipVariant ChipVariant::parse(const std::string &text, const Location &at) {
  std::istringstream words(text);
  std::string word;
  words >> word;
  std::optional<Target> base = Chip::find(word);
  if (!base || Chip::of(*base).is_gpu()) fail(at, quote(word), " is not a CPU");
  ChipVariant variant{*base};
  while (words >> word) {
    int k = 0;
    while (k < choice_count && word != word_for(Choice(k))) ++k;
    if (k < choice_count)
      variant.forced.add(Choice(k));
    else if (word == "wide")
      variant.is_wide = true;
    else
      fail(at, "expected 'wide' or a planner's choice, not ", quote(word));
  }
  return variant;
}

std::string ChipVariant::text() const {
  std::string text = base.name() + (is_wide ? " wide" : "");
  for (int k = 0; k < choice_count; ++k)
    if (forced.contains(Choice(k))) text += ' ' + word_for(Choice(k));
  return text;
}

Target ChipVariant::target() const {
  // Never destroyed, because the back end keeps what it has made for a chip by its address.
  static auto &chips = *new std::map<std::string, Chip>;
  auto [place, is_new] = chips.try_emplace(text(), Chip::of(base));
  Chip &chip = place->second;
  if (is_new) {
    if (is_wide) widen(chip);
    chip.costs.forced = forced;
  }
  return chip.target();
}

} // namespace heddle::fuzz
