// Kernels of five more shapes. Each is the plain way to write its work, with no tuning by its
// author.
#include "BoundsChecks.h"
#include "Kernels.h"
#include "OpenClPeers.h"
#include "Rows.h"
#include "Tensors.h"
#include "heddle/heddle.h"

#include <cmath>

namespace heddle::bench {
namespace {

constexpr uint32_t hash_factor = 2654435761;

/// Open addressing with linear probing. The slots are a power of two, and key 0 marks an empty one.
Function hash_probe() {
  IRBuilder b("hash_probe");
  Value slots = b.size_var("slots"), n = b.size_var("n");
  Buffer keys = b.input("keys", u32, {slots}), values = b.input("values", i32, {slots});
  Buffer sought = b.input("sought", u32, {n}), found = b.output("found", i32, {n});
  Value last = cast(u32, slots - 1);
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) {
    Value key = sought[i];
    Var slot = b.var("slot", u32, (key * hash_factor >> 8) & last);
    Var held = b.var("held", u32, keys[slot]);
    auto is_taken = [&] { return all(held != key, held != 0); };
    b.while_loop(is_taken, [&] {
      slot = (slot + 1) & last;
      held = keys[slot];
    });
    found[i] = b.if_then_else(held == key, [&] { return values[slot]; }, [] { return -1; });
  });
  return b.finish();
}

/// Sphere tracing of a floor and an endless field of balls.
Function ray_march() {
  IRBuilder b("ray_march");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer steps = b.output("steps", i32, {rows, cols});
  Value width = cast(f32, cols);
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value col) {
      Value right = col / width - 0.5f, up = 0.25f - row / width;
      Value ahead = 1 / sqrt(right * right + up * up + 1);
      Var depth = b.var("depth", f32, 0), n = b.var("n", i32, 0);
      b.for_range(0, 64, [&](Value) {
        Value x = depth * ahead * right, y = depth * ahead * up + 2, z = depth * ahead;
        Value dx = x - 4 * floor(x * 0.25f) - 2, dy = y - 1, dz = z - 4 * floor(z * 0.25f) - 2;
        Value gap = min(y, sqrt(dx * dx + dy * dy + dz * dz) - 1);
        b.if_scope(any(gap < 0.01f, depth > 60), [&] { b.break_loop(); });
        depth += gap;
        n += 1;
      });
      steps(row, col) = n;
    });
  });
  return b.finish();
}

int32_t steps_of_ray(int row, int col, int cols) {
  double right = double(col) / cols - 0.5, up = 0.25 - double(row) / cols;
  double ahead = 1 / std::hypot(right, up, 1.0), depth = 0;
  for (int n = 0; n < 64; ++n) {
    double x = depth * ahead * right, y = depth * ahead * up + 2, z = depth * ahead;
    auto off_centre = [](double at) { return at - 4 * std::floor(at / 4) - 2; };
    double gap = std::min(y, std::hypot(off_centre(x), y - 1, off_centre(z)) - 1);
    if (gap < 0.01 || depth > 60) return n;
    depth += gap;
  }
  return 64;
}

/// The Laplacian of the inner cells of a box.
Function stencil() {
  IRBuilder b("stencil");
  Value planes = b.size_var("planes"), rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer U = b.input("U", f32, {planes + 2, rows + 2, cols + 2});
  Buffer L = b.output("L", f32, {planes, rows, cols});
  b.for_range(0, planes, Loop::Parallel, [&](Value z) {
    b.for_range(0, rows, [&](Value y) {
      b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
        auto at = [&](int dz, int dy, int dx) -> Value {
          return U(z + 1 + dz, y + 1 + dy, x + 1 + dx);
        };
        L(z, y, x) = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) +
                     at(0, 0, 1) - 6 * at(0, 0, 0);
      });
    });
  });
  return b.finish();
}

Function histogram() {
  IRBuilder b("histogram");
  Value n = b.size_var("n");
  Buffer bytes = b.input("bytes", u8, {n}), counts = b.output("counts", i32, {byte_values});
  b.for_range(0, byte_values, Loop::Vectorize, [&](Value bin) { counts[bin] = 0; });
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) { b.atomic_add(counts[bytes[i]], 1); });
  return b.finish();
}

} // namespace

