// The terms are cut into parts by the kernel, their count and the chip alone, so the result does
// not depend on the number of threads. No part is empty, so the combiner never gets two identities.
#include "Transforms/Tiles/Reducers.h"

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
/// A chunk's lanes take some hundred cycles to join.
constexpr int64_t least_vectors_a_chunk = 64;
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

  void emit_for_cpu(const Target &target) {
    if (has(loop_.kind, Loop::Vectorize)) {
      int64_t lanes = lanes_at_once(target);
      lanes_ = int(std::bit_ceil(Bits(std::min(constant_int(count_).value_or(lanes), lanes))));
    }
    Expr rows = out_.let("rows", pieces(count_, index_constant(lanes_)));
    if (!has(loop_.kind, Loop::Parallel))
      return out_.when(lt(0, rows), [&] { store(loop_.totals, reduce_rows(zero_, rows)); });

    Expr length = out_.let("length", max(pieces(rows, index_constant(max_chunks)),
                                         lanes_ > 1 ? least_vectors_a_chunk : 1));
    Expr chunks = out_.let("chunks", pieces(rows, length));
    Cells parts = arrays(Scope::Local, index_constant(max_chunks));
    over_terms("k", zero_, chunks, one_, Loop::Parallel, [&](const Expr &chunk) {
      Expr first = max(chunk * length, 0); // This changes nothing, but shows the sign.
      store(parts, reduce_rows(first, first + min(length, rows - first)), {chunk});
    });
    if (combine_later_) store(loop_.totals, load(parts, {zero_}));
    out_.loop("k", combine_later_ ? one_ : zero_, chunks, one_,
              [&](const Expr &chunk) { combine(loop_.totals, load(parts, {chunk})); });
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
  /// The number of lanes that the vectoriser will choose. With more parts, it would walk the terms'
  /// memory several times.
  int lanes_at_once(const Target &target) {
    For probe{make_variable("lane", i64), zero_, count_, one_, Loop::Vectorize, loop_.reductions};
    probe.body = out_.build([&] {
      Cells totals = cells(identity_);
      out_.loop("row", zero_, count_, one_,
                [&](const Expr &row) { add_term(totals, row + probe.variable); });
    });
    return plan_lanes(probe, Uniformity(probe), target).lanes;
  }

  /// The total of some rows of `lanes_` terms. Only the last of all may be short.
  Exprs reduce_rows(const Expr &first, const Expr &last) {
    if (lanes_ == 1) {
      Cells totals = cells(identity_);
      over_terms("place", first, last, one_, Loop::Serial,
                 [&](const Expr &place) { add_term(totals, place); });
      return load(totals);
    }
    Cells parts = arrays(Scope::Local, index_constant(lanes_));
    Expr whole = count_ / lanes_;
    over_terms("k", zero_, index_constant(lanes_), one_, Loop::Vectorize, [&](const Expr &lane) {
      Cells totals = cells(identity_);
      Expr next = first, has_short_row = lt(whole, last);
      if (combine_later_) {
        Expr place = first * lanes_ + lane;
        out_.when(lt(place, count_), [&] { compute_term(totals, place); });
        next = first + 1;
        has_short_row = has_short_row & lt(first, whole);
      }
      over_terms("row", next, min(last, whole), one_, Loop::Serial,
                 [&](const Expr &row) { add_term(totals, row * lanes_ + lane); });
      out_.when(has_short_row & lt(lane, count_ % lanes_),
                [&] { add_term(totals, whole * lanes_ + lane); });
      store(parts, load(totals), {lane});
    });

    Expr filled = out_.let("filled", min(count_ - first * lanes_, lanes_));
    if (combine_later_ && !is_constant(filled)) {
      // Without masks, each step's loads are forwarded from the stores of the step before.
      out_.when(eq(filled, lanes_), [&] { join_lanes(parts, index_constant(lanes_)); });
      out_.when(lt(filled, lanes_), [&] { join_lanes(parts, filled); });
    } else {
      join_lanes(parts, filled);
    }
    return load(parts, {zero_});
  }

  /// Leaves the total of the first `filled` parts in the first.
  void join_lanes(const Cells &parts, const Expr &filled) {
    count_to(index_constant(std::countr_zero(unsigned(lanes_))),
             is_constant(filled) ? Loop::Unroll : Loop::Serial, [&](const Expr &step) {
               Expr half = index_constant(lanes_ / 2) >> step;
               count_to(min(half, filled - half), Loop::Vectorize, [&](const Expr &lane) {
                 Cells totals = cells(load(parts, {lane}));
                 combine(totals, load(parts, {lane + half}));
                 store(parts, load(totals), {lane});
               });
             });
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

  void count_to(const Expr &end, Loop kind, const std::function<void(const Expr &)> &body) {
    out_.loop("k", zero_, end, one_, body, kind);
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
    loop.body = rewrite(loop.body);
    loop.combine = rewrite(loop.combine);
    bool is_gpu = Chip::of(target_).is_gpu();
    if (is_gpu && is_nested) return emit(in_order(loop));
    Scoped code;
    Writer out(code.body, location(), ranges_);
    // A float sum beside the totals would pass more roundings than its bound allows.
    bool may_segment = !is_gpu && has(loop.kind, Loop::Vectorize) && loop.reductions.empty() &&
                       ranges_.of(count_terms(loop)).high > 1;
    if (std::optional<size_t> position =
            may_segment ? find_position(loop, ranges_) : std::nullopt) {
      reduce_in_segments(out, loop, *position, out.let("count", count_terms(loop)), target_);
    } else {
      Parts parts(out, loop);
      is_gpu ? parts.emit_for_gpu() : parts.emit_for_cpu(target_);
    }
    emit(std::move(code));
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
