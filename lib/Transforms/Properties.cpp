#include "Transforms/Properties.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/Sums.h"
#include "IR/Threads.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Target/Chip.h"

namespace heddle::ir {
namespace {

using Finding = std::optional<Violation>;

Finding first_stmt(const Function &function, bool (*test)(const Stmt &), std::string_view cause) {
  Finding found;
  any_stmt(function.body(), [&](const Stmt &stmt) {
    if (test(stmt)) found = {stmt.location(), cause};
    return found.has_value();
  });
  return found;
}

bool is_open_launch(const Stmt &stmt) { return is_launch(stmt) && !stmt.get<Launch>().kernel; }

bool has_float_product(const Block &body) {
  bool found = false;
  ExprWalker([&](const Expr &e) {
    // A quotient or an fma may simplify to a product.
    found |= is_float(e.dtype()) && (e.is(Op::Mul) || e.is(Op::Div) || e.is(Op::Fma));
  }).visit(body);
  return found;
}

Finding first_plain_sum(const Block &block, bool is_gpu, bool in_launch) {
  for (const Stmt &stmt : block) {
    if (stmt.as<For>() && !runs_in_order(stmt.get<For>(), is_gpu, in_launch)) continue;
    if (has_long_sum(stmt)) return Violation{stmt.location(), "this loop's sum is not compensated"};
    Finding found;
    for_each_block(stmt, [&](const Block &inner) {
      if (!found) found = first_plain_sum(inner, is_gpu, in_launch || is_launch(stmt));
    });
    if (found) return found;
  }
  return {};
}

Finding first_cpu_code(const Block &body) {
  Finding found;
  bool has_vectors = false;
  ExprWalker uses([&](const Expr &e) { has_vectors |= e.type().is_vector(); });
  any_stmt(body, [&](const Stmt &stmt) {
    for_each_use(stmt, [&](const Expr &e) { uses.visit(e); });
    for_each_binding(stmt, [&](const Expr &e) { uses.visit(e); });
    if (const auto *allocate = stmt.as<Allocate>())
      has_vectors |= allocate->memory.type().is_vector();

    if (stmt.as<Task>())
      found = {stmt.location(), "a task cannot run on a GPU; use a parallel loop"};
    else if (stmt.as<CallOut>() && stmt.get<CallOut>().function)
      found = {stmt.location(),
               "call_host cannot run on a GPU; only the devices cpu and check have it"};
    else if (has_vectors)
      found = {stmt.location(), "vector types cannot run on a GPU; use a parallel loop"};
    return found.has_value();
  });
  return found;
}

} // namespace

std::vector<Property> Properties::list() const {
  std::vector<Property> properties;
  for (int i = 0; i < property_count; ++i)
    if (contains(Property(i))) properties.push_back(Property(i));
  return properties;
}

Finding find_violation(Property property, const Function &function, const PassContext &context) {
  const Interface &interface = *function.interface();
  switch (property) {
  case Property::GpuTarget:
    if (Chip::of(context.target).is_gpu()) return {};
    return Violation{interface.location,
                     "kernels can be outlined only for a GPU, and the target is a CPU"};
  case Property::FusionSettled:
    if (interface.lowered || !has_float_product(function.body())) return {};
    return Violation{interface.location, "it is not settled which products fuse"};
  case Property::IntrinsicsLowered:
    if (interface.lowered && !interface.on_gpu &&
        (!interface.warp_size || is_constant(interface.warp_size)))
      return {};
    return Violation{interface.location, "the function's operations are not lowered"};
  case Property::NoTiles:
    return first_stmt(function, needs_tile_lowering, "this tile code is not lowered");
  case Property::LaunchesChecked:
    return first_stmt(function, is_launch, "this launch may be past the chip's limits");
  case Property::Synchronized:
    if (!context.insert_barriers) return {};
    return first_stmt(function, is_launch, "this launch may lack barriers");
  case Property::GpuCompatible: return first_cpu_code(function.body());
  case Property::GridsMade:
    return first_stmt(function, is_launch, "the code around this launch may write a GPU's memory");
  case Property::SumsLowered:
    return first_plain_sum(function.body(), Chip::of(context.target).is_gpu(), false);
  case Property::WarpsExist:
    if (Chip::of(context.target).has.warps) return {};
    return first_stmt(function, is_warp_operation, "the chip has no warps for this operation");
  case Property::WarpsInRows:
    if (Chip::of(context.target).has.warps_span_rows) return {};
    return first_stmt(function, has_warps_across_rows, "this launch's warps span its rows");
  case Property::WarpsLowered:
    return first_stmt(function, is_launch, "this launch's warp operations may not be lowered");
  case Property::NoLaunches:
    return first_stmt(function, is_launch, "this launch cannot be turned into a CPU's loops");
  case Property::Outlined:
    return first_stmt(function, is_open_launch, "this launch is not a kernel");
  }
  __builtin_unreachable();
}

} // namespace heddle::ir
