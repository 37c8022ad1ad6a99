// The body of a branchy launch: nests of branches, loops and jumps around accesses to common
// arrays, and little else. All that a thread reads goes into one Var, its trace.
#include "Generator/Generator.h"

namespace heddle::fuzz {

void Generator::divergent_body(Dice dice, int size) {
  Frame frame(*this);
  Value start = cast(i32, launch_->thread.position);
  variables_.push_back(
      {dice.bits(), std::unique_ptr<Var>(new Var(b_.var("trace", i32, start))), level()});
  Var &trace = *variables_.back().var;
  divergent_block(dice["body"], size, trace);
  observe(dice["observe"], trace);
}

void Generator::divergent_block(Dice dice, int size, Var &trace) {
  size = dice.make({Sort::Block, size}).size;
  Frame frame(*this);
  for (int k = 0, left = size; left > 0; ++k) {
    int share = dice["share"][k].pick({1, 1, left, left - 1, (left + 1) / 2, 2, 3});
    share = std::clamp(share, 1, left);
    divergent_statement(dice[k], share, trace);
    left -= share;
  }
}

void Generator::divergent_statement(Dice dice, int size, Var &trace) {
  size = dice.make({Sort::Statement, size}).size;
  if (dice.bits() == 0) return;
  const KernelArray *array = dice["array"].find(arrays_, std::mem_fn(&KernelArray::is_common));
  int simple = size == 1, compound = size > 1, accesses = simple && array;
  int jumps = counters_.back().takes_jumps && size <= 2;
  int loops = compound && loop_depth() < 4 && 2 * work() <= max_work;
  Feature form = choose(dice["form"], {{Feature::Assign, 2 * simple},
                                       {Feature::CommonStore, 10 * accesses},
                                       {Feature::CommonLoad, 10 * accesses},
                                       {Feature::CommonAtomic, accesses},
                                       {Feature::WarpValue, 3 * simple},
                                       {Feature::Barrier, simple},
                                       {Feature::Break, 4 * jumps},
                                       {Feature::Continue, 4 * jumps},
                                       {Feature::If, 5 * compound},
                                       {Feature::IfElse, size > 2 ? 10 : 0},
                                       {Feature::For, 10 * loops},
                                       {Feature::While, 3 * loops},
                                       {Feature::OtherStatement, size <= 2}});

  auto note = [&](const Value &value) { trace = trace * 3 + adapt(value, i32); };
  auto body = [&](const char *label, int share) -> Body {
    return [this, own = dice[label], share, &trace] { divergent_block(own, share, trace); };
  };
  switch (form) {
  case Feature::Assign: return note(constant(i32, 1));
  case Feature::CommonStore: {
    Value value = adapt(trace + dice["plus"].between(1, 9), array->buffer.dtype());
    Place place = locate_own(dice["place"], *array);
    return ordered(*array,
                   [&] { when(place.guards, [&] { place.buffer.at(place.indices) = value; }); });
  }
  case Feature::CommonLoad: {
    Place place = locate(dice["place"], *array);
    return when(place.guards, [&] { note(place.buffer.at(place.indices)); });
  }
  case Feature::CommonAtomic: return atomic(dice, array);
  case Feature::WarpValue: return note(warp_operation(dice, i32, 0));
  case Feature::Barrier: return b_.barrier();
  case Feature::Break:
  case Feature::Continue:
    b_.if_scope(parting(dice["condition"], trace), [&] {
      divergent_block(dice["body"], size - 1, trace);
      form == Feature::Break ? b_.break_loop() : b_.continue_loop();
    });
    return;
  case Feature::If: b_.if_scope(parting(dice["condition"], trace), body("body", size - 1)); return;
  case Feature::IfElse: {
    int first = dice["share"].between(1, size - 2);
    Body then_body = body("body", first), else_body = body("else", size - 1 - first);
    return b_.if_scope(parting(dice["condition"], trace), then_body).else_scope(else_body);
  }
  case Feature::For:
  case Feature::While: return divergent_loop(dice, form, body("body", size - 1));
  default: block(dice["other"], size);
  }
}

/// Its count is a constant, or uniform, or each thread's own. It may be 0.
void Generator::divergent_loop(Dice dice, Feature form, const Body &body) {
  Domain domain{Domain::Kind::Constant, std::min(dice["rounds"].between(2, 4), max_work / work())};
  int64_t source = dice["count"].below(4);
  Value count = source < 2 ? extent_of(domain)
                           : (source == 2 ? uniform(dice["uniform"])
                                          : launch_->thread.position + dice["plus"].below(4)) %
                                 (domain.most + 1);
  auto iterate = [&](const Value &position) {
    Frame frame(*this);
    counters_.push_back({dice.bits(), position, domain, Loop::Serial, true});
    note_work(work());
    body();
  };
  if (form == Feature::For) return b_.for_range(0, count, iterate);
  Var round = b_.var("round", i64, 0);
  b_.while_loop([&] { return round < count; },
                [&] {
                  Value position = round;
                  round += 1;
                  iterate(position);
                });
}

/// Mostly sends some threads each way, and others in the next iteration.
Value Generator::parting(Dice dice, const Var &trace) {
  switch (dice["kind"].below(8)) {
  case 0:
  case 1: return uniform_condition(dice["uniform"]);
  case 2:
  case 3: return thread_condition(dice["guard"]);
  case 4: return (trace >> dice["shift"].below(3) & 1) == 0;
  default: break;
  }
  Value x = launch_->thread.position + dice["plus"].below(4);
  if (counters_.back().takes_jumps) x = x + counters_.back().position;
  return (x >> dice["shift"].pick({0, 0, 1, 2}) & 3) < dice["odds"].pick({2, 1, 3});
}

} // namespace heddle::fuzz
