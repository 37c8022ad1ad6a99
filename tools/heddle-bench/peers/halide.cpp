// Kernels of Kernels.cpp and the tutorial's blur, in Halide. Each exported function hands `enter`
// the work to time, once for each schedule.
#include <Halide.h>

using namespace Halide;
using Enter = std::function<void(const std::string &schedule, std::function<void()> work)>;

namespace {

Target unchecked(const char *target) {
  return Target(target).with_feature(Target::NoAsserts).with_feature(Target::NoBoundsQuery);
}

Callable adder(const Target &target) {
  ImageParam a(Float(32), 1), b(Float(32), 1);
  Var i;
  Func c;
  c(i) = a(i) + b(i);
  c.vectorize(i, target.natural_vector_size<float>(), TailStrategy::GuardWithIf);
  return c.compile_to_callable({a, b}, target);
}

/// Halide has no loop that lanes can leave, so all take 50 steps.
Callable escaper(const Target &target, int vectors) {
  Param<float> c_re, c_im;
  Param<int> cols;
  Var row, col;
  Func z, steps;
  Expr width = cast<float>(cols);
  z(col, row) = {2 * (row / width - 1), 2 * (col / width - 0.5f), 0};
  RDom step(0, 50);
  Expr re = z(col, row)[0], im = z(col, row)[1], n = z(col, row)[2];
  z(col, row) = select(n == step && re * re + im * im < 400,
                       Tuple(re * re - im * im + c_re, 2 * re * im + c_im, n + 1), z(col, row));
  steps(col, row) = z(col, row)[2];

  steps.vectorize(col, vectors * target.natural_vector_size<float>(), TailStrategy::GuardWithIf);
  return steps.compile_to_callable({c_re, c_im, cols}, target);
}

Expr weigh(const std::function<Expr(int offset)> &at) {
  return at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0);
}

Callable blurrer(const Target &target, bool by_rows, int vectors) {
  ImageParam image(UInt(8), 2);
  Var x, y;
  Func edged = BoundaryConditions::repeat_edge(image), line, blurred;
  line(x, y) =
      weigh([&](int d) { return cast<uint16_t>(by_rows ? edged(x, y + d) : edged(x + d, y)); });
  Expr total = weigh([&](int d) -> Expr { return by_rows ? line(x + d, y) : line(x, y + d); });
  blurred(x, y) = cast<uint8_t>((total + 128) >> 8);

  int lanes = vectors * target.natural_vector_size<uint16_t>();
  blurred.vectorize(x, lanes);
  line.compute_at(blurred, y).store_root().vectorize(x, lanes);
  return blurred.compile_to_callable({image}, target);
}

} // namespace

extern "C" {

void compile_add(const char *target, const Enter &enter, float *a, float *b, float *c, int n) {
  enter("", [=, chip = Target(target)] {
    adder(chip)(Buffer<float>(a, n), Buffer<float>(b, n), Buffer<float>(c, n));
  });
}

void call_add(const char *target, const Enter &enter, float *a, float *b, float *c, int n) {
  Buffer<float> left(a, n), right(b, n), sums(c, n);
  Callable add = adder(Target(target));
  enter("Callable", [=] { add(left, right, sums); });
  using Raw = const halide_buffer_t *;
  enter("std::function", [=, typed = add.make_std_function<Raw, Raw, Raw>()] {
    typed(left.raw_buffer(), right.raw_buffer(), sums.raw_buffer());
  });
}

void compile_escape_time(const char *target, const Enter &enter, float c_re, float c_im,
                         int32_t *steps, int rows, int cols) {
  enter("", [=, chip = Target(target)] {
    escaper(chip, 1)(c_re, c_im, cols, Buffer<int32_t>(steps, cols, rows));
  });
}

void escape_time(const char *target, const Enter &enter, float c_re, float c_im, int32_t *steps,
                 int rows, int cols) {
  Buffer<int32_t> picture(steps, cols, rows);
  for (int vectors : {1, 2, 4})
    enter(std::to_string(vectors) + " vectors wide",
          [=, draw = escaper(unchecked(target), vectors)] { draw(c_re, c_im, cols, picture); });
}

void blur(const char *target, const Enter &enter, uint8_t *image, uint8_t *blurred, int rows,
          int cols) {
  Buffer<uint8_t> from(image, cols, rows), to(blurred, cols, rows);
  for (bool by_rows : {true, false})
    for (int vectors : {1, 2})
      enter((by_rows ? "by rows, " : "sliding, ") + std::to_string(vectors) + " vectors wide",
            [=, run = blurrer(unchecked(target), by_rows, vectors)] { run(from, to); });
}
}