void hash_probe_row(Bench &bench) {
  constexpr int slots = 1 << 16;
  const int n = int(bench.shrunk(1 << 20));
  std::vector<uint32_t> held(slots), asked;
  std::vector<int32_t> payloads(slots), wanted;
  auto slot_of = [&](uint32_t key) {
    uint32_t slot = (key * hash_factor >> 8) % slots;
    while (held[slot] != key && held[slot] != 0) slot = (slot + 1) % slots;
    return slot;
  };
  // The table is half full, and holds half of the keys that are sought.
  std::minstd_rand engine(1);
  std::vector<uint32_t> all(slots);
  std::ranges::generate(all, std::ref(engine));
  for (int k = 0; k < slots / 2; ++k) {
    payloads[slot_of(all[k])] = k;
    held[slot_of(all[k])] = all[k];
  }
  for (int i = 0; i < n; ++i) {
    int k = int(engine() % slots);
    asked.push_back(all[k]);
    wanted.push_back(k < slots / 2 ? k : -1);
  }

  Tensor keys = Tensor::from(held, bench.device), values = Tensor::from(payloads, bench.device);
  Tensor sought = Tensor::from(asked, bench.device), found = Tensor::from(wanted, bench.device);
  Race race = race_to_match("hash probe, " + std::to_string(n) + " keys in 65,536 slots", found);
  enter_kernel(bench, race, hash_probe(), {keys, values, sought, found});
  bench.peers.enter(race, "hash_probe", keys.data(), values.data(), slots, sought.data(),
                    found.data(), n);
  bench.run(race, {ahead_of_all(1)});
}

void ray_march_row(Bench &bench) {
  const int rows = int(bench.shrunk(480)), cols = 640;
  Tensor steps = Tensor::empty(i32, {rows, cols}, bench.device);
  std::vector<int32_t> wanted(steps.size());
  for (int pixel = 0; pixel < rows * cols; ++pixel)
    wanted[pixel] = steps_of_ray(pixel / cols, pixel % cols, cols);
  Race race = race_for("ray march, " + std::to_string(rows) + " x 640", steps, [&] {
    // A ray that grazes a ball turns on the last bit.
    int differing = 0;
    for (int pixel = 0; pixel < rows * cols; ++pixel) {
      if (data<int32_t>(steps)[pixel] < 0) return false;
      differing += data<int32_t>(steps)[pixel] != wanted[pixel];
    }
    return differing <= rows * cols / 1000;
  });
  enter_kernel(bench, race, ray_march(), {steps});
  bench.peers.enter(race, "ray_march", steps.data(), rows, cols);
  bench.run(race, {ahead_of_all(1)});
}

void stencil_row(Bench &bench) {
  const int planes = int(bench.shrunk(100)), rows = 100, cols = 100;
  Tensor U = random_numbers<float>({planes + 2, rows + 2, cols + 2}, 100);
  Tensor L = Tensor::empty(f32, {planes, rows, cols}, bench.device);
  const int row = cols + 2, plane = (rows + 2) * row;
  for (int i = 0; i < L.size(); ++i) {
    int centre = (i / cols / rows + 1) * plane + (i / cols % rows + 1) * row + i % cols + 1;
    const float *u = data<float>(U) + centre;
    data<float>(L)[i] = u[-plane] + u[plane] + u[-row] + u[row] + u[-1] + u[1] - 6 * u[0];
  }
  Race race = race_to_match("stencil, " + std::to_string(planes) + " x 100 x 100 floats", L);
  enter_kernel(bench, race, stencil(), {U, L});
  bench.peers.enter(race, "stencil", U.data(), L.data(), planes, rows, cols);
  bench.run(race, {ahead_of_all(1)});
}

void bitonic_row(Bench &bench) {
  const int blocks = int(bench.shrunk(1024));
  Tensor values = random_numbers<int32_t>({blocks, sort_threads}, 1'000'000);
  Tensor sorted = values.to(bench.device);
  for (int32_t *first = data<int32_t>(sorted), *end = first + sorted.size(); first != end;
       first += sort_threads)
    std::sort(first, first + sort_threads);
  Race race =
      race_to_match("bitonic sort, " + std::to_string(blocks) + " blocks of 256 i32s", sorted);
  enter_kernel(bench, race, bitonic_sort(), {values, sorted});
  bench.peers.enter(race, "bitonic_sort", values.data(), sorted.data(), blocks);
  enter_pocl(
      race,
      {"bitonic_sort", {bytes_of(values), bytes_of(sorted)}, size_t(values.size()), sort_threads});
  bench.run(race, {ahead_of_all(1)});
}

void histogram_row(Bench &bench) {
  const int n = int(bench.shrunk(1 << 22));
  Tensor bytes = random_numbers<uint8_t>({n}, byte_values);
  std::vector<int32_t> wanted(byte_values);
  for (int i = 0; i < n; ++i) ++wanted[data<uint8_t>(bytes)[i]];
  Tensor counts = Tensor::from(wanted, bench.device);
  Race race = race_to_match("histogram, " + std::to_string(n) + " bytes", counts);
  enter_kernel(bench, race, histogram(), {bytes, counts});
  enter_kernel(bench, race, shared_histogram(), {bytes, counts}, "Heddle, shared");
  bench.peers.enter(race, "histogram", bytes.data(), n, counts.data());
  bench.run(race, {ahead_of_all(1), ahead_of({"ISPC", "clang"}, {}, "Heddle, shared")});
}

} // namespace heddle::bench
