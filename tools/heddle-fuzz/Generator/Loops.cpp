// Loops and reductions. Each runs through part of a domain, which bounds its work.
#include "Generator/Generator.h"

#include "Generator/Reducers.h"
#include "IR/Evaluate.h"
#include "IR/Loops.h"

namespace heddle::fuzz {

int64_t Generator::work() const {
  int64_t work = 1;
  for (const Counter &counter : counters_) work *= std::max<int64_t>(counter.domain.most, 1);
  return work;
}

int Generator::level() const {
  return int(std::ranges::count_if(counters_, ir::is_independent, &Counter::kind));
}

Loop Generator::loop_kind(Dice dice, const Domain &domain) {
  bool in_lanes = launch_ || std::ranges::any_of(counters_, [](const Counter &counter) {
                    return ir::has(counter.kind, Loop::Vectorize);
                  });
  int lanes = in_lanes ? 1 : style_ == Feature::Branchy ? 50 : domain.most > 8 ? 10 : 3;
  int unrolls = domain.is_constant() && domain.most <= 8 ? 4 : domain.is_constant() ? 0 : 1;
  switch (choose(dice["kind"], {{Feature::Serial, launch_ ? 20 : 5},
                                {Feature::Vectorize, 2 * lanes},
                                {Feature::Parallel, in_lanes ? 1 : 4},
                                {Feature::ParallelVector, lanes},
                                {Feature::Unroll, unrolls},
                                {Feature::UnrollAndMore, unrolls > 0}})) {
  case Feature::Vectorize: return Loop::Vectorize;
  case Feature::Parallel: return Loop::Parallel;
  case Feature::ParallelVector: return Loop::Parallel | Loop::Vectorize;
  case Feature::Unroll: return Loop::Unroll;
  case Feature::UnrollAndMore: return Loop::Unroll | Loop(dice["more"].between(1, 3));
  default: return Loop::Serial;
  }
}

Generator::Range Generator::range(Dice dice, const Domain &domain) {
  Value zero = constant(i64, 0), extent = extent_of(domain);
  Range range{zero, zero, extent};
  Feature form = choose(dice["form"], {{Feature::Whole, counters_.empty() ? 6 * plainness_ : 6},
                                       {Feature::Shifted, 2},
                                       {Feature::Partial, counters_.empty() ? 1 : 5}});
  if (form == Feature::Shifted) {
    // These straddle the end of a narrower type, or come up to the end of their own.
    int64_t near =
        dice["near"].pick<int64_t>({0, INT32_MAX, INT32_MIN, UINT32_MAX, 127, 255, 65535, 1 << 24});
    Value origin = constant(i64, near - dice["before"].below(long_extent));
    switch (dice["origin"].below(6)) {
    case 1: origin = INT64_MAX - extent; break;
    case 2: origin = constant(i64, INT64_MIN + 1); break;
    case 3:
    case 4: origin = origin + *short_size_; break;
    case 5: origin = cast(i64, leaf(dice["value"], i32)); break;
    default: break;
    }
    range.origin = origin;
  }
  if (form == Feature::Partial) {
    auto bound = [&](Dice own) {
      Value x = own["data"].one_in(2) ? leaf(own["leaf"], some_type(own["type"], true))
                                      : arithmetic(own["value"], i64, 1);
      return confine(own["confine"], x, extent + 1);
    };
    int64_t sides = dice["sides"].below(4);
    if (sides >= 2) range.first = bound(dice["first"]);
    if (sides <= 2) range.last = bound(dice["last"]);
  }
  return range;
}

/// The body of a loop.
Value Generator::iteration(Dice dice, int size, const Counter &counter, std::optional<DType> type) {
  Frame frame(*this);
  for (const Counter &outer : counters_)
    if (ir::has(outer.kind, Loop::Vectorize)) coverage_.count(Feature::LoopInLanes);
  if (ir::is_independent(counter.kind)) {
    if (level() > 0) coverage_.count(Feature::NestedPromise);
    claim_arrays(dice["claims"], counter);
  }
  counters_.push_back(counter);
  note_work(work());
  if (counter.bound_test) observe(dice["bound test"], *counter.bound_test);
  return block(dice["body"], size, type);
}

void Generator::for_loop(Dice dice, int size) {
  Domain domain = some_domain(dice["domain"], max_work / work());
  // The short size leaves room for loops inside.
  if (style_ != Feature::Mixed && counters_.empty())
    domain = style_ == Feature::Branchy ? short_ : long_;
  counted_loop(dice, domain, loop_kind(dice, domain),
               [&](const Counter &counter) { iteration(dice, size, counter); });
}

/// A for loop through part of the domain, with any origin and step.
void Generator::counted_loop(Dice dice, const Domain &domain, Loop kind,
                             const std::function<void(const Counter &)> &body) {
  Range span = range(dice["range"], domain);
  Value begin = span.origin + span.first, end = span.origin + span.last, step = constant(i64, 1);

  switch (choose(dice["step"], {{Feature::StepOne, 10 * plainness_},
                                {Feature::StepUp, 2},
                                {Feature::StepDown, 3},
                                {Feature::StepComputed, 2}})) {
  case Feature::StepUp:
    step = constant(i64, dice["by"].pick<int64_t>({2, 3, 2, 4, 7, 64, INT64_MAX}));
    break;
  case Feature::StepDown:
    step = constant(i64, dice["by"].pick<int64_t>({-1, -1, -1, -1, -2, -3, -8, INT64_MIN}));
    std::tie(begin, end) = std::pair(end - 1, begin - 1);
    break;
  case Feature::StepComputed: {
    Value any =
        dice["data"].one_in(2) ? leaf(dice["leaf"], i64) : arithmetic(dice["value"], i64, 1);
    // Through a Var, because the builder refuses a step that folds to 0.
    step = b_.var("step", i64, dice["wild"].one_in(6) ? any : (any & 7) - 3);
    std::tie(begin, end) =
        std::pair(select(step < 0, end - 1, begin), select(step < 0, begin - 1, end));
    break;
  }
  default: break;
  }
  b_.for_range(begin, end, step, kind, [&](Value i) {
    Frame frame(*this);
    remember(dice, i);
    Counter counter{dice.bits(), i - span.origin, domain, kind};
    // The simplifier takes some of these as settled.
    if (Dice own = dice["bound"]; own["tested"].one_in(4))
      counter.bound_test.emplace(
          remember(own, comparison(own, i, own["begin"].one_in(3) ? begin : end)));
    body(counter);
  });
}

void Generator::while_loop(Dice dice, int size) {
  Domain domain{Domain::Kind::Constant, std::min(dice["rounds"].between(2, 9), max_work / work())};
  DType type = dice["type"].pick({i64, i32, i32, u8, i16});
  Var round = b_.var("round", type, 0);
  Value limit = constant(type, domain.most);
  if (dice["computed"].below(3) != 0) limit = min(limit, leaf(dice["limit"], type) & 15);

  auto goes_on = [&] {
    Frame frame(*this);
    Value in_time = round < limit;
    return dice["tests"].one_in(2) ? all(in_time, any(round == 0, condition(dice["condition"])))
                                   : in_time;
  };
  bool endless = dice["endless"].one_in(4);
  b_.while_loop([&] { return endless ? constant(boolean, true) : goes_on(); },
                [&] {
                  if (endless) b_.if_scope(!goes_on(), [&] { b_.break_loop(); });
                  Value position = cast(i64, round);
                  round += 1;
                  iteration(dice, size, {dice.bits(), position, domain, Loop::Serial, true});
                });
  if (dice["counted"].one_in(3)) results_.push_back({dice.bits(), round});
}

Feature Generator::some_reduction(Dice dice, DType type) {
  int number = type != boolean, bitwise = !is_float(type);
  return choose(dice, {{Feature::Sum, 4 * number},
                       {Feature::Product, number},
                       {Feature::Min, 1},
                       {Feature::Max, 1},
                       {Feature::And, bitwise},
                       {Feature::Or, bitwise}});
}

bool Generator::takes_own_reducer(Dice dice) {
  return choose(dice["combiner"], {{Feature::BuiltIn, 3}, {Feature::OwnReducer, 1}}) ==
         Feature::OwnReducer;
}

Value Generator::reduction(Dice dice, int size) {
  DType type = some_type(dice["type"]);
  Domain domain = some_domain(dice["domain"], max_work / work());
  Loop kind = loop_kind(dice, domain);
  Range span = range(dice["range"], domain);
  return reduce(dice, type, span.first, span.last, kind, span.origin, [&](const Value &position) {
    return iteration(dice, size, {dice.bits(), position, domain, kind}, type);
  });
}

Value Generator::reduce(Dice dice, DType type, const Value &first, const Value &last, Loop kind,
                        const Value &origin, const std::function<Value(const Value &)> &term) {
  Feature how = some_reduction(dice["how"], type);
  // A serial sum rounds alike on every device.
  bool rounds = how == Feature::Sum && is_float(type) && !ir::is_independent(kind);
  if (rounds) coverage_.count(Feature::RoundedSum);
  auto term_at = [&](const Value &i) {
    Value position = i - origin;
    if (rounds) return cast(type, cast(i16, term(position)) ^ cast(i16, position)) / 7;
    return order_free(dice["term"], how, term(position), position);
  };
  if (!takes_own_reducer(dice))
    return b_.reduce(combiner_of(how), origin + first, origin + last, kind, term_at);
  OwnReducer own(how, type, dice["ranks"].one_in(2));
  return own.result(b_.reduce(own, origin + first, origin + last, kind, [&](Value i) {
    Value value = term_at(i);
    return own.terms(value, i - origin);
  }));
}

/// A term that gives one result in any order, and that does not drown the other terms.
Value Generator::order_free(Dice dice, Feature how, const Value &term, const Value &position) {
  DType type = term.dtype();
  // The longest sum of these stays below 2^24, so nothing rounds.
  if (is_float(type) && how == Feature::Sum) return cast(type, cast(i8, term)) * 0.25;
  if (is_float(type) && how == Feature::Product) {
    Value one = constant(type, 1);
    Value magnitude = select(position < 100, select(abs(term) < 3, one / 2, one * 2), one);
    return select(term < 0, -magnitude, magnitude);
  }
  if (how == Feature::Product) return term | 1;
  if (how == Feature::Sum || !dice["sparse"].one_in(2)) return term;

  // Among hundreds of terms, a lost one would seldom change these.
  return select((position & 63) == dice["lane"].below(20), term,
                constant_of(type, ir::identity_of(op_of(how), type)));
}

} // namespace heddle::fuzz
