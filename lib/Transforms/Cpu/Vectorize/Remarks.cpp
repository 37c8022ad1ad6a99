#include "Transforms/Cpu/Vectorize/Remarks.h"

namespace heddle::ir {
namespace {

std::string name_of(const ScatteredAccess &access) {
  return concat(access.is_store ? "the store to " : "the load from ", quote(access.memory.name()));
}

const char *cause_of(const ScatteredAccess &access) {
  using enum ScatteredAccess::Cause;
  switch (access.cause) {
  case Data: return "its index depends on data";
  case Rows:
    return "neighbouring lanes are a stride apart; a loop over the last index would reach "
           "neighbouring elements";
  case Stride: return "neighbouring lanes are a stride apart";
  case Formula: return "its index does not rise evenly with the loop's variable";
  case Mask:
    return "only some lanes may take part, and this chip has no fast masked move of such elements";
  }
  return "";
}

} // namespace

void remark_scattered(PassContext &context, const Estimate &estimate) {
  for (const ScatteredAccess &access : estimate.scattered) {
    const char *how = access.way != Choice::Gather ? " goes lane by lane"
                      : access.is_store            ? " is a scatter"
                                                   : " is a gather";
    context.remark(access.location, name_of(access), how, ", because ", cause_of(access));
  }
}

void remark_scalar_loop(PassContext &context, const Location &loop, const Estimate &rejected) {
  context.remark(loop, "this Vectorize loop runs as scalar code, which is faster on this chip");
  for (const ScatteredAccess &access : rejected.scattered)
    context.remark(access.location, name_of(access), " would go lane by lane, because ",
                   cause_of(access));
}

} // namespace heddle::ir
