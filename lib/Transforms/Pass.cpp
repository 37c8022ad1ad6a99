#include "Transforms/Pass.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "Support/Fail.h"
#include "Target/Chip.h"

namespace heddle::ir {

int warp_size_of(const Interface &interface, const PassContext &context) {
  const Chip &chip = Chip::of(context.target);
  int wanted = chip.is_gpu() ? chip.warp_size : context.warp_size;
  int settled =
      interface.warp_size ? int(constant_int(interface.warp_size).value_or(wanted)) : wanted;
  if (chip.is_gpu() && settled != wanted)
    fail(interface.location, quote(interface.name), " was lowered for warps of ", settled,
         " lanes, but those of ", context.target.name(), " have ", wanted);
  return settled;
}

} // namespace heddle::ir
