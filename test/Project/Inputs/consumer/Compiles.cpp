#include <heddle/heddle.h>

#include <cstdio>
#include <vector>

using namespace heddle;

int main(int, char **argv) {
  IRBuilder b("square");
  Value n = b.size_var("n");
  Buffer X = b.output("X", i32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { X[i] *= X[i]; });
  Function square = b.finish();
  for (const Device &device : Device::available()) {
    Tensor numbers = Tensor::from(std::vector<int32_t>{2, -3}, device);
    compile(square, device)(numbers);
    std::vector<int32_t> x = numbers.to_vector<int32_t>();
    std::printf("%s: %d %d\n", device.name().c_str(), x[0], x[1]);
  }

  compile_for(square, Target::host()).save(argv[1]);

  // Thrown in one library, of a type from the other, and caught here.
  try {
    parse("nonsense", "query");
  } catch (const Error &error) {
    std::printf("caught %s\n", error.what());
  }
}
