// The cost of compiling and calling. A timed compile builds its kernel, runs it on a few elements
// so that it can be checked, and frees it.
#include "BareOrc.h"
#include "Kernels.h"
#include "Process.h"
#include "Rows.h"
#include "TempFolder.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cstdio>
#include <numeric>

namespace heddle::bench {
namespace {

struct Addition {
  explicit Addition(int n) : a(n), b(n, 0.5f), c(n) { std::iota(a.begin(), a.end(), 0.0f); }

  Race race(std::string title) {
    auto is_sum = [](float left, float sum) { return sum == left + 0.5f; };
    return {std::move(title), [this] { std::ranges::fill(c, -1); },
            [this, is_sum] { return std::ranges::equal(a, c, is_sum); }};
  }

  std::vector<float> a, b, c;
};

struct Picture {
  static constexpr int rows = 10, cols = 5;

  Race race(std::string title) {
    return {std::move(title), [this] { std::ranges::fill(steps, -1); },
            [this] { return is_escape_picture(steps.data(), rows, cols); }};
  }

  std::vector<int32_t> steps = std::vector<int32_t>(rows * cols);
  TensorView view = TensorView::wrap(steps, {rows, cols});
};

void plain_add(const float *a, const float *b, float *c, size_t n) {
  for (size_t i = 0; i < n; ++i) c[i] = a[i] + b[i];
}

} // namespace

void compile_row(Bench &bench) {
  BareOrc orc(chip_name(bench.device.target()));
  int lanes = bench.device.target().vector_lanes(f32);

  Addition sum(100);
  Race adds = sum.race("build and compile, warm: add");
  adds.enter("bare ORC", "", [&] {
    orc.compile(bare_add(lanes), [&](void *code) {
      reinterpret_cast<BareAdd *>(code)(sum.a.data(), sum.b.data(), sum.c.data(), 100);
    });
  });
  adds.enter("Heddle", "", [&] { compile(add(), bench.device)(sum.a, sum.b, sum.c); });
  bench.peers.enter_halide(adds, "compile_add", sum.a.data(), sum.b.data(), sum.c.data(), 100);
  bench.peers.enter_python(adds, "compile");
  bench.run(adds, {within("bare ORC", 2), ahead_of({"Halide"}, 5), ahead_of({"Numba", "TVM"})});

  Picture picture;
  Race escapes = picture.race("build and compile, warm: escape time");
  escapes.enter("bare ORC", "", [&] {
    orc.compile(bare_escape_time(lanes), [&](void *code) {
      reinterpret_cast<BareEscapeTime *>(code)(julia_re, julia_im, picture.steps.data(),
                                               Picture::rows, Picture::cols);
    });
  });
  escapes.enter("Heddle", "",
                [&] { compile(escape_time(), bench.device)(julia_re, julia_im, picture.view); });
  bench.peers.enter_halide(escapes, "compile_escape_time", julia_re, julia_im, picture.steps.data(),
                           Picture::rows, Picture::cols);
  bench.run(escapes, {within("bare ORC", 2), ahead_of({"Halide"}, 5)});
}

void first_compile_row(Bench &bench) {
  auto helpers = std::filesystem::canonical("/proc/self/exe").parent_path() / "../libexec/heddle";
  Target target = bench.device.target();
  // Each program checks its own result, and fails if that is wrong.
  Race race("a process that compiles add, from start to exit", [] {}, [] { return true; });
  race.enter("bare ORC", "", [&] {
    run_program(helpers / "first-compile-orc",
                {chip_name(target), std::to_string(target.vector_lanes(f32))});
  });
  race.enter("Heddle", "", [&] { run_program(helpers / "first-compile-heddle", {target.name()}); });
  bench.run(race, {within("bare ORC", 2.5)});
}

void cache_row(Bench &bench) {
  TempFolder temp;
  auto compare = [&](Race race, Function (*build)(), auto... args) {
    auto run = [&](const std::filesystem::path &folder) {
      compile(build(), bench.device, {.cache_dir = folder})(args...);
    };
    race.enter("hit on disk", "", [&] { run(temp.path()); });

    race.enter("warm compile", "", [&] { run({}); });
    bench.run(race, {ahead_of({"warm compile"}, 20, "hit on disk")});
  };
  Addition sum(100);
  compare(sum.race("build, and compile or find: add"), add, std::span(sum.a), std::span(sum.b),
          std::span(sum.c));
  Picture picture;
  compare(picture.race("build, and compile or find: escape time"), escape_time, julia_re, julia_im,
          picture.view);
}

void call_row(Bench &bench) {
  Addition sum(8);
  Kernel kernel = compile(add(), Device::open(bench.device.name()));
  auto *volatile pointer = plain_add;
  Race race = sum.race("a call that adds 8 floats");
  race.enter("function pointer", "",
             [&] { pointer(sum.a.data(), sum.b.data(), sum.c.data(), sum.c.size()); });
  race.enter("Heddle, bound", "", kernel.bind(sum.a, sum.b, sum.c));
  race.enter("Heddle, checked", "", [&] { kernel(sum.a, sum.b, sum.c); });
  bench.peers.enter_halide(race, "call_add", sum.a.data(), sum.b.data(), sum.c.data(), 8);
  bench.peers.enter_python(race, "call");
  bench.run(race, {within("function pointer", 4, "Heddle, bound"),
                   ahead_of({"Halide"}, 2, "Heddle, checked")});
}

void check_row(Bench &bench) {
  constexpr int n = 1 << 18;
  Addition sum(n);
  Function function = add();
  const char *title = "the check device: add, 256K floats";
  Race race = sum.race(title);
  race.enter("check", "", compile(function, Device::open("check")).bind(sum.a, sum.b, sum.c));
  double seconds = bench.run(race, {});

  // Two loads and a store, each checked for bounds and races.
  double statements = double(n) * double(function.body().back().as<ir::For>()->body.size());
  double millions = statements / seconds / 1e6;
  std::printf("  %.1fM checked statements a second\n", millions);
  bench.report.add({title, "statements a second", millions, 20, false, "M"});
}

} // namespace heddle::bench
