// The terms are cut into parts by the kernel, their count and the chip alone, so the result does
// not depend on the number of threads. No part is empty, so the combiner never gets two identities.
#include "Transforms/Tiles/Reducers.h"

#include "Analysis/Cost.h"
#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
#include "Transforms/Tiles/Positions.h"
#include "Transforms/Writer.h"

#include <utility>

namespace heddle::ir {
namespace {

using Cells = std::vector<Memory>;

constexpr int64_t max_chunks = 256;
/// A chunk's lanes take some hundred cycles to join, which must be a small part of its work.
constexpr int64_t least_vectors_a_chunk = 64, least_chunk_cost = 4096;
/// From this many terms on, lanes gain more than it costs to join them.
constexpr int least_vector_terms = 8;
constexpr int64_t gpu_parts = 1 << 16, gpu_joiners = 256;

Expr pieces(const Expr &count, const Expr &size) {
  return select(lt(0, count), (count - 1) / size + 1, index_constant(0));
}

Expr count_terms(const Accumulate &loop) {
  return cast(i64, min(trip_count(loop.begin, loop.end, index_constant(1)), INT64_MAX));
}

class Parts {
public:
  /// With `combine_later`, which is a Segment's, the totals start from a term and not from the
  /// identity. There must then be a term.
  Parts(Writer &out, const Accumulate &loop, const Block *combine_later = nullptr)
      : out_(out), loop_(loop), combine_later_(combine_later), identity_(load(loop.totals)),
        count_(out.let("count", count_terms(loop))) {}

  /// The count picks among scalar code, a short vector and the widest. Each has at least one whole
  /// row. A long term has only the widest, and is emitted once.
  void emit_for_cpu(const Target &target) {
    bool is_parallel = has(loop_.kind, Loop::Parallel);
    if (!has(loop_.kind, Loop::Vectorize))
      return out_.when(lt(0, count_), [&] { reduce_all(1, is_parallel); });

    LanePlan plan = plan_for(target);
    // Totals that start from a term need one in every lane.
    is_ragged_ = !combine_later_ && is_long_body(loop_.body);
    if (is_ragged_) return out_.when(lt(0, count_), [&] { reduce_all(plan.lanes, is_parallel); });
    int narrow = std::min(plan.tail_lanes, least_vector_terms);
    if (std::optional<int64_t> count = constant_int(count_); count && *count < narrow)
      narrow = int(std::bit_floor(Bits(std::max<int64_t>(*count, 1))));
    auto reduce_if = [&](const Expr &condition, int lanes, bool in_chunks) {
      if (constant_int(condition) != 0) out_.when(condition, [&] { reduce_all(lanes, in_chunks); });
    };
    if (narrow > 1) reduce_if(lt(0, count_) & lt(count_, narrow), 1, false);
    if (narrow < plan.lanes) reduce_if(le(narrow, count_) & lt(count_, plan.lanes), narrow, false);
    reduce_if(le(plan.lanes, count_), plan.lanes, is_parallel);
  }

  void emit_for_gpu() {
    Expr threads = out_.let("parts", min(count_, gpu_parts));
    Cells parts = arrays(Scope::Global, threads), results = arrays(Scope::Global, one_);
    over_terms("k", zero_, threads, one_, Loop::Parallel, [&](const Expr &part) {
      Cells totals = cells(identity_);
      over_terms("place", part, count_, threads, Loop::Serial,
                 [&](const Expr &place) { add_term(totals, place); });
      store(parts, load(totals), {part});
    });

    Launch launch = make_launch();
    launch.extents[size_t(Axis::ThreadX)] = index_constant(gpu_joiners);
    launch.body = {Stmt(
        ForEach{.body = out_.build([&] {
          Accumulate join{make_variable("part", i64), zero_,           threads, Loop::Vectorize,
                          cells(identity_),           cells(identity_)};
          join.body = out_.build([&] { store(join.terms, load(parts, {join.variable})); });
          join.combine = clone(loop_.combine, with_cells(loop_, join.totals, join.terms));
          out_.emit(join);
          store(results, load(join.totals), {zero_});
        })},
        out_.location())};
    out_.emit(std::move(launch));
    store(loop_.totals, load(results, {zero_}));
  }

private:
  void reduce_all(int lanes, bool in_chunks) {
    lanes_ = lanes;
    Expr rows = out_.let("rows", is_ragged_ ? pieces(count_, index_constant(lanes_))
                                            : max(count_, 0) / lanes_);
    if (!in_chunks) return store(loop_.totals, reduce_rows(zero_, rows, rows));

    int64_t row_cost = cost_of(loop_.body) + cost_of(loop_.combine) + 1;
    int64_t least = lanes_ > 1 ? std::max(least_vectors_a_chunk, least_chunk_cost / row_cost) : 1;
    Expr length = out_.let("length", max(pieces(rows, index_constant(max_chunks)), least));
    Expr chunks = out_.let("chunks", pieces(rows, length));
    Cells parts = arrays(Scope::Local, index_constant(max_chunks));
    over_terms("k", zero_, chunks, one_, Loop::Parallel, [&](const Expr &chunk) {
      Expr first = max(chunk * length, 0); // This changes nothing, but shows the sign.
      store(parts, reduce_rows(first, first + min(length, rows - first), rows), {chunk});
    });
    if (combine_later_) store(loop_.totals, load(parts, {zero_}));
    out_.loop("k", combine_later_ ? one_ : zero_, chunks, one_,
              [&](const Expr &chunk) { combine(loop_.totals, load(parts, {chunk})); });
  }

