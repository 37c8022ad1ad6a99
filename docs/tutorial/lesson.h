// What lessons 8 to 15 share.
#pragma once

#include <heddle/heddle.h>

#include <cstdio>
#include <cstdlib>

/// The first argument names it: "cpu", "check", "cuda:0" or "hip:0".
inline heddle::Device device_from(int argc, char **argv) {
  return heddle::Device::open(argc > 1 ? argv[1] : "cpu");
}

inline void expect_same(const auto &from_kernel, const auto &from_plain, const char *what) {
  if (from_kernel == from_plain) return;
  std::fprintf(stderr, "the kernel and plain C++ differ in %s\n", what);
  std::exit(1);
}
