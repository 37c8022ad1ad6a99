#include "Arithmetic/Batch.h"

#include "Arithmetic/Column.h"
#include "Arithmetic/Reference.h"
#include "EdgeValues.h"
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/OpTable.h"
#include "IR/Text/Print.h"
#include "IR/Verify/Verify.h"
#include "Staged.h"
#include "Support/Text.h"

#include <cstring>
#include <map>

namespace heddle::ir {
namespace {

/// The memory of an argument: rows of equal length.
class Table {
public:
  Table(std::string name, DType type, size_t count)
      : memory(make_memory(std::move(name), type, 2)), count_(int64_t(count)),
        words_(count * Column::rows) {}

  Parameter parameter(Parameter::Kind kind) const {
    return {kind, {}, memory, {index_constant(count_), index_constant(Column::rows)}};
  }
  TensorView view() {
    return TensorView::wrap(words_.data(), type(), {count_, Column::rows}, Device::cpu());
  }

  void set(size_t index, int row, Bits value) {
    std::memcpy(at(index, row), &value, bytes(type()));
  }
  Bits get(size_t index, int row) {
    Bits value = 0;
    std::memcpy(&value, at(index, row), bytes(type()));
    return type() == boolean ? value : wrap(type(), value);
  }

  Memory memory;

private:
  DType type() const { return memory.type().element; }
  void *at(size_t index, int row) {
    return reinterpret_cast<char *>(words_.data()) + (index * Column::rows + row) * bytes(type());
  }

  int64_t count_;
  std::vector<uint64_t> words_;
};

/// A kernel of one loop over the rows, which stores each result to a line of its own.
class Batch {
public:
  explicit Batch(const Exprs &results) : results_(results) {
    std::map<DType, size_t> counts;
    for (const Expr &e : results) lines_.push_back(counts[e.dtype()]++);
    for (auto [type, count] : counts) outputs_.try_emplace(type, concat("out_", type), type, count);
  }

  void load(const Expr &variable, Column column) {
    DType type = column.type;
    Table &table =
        inputs_.try_emplace(type, concat("in_", type), type, Column::count).first->second;
    const std::vector<Bits> &values = column.values();
    for (int row = 0; row < Column::rows; ++row) table.set(column.index, row, values[row]);
    body_.emplace_back(Load{variable, table.memory, place(column.index, variable)}, Location());
  }

  void run(const Device &device, Loop kind, int step) {
    for (size_t k = 0; k < results_.size(); ++k) {
      const Expr &e = results_[k];
      body_.emplace_back(Store{outputs_.at(e.dtype()).memory, place(lines_[k], e), e}, Location());
    }
    auto interface = std::make_shared<Interface>(Interface{.name = "arithmetic"});
    std::vector<Arg> args;
    for (auto *tables : {&inputs_, &outputs_})
      for (auto &[type, table] : *tables) {
        using Kind = Parameter::Kind;
        interface->parameters.push_back(
            table.parameter(tables == &inputs_ ? Kind::Input : Kind::Output));
        args.emplace_back(table.view());
      }
    For loop{row_, index_constant(0), index_constant(Column::rows), index_constant(step), kind, {},
             body_};
    Function function(interface, {Stmt(loop, {})});
    verify(function);
    Staged(function, device).call(args);
  }

  Bits result(size_t k, int row) { return outputs_.at(results_[k].dtype()).get(lines_[k], row); }

private:
  Exprs place(size_t line, const Expr &value) const {
    return {index_constant(int64_t(line)), ramp(row_, index_constant(1), value.lanes())};
  }

