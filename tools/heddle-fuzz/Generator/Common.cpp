// Arrays that a block's threads have in common. Any thread may read any element, because lockstep
// or barriers order it with every store. So only the stores of one statement must be kept apart.
#include "Generator/Generator.h"

namespace heddle::fuzz {

void Generator::declare_common(Dice dice) {
  Feature form = choose(dice["scope"],
                        {{Feature::Shared, 9}, {Feature::SharedDyn, 2}, {Feature::BlockGlobal, 2}});
  bool is_global = form == Feature::BlockGlobal;
  KernelArray array{.key = dice.bits(), .level = level() - is_global, .is_allocated = true};
  array.order = is_global || !insert_barriers_ ? Order::Barriers : Order::Lockstep;
  array.is_shared = !is_global;
  auto add = [&](const Dimension &dimension, std::optional<Counter> owner) {
    array.shape.dimensions.push_back(dimension);
    array.owners.push_back(std::move(owner));
  };

  if (is_global) add({launch_->block.domain}, {});
  std::vector<const Counter *> owners;
  for (const Counter &axis : launch_->thread_axes) owners.push_back(&axis);
  dice["order"].shuffle(owners);
  if (owners.size() < 2 || dice["by number"].one_in(3)) owners = {&launch_->thread};
  if (dice["one element"].one_in(12)) owners.clear();

  bool is_by_lanes = !is_global && owners.size() == 1 && dice["lanes"].one_in(10);
  bool fits_threads =
      !owners.empty() && !is_by_lanes && launch_->fills_domains && dice["roomy"].below(4) != 1;
  for (const Counter *owner : owners) {
    Dice own = dice[owner->key];
    if (is_by_lanes)
      add({{Domain::Kind::Constant, min_warp_size}}, *owner);
    else if (fits_threads)
      add({owner->domain}, *owner);
    else
      add({owner->domain, owners.size() == 1 ? own["scale"].between(1, 2) : 1, own["pad"].below(4)},
          *owner);
  }
  if (work() * small_.most <= max_work && dice["columns"].one_in(6)) add({small_}, {});
  array.shape.is_flat = array.owners.size() > 1 && dice["flat"].one_in(4);
  note_work(array.shape.max_elements(), array.shape);

  array.extents = extents_of(array.shape);
  if (is_by_lanes) array.extents[0] = b_.warp_size();
  auto is_constant = [](const Dimension &d) { return d.domain.is_constant(); };
  Scope scope =
      is_global ? Scope::Global
      : form == Feature::Shared && std::ranges::all_of(array.shape.dimensions, is_constant)
          ? Scope::Shared
          : Scope::SharedDyn;
  array.buffer = b_.allocate(is_global ? "G" : "S", some_type(dice["type"]),
                             buffer_extents(array.shape, array.extents), scope);
  initialise_together(dice["initial"], array, fits_threads);
  arrays_.push_back(std::move(array));
  if (is_global) claims_.push_back({&arrays_.back(), 0, launch_->block.position});
}

/// Each thread takes the elements at its own indices, or the threads take the rows in turn.
void Generator::initialise_together(Dice dice, const KernelArray &array, bool fits_threads) {
  Values part;
  if (!array.is_shared) part.push_back(launch_->block.position);
  const Value &thread = launch_->thread.position;
  auto row = [&](const Value &subscript) {
    Values subscripts = part;
    subscripts.push_back(subscript);
    initialise(dice, array, subscripts);
  };
  if (part.size() == array.extents.size()) {
    b_.if_scope(thread == 0, [&] { initialise(dice, array, part); });
  } else if (fits_threads) {
    for (const std::optional<Counter> &owner : array.owners)
      if (owner) part.push_back(owner->position);
    initialise(dice, array, part);
  } else {
    b_.for_range(thread, array.extents[part.size()], max(launch_->threads, 1), row);
  }
  if (array.order == Order::Barriers) b_.barrier();
}

/// Mostly follows the thread's index in a way that storage-sync can reason about. If `is_own`, no
/// two of the threads that pass the guards get the same.
Value Generator::thread_subscript(Dice dice, const KernelArray &array, size_t d, bool is_own,
                                  Guards &guards) {
  const Counter &owner = *array.owners[d];
  const Dimension &dimension = array.shape.dimensions[d];
  const Value &t = owner.position, &extent = array.extents[d];
  auto guarded = [&](const Value &x) {
    if (!is_own && dice["confined"].one_in(3)) {
      guards.push_back(extent > 0);
      return confine(dice["confine"], x, extent);
    }
    guards.push_back(all(x >= 0, x < extent));
    return x;
  };

  switch (choose(dice["form"], {{Feature::ByThread, style_ == Feature::Branchy ? 20 : 10},
                                {Feature::Mirrored, 2},
                                {Feature::Affine, 5},
                                {Feature::Butterfly, 1},
                                {Feature::Circular, 2},
                                {Feature::Compacted, 2}})) {
  case Feature::Affine: {
    Value scale = dice["computed"].one_in(4) ? uniform(dice["scale"]) + 1
                                             : constant(i64, dice["by"].pick({1, 1, 1, 2, -1, 3}));
    Value offset = uniform(dice["offset"]);
    return guarded(dice["back"].one_in(3) ? t * scale - offset : t * scale + offset);
  }
  case Feature::Butterfly: return guarded(t ^ uniform(dice["by"]));
  case Feature::Circular:
    if (!owner.domain.lies_in(dimension.domain)) guards.push_back(t < extent);
    return (t + uniform(dice["by"])) % extent;
  case Feature::Compacted: {
    Value group =
        dice["warps"].one_in(3) ? b_.warp_size() : constant(i64, dice["by"].pick({2, 2, 3, 4}));
    if (is_own || dice["one each"].one_in(2)) guards.push_back(t % group == dice["which"].below(2));
    return guarded(t / group);
  }
  case Feature::Mirrored: return guarded(extent - 1 - t);
  default: return within(dice, dimension, own_subscript(dice["own"], dimension, owner, guards));
  }
}

/// An element that no other thread gets from this statement.
Generator::Place Generator::locate_own(Dice dice, const KernelArray &array) {
  if (!array.is_common()) return locate(dice, array);
  auto has_owner = [](const std::optional<Counter> &owner) { return owner.has_value(); };
  if (std::ranges::none_of(array.owners, has_owner) || dice["alone"].one_in(8)) {
    coverage_.count(Feature::LoneWriter);
    Place place = locate(dice, array);
    place.guards.push_back(launch_->thread.position == uniform(dice["thread"]));
    return place;
  }
  Values subscripts;
  Guards guards;
  for (size_t d = 0; d < array.extents.size(); ++d)
    subscripts.push_back(array.owners[d] ? thread_subscript(dice[d], array, d, true, guards)
                                         : subscript(dice[d], array, d, guards));
  return {array.buffer, indices(dice, array, subscripts), guards};
}

/// Puts barriers around a write that nothing else orders.
void Generator::ordered(const KernelArray &array, const Body &write) {
  if (array.order == Order::Barriers) b_.barrier();
  write();
  if (array.order == Order::Barriers) b_.barrier();
}

void Generator::store_common(Dice dice, const KernelArray &array) {
  DType type = array.buffer.dtype();
  Value value = expression(dice["value"], type, 1);
  // Values then travel from thread to thread, and a wrong order shows.
  if (dice["travels"].below(3) != 0) {
    Value other = read(dice["other"], locate(dice["other"], array));
    value = type == boolean ? other ^ value : other * 3 + value;
  }
  Place place = locate_own(dice["place"], array);
  ordered(array, [&] {
    when(place.guards, [&] { assign_to(dice, place.buffer.at(place.indices), value, coverage_); });
  });
}

/// Threads may collide if they store one value that they did not compute from the place.
void Generator::store_common_constant(Dice dice, const KernelArray &array) {
  DType type = array.buffer.dtype();
  Value value = constant_of(type, any_value(dice["value"], type));
  Place place = locate(dice["place"], array);
  if (dice["sometimes"].one_in(2)) place.guards.push_back(condition(dice["condition"]));
  ordered(array, [&] { when(place.guards, [&] { place.buffer.at(place.indices) = value; }); });
}

} // namespace heddle::fuzz
