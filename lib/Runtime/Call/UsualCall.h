// The fast path of CallChecker. A property test, UsualCallTest.cpp, shows that it accepts nothing
// that the full checks refuse, and that it fills in the same slots.
#pragma once

#include "Runtime/Abi/Signature.h"
#include "heddle/Runtime/Arg.h"

namespace heddle::detail {

/// A call with a few arguments of just the declared types, whose arrays are dense and not empty.
class UsualCall {
public:
  UsualCall(const Signature &, const AddressSpace &);

  /// Fills in the slots. False says only that the full checks must judge the call.
  bool matches(std::span<const Arg>, uint64_t *slots) const;

private:
  struct Dimension {
    int64_t min, max;
    size_t slot;  ///< Where the extent goes: its size's slot. A constant has none, and uses its
                  ///< stride's slot, which is overwritten next.
    bool repeats; ///< A dimension that is checked earlier has set that slot.
  };
  struct Parameter {
    DType dtype;
    Signature::Parameter::Kind kind;
    size_t slot, rank, element_bytes;
    size_t last_dimension; ///< The others follow it in `dimensions_`.
  };

  /// The count of elements, or 0 if the shape or the strides do not match.
  int64_t count_elements(const Parameter &, size_t rank, const int64_t *shape,
                         const int64_t *strides, uint64_t *slots) const;

  std::vector<Parameter> parameters_;
  std::vector<Dimension> dimensions_;
  const AddressSpace *space_;
  bool runs_on_host_;
  bool is_possible_;
};

} // namespace heddle::detail
