// A size comes from the first of these to settle it: the command line, an argument's .npy header,
// a raw argument's length, and then the same two of a golden file. So where a golden file disagrees
// with an argument, it takes the blame.
#include "Shapes.h"

#include "Runtime/Call/Executable.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"
#include "Support/Limits.h"

#include <cmath>

namespace heddle::run {
namespace {

using Dimension = Signature::Dimension;
using Role = std::optional<ArrayFile> Operand::*;

template <class... Parts>
[[noreturn]] void refuse(const Operand &operand, const ArrayFile &file, const Parts &...why) {
  fail({}, quote(file.path), " does not fit ", operand.declaration(), ": ", why...);
}

void settle(Size &size, int64_t value, const Operand &operand, const ArrayFile &file) {
  if (value > size.maximum)
    refuse(operand, file, "it makes ", size.name, ' ', value, ", but that is at most ",
           size.maximum);
  size.value = value;
  size.origin = concat(file.is_raw ? "by the length of " : "in ", quote(file.path));
}

void read_header(std::vector<Size> &sizes, const Operand &operand, const ArrayFile &file) {
  const HostArray &array = file.array;
  const std::vector<Dimension> &dimensions = operand.parameter.shape;
  if (array.dtype != operand.parameter.dtype)
    refuse(operand, file, "it holds ", array.dtype, ", and nothing is converted");
  if (array.shape.size() != dimensions.size())
    refuse(operand, file, "it has rank ", array.shape.size(), " and shape ",
           bracketed(array.shape));
  for (size_t dim = 0; dim < dimensions.size(); ++dim)
    if (dimensions[dim].kind == Dimension::Kind::Size && !sizes[dimensions[dim].value].value)
      settle(sizes[dimensions[dim].value], array.shape[dim], operand, file);
}

/// Returns whether the file's length determined a size. It does if the shape has only one unknown
/// size, which may occur in several dimensions.
bool read_length(std::vector<Size> &sizes, const Operand &operand, const ArrayFile &file) {
  Size *open = nullptr;
  int power = 0;
  Shape known;
  for (const Dimension &dimension : operand.parameter.shape) {
    if (dimension.kind == Dimension::Kind::Derived) return false;
    Size *size = dimension.kind == Dimension::Kind::Size ? &sizes[dimension.value] : nullptr;
    if (!size || size->value) {
      known.push_back(size ? *size->value : dimension.value);
      continue;
    }
    if (open && open != size) return false;
    open = size;
    ++power;
  }
  std::optional<int64_t> unit = detail::product(known, bytes(operand.parameter.dtype));
  if (!open || unit.value_or(0) == 0) return false;

  int64_t length = std::ssize(file.array.data), units = length / *unit;
  int64_t value = std::llround(std::pow(double(units), 1.0 / power));
  if (detail::product(Shape(power, value), *unit) != length)
    refuse(operand, file, "it has ", detail::counted(length, "byte"), ", which is not ", *unit,
           " * ", open->name, power == 1 ? "" : concat('^', power), " for any ", open->name);
  settle(*open, value, operand, file);
  return true;
}

void read_sizes(Call &call, Role role) {
  for (const Operand &operand : call.operands)
    if (const auto &file = operand.*role; file && !file->is_raw)
      read_header(call.sizes, operand, *file);
  // A size found from one file may leave only one unknown in another, so repeat.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Operand &operand : call.operands)
      if (const auto &file = operand.*role; file && file->is_raw)
        has_changed |= read_length(call.sizes, operand, *file);
  }
}

/// Scalars are checked before any shape is computed, since a shape may depend on them.
Bits scalar_value(const Operand &operand) {
  const ArrayFile &file = *operand.start;
  check_length(file.path, std::ssize(file.array.data), file.array.dtype, {});
  return file.array[0];
}

Shape derive_extents(const Call &call, const detail::KernelParts &kernel) {
  std::vector<uint64_t> slots;
  for (const Size &size : call.sizes) {
    if (!size.value)
      fail({}, "the files leave the size ", quote(size.name), " open; add ", size.name, "=NUMBER");
    slots.push_back(*size.value);
  }
  for (const Operand &operand : call.operands) {
    slots.push_back(operand.is_scalar() ? scalar_value(operand) : 0);
    slots.resize(slots.size() + operand.parameter.shape.size());
  }
  Shape extents(kernel.signature.derived_count);
  if (!extents.empty()) kernel.executable.derive(slots.data(), extents.data());
  return extents;
}

int64_t extent_of(const Dimension &dimension, const std::vector<Size> &sizes,
                  const Shape &derived) {
  if (dimension.kind == Dimension::Kind::Constant) return dimension.value;
  if (dimension.kind == Dimension::Kind::Size) return *sizes[dimension.value].value;
  return derived[dimension.value];
}

/// "; n is 3 in 'x.npy'", for each size that the operand's shape may depend on.
std::string origins(const Operand &operand, const std::vector<Size> &sizes) {
  std::string text;
  for (int64_t index = 0; index < std::ssize(sizes); ++index) {
    auto may_use = [&](const Dimension &dimension) {
      return dimension.kind == Dimension::Kind::Derived ||
             (dimension.kind == Dimension::Kind::Size && dimension.value == index);
    };
    if (std::ranges::any_of(operand.parameter.shape, may_use))
      text +=
          concat("; ", sizes[index].name, " is ", *sizes[index].value, ' ', sizes[index].origin);
  }
  return text;
}

void fit(ArrayFile &file, const Operand &operand, const std::vector<Size> &sizes) {
  HostArray &array = file.array;
  if (!file.is_raw) {
    if (array.shape != operand.shape)
      refuse(operand, file, "it has shape ", bracketed(array.shape), ", not ",
             bracketed(operand.shape), origins(operand, sizes));
    return;
  }
  std::optional<int64_t> needed = detail::product(operand.shape, bytes(array.dtype));
  if (needed != std::ssize(array.data))
    refuse(operand, file, "it has ", detail::counted(std::ssize(array.data), "byte"), ", but ",
           type_text(array.dtype, operand.shape), " takes ",
           needed ? concat(*needed) : "more than 2^63", origins(operand, sizes));
  array.shape = operand.shape;
}

} // namespace

void infer_shapes(Call &call, const detail::KernelParts &kernel) {
  constexpr Role roles[] = {&Operand::start, &Operand::golden};
  for (Role role : roles) read_sizes(call, role);
  Shape derived = derive_extents(call, kernel);

  for (Operand &operand : call.operands) {
    for (const Dimension &dimension : operand.parameter.shape) {
      int64_t extent = extent_of(dimension, call.sizes, derived);
      if (extent == detail::overflowed_extent)
        fail({}, "in ", operand.declaration(), ", ", dimension.text, " overflows",
             origins(operand, call.sizes));
      if (extent < 0 || extent > max_size)
        fail({}, "in ", operand.declaration(), ", ", dimension.text, " is ", extent,
             ", but an extent is from 0 to ", max_size, origins(operand, call.sizes));
      operand.shape.push_back(extent);
    }
  }
  for (Role role : roles)
    for (Operand &operand : call.operands)
      if (auto &file = operand.*role) fit(*file, operand, call.sizes);
}

} // namespace heddle::run
