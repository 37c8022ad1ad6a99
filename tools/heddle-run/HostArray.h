// An array on the host, whose type is known only at run time.
#pragma once

#include "Support/Scalars.h"
#include "Support/Text.h"

#include <vector>

namespace heddle::run {

using Shape = std::vector<int64_t>;

struct HostArray {
  DType dtype;
  Shape shape;
  std::string data; ///< Row-major and little-endian.

  static HostArray scalar(DType, Bits);

  int64_t size() const { return std::ssize(data) / bytes(dtype); }
  /// Counts in row-major order.
  Bits operator[](int64_t position) const;
};

/// "[2, 3]", as the text form writes shapes and indices.
template <class Items> std::string bracketed(const Items &items) {
  std::string text;
  for (const auto &item : items) text += concat(text.empty() ? "" : ", ", item);
  return concat('[', text, ']');
}

/// "f32[2, 3]"
std::string type_text(DType, const Shape &);

/// Refuses the file unless `length` bytes are just what this type and shape take.
void check_length(const std::string &path, int64_t length, DType, const Shape &);

} // namespace heddle::run
