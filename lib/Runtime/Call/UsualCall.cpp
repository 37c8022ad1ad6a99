#include "Runtime/Call/UsualCall.h"

#include "Runtime/Access.h"
#include "Runtime/AddressRange.h"
#include "Runtime/Drivers/Driver.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"

namespace heddle::detail {
namespace {

/// The overlap check here compares all pairs, so longer lists go to the full checks.
constexpr size_t max_usual_arguments = 16;

} // namespace

UsualCall::UsualCall(const Signature &signature, const AddressSpace &space)
    : space_(&space), runs_on_host_(&space == &host_memory()),
      is_possible_(signature.parameters.size() <= max_usual_arguments &&
                   signature.derived_count == 0) {
  if (!is_possible_) return;
  std::vector<bool> is_set(signature.sizes.size());
  size_t slot = signature.sizes.size();
  for (const Signature::Parameter &parameter : signature.parameters) {
    size_t rank = parameter.shape.size();
    parameters_.push_back({parameter.dtype, parameter.kind, slot, rank,
                           size_t(bytes(parameter.dtype)), dimensions_.size()});
    for (size_t dim = rank; dim-- > 0;) {
      int64_t value = parameter.shape[dim].value;
      if (parameter.shape[dim].kind == Signature::Dimension::Kind::Constant) {
        dimensions_.push_back({value, value, slot + 1 + dim, false});
      } else {
        dimensions_.push_back({1, signature.sizes[value].maximum, size_t(value), is_set[value]});
        is_set[value] = true;
      }
    }
    slot += 1 + rank;
  }
}

inline int64_t UsualCall::count_elements(const Parameter &parameter, size_t rank,
                                         const int64_t *shape, const int64_t *strides,
                                         uint64_t *slots) const {
  if (rank != parameter.rank) return 0;
  const Dimension *dimension = dimensions_.data() + parameter.last_dimension;
  int64_t count = 1;
  for (size_t dim = rank; dim-- > 0; ++dimension) {
    int64_t extent = shape[dim];
    if (extent < dimension->min || extent > dimension->max || strides[dim] != count ||
        (dimension->repeats && slots[dimension->slot] != uint64_t(extent)))
      return 0;
    slots[dimension->slot] = extent;
    slots[parameter.slot + 1 + dim] = count;
    if (__builtin_mul_overflow(count, extent, &count)) return 0;
  }
  return count <= max_size ? count : 0;
}

bool UsualCall::matches(std::span<const Arg> args, uint64_t *__restrict slots) const {
  using Kind = Signature::Parameter::Kind;
  if (!is_possible_) return false;
  AddressRange inputs[max_usual_arguments], outputs[max_usual_arguments], *input = inputs,
                                                                          *output = outputs;

  const Arg *arg = args.data();
  for (const Parameter &parameter : parameters_) {
    const Argument &argument = RuntimeAccess::argument(*arg++);
    if (argument.dtype != parameter.dtype) return false;
    slots[parameter.slot] = argument.bits;
    if (parameter.kind == Kind::Scalar) {
      if (argument.kind != Argument::Kind::Number) return false;
      continue;
    }

    int64_t count = 0, unit = 1;
    if (argument.kind == Argument::Kind::Container && runs_on_host_)
      count = count_elements(parameter, 1, &argument.length, &unit, slots);
    else if (const TensorView *view = argument.view; view && argument.space == space_)
      count = count_elements(parameter, view->shape().size(), view->shape().data(),
                             view->strides().data(), slots);
    AddressRange own{argument.bits, argument.bits + count * parameter.element_bytes};
    if (count == 0 || int64_t(own.begin) <= 0 || int64_t(own.end) < 0 ||
        (own.begin & (parameter.element_bytes - 1)) != 0)
      return false;

    auto meets = [&](const AddressRange *other, const AddressRange *end) {
      for (; other != end; ++other)
        if (own.overlaps(*other)) return true;
      return false;
    };
    bool is_output = parameter.kind == Kind::Output;
    if (meets(outputs, output) || (is_output && (!argument.writable || meets(inputs, input))))
      return false;
    *(is_output ? output++ : input++) = own;
  }
  return true;
}

} // namespace heddle::detail
