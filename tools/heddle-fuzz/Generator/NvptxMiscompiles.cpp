// The shapes that lib/CodeGen/Gpu/NvptxWorkarounds.cpp keeps from ptxas.
#include "Generator/Miscompiles.h"

namespace heddle::fuzz {

void add_nvptx_miscompiles(std::vector<Miscompile> &list) {
  for (DType type : {i16, i32, i64}) {
    list.push_back(
        {"ptxas-negation", {type, type, type}, {{1, 5, 2}, {1, Bits(-5), 2}}, [](const Values &x) {
           return max(max(x[0], -x[1]), x[2]);
         }});
    list.push_back(
        {"ptxas-negation", {type, type, type}, {{1, 5, 2}, {1, Bits(-5), 2}}, [](const Values &x) {
           return min(min(x[0], -x[1]), x[2]);
         }});
  }
  const Bits least = lowest_bits(i16);
  list.push_back(
      {"ptxas-negation", {i16}, {{least}}, [](const Values &x) { return cast(i32, -x[0]); }});
  list.push_back({"ptxas-negation", {i16}, {{least}}, [](const Values &x) {
                    return saturating_sub(0, x[0]);
                  }});
  list.push_back(
      {"ptxas-abs", {i16}, {{least}}, [](const Values &x) { return cast(i32, abs(x[0])); }});
}

} // namespace heddle::fuzz
