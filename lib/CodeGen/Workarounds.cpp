#include "CodeGen/Workarounds.h"

#include "Support/Fail.h"

#include <algorithm>

namespace heddle::codegen {

std::vector<Workaround> workarounds_for(const Chip &chip, std::span<const std::string> without) {
  std::span<const Workaround> table = chip.family == Family::Cuda  ? nvptx_workarounds()
                                      : chip.family == Family::Hip ? amdgpu_workarounds()
                                                                   : x86_workarounds();
  std::vector<Workaround> rows(table.begin(), table.end());
  for (const std::string &name : without) {
    if (std::ranges::find(table, name, &Workaround::name) == table.end())
      fail({}, chip.target().name(), " has no workaround named ", quote(name));
    std::erase_if(rows, [&](const Workaround &row) { return row.name == name; });
  }
  return rows;
}

} // namespace heddle::codegen
