// The expressions that lib/Backends/Llvm/X86/X86Workarounds.cpp protects.
#include "Generator/Miscompiles.h"

namespace heddle::fuzz {

void add_x86_miscompiles(std::vector<Miscompile> &list) {
  auto merge = [](const Values &x) { return select(x[1] < 1, (x[0] & 15) | (x[1] & -16), x[1]); };
  for (DType type : {i32, i64})
    list.push_back({"masked-bit-merge", {type, type}, {{0x1234, Bits(-0x5678)}}, merge});
}

} // namespace heddle::fuzz
