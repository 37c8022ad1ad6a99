// What would look like a store, or like a C++ number, and be neither, does not compile.
// RUN: %accept
// RUN: %refuse(WRONG)
#include "heddle/Builder/IRBuilder.h"

using namespace heddle;

void build(IRBuilder &b, const Buffer &A, Value x) {
  auto named = A[0];
  named = x;
  A[0] += named;
  Var v = b.var("v", i32, x);
  x = v;

#ifdef WRONG
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  named += 1;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  named = 1;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  x += 1;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  x + 1 = x;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  bool truth = x;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  int number = A[0];
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  Var uninitialised;
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  b.scope([v] { v = 1; });
  // WRONG: handles.cpp:[[@LINE+1]]:{{.*}} error:
  IRBuilder copy = b;
#endif
}
