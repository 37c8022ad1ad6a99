// The speed of generated code on an NVIDIA GPU. A turn adds all its runs to one stream, and then
// waits once.
#include "CudaPeers.h"
#include "Kernels.h"
#include "Rows.h"
#include "Support/Files.h"
#include "heddle/Compiler/Compile.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

namespace heddle::bench {
namespace {

using Floats = std::vector<float>;

/// From 0 to 1.
Floats random_floats(int64_t count, unsigned seed) {
  Floats values(count);
  std::minstd_rand engine(seed);
  for (float &value : values) value = float(engine()) / float(std::minstd_rand::modulus);
  return values;
}

/// A predicate that compares with `wanted`. Its copies share that vector, which may be a gibibyte.
template <class T> auto equals(std::vector<T> wanted) {
  auto shared = std::make_shared<const std::vector<T>>(std::move(wanted));
  return [shared](const std::vector<T> &got) { return got == *shared; };
}

int64_t blocks_for(int64_t threads) { return ceildiv(threads, CudaPeers::block_threads); }

std::optional<std::string> peers_image(const Bench &bench, const Device &gpu) {
  if (!bench.fatbin.empty()) return detail::read_file(bench.fatbin);
  std::string target = gpu.target().name();
  return bench.toolkit.compile_peers(target.substr(target.find(':') + 1), "cubin");
}

/// What the contenders of a row share. All elements have 4 bytes.
class Track {
public:
  Track(Bench &bench, const Device &gpu)
      : gpu(gpu), bench_(bench), stream_(gpu.create_stream()),
        peers_(peers_image(bench, gpu), stream_) {}

  const Device gpu;

  /// A race to fill `output` with what `is_right` accepts.
  template <class T, class IsRight>
  void begin(const std::string &title, const Tensor &output, IsRight is_right) {
    auto [spoil, check] = judge<T>(output, is_right);
    race_.emplace(title + ", on " + gpu.target().name(), spoil, check);
  }
  template <class T>
  void begin(const std::string &title, const Tensor &output, const std::vector<T> &wanted) {
    begin<T>(title, output, equals(wanted));
  }

  template <class... Args> void enter_heddle(const Function &function, Args... args) {
    enter_heddle_as("Heddle", function, args...);
  }
  template <class... Args>
  void enter_heddle_as(const char *title, const Function &function, Args... args) {
    BoundKernel kernel = compile(function, gpu).bind(args...);
    race_->enter_turns(title, "", turns([=, this] { kernel.launch(stream_); }));
  }

  template <class... Args>
  void enter_peer(const char *title, const char *name, CudaPeers::Grid grid, Args... args) {
    void *kernel = peers_.kernel(name);
    if (!kernel) return race_->enter_absent(title);
    race_->enter_turns(title, name, turns([=, this] { peers_.launch(kernel, grid, args...); }));
  }

  /// A copy that reads and writes this many floats in all, so that a ratio of times is one of
  /// bandwidths.
  void enter_copy(int64_t traffic) {
    Floats values = random_floats(traffic / 2, 9);
    Tensor from = Tensor::from(values, gpu), to = Tensor::empty(f32, {from.size()}, gpu);
    auto [spoil, check] = judge<float>(to, equals(std::move(values)));
    auto copy = [=, this] { peers_.copy(to.data(), from.data(), 4 * to.size()); };
    race_->enter_turns("copying", "", turns(copy), spoil, check);
  }

  void run(const Goal &goal) { bench_.run(*race_, {goal}); }

private:
  template <class T, class IsRight>
  std::pair<std::function<void()>, std::function<bool()>> judge(Tensor output, IsRight is_right) {
    auto spoil = [=, this] { peers_.fill(output.data(), 0xff, 4 * output.size()); };
    return {spoil, [=] { return is_right(output.to_vector<T>()); }};
  }

  template <class Enqueue> std::function<void(int64_t)> turns(Enqueue enqueue) {
    return [=, this](int64_t times) {
      while (times-- > 0) enqueue();
      stream_.synchronize();
    };
  }

