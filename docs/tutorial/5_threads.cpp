// Lesson 5: kernels in the style of a GPU, with blocks of threads, shared memory, warps and
// atomics.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

// Replaces each row with its running sums. A block takes a row, and a thread an element.
static Function running_sums() {
  IRBuilder b("running_sums");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.output("X", i32, {rows, cols});

  // From here to the end of the scope, the code runs once for each thread of each block.
  Value row = b.thread_axis(Axis::BlockX, rows);
  Value t = b.thread_axis(Axis::ThreadX, cols);
  Buffer sums = b.allocate("sums", i32, {cols}, Scope::SharedDyn);
  sums[t] = X(row, t);

  // Threads read each other's elements while they change them. That needs no barrier from us: all
  // threads load before any stores, even in a branch that only some take.
  Var reach = b.var("reach", i64, 1);
  b.while_loop([&] { return reach < cols; },
               [&] {
                 b.if_scope(t >= reach, [&] { sums[t] += sums[t - reach]; });
                 reach *= 2;
               });
  X(row, t) = sums[t];
  return b.finish();
}

// Counts the multiples of 3, with one atomic for each warp.
static Function count_multiples() {
  IRBuilder b("count_multiples");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), count = b.output("count", i32, {1});
  count[0] = 0; // This stands before the launch, so it runs once.

  Value block = b.thread_axis(Axis::BlockX, ceildiv(n, 128));
  Value i = block * 128 + b.thread_axis(Axis::ThreadX, 128);
  b.if_scope(i < n, [&] {
    // Threads past the end do not get here, and add nothing to the sum.
    Value found = b.warp_reduce(Reduce::Sum, cast(i32, X[i] % 3 == 0));
    b.if_scope(b.lane() == 0, [&] { b.atomic_add(count[0], found); });
  });
  return b.finish();
}

int main() {
  Device cpu = Device::cpu();
  Kernel sums = compile(running_sums(), cpu);
  Tensor X = Tensor::from<int32_t>({1, 2, 3, 4, 5, 10, 0, -1, 0, 1}, {2, 5}, cpu);
  sums(X);
  for (int32_t sum : X.to_vector<int32_t>()) std::cout << sum << ' ';
  std::cout << '\n';
  // PRINTS: 1 3 6 10 15 10 10 9 9 10

  // A block cannot have 2,000 threads. The call says so before it writes anything.
  try {
    sums(Tensor::zeros(i32, {2, 2000}, cpu));
  } catch (const Error &error) {
    std::cout << error.what() << '\n';
  }
  // PRINTS: 5_threads.cpp:{{.*}}: error: {{.*}}2000{{.*}}1024

  // Warps have 32 lanes on some GPUs and 64 on others. The CPU can do both.
  std::vector<int32_t> numbers(1000), count(1);
  for (int i = 0; i < 1000; ++i) numbers[i] = i;
  for (int lanes : {32, 64}) {
    compile(count_multiples(), cpu, {.cpu_warp_size = lanes})(numbers, count);
    std::cout << lanes << " lanes: " << count[0] << '\n';
  }
  // PRINTS: 32 lanes: 334
  // PRINTS: 64 lanes: 334
}
