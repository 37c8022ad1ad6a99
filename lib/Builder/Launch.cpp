// Opening a launch and adding its axes. It closes with its region.
#include "Builder/Launch.h"

#include "Analysis/Overflow.h"
#include "Builder/Typing.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"

#include <ranges>
#include <utility>

namespace heddle {
namespace {

using detail::Call;
using detail::OpenLaunch;
using detail::Region;

void check_may_launch(const Call &call) {
  for (const auto &region : call.state().open_regions()) {
    if (region->launch && region != call.state().innermost())
      call.fail("thread_axis cannot stand in a scope, branch or loop inside the launch at ",
                region->launch->location,
                "; add the axis there, or give each launch a b.scope of its own");
    if (region->loop && ir::is_independent(*region->loop))
      call.fail("thread_axis cannot stand in the Parallel or Vectorize loop at ", region->location,
                "; make that loop serial, or an axis");
  }
}

void check_may_add(const Call &call, const Region &region, Axis axis) {
  if (const std::optional<Location> &added = region.launch->axes[size_t(axis)])
    call.fail("this launch already has the axis ", ir::name_of(axis), ", from ", *added,
              "; give each launch a b.scope of its own");
  for (const ir::Stmt &stmt : region.block)
    if (!stmt.as<ir::Let>() && !stmt.as<ir::Allocate>())
      call.fail("only pure expressions and allocate may stand between the axes of the launch at ",
                region.launch->location, ", but its threads start work at ", stmt.location(),
                "; move that before the first axis or after the last");
}

void open_launch(Region &region, const Location &at) {
  static constexpr const char *names[] = {"bx", "by", "bz", "tx", "ty", "tz"};
  ir::Launch header{.thread = ir::make_variable("thread", i64)};
  for (size_t axis = 0; axis < std::size(names); ++axis) {
    header.variables[axis] = ir::make_variable(names[axis], i64);
    header.extents[axis] = ir::index_constant(1);
  }
  region.launch = std::make_unique<OpenLaunch>(
      OpenLaunch{std::move(header), at, {}, std::exchange(region.block, {})});
}

} // namespace

const OpenLaunch &detail::required_launch(const Call &call, std::string_view what) {
  const OpenLaunch *launch = call.state().launch();
  if (!launch) call.fail(what, " must stand in a launch; call b.thread_axis first");
  return *launch;
}

void detail::compute_before_launch(const Call &call, const ir::Exprs &extents,
                                   std::string_view what) {
  OpenLaunch *launch = call.state().launch();
  if (!launch) return;
  std::unordered_set<ir::Expr> needed;
  ir::ExprWalker need([&](const ir::Expr &e) {
    if (is_variable(e)) needed.insert(e);
  });
  for (const ir::Expr &extent : extents) need.visit(extent);
  if (needed.empty()) return;
  auto refuse_if_needed = [&](const ir::Expr &variable, const auto &...source) {
    if (needed.contains(variable))
      call.fail(what, " must be known before the launch at ", launch->location,
                " starts, but it depends on ", source...);
  };

  // Going backwards meets each binding after all of its uses.
  ir::Block lets;
  std::vector<ir::Block *> blocks;
  for (const auto &region : std::views::reverse(call.state().open_regions())) {
    blocks.push_back(&region->block);
    for (const ir::Stmt &stmt : std::views::reverse(region->block)) {
      if (const auto *let = stmt.as<ir::Let>(); let && needed.contains(let->variable)) {
        need.visit(let->value);
        lets.push_back(stmt);
        continue;
      }
      ir::for_each_binding(stmt, [&](const ir::Expr &variable) {
        refuse_if_needed(variable, "what its threads read at ", stmt.location());
      });
    }
    if (region->launch) break;
    for (const ir::Expr &counter : region->counters)
      refuse_if_needed(counter, "the index of the loop at ", region->location);
  }
  for (size_t axis = 0; axis < launch->axes.size(); ++axis)
    refuse_if_needed(launch->header.variables[axis], "the axis ", ir::name_of(Axis(axis)));
  refuse_if_needed(launch->header.thread, "the lane");

  launch->before.insert(launch->before.end(), lets.rbegin(), lets.rend());
  for (ir::Block *block : blocks)
    std::erase_if(*block, [&](const ir::Stmt &stmt) {
      return stmt.as<ir::Let>() && needed.contains(stmt.get<ir::Let>().variable);
    });
}

void detail::require_no_overflow(const Call &call, const ir::Exprs &extents,
                                 std::string_view what) {
  ir::Expr overflows = ir::overflows(extents, call.state().interface);
  if (ir::constant_int(overflows) == 0) return;
  ir::Require check{~overflows, concat(what, " overflows; compute it in a wider type")};
  if (OpenLaunch *launch = call.state().launch())
    launch->before.emplace_back(std::move(check), call.location());
  else
    call.emit(std::move(check));
}

Value IRBuilder::thread_axis(Axis axis, Operand extent) {
  Call call(*state_, extent.site());
  if (axis < Axis::BlockX || axis > Axis::ThreadZ) call.fail(int(axis), " is not an Axis");
  check_may_launch(call);
  Region &region = *state_->innermost();
  if (region.launch) check_may_add(call, region, axis);

  std::string what = concat("the extent of ", ir::name_of(axis));
  ir::Expr count = as_index(call, extent, what);
  if (std::optional<int64_t> known = ir::constant_int(count); known && *known < 0)
    call.fail(what, " is ", *known, ", and cannot be negative");
  compute_before_launch(call, {count}, what);
  require_no_overflow(call, {count}, what);

  if (!region.launch) open_launch(region, call.location());
  region.launch->axes[size_t(axis)] = call.location();
  region.launch->header.extents[size_t(axis)] = count;
  return call.result(region.launch->header.variable(axis));
}

void IRBuilder::barrier(Site site) {
  Call call(*state_, site);
  required_launch(call, "barrier");
  call.emit(ir::Barrier{});
}

} // namespace heddle
