// `compact` is expanded here into ordinary loops, so no back end has to know it.
//
// With independent iterations, the answers are first packed into 64-bit words. A two-level prefix
// sum of the words' popcounts then gives the position in the output of each word's first index.
#include "Analysis/Linear.h"
#include "Builder/BufferState.h"
#include "Builder/BuilderCore.h"
#include "Builder/Reducers.h"
#include "IR/Fold.h"
#include "IR/Loops.h"

#include <algorithm>

namespace heddle {
namespace {

using detail::Call;
using namespace ir;

constexpr int64_t word_bits = 64;

/// The user's part is the body of the first loop. All of it is in a scope, which frees the
/// temporaries.
class OpenCompact final : public detail::OpenConstruct {
public:
  OpenCompact(const Call &begun_by, detail::Span span, const detail::BufferState &out)
      : OpenConstruct(begun_by, "compact", test), span_(std::move(span)), out_(out.memory),
        room_(out.extents[0]) {
    call.open_region();
    trips_ = call.let(cast(i64, span_.count()));
    check_index_type();
    arguments = {is_independent(span_.kind) && !is_in_one_lane() ? open_in_words()
                                                                 : open_in_order()};
  }

  Exprs end() override {
    Expr passes = as_condition(call, yielded[0]);
    Expr kept = word_loop_ ? close_in_words(*word_loop_, passes) : close_in_order(passes);
    Memory count = make_memory("count", i64, 0);
    call.emit(Store{count, {}, kept});
    Block body = call.close_region();
    call.declare_cell(count);
    call.emit(Scoped{std::move(body)});
    return {call.load(count)};
  }

private:
  static constexpr detail::Part test[] = {{"the test of the compact", detail::Part::Yield::One}};

  /// True inside a launch or a Vectorize loop, where the iterations cannot be spread any further.
  bool is_in_one_lane() const {
    return call.state().launch() ||
           std::ranges::any_of(call.state().open_regions(), [](const auto &region) {
             return region->loop && has(*region->loop, Loop::Vectorize);
           });
  }

  Expr open_in_order() {
    count_ = cell("count", index_constant(0));
    // The loop runs serially, but its body is still held to the promise of independence.
    loop_ = open_loop(span_.begin, span_.end, span_.kind);
    loop_.kind = without(span_.kind, independent_kinds);
    return loop_.variable;
  }

  Expr close_in_order(const Expr &passes) {
    call.open_region();
    Expr at = call.load(count_);
    check_room(at + 1);
    put(at, loop_.variable);
    call.emit(Store{count_, {}, at + 1});
    call.emit(If{passes, call.close_region()});
    call.close_as_body(std::move(loop_));
    return call.load(count_);
  }

  /// `flag` if the user asked for it. Otherwise only a GPU spreads the loop.
  Loop spread(Loop flag) const { return has(span_.kind, flag) ? flag : grid_loop; }

  Expr open_in_words() {
    Expr count = call.let(cast(i64, cast(u64, trips_) / word_bits) +
                          cast(i64, ne(trips_ & (word_bits - 1), 0)));
    words_ = temporary("kept", u64, count);
    loop_ = open_loop(index_constant(0), count, spread(Loop::Parallel));
    const Expr &w = loop_.variable;
    detail::Span bits{index_constant(0), min(trips_ - w * word_bits, word_bits),
                      spread(Loop::Vectorize)};
    Expr bit = word_loop_.emplace(call, Reduce::Or, std::move(bits)).index();
    return span_.begin + w * word_bits + bit;
  }

  Expr close_in_words(detail::ReduceLoop &bits, const Expr &passes) {
    Expr word = bits.close(select(passes, 1 << cast(u64, bits.index()), int_constant(u64, 0)));
    call.emit(Store{words_, {loop_.variable}, word});
    Expr count = loop_.end;
    call.close_as_body(std::move(loop_));

    // There are about sqrt(count) segments, so no GPU thread has a long loop at either level.
    Expr shift = call.let((word_bits - fold(Op::Clz, {count})) >> 1);
    Expr segments = call.let((count >> shift) + 1);
    Memory before = temporary("kept_before", i32, count);
    Memory totals = temporary("kept_in_segment", i64, segments);
    loop(segments, grid_loop, [&](const Expr &segment) {
      Memory sum = cell("sum", int_constant(i32, 0));
      Expr end = min((segment + 1) << shift, count);
      loop(segment << shift, end, Loop::Serial, [&](const Expr &w) {
        Expr so_far = call.load(sum), here = fold(Op::Popcount, {call.load(words_, {w})});
        call.emit(Store{before, {w}, so_far});
        call.emit(Store{sum, {}, so_far + cast(i32, here)});
      });
      call.emit(Store{totals, {segment}, cast(i64, call.load(sum))});
    });
    Memory starts = temporary("kept_before_segment", i64, segments + 1);
    loop(segments + 1, grid_loop, [&](const Expr &segment) {
      detail::ReduceLoop sum(call, Reduce::Sum, {index_constant(0), segment, Loop::Serial});
      Expr start = sum.close(call.load(totals, {sum.index()}));
      call.emit(Store{starts, {segment}, start});
    });
    Expr kept = call.load(starts, {segments});
    check_room(kept);

    loop(count, spread(Loop::Parallel), [&](const Expr &w) {
      Expr start = call.load(starts, {w >> shift}), within = call.load(before, {w});
      unpack(call.load(words_, {w}), span_.begin + w * word_bits, start + cast(i64, within));
    });
    return kept;
  }

