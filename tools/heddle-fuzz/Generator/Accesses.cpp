// Loads, stores, prefetches and allocations.
#include "Generator/Generator.h"

#include <numeric>

namespace heddle::fuzz {
namespace {

using Kind = Parameter::Kind;

Value all_of(const Values &conditions) {
  Value whole = conditions[0];
  for (size_t i = 1; i < conditions.size(); ++i) whole = all(whole, conditions[i]);
  return whole;
}

} // namespace

void Generator::when(const Guards &guards, const Body &body) {
  if (guards.empty()) return body();
  b_.if_scope(all_of(guards), body);
}

Value Generator::read(Dice dice, const Place &place) {
  const Buffer &buffer = place.buffer;
  if (place.guards.empty()) return buffer.at(place.indices);
  Value instead = constant_of(buffer.dtype(), any_value(dice["instead"], buffer.dtype()));
  return b_.if_then_else(
      all_of(place.guards), [&] { return buffer.at(place.indices); }, [&] { return instead; });
}

/// A new argument with an element for each iteration of the open loops, and this iteration's own.
/// An input may leave loops out.
Generator::Place Generator::declare_per_iteration(Dice dice, Kind kind, DType type) {
  std::vector<const Counter *> counters;
  for (const Counter &counter : counters_)
    if (kind == Kind::Output || !dice["without"][counter.key].one_in(5))
      counters.push_back(&counter);
  dice["order"].shuffle(counters);

  Shape shape{.is_flat = counters.size() > 1 && dice["flat"].one_in(4)};
  for (const Counter *counter : counters) shape.dimensions.push_back({counter->domain});
  if (!counters.empty()) {
    shape.dimensions.back().scale =
        dice["scale"].one_in(2 + 3 * plainness_) ? dice["by"].pick({2, 2, 3, 4, 5, 8}) : 1;
    shape.dimensions.back().pad = dice["pad"].pick({0, 0, 0, 0, 1, 3});
  }

  KernelArray array = declare(dice, kind, type, shape);
  Values subscripts;
  Guards guards;
  for (size_t d = 0; d < counters.size(); ++d) {
    Dice own = dice[counters[d]->key];
    Value first = own_subscript(own, shape.dimensions[d], *counters[d], guards);
    subscripts.push_back(first + own["part"].below(shape.dimensions[d].scale));
  }
  return {array.buffer, indices(dice, array, subscripts), guards};
}

/// Of the type if that is easy, else of any.
Value Generator::load(Dice dice, DType type) {
  bool any_type = dice["any type"].one_in(4), allocated = dice["allocated"].one_in(2);
  auto find = [&](bool only_allocated) {
    return dice["array"].find(arrays_, [&](const KernelArray &array) {
      return only_allocated ? array.is_allocated : any_type || array.buffer.dtype() == type;
    });
  };
  const KernelArray *array = allocated ? find(true) : nullptr;
  if (!array && dice["old"].one_in(1 + plainness_)) array = find(false);
  return read(dice, array ? locate(dice["place"], *array)
                          : declare_per_iteration(dice["new"], Kind::Input, type));
}

/// Stores the value where nothing overwrites it, so that any difference shows.
void Generator::observe(Dice dice, const Value &value) {
  Place place = declare_per_iteration(dice, Kind::Output, value.dtype());
  when(place.guards, [&] { place.buffer.at(place.indices) = value; });
}

void Generator::store(Dice dice, const KernelArray &array) {
  Value value = expression(dice["value"], array.buffer.dtype());
  Place place = locate(dice["place"], array);
  when(place.guards, [&] { assign_to(dice, place.buffer.at(place.indices), value, coverage_); });
}

/// Iterations may collide in an array that nothing reads, if the place decides the value.
void Generator::store_same_value(Dice dice) {
  DType type = some_type(dice["type"]);
  Shape shape;
  if (!dice["one cell"].one_in(2)) shape.dimensions = {{some_domain(dice["domain"], max_work)}};
  KernelArray array = declare(dice, Kind::Output, type, shape);
  Place place = locate(dice["place"], array);
  Value value = !place.indices.empty() && dice["by place"].one_in(2)
                    ? adapt(place.indices[0], type)
                    : constant_of(type, any_value(dice["value"], type));
  if (dice["sometimes"].one_in(3)) place.guards.push_back(condition(dice["condition"]));
  when(place.guards, [&] { place.buffer.at(place.indices) = value; });
}

/// A new output with this many neighbouring elements for each iteration of the open loops.
Generator::Record Generator::declare_record(Dice dice, int64_t length) {
  Shape shape;
  Values row;
  for (const Counter &counter : counters_) {
    shape.dimensions.push_back({counter.domain});
    row.push_back(counter.position);
  }
  shape.dimensions.push_back({{Domain::Kind::Constant, length}});
  return {declare(dice, Kind::Output, some_type(dice["type"]), shape).buffer, row};
}

/// Loads and stores of neighbouring elements in any order, which a back end may want to merge.
void Generator::update_row(Dice dice) {
  int64_t length = dice["length"].pick({4, 4, 8});
  Record row = declare_record(dice, length);
  DType type = row.buffer.dtype();
  auto at = [&](Dice own) { return row[constant(i64, own.below(length))]; };
  for (int64_t k = dice["count"].between(3, 8); k > 0; --k) {
    Value value =
        dice[k]["fresh"].one_in(4) ? adapt(*long_size_, type) : Value(at(dice[k]["from"]));
    at(dice[k]["to"]) = type == boolean ? !value : value + k;
  }
}

/// Stores to every field in any order, and now and then what must keep the stores apart.
void Generator::store_record(Dice dice) {
  std::vector<int64_t> fields(dice["length"].pick({2, 2, 3, 3, 4, 5, 6, 8}));
  std::iota(fields.begin(), fields.end(), 0);
  Record record = declare_record(dice, std::ssize(fields));
  std::ranges::sort(fields, {}, [&](int64_t field) { return dice["order"][field].bits(); });
  for (int64_t field : fields) {
    Dice own = dice[field];
    Value value = expression(own["value"], record.buffer.dtype(), 1);
    // A constant field would let the simplifier forward the store.
    auto other = [&] {
      return record[floormod(arithmetic(own["other"], i64, 1), std::ssize(fields))];
    };
    if (own["reads"].one_in(8)) observe(own["read"], other());
    if (own["writes"].one_in(16)) other() = value;
    Guards guards;
    if (own["guarded"].one_in(16)) guards.push_back(condition(own["guard"]));
    when(guards, [&] { record[constant(i64, field)] = value; });
  }
}

void Generator::prefetch(Dice dice) {
  const KernelArray &array = *dice["array"].find(arrays_, [](const KernelArray &) { return true; });
  if (work() * array.shape.max_elements() <= max_work && dice["whole"].one_in(2)) {
    note_work(work() * array.shape.max_elements(), array.shape);
    return b_.prefetch(array.buffer);
  }
  Values origin, shape;
  for (size_t d = 0; d < array.buffer.shape().size(); ++d) {
    origin.push_back(arithmetic(dice[d]["origin"], i64, 1));
    shape.push_back(constant(i64, dice[d]["extent"].pick({1, 1, 2, 0, d == 0 ? 20 : 3})));
  }
  b_.prefetch(array.buffer.tile(origin, shape));
}

void Generator::allocate(Dice dice) {
  int global = !is_in_launch();
  Feature form = choose(
      dice["scope"],
      {{Feature::Local, 4}, {Feature::Global, 2 * global}, {Feature::VaryingGlobal, global}});
  DType type = some_type(dice["type"]);
  Shape shape = some_shape(dice["shape"], max_work / work(), form == Feature::Local);
  arrays_.push_back(allocation(dice, form, type, shape));
}

/// An initialised array that is not yet in scope.
Generator::KernelArray Generator::allocation(Dice dice, Feature form, DType type,
                                             const Shape &shape) {
  note_work(work() * shape.max_elements(), shape);

  Values extents = extents_of(shape);
  if (form == Feature::VaryingGlobal && !extents.empty())
    extents[0] = extents[0] + (arithmetic(dice["more"], i64, 1) & max_slack);
  Buffer buffer = b_.allocate("T", type, buffer_extents(shape, extents),
                              form == Feature::Local ? Scope::Local : Scope::Global);
  KernelArray array{dice.bits(), buffer, shape, extents, false, level(), true};
  initialise(dice["initial"], array, {});
  return array;
}

/// An element that only some paths initialise, so a pass must add no read of it.
void Generator::allocate_unset(Dice dice) {
  coverage_.count(Feature::SetSometimes);
  DType type = some_type(dice["type"]);
  Scope scope = !is_in_launch() && dice["global"].one_in(2) ? Scope::Global : Scope::Local;
  KernelArray cell{dice.bits(), b_.allocate("T", type, {}, scope), {}, {}, false, level(), true};
  Value is_set = dice["uniform"].one_in(2) ? (extent_of(short_) & 3) != dice["but"].below(4)
                                           : condition(dice["condition"]);
  Value value = dice["varies"].one_in(2) ? leaf(dice["leaf"], type) : adapt(*long_size_, type);
  Body set = [&] { cell.buffer.at(Values()) = value; };
  if (!launch_ && !counters_.empty() && counters_.back().takes_jumps && dice["jumps"].one_in(2)) {
    b_.if_scope(!is_set, [&] { b_.continue_loop(); }).else_scope(set);
  } else {
    b_.if_scope(is_set, set);
    cell.is_set.emplace(is_set);
  }
  arrays_.push_back(std::move(cell));
}

/// Stores to every element whose subscripts begin with these.
void Generator::initialise(Dice dice, const KernelArray &array, const Values &subscripts) {
  Frame frame(*this);
  size_t d = subscripts.size();
  if (d == array.extents.size()) {
    DType type = array.buffer.dtype();
    Value number =
        array.is_common() ? launch_->block.position : adapt(leaf(dice["base"], type), i64);
    for (const Value &subscript : subscripts) number = number * 3 + subscript;
    array.buffer.at(indices(dice, array, subscripts)) = adapt(number, type);
    return;
  }
  auto at = [&](Value subscript) {
    Values longer = subscripts;
    longer.push_back(std::move(subscript));
    initialise(dice, array, longer);
  };
  bool is_last = d + 1 == array.extents.size();
  bool is_tiny = array.shape.max_elements() <= 5;
  Loop kind =
      dice["kind"][d].pick({Loop::Serial, Loop::Serial, is_tiny ? Loop::Unroll : Loop::Serial,
                            is_last ? Loop::Vectorize : Loop::Parallel});
  b_.for_range(0, array.extents[d], array.is_common() ? Loop::Serial : kind, at);
}

} // namespace heddle::fuzz
