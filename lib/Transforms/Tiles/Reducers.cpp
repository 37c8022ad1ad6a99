// The terms are cut into parts by the kernel, their count and the chip alone, so the result does
// not depend on the number of threads. No part is empty, so the combiner never gets two identities.
#include "Transforms/Tiles/Reducers.h"

#include "IR/Loops.h"
#include "IR/Rewrite.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"
#include "Target/Chip.h"
#include "Transforms/Cpu/Vectorize/Plan.h"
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

class Parts {
public:
  Parts(Writer &out, const Accumulate &loop)
      : out_(out), loop_(loop), identity_(load(loop.totals)),
        count_(
            out.let("count", cast(i64, min(trip_count(loop.begin, loop.end, one_), INT64_MAX)))) {}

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
    count_to(chunks, Loop::Serial,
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
      over_terms("row", first, min(last, whole), one_, Loop::Serial,
                 [&](const Expr &row) { add_term(totals, row * lanes_ + lane); });
      out_.when(lt(whole, last) & lt(lane, count_ % lanes_),
                [&] { add_term(totals, whole * lanes_ + lane); });
      store(parts, load(totals), {lane});
    });

    Expr filled = out_.let("filled", min(count_ - first * lanes_, lanes_));
    count_to(index_constant(std::countr_zero(unsigned(lanes_))),
             is_constant(filled) ? Loop::Unroll : Loop::Serial, [&](const Expr &step) {
               Expr half = index_constant(lanes_ / 2) >> step;
               count_to(min(half, filled - half), Loop::Vectorize, [&](const Expr &lane) {
                 Cells totals = cells(load(parts, {lane}));
                 combine(totals, load(parts, {lane + half}));
                 store(parts, load(totals), {lane});
               });
             });
    return load(parts, {zero_});
  }

  void add_term(const Cells &totals, const Expr &place) {
    Substitution own = with_cells(loop_, totals, cells(identity_));
    own.exprs.emplace_back(loop_.variable, out_.let(loop_.variable.name(), loop_.begin + place));
    out_.iteration(clone(in_order(loop_).body, own));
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
  Exprs identity_;
  Expr count_;
  int lanes_ = 1;
};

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
    Parts parts(out, loop);
    is_gpu ? parts.emit_for_gpu() : parts.emit_for_cpu(target_);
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