  /// The lanes that the vectoriser will choose. With more parts, it would walk the terms' memory
  /// several times.
  LanePlan plan_for(const Target &target) {
    For probe{make_variable("lane", i64), zero_, count_, one_, Loop::Vectorize, loop_.reductions};
    probe.body = out_.build([&] {
      Cells totals = cells(identity_);
      out_.loop("row", zero_, count_, one_,
                [&](const Expr &row) { add_term(totals, row + probe.variable); });
    });
    return plan_lanes(probe, Uniformity(probe), target);
  }

  /// The total of some of the `rows` whole rows of `lanes_` terms. With the last come the terms
  /// that are left over.
  Exprs reduce_rows(const Expr &first, const Expr &last, const Expr &rows) {
    auto reduce_lane = [&](const Expr &lane) {
      Cells totals = cells(identity_);
      if (combine_later_) compute_term(totals, first * lanes_ + lane);
      // The min changes nothing, but shows that no place overflows.
      over_terms("row", combine_later_ ? first + 1 : first, min(last, rows), one_, Loop::Serial,
                 [&](const Expr &row) {
                   Expr place = row * lanes_ + lane;
                   if_there_is(place, [&] { add_term(totals, place); });
                 });
      if (lanes_ > 1 && !is_ragged_)
        out_.when(eq(last, rows) & lt(lane, max(count_, 0) % lanes_),
                  [&] { add_term(totals, rows * lanes_ + lane); });
      return load(totals);
    };
    if (lanes_ == 1) return reduce_lane(zero_);

    Cells parts = arrays(Scope::Local, index_constant(lanes_));
    over_terms("k", zero_, index_constant(lanes_), one_, Loop::Vectorize,
               [&](const Expr &lane) { store(parts, reduce_lane(lane), {lane}); });
    for (int half = lanes_ / 2; half > 0; half /= 2)
      out_.loop(
          "k", zero_, index_constant(half), one_,
          [&](const Expr &lane) {
            if_there_is(first * lanes_ + lane + half, [&] {
              Cells totals = cells(load(parts, {lane}));
              combine(totals, load(parts, {lane + half}));
              store(parts, load(totals), {lane});
            });
          },
          half > 1 ? Loop::Vectorize : Loop::Serial);
    return load(parts, {zero_});
  }

  void if_there_is(const Expr &place, const Emitter::Body &body) {
    is_ragged_ ? out_.when(lt(place, count_), body) : body();
  }

  void add_term(const Cells &totals, const Expr &place) {
    Accumulate step = loop_;
    if (combine_later_) step.combine = *combine_later_;
    run_at(place, in_order(step).body, with_cells(loop_, totals, cells(identity_)));
  }

  void compute_term(const Cells &terms, const Expr &place) {
    run_at(place, loop_.body, with_cells(loop_, loop_.totals, terms));
  }

  void run_at(const Expr &place, const Block &body, Substitution own) {
    own.exprs.emplace_back(loop_.variable, out_.let(loop_.variable.name(), loop_.begin + place));
    out_.iteration(clone(body, own));
  }

  void combine(const Cells &totals, const Exprs &terms) {
    out_.emit(clone(loop_.combine, with_cells(loop_, totals, cells(terms))));
  }

  /// A loop around `add_term`. It names the built-in reductions, which later passes deal out.
  void over_terms(const std::string &name, const Expr &begin, const Expr &end, const Expr &step,
                  Loop kind, const std::function<void(const Expr &)> &body) {
    out_.loop(name, begin, end, step, body, kind, loop_.reductions);
  }

  Cells cells(const Exprs &initial) {
    Cells made;
    for (const Expr &value : initial) made.push_back(out_.emit_cell("part", value));
    return made;
  }

  Cells arrays(Scope scope, const Expr &length) {
    Cells made;
    for (const Memory &total : loop_.totals)
      out_.emit(
          Allocate{made.emplace_back(make_memory("parts", total.type(), 1)), scope, {length}});
    return made;
  }

  Exprs load(const Cells &memories, const Exprs &indices = {}) {
    Exprs values;
    for (const Memory &memory : memories) values.push_back(out_.emit_load(memory, indices));
    return values;
  }

