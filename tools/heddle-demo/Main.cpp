// heddle-demo [FILE.png]: draws a Julia set with a kernel, and again with a plain C++ loop.
#include "CommandLine.h"

#include <heddle/heddle.h>

#include <png.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

using namespace heddle;

namespace {

constexpr int height = 1080, width = 1920, max_steps = 255;
constexpr float c_re = -0.8f, c_im = 0.156f, pixel = 3.4f / width;

/// Counts, for each pixel z, the steps of z = z^2 + c that stay within a radius of 2.
Function julia() {
  IRBuilder b("julia");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer steps = b.output("steps", u8, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value col) {
      Var re = b.var("re", f32, (col - cols / 2) * pixel);
      Var im = b.var("im", f32, (rows / 2 - row) * pixel);
      Var n = b.var("n", i32, 0);
      auto stays = [&] { return all(re * re + im * im < 4, n < max_steps); };
      b.while_loop(stays, [&] {
        Value next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
        n += 1;
      });
      steps(row, col) = cast(u8, n);
    });
  });
  return b.finish();
}

void plain_julia(std::vector<uint8_t> &steps) {
  for (int row = 0; row < height; ++row)
    for (int col = 0; col < width; ++col) {
      int x = col - width / 2, y = height / 2 - row, n = 0;
      float re = float(x) * pixel, im = float(y) * pixel;
      for (; re * re + im * im < 4 && n < max_steps; ++n) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
      }
      steps[row * width + col] = uint8_t(n);
    }
}

template <class Work> double best_milliseconds(int runs, Work work) {
  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  while (runs-- > 0) {
    Clock::time_point start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::milli>(best).count();
}

void write_png(const std::string &path, const std::vector<uint8_t> &steps) {
  uint8_t palette[max_steps + 1][3];
  for (int n = 0; n <= max_steps; ++n) {
    double heat = double(n) / max_steps;
    double shades[] = {std::pow(heat, 0.7), heat, 0.12 + 0.8 * heat * heat};
    std::ranges::transform(shades, palette[n], [](double shade) { return uint8_t(255 * shade); });
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = width,
                  .height = height,
                  .format = PNG_FORMAT_RGB_COLORMAP,
                  .colormap_entries = max_steps + 1};
  if (!png_image_write_to_file(&image, path.c_str(), 0, steps.data(), 0, palette))
    throw Error({}, "cannot write " + path + ": " + image.message);
}

void run(const std::string &path) {
  // The later compiles are timed too, so they must not be found in a cache.
  setenv("HEDDLE_MEMORY_CACHE_BYTES", "0", true);
  unsetenv("HEDDLE_CACHE_DIR");
  std::vector<uint8_t> wanted(height * width), steps(height * width);
  TensorView picture = TensorView::wrap(steps, {height, width});
  Device all_threads = Device::cpu();

  // With no fused multiply-add, the kernel rounds exactly as the plain loop does.
  auto build = [](const Device &device) { return compile(julia(), device, {.contract = false}); };
  double first = best_milliseconds(1, [&] { build(all_threads); });
  double again = best_milliseconds(3, [&] { build(all_threads); });
  std::printf("A Julia set, %d x %d\n", width, height);
  std::printf("  %-32s%7.1f ms, then %.1f ms\n", "build and compile", first, again);

  double plain = best_milliseconds(3, [&] { plain_julia(wanted); });
  std::printf("  %-32s%7.1f ms\n", "plain C++ loop", plain);
  for (const Device &device : {Device::cpu({.threads = 1}), all_threads}) {
    Kernel kernel = build(device);
    std::ranges::fill(steps, 1);
    double time = best_milliseconds(20, [&] { kernel(picture); });
    if (steps != wanted) throw Error({}, "the kernel and the plain loop disagree");
    std::printf("  Heddle, %2d lanes, %3d %-10s%7.1f ms, %.1fx as fast\n",
                device.target().vector_lanes(f32), device.threads(),
                device.threads() == 1 ? "thread" : "threads", time, plain / time);
  }
  write_png(path, steps);
  std::printf("Every pixel agrees. The picture is in %s\n", path.c_str());
}

} // namespace

int main(int argc, char **argv) {
  try {
    std::vector<std::string> files =
        tools::CommandLine("Usage: heddle-demo [FILE.png]").parse(argc, argv);
    if (files.size() > 1) throw Error({}, "name at most one file");
    run(files.empty() ? "julia.png" : files[0]);
    return 0;
  } catch (const Error &error) {
    std::fprintf(stderr, "heddle-demo: %s\n", error.what());
    return 1;
  }
}
