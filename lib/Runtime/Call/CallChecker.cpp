// A call that passes allocates nothing and takes no lock. All text is put together in `refuse`.
#include "Runtime/Call/CallChecker.h"

#include "Runtime/Access.h"
#include "Runtime/Call/Overlap.h"
#include "Runtime/Call/Scratch.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"

namespace heddle::detail {
namespace {

using Dimension = Signature::Dimension;
using Parameter = Signature::Parameter;
using Extents = std::span<const int64_t>;

/// A kernel with more parameters than this has its checks allocate.
constexpr size_t usual_parameters = 256;

std::string shape_text(const Parameter &parameter) {
  std::vector<std::string_view> texts;
  texts.reserve(parameter.shape.size());
  for (const Dimension &dimension : parameter.shape) texts.push_back(dimension.text);
  return braced(texts);
}

std::string parameter_names(const Signature &signature) {
  constexpr size_t most = 12;
  std::string names;
  for (size_t i = 0; i < signature.parameters.size() && i < most; ++i)
    names += concat(i ? ", " : " (", quote(signature.parameters[i].name));
  return names.empty() ? names : names + (signature.parameters.size() > most ? ", ...)" : ")");
}

std::string undecided() {
  return concat(" (a search of ", BoundedSum::max_steps, " steps could not decide)");
}

} // namespace

/// One call's progress through the checks.
class CallChecker::Check {
public:
  Check(const CallChecker &checker, std::span<const Arg> args, uint64_t *slots,
        std::source_location at)
      : checker_(checker), signature_(checker.signature_), args_(args), slots_(slots), at_(at),
        ranges_(args.size()) {}

  void run(const Executable &code) {
    uint64_t *slot = slots_ + signature_.sizes.size();
    for (index_ = 0; index_ < args_.size(); ++index_) {
      const Parameter &parameter = signature_.parameters[index_];
      const Argument &argument = RuntimeAccess::argument(args_[index_]);
      if (parameter.kind == Parameter::Kind::Scalar)
        *slot = check_scalar(parameter, argument);
      else
        check_tensor(parameter, argument, slot);
      slot += 1 + parameter.shape.size();
    }
    if (signature_.derived_count != 0) check_derived_extents(code);
    check_overlap();
  }

private:
  /// `why` gives the rest of a sentence about the argument at `index_`.
  template <class Why> [[noreturn, gnu::cold, gnu::noinline]] void refuse(Why why) const {
    fail(location_of(at_), "argument ", quote(signature_.parameters[index_].name), " of ",
         quote(signature_.name), ' ', why());
  }

  Bits check_scalar(const Parameter &parameter, const Argument &argument) const {
    if (argument.kind != Argument::Kind::Number)
      refuse([&] { return concat("is an array, but must be a number of type ", parameter.dtype); });
    if (argument.dtype == parameter.dtype) return argument.bits;
    if (auto converted = convert_number(parameter.dtype, argument.dtype, argument.bits))
      return *converted;
    refuse([&] {
      DType from = argument.dtype, to = parameter.dtype;
      std::string text = concat("is the ", from, ' ', number_text(from, argument.bits));
      if (from == boolean || (is_float(from) && !is_float(to)))
        return concat(text, ", which does not convert implicitly to ", to);
      text += concat(", which does not fit ", to);
      if (!is_integer(to)) return text;
      return concat(text, ", an integer from ", number_text(to, lowest_bits(to)), " to ",
                    number_text(to, highest_bits(to)));
    });
  }

