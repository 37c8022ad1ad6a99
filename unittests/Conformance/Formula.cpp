#include "Conformance/Formula.h"

#include <cstring>

namespace heddle {
namespace {

/// How often each row stands in a buffer, so that it meets full vectors and a partial one.
constexpr int64_t copies = 19;

Value constant_at(const Column &column, int64_t row) {
  return with_type(column.type, [&]<class T>(T) {
    return constant(column.type, from_bits<T>(column.rows[row]));
  });
}

std::string text(DType type, Bits value) {
  std::string spelled = number_text(type, value);
  return spelled == "-nan" ? "nan" : spelled;
}

/// Element i of each buffer belongs to row i % rows.
class Trial {
public:
  Trial(const Formula &formula, const std::vector<Column> &operands,
        const std::vector<Column> &results)
      : formula_(formula), operands_(operands), results_(results),
        rows_(std::ssize(operands[0].rows)) {
    for (const Column &operand : operands) in_.push_back(b_.input("in", operand.type, {size()}));
    for (const Column &result : results) out_.push_back(b_.output("out", result.type, {size()}));
  }

  void from_buffers(Loop kind) {
    b_.for_range(0, size(), kind, [&](Value i) { compute(i, 0, 0); });
  }

  /// The last `constants` operands are constants, so each row needs a loop of its own.
  void with_constants(size_t constants, Loop kind) {
    for (int64_t row = 0; row < rows_; ++row)
      b_.for_range(row, size(), rows_, kind, [&](Value i) { compute(i, row, constants); });
  }

  void expect_results(const Device &device, const CompileOptions &options) {
    std::vector<Tensor> tensors;
    for (const Column &operand : operands_) {
      tensors.push_back(Tensor::empty(operand.type, {size()}, Device::cpu()));
      for (int64_t i = 0; i < size(); ++i)
        std::memcpy(address(tensors.back(), i), &operand.rows[i % rows_], bytes(operand.type));
    }
    for (const Column &result : results_)
      tensors.push_back(Tensor::zeros(result.type, {size()}, Device::cpu()));
    Staged(b_.finish(), device, options).call(std::vector<Arg>(tensors.begin(), tensors.end()));

    for (size_t k = 0; k < results_.size(); ++k) {
      DType type = results_[k].type;
      for (int64_t i = 0; i < size(); ++i) {
        Bits got = 0;
        std::memcpy(&got, address(tensors[operands_.size() + k], i), bytes(type));
        ASSERT_EQ(text(type, wrap(type, got)), text(type, results_[k].rows.at(i % rows_)))
            << "result " << k << " of" << describe(i % rows_);
      }
    }
  }

private:
  int64_t size() const { return rows_ * copies; }

  static char *address(const Tensor &tensor, int64_t index) {
    return static_cast<char *>(tensor.data()) + index * bytes(tensor.dtype());
  }

  void compute(const Value &i, int64_t row, size_t constants) {
    Values operands;
    for (size_t k = 0; k < in_.size(); ++k)
      operands.push_back(k + constants < in_.size() ? Value(in_[k][i])
                                                    : constant_at(operands_[k], row));
    Values results = formula_(operands);
    ASSERT_EQ(results.size(), out_.size());
    for (size_t k = 0; k < out_.size(); ++k) {
      EXPECT_EQ(results[k].dtype(), out_[k].dtype());
      out_[k][i] = results[k];
    }
  }

  std::string describe(int64_t row) const {
    std::string list;
    for (const Column &operand : operands_)
      list += ' ' + to_string(operand.type) + '(' + text(operand.type, operand.rows[row]) + ')';
    return list;
  }

  const Formula &formula_;
  const std::vector<Column> &operands_, &results_;
  int64_t rows_;
  IRBuilder b_{"formula"};
  std::vector<Buffer> in_, out_;
};

} // namespace

void expect_formula(const Device &device, const Formula &formula,
                    const std::vector<Column> &operands, const std::vector<Column> &results,
                    const CompileOptions &options) {
  auto attempt = [&](const std::string &how, const std::function<void(Trial &)> &build) {
    SCOPED_TRACE(how);
    Trial trial(formula, operands, results);
    build(trial);
    trial.expect_results(device, options);
  };
  for (Loop kind : {Loop::Serial, Loop::Vectorize})
    attempt(to_string(kind), [&](Trial &trial) { trial.from_buffers(kind); });
  if (operands.size() > 1)
    attempt("one constant", [](Trial &trial) { trial.with_constants(1, Loop::Vectorize); });
  attempt("constants", [&](Trial &trial) { trial.with_constants(operands.size(), Loop::Serial); });
}

} // namespace heddle
