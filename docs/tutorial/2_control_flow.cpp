// Lesson 2: variables, branches and loops.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

// Share kernel code as you share any code: in a C++ function. Each call adds a copy of its
// statements to the kernel.
static Value gcd(IRBuilder &b, Value first, Value second) {
  // A Value never changes. What must change as the kernel runs is a Var.
  Var x = b.var("x", i32, first), y = b.var("y", i32, second);

  // The condition is a lambda too, because it is read anew for each iteration.
  auto has_more = [&] { return y != 0; };
  b.while_loop(has_more, [&] {
    Value rest = x % y; // holds what x and y were at this line
    x = y;
    y = rest;
  });
  return x;
}

// Replaces each number by the first of `primes` that divides it, or by 0.
static Function first_factor(const std::vector<int> &primes) {
  IRBuilder b("first_factor");
  Value n = b.size_var("n");
  Buffer X = b.output("X", i32, {n});

  // Any body can run on SIMD lanes. Each lane takes its own branches and leaves its loops in its
  // own time, and the result is what a serial loop would give.
  b.for_range(0, n, Loop::Vectorize, [&](Value i) {
    Var factor = b.var("factor", i32, 0);

    // C++'s own `for` and `if` run while the kernel is built. That is how a kernel is specialised:
    // this one gets a branch for each prime, with the prime as a constant.
    for (int prime : primes) {
      // `all` and `any` stand for && and ||, which C++ would have to decide right now.
      b.if_scope(all(factor == 0, gcd(b, X[i], constant(i32, prime)) > 1), [&] { factor = prime; });
    }
    X[i] = factor;
  });
  return b.finish();
}

int main() {
  std::vector<int32_t> numbers = {35, 22, 49, 13, 9};
  compile(first_factor({2, 3, 5, 7}), Device::cpu())(numbers);
  for (int32_t factor : numbers) std::cout << factor << ' ';
  std::cout << '\n';
  // PRINTS: 5 2 7 0 3
}