  void check_tensor(const Parameter &parameter, const Argument &argument, uint64_t *slot) {
    if (argument.kind == Argument::Kind::Number)
      refuse([&] {
        return concat("is the number ", number_text(argument.dtype, argument.bits),
                      ", but must be an array of ", parameter.dtype, " with shape ",
                      shape_text(parameter));
      });
    if (argument.dtype != parameter.dtype)
      refuse([&] { return concat("holds ", argument.dtype, ", but must hold ", parameter.dtype); });
    if (argument.space ? argument.space != checker_.space_ : !checker_.runs_on_host_)
      refuse([&] {
        return concat("is in ", (argument.space ? *argument.space : host_memory()).name(),
                      ", but the kernel runs on ", quote(checker_.device_name_));
      });
    if (parameter.kind == Parameter::Kind::Output && !argument.writable)
      refuse([] { return "is const or temporary, but the kernel writes to it"; });

    int64_t constants[max_rank];
    Extents shape = shape_of(parameter, argument, constants);
    bool is_empty = check_shape(parameter, shape);

    slot[0] = argument.bits;
    auto *strides = reinterpret_cast<int64_t *>(slot + 1);
    if (is_empty) {
      for (size_t dim = 0; dim < shape.size(); ++dim) strides[dim] = dim + 1 == shape.size();
      return;
    }
    check_strides(parameter, shape, argument.view, strides);
    check_addresses(parameter, argument, shape, strides);
  }

  Extents shape_of(const Parameter &parameter, const Argument &argument, int64_t *extents) const {
    if (argument.view) return argument.view->shape();
    if (parameter.shape.size() == 1) return {&argument.length, 1};
    return unflatten(parameter, argument.length, extents);
  }

  /// A flat container has no shape, so each of the parameter's extents must be a constant.
  Extents unflatten(const Parameter &parameter, int64_t length, int64_t *extents) const {
    Extents shape(extents, parameter.shape.size());
    for (const Dimension &dimension : parameter.shape) {
      if (dimension.kind != Dimension::Kind::Constant)
        refuse([&] {
          return concat("is a flat container, but must have rank ", shape.size(), " and shape ",
                        shape_text(parameter), "; give it a shape with TensorView::wrap");
        });
      *extents++ = dimension.value;
    }
    if (product(shape) != length)
      refuse([&] {
        return concat("has ", counted(length, "element"), ", but must have shape ", braced(shape));
      });
    return shape;
  }

  /// Reads the sizes off `shape`. Gives whether it has no elements.
  bool check_shape(const Parameter &parameter, Extents shape) const {
    if (shape.size() != parameter.shape.size())
      refuse([&] {
        return concat("has rank ", shape.size(), " and shape ", braced(shape),
                      ", but must have rank ", parameter.shape.size(), " and shape ",
                      shape_text(parameter));
      });
    bool is_empty = false;
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      const Dimension &dimension = parameter.shape[dim];
      int64_t extent = shape[dim];
      is_empty |= extent == 0;
      if (dimension.kind == Dimension::Kind::Size)
        check_size(shape, dim, dimension.value);
      else if (dimension.kind == Dimension::Kind::Constant && extent != dimension.value)
        refuse_extent(shape, dim, [&] { return concat("it must be ", dimension.value); });
      else if (extent > max_size)
        refuse_extent(shape, dim, [] { return concat("the limit is ", max_size); });
    }
    return is_empty;
  }

  void check_size(Extents shape, size_t dim, int64_t index) const {
    const Signature::Size &size = signature_.sizes[index];
    const Source &source = checker_.sources_[index];
    if (source.parameter == index_ && source.dim == dim) {
      if (shape[dim] > size.maximum)
        refuse_extent(shape, dim,
                      [&] { return concat(quote(size.name), " is at most ", size.maximum); });
      slots_[index] = shape[dim];
    } else if (uint64_t(shape[dim]) != slots_[index]) {
      refuse_extent(shape, dim, [&] {
        return concat("it must be ", quote(size.name), ", which is ", slots_[index],
                      " in dimension ", source.dim, " of ",
                      quote(signature_.parameters[source.parameter].name));
      });
    }
  }

  template <class Why> [[noreturn]] void refuse_extent(Extents shape, size_t dim, Why why) const {
    refuse([&] {
      return concat("has shape ", braced(shape), ": dimension ", dim, " is ", shape[dim], ", but ",
                    why());
    });
  }

