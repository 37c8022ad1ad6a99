// The start and the end of a function, and its parameters.
#include "heddle/Builder/IRBuilder.h"

#include "Analysis/TileRules.h"
#include "Builder/BufferState.h"
#include "Builder/NarrowTotals.h"
#include "Builder/OpenConstruct.h"
#include "Builder/Placement.h"
#include "Builder/Races/CertainRaces.h"
#include "IR/DeadCode.h"
#include "IR/Make.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Support/ApiBoundary.h"
#include "Support/Limits.h"

namespace heddle {
namespace {

using detail::BufferState;
using detail::Call;
using Kind = ir::Parameter::Kind;

std::shared_ptr<BufferState> add_array(Call &call, Kind kind, std::string_view name, DType type,
                                       const Extents &extents, Layout layout) {
  if (layout < Layout::Dense || layout > Layout::Strided)
    call.fail(int(layout), " is not a Layout");
  BufferState array = make_array(call, name, type, extents);
  array.is_input = kind == Kind::Input;
  ir::ExprWalker check([&](const ir::Expr &e) {
    if (is_variable(e) && !call.state().arguments.contains(e))
      call.fail("a call checks the extents of ", quote(name),
                " before the kernel runs, so they may use only constants, sizes and scalars, and "
                "at most ",
                ir::bind_depth, " nested operations");
  });
  for (const ir::Expr &extent : array.extents) check.visit(extent);
  call.state().interface.parameters.push_back({.kind = kind,
                                               .memory = array.memory,
                                               .extents = array.extents,
                                               .layout = layout,
                                               .location = call.location()});
  return std::make_shared<BufferState>(std::move(array));
}

void check_sizes(const ir::Interface &interface) {
  std::unordered_set<ir::Expr> dimensions;
  for (const ir::Parameter &parameter : interface.parameters)
    dimensions.insert(parameter.extents.begin(), parameter.extents.end());
  for (const ir::Size &size : interface.sizes)
    if (!dimensions.contains(size.variable))
      fail(size.location, "the size ", quote(size.variable.name()),
           " is not a whole dimension of any input or output, so a call cannot read it; use "
           "b.scalar to pass it");
}

} // namespace

IRBuilder::IRBuilder(std::string_view name, Site site)
    : state_(std::make_unique<detail::BuilderState>(name, site)) {}

IRBuilder::~IRBuilder() = default;

Function IRBuilder::finish(Site site) {
  Call call(*state_, site);
  const detail::Region &region = *state_->innermost();
  // An open at_location holds no statements, so nothing is lost by finishing inside one.
  if (region.depth > 0)
    call.fail("finish was called inside the ", state_->constructs.back()->name, " at ",
              state_->constructs.back()->call.location());
  check_sizes(state_->interface);
  return at_api_boundary([&] {
    ir::Block body = detail::with_wraps_checked(*state_, region.with_launch(region.block));
    body = detail::place_allocations(ir::drop_unused_bindings(body));
    ir::check_tile_rules(body);
    detail::refuse_certain_races(state_->interface, ir::plain_meaning(body));
    Function function(std::make_shared<const ir::Interface>(state_->interface), std::move(body));
    state_->discard_regions();
    return function;
  });
}

Value IRBuilder::size_var(std::string_view name, std::optional<int64_t> maximum, Site site) {
  Call call(*state_, site);
  int64_t most = maximum.value_or(max_size);
  if (most < 0 || most > max_size)
    call.fail("the maximum of ", quote(name), " is ", most, ", outside 0 to ", max_size);
  ir::Expr variable = ir::make_variable(std::string(name), i64);
  state_->arguments.insert(variable);
  state_->interface.sizes.push_back({variable, most, call.location()});
  return call.result(variable);
}

Value IRBuilder::scalar(std::string_view name, DType type, Site site) {
  Call call(*state_, site);
  ir::Expr variable = ir::make_variable(std::string(name), call.checked(type));
  state_->arguments.insert(variable);
  state_->interface.parameters.push_back(
      {.kind = Kind::Scalar, .variable = variable, .location = call.location()});
  return call.result(variable);
}

Buffer IRBuilder::input(std::string_view name, DType type, Extents extents, Layout layout,
                        Site site) {
  Call call(*state_, site);
  return {add_array(call, Kind::Input, name, type, extents, layout), *state_, site};
}

Buffer IRBuilder::output(std::string_view name, DType type, Extents extents, Layout layout,
                         Site site) {
  Call call(*state_, site);
  return {add_array(call, Kind::Output, name, type, extents, layout), *state_, site};
}

} // namespace heddle
