#include "Compiler/CheckedExtents.h"

#include "Analysis/Overflow.h"
#include "IR/Fold.h"
#include "Runtime/Abi/Signature.h"
#include "Support/Fail.h"

namespace heddle::detail {
namespace {

/// A copy of the interface in which each extent is replaced by a lowered condition that is true if
/// the extent overflows. Null if none can.
std::shared_ptr<const ir::Interface> overflow_conditions(const ir::Interface &written,
                                                         ir::PassContext &context) {
  auto conditions = std::make_shared<ir::Interface>(written);
  bool may_overflow = false;
  for (ir::Parameter &parameter : conditions->parameters) {
    for (ir::Expr &extent : parameter.extents) {
      extent = ir::overflows({extent}, written);
      may_overflow |= ir::constant_int(extent) != 0;
    }
  }
  return may_overflow ? ir::lower_intrin({conditions, {}}, context).interface() : nullptr;
}

} // namespace

Function with_checked_extents(const Function &lowered, const ir::Interface &written,
                              ir::PassContext &context) {
  std::shared_ptr<const ir::Interface> conditions = overflow_conditions(written, context);
  if (!conditions) return lowered;
  auto interface = std::make_shared<ir::Interface>(*lowered.interface());
  for (size_t i = 0; i < interface->parameters.size(); ++i) {
    ir::Parameter &parameter = interface->parameters[i];
    for (size_t dim = 0; dim < parameter.extents.size(); ++dim) {
      const ir::Expr &overflows = conditions->parameters[i].extents[dim];
      if (ir::constant_int(overflows) == 1)
        fail(parameter.location, "an extent of ", quote(parameter.memory.name()), " overflows");
      parameter.checked_extents.push_back(
          select(overflows, ir::index_constant(overflowed_extent), parameter.extents[dim]));
    }
  }
  return {std::move(interface), lowered.body()};
}

} // namespace heddle::detail
