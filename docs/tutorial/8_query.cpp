// Lesson 8: compiling SQL. query.h turns a query into a kernel, and tpch.h has two queries.
#include "lesson.h"
#include "tpch.h"

#include <cinttypes>

using namespace tutorial;

static std::vector<int64_t> run(const Query &query, Table table, const Device &device) {
  for (Column &column : table) {
    column.values = column.values.to(device);
    if (column.valid) column.valid = column.valid->to(device);
  }
  Tensor totals = Tensor::empty(i64, {query.groups, std::ssize(query.sums)}, device);
  prepare(table, query, totals, device)();
  return totals.to_vector<int64_t>();
}

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);
  Table table = generate_line_items(3001);
  LineItems items = pointers_to(table);

  // Money is in integers, so the sums are exact in whatever order a device adds them.
  std::vector<int64_t> totals = run(q1(), table, device), expected(totals.size());
  plain_q1(&items, expected.data());
  expect_same(totals, expected, "Q1");
  for (int group = 0; group < 6; ++group) {
    const int64_t *sums = &totals[8 * group];
    if (sums[0] == 0) continue;
    std::printf("%c %c: %" PRId64 " items, %.2f each, charged %.2f\n", "ANR"[group / 2],
                "FO"[group % 2], sums[0], double(sums[3]) / sums[2], sums[7] / 1e6);
  }
  // PRINTS: A F:
  // PRINTS: N F:
  // PRINTS: N O:
  // PRINTS: R F:

  int64_t revenue = run(q6(), table, device)[0];
  plain_q6(&items, expected.data());
  expect_same(revenue, expected[0], "Q6");
  std::printf("revenue %.2f\n", revenue / 1e4);
  // PRINTS: revenue
}
