#include "HostArray.h"

#include "Runtime/Shapes.h"
#include "Support/Fail.h"

#include <cstring>

namespace heddle::run {

static_assert(std::endian::native == std::endian::little);

HostArray HostArray::scalar(DType type, Bits value) {
  return {type, {}, std::string(reinterpret_cast<const char *>(&value), bytes(type))};
}

Bits HostArray::operator[](int64_t position) const {
  uint64_t raw = 0;
  std::memcpy(&raw, data.data() + position * bytes(dtype), bytes(dtype));
  return wrap(dtype, raw);
}

std::string type_text(DType type, const Shape &shape) { return concat(type, bracketed(shape)); }

void check_length(const std::string &path, int64_t length, DType type, const Shape &shape) {
  std::optional<int64_t> needed = detail::product(shape, bytes(type));
  if (needed != length)
    fail({}, quote(path), " has ", detail::counted(length, "byte"), " of elements, but ",
         type_text(type, shape), " takes ", needed ? concat(*needed) : "more than 2^63");
}

} // namespace heddle::run
