// Checks tables, and the statements by which a kernel speaks to the application.
#include "IR/Kernels.h"
#include "IR/Verify/Verifier.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"

namespace heddle::ir {

void Verifier::check(const Table &table) {
  move_to(table.location);
  declare(table.memory, {table.length()}, Role::Input, false);
  if (std::ssize(*table.bytes) > max_table_bytes)
    refuse("the table ", quote(table.memory.name()), " is over the limit of ", max_table_bytes,
           " bytes");
}

void Verifier::check(const Require &require) {
  check_is_not_logged("a require");
  if (require.is_bounds_check) return check_bounds_check(require);
  expect(require.condition, boolean, "a condition");
  if (require.values.empty()) return;
  check_serial("a require with values");
  for (const Expr &value : require.values) expect(value, i64, "a value in a message");
  if (size_t blanks = count_blanks(require.message); blanks != require.values.size())
    refuse("the message takes ", blanks, " values, not ", require.values.size());
}

void Verifier::check_bounds_check(const Require &check) {
  int lanes = check.condition ? check.condition.lanes() : 1;
  expect(check.condition, {boolean, lanes}, "a condition");
  if (check.values.empty() || check.values.size() % 2 != 0 || count_blanks(check.message) == 0)
    refuse("a bounds check takes a message with a {}, some indices, and as many extents");
  for (const Expr &value : check.values)
    expect(value, {i64, value && value.type().is_vector() ? lanes : 1}, "a value in a message");
}

void Verifier::check(const CallOut &call) {
  if (call.values.size() > max_call_values)
    refuse("a print or a call_host takes at most ", max_call_values, " values");
  for (const Expr &value : call.values) expect(value, value ? value.dtype() : i64, "a value");
  if (call.function) {
    if (here_.kernel) refuse("a call_host cannot stand in a kernel");
    if (*call.function >= host_functions_) refuse("there is no host function ", *call.function);
    if (call.variable) bind(call.variable, call.variable.dtype());
    return;
  }
  if (is_poll(call)) {
    if (!call.values.empty() || !call.format.empty()) refuse("a print has no result");
    return bind(call.variable, boolean);
  }
  check_is_not_logged("a print");
  if (size_t blanks = count_blanks(call.format); blanks != call.values.size())
    refuse("the format takes ", blanks, " values, not ", call.values.size());
}

} // namespace heddle::ir
