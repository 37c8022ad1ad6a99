// C++ cannot branch on what only the kernel knows, and the compiler's message names the right form.
// RUN: %accept
// RUN: %refuse(IF)
// RUN: %refuse(WHILE)
// RUN: %refuse(AND)
// RUN: %refuse(OR)
// RUN: %refuse(TERNARY)
// RUN: %refuse(EAGER)
#include "heddle/Builder/IRBuilder.h"

using namespace heddle;

void build(IRBuilder &b, const Buffer &A, const Value &x, Var &v) {
  b.if_scope(any(!x, !v, all(!A[0], x > 0)), [&] { v = select(A[0], x, 1); });
  b.while_loop([&] { return v; }, [] {});

#if defined(IF)
  // IF-DAG: error: static assertion failed{{.*}}b.if_scope
  // IF-DAG: conditions.cpp:[[@LINE+1]]:
  if (x > 0) v = 1;
#elif defined(WHILE)
  // WHILE-DAG: error: static assertion failed{{.*}}b.while_loop
  // WHILE-DAG: conditions.cpp:[[@LINE+1]]:
  while (v) v = false;
#elif defined(AND)
  // AND-DAG: error: static assertion failed{{.*}}all(x, y)
  // AND-DAG: conditions.cpp:[[@LINE+1]]:
  v = x > 0 && x < 9;
#elif defined(OR)
  // OR-DAG: error: static assertion failed{{.*}}any(x, y)
  // OR-DAG: conditions.cpp:[[@LINE+1]]:
  v = false || A[0];
#elif defined(TERNARY)
  // TERNARY-DAG: error: static assertion failed{{.*}}select or b.if_then_else
  // TERNARY-DAG: conditions.cpp:[[@LINE+1]]:
  v = x ? 1 : 2;
#elif defined(EAGER)
  // EAGER-DAG: error: static assertion failed{{.*}}must be a callable: b.while_loop([&]
  // EAGER-DAG: conditions.cpp:[[@LINE+1]]:
  b.while_loop(v < 9, [&] { v += 1; });
#endif
}
