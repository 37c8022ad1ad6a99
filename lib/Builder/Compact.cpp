// `compact` is written out here in plain loops, so that each device runs it as it runs those.
//
// Independent iterations first pack their answers into a word for each 64. Sums of the words' bit
// counts, in two levels, then tell each word where its indices go.
#include "Analysis/Linear.h"
#include "Builder/BufferState.h"
#include "Builder/Launch.h"
#include "Builder/Reducers.h"
#include "IR/Fold.h"
#include "IR/Loops.h"

#include <algorithm>

namespace heddle {
namespace {

using detail::Call;
using namespace ir;

constexpr int64_t word_bits = 64;

class Compactor {
public:
  using Test = std::function<Expr(const Expr &index)>;

  Compactor(Call &call, detail::Span span, const detail::BufferState &out)
      : call_(call), span_(std::move(span)), out_(out),
        trips_(call.let(cast(i64, trip_count(span_.begin, span_.end, index_constant(1))))) {}

  Expr emit(const Test &keep) {
    check_index_type();
    return is_independent(span_.kind) && !is_in_one_lane() ? in_words(keep) : in_order(keep);
  }

private:
  using LoopBody = std::function<void(const Expr &)>;

  /// There is then nothing left to share the iterations among.
  bool is_in_one_lane() const {
    return call_.state().launch() ||
           std::ranges::any_of(call_.state().open_regions(), [](const auto &region) {
             return region->loop && has(*region->loop, Loop::Vectorize);
           });
  }

  Expr in_order(const Test &keep) {
    Memory count = cell("count", index_constant(0));
    // The author's promise still limits what `keep` may do.
    loop(span_.begin, span_.end, span_.kind, without(span_.kind, independent_kinds),
         [&](const Expr &index) {
           Expr passes = keep(index);
           call_.emit(If{passes, call_.state().nest(call_.location(), {}, [&] {
                           Expr at = call_.load(count);
                           check_room(at + 1);
                           put(at, index);
                           call_.emit(Store{count, {}, at + 1});
                         })});
         });
    return call_.load(count);
  }

  Expr in_words(const Test &keep) {
    auto shared = [&](Loop flag) { return has(span_.kind, flag) ? flag : grid_loop; };
    Expr count = call_.let(cast(i64, cast(u64, trips_) / word_bits) +
                           cast(i64, ne(trips_ & (word_bits - 1), 0)));
    Memory words = temporary("kept", u64, count);
    loop(count, shared(Loop::Parallel), [&](const Expr &w) {
      detail::Span bits{index_constant(0), min(trips_ - w * word_bits, word_bits),
                        shared(Loop::Vectorize)};
      Expr word = emit_reduction(call_, Reduce::Or, bits, [&](const Expr &bit) {
        Expr passes = keep(span_.begin + w * word_bits + bit);
        return select(passes, 1 << cast(u64, bit), int_constant(u64, 0));
      });
      call_.emit(Store{words, {w}, word});
    });

    // With about as many segments as each has words, neither level is long for one GPU thread.
    Expr shift = call_.let((word_bits - fold(Op::Clz, {count})) >> 1);
    Expr segments = call_.let((count >> shift) + 1);
    Memory before = temporary("kept_before", i32, count);
    Memory totals = temporary("kept_in_segment", i64, segments);
    loop(segments, grid_loop, [&](const Expr &segment) {
      Memory sum = cell("sum", int_constant(i32, 0));
      Expr end = min((segment + 1) << shift, count);
      loop(segment << shift, end, Loop::Serial, Loop::Serial, [&](const Expr &w) {
        Expr so_far = call_.load(sum), here = fold(Op::Popcount, {call_.load(words, {w})});
        call_.emit(Store{before, {w}, so_far});
        call_.emit(Store{sum, {}, so_far + cast(i32, here)});
      });
      call_.emit(Store{totals, {segment}, cast(i64, call_.load(sum))});
    });
    Memory starts = temporary("kept_before_segment", i64, segments + 1);
    loop(segments + 1, grid_loop, [&](const Expr &segment) {
      Expr start = emit_reduction(call_, Reduce::Sum, {index_constant(0), segment, Loop::Serial},
                                  [&](const Expr &other) { return call_.load(totals, {other}); });
      call_.emit(Store{starts, {segment}, start});
    });
    Expr kept = call_.load(starts, {segments});
    check_room(kept);

    loop(count, shared(Loop::Parallel), [&](const Expr &w) {
      Expr start = call_.load(starts, {w >> shift}), within = call_.load(before, {w});
      unpack(call_.load(words, {w}), span_.begin + w * word_bits, start + cast(i64, within));
    });
    return kept;
  }