  void store(const Cells &memories, const Exprs &values, const Exprs &indices = {}) {
    for (size_t i = 0; i < memories.size(); ++i) out_.emit(Store{memories[i], indices, values[i]});
  }

  const Expr zero_ = index_constant(0), one_ = index_constant(1);
  Writer &out_;
  const Accumulate &loop_;
  const Block *combine_later_;
  Exprs identity_;
  Expr count_;
  int lanes_ = 1;
  bool is_ragged_ = false; ///< The last row may lack some of its terms.
};

/// Reduces in segments that are short enough for positions of 32 bits. Each lane meets its terms in
/// order, so it need not compare their positions either.
void reduce_in_segments(Writer &out, const Accumulate &loop, size_t position, const Expr &count,
                        const Target &target) {
  constexpr int64_t longest = 1 << 30;
  auto reduce = [&](const Expr &skipped, const Expr &length) {
    Expr first = out.let("first", loop.begin + skipped);
    Segment segment = make_segment(loop, position, first, out.let("length", length));
    const Cells &totals = segment.loop.totals;
    for (const Memory &total : totals) {
      out.emit(Allocate{total, Scope::Local});
      out.emit(Store{total, {}, int_constant(total.type(), 0)});
    }
    Parts(out, segment.loop, &segment.combine_later).emit_for_cpu(target);
    Cells terms;
    for (size_t i = 0; i < totals.size(); ++i) {
      Expr total = out.emit_load(totals[i]);
      if (i == position) total = cast(loop.totals[i].type().element, first + cast(i64, total));
      terms.push_back(out.emit_cell("term", total));
    }
    out.emit(clone(loop.combine, with_cells(loop, loop.totals, terms)));
  };
  Expr zero = index_constant(0);
  if (out.ranges.of(count).high <= longest)
    return out.when(lt(0, count), [&] { reduce(zero, count); });
  out.loop("skipped", zero, count, index_constant(longest),
           [&](const Expr &skipped) { reduce(skipped, min(count - skipped, longest)); });
}

class ReducerLowerer final : public Rewriter {
public:
  ReducerLowerer(const Function &function, const Target &target)
      : ranges_(function), target_(target) {}

private:
  void visit(const Stmt &stmt) override {
    if (stmt.as<ForEach>()) return emit(stmt);
    bool is_nested = is_nested_;
    is_nested_ |= stmt.as<Launch>() || stmt.as<Accumulate>() ||
                  (stmt.as<For>() && is_independent(stmt.get<For>().kind));
    if (stmt.as<Accumulate>())
      lower(stmt.get<Accumulate>(), is_nested);
    else
      Rewriter::visit(stmt);
    is_nested_ = is_nested;
  }

  void lower(Accumulate loop, bool is_nested) {
    bool is_gpu = Chip::of(target_).is_gpu();
    // The term is copied for each width, so only the innermost of a nest may have lanes.
    if (!is_gpu && any_stmt(loop.body, [&](const Stmt &inner) { return fills_lanes(inner); }))
      loop.kind = without(loop.kind, Loop::Vectorize);
    // Lanes call the host one after another, so they would only keep the calls from threads.
    if (has(loop.kind, Loop::Parallel) && any_stmt(loop.body, calls_host) && !is_gpu)
      loop.kind = without(loop.kind, Loop::Vectorize);
    loop.body = rewrite(loop.body);
    loop.combine = rewrite(loop.combine);
    if (is_gpu && is_nested) return emit(in_order(loop));
    Scoped code;
    Writer out(code.body, location(), ranges_);
    // A float sum beside the totals would pass more roundings than its bound allows.
    bool may_segment = !is_gpu && has(loop.kind, Loop::Vectorize) && loop.reductions.empty() &&
                       ranges_.of(count_terms(loop)).high > 1 && !is_long_body(loop.body);
    if (std::optional<size_t> position =
            may_segment ? find_position(loop, ranges_) : std::nullopt) {
      reduce_in_segments(out, loop, *position, out.let("count", count_terms(loop)), target_);
    } else {
      Parts parts(out, loop);
      is_gpu ? parts.emit_for_gpu() : parts.emit_for_cpu(target_);
    }
    emit(std::move(code));
  }

  bool fills_lanes(const Stmt &stmt) {
    const auto *loop = stmt.as<Accumulate>();
    return loop && has(loop->kind, Loop::Vectorize) &&
           ranges_.of(count_terms(*loop)).high >= least_vector_terms;
  }

  Ranges ranges_;
  Target target_;
  bool is_nested_ = false; ///< In what a GPU runs within one thread.
};

} // namespace

Function lower_reducers(const Function &function, const Target &target) {
  if (!any_stmt(function.body(), [](const Stmt &stmt) { return stmt.as<Accumulate>(); }))
    return function;
  return ReducerLowerer(function, target).rewrite(function);
}

} // namespace heddle::ir
