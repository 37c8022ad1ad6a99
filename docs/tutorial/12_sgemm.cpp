// Lesson 12: a matrix product that is fitted to the chip's registers. The kernel is in sgemm.h.
#include "lesson.h"
#include "plain.h"
#include "sgemm.h"

#include <random>

using namespace tutorial;

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);

  // No size is a multiple of a block's. Small whole numbers keep every sum exact.
  constexpr int rows = 20, cols = 75, depth = 33;
  std::mt19937 engine(1);
  std::vector<float> left(rows * depth), right(depth * cols), expected(rows * cols);
  for (float &value : left) value = engine() % 10;
  for (float &value : right) value = engine() % 10;
  plain_sgemm(left.data(), right.data(), expected.data(), rows, cols, depth);

  // A block's shape is a C++ value, so a program can try several and keep the fastest.
  Tensor A = Tensor::from(left, {rows, depth}, device);
  Tensor B = Tensor::from(right, {depth, cols}, device);
  for (Block block : {block_for(device.target()), Block{3, 8}}) {
    Tensor C = Tensor::zeros(f32, {rows, cols}, device);
    compile(sgemm(block), device)(A, B, C);
    std::vector<float> product = C.to_vector<float>();
    expect_same(product, expected, "the product");
    std::printf("blocks of %d x %d: it ends in %g\n", block.rows, block.cols, product.back());
  }
  // PRINTS: blocks of 6 x {{[0-9]+}}: it ends in
  // PRINTS: blocks of 3 x 8: it ends in
}