  /// Where the extent is 1 the stride means nothing. The code then gets a dense array's stride, as
  /// it does from UsualCall, or 0 if that is over the limit and the layout takes any.
  void check_strides(const Parameter &parameter, Extents shape, const TensorView *view,
                     int64_t *strides) const {
    int64_t dense = 1;
    for (size_t dim = shape.size(); dim-- > 0;) {
      bool is_fixed = parameter.layout == Layout::Dense ||
                      (parameter.layout == Layout::Rows && dim + 1 == shape.size());
      int64_t stride = !view || is_fixed || dense <= max_size ? dense : 0;
      if (view && shape[dim] != 1) stride = view->strides()[dim];
      if (is_fixed && stride != dense)
        refuse([&] {
          bool is_dense = parameter.layout == Layout::Dense;
          return concat("has shape ", braced(shape), " and strides ", braced(view->strides()),
                        ", but Layout::", is_dense ? "Dense" : "Rows", " needs stride ", dense,
                        " in dimension ", dim, ", not ", stride,
                        "; Layout::Strided takes any strides");
        });
      if (stride > max_size || stride < -max_size)
        refuse([&] {
          return concat("has stride ", stride, " in dimension ", dim, ", but the limit is ",
                        max_size, " either way");
        });
      strides[dim] = stride;
      if (__builtin_mul_overflow(dense, shape[dim], &dense)) dense = INT64_MAX;
    }
  }

  void check_addresses(const Parameter &parameter, const Argument &argument, Extents shape,
                       const int64_t *strides) {
    uint64_t address = argument.bits, size = bytes(parameter.dtype);
    if (address == 0) refuse([&] { return concat("has shape ", braced(shape), ", but is null"); });
    if (uint64_t past = address & (size - 1))
      refuse([&] {
        return concat("is not aligned: its address is ", past, " past a multiple of ", size,
                      ", the size of ", parameter.dtype);
      });

    std::optional<AddressRange> range = range_of(address, int64_t(size), shape, strides);
    auto described = [&] {
      return concat("has shape ", braced(shape), " and strides ",
                    argument.view ? braced(argument.view->strides())
                                  : braced(Extents(strides, shape.size())));
    };
    if (!range) refuse([&] { return described() + ", which reach outside the address space"; });

    bool is_output = parameter.kind == Parameter::Kind::Output;
    if (is_output && parameter.layout != Layout::Dense) {
      if (Answer repeats = repeats_elements({*range, size, shape, strides}); repeats != Answer::No)
        refuse([&] {
          return concat(described(), ", which may map two indices to one element",
                        repeats == Answer::Unknown ? undecided() : "", "; an output's must not");
        });
    }
    ranges_.data()[range_count_++] = {*range, uint32_t(index_), is_output};
  }

  void check_derived_extents(const Executable &code) {
    Scratch<int64_t, usual_parameters> derived(signature_.derived_count);
    code.derive(slots_, derived.data());
    for (index_ = 0; index_ < args_.size(); ++index_) {
      const std::vector<Dimension> &dimensions = signature_.parameters[index_].shape;
      const Argument &argument = RuntimeAccess::argument(args_[index_]);
      for (size_t dim = 0; dim < dimensions.size(); ++dim) {
        if (dimensions[dim].kind != Dimension::Kind::Derived) continue;
        Extents shape = argument.view ? argument.view->shape() : Extents(&argument.length, 1);
        if (int64_t wanted = derived.data()[dimensions[dim].value]; shape[dim] != wanted)
          refuse_extent(shape, dim, [&] {
            return concat("it must be ", dimensions[dim].text, ", which ",
                          wanted == overflowed_extent ? "overflows; compute it in a wider type"
                                                      : concat("is ", wanted));
          });
      }
    }
  }

  void check_overlap() {
    uint64_t pairs = 0;
    for_each_overlap({ranges_.data(), range_count_},
                     [&](const ArgumentRange &output, const ArgumentRange &other) {
                       pairs |= check_pair(output, other);
                     });
    if (!signature_.in_place.empty()) slots_[checker_.slot_count_ - 1] = pairs;
  }