  const Exprs &results_;
  std::vector<size_t> lines_;
  std::map<DType, Table> inputs_, outputs_;
  Expr row_ = make_variable("row", i64);
  Block body_;
};

/// What is wrong with a result, or nothing.
std::string fault_in(Op op, Typed got, std::span<const Typed> operands) {
  Bits expected = reference(op, got.type, operands);
  if (same_value(got.type, got.bits, expected)) return "";
  return concat(number_text(got.type, got.bits), ", not ", number_text(got.type, expected));
}

/// A line on the first row for which `result` differs from the reference, or nothing.
template <class Result> std::string first_mismatch(const Expr &e, const Result &result) {
  // Beside a constant, a sample of the rows still meets each edge value of the other column.
  int step = std::ranges::any_of(e.operands(), is_constant) ? 11 : 1;
  std::vector<Typed> operands(e.operands().size());
  for (int row = 0; row < Column::rows; row += step) {
    for (int k = 0; k < std::ssize(operands); ++k) {
      DType type = e[k].dtype();
      operands[k] = {type, is_constant(e[k]) ? e[k].bits() : Column{type, k}.values()[row]};
    }
    std::string fault = fault_in(e.op(), {e.dtype(), result(row, std::span(operands))}, operands);
    if (fault.empty()) continue;
    std::string line = concat(e, " of");
    for (auto [type, value] : operands)
      line += concat(' ', type, '(', number_text(type, value), ')');
    return concat(line, " gives ", fault, '\n');
  }
  return "";
}

Bits combined(Op op, DType type, Bits a, Bits b) {
  return reference(op, type, std::array{Typed{type, a}, Typed{type, b}});
}

/// What a Widen or an Across op gives in `row`, for the vector that starts at the row `first`.
Bits reference_across(Op op, DType type, int lanes, int first, int row) {
  const std::vector<Bits> &values = Column{type, 0}.values();
  if (op == Op::Broadcast) return values[first];
  if (op == Op::Ramp)
    return wrap(type, values[first] + (row - first) * Column{type, 1}.values()[first]);
  std::vector<Bits> parts(values.begin() + first, values.begin() + first + lanes);
  for (int half = lanes / 2; half > 0; half /= 2)
    for (int k = 0; k < half; ++k)
      parts[k] = combined(combiner_of(op), type, parts[k], parts[k + half]);
  return parts[0];
}

} // namespace

Exprs operations_on(DType type) {
  Exprs operations;
  for (const OpInfo &op : all_ops())
    for (DType other : all_dtypes)
      for (DType result : all_dtypes) {
        if (!op.is_exact() || (op.rule != TypeRule::Count && other != type)) continue;
        Exprs operands;
        for (int k = 0; k < op.arity; ++k) {
          bool is_condition = op.rule == TypeRule::Select && k == 0;
          operands.push_back(Column{is_condition ? boolean : k == 0 ? type : other, k}.variable());
        }
        if (!type_error(op.op, result, operands))
          operations.push_back(make_operation(op.op, result, std::move(operands)));
      }
  return operations;
}

std::string wrong_foldings(const Exprs &operations) {
  std::string report;
  for (const Expr &e : operations) {
    report += first_mismatch(e, [&](int, std::span<const Typed> operands) {
      Exprs constants;
      for (auto [type, value] : operands) constants.push_back(make_constant(type, value));
      return constant_bits(refold(e, std::move(constants))).value();
    });
  }
  return report;
}

std::string wrong_results(const Exprs &operations, const Device &device, Lanes lanes) {
  Batch batch(operations);
  for (DType type : all_dtypes)
    for (int k = 0; k < Column::count; ++k) {
      const Expr &variable = Column{type, k}.variable();
      auto reads = [&](const Expr &e) { return std::ranges::count(e.operands(), variable) != 0; };
      if (std::ranges::any_of(operations, reads)) batch.load(variable, {type, k});
    }
  batch.run(device, lanes == Lanes::Vector ? Loop::Vectorize : Loop::Serial, 1);

  std::string report;
  for (size_t k = 0; k < operations.size(); ++k)
    report += first_mismatch(operations[k], [&](int row, auto) { return batch.result(k, row); });
  return report;
}

std::string wrong_results_across(DType type, int lanes, const Device &device) {
  Expr vector = make_variable("vector", {type, lanes});
  Exprs scalars = {Column{type, 0}.variable(), Column{type, 1}.variable()}, operations;
  for (const OpInfo &op : all_ops()) {
    if (!contains(op.accepts, type)) continue;
    if (op.rule == TypeRule::Across) operations.push_back(make_operation(op.op, type, {vector}));
    if (op.rule == TypeRule::Widen)
      operations.push_back(
          make_operation(op.op, vector.type(), {scalars.begin(), scalars.begin() + op.arity}));
  }
  Batch batch(operations);
  batch.load(vector, {type, 0});
  for (int k : {0, 1}) batch.load(scalars[k], {type, k});
  batch.run(device, Loop::Serial, lanes);

  for (size_t k = 0; k < operations.size(); ++k)
    for (int first = 0; first < Column::rows; first += lanes)
      for (int row = first; row < first + operations[k].lanes(); ++row) {
        Op op = operations[k].op();
        Bits got = batch.result(k, row), expected = reference_across(op, type, lanes, first, row);
        if (!same_value(type, got, expected))
          return concat(info(op).name, " of ", vector.type(), " in row ", row, " gives ",
                        number_text(type, got), ", not ", number_text(type, expected));
      }
  return "";
}

} // namespace heddle::ir
