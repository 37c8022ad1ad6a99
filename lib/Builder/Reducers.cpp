#include "Builder/Reducers.h"

#include "Builder/Launch.h"
#include "Builder/NarrowTotals.h"
#include "IR/DeadCode.h"
#include "IR/Effects.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"

namespace heddle {
namespace {

using detail::Call;
using detail::Span;

template <class Action>
ir::Block loop_body(const Call &call, const ir::Expr &index, Loop kind, const Action &emit_term) {
  return call.state().nest(call.location(), kind, [&] {
    call.state().innermost()->counters = {index};
    emit_term();
    refuse_open_launch(call, "the term of the reduce");
  });
}

Span span_of(Call &call, const Operand &begin, const Operand &end, Loop kind) {
  return {as_index(call, begin, "a loop bound"), as_index(call, end, "a loop bound"),
          checked(call, kind)};
}

/// The totals to which the combiner gives the sum of the total and its term, directly or by
/// way of variables.
std::unordered_set<ir::Memory> added_totals(const ir::Accumulate &loop) {
  std::unordered_map<ir::Memory, ir::Expr> held;    // by a cell, where that is known
  std::unordered_map<ir::Expr, ir::Expr> forwarded; // by the variable of a load
  std::unordered_map<ir::Expr, ir::Memory> sources; // the same
  auto resolved = [&](const ir::Expr &e) { return forwarded.contains(e) ? forwarded[e] : e; };
  for (const ir::Stmt &stmt : loop.combine) {
    if (const auto *load = stmt.as<ir::Load>()) {
      sources[load->variable] = load->memory;
      if (held.contains(load->memory)) forwarded[load->variable] = held[load->memory];
    }
    ir::for_each_access(ir::Block{stmt}, [&](const ir::Access &access) {
      if (access.writes()) held.erase(access.memory);
    });
    if (const auto *store = stmt.as<ir::Store>(); store && store->indices.empty())
      held[store->memory] = resolved(store->value);
  }

  std::unordered_set<ir::Memory> sums;
  for (size_t i = 0; i < loop.totals.size(); ++i) {
    const ir::Expr &result = held.at(loop.totals[i]);
    if (result.is(ir::Op::Add) &&
        std::ranges::is_permutation(
            std::array{sources[resolved(result[0])], sources[resolved(result[1])]},
            std::array{loop.totals[i], loop.terms[i]}))
      sums.insert(loop.totals[i]);
  }
  return sums;
}

/// Makes a built-in reduction of each float that the combiner only adds to its own term. That sum
/// is then as accurate and as fast as Reduce::Sum, and fuses a product. Gives their totals.
std::unordered_set<ir::Memory> take_out_float_sums(ir::Accumulate &loop,
                                                   std::unordered_set<ir::Memory> sums) {
  std::erase_if(sums, [](const ir::Memory &total) { return !is_float(total.type().element); });
  auto the_rest = [&] {
    ir::Block rest = loop.combine;
    std::erase_if(rest, [&](const ir::Stmt &stmt) {
      return stmt.as<ir::Store>() && sums.contains(stmt.get<ir::Store>().memory);
    });
    return ir::drop_dead_code(rest);
  };

  // The rest of the combiner may need a sum, as Welford's needs its count.
  std::vector<ir::Memory> used = ir::free_symbols(the_rest()).memories, totals, terms;
  std::unordered_set<ir::Memory> is_used(used.begin(), used.end());
  for (size_t i = 0; i < loop.totals.size(); ++i) {
    if (is_used.contains(loop.totals[i]) || is_used.contains(loop.terms[i])) {
      sums.erase(loop.totals[i]);
      totals.push_back(loop.totals[i]);
      terms.push_back(loop.terms[i]);
    } else {
      loop.reductions.push_back({ir::Op::Add, loop.totals[i]});
    }
  }
  loop.combine = the_rest();
  loop.totals = std::move(totals);
  loop.terms = std::move(terms);
  return sums;
}

} // namespace

ir::Expr Span::count() const { return ir::trip_count(begin, end, ir::index_constant(1)); }

Loop detail::checked(const Call &call, Loop kind) {
  if (ir::without(kind, Loop::Parallel | Loop::Vectorize | Loop::Unroll) != Loop::Serial)
    call.fail(unsigned(kind), " is not a Loop");
  return kind;
}

ir::Exprs detail::read_all(Call &call, const Values &values) {
  ir::Exprs exprs;
  for (const Value &value : values) exprs.push_back(call.read(value));
  return exprs;
}

Values detail::results_of(const Call &call, const ir::Exprs &exprs) {
  Values values;
  for (const ir::Expr &e : exprs) values.push_back(call.result(e));
  return values;
}

detail::ReducerCells::ReducerCells(Call &call, const Reducer &reducer)
    : call_(call), reducer_(reducer) {
  if (reducer.identity.empty()) call.fail("this Reducer has no identity");
  if (!reducer.combine) call.fail("this Reducer's combine is an empty std::function");
  for (const ir::Expr &given : read_all(call, reducer.identity)) {
    types_.push_back(given.dtype());
    ir::Expr identity = accumulated(given);
    call.declare_cell(totals.emplace_back(ir::make_memory("total", identity.type(), 0)), identity);
    call.declare_cell(terms.emplace_back(ir::make_memory("term", identity.type(), 0)));
  }
}

ir::Exprs detail::ReducerCells::converted(ir::Exprs values, std::string_view what) const {
  if (values.size() != totals.size())
    call_.fail("the Reducer's identity has ", totals.size(),
               totals.size() == 1 ? " value" : " values", ", but ", what, " has ", values.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = convert(call_, {values[i]}, totals[i].type().element);
  return values;
}

void detail::ReducerCells::store(const std::vector<ir::Memory> &cells,
                                 const ir::Exprs &values) const {
  for (size_t i = 0; i < cells.size(); ++i) call_.emit(ir::Store{cells[i], {}, values[i]});
}

ir::Exprs detail::ReducerCells::load(const std::vector<ir::Memory> &cells) const {
  ir::Exprs values;
  for (const ir::Memory &cell : cells) values.push_back(call_.load(cell));
  return values;
}

ir::Exprs detail::ReducerCells::results() const {
  ir::Exprs values = load(totals);
  for (size_t i = 0; i < values.size(); ++i) values[i] = ir::cast(types_[i], values[i]);
  return values;
}

ir::Block detail::ReducerCells::combine() const {
  return call_.state().nest(call_.location(), {}, [&] {
    Values left = results_of(call_, load(totals)), right = results_of(call_, load(terms));
    ir::Exprs combined = read_all(call_, reducer_.combine(left, right));
    refuse_open_launch(call_, "the combiner of the reduce");
    if (std::optional<Location> effect = ir::first_effect(call_.state().innermost()->block, {}))
      fail(*effect, "the combiner of the reduction at ", call_.location(),
           " must only compute a result: it runs in any order, and any number of times");
    store(totals, converted(combined, "the result of its combine"));
  });
}

ir::Expr detail::emit_reduction(Call &call, Reduce how, const Span &span,
                                const std::function<ir::Expr(const ir::Expr &)> &term) {
  Combiner combiner = combiner_for(call, how);
  // The cell takes the term's type, so it is declared only once the body has been built.
  ir::Memory cell;
  ir::Expr index = ir::make_variable("i", i64), value;
  ir::Block body = loop_body(call, index, span.kind, [&] {
    value = accumulated(term(index));
    check_accepts(call, combiner.op, value.dtype(), combiner.spelling);
    cell = ir::make_memory("total", value.type(), 0);
    call.emit(ir::Store{cell, {}, operate(call, combiner.op, {{call.load(cell)}, {value}})});
  });
  DType type = cell.type().element;
  call.declare_cell(cell, ir::make_constant(type, ir::identity_of(combiner.op, type)));
  call.emit(ir::For{index,
                    span.begin,
                    span.end,
                    ir::index_constant(1),
                    span.kind,
                    {{combiner.op, cell}},
                    std::move(body)});
  ir::Expr total = call.load(cell);
  note_total(call, total, combiner, value, span.count(), cell);
  return total;
}

ir::Exprs detail::emit_reduction(Call &call, const Reducer &reducer, const Span &span,
                                 const std::function<ir::Exprs(const ir::Expr &)> &terms) {
  ReducerCells cells(call, reducer);
  ir::Accumulate loop{ir::make_variable("i", i64),          span.begin,   span.end,
                      ir::without(span.kind, Loop::Unroll), cells.totals, cells.terms};
  loop.combine = cells.combine();
  std::unordered_set<ir::Memory> added = added_totals(loop),
                                 sums = take_out_float_sums(loop, added);
  ir::Exprs values;
  loop.body = loop_body(call, loop.variable, span.kind, [&] {
    values = cells.converted(terms(loop.variable), "its term");
    for (size_t i = 0; i < values.size(); ++i)
      if (const ir::Memory &total = cells.totals[i]; sums.contains(total))
        call.emit(ir::Store{total, {}, call.load(total) + shallow(call, values[i])});
      else
        call.emit(ir::Store{cells.terms[i], {}, values[i]});
  });
  if (ir::is_independent(span.kind) && !loop.totals.empty()) {
    call.emit(std::move(loop));
  } else {
    ir::For serial = in_order(loop);
    serial.kind = span.kind;
    call.emit(std::move(serial));
  }
  ir::Exprs results = cells.results();
  for (size_t i = 0; i < results.size(); ++i)
    if (added.contains(cells.totals[i]) && bits(values[i].dtype()) < 32)
      note_total(call, results[i], combiner_for(call, Reduce::Sum), values[i], span.count());
  return results;
}

Value IRBuilder::reduce(Reduce how, Operand begin, Operand end, Loop kind, const LoopTerm &term) {
  Call call(*state_, begin.site());
  DType type = boolean;
  ir::Expr total =
      emit_reduction(call, how, span_of(call, begin, end, kind), [&](const ir::Expr &index) {
        ir::Expr value = call.read(callable(call, term)(call.result(index))).expr;
        type = value.dtype();
        return value;
      });
  return call.result(ir::cast(type, total));
}

Values IRBuilder::reduce(const Reducer &reducer, Operand begin, Operand end, Loop kind,
                         const std::function<Values(Value)> &terms) {
  Call call(*state_, begin.site());
  auto read_terms = [&](const ir::Expr &index) {
    return read_all(call, callable(call, terms)(call.result(index)));
  };
  return results_of(call,
                    emit_reduction(call, reducer, span_of(call, begin, end, kind), read_terms));
}

} // namespace heddle
