#include "Interpreter/Reports.h"

#include "IR/Loops.h"
#include "IR/OpTable.h"
#include "IR/Tiles.h"
#include "Support/Fail.h"
#include "Support/OutOfBounds.h"

#include <algorithm>

namespace heddle::interpreter {
namespace {

using ir::StmtKind;

std::string name_of(const Fault &fault) { return quote(fault.array.declaration.memory.name()); }

std::string element_of(const Fault &fault) {
  if (fault.operands.empty()) return name_of(fault);
  return concat("element [", comma_separated(fault.operands), "] of ", name_of(fault));
}

std::string shape_of(const Array &array) {
  std::vector<int64_t> extents(array.dimensions.size());
  std::ranges::transform(array.dimensions, extents.begin(), &Array::Dimension::extent);
  return concat('{', comma_separated(extents), '}');
}

std::string loop_at(const Program &program, const Step &loop) {
  if (ir::has(loop.loop, ir::tile_loop))
    return concat("the tile operation at ", program.sites[loop.site]);
  bool parallel = ir::has(loop.loop, Loop::Parallel), vector = ir::has(loop.loop, Loop::Vectorize);
  std::string_view kind = loop.kind == StmtKind::While ? "while "
                          : parallel && vector         ? "Parallel | Vectorize "
                          : parallel                   ? "Parallel "
                          : vector                     ? "Vectorize "
                                                       : "";
  return concat("the ", kind, "loop at ", program.sites[loop.site]);
}

/// "3" or "(3, 1)": the axes behind the last one in use are left out.
std::string coordinates(const Grid &grid, int64_t number, Axis first) {
  std::array<int64_t, 3> all = grid.coordinates(number, first);
  std::vector<int64_t> used(all.begin(), all.end());
  while (used.size() > 1 && grid.extents[size_t(first) + used.size() - 1] == 1) used.pop_back();
  return used.size() == 1 ? comma_separated(used) : concat('(', comma_separated(used), ')');
}

std::string thread_at(const Grid &grid, Seat seat) {
  return concat("thread ", coordinates(grid, seat.thread, Axis::ThreadX), " of block ",
                coordinates(grid, seat.block, Axis::BlockX));
}

/// An iteration of a tile operation belongs to no one thread.
std::string actor_of(const Context &context) {
  for (Moment moment = context.moment; const Step *loop = context.timeline.run_of(moment).loop;
       moment = context.timeline.run_of(moment).start)
    if (ir::has(loop->loop, ir::tile_loop))
      return concat("block ", coordinates(*context.grid, context.seat.block, Axis::BlockX));
  return thread_at(*context.grid, context.seat);
}

/// A line for each loop around `moment`, the innermost first.
std::string iterations(const Program &program, const Timeline &timeline, Moment moment,
                       std::string_view indent) {
  std::string text;
  while (const Step *loop = timeline.run_of(moment).loop) {
    std::string_view which = loop->kind == StmtKind::For     ? "the iteration with index "
                             : loop->kind == StmtKind::While ? "round "
                                                             : "the range that starts at ";
    text += concat('\n', indent, "in ", which, moment.iteration, " of ", loop_at(program, *loop));
    moment = timeline.run_of(moment).start;
  }
  return text;
}

std::string iterations(const Context &context, std::string_view indent) {
  return iterations(context.program, context.timeline, context.moment, indent);
}

/// A line that starts with `lead` and names the launch, and one for each loop around that.
std::string launch_of(const Context &context, std::string_view lead) {
  const Grid &grid = *context.grid;
  return concat("\n  ", lead, " the launch at ", context.program.sites[grid.launch.site],
                iterations(context.program, grid.host, grid.host.now(grid.launch), "  "));
}

std::string present(const Fault &fault, std::string_view indent = "  ") {
  const Context &context = fault.context;
  std::string text = fault.step.lanes > 1 ? concat('\n', indent, "in lane ", fault.lane) : "";
  text += iterations(context, indent);
  if (!context.grid) return text;
  return text + launch_of(context, concat("in ", actor_of(context), " of"));
}

std::string does(const Program &program, Touch touch, uint32_t site) {
  constexpr std::array verbs = {" reads it", " writes it", " reads it atomically",
                                " updates it atomically"};
  return concat(verbs[size_t(touch)], " at ", program.sites[site]);
}

bool is_atomic(Touch touch) { return touch == Touch::AtomicRead || touch == Touch::AtomicWrite; }

std::string_view advice(const Fault &fault, const ThreadRace &race) {
  if (race.loses_update) return "all updates but one are lost: use an atomic";
  if (race.context.seat.block != fault.context.seat.block)
    return "blocks run in any order, and no barrier orders them: give each its own element, make "
           "both accesses atomic, or use two launches";
  if (race.is_same_statement)
    return "no barrier can order the stores of one statement: give each thread its own element, "
           "let only one store, or use an atomic";
  if (fault.array.declaration.owner == Owner::Block)
    return "with insert_barriers off, only your barriers order shared memory: put a b.barrier() "
           "between the two";
  return "only your barriers order global memory: put a b.barrier() between the two";
}

std::string declaration_of(const Fault &fault) {
  return concat("\n  ", name_of(fault), " is declared at ", fault.array.declaration.location);
}

template <class... Parts> [[noreturn]] void report(const Fault &fault, const Parts &...parts) {
  fail(fault.context.program.sites[fault.step.site], parts...);
}

} // namespace

void report_out_of_bounds(const Fault &fault) {
  Touch touch = fault.step.touch;
  std::string access =
      detail::describe_access(touch == Touch::Write || touch == Touch::AtomicWrite,
                              is_atomic(touch), fault.array.declaration.memory.name());
  std::vector<int64_t> values = fault.operands;
  for (const Array::Dimension &dimension : fault.array.dimensions)
    values.push_back(dimension.extent);
  report(fault, detail::out_of_bounds_message(access, values), present(fault),
         declaration_of(fault));
}

void report_uninitialised(const Fault &fault) {
  const Declaration &declaration = fault.array.declaration;
  std::string_view each = declaration.owner == Owner::Block    ? "block"
                          : declaration.loop_depth > 0         ? "iteration"
                          : declaration.owner == Owner::Thread ? "thread"
                                                               : "";
  report(fault, element_of(fault), " is read while it is uninitialised", present(fault),
         declaration_of(fault), each.empty() ? "" : ", and starts uninitialised in each ", each);
}

void report_race(const Fault &fault, const Race &race) {
  const Program &program = fault.context.program;
  Touch touch = fault.step.touch;
  report(
      fault, "two iterations of ", loop_at(program, *race.loop), " race on ", element_of(fault),
      "\n  one", does(program, race.touch, race.moment.site),
      iterations(program, fault.context.timeline, race.moment, "    "), "\n  the other",
      does(program, touch, fault.step.site), touch == race.touch ? ", with a different value" : "",
      present(fault, "    "), declaration_of(fault),
      is_atomic(touch) || is_atomic(race.touch)
          ? "\n  an atomic is safe only against other atomics: make both accesses atomic, or move"
            " one out of the loop"
          : "\n  no iteration of such a loop may touch what another writes: give each its own"
            " element, or use b.reduce or a serial loop");
}

void report_race(const Fault &fault, const ThreadRace &race) {
  auto access = [](const Context &context, Touch touch, std::string_view note) {
    return concat("\n  ", actor_of(context), does(context.program, touch, context.moment.site),
                  note, iterations(context, "    "));
  };
  std::string_view note = race.loses_update ? ", and each computed its value from that element"
                          : fault.step.touch == race.touch ? ", with a different value"
                                                           : "";
  report(fault, "two ", race.context.seat.block == fault.context.seat.block ? "threads" : "blocks",
         " race on ", element_of(fault), access(race.context, race.touch, ""),
         access(fault.context, fault.step.touch, note), launch_of(fault.context, "both are in"),
         declaration_of(fault), "\n  ", advice(fault, race));
}

void report_divergent_barrier(const Context &context, size_t arrivals, Seat absent,
                              const Step &parting) {
  const Program &program = context.program;
  const Grid &grid = *context.grid;
  std::string_view why = parting.kind == StmtKind::If      ? "went the other way at the branch"
                         : parting.kind == StmtKind::Break ? "left the loop"
                         : parting.kind == StmtKind::Continue
                             ? "skipped the rest of the iteration"
                             : "has no iterations left in the loop";
  fail(program.sites[context.moment.site], "the barrier is divergent: only ", arrivals,
       " of the block's ", grid.threads(), " threads ", arrivals == 1 ? "reaches" : "reach",
       " it\n  ", thread_at(grid, context.seat), " waits at ", program.sites[context.moment.site],
       iterations(context, "    "), "\n  ", thread_at(grid, absent), ' ', why, " at ",
       program.sites[parting.site], launch_of(context, "both are in"),
       "\n  with insert_barriers off, all threads of a block must reach a barrier together");
}

void report_failed_allocation(const Fault &fault) {
  bool negative = std::ranges::any_of(fault.operands, [](int64_t extent) { return extent < 0; });
  report(fault, "cannot allocate ", name_of(fault), " of type ", fault.array.type(), " and shape ",
         shape_of(fault.array), negative ? ": it has a negative extent" : ": out of memory",
         present(fault));
}

} // namespace heddle::interpreter
