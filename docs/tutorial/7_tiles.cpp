// Lesson 7: tiles. A block's threads copy in, compute, reduce and copy out together, and the
// compiler decides which thread holds what.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

// Each block takes 128 values. The last tile may hang over the end of X and Y: there it reads 0,
// and writes nothing.
static Function clamp_all() {
  IRBuilder b("clamp_all");
  Value n = b.size_var("n");
  Buffer X = b.input("X", f32, {n}), Y = b.output("Y", f32, {n});
  Value first = b.thread_axis(Axis::BlockX, ceildiv(n, 128)) * 128;
  b.thread_axis(Axis::ThreadX, 32); // Any number will do, whatever the tile's shape.

  // On a GPU, a Fragment lives in the threads' registers.
  Buffer tile = b.allocate("tile", f32, {128}, Scope::Fragment);
  b.copy(X.tile({first}, {128}), tile);
  b.for_each({128}, [&](Value i) { tile[i] = clamp(tile[i], 0, 2); });
  b.copy(tile, Y.tile({first}, {128}));
  return b.finish();
}

// Each block takes 4 rows of up to 64 values. A padding of 0 would beat a row of negative values.
static Function row_maximum() {
  IRBuilder b("row_maximum");
  Value rows = b.size_var("rows"), cols = b.size_var("cols", 64);
  Buffer X = b.input("X", f32, {rows, cols}), Y = b.output("Y", f32, {rows});
  Value first = b.thread_axis(Axis::BlockX, ceildiv(rows, 4)) * 4;
  b.thread_axis(Axis::ThreadX, 64);
  Buffer tile = b.allocate("tile", f32, {4, 64}, Scope::Fragment);
  b.copy(X.tile({first, 0}, {4, 64}), tile, {.pad = lowest(f32)});
  b.reduce(Reduce::Max, tile, Y.tile({first}, {4}), {.dim = 1});
  return b.finish();
}

// Both copies walk along rows, and the turn happens on the chip.
static Function transpose(Scope scope) {
  IRBuilder b("transpose");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.input("X", f32, {rows, cols}), Y = b.output("Y", f32, {cols, rows});
  Value row = b.thread_axis(Axis::BlockY, ceildiv(rows, 32)) * 32;
  Value col = b.thread_axis(Axis::BlockX, ceildiv(cols, 32)) * 32;
  b.thread_axis(Axis::ThreadX, 256);
  Buffer tile = b.allocate("tile", f32, {32, 32}, scope);
  Buffer turned = b.allocate("turned", f32, {32, 32}, Scope::Fragment);
  b.copy(X.tile({row, col}, {32, 32}), tile);
  b.for_each({32, 32}, [&](Value i, Value j) { turned(i, j) = tile(j, i); });
  b.copy(turned, Y.tile({col, row}, {32, 32}));
  return b.finish();
}

// The result of a reduce stays with the threads that hold its row, so they can use it at once.
static Function softmax() {
  IRBuilder b("softmax");
  Value rows = b.size_var("rows"), cols = b.size_var("cols", 64);
  Buffer X = b.input("X", f32, {rows, cols}), Y = b.output("Y", f32, {rows, cols});
  Value first = b.thread_axis(Axis::BlockX, ceildiv(rows, 4)) * 4;
  b.thread_axis(Axis::ThreadX, 64);
  Buffer tile = b.allocate("tile", f32, {4, 64}, Scope::Fragment);
  Buffer most = b.allocate("most", f32, {4}, Scope::Fragment);
  Buffer sum = b.allocate("sum", f32, {4}, Scope::Fragment);
  b.copy(X.tile({first, 0}, {4, 64}), tile, {.pad = lowest(f32)});
  b.reduce(Reduce::Max, tile, most, {.dim = 1});
  b.for_each({4, 64}, [&](Value i, Value j) { tile(i, j) = exp(tile(i, j) - most[i]); });
  b.reduce(Reduce::Sum, tile, sum, {.dim = 1});
  b.for_each({4, 64}, [&](Value i, Value j) { tile(i, j) /= sum[i]; });
  b.copy(tile, Y.tile({first, 0}, {4, 64}));
  return b.finish();
}

static void show(const Function &function, const Tensor &x, const std::vector<int64_t> &shape) {
  Tensor y = Tensor::empty(f32, shape, Device::cpu());
  compile(function, Device::cpu())(x, y);
  for (float value : y.to_vector<float>()) std::cout << value << ' ';
  std::cout << '\n';
}

int main() {
  std::vector<float> values = {1, 3, 3, -4, -4, -4};
  Tensor matrix = Tensor::from(values, {2, 3}, Device::cpu());
  std::cout.precision(3);

  show(clamp_all(), Tensor::from(values, Device::cpu()), {6});
  // PRINTS: 1 2 2 0 0 0
  show(row_maximum(), matrix, {2});
  // PRINTS: 3 -4
  show(transpose(Scope::Shared), matrix, {3, 2});
  // PRINTS: 1 -4 3 -4 3 -4
  show(softmax(), matrix, {2, 3});
  // PRINTS: 0.0634 0.468 0.468 0.333 0.333 0.333

  // A Fragment that threads must trade elements of still works, but not in registers. Compiling for
  // a GPU says so, and needs none.
  Artifact for_gpu = compile_for(transpose(Scope::Fragment), Target::parse("cuda:sm_90"));
  for (const std::string &remark : for_gpu.remarks()) std::cout << remark << '\n';
  // PRINTS: 7_tiles.cpp:{{.*}}the fragment 'tile' lives in shared memory, because
}