  /// The loop's count is a constant so that the work can be judged before it is shared out.
  void unpack(const Expr &word, const Expr &first_index, const Expr &start) {
    Memory rest = cell("rest", word);
    loop(index_constant(word_bits), Loop::Serial, [&](const Expr &k) {
      Expr bits = call_.load(rest);
      call_.emit(If{eq(bits, 0), {Stmt(Break(), call_.location())}});
      put(start + k, first_index + cast(i64, fold(Op::Ctz, {bits})));
      call_.emit(Store{rest, {}, bits & (bits - 1)});
    });
  }

  void put(const Expr &at, const Expr &index) const {
    call_.emit(Store{out_.memory, {at}, cast(out_.memory.type().element, index)});
  }

  void check_room(const Expr &needed) const {
    Linear spare = Linear::difference(out_.extents[0], span_.end - span_.begin);
    if (spare.terms.empty() && spare.constant >= 0) return;
    call_.emit(Require{le(needed, out_.extents[0]), concat("compact keeps more indices than ",
                                                           quote(out_.memory.name()), " holds")});
  }

  void check_index_type() const {
    DType type = out_.memory.type().element;
    if (type == i64) return;
    auto highest = int64_t(std::min<Bits>(highest_bits(type), INT64_MAX));
    Expr fits = le(int64_t(lowest_bits(type)), span_.begin) & le(span_.end - 1, highest);
    call_.emit(Require{fits | le(span_.end, span_.begin),
                       concat("the indices of this compact do not all fit ",
                              quote(out_.memory.name()), ", which is ", type)});
  }

  Memory cell(const std::string &name, const Expr &initial) const {
    Memory memory = make_memory(name, initial.type(), 0);
    call_.declare_cell(memory, initial);
    return memory;
  }

  Memory temporary(const std::string &name, DType type, const Expr &length) const {
    Memory memory = make_memory(name, type, 1);
    call_.emit(Allocate{memory, Scope::Global, {length}});
    return memory;
  }

  void loop(const Expr &end, Loop kind, const LoopBody &body) const {
    loop(index_constant(0), end, kind, kind, body);
  }

  void loop(const Expr &begin, const Expr &end, Loop promised, Loop kind,
            const LoopBody &body) const {
    For node{make_variable("i", i64), begin, end, index_constant(1), kind};
    node.body = call_.state().nest(call_.location(), promised, [&] {
      call_.state().innermost()->counters = {node.variable};
      body(node.variable);
    });
    call_.emit(std::move(node));
  }

  Call &call_;
  detail::Span span_;
  const detail::BufferState &out_;
  Expr trips_;
};

} // namespace

Value IRBuilder::compact(Operand begin, Operand end, Loop kind, const Buffer &out,
                         const LoopTerm &keep) {
  Call call(*state_, begin.site());
  detail::Span span{as_index(call, begin, "a loop bound"), as_index(call, end, "a loop bound"),
                    checked(call, kind)};
  const detail::BufferState &array = out.use(call);
  check_writable(call, array);
  reach(call, array);
  if (DType type = array.memory.type().element; array.memory.rank() != 1 || !is_integer(type))
    call.fail("compact writes to integers of rank 1, but ", quote(array.memory.name()), " is ",
              type, " of rank ", array.memory.rank());

  // The scope ends the temporaries, and leaves nothing behind if `keep` throws.
  Memory count = make_memory("count", i64, 0);
  Block body = state_->nest(call.location(), {}, [&] {
    Expr kept = Compactor(call, span, array).emit([&](const Expr &index) {
      Expr passes = as_condition(call, callable(call, keep)(call.result(index)));
      refuse_open_launch(call, "the test of the compact");
      return passes;
    });
    call.emit(Store{count, {}, kept});
  });
  call.declare_cell(count);
  call.emit(Scoped{std::move(body)});
  return call.result(call.load(count));
}

} // namespace heddle
