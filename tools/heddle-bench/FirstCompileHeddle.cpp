// Usage: first-compile-heddle DEVICE. Compiles and runs one addition, and fails if it is wrong.
#include "Kernels.h"
#include "heddle/Compiler/Compile.h"

using namespace heddle;

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  float a[] = {1}, b[] = {2}, c[] = {0};
  compile(bench::add(), Device::open(argv[1]))(a, b, c);
  return c[0] != 3;
}
