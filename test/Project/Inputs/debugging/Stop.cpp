#include <heddle/heddle.h>

using namespace heddle;

int main() {
  for (const char *name : {"jit_kernel", "saved_kernel"}) {
    IRBuilder b(name);
    Value n = b.size_var("n");
    Buffer X = b.output("X", i32, {n});
    b.for_range(0, n, Loop::Parallel, [&](Value i) {
      X[i] *= 3; // gdb stops here
    });
    std::vector<int32_t> x = {1};
    Kernel kernel = compile(b.finish(), Device::cpu(), {.debug_info = true});
    if (name[0] == 's')
      kernel = Kernel::load(Artifact::open(kernel.artifact().save()), Device::cpu());
    kernel(x);
  }
}
