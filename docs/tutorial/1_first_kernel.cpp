// Lesson 1: build a kernel, compile it and call it.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

int main() {
  // Nothing is computed here. The builder records what the kernel will do.
  IRBuilder b("axpy");

  // A size is not an argument: each call reads it off the arrays that it is given.
  Value n = b.size_var("n");

  // These are the arguments, in order. An output may be read as well as written.
  Value a = b.scalar("a", f32);
  Buffer X = b.input("X", f32, {n});
  Buffer Y = b.output("Y", f32, {n});

  // Parallel spreads the iterations over threads, and Vectorize over SIMD lanes. Each is your
  // promise that no iteration touches what another writes. The lambda runs once, right now.
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { Y[i] += a * X[i]; });
  Function axpy = b.finish();

  // A function can be printed, and `parse` reads the text back.
  std::cout << to_string(axpy);
  // PRINTS: for i in 0..n parallel vectorize

  // Compiling takes milliseconds. The kernel serves arrays of any length, on any thread.
  Kernel kernel = compile(axpy, Device::cpu());

  // It works on your own memory, with no copy.
  std::vector<float> x = {1, 2, 3}, y = {10, 20, 30};
  kernel(2, x, y);
  std::cout << y[0] << ' ' << y[1] << ' ' << y[2] << '\n';
  // PRINTS: 12 24 36

  // Each call is checked first. One that does not match throws, and writes nothing.
  y.push_back(40);
  try {
    kernel(2, x, y);
  } catch (const Error &error) {
    std::cout << error.what() << '\n';
    // PRINTS: error: argument 'Y' of 'axpy' has shape {4}: dimension 0 is 4, but it must be 'n'
  }
}