  /// Of two arguments whose address ranges overlap. Gives their bit, if they are an in-place pair.
  uint64_t check_pair(const ArgumentRange &output, const ArgumentRange &other) {
    int64_t extents[2][max_rank];
    Footprint own = footprint(output, extents[0]), others = footprint(other, extents[1]);
    bool is_same = !other.is_output && is_same_view(own, others);
    if (is_same) {
      const auto &pairs = signature_.in_place;
      auto pair = std::ranges::find(pairs, Signature::InPlace{other.parameter, output.parameter});
      if (pair != pairs.end()) return uint64_t(1) << (pair - pairs.begin());
    }
    Answer shares = share_memory(own, others);
    if (shares == Answer::No) return 0;

    index_ = output.parameter;
    refuse([&] {
      int64_t shared = std::min(output.end, other.end) - std::max(output.begin, other.begin);
      std::string text = concat("is an output, but its address range overlaps that of ",
                                quote(signature_.parameters[other.parameter].name), " by ",
                                counted(shared, "byte"));
      if (shares == Answer::Unknown)
        return concat(text, ", and they may share an element", undecided());
      return concat(text,
                    is_same ? ", and the compiler did not prove that the kernel reads each element "
                              "before it overwrites it"
                            : ", and they share an element",
                    "; to work in place, declare one output and read from it");
    });
  }

  /// Of an argument that has passed its own checks. A flat container's shape goes in `extents`.
  Footprint footprint(const ArgumentRange &range, int64_t *extents) const {
    const Parameter &parameter = signature_.parameters[range.parameter];
    const Argument &argument = RuntimeAccess::argument(args_[range.parameter]);
    const uint64_t *strides = slots_ + checker_.first_slots_[range.parameter] + 1;
    return {range, uint64_t(bytes(parameter.dtype)), shape_of(parameter, argument, extents),
            reinterpret_cast<const int64_t *>(strides)};
  }

  const CallChecker &checker_;
  const Signature &signature_;
  std::span<const Arg> args_;
  uint64_t *slots_;
  std::source_location at_;
  size_t index_ = 0; ///< The argument being checked.
  size_t range_count_ = 0;
  Scratch<ArgumentRange, usual_parameters> ranges_;
};

CallChecker::CallChecker(Signature signature, const Device &device)
    : signature_(std::move(signature)), device_name_(device.name()),
      space_(&RuntimeAccess::driver(device).memory), runs_on_host_(space_ == &host_memory()),
      slot_count_(signature_.sizes.size()), usual_(signature_, *space_) {
  size_t count = signature_.parameters.size();
  sources_.assign(signature_.sizes.size(), {count, 0});
  for (size_t index = 0; index < count; ++index) {
    const std::vector<Dimension> &shape = signature_.parameters[index].shape;
    if (shape.size() > max_rank) internal_error("a parameter has rank ", shape.size());
    first_slots_.push_back(slot_count_);
    slot_count_ += 1 + shape.size();
    for (size_t dim = 0; dim < shape.size(); ++dim)
      if (shape[dim].kind == Dimension::Kind::Size && sources_[shape[dim].value].parameter == count)
        sources_[shape[dim].value] = {index, dim};
  }
  if (!signature_.in_place.empty()) ++slot_count_;
  for (size_t size = 0; size < sources_.size(); ++size)
    if (sources_[size].parameter == count)
      internal_error("no parameter gives the size ", quote(signature_.sizes[size].name));
}

bool CallChecker::check_in_full(std::span<const Arg> args, const Executable &code, uint64_t *slots,
                                std::source_location at) const {
  if (args.size() != signature_.parameters.size())
    fail(location_of(at), quote(signature_.name), " takes ",
         counted(std::ssize(signature_.parameters), "argument"), parameter_names(signature_),
         ", but the call has ", args.size());
  Check(*this, args, slots, at).run(code);
  return !signature_.in_place.empty() && slots[slot_count_ - 1] != 0;
}

} // namespace heddle::detail
