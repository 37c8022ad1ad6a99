#include "Interpreter/Reports.h"

#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "Support/Fail.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

using ir::StmtKind;

std::string joined(const std::vector<int64_t> &numbers) {
  std::string text;
  for (int64_t number : numbers) text += concat(text.empty() ? "" : ", ", number);
  return text;
}

std::string name_of(const Fault &fault) { return quote(fault.array.declaration.memory.name()); }

std::string element_of(const Fault &fault) {
  if (fault.operands.empty()) return name_of(fault);
  return concat("element [", joined(fault.operands), "] of ", name_of(fault));
}

std::string shape_of(const Array &array) {
  std::vector<int64_t> extents(array.dimensions.size());
  std::ranges::transform(array.dimensions, extents.begin(), &Array::Dimension::extent);
  return concat('{', joined(extents), '}');
}

std::string loop_at(const Program &program, const Step &loop) {
  bool parallel = ir::has(loop.loop, Loop::Parallel), vector = ir::has(loop.loop, Loop::Vectorize);
  std::string_view kind = loop.kind == StmtKind::While ? "while "
                          : parallel && vector         ? "Parallel | Vectorize "
                          : parallel                   ? "Parallel "
                          : vector                     ? "Vectorize "
                                                       : "";
  return concat("the ", kind, "loop at ", program.sites[loop.site]);
}

/// A line for each loop around `moment`, the innermost first.
std::string iterations(const Fault &fault, Moment moment, std::string_view indent) {
  std::string text;
  while (const Step *loop = fault.timeline.run_of(moment).loop) {
    std::string_view which = loop->kind == StmtKind::For     ? "the iteration with index "
                             : loop->kind == StmtKind::While ? "round "
                                                             : "the range that starts at ";
    text +=
        concat('\n', indent, "in ", which, moment.iteration, " of ", loop_at(fault.program, *loop));
    moment = fault.timeline.run_of(moment).start;
  }
  return text;
}

std::string present(const Fault &fault, std::string_view indent = "  ") {
  std::string lane = fault.step.lanes > 1 ? concat('\n', indent, "in lane ", fault.lane) : "";
  return lane + iterations(fault, fault.timeline.now(fault.step), indent);
}

std::string declaration_of(const Fault &fault) {
  return concat("\n  ", name_of(fault), " is declared at ", fault.array.declaration.location);
}

template <class... Parts> [[noreturn]] void report(const Fault &fault, const Parts &...parts) {
  fail(fault.program.sites[fault.step.site], parts...);
}

} // namespace

void report_out_of_bounds(const Fault &fault, size_t dimension) {
  int64_t extent = fault.array.dimensions[dimension].extent;
  std::string index =
      fault.operands.size() == 1 ? "the index" : concat("the index in dimension ", dimension);
  report(fault, fault.step.kind == StmtKind::Store ? "the write to " : "the read of ",
         element_of(fault), " is out of bounds: the shape is ", shape_of(fault.array), ", so ",
         extent == 0 ? "there are no elements" : concat(index, " must be from 0 to ", extent - 1),
         present(fault), declaration_of(fault));
}

void report_uninitialised(const Fault &fault) {
  bool in_loop = fault.array.declaration.loop_depth > 0;
  report(fault, element_of(fault), " is read while it is uninitialised", present(fault),
         declaration_of(fault), in_loop ? ", and starts uninitialised in each iteration" : "");
}

void report_race(const Fault &fault, const Race &race) {
  bool is_write = fault.step.kind == StmtKind::Store;
  auto does = [&](uint32_t site, bool writes) {
    return concat(writes ? " writes it at " : " reads it at ", fault.program.sites[site]);
  };
  report(fault, "two iterations of ", loop_at(fault.program, *race.loop), " race on ",
         element_of(fault), "\n  one", does(race.moment.site, race.is_write),
         iterations(fault, race.moment, "    "), "\n  the other", does(fault.step.site, is_write),
         is_write && race.is_write ? ", with a different value" : "", present(fault, "    "),
         declaration_of(fault),
         "\n  no iteration of such a loop may touch what another writes: give each its own element,"
         " or use b.reduce or a serial loop");
}

void report_failed_allocation(const Fault &fault) {
  bool negative = std::ranges::any_of(fault.operands, [](int64_t extent) { return extent < 0; });
  report(fault, "cannot allocate ", name_of(fault), " of type ", fault.array.type(), " and shape ",
         shape_of(fault.array), negative ? ": an extent is negative" : ": out of memory",
         present(fault));
}

} // namespace heddle::interpreter
