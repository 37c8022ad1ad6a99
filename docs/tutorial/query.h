// A small query engine: it turns a tree of expressions, known only at run time, into one kernel.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

/// As in Apache Arrow, a column that may hold NULL has a bit a row, which is 0 for NULL.
struct Column {
  std::string name;
  Tensor values;
  std::optional<Tensor> valid;
};
using Table = std::vector<Column>;

struct Expr {
  enum Kind { Name, Literal, Add, Subtract, Multiply, Less, AtMost, And, Known };

  Expr(const char *name) : kind(Name), name(name) {}
  Expr(int literal) : kind(Literal), literal(literal) {}
  Expr(Kind kind, std::vector<Expr> operands) : kind(kind), operands(std::move(operands)) {}

  Kind kind;
  std::string name;
  int64_t literal = 0;
  std::vector<Expr> operands;
};

/// SELECT sum(...), ... WHERE ... GROUP BY group, where `group` is from 0 to `groups - 1`.
struct Query {
  std::vector<Expr> sums;
  Expr where;
  Expr group = 0;
  int groups = 1;
};

/// A value of SQL. Where it is not `known` it is NULL, and `value` may be anything.
struct Datum {
  Value value, known;
};
using Row = std::function<Datum(const std::string &column)>;

/// This reads as an interpreter, but it runs once, and what it gives is code.
inline Datum evaluate(const Expr &expr, const Row &row) {
  Value yes = constant(boolean, true);
  if (expr.kind == Expr::Name) return row(expr.name);
  if (expr.kind == Expr::Literal) return {constant(i64, expr.literal), yes};
  Datum x = evaluate(expr.operands.at(0), row);
  if (expr.kind == Expr::Known) return {cast(i64, x.known), yes};

  Datum y = evaluate(expr.operands.at(1), row);
  Value both = all(x.known, y.known);
  switch (expr.kind) {
  case Expr::Add: return {x.value + y.value, both};
  case Expr::Subtract: return {x.value - y.value, both};
  case Expr::Multiply: return {x.value * y.value, both};
  case Expr::Less: return {x.value < y.value, both};
  case Expr::AtMost: return {x.value <= y.value, both};
  default: // NULL AND false is false.
    return {all(x.value, y.value), any(both, all(x.known, !x.value), all(y.known, !y.value))};
  }
}

/// Takes each column's values and bits, and then i64 totals{groups, sums}.
inline Function build_query(const Table &table, const Query &query) {
  IRBuilder b("query");
  Value n = b.size_var("n");
  std::vector<Buffer> values;
  std::vector<std::optional<Buffer>> valid(table.size());
  for (size_t c = 0; c < table.size(); ++c) {
    values.push_back(b.input(table[c].name, table[c].values.dtype(), {n}));
    if (table[c].valid) valid[c] = b.input(table[c].name + " valid", u64, {ceildiv(n, 64)});
  }
  size_t width = query.sums.size();
  Buffer totals = b.output("totals", i64, {query.groups, width});

  // With so few groups, each row can give a term to every total, most of them 0.
  Reducer add_each{Values(query.groups * width, constant(i64, 0)), [](Values x, const Values &y) {
                     for (size_t k = 0; k < x.size(); ++k) x[k] = x[k] + y[k];
                     return x;
                   }};
  Values sums = b.reduce(add_each, 0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Row row = [&](const std::string &name) -> Datum {
      for (size_t c = 0; c < table.size(); ++c)
        if (table[c].name == name)
          return {cast(i64, values[c][i]),
                  valid[c] ? ((*valid[c])[i / 64] >> (i % 64) & 1) == 1 : constant(boolean, true)};
      throw std::invalid_argument("there is no column " + name);
    };
    Datum where = evaluate(query.where, row), group = evaluate(query.group, row);
    Value is_wanted = all(where.known, where.value, group.known);

    Values addends, terms;
    for (const Expr &sum : query.sums) {
      Datum addend = evaluate(sum, row);
      addends.push_back(select(addend.known, addend.value, 0)); // A sum skips NULL.
    }
    for (int g = 0; g < query.groups; ++g)
      for (const Value &addend : addends)
        terms.push_back(select(all(is_wanted, group.value == g), addend, 0));
    return terms;
  });
  for (size_t k = 0; k < sums.size(); ++k) totals(k / width, k % width) = sums[k];
  return b.finish();
}

/// Compiles the query, and gives it its arguments, whose number is known only now.
inline BoundKernel prepare(const Table &table, const Query &query, const Tensor &totals,
                           const Device &device) {
  std::vector<Arg> args;
  for (const Column &column : table) {
    args.emplace_back(column.values);
    if (column.valid) args.emplace_back(*column.valid);
  }
  args.emplace_back(totals);
  return compile(build_query(table, query), device).bind_all(args);
}

} // namespace tutorial
