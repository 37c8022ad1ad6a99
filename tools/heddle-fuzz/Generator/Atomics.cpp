// Atomics whose results depend on no order. There are three ways to that:
//
// - The element is the thread's or the iteration's own.
// - The operation commutes, and the old value is dropped.
// - All bring the same operands. Then the old values come in any order, but are the same ones.
#include "Generator/Generator.h"

namespace heddle::fuzz {
namespace {

Value perform(IRBuilder &b, Feature op, Element &&element, const Value &value,
              const Value &expected) {
  switch (op) {
  case Feature::AtomicAdd: return b.atomic_add(std::move(element), value);
  case Feature::AtomicMin: return b.atomic_min(std::move(element), value);
  case Feature::AtomicMax: return b.atomic_max(std::move(element), value);
  case Feature::AtomicAnd: return b.atomic_and(std::move(element), value);
  case Feature::AtomicOr: return b.atomic_or(std::move(element), value);
  case Feature::AtomicXor: return b.atomic_xor(std::move(element), value);
  case Feature::AtomicExchange: return b.atomic_exchange(std::move(element), value);
  case Feature::AtomicCas: return b.atomic_cas(std::move(element), expected, value);
  default: return b.atomic_load(std::move(element));
  }
}

} // namespace

/// An output that one atomic has to itself. It starts with small numbers.
Generator::KernelArray Generator::declare_tally(Dice dice, DType type) {
  Shape shape;
  if (!dice["one cell"].one_in(3)) shape.dimensions = {{some_domain(dice["domain"], max_work)}};
  KernelArray tally = declare(dice, Parameter::Kind::Output, type, shape);
  parameters_.back().is_small = true;
  return tally;
}

/// On `array`, which may be written here, or on a new output.
void Generator::atomic(Dice dice, const KernelArray *array) {
  Feature form = choose(dice["contention"], {{Feature::AtomicOnOwn, array ? 2 : 0},
                                             {Feature::AtomicCommuting, 2},
                                             {Feature::AtomicTickets, 1}});
  bool is_own = form == Feature::AtomicOnOwn, commutes = form == Feature::AtomicCommuting;
  std::optional<KernelArray> tally;
  if (!is_own && !(array && array->is_common()))
    array = &tally.emplace(declare_tally(dice["tally"], some_type(dice["type"])));
  DType type = array->buffer.dtype();

  // Only a tally of wide floats is known to have exact sums.
  bool rounds = is_float(type) && (!tally || is_short_float(type));
  int adds = type != boolean && !(rounds && commutes), bitwise = !is_float(type);
  Feature op = choose(dice["operation"], {{Feature::AtomicAdd, 4 * adds},
                                          {Feature::AtomicMin, 2},
                                          {Feature::AtomicMax, 2},
                                          {Feature::AtomicAnd, 2 * bitwise},
                                          {Feature::AtomicOr, 2 * bitwise},
                                          {Feature::AtomicXor, 2 * bitwise},
                                          {Feature::AtomicExchange, 4 * !commutes},
                                          {Feature::AtomicCas, 5 * !commutes},
                                          {Feature::AtomicLoad, 4 * !commutes}});
  Value value = form == Feature::AtomicTickets ? constant_of(type, any_value(dice["value"], type))
                                               : expression(dice["value"], type, 1);
  // These add up without rounding, so their order does not matter.
  if (op == Feature::AtomicAdd && is_float(type) && !is_own)
    value = cast(type, cast(i8, value) | 1) * 0.25;

  Place place = is_own ? locate_own(dice["place"], *array) : locate(dice["place"], *array);
  Value expected = op == Feature::AtomicCas && is_own && dice["hits"].below(3) != 0
                       ? read(dice["expected"], place)
                       : cast(type, dice["expected"].between(0, 4));
  expected = without_payload(ir::Op::Bitcast, 0, expected);
  auto update = [&] { return perform(b_, op, place.buffer.at(place.indices), value, expected); };

  ordered(*array, [&] {
    when(place.guards, [&] {
      Frame frame(*this);
      Value old = update();
      if (is_own && dice["used"].below(4) != 0) observe(dice["observe"], old);
      if (form != Feature::AtomicTickets) return;
      Value ticket = adapt(old, i64);
      KernelArray sum = declare(dice["sum"], Parameter::Kind::Output, i64, {});
      b_.atomic_add(sum.buffer.at(Values()), ticket * ticket + ticket + 1);
    });
  });
}

} // namespace heddle::fuzz
