// Reducers that record the loop's own variable, which a CPU numbers anew and stops comparing.
#include "Generator/Generator.h"

namespace heddle::fuzz {
namespace {

/// The greatest value, with its last position.
Reducer last_greatest(DType type, DType position) {
  return {{lowest(type), lowest(position)}, [](const Values &a, const Values &b) {
            Value tied = select(a[0] == b[0], max(a[1], b[1]), a[1]);
            return Values{max(a[0], b[0]), select(a[0] < b[0], b[1], tied)};
          }};
}

} // namespace

void Generator::best_position(Dice dice) {
  coverage_.count(Feature::BestPosition);
  DType type = dice["type"].pick({f32, f32, f64, i32, u8, i16});
  Domain domain = dice["short"].one_in(4)
                      ? Domain{Domain::Kind::Constant, dice["count"].pick<int64_t>({2, 10, 32, 70})}
                      : long_;
  KernelArray values = declare(dice["values"], Parameter::Kind::Input, type, {{{domain}}});
  bool is_own = !is_float(type) && dice["own"].one_in(2);
  DType position = is_own ? dice["position"].pick({i64, i32}) : i64;
  Reducer reducer = is_own                    ? last_greatest(type, position)
                    : dice["least"].one_in(2) ? Reducer::argmin(type)
                                              : Reducer::argmax(type);
  Range span = range(dice["range"], domain);
  Loop kind = dice["kind"].pick({Loop::Vectorize, Loop::Parallel | Loop::Vectorize});
  Values best =
      b_.reduce(reducer, span.origin + span.first, span.origin + span.last, kind,
                [&](Value i) { return Values{values.buffer[i - span.origin], cast(position, i)}; });
  const Shape one{{{{Domain::Kind::Constant, 1}}}};
  for (int k : {0, 1})
    declare(dice[k], Parameter::Kind::Output, best[k].dtype(), one).buffer[0] = best[k];
}

} // namespace heddle::fuzz
