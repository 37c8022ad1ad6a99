// `compact` is expanded here into ordinary loops, so no back end has to know it.
//
// With independent iterations, the answers are first packed into 64-bit words. A prefix sum of the
// words' popcounts then gives each word's position in the output. A GPU unpacks a word in each
// thread. A CPU unpacks runs of words in order, a byte at a time.
#include "Analysis/Cost.h"
#include "Analysis/Linear.h"
#include "Builder/BufferState.h"
#include "Builder/BuilderCore.h"
#include "Builder/Reducers.h"
#include "IR/Effects.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle {
namespace {

using detail::Call;
using namespace ir;

constexpr int64_t word_bits = 64, byte_bits = 8;
/// How many words a CPU unpacks in a row.
constexpr int64_t run_words = 64;
/// With fewer indices than this in a run, it is faster to find each set bit than to look up bytes.
constexpr int64_t sparse_run = run_words;
/// How many indices a serial compact tests before it stores those that it kept. An offset in a
/// batch fits a byte.
constexpr int64_t batch_length = 256;

/// For each value of a byte, the positions of its set bits, padded with zeros to 8 entries.
const std::shared_ptr<const std::string> &bit_positions() {
  static const auto &table = *new std::shared_ptr<const std::string>([] {
    auto bytes = std::make_shared<std::string>(256 * byte_bits, '\0');
    for (int value = 0; value < 256; ++value)
      for (int bit = 0, found = 0; bit < byte_bits; ++bit)
        if (value >> bit & 1) (*bytes)[value * byte_bits + found++] = char(bit);
    return bytes;
  }());
  return table;
}

/// Built while the library loads, so that no forked child finds it half built.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const auto &loaded_bit_positions = bit_positions();

bool may_take_long(const Stmt &stmt) {
  const auto *counted = stmt.as<For>();
  if (!counted) return is_loop(stmt) || calls_host(stmt);
  constexpr uint64_t few = 64;
  return constant_trip_count(*counted).value_or(UINT64_MAX) > few ||
         any_stmt(counted->body, is_loop);
}

/// The user's part is the body of the first loop. All of it is in a scope, which frees the
/// temporaries.
class OpenCompact final : public detail::OpenConstruct {
public:
  OpenCompact(const Call &begun_by, detail::Span span, const detail::BufferState &out)
      : OpenConstruct(begun_by, "compact", test), span_(std::move(span)), out_(out.memory),
        room_(out.extents[0]) {
    call.open_region();
    // The limit keeps sums from wrapping. No bitmap that long can be allocated.
    trips_ = call.let(cast(i64, min(span_.count(), int64_t(1) << 62)));
    check_index_type();
    arguments = {is_independent(span_.kind) && !is_in_one_lane() ? open_in_words()
                                                                 : open_in_order()};
  }

  Exprs end() override {
    Expr passes = as_condition(call, yielded[0]);
    if (word_loop_ && has(span_.kind, Loop::Parallel) &&
        any_stmt(call.state().innermost()->block, may_take_long))
      passes = test_before_packing(passes, Expr(word_loop_->index()));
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
    if (!is_in_one_lane()) last_ = cell("last", index_constant(0));
    // The loop runs serially, but its body is still held to the promise of independence.
    loop_ = open_loop(span_.begin, span_.end, span_.kind);
    loop_.kind = without(span_.kind, independent_kinds);
    return loop_.variable;
  }

  Expr close_in_order(const Expr &passes) {
    auto is_out = [&](const Access &access) { return access.memory == out_; };
    const Block &body = call.state().innermost()->block;
    bool may_delay = last_ && !any_access(body, is_out);
    if (may_delay && !jumps_in(body).breaks && !effects(body).has_side_effects() &&
        constant_int(trips_).value_or(batch_length) >= batch_length)
      return close_in_batches(passes);
    if (may_delay)
      by_device([&] { append_if(passes); }, [&] { append_without_branch(passes); });
    else
      append_if(passes);
    call.close_as_body(std::move(loop_));
    return call.load(count_);
  }

