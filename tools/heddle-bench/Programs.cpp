// The tutorial's kernels, from its own headers, against its plain C++ as clang compiles that.
// And a query engine's filters.
#include "BoundsChecks.h"
#include "Kernels.h"
#include "Library.h"
#include "Rows.h"
#include "Tensors.h"
#include "blur.h"
#include "darts.h"
#include "jacobi.h"
#include "scan.h"
#include "sgemm.h"
#include "tpch.h"

#include <numeric>

namespace heddle::bench {
namespace {

bool holds(const Tensor &places, const Tensor &count, const std::vector<int64_t> &wanted) {
  return *data<int64_t>(count) == std::ssize(wanted) &&
         std::equal(wanted.begin(), wanted.end(), data<int64_t>(places));
}

std::string by(int64_t rows, int64_t cols) {
  return std::to_string(rows) + " x " + std::to_string(cols);
}

void enter_openblas(Race &race, const Bench &bench, const float *A, const float *B, float *C,
                    int n) {
  // It takes a chip that is newer than itself for one of the oldest.
  int lanes = bench.device.target().vector_lanes(f32);
  setenv("OPENBLAS_CORETYPE", lanes == 16 ? "SkylakeX" : lanes == 8 ? "Haswell" : "Nehalem", true);
  setenv("OPENBLAS_NUM_THREADS", "1", true);
  Library library({bench.openblas.c_str()});
  auto *core = reinterpret_cast<const char *(*)()>(library.symbol("openblas_get_corename"));
  auto *sgemm = reinterpret_cast<void (*)(int, int, int, int, int, int, float, const float *, int,
                                          const float *, int, float, float *, int)>(
      library.symbol("cblas_sgemm"));
  if (!core || !sgemm) return race.enter_absent("OpenBLAS");
  constexpr int row_major = 101, as_it_is = 111;
  race.enter("OpenBLAS", core(),
             [=] { sgemm(row_major, as_it_is, as_it_is, n, n, n, 1, A, n, B, n, 0, C, n); });
}

} // namespace

void tpch_row(Bench &bench) {
  tutorial::Table table = tutorial::generate_line_items(bench.shrunk(6'000'000));
  const LineItems items = tutorial::pointers_to(table);
  auto compare = [&](const std::string &title, const tutorial::Query &query, const char *name,
                     auto *plain) {
    Tensor totals = Tensor::empty(i64, {query.groups, std::ssize(query.sums)}, bench.device);
    plain(&items, data<int64_t>(totals));
    Race race = race_to_match(title + ", " + std::to_string(items.rows) + " rows", totals);
    std::vector<Arg> args;
    for (const tutorial::Column &column : table) {
      args.emplace_back(column.values);
      if (column.valid) args.emplace_back(*column.valid);
    }
    args.emplace_back(totals);
    enter_kernel(bench, race, build_query(table, query), args);
    bench.peers.enter_program(race, name, &items, data<int64_t>(totals));
    bench.run(race, {ahead_of_all(1)});
  };
  compare("TPC-H Q1", tutorial::q1(), "plain_q1", plain_q1);
  compare("TPC-H Q6", tutorial::q6(), "plain_q6", plain_q6);
}

void jacobi_row(Bench &bench) {
  // With a tolerance below 0 every run takes all its sweeps, whatever the runs before it left. No
  // cell starts at 0, so that none becomes subnormal.
  constexpr float tolerance = -1;
  constexpr int32_t limit = 100;
  const int64_t rows = bench.shrunk(510) + 2, cols = 512;
  Tensor start = random_numbers<float>({2, rows, cols}, 100), plates = start.to(bench.device);
  std::for_each_n(data<float>(start), start.size(), [](float &cell) { ++cell; });
  Tensor wanted = start.to(bench.device), sweeps = Tensor::empty(i32, {1}, bench.device);
  plain_jacobi(tolerance, limit, data<float>(wanted), rows, cols, data<int32_t>(sweeps));

  Race race(
      "Jacobi, 100 sweeps of " + by(rows, cols),
      [&] { std::ranges::copy(bytes_of(start), bytes_of(plates).begin()); },
      [&] { return std::ranges::equal(bytes_of(plates), bytes_of(wanted)); });
  enter_kernel(bench, race, tutorial::jacobi(), {tolerance, limit, plates, sweeps});
  bench.peers.enter_program(race, "plain_jacobi", tolerance, limit, data<float>(plates), rows, cols,
                            data<int32_t>(sweeps));
  bench.peers.enter_ispc(race, "jacobi", tolerance, limit, data<float>(plates), int(rows),
                         int(cols), data<int32_t>(sweeps));
  bench.run(race, {ahead_of_all(1)});
}

void prefix_sum_row(Bench &bench) {
  for (int64_t n : {bench.shrunk(1 << 16), bench.shrunk(1 << 24)}) {
    Tensor values = random_numbers<int32_t>({n}, 100), sums = Tensor::empty(i32, {n}, bench.device);
    plain_prefix_sum(data<int32_t>(values), data<int32_t>(sums), n);
    Race race = race_to_match("prefix sum, " + std::to_string(n) + " i32s", sums);
    enter_kernel(bench, race, tutorial::prefix_sum(bench.device.threads()), {values, sums});
    bench.peers.enter_program(race, "plain_prefix_sum", data<const int32_t>(values),
                              data<int32_t>(sums), n);
    bench.peers.enter_ispc(race, "prefix_sum", values.data(), sums.data(), int(n));
    bench.run(race, {ahead_of_all(1)});
  }
}

void argmax_row(Bench &bench) {
  const int64_t n = bench.shrunk(1 << 20);
  Tensor values = random_numbers<float>({n}, 100'000),
         place = Tensor::empty(i64, {1}, bench.device);
  plain_argmax(data<float>(values), n, data<int64_t>(place));
  Race race = race_to_match("argmax, " + std::to_string(n) + " floats", place);
  enter_kernel(bench, race, tutorial::argmax(), {values, place});
  bench.peers.enter_program(race, "plain_argmax", data<const float>(values), n,
                            data<int64_t>(place));
  bench.peers.enter_ispc(race, "argmax", values.data(), int(n), place.data());
  bench.run(race, {ahead_of_all(1)});
}

void sgemm_row(Bench &bench) {
  const int64_t n = std::max<int64_t>(bench.shrunk(1024), 100);
  Tensor A = random_numbers<float>({n, n}, 10), B = random_numbers<float>({n, n}, 11);
  Tensor C = Tensor::empty(f32, {n, n}, bench.device);
  const float *left = data<float>(A), *right = data<float>(B);
  plain_sgemm(left, right, data<float>(C), n, n, n);
  Race race = race_to_match("sgemm, " + by(n, n) + " x " + std::to_string(n), C);
  Function sgemm = tutorial::sgemm(tutorial::block_for(bench.device.target()));
  enter_kernel(bench, race, sgemm, {A, B, C});
  enter_openblas(race, bench, left, right, data<float>(C), n);
  bench.peers.enter_program(race, "plain_sgemm", left, right, data<float>(C), n, n, n);
  double seconds = bench.run(race, {ahead_of_all(0.9), ahead_of({"clang"}, 1)});
  std::printf("  %.1f GFLOP/s by Heddle\n", 2e-9 * double(n * n * n) / seconds);
}

void monte_carlo_row(Bench &bench) {
  constexpr uint32_t seed = 1;
  const int64_t pairs = bench.shrunk(1 << 20);
  Tensor hits = Tensor::empty(i64, {1}, bench.device);
  plain_darts(seed, pairs, data<int64_t>(hits));
  Race race = race_to_match("Monte Carlo, " + std::to_string(2 * pairs) + " darts", hits);
  enter_kernel(bench, race, tutorial::darts(), {seed, pairs, hits});
  bench.peers.enter_program(race, "plain_darts", seed, pairs, data<int64_t>(hits));
  bench.run(race, {ahead_of_all(1)});
}

void blur_row(Bench &bench) {
  const int64_t rows = bench.shrunk(2160), cols = 3840;
  Tensor image = random_numbers<uint8_t>({rows, cols}, 256);
  Tensor blurred = Tensor::empty(u8, {rows, cols}, bench.device);
  plain_blur(data<uint8_t>(image), data<uint8_t>(blurred), rows, cols);
  Race race = race_to_match("blur, " + by(rows, cols) + " bytes", blurred);
  enter_kernel(bench, race, tutorial::blur(), {image, blurred});
  bench.peers.enter_halide(race, "blur", data<uint8_t>(image), data<uint8_t>(blurred), int(rows),
                           int(cols));
  bench.peers.enter_program(race, "plain_blur", data<const uint8_t>(image), data<uint8_t>(blurred),
                            rows, cols);
  bench.run(race, {ahead_of_all(1)});
}

void compact_row(Bench &bench) {
  const int64_t n = bench.shrunk(1 << 20);
  Tensor values = random_numbers<float>({n}, 100);
  Tensor places = Tensor::empty(i64, {n}, bench.device),
         count = Tensor::empty(i64, {1}, bench.device);
  for (int percent : {1, 10, 50, 99}) {
    std::vector<int64_t> wanted;
    for (int64_t i = 0; i < n; ++i)
      if (data<float>(values)[i] < percent) wanted.push_back(i);
    auto spoil = [&] {
      std::fill_n(data<int64_t>(places), n, -1);
      *data<int64_t>(count) = -1;
    };
    Race race("compact, " + std::to_string(percent) + "% of " + std::to_string(n) + " floats",
              spoil, [&] { return holds(places, count, wanted); });
    enter_kernel(bench, race, places_below(), {float(percent), values, places, count});
    bench.peers.enter_program(race, "places_below", float(percent), data<const float>(values), n,
                              data<int64_t>(places), data<int64_t>(count));
    bench.run(race, {ahead_of_all()});
  }
}

void wide_filter_row(Bench &bench) {
  // Column k passes all rows but 2k, whose value is too low, and 2k + 1, which is NULL.
  constexpr int64_t n = 256;
  Tensor places = Tensor::empty(i64, {n}, bench.device),
         count = Tensor::empty(i64, {1}, bench.device);
  std::vector<Arg> columns;
  std::vector<DType> types;
  auto add_column = [&]<class T>(T minimum) {
    std::vector<T> values(n, minimum);
    std::vector<uint64_t> valid(n / 64, ~uint64_t(0));
    size_t row = 2 * types.size();
    values[row] -= 1;
    valid[row / 64] ^= uint64_t(2) << (row % 64);
    columns.insert(columns.end(),
                   {Tensor::from(values, bench.device), Tensor::from(valid, bench.device)});
    types.push_back(dtype_of<T>);
  };

  Race race("build and compile a filter over many columns", {}, {});
  for (size_t width : {10, 100}) {
    while (types.size() < width) {
      int k = types.size();
      add_column(float(k));
      add_column(int16_t(k + 1));
      add_column(int32_t(k + 2));
      add_column(double(k + 3));
      add_column(int64_t{k} + 4);
    }
    std::vector<Arg> args = columns;
    args.insert(args.end(), {places, count});
    std::vector<int64_t> wanted(n - 2 * width);
    std::iota(wanted.begin(), wanted.end(), 2 * width);
    race.enter_turns(
        std::to_string(width) + " columns", "",
        [&bench, types, args](int64_t times) {
          while (times-- > 0) compile(wide_filter(types), bench.device).call(args);
        },
        [&] { *data<int64_t>(count) = -1; }, [&, wanted] { return holds(places, count, wanted); });
  }
  bench.run(race, {within("10 columns", 12, "100 columns")});
}

} // namespace heddle::bench
