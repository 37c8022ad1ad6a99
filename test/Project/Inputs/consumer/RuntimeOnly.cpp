#include <heddle/Runtime/Kernel.h>

#include <cstdio>

using namespace heddle;

int main(int, char **argv) {
  int32_t x[] = {2, -3};
  Kernel::load(Artifact::open(argv[1]), Device::cpu())(x);
  std::printf("loaded: %d %d\n", x[0], x[1]);
}