  Bench &bench_;
  Stream stream_;
  CudaPeers peers_;
  std::optional<Race> race_;
};

void on_gpu(Bench &bench, const char *title, const Goal &goal,
            const std::function<void(Track &)> &prepare) {
  std::vector<Device> devices = Device::available();
  auto gpu = std::ranges::find(devices, "cuda:0", &Device::name);
  if (gpu == devices.end()) {
    std::printf("\n%s on a GPU: absent, as there is no cuda:0\n", title);
    return bench.report.add({title + std::string(" on a GPU")}, {goal});
  }
  Track track(bench, *gpu);
  prepare(track);
  track.run(goal);
}

std::string counted(const std::string &title, int64_t count, const char *things) {
  return title + ", " + std::to_string(count) + ' ' + things;
}

struct GpuAddition {
  GpuAddition(Track &track, const std::string &title, int n)
      : a(Tensor::from(random_floats(n, 1), track.gpu)),
        b(Tensor::from(random_floats(n, 2), track.gpu)), c(Tensor::empty(f32, {n}, track.gpu)) {
    Floats sums = a.to_vector<float>();
    std::ranges::transform(sums, b.to_vector<float>(), sums.begin(), std::plus());
    track.begin(counted(title, n, "floats"), c, sums);
  }
  Tensor a, b, c;
};

constexpr int gibibyte_of_floats = 1 << 28;

} // namespace

void gpu_add_row(Bench &bench) {
  on_gpu(bench, "add", ahead_of({"copying"}, 0.95), [&](Track &track) {
    int fours = int(bench.shrunk(gibibyte_of_floats / 4)), n = 4 * fours;
    auto [a, b, c] = GpuAddition(track, "add", n);
    track.enter_heddle(add(), a, b, c);
    track.enter_peer("nvcc", "add", {blocks_for(n)}, a.data(), b.data(), c.data(), n);
    track.enter_peer("nvcc", "add_fours", {blocks_for(fours)}, a.data(), b.data(), c.data(), fours);
    track.enter_copy(3 * int64_t(n));
  });
}

void gpu_clamp_row(Bench &bench) {
  on_gpu(bench, "clamp", ahead_of({"copying"}, 0.95), [&](Track &track) {
    int fours = int(bench.shrunk(gibibyte_of_floats / 4)), n = 4 * fours;
    Floats values = random_floats(n, 1);
    Tensor x = Tensor::from(values, track.gpu), y = Tensor::empty(f32, {n}, track.gpu);
    for (float &value : values) value = std::clamp(value, clamp_low, clamp_high);
    track.begin(counted("clamp", n, "floats"), y, values);
    track.enter_heddle(tiled_clamp(f32, Scope::Fragment, 1024, 256), x, y);
    track.enter_peer("nvcc", "clamp", {blocks_for(fours)}, x.data(), y.data(), fours);
    track.enter_copy(2 * int64_t(n));
  });
}

void gpu_row_maximum_row(Bench &bench) {
  on_gpu(bench, "row maximum", ahead_of({"copying"}, 0.95), [&](Track &track) {
    int cols = 4096, rows = int(bench.shrunk(gibibyte_of_floats / cols));
    Floats cells = random_floats(int64_t(rows) * cols, 1), wanted;
    for (auto row = cells.begin(); row != cells.end(); row += cols)
      wanted.push_back(*std::max_element(row, row + cols));
    Tensor a = Tensor::from(cells, {rows, cols}, track.gpu);
    Tensor maxima = Tensor::empty(f32, {rows}, track.gpu);
    track.begin(counted("row maximum", rows, "rows of 4096 floats"), maxima, wanted);
    track.enter_heddle(row_maximum(), a, maxima);
    track.enter_heddle_as("Heddle, tiles", tiled_row_maximum(), a, maxima);
    track.enter_peer("nvcc", "row_maximum", {rows}, a.data(), maxima.data(), cols);
    track.enter_copy(a.size() + rows);
  });
}

void gpu_escape_time_row(Bench &bench) {
  on_gpu(bench, "escape time", ahead_of({"nvcc"}, 1), [&](Track &track) {
    int cols = int(std::sqrt(bench.shrunk(2560 * 2560))), rows = 2 * cols;
    Tensor steps = Tensor::empty(i32, {rows, cols}, track.gpu);
    auto is_right = [=](const auto &got) { return is_escape_picture(got.data(), rows, cols); };
    track.begin<int32_t>(counted("escape time", steps.size(), "pixels"), steps, is_right);
    track.enter_heddle(escape_time(), julia_re, julia_im, steps);
    track.enter_peer("nvcc", "escape_time", {blocks_for(cols), rows}, julia_re, julia_im,
                     steps.data(), cols);
  });
}

void gpu_binary_search_row(Bench &bench) {
  on_gpu(bench, "binary search", ahead_of({"nvcc"}, 1), [&](Track &track) {
    int n = int(bench.shrunk(1 << 22));
    Floats values = random_floats(n, 1), sought = random_floats(n, 3);
    std::ranges::sort(values);
    std::vector<int32_t> wanted;
    for (float key : sought)
      wanted.push_back(int32_t(std::ranges::lower_bound(values, key) - values.begin()));
    Tensor sorted = Tensor::from(values, track.gpu), keys = Tensor::from(sought, track.gpu);
    Tensor places = Tensor::empty(i32, {n}, track.gpu);
    track.begin(counted("binary search", n, "keys in as many"), places, wanted);
    track.enter_heddle(binary_search(), sorted, keys, places);
    track.enter_peer("nvcc", "binary_search", {blocks_for(n)}, sorted.data(), n, keys.data(),
                     places.data(), n);
  });
}

void gpu_tree_sum_row(Bench &bench) {
  on_gpu(bench, "tree sum", ahead_of({"nvcc"}, 1), [&](Track &track) {
    int threads = 256, blocks = int(bench.shrunk(gibibyte_of_floats / threads));
    Floats terms = random_floats(int64_t(blocks) * threads, 1), wanted;
    for (size_t first = 0; first < terms.size(); first += threads)
      wanted.push_back(tree_sum_of(&terms[first]));
    Tensor values = Tensor::from(terms, {blocks, threads}, track.gpu);
    Tensor sums = Tensor::empty(f32, {blocks}, track.gpu);
    track.begin(counted("tree sum", blocks, "blocks of 256 floats"), sums, wanted);
    track.enter_heddle(tree_sum(), values, sums);
    track.enter_peer("nvcc", "tree_sum", {blocks}, values.data(), sums.data());
  });
}

void gpu_launch_row(Bench &bench) {
  on_gpu(bench, "a launch", ahead_of({"cuLaunchKernel"}), [&](Track &track) {
    auto [a, b, c] = GpuAddition(track, "a launch of add", 8);
    track.enter_peer("cuLaunchKernel", "add", {1}, a.data(), b.data(), c.data(), 8);
    track.enter_heddle(add(), a, b, c);
  });
}

} // namespace heddle::bench
