// Requirements, prints, calls to the host, tables and `compact`.
#include "Generator/Generator.h"

#include "Transcript.h"

namespace heddle::fuzz {

void Generator::reach_out(Dice dice) {
  DType type = some_type(dice["type"]);
  auto shown = [&](const char *label) {
    return without_payload(ir::Op::Bitcast, 0, expression(dice[label], type, 1));
  };
  const KernelArray *input =
      dice["array"].find(arrays_, [](const KernelArray &a) { return a.is_input; });
  switch (choose(dice["effect"], {{Feature::Print, 3},
                                  {Feature::CallHost, 3},
                                  {Feature::RequireHolds, 3},
                                  {Feature::RequireGuards, input ? 2 : 0},
                                  {Feature::RequireAny, 2},
                                  {Feature::Table, 3}})) {
  case Feature::Print: {
    Value first = shown("value"), second = arithmetic(dice["second"], i64, 1);
    return b_.print("{} at {}", {first, second});
  }
  case Feature::CallHost:
    return keep(dice, with_type(type, [&]<class T>(T) {
                  return b_.call_host(echo<T>, nullptr, {shown("value")});
                }));
  case Feature::RequireHolds: {
    // It fails in just the lanes that must not count, and the table hides that from the passes.
    Value test = condition(dice["condition"]);
    Buffer truth = b_.table("truth", std::vector{false, true});
    b_.if_scope(test, [&] { b_.require(truth[cast(i64, test)], requirement); });
    return;
  }
  case Feature::RequireGuards: {
    Place place = locate(dice["place"], *input);
    for (const Value &guard : place.guards) b_.require(guard, requirement);
    return keep(dice, place.buffer.at(place.indices));
  }
  case Feature::RequireAny: {
    Value test = condition(dice["condition"]), rare = arithmetic(dice["rarity"], i64, 1);
    return b_.require(any(test, (rare & 3) != 3), requirement);
  }
  default: return keep(dice, look_up(dice, type));
  }
}

Buffer Generator::table(Dice dice, DType type, int64_t count) {
  return with_type(type, [&]<class T>(T) {
    std::vector<T> elements(count);
    Dice data = dice["elements"].unrecorded();
    for (int64_t i = 0; i < count; ++i) elements[i] = from_bits<T>(any_value(data[i], type));
    return b_.table("table", elements);
  });
}

Value Generator::look_up(Dice dice, DType type) {
  int64_t count = dice["count"].pick({1, 2, 3, 8, 16, 17, 256});
  Buffer elements = table(dice, type, count);
  Value index = expression(dice["index"], some_type(dice["index type"], true), 1);
  return elements[confine(dice["confine"], index, constant(i64, count))];
}

Value Generator::compaction(Dice dice, int size) {
  Domain domain = some_domain(dice["domain"], max_work / work(), is_in_launch());
  Loop kind = loop_kind(dice, domain);
  Range span = range(dice["range"], domain);
  Buffer kept =
      b_.allocate("kept", i64, {extent_of(domain)}, is_in_launch() ? Scope::Local : Scope::Global);
  Value count =
      b_.compact(span.origin + span.first, span.origin + span.last, kind, kept, [&](Value i) {
        return iteration(dice, size, {dice.bits(), i - span.origin, domain, kind}, boolean);
      });
  return count + b_.reduce(Reduce::Sum, 0, count, Loop::Serial,
                           [&](Value k) { return (kept[k] + 1) * (2 * k + 1); });
}

} // namespace heddle::fuzz
