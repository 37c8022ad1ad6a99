// Lesson 3: arrays of several dimensions, and reductions.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

// The largest element of each row less the smallest.
static Function row_spans(Layout layout) {
  IRBuilder b("row_spans");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer A = b.input("A", i32, {rows, cols}, layout);
  Buffer spans = b.output("spans", i32, {rows});

  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    // Lanes may not all update one variable. `reduce` gives each its own, and combines them.
    auto cell = [&](Value col) { return A(row, col); };
    Value high = b.reduce(Reduce::Max, 0, cols, Loop::Vectorize, cell);
    Value low = b.reduce(Reduce::Min, 0, cols, Loop::Vectorize, cell);
    spans[row] = high - low;
  });
  return b.finish();
}

static void print(const Tensor &tensor) {
  for (int32_t value : tensor.to_vector<int32_t>()) std::cout << value << ' ';
  std::cout << '\n';
}

int main() {
  Device cpu = Device::cpu();

  // A Tensor owns its memory. A TensorView borrows some, and has any strides.
  std::vector<int32_t> cells = {1, 5, 2, 10, 40, 90};
  TensorView matrix = TensorView::wrap(cells, {2, 3});
  Tensor two = Tensor::zeros(i32, {2}, cpu), three = Tensor::zeros(i32, {3}, cpu);

  Kernel dense = compile(row_spans(Layout::Dense), cpu);
  dense(matrix, two);
  print(two);
  // PRINTS: 4 80

  // Dense, the default, gives the fastest code, and refuses other strides.
  TensorView columns = matrix.transposed(0, 1);
  try {
    dense(columns, three);
  } catch (const Error &error) {
    std::cout << error.what() << '\n';
    // PRINTS: argument 'A' of 'row_spans' has shape {3, 2} and strides {1, 3}, but Layout::Dense
  }

  // Strided takes them all.
  compile(row_spans(Layout::Strided), cpu)(columns, three);
  print(three);
  // PRINTS: 9 35 88

  // `bind` checks the arguments once. A call then costs little more than a function pointer's.
  BoundKernel update = dense.bind(matrix, two);
  cells[0] = -95;
  update();
  print(two);
  // PRINTS: 100 80
}
