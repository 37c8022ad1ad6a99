// A 5 x 5 Gaussian blur of a grey image, whose edge pixels repeat outwards.
#pragma once

#include <heddle/heddle.h>

namespace tutorial {
using namespace heddle;

/// Weighs five neighbours as 1 4 6 4 1, which is 16 in all.
inline Value weigh(const std::function<Value(int offset)> &at) {
  return at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0);
}

inline Function blur() {
  IRBuilder b("blur");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer image = b.input("image", u8, {rows, cols});
  Buffer blurred = b.output("blurred", u8, {rows, cols});

  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    // Down the columns first. Nothing is promoted to int, so choose a type: 255 * 16 * 16 + 128
    // fits a u16, of which a vector holds twice as many.
    constexpr int margin = 32; // Two would do, but a whole cache line keeps the stores aligned.
    Buffer line = b.allocate("line", u16, {margin + cols + 2}, Scope::Global);
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      line[margin + x] =
          weigh([&](int dy) { return cast(u16, image(clamp(y + dy, 0, rows - 1), x)); });
    });

    // A clamped index would do here too, but padding the line is a little faster.
    b.if_scope(cols > 0, [&] {
      Value first = line[margin], last = line[margin + cols - 1];
      for (int pad : {0, 1}) {
        line[margin - 1 - pad] = first;
        line[margin + cols + pad] = last;
      }
    });

    // Then along the line, which is still in the cache. Memory is idle, so ask for the next row.
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      b.prefetch(image.tile({y + 3, x}, {1, 1}));
      Value sum = weigh([&](int dx) -> Value { return line[margin + x + dx]; });
      blurred(y, x) = cast(u8, (sum + 128) >> 8);
    });
  });
  return b.finish();
}

} // namespace tutorial