  /// The trip count is a constant, so that the cost of the loop around this one can be estimated.
  void unpack(const Expr &word, const Expr &first_index, const Expr &start) {
    Memory rest = cell("rest", word);
    loop(index_constant(word_bits), Loop::Serial, [&](const Expr &k) {
      Expr bits = call.load(rest);
      call.emit(If{eq(bits, 0), {Stmt(Break(), call.location())}});
      put(start + k, first_index + cast(i64, fold(Op::Ctz, {bits})));
      call.emit(Store{rest, {}, bits & (bits - 1)});
    });
  }

  void put(const Expr &at, const Expr &index) const {
    call.emit(Store{out_, {at}, cast(out_.type().element, index)});
  }

  void check_room(const Expr &needed) const {
    Linear spare = Linear::difference(room_, span_.end - span_.begin);
    if (spare.terms.empty() && spare.constant >= 0) return;
    call.emit(Require{le(needed, room_),
                      concat("compact keeps more indices than ", quote(out_.name()), " holds")});
  }

  void check_index_type() const {
    DType type = out_.type().element;
    if (type == i64) return;
    auto highest = int64_t(std::min<Bits>(highest_bits(type), INT64_MAX));
    Expr fits = le(int64_t(lowest_bits(type)), span_.begin) & le(span_.end - 1, highest);
    call.emit(Require{fits | le(span_.end, span_.begin),
                      concat("the indices of this compact do not all fit ", quote(out_.name()),
                             ", which is ", type)});
  }

  Memory cell(const std::string &name, const Expr &initial) const {
    Memory memory = make_memory(name, initial.type(), 0);
    call.declare_cell(memory, initial);
    return memory;
  }

  Memory temporary(const std::string &name, DType type, const Expr &length) const {
    Memory memory = make_memory(name, type, 1);
    call.emit(Allocate{memory, Scope::Global, {length}});
    return memory;
  }

  /// Gives the loop without its body, whose region is left open.
  For open_loop(const Expr &begin, const Expr &end, Loop kind) const {
    For node{make_variable("i", i64), begin, end, index_constant(1), kind};
    call.open_region(kind, {node.variable});
    return node;
  }

  template <class Action>
  void loop(const Expr &begin, const Expr &end, Loop kind, const Action &emit_body) const {
    For node = open_loop(begin, end, kind);
    emit_body(node.variable);
    call.close_as_body(std::move(node));
  }

  template <class Action> void loop(const Expr &end, Loop kind, const Action &emit_body) const {
    loop(index_constant(0), end, kind, emit_body);
  }

  detail::Span span_;
  Memory out_;
  Expr room_; ///< The length of `out_`.
  Expr trips_;
  For loop_;     ///< The outermost loop around the user's part.
  Memory count_; ///< Only in order.
  Memory words_; ///< Only in words, as is `word_loop_`, which gathers the bits of one word.
  std::optional<detail::ReduceLoop> word_loop_;
};

} // namespace

detail::Construct detail::BuilderCore::begin_compact(const Operand &begin, const Operand &end,
                                                     Loop kind, const Buffer &out) {
  Call call(state_, begin.site());
  Span span = span_of(call, begin, end, kind);
  const BufferState &array = out.use(call);
  check_writable(call, array);
  reach(call, array);
  if (DType type = array.memory.type().element; array.memory.rank() != 1 || !is_integer(type))
    call.fail("compact writes to integers of rank 1, but ", quote(array.memory.name()), " is ",
              type, " of rank ", array.memory.rank());
  return open<OpenCompact>(call, std::move(span), array);
}

} // namespace heddle
