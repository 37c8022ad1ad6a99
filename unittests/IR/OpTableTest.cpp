#include "IR/OpTable.h"

#include "MathBounds.h"
#include "Support/Scalars.h"
#include "Support/Text.h"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

namespace heddle::ir {
namespace {

std::string table_of_bounds() {
  std::string table = "| Function | Inline | `fast_math` | CPU | CUDA | HIP | OpenCL "
                      "|\n|---|---|---|---|---|---|---|\n";
  for (const OpInfo &row : all_ops()) {
    if (row.is_exact()) continue;
    table += concat("| `", row.name, "` |");
    std::vector columns = {row.ulps.inlined, row.ulps.quick};
    for (const Family *family : bounded_families) columns.push_back(library_bound(row.op, family));
    for (double ulps : columns)
      table += concat(' ', ulps == 0 ? "-" : number_text(f64, to_bits(ulps)), " |");
    table += '\n';
  }
  return table;
}

TEST(OpTable, TheDocsHoldItsBounds) {
  std::ostringstream page;
  page << std::ifstream(HEDDLE_MATH_PAGE).rdbuf();
  EXPECT_NE(page.str().find(table_of_bounds() + '\n'), std::string::npos)
      << "the table in " << HEDDLE_MATH_PAGE << " must read:\n\n"
      << table_of_bounds();
}

} // namespace
} // namespace heddle::ir
