// A file is the magic, two bytes of version, the header's length, the header and the elements. The
// header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "Npy.h"

#include "Support/Fail.h"
#include "Support/Limits.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace heddle::run {
namespace {

/// A `descr` without its byte order.
std::string code_of(DType type) {
  constexpr const char *codes[] = {
#define HEDDLE_DTYPE(name, kind, Host, dlpack, numpy) numpy,
#include "heddle/Support/DTypes.def"
  };
  return codes[size_t(type)];
}

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> is_fortran;
  std::optional<Shape> shape;
};

class HeaderParser {
public:
  HeaderParser(std::string_view text, const std::string &path) : rest_(text), path_(path) {}

  Header parse() {
    Header header;
    list("{", "}", [&] { entry(header); });
    if (!header.descr || !header.is_fortran || !header.shape)
      refuse("it lacks one of 'descr', 'fortran_order' and 'shape'");
    skip_spaces();
    if (!rest_.empty()) refuse("it goes on after the '}'");
    return header;
  }

private:
  void entry(Header &header) {
    std::string_view key = string();
    expect(":");
    if (key == "descr") {
      if (accept("[")) fail({}, quote(path_), " holds records, for which Heddle has no type");
      header.descr = string();
    } else if (key == "fortran_order") {
      header.is_fortran = accept("True");
      if (!*header.is_fortran && !accept("False")) refuse("expected True or False");
    } else if (key == "shape") {
      header.shape.emplace();
      list("(", ")", [&] { header.shape->push_back(extent()); });
    } else {
      refuse(concat("the key ", quote(key), " is unknown"));
    }
  }

  template <class Item> void list(std::string_view open, std::string_view close, const Item &item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    char mark = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    size_t length = rest_.find(mark);
    if (!mark || length == std::string_view::npos) refuse("expected a string");
    std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  int64_t extent() {
    skip_spaces();
    int64_t value = -1;
    const char *end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    if (value < 0 || value > max_size) refuse(concat("expected an extent from 0 to ", max_size));
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(concat("expected ", quote(token)));
  }

  [[noreturn]] void refuse(std::string_view why) const {
    fail({}, quote(path_), " has a damaged header: ", why);
  }

  std::string_view rest_;
  const std::string &path_;
};

/// Returns the header, and removes all but the elements from `bytes`.
std::string take_header(std::string &bytes, const std::string &path) {
  if (!bytes.starts_with(npy_magic))
    fail({}, quote(path), " is not in the .npy format; a file of bare elements must end in .bin");
  size_t position = npy_magic.size();
  auto take = [&](size_t count) {
    if (count > bytes.size() - position) fail({}, quote(path), " ends within its header");
    position += count;
    return bytes.substr(position - count, count);
  };
  auto number = [&](size_t width) {
    uint32_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  };

  uint32_t major = number(1), minor = number(1);
  if (major < 1 || major > 3 || minor != 0)
    fail({}, quote(path), " has .npy version ", major, '.', minor, ", but only 1.0, 2.0 and 3.0 ",
         "are known");
  std::string header = take(number(major == 1 ? 2 : 4));
  bytes.erase(0, position);
  return header;
}

DType type_of(std::string_view descr, const std::string &path) {
  bool has_order = descr.find_first_of("<>|=") == 0;
  for (DType type : all_dtypes)
    if (descr.substr(has_order) == code_of(type)) return type;
  fail({}, quote(path), " holds NumPy's ", quote(descr), ", for which Heddle has no type");
}

void swap_bytes(HostArray &array) {
  int width = bytes(array.dtype);
  for (auto element = array.data.begin(); element != array.data.end(); element += width)
    std::reverse(element, element + width);
}

void reorder_from_fortran(HostArray &array) {
  const Shape &shape = array.shape;
  if (array.data.empty()) return; // The strides of an empty array may overflow.
  Shape strides, index(shape.size());
  int64_t width = bytes(array.dtype), stride = width;
  for (int64_t extent : shape) {
    strides.push_back(stride);
    stride *= extent;
  }

  std::string rows;
  rows.reserve(array.data.size());
  for (int64_t offset = 0; rows.size() < array.data.size();) {
    rows.append(array.data, offset, width);
    for (size_t dim = shape.size(); dim-- > 0;) {
      offset += strides[dim];
      if (++index[dim] < shape[dim]) break;
      offset -= strides[dim] * shape[dim];
      index[dim] = 0;
    }
  }
  array.data = std::move(rows);
}

} // namespace

HostArray decode_npy(std::string bytes, const std::string &path) {
  std::string text = take_header(bytes, path);
  Header header = HeaderParser(text, path).parse();
  HostArray array{type_of(*header.descr, path), *header.shape, std::move(bytes)};
  if (array.shape.size() > max_rank)
    fail({}, quote(path), " has rank ", array.shape.size(), ", but the limit is ", max_rank);
  check_length(path, std::ssize(array.data), array.dtype, array.shape);
  if (header.descr->starts_with('>')) swap_bytes(array);
  if (*header.is_fortran) reorder_from_fortran(array);
  return array;
}

std::string encode_npy(const HostArray &array) {
  std::string extents;
  for (int64_t extent : array.shape) extents += concat(extents.empty() ? "" : ", ", extent);
  std::string header = concat("{'descr': '", bytes(array.dtype) == 1 ? '|' : '<',
                              code_of(array.dtype), "', 'fortran_order': False, 'shape': (",
                              extents, array.shape.size() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64. Any header of ours is short enough for version 1.
  size_t preamble = npy_magic.size() + 4;
  header.append(63 - (preamble + header.size()) % 64, ' ') += '\n';
  return concat(npy_magic, '\1', '\0', char(header.size() % 256), char(header.size() / 256), header,
                array.data);
}

} // namespace heddle::run
