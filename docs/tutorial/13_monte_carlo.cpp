// Lesson 13: estimating pi with random numbers that are the same on every device and with any
// number of threads. The kernel is in darts.h.
#include "darts.h"
#include "lesson.h"
#include "plain.h"

using namespace tutorial;

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);

  // Operations on constants are computed at once, so kernel code can be tried with no kernel. These
  // are the words that Philox's authors give for a counter and a key of 0.
  for (const Value &word : philox(constant(i64, 0), constant(u32, 0)))
    std::printf("%08x ", uint32_t(*word.as_int()));
  std::puts("");
  // PRINTS: 6627e8d5 e169c58d bc57ac4c 9b00dbd8

  Kernel kernel = compile(darts(), device);
  Tensor result = Tensor::empty(i64, {1}, device);
  for (uint32_t seed : {1, 2}) {
    constexpr int64_t pairs = 5000;
    kernel(seed, pairs, result);
    int64_t hits = result.to_vector<int64_t>()[0], expected = 0;
    plain_darts(seed, pairs, &expected);
    expect_same(hits, expected, "the number of hits");
    std::printf("seed %u: pi is about %.4f\n", seed, 4.0 * hits / (2 * pairs));
  }
  // PRINTS: seed 1: pi is about 3.1
  // PRINTS: seed 2: pi is about 3.1
}
