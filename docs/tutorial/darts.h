// Throws darts at a square, and counts those within a quarter circle.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw: four random u32s for each counter. It has no
/// state, so iterations need nothing from each other.
inline Values philox(const Value &counter, const Value &seed) {
  constexpr uint32_t left = 0xD2511F53, right = 0xCD9E8D57;
  Values x = {cast(u32, counter), cast(u32, counter >> 32), constant(u32, 0), constant(u32, 0)};
  for (uint32_t round = 0; round < 10; ++round) // C++'s loop: the kernel gets ten copies.
    x = {mulhi(x[2], right) ^ x[1] ^ (seed + round * 0x9E3779B9), x[2] * right,
         mulhi(x[0], left) ^ x[3] ^ round * 0xBB67AE85, x[0] * left};
  return x;
}

/// From 0 up to 1, with as many bits as an f32 holds.
inline Value to_unit(const Value &bits) { return cast(f32, bits >> 8) * 0x1p-24; }

inline Function darts() {
  IRBuilder b("darts");
  Value seed = b.scalar("seed", u32), pairs = b.scalar("pairs", i64);
  Buffer hits = b.output("hits", i64, {1});
  auto is_inside = [](const Value &x, const Value &y) { return cast(i64, x * x + y * y < 1); };
  hits[0] = b.reduce(Reduce::Sum, 0, pairs, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Values bits = philox(i, seed);
    return is_inside(to_unit(bits[0]), to_unit(bits[1])) +
           is_inside(to_unit(bits[2]), to_unit(bits[3]));
  });
  return b.finish();
}

} // namespace tutorial
