// Heddle's code on an OpenCL device, against hand-written OpenCL C on the same queue. The CPU gives
// the results that both must have.
#include "Kernels.h"
#include "OpenClPeers.h"
#include "Rows.h"
#include "Tensors.h"
#include "heddle/heddle.h"

#include <cmath>
#include <cstdio>

namespace heddle::bench {
namespace {

constexpr int tile_side = 16;

/// (f32 U{rows + 2, cols + 2}, f32 L{rows, cols})
Function laplacian() {
  IRBuilder b("laplacian");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer U = b.input("U", f32, {rows + 2, cols + 2}), L = b.output("L", f32, {rows, cols});
  b.for_range(0, rows, Loop::Parallel, [&](Value y) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value x) {
      L(y, x) = U(y, x + 1) + U(y + 2, x + 1) + U(y + 1, x) + U(y + 1, x + 2) - 4 * U(y + 1, x + 1);
    });
  });
  return b.finish();
}

/// A launch with a block for each tile of a square matrix, and a thread for each element.
struct TileGrid {
  TileGrid(IRBuilder &b, const Value &n)
      : left(b.thread_axis(Axis::BlockX, n / tile_side) * tile_side),
        top(b.thread_axis(Axis::BlockY, n / tile_side) * tile_side),
        x(b.thread_axis(Axis::ThreadX, tile_side)), y(b.thread_axis(Axis::ThreadY, tile_side)) {}
  Value left, top, x, y;
};

/// (f32 A{n, n}, f32 T{n, n})
Function shared_transpose() {
  IRBuilder b("transpose");
  Value n = b.size_var("n");
  Buffer A = b.input("A", f32, {n, n}), T = b.output("T", f32, {n, n});
  auto [left, top, x, y] = TileGrid(b, n);
  Buffer tile = b.allocate("tile", f32, {tile_side, tile_side + 1}, Scope::Shared);
  tile(y, x) = A(top + y, left + x);
  T(left + y, top + x) = tile(x, y);
  return b.finish();
}

/// (f32 A{n, n}, f32 B{n, n}, f32 C{n, n})
Function shared_product() {
  IRBuilder b("product");
  Value n = b.size_var("n");
  Buffer A = b.input("A", f32, {n, n}), B = b.input("B", f32, {n, n});
  Buffer C = b.output("C", f32, {n, n});
  TileGrid at(b, n);
  Buffer L = b.allocate("L", f32, {tile_side, tile_side}, Scope::Shared);
  Buffer R = b.allocate("R", f32, {tile_side, tile_side}, Scope::Shared);
  Var sum = b.var("sum", f32, 0);
  b.for_range(0, n / tile_side, [&](Value step) {
    L(at.y, at.x) = A(at.top + at.y, step * tile_side + at.x);
    R(at.y, at.x) = B(step * tile_side + at.y, at.left + at.x);
    b.for_range(0, tile_side, Loop::Unroll, [&](Value k) { sum += L(at.y, k) * R(k, at.x); });
  });
  C(at.top + at.y, at.left + at.x) = sum;
  return b.finish();
}

/// (f32 places{n}, f32 energies{n})
Function potential() {
  IRBuilder b("potential");
  Value n = b.size_var("n");
  Buffer places = b.input("places", f32, {n}), energies = b.output("energies", f32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) {
    Value own = places[i];
    Var sum = b.var("sum", f32, 0);
    b.for_range(0, n, [&](Value j) {
      Value distance = places[j] - own;
      sum += 1 / sqrt(distance * distance + 1);
    });
    energies[i] = sum;
  });
  return b.finish();
}

/// Hand-written code may round otherwise.
bool are_close(const Tensor &got, const Tensor &wanted) {
  if (got.dtype() != f32) return std::ranges::equal(bytes_of(got), bytes_of(wanted));
  return std::ranges::equal(
      got.to_vector<float>(), wanted.to_vector<float>(),
      [](float x, float y) { return std::abs(x - y) <= 1e-4f * std::abs(y) + 1e-30f; });
}

class OpenClRaces {
public:
  OpenClRaces(Bench &bench, const Device &device)
      : bench_(bench), device_(device), stream_(device.create_stream()), peers_(device, stream_) {
    std::printf("\n%s is %s.\n", device.name().c_str(), peers_.device_name().c_str());
  }

  template <class T> Tensor numbers(const std::vector<int64_t> &shape, unsigned end) const {
    return random_numbers<T>(shape, end).to(device_);
  }
  Tensor result(DType type, const std::vector<int64_t> &shape) const {
    return Tensor::zeros(type, shape, device_);
  }

  /// The function takes the scalars and then the tensors, of which the last is its output.
  void run(const std::string &title, const Function &function, const std::vector<Tensor> &tensors,
           const std::vector<PeerLaunch> &by_hand, const std::vector<float> &scalars = {},
           const std::function<bool(const Tensor &, const Tensor &)> &agree = are_close) {
    auto bind = [&](const Device &device, const std::vector<Tensor> &arrays) {
      std::vector<Arg> args(scalars.begin(), scalars.end());
      args.insert(args.end(), arrays.begin(), arrays.end());
      return compile(function, device).bind_all(args);
    };
    std::vector<Tensor> on_host = tensors;
    for (Tensor &tensor : on_host) tensor = tensor.to(bench_.device);
    bind(bench_.device, on_host)();

    const Tensor &output = tensors.back(), &wanted = on_host.back();
    auto spoil = [&] {
      Tensor rubbish = wanted.to(bench_.device);
      std::ranges::fill(bytes_of(rubbish), std::byte(0xff));
      rubbish.copy_to(output, stream_);
      stream_.synchronize();
    };
    Race race(title + ", on " + device_.name(), spoil,
              [&] { return agree(output.to(bench_.device), wanted); });
    BoundKernel kernel = bind(device_, tensors);
    race.enter_turns("Heddle", "", turns({[&] { kernel.launch(stream_); }}));
    std::vector<std::function<void()>> launches(by_hand.size());
    std::ranges::transform(by_hand, launches.begin(),
                           [&](auto &each) { return peers_.bind(each); });
    race.enter_turns(hand_written, "", turns(launches));
    bench_.run(race, {ahead_of({hand_written})});
  }

private:
  std::function<void(int64_t)> turns(const std::vector<std::function<void()>> &launches) const {
    return [launches, this](int64_t times) {
      while (times-- > 0)
        for (const auto &launch : launches) launch();
      stream_.synchronize();
    };
  }

