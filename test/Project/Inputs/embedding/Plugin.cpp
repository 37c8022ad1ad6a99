#include <heddle/heddle.h>

#include <cstdio>
#include <thread>

using namespace heddle;

namespace {

Kernel add(const std::string &name = "add") {
  IRBuilder b(name);
  Value n = b.size_var("n");
  Buffer A = b.input("A", i32, {n}), B = b.input("B", i32, {n}), C = b.output("C", i32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { C[i] = A[i] + B[i]; });
  return compile(b.finish(), Device::cpu());
}

/// Made before all that Heddle makes on first use, and so destroyed after it.
std::vector<Kernel> alive;

} // namespace

extern "C" void run() {
  // Long enough to start the thread pool.
  std::vector<int32_t> a(1 << 20, 2), b(1 << 20, 4), c(1 << 20);
  a[0] = 1, b[0] = 3;
  alive.push_back(add());
  alive.push_back(Kernel::load(alive.back().artifact(), Device::cpu()));
  for (const Kernel &kernel : alive) kernel(a, b, c);
  std::printf("%d %d\n", c[0], c[1]);
}

extern "C" void run_for_ever() {
  std::thread([kernel = add()] {
    std::vector<int32_t> a(1 << 20), c(1 << 20);
    while (true) kernel(a, a, c);
  }).detach();
}

extern "C" void call_kept() {
  static const Kernel &kept = *new Kernel(add());
  std::vector<int32_t> a(1 << 20, 4), c(1 << 20);
  kept(a, a, c);
  std::printf("%d\n", c.back());
}

extern "C" void compile_at_exit() {
  std::atexit([] {
    add("late");
    std::puts("compiled");
  });
}
