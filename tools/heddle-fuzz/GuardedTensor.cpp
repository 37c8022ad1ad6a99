#include "GuardedTensor.h"

#include "IR/Evaluate.h"
#include "Support/Fail.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace heddle::fuzz {
namespace {

/// Wide enough for the farthest lane of a strided vector.
constexpr int64_t guard_bytes = 1 << 20;
constexpr int64_t max_elements = 1 << 28;
constexpr std::byte filler{0xa5};

/// The least and the greatest offset of an element. For no elements, 0 and -1.
std::pair<int64_t, int64_t> offset_range(const Argument &argument) {
  int64_t low = 0, high = 0;
  double count = 1;
  for (size_t d = 0; d < argument.shape.size(); ++d) {
    int64_t extent = argument.shape[d], stride = argument.strides[d];
    count *= double(extent);
    if (extent < 0 || extent > max_elements || stride < -max_elements || stride > max_elements ||
        count > max_elements || high - low > max_elements)
      fail({}, "an argument has a negative extent, or spans over ", max_elements, " elements");
    (stride < 0 ? low : high) += (extent - 1) * stride;
  }
  return count == 0 ? std::pair<int64_t, int64_t>(0, -1) : std::pair(low, high);
}

std::string index_text(const std::vector<int64_t> &shape, int64_t number) {
  std::string text;
  for (auto extent = shape.rbegin(); extent != shape.rend(); number /= *extent++)
    text = concat(number % *extent, text.empty() ? "" : ", ", text);
  return '[' + text + ']';
}

} // namespace

void GuardedTensor::Unmap::operator()(void *mapping) const { munmap(mapping, length); }

GuardedTensor::GuardedTensor(DType type, const Argument &argument, bool writable)
    : type_(type == boolean ? u8 : type), shape_(argument.shape), strides_(argument.strides),
      mapping_(nullptr, {0}) {
  auto [low, high] = offset_range(argument);
  int64_t width = bytes(type), used = (high - low + 1) * width, page = sysconf(_SC_PAGESIZE);
  size_t room = (used + page - 1) / page * page, length = room + 2 * guard_bytes;
  void *mapping = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {mapping, {length}};
  bytes_ = {static_cast<std::byte *>(mapping) + guard_bytes, room};
  origin_ = (argument.begins_at_guard ? 0 : room - used) - low * width;

  if (mprotect(bytes_.data(), room, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::ranges::fill(bytes_, filler);
  size_t next = 0;
  for_each_offset(shape_, strides_, [&](int64_t offset) {
    std::memcpy(&bytes_[origin_ + offset * width], &argument.values[next], width);
    if (++next == argument.values.size()) next = 0;
  });
  if (!writable) mprotect(bytes_.data(), room, PROT_READ);
}

void GuardedTensor::restore(const Image &image) { std::ranges::copy(image, bytes_.begin()); }

Bits GuardedTensor::read(std::span<const std::byte> image, int64_t offset) const {
  Bits value = 0;
  std::memcpy(&value, &image[origin_ + offset * bytes(type_)], bytes(type_));
  return wrap(type_, value);
}

std::optional<std::string> GuardedTensor::difference(const Image &expected) const {
  if (bytes_.empty() || std::memcmp(bytes_.data(), expected.data(), bytes_.size()) == 0)
    return std::nullopt;

  auto is_nan = [&](Bits value) { return evaluate(ir::Op::IsNan, {boolean, type_}, value); };
  std::string first;
  int64_t number = 0, wrong = 0;
  for_each_offset(shape_, strides_, [&](int64_t offset) {
    Bits got = read(bytes_, offset), right = read(expected, offset);
    if (got != right && !(is_nan(got) && is_nan(right)) && wrong++ == 0)
      first = concat(index_text(shape_, number), " is ", number_text(type_, got), ", not ",
                     number_text(type_, right));
    ++number;
  });
  if (wrong > 0) return concat(first, " (", wrong, " of ", number, " elements differ)");
  return stray_write(expected);
}

std::optional<std::string> GuardedTensor::stray_write(const Image &expected) const {
  Image rest = save();
  for_each_offset(shape_, strides_, [&](int64_t offset) {
    int64_t at = origin_ + offset * bytes(type_);
    std::copy_n(&expected[at], bytes(type_), &rest[at]);
  });
  if (rest == expected) return std::nullopt;
  int64_t at = std::ranges::mismatch(rest, expected).in1 - rest.begin();
  return concat(" was written outside its elements, ", at - origin_, " bytes from the first");
}

} // namespace heddle::fuzz
