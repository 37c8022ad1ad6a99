// Expressions that a vendor's compiler is known to have got wrong. Free choices would hardly ever
// make one, or give it the operands that show the fault.
#pragma once

#include "Support/Scalars.h"
#include "heddle/Builder/IRBuilder.h"

#include <functional>

namespace heddle::fuzz {

struct Miscompile {
  /// That of the workaround in lib/Backends, if there is one. Its relatives share it.
  std::string_view name;
  std::vector<DType> operands;
  /// Each row has a value for every operand, and is likely to give a wrong result.
  std::vector<std::vector<Bits>> triggers;
  std::function<Value(const Values &operands)> make;
  /// In place of `make`, for a shape that needs statements. A call of `side_effect` keeps a
  /// branch from becoming a select.
  std::function<Value(IRBuilder &, const Values &operands, const Body &side_effect)> build;
};

/// Those of every back end. Each is tried on every device.
const std::vector<Miscompile> &known_miscompiles();

// Each back end's are in a file of their own.
void add_amdgpu_miscompiles(std::vector<Miscompile> &);
void add_nvptx_miscompiles(std::vector<Miscompile> &);
void add_x86_miscompiles(std::vector<Miscompile> &);

} // namespace heddle::fuzz
