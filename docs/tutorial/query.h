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

/// WHERE treats NULL as false, so its ANDs need not tell them apart.
inline Value is_true(const Expr &expr, const Row &row) {
  if (expr.kind == Expr::And)
    return all(is_true(expr.operands.at(0), row), is_true(expr.operands.at(1), row));
  Datum datum = evaluate(expr, row);
  return all(datum.known, datum.value);
}

/// What one row adds to its group's totals.
struct Share {
  Value is_wanted, group;
  Values addends;
};
using Shares = std::function<Share(const Value &row)>;

inline Share share_of(const Query &query, const Row &row) {
  Datum group = evaluate(query.group, row);
  Share share{all(is_true(query.where, row), group.known), group.value, {}};
  for (const Expr &sum : query.sums) {
    Datum addend = evaluate(sum, row);
    share.addends.push_back(select(addend.known, addend.value, 0)); // A sum skips NULL.
  }
  return share;
}

/// With one group, the totals stay in registers and the rows go on SIMD lanes.
inline void sum_all(IRBuilder &b, const Value &n, int width, const Shares &shares, Buffer totals) {
  Reducer add_each{Values(width, constant(i64, 0)), [](Values x, const Values &y) {
                     for (size_t k = 0; k < x.size(); ++k) x[k] = x[k] + y[k];
                     return x;
                   }};
  Values sums = b.reduce(add_each, 0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Share share = shares(i);
    for (Value &addend : share.addends) addend = select(share.is_wanted, addend, 0);
    return share.addends;
  });
  for (int k = 0; k < width; ++k) totals(0, k) = sums[k];
}

/// With several, each part of the rows fills a table of its own, and adds that to the totals.
inline void sum_by_group(IRBuilder &b, const Value &n, int groups, int width, const Shares &shares,
                         Buffer totals) {
  auto for_each_total = [&](const std::function<void(Value, Value)> &action) {
    b.for_range(0, groups * width, [&](Value j) { action(j / width, j % width); });
  };
  constexpr int part = 256; // in words of 64 rows, which share their bits
  Value words = ceildiv(n, 64);
  for_each_total([&](Value g, Value k) { totals(g, k) = 0; });
  b.for_range(0, words, part, Loop::Parallel, [&](Value first) {
    // Rows that are not wanted go to a spare group, which saves a branch.
    Buffer own = b.allocate("own", i64, {groups + 1, width}, Scope::Local);
    for (int k = 0; k < width; ++k) own(groups, k) = 0;
    for_each_total([&](Value g, Value k) { own(g, k) = 0; });
    b.for_range(first, min(first + part, words), [&](Value word) {
      // Lanes work out the shares. Two of them may have one group, so they cannot add them up.
      Buffer group = b.allocate("group", i64, {64}, Scope::Local);
      Buffer addends = b.allocate("addends", i64, {64, width}, Scope::Local);
      Value rows = min(n - word * 64, 64);
      b.for_range(0, rows, Loop::Vectorize, [&](Value row) {
        Share share = shares(word * 64 + row);
        group[row] = select(share.is_wanted, share.group, groups);
        for (int k = 0; k < width; ++k) addends(row, k) = share.addends[k];
      });
      b.for_range(0, rows, [&](Value row) {
        Value g = group[row];
        b.for_range(0, width, Loop::Vectorize, [&](Value k) { own(g, k) += addends(row, k); });
      });
    });
    for_each_total([&](Value g, Value k) { b.atomic_add(totals(g, k), own(g, k)); });
  });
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
  int width = int(query.sums.size());
  Buffer totals = b.output("totals", i64, {query.groups, width});

  Shares shares = [&](const Value &i) {
    return share_of(query, [&](const std::string &name) -> Datum {
      for (size_t c = 0; c < table.size(); ++c)
        if (table[c].name == name)
          return {cast(i64, values[c][i]),
                  valid[c] ? ((*valid[c])[i / 64] >> (i % 64) & 1) == 1 : constant(boolean, true)};
      throw std::invalid_argument("there is no column " + name);
    });
  };
  if (query.groups == 1)
    sum_all(b, n, width, shares, totals);
  else
    sum_by_group(b, n, query.groups, width, shares, totals);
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
