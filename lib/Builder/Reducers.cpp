#include "Builder/Reducers.h"

#include "Builder/BuilderCore.h"
#include "Builder/NarrowTotals.h"
#include "IR/DeadCode.h"
#include "IR/Effects.h"
#include "IR/Evaluate.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Tiles.h"
#include "IR/Walk.h"

#include <algorithm>

namespace heddle::detail {
namespace {

/// Finds the totals that the combiner sets to `total + term`, directly or through variables.
std::unordered_set<ir::Memory> added_totals(const ir::Accumulate &loop) {
  std::unordered_map<ir::Memory, ir::Expr> held;    // A cell's value, where that is known.
  std::unordered_map<ir::Expr, ir::Expr> forwarded; // A load's value, where that is known.
  std::unordered_map<ir::Expr, ir::Memory> sources; // The memory that a load reads.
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

/// Turns each float total in `sums` into a built-in reduction, and gives those that it turned. Such
/// a sum is as accurate and as fast as Reduce::Sum, and can fuse with a product in its term.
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

constexpr std::string_view term_name = "the term of the reduce";

class OpenReduce final : public OpenConstruct {
public:
  OpenReduce(const Call &begun_by, Reduce how, Span span)
      : OpenConstruct(begun_by, "reduce", term), loop_(call, how, std::move(span)) {
    arguments = {loop_.index()};
  }

  ir::Exprs end() override { return {ir::cast(yielded[0].dtype(), loop_.close(yielded[0].expr))}; }

private:
  static constexpr Part term[] = {{term_name, Part::Yield::One}};
  ReduceLoop loop_;
};

class OpenCustomReduce final : public OpenConstruct {
public:
  OpenCustomReduce(const Call &begun_by, const Values &identity, Span span)
      : OpenConstruct(begun_by, "reduce", combiner_and_terms),
        loop_(call, identity, std::move(span)) {
    arguments = loop_.open_combiner();
  }

  void next() override { arguments = {loop_.open_body(yielded_exprs())}; }
  ir::Exprs end() override { return loop_.close(yielded_exprs()); }

private:
  static constexpr Part combiner_and_terms[] = {combiner_part[0],
                                                {term_name, Part::Yield::Several}};
  ReducerLoop loop_;
};

} // namespace

ir::Expr Span::count() const { return ir::trip_count(begin, end, ir::index_constant(1)); }

Loop checked(const Call &call, Loop kind) {
  if (ir::without(kind, Loop::Parallel | Loop::Vectorize | Loop::Unroll) != Loop::Serial)
    call.fail(unsigned(kind), " is not a Loop");
  return kind;
}

Span span_of(Call &call, const Operand &begin, const Operand &end, Loop kind) {
  return {as_index(call, begin, "a loop bound"), as_index(call, end, "a loop bound"),
          checked(call, kind)};
}

ReduceLoop::ReduceLoop(const Call &call, Reduce how, Span span)
    : call_(call), combiner_(combiner_for(call, how)), span_(std::move(span)),
      index_(ir::make_variable("i", i64)) {
  call.open_region(span_.kind, {index_});
}

ir::Expr ReduceLoop::close(const ir::Expr &term) {
  ir::Expr value = accumulated(term);
  ir::Op op = combiner_.op;
  DType type = value.dtype();
  check_accepts(call_, op, type, combiner_.spelling);
  // The cell takes the term's type, so it is declared only once the body has been built.
  ir::Memory cell = ir::make_memory("total", type, 0);
  call_.emit(ir::Store{cell, {}, operate(call_, op, {{call_.load(cell)}, {value}})});
  ir::For loop{index_, span_.begin, span_.end, ir::index_constant(1), span_.kind, {{op, cell}}};
  loop.body = call_.close_region();
  call_.declare_cell(cell, ir::make_constant(type, ir::identity_of(op, type)));
  call_.emit(std::move(loop));
  ir::Expr total = call_.load(cell);
  note_total(call_, total, combiner_, value, span_.count(), cell);
  return total;
}

ReducerCells::ReducerCells(Call &call, const Values &identities) : call_(call) {
  if (identities.empty()) call.fail("this Reducer has no identity");
  for (const ir::Expr &given : call.read(identities)) {
    types_.push_back(given.dtype());
    ir::Expr identity = accumulated(given);
    call.declare_cell(totals.emplace_back(ir::make_memory("total", identity.type(), 0)), identity);
    call.declare_cell(terms.emplace_back(ir::make_memory("term", identity.type(), 0)));
  }
}

ir::Exprs ReducerCells::converted(ir::Exprs values, std::string_view what) const {
  if (values.size() != totals.size())
    call_.fail("the Reducer's identity has ", totals.size(),
               totals.size() == 1 ? " value" : " values", ", but ", what, " has ", values.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = convert(call_, {values[i]}, totals[i].type().element);
  return values;
}

void ReducerCells::store(const std::vector<ir::Memory> &cells, const ir::Exprs &values) const {
  for (size_t i = 0; i < cells.size(); ++i) call_.emit(ir::Store{cells[i], {}, values[i]});
}

ir::Exprs ReducerCells::load(const std::vector<ir::Memory> &cells) const {
  ir::Exprs values;
  for (const ir::Memory &cell : cells) values.push_back(call_.load(cell));
  return values;
}

ir::Exprs ReducerCells::results() const {
  ir::Exprs values = load(totals);
  for (size_t i = 0; i < values.size(); ++i) values[i] = ir::cast(types_[i], values[i]);
  return values;
}

ir::Exprs ReducerCells::open_combiner() const {
  call_.open_region();
  ir::Exprs arguments = load(totals);
  for (const ir::Memory &cell : terms) arguments.push_back(call_.load(cell));
  return arguments;
}

ir::Block ReducerCells::close_combiner(ir::Exprs combined) const {
  if (std::optional<Location> effect = ir::first_effect(call_.state().innermost()->block, {}))
    fail(*effect, "the combiner of the reduction at ", call_.location(),
         " must only compute a result: it runs in any order, and any number of times");
  store(totals, converted(std::move(combined), "the result of its combine"));
  return call_.close_region();
}

ReducerLoop::ReducerLoop(Call &call, const Values &identity, Span span)
    : call_(call), span_(std::move(span)), cells_(call, identity),
      loop_{ir::make_variable("i", i64),           span_.begin,   span_.end,
            ir::without(span_.kind, Loop::Unroll), cells_.totals, cells_.terms} {}

ir::Expr ReducerLoop::open_body(ir::Exprs combined) {
  loop_.combine = cells_.close_combiner(std::move(combined));
  added_ = added_totals(loop_);
  sums_ = take_out_float_sums(loop_, added_);
  call_.open_region(span_.kind, {loop_.variable});
  return loop_.variable;
}

ir::Exprs ReducerLoop::close(ir::Exprs terms) {
  ir::Exprs values = cells_.converted(std::move(terms), "its term");
  for (size_t i = 0; i < values.size(); ++i)
    if (const ir::Memory &total = cells_.totals[i]; sums_.contains(total))
      call_.emit(ir::Store{total, {}, call_.load(total) + shallow(call_, values[i])});
    else
      call_.emit(ir::Store{cells_.terms[i], {}, values[i]});
  loop_.body = call_.close_region();
  if (ir::is_independent(span_.kind) && !loop_.totals.empty()) {
    call_.emit(std::move(loop_));
  } else {
    ir::For serial = in_order(loop_);
    serial.kind = span_.kind;
    call_.emit(std::move(serial));
  }
  ir::Exprs results = cells_.results();
  for (size_t i = 0; i < results.size(); ++i)
    if (added_.contains(cells_.totals[i]) && bits(values[i].dtype()) < 32)
      note_total(call_, results[i], combiner_for(call_, Reduce::Sum), values[i], span_.count());
  return results;
}

Construct BuilderCore::begin_reduce(Reduce how, const Operand &begin, const Operand &end,
                                    Loop kind) {
  Call call(state_, begin.site());
  return open<OpenReduce>(call, how, span_of(call, begin, end, kind));
}

Construct BuilderCore::begin_reduce(const Values &identity, const Operand &begin,
                                    const Operand &end, Loop kind) {
  Call call(state_, begin.site());
  return open<OpenCustomReduce>(call, identity, span_of(call, begin, end, kind));
}

} // namespace heddle::detail