  /// On a CPU each offset is stored to a small array, where the next overwrites it unless it is
  /// kept. That cannot be done in `out`, whose rest must not change.
  Expr close_in_batches(const Expr &passes) {
    Memory offsets = make_memory("offsets", u8, 1), held = make_memory("held", i64, 0);
    Expr k = make_variable("k", i64);
    by_device([&] { append_if(passes); },
              [&] {
                Expr at = call.load(held), next = call.let(at + cast(i64, passes));
                check_room(call.load(count_) + next);
                call.emit(Store{offsets, {at & (batch_length - 1)}, cast(u8, k)});
                call.emit(Store{held, {}, next});
              });
    Block body = call.close_region();
    call.emit(Allocate{offsets, Scope::Local, {index_constant(batch_length)}});
    // Otherwise clear-allocations would do this, with a remark about an array that is not the
    // user's.
    by_device([] {},
              [&] {
                loop(index_constant(batch_length), Loop::Vectorize,
                     [&](const Expr &at) { call.emit(Store{offsets, {at}, int_constant(u8, 0)}); });
              });
    loop((trips_ + (batch_length - 1)) / batch_length, Loop::Serial, [&](const Expr &batch) {
      Expr first = span_.begin + batch * batch_length;
      call.declare_cell(held, index_constant(0));
      body.insert(body.begin(), Stmt(Let{loop_.variable, first + k}, call.location()));
      call.emit(For{k,
                    index_constant(0),
                    min(trips_ - batch * batch_length, batch_length),
                    index_constant(1),
                    loop_.kind,
                    {},
                    std::move(body)});
      by_device([] {}, [&] { append_batch(offsets, call.load(held), first); });
    });
    return call.load(count_);
  }

  /// The limits never bind. They let check-bounds prove the accesses.
  void append_batch(const Memory &offsets, const Expr &kept, const Expr &first) const {
    Expr count = call.load(count_), at = call.let(min(max(count, 0), room_));
    loop(min(min(kept, room_ - at), batch_length), Loop::Vectorize,
         [&](const Expr &k) { put(at + k, first + cast(i64, call.load(offsets, {k}))); });
    call.emit(Store{count_, {}, count + kept});
  }

  void append_if(const Expr &passes) const {
    call.emit(If{passes, block([&] {
                   Expr at = call.load(count_);
                   check_room(at + 1);
                   put(at, loop_.variable);
                   call.emit(Store{count_, {}, at + 1});
                 })});
  }

  /// An index that is dropped stores the last kept one again, which leaves the rest of `out` alone.
  void append_without_branch(const Expr &passes) const {
    Expr count = call.let(call.load(count_) + cast(i64, passes)), at = count - 1;
    Expr last = call.let(select(passes, loop_.variable, call.load(last_)));
    check_room(count);
    call.emit(Store{count_, {}, count});
    call.emit(Store{last_, {}, last});
    // `at` is -1 until an index has been kept. The unsigned test also proves the store in bounds.
    Expr has_kept = lt(cast(u64, at), cast(u64, room_));
    call.emit(If{fold(Op::Likely, {has_kept}), block([&] { put(at, last); })});
  }

  /// `flag` if the user asked for it. Otherwise only a GPU spreads the loop.
  Loop spread(Loop flag) const { return has(span_.kind, flag) ? flag : grid_loop; }

  Expr open_in_words() {
    word_count_ = call.let((trips_ + (word_bits - 1)) / word_bits);
    words_ = temporary("kept", u64, word_count_);
    return open_word_loops(span_.begin);
  }

  /// Gives the index of the current bit, counted from `begin`.
  Expr open_word_loops(const Expr &begin) {
    loop_ = open_loop(index_constant(0), word_count_, spread(Loop::Parallel));
    const Expr &w = loop_.variable;
    detail::Span bits{index_constant(0), min(trips_ - w * word_bits, word_bits),
                      spread(Loop::Vectorize)};
    Expr bit = word_loop_.emplace(call, Reduce::Or, std::move(bits)).index();
    return begin + w * word_bits + bit;
  }

  /// A word is one thread's work, so a few slow tests would leave the other threads idle. This
  /// moves the test to a flat loop that stores a byte for each index. It opens the loops over words
  /// anew, and gives the stored answer.
  Expr test_before_packing(const Expr &passes, const Expr &bit) {
    Memory answers = make_memory("answers", u8, 1);
    call.emit(Store{answers, {bit}, cast(u8, passes)});
    Block test = call.close_region(), body = call.close_region();
    if (jumps_in(test).continues)
      body.emplace_back(Store{answers, {bit}, int_constant(u8, 0)}, call.location());
    body.insert(body.end(), test.begin(), test.end());
    call.emit(Allocate{answers, Scope::Global, {trips_}});
    call.emit(For{bit,
                  index_constant(0),
                  trips_,
                  index_constant(1),
                  span_.kind,
                  {},
                  clone(body, {{{loop_.variable, index_constant(0)}}})});
    return ne(call.load(answers, {open_word_loops(index_constant(0))}), 0);
  }

  Expr close_in_words(detail::ReduceLoop &bits, const Expr &passes) {
    Expr word = bits.close(select(passes, 1 << cast(u64, bits.index()), int_constant(u64, 0)));
    call.emit(Store{words_, {loop_.variable}, word});
    Expr count = loop_.end;
    call.close_as_body(std::move(loop_));

    Memory kept = cell("kept", index_constant(0));
    by_device([&] { call.emit(Store{kept, {}, unpack_each_word(count)}); },
              [&] { call.emit(Store{kept, {}, unpack_in_runs(count)}); });
    return call.load(kept);
  }