  Bench &bench_;
  Device device_;
  Stream stream_;
  OpenClPeers peers_;
};

void race_loops(Bench &bench, OpenClRaces &races, const Device &device) {
  auto groups = [](int items) { return size_t(ceildiv(items, 256)); };
  int n = int(bench.shrunk(1 << 22));
  Tensor a = races.numbers<float>({n}, 1000), b = races.numbers<float>({n}, 999);
  Tensor c = races.result(f32, {n});
  races.run("add", add(), {a, b, c}, {{"add", {a, b, c, n}, {groups(n)}, {256}}});

  int cols = int(std::sqrt(bench.shrunk(512 * 512))), rows = 2 * cols;
  Tensor steps = races.result(i32, {rows, cols});
  races.run(
      "escape time", escape_time(), {steps},
      {{"escape_time", {julia_re, julia_im, steps, cols}, {groups(cols), size_t(rows)}, {256, 1}}},
      {julia_re, julia_im}, [&](const Tensor &got, const Tensor &) {
        return is_escape_picture(data<int32_t>(got), rows, cols);
      });

  n = int(bench.shrunk(1 << 18));
  std::vector<float> values = random_numbers<float>({n}, 1 << 24).to_vector<float>();
  std::ranges::sort(values);
  Tensor sorted = Tensor::from(values, device), keys = races.numbers<float>({n}, (1 << 24) - 1);
  Tensor places = races.result(i32, {n});
  races.run("binary search", binary_search(), {sorted, keys, places},
            {{"binary_search", {sorted, keys, places, n, n}, {groups(n)}, {256}}});

  rows = int(bench.shrunk(1024)), cols = 2000;
  Tensor u = races.numbers<float>({rows + 2, cols + 2}, 100), l = races.result(f32, {rows, cols});
  races.run("stencil", laplacian(), {u, l},
            {{"laplacian", {u, l, cols}, {groups(cols), size_t(rows)}, {256, 1}}});

  Tensor x = races.numbers<float>({rows, cols}, 20), maxima = races.result(f32, {rows});
  races.run("row maximum", row_maximum(), {x, maxima},
            {{"row_maximum", {x, maxima, cols}, {size_t(rows)}, {256}}});
  races.run("softmax", softmax(), {x, l}, {{"softmax", {x, l, cols}, {size_t(rows)}, {256}}});

  n = int(bench.shrunk(2048));
  Tensor bodies = races.numbers<float>({n}, 100), energies = races.result(f32, {n});
  races.run("potential", potential(), {bodies, energies},
            {{"potential", {bodies, energies, n}, {groups(n)}, {256}}});
}

void race_threads(Bench &bench, OpenClRaces &races) {
  int64_t blocks = bench.shrunk(8192);
  Tensor terms = races.numbers<float>({blocks, 256}, 100), sums = races.result(f32, {blocks});
  races.run("tree sum", tree_sum(), {terms, sums},
            {{"tree_sum", {terms, sums}, {size_t(blocks)}, {256}}});

  blocks = bench.shrunk(1024);
  Tensor keys = races.numbers<int32_t>({blocks, 256}, 1'000'000);
  Tensor sorted = races.result(i32, {blocks, 256});
  races.run("bitonic sort", bitonic_sort(), {keys, sorted},
            {{"bitonic_sort", {keys, sorted}, {size_t(blocks)}, {256}}});

  int n = int(bench.shrunk(1 << 21));
  Tensor bytes = races.numbers<uint8_t>({n}, byte_values),
         counts = races.result(i32, {byte_values});
  races.run("histogram", shared_histogram(), {bytes, counts},
            {{"clear_bins", {counts}, {1}, {256}}, {"histogram", {bytes, counts, n}, {64}, {256}}});

  size_t tiles = bench.shrunk(96);
  n = int(tiles) * tile_side;
  Tensor a = races.numbers<float>({n, n}, 1000), t = races.result(f32, {n, n});
  races.run("transpose", shared_transpose(), {a, t},
            {{"transpose", {a, t, n}, {tiles, tiles}, {tile_side, tile_side}}});

  tiles = bench.shrunk(24);
  n = int(tiles) * tile_side;
  a = races.numbers<float>({n, n}, 10);
  Tensor b = races.numbers<float>({n, n}, 9), c = races.result(f32, {n, n});
  races.run("matrix product", shared_product(), {a, b, c},
            {{"product", {a, b, c, n}, {tiles, tiles}, {tile_side, tile_side}}});
}

} // namespace

void opencl_row(Bench &bench) {
  std::vector<Device> devices = Device::available();
  auto device = std::ranges::find(devices, bench.opencl, &Device::name);
  if (device == devices.end() || !device->native().context) {
    std::printf("\nOpenCL: absent, as there is no OpenCL device %s\n", bench.opencl.c_str());
    return bench.report.add({"OpenCL"}, {ahead_of({hand_written}, 0.95)});
  }
  OpenClRaces races(bench, *device);
  race_loops(bench, races, *device);
  race_threads(bench, races);
}

} // namespace heddle::bench
