#include "Support/OutOfBounds.h"

#include "Support/Text.h"

#include <array>

namespace heddle::detail {

std::string describe_access(bool writes, bool is_atomic, std::string_view array) {
  constexpr std::array nouns = {"the read of", "the write to", "the atomic read of",
                                "the atomic update of"};
  return concat(nouns[2 * is_atomic + writes], " element [{}] of ", quote(array));
}

std::string out_of_bounds_message(std::string_view access, std::string_view indices,
                                  std::string_view shape) {
  // Any later "{}" is part of the array's name.
  std::string text(access);
  if (size_t blank = text.find("{}"); blank != std::string::npos) text.replace(blank, 2, indices);
  return concat(text, " is out of bounds: the shape is {", shape, '}');
}

std::string out_of_bounds_message(std::string_view access, std::span<const int64_t> values) {
  size_t rank = values.size() / 2;
  std::span indices = values.first(rank), shape = values.last(rank);
  std::string text =
      out_of_bounds_message(access, comma_separated(indices), comma_separated(shape));
  for (size_t d = 0; d < rank; ++d) {
    if (indices[d] >= 0 && indices[d] < shape[d]) continue;
    if (shape[d] <= 0) return text + ", so there are no elements";
    return concat(text, ", so the index", rank == 1 ? "" : concat(" in dimension ", d),
                  " must be from 0 to ", shape[d] - 1);
  }
  return text;
}

} // namespace heddle::detail
