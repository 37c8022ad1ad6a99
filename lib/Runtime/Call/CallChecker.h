// Checks a call's arguments against a Signature, and lays them out as slots.
#pragma once

#include "Runtime/Abi/Signature.h"
#include "Runtime/Call/Executable.h"
#include "Runtime/Call/UsualCall.h"
#include "heddle/Runtime/Arg.h"

namespace heddle::detail {

class CallChecker {
public:
  CallChecker(Signature, const Device &);

  const Signature &signature() const { return signature_; }
  size_t slot_count() const { return slot_count_; }

  /// Fills in `slot_count()` slots, or throws an Error at `at`. `code` only derives extents. Gives
  /// true if the call works in place, and so must run the kernel's in-place form.
  bool check(std::span<const Arg> args, const Executable &code, uint64_t *slots,
             std::source_location at) const {
    if (args.size() != signature_.parameters.size() || !usual_.matches(args, slots)) [[unlikely]]
      return check_in_full(args, code, slots, at);
    return false;
  }

  /// The same without the fast path. It is the definition of a valid call.
  bool check_in_full(std::span<const Arg>, const Executable &code, uint64_t *slots,
                     std::source_location at) const;

private:
  class Check;

  /// The first dimension that is a given size. Any later one must agree with it.
  struct Source {
    size_t parameter, dim;
  };

  Signature signature_;
  std::string device_name_;
  const AddressSpace *space_;
  bool runs_on_host_;
  std::vector<Source> sources_;
  std::vector<size_t> first_slots_; ///< Of each parameter.
  size_t slot_count_;
  UsualCall usual_;
};

} // namespace heddle::detail