  /// This and the next take the number of words, and give the number of indices.
  Expr unpack_each_word(const Expr &count) const {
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

  Expr unpack_in_runs(const Expr &count) const {
    Expr runs = call.let((count + (run_words - 1)) / run_words);
    Memory starts = temporary("kept_before_run", i64, runs + 1);
    Memory sum = cell("sum", index_constant(0));
    loop(runs + 1, Loop::Serial, [&](const Expr &run) {
      call.emit(Store{starts, {run}, call.load(sum)});
      loop(run * run_words, min((run + 1) * run_words, count), Loop::Serial, [&](const Expr &w) {
        Expr here = count_bits(call.load(words_, {w}));
        call.emit(Store{sum, {}, call.load(sum) + here});
      });
    });
    Expr kept = call.load(sum);
    check_room(kept);
    loop(runs, spread(Loop::Parallel), [&](const Expr &run) {
      Expr start = call.load(starts, {run}), end = call.load(starts, {run + 1});
      unpack_run(run * run_words, count, start, end);
    });
    return kept;
  }

  /// Fills `out` from `start` to `end`, and stores nothing outside that range.
  void unpack_run(const Expr &first_word, const Expr &count, const Expr &start,
                  const Expr &end) const {
    Expr spills_up_to =
        call.let(select(lt(end - start, sparse_run), index_constant(-1), end - byte_bits));
    Memory position = cell("position", start);
    loop(index_constant(run_words), Loop::Serial, [&](const Expr &k) {
      Expr w = first_word + k, first_index = span_.begin + w * word_bits;
      call.emit(If{le(count, w), {Stmt(Break(), call.location())}});
      Expr word = call.load(words_, {w}), at = call.load(position), next = at + count_bits(word);
      call.emit(Store{position, {}, next});
      // The first test is enough. The others let check-bounds prove the stores.
      Expr may_spill = le(next, spills_up_to) & le(0, at) & le(at, room_ - (word_bits + byte_bits));
      call.emit(If{may_spill, block([&] { unpack_bytes(word, first_index, at); }),
                   block([&] { unpack(word, first_index, at); })});
    });
  }

  /// Stores 8 elements for each byte. So it spills up to 8 past the word's last index, which later
  /// words must overwrite.
  void unpack_bytes(const Expr &word, const Expr &first_index, const Expr &start) const {
    DType type = out_.type().element;
    Memory positions = table_of_positions();
    loop(index_constant(word_bits / byte_bits), Loop::Unroll, [&](const Expr &byte) {
      Expr shift = cast(u64, byte * byte_bits), row = cast(i64, word >> shift & 255) * byte_bits;
      Expr at = start + count_bits(word & ((1 << shift) - 1));
      Expr first = cast(type, first_index + byte * byte_bits);
      loop(index_constant(byte_bits), Loop::Vectorize, [&](const Expr &k) {
        put(at + k, first + cast(type, call.load(positions, {row + k})));
      });
    });
  }

  Memory table_of_positions() const {
    std::vector<Table> &tables = call.state().interface.tables;
    auto found = std::ranges::find(tables, bit_positions(), &Table::bytes);
    if (found != tables.end()) return found->memory;
    tables.push_back({make_memory("bit_positions", u8, 1), bit_positions(), call.location()});
    return tables.back().memory;
  }

  static Expr count_bits(const Expr &word) { return cast(i64, fold(Op::Popcount, {word})); }

  /// Neither limit ever binds. They let check-bounds prove the stores, and bound the loop's cost.
  void unpack(const Expr &word, const Expr &first_index, const Expr &start) const {
    Memory rest = cell("rest", word);
    Expr at = call.let(min(max(start, 0), room_));
    loop(min(min(count_bits(word), room_ - at), word_bits), Loop::Serial, [&](const Expr &k) {
      Expr bits = call.load(rest);
      put(at + k, first_index + cast(i64, fold(Op::Ctz, {bits})));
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

  template <class Action> Block block(const Action &emit_body) const {
    call.open_region();
    emit_body();
    return call.close_region();
  }

  template <class Gpu, class Cpu> void by_device(const Gpu &for_gpu, const Cpu &for_cpu) const {
    Expr &on_gpu = call.state().interface.on_gpu;
    if (!on_gpu) on_gpu = make_variable("gpu", boolean);
    call.emit(If{on_gpu, block(for_gpu), block(for_cpu)});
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
  Memory last_;  ///< The last index that was kept. Only in order, and not in a lane.
  // These are only for independent iterations.
  Expr word_count_;
  Memory words_;
  std::optional<detail::ReduceLoop> word_loop_; ///< It gathers the bits of one word.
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
