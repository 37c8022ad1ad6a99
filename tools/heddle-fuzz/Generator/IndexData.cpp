// The arguments from which hazards take their indices.
#include "Generator/Shapes.h"

namespace heddle::fuzz {

int64_t huge_index(Dice dice) {
  // Some vanish if an index is cut to 32 bits, or once it is multiplied by an element's size.
  constexpr int64_t one = 1;
  return dice.pick({one << 40, INT64_MIN, INT64_MAX, one << 32, -(one << 32), one << 31, one << 62,
                    one << 61, -(one << 40)});
}

std::vector<Bits> index_values(const IndexData &data, Dice dice, DType type, int64_t count,
                               const Sizes &sizes) {
  using enum IndexData::Kind;
  if (data.kind == Slip) return {wrap(type, dice.pick({0, 1, 0, 1, 0, 1, -1, 2}))};

  int64_t extent = extent_in(data.target, sizes);
  auto outside = [&](Dice own, int64_t end) {
    if (data.kind != Offsets && own["huge"].one_in(4)) return huge_index(own["which"]);
    return own["near"].pick<int64_t>({end, -1, end, end + 1});
  };
  auto inside = [&](Dice own) {
    int64_t last = std::max<int64_t>(extent - 1, 0);
    return own["edge"].pick<int64_t>({0, last, own["any"].between(0, last)});
  };

  std::vector<int64_t> numbers(std::max<int64_t>(count, 1));
  int64_t last = std::ssize(numbers) - 1;
  Dice stream = dice["values"].unrecorded();
  for (int64_t k = 0; k <= last; ++k) {
    Dice own = stream[k];
    switch (data.kind) {
    case Edges: numbers[k] = own["outside"].one_in(3) ? outside(own, extent) : inside(own); break;
    case Indices: numbers[k] = inside(own); break;
    case Terminated: numbers[k] = own.between(1, 255); break;
    default: numbers[k] = k == 0 ? 0 : k == last ? extent : own.between(0, extent);
    }
  }

  bool is_bad = dice["bad"].one_in(2),
       is_offsets = data.kind == Offsets || data.kind == WildOffsets;
  int64_t place = dice["place"].pick<int64_t>({last, last, 0, dice["any"].between(0, last)});
  if (is_offsets) std::ranges::sort(numbers);
  if (data.kind == Terminated && !is_bad) numbers[place] = 0;
  if (data.kind != Terminated && is_bad) numbers[place] = outside(dice, extent + is_offsets);

  std::vector<Bits> values(numbers.size());
  std::ranges::transform(numbers, values.begin(), [&](int64_t x) { return wrap(type, x); });
  return values;
}

} // namespace heddle::fuzz
