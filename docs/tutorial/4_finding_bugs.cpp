// Lesson 4: how Heddle finds the mistakes in a kernel. Each error gives the line in this file.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

// The builder refuses what cannot be right.
static void sum_in_a_value() {
  IRBuilder b("sum");
  Buffer A = b.input("A", f32, {4});
  Value total = constant(f32, 0);
  // The lambda runs once, so this would not carry `total` from one iteration to the next.
  b.for_range(0, 4, [&](Value i) { total = total + A[i]; });
  // PRINTS: 4_finding_bugs.cpp:[[@LINE-1]]: error:
  // PRINTS: b.var
}

// Other mistakes depend on the data. Every device catches a bad index. The "check" device
// interprets the kernel, and also finds races.
static void count_on(const char *device, const std::vector<int32_t> &keys) {
  IRBuilder b("count");
  Value n = b.size_var("n");
  Buffer K = b.input("keys", i32, {n});
  Buffer counts = b.output("counts", i32, {4});
  b.for_range(0, n, Loop::Parallel, [&](Value i) { counts[K[i]] += 1; });

  std::vector<int32_t> result(4);
  compile(b.finish(), Device::open(device))(keys, result);
}

static void report(const std::function<void()> &action) {
  try {
    action();
    std::cout << "no error\n";
  } catch (const Error &error) {
    std::cout << error.what() << '\n';
  }
}

int main() {
  report(sum_in_a_value);

  report([] { count_on("check", {3, 0, 1}); });
  // PRINTS: no error

  // There is no counts[4].
  report([] { count_on("cpu", {3, 4}); });
  // PRINTS: error: {{.*}}out of bounds

  // Two iterations update counts[3], which Parallel promised they would not.
  report([] { count_on("check", {3, 0, 3}); });
  // PRINTS: error: {{.*}}race
}
