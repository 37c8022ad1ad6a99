// Usage: first-compile-orc CHIP LANES. Compiles and runs one addition, and fails if it is wrong.
#include "BareOrc.h"

using namespace heddle::bench;

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  float a = 1, b = 2, c = 0;
  BareOrc(argv[1]).compile(bare_add(std::stoi(argv[2])),
                           [&](void *code) { reinterpret_cast<BareAdd *>(code)(&a, &b, &c, 1); });
  return c != 3;
}
