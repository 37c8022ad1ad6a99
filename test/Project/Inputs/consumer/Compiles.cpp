#include <heddle/heddle.h>

#include <cstdio>

using namespace heddle;

int main() {
  // Thrown in one library, of a type from the other, and caught here.
  try {
    parse("nonsense", "query");
  } catch (const Error &error) {
    std::printf("caught %s\n", error.what());
  }
}
