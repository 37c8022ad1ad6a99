// heddle-bench: Heddle against its peers. docs/performance.md gives the method.
#include "Rows.h"
#include "heddle/Support/Error.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <span>

namespace heddle::bench {
namespace {

struct Row {
  const char *name, *about;
  void (*run)(Bench &);
};

constexpr Row all_rows[] = {
    {"escape-time", "a Julia set: a loop that each lane leaves in its own time", escape_time_row},
    {"collatz", "the same with a branch, on 64-bit integers", collatz_row},
    {"binary-search", "the same with gathers", binary_search_row},
    {"add-4k", "vector addition in the cache", small_add_row},
    {"add-16m", "vector addition in memory", large_add_row},
    {"row-max", "a reduction, against the speed of reading", row_maximum_row},
    {"clamp", "f16 values copied into a tile, clamped and copied out", clamp_row},
    {"tree-sum", "a launch with shared memory and barriers, against PoCL", tree_sum_row},
    {"math", "exp, log, tanh and erf, against libmvec", math_row},
    {"softmax", "two reductions and an exp for each row", softmax_row},
    {"threads", "two threads against one", threads_row},
    {"tpch", "the tutorial's TPC-H Q1 and Q6, against its plain C++", tpch_row},
    {"jacobi", "its Jacobi solver, against the same", jacobi_row},
    {"prefix-sum", "its prefix sum, against the same", prefix_sum_row},
    {"argmax", "its argmax, against the same", argmax_row},
    {"sgemm", "its matrix product, against the same and OpenBLAS", sgemm_row},
    {"monte-carlo", "its estimate of pi, against its plain C++", monte_carlo_row},
    {"blur", "its blur, against the same and Halide", blur_row},
    {"compact", "a filter that keeps few rows or many, against a loop with no branch", compact_row},
    {"wide-filter", "the compile time of a filter over 100 columns, against 10", wide_filter_row},
    {"hash-probe", "lookups in a hash table: gathers in a divergent loop", hash_probe_row},
    {"ray-march", "a distance field: a long body in a divergent loop", ray_march_row},
    {"stencil", "seven points in three dimensions", stencil_row},
    {"bitonic", "blocks of threads that sort in shared memory", bitonic_row},
    {"histogram", "atomics, on global and on shared memory", histogram_row},
    {"compile", "a warm build and compile, against bare ORC, Halide, Numba and TVM", compile_row},
    {"first-compile", "the first compile in a process, against bare ORC", first_compile_row},
    {"cache", "a hit in the disk cache, against a warm compile", cache_row},
    {"call", "a bound call and a checked one, against a function pointer and those", call_row},
    {"scaling", "compile time at ten times the statements", scaling_row},
    {"check", "the speed of the check device", check_row},
    {"registers", "what ptxas gives each kernel, against nvcc's; needs no GPU", registers_row},
    {"to-ptx", "a warm compile to PTX, against NVRTC; needs no GPU", to_ptx_row},
    {"gpu-add", "vector addition on cuda:0, against nvcc and a copy", gpu_add_row},
    {"gpu-clamp", "a clamp through tiles there, against the same", gpu_clamp_row},
    {"gpu-row-max", "a reduction there, against the same", gpu_row_maximum_row},
    {"gpu-escape-time", "the Julia set there, against nvcc", gpu_escape_time_row},
    {"gpu-search", "binary search there, against nvcc", gpu_binary_search_row},
    {"gpu-tree-sum", "the tree sum there, against nvcc", gpu_tree_sum_row},
    {"gpu-launch", "the launch of a bound kernel, against cuLaunchKernel", gpu_launch_row},
};

struct Options {
  std::string target = "cpu", ispc = "ispc", clang = "clang-22", python = "python3", fatbin, out;
  std::string openblas = "libopenblas.so.0";
  Toolkit toolkit;
  int rounds = 11, shrink = 1;
  std::vector<Row> rows;
  bool help = false;
};

void print_help() {
  std::puts(R"(Usage: heddle-bench [OPTIONS] [ROW...]

Checks each contender's result, lets them take turns, and prints each one's best time and that
time over the first contender's. It ends with a table of figures and targets. With no ROW it runs
them all.

  --out=FOLDER     write that table, JSON and a chart there, as figures.md, .json and .svg
  --target=NAME    "cpu" (the default) or a lesser chip, such as "cpu:x86-64-v3", for the peers too
  --rounds=N       the turns that each contender gets (11)
  --ispc=PROGRAM   where ISPC is ("ispc", on PATH)
  --clang=PROGRAM  where clang is ("clang-22", on PATH)
  --python=PROGRAM a Python that has halide, numba and apache-tvm ("python3", on PATH)
  --openblas=FILE  where OpenBLAS is ("libopenblas.so.0", on the loader's path)
  --nvcc=PROGRAM   where nvcc is ("nvcc", on PATH or in /usr/local/cuda/bin)
  --ptxas=PROGRAM  where ptxas is (likewise)
  --fatbin=FILE    peers/kernels.cu as nvcc compiled it elsewhere, for the rows on cuda:0
  --shrink=N       divide the sizes of those rows, and of those from tpch to histogram, by N
  -h, --help       print this help

Rows:)");
  for (const Row &row : all_rows) std::printf("  %-15s  %s\n", row.name, row.about);
}

int parse_count(const std::string &option, const std::string &text) {
  int count = 0;
  auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || *rest != '\0' || count < 1)
    throw std::runtime_error(option + " takes a positive integer, not '" + text + "'");
  return count;
}

Options parse_options(std::span<char *> arguments) {
  Options options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    std::string argument = arguments[i], name = argument.substr(0, argument.find('='));
    auto value = [&]() -> std::string {
      if (name != argument) return argument.substr(name.size() + 1);
      if (++i == arguments.size()) throw std::runtime_error(name + " needs a value");
      return arguments[i];
    };
    const Row *row = std::ranges::find(all_rows, argument, &Row::name);
    if (row != std::end(all_rows))
      options.rows.push_back(*row);
    else if (name == "--out")
      options.out = value();
    else if (name == "--target")
      options.target = value();
    else if (name == "--rounds")
      options.rounds = parse_count(name, value());
    else if (name == "--shrink")
      options.shrink = parse_count(name, value());
    else if (name == "--ispc")
      options.ispc = value();
    else if (name == "--clang")
      options.clang = value();
    else if (name == "--python")
      options.python = value();
    else if (name == "--openblas")
      options.openblas = value();
    else if (name == "--nvcc")
      options.toolkit.nvcc = value();
    else if (name == "--ptxas")
      options.toolkit.ptxas = value();
    else if (name == "--fatbin")
      options.fatbin = value();
    else if (argument == "-h" || argument == "--help")
      options.help = true;
    else
      throw std::runtime_error("there is no row or option '" + argument + "'; see --help");
  }
  if (options.rows.empty()) options.rows.assign(std::begin(all_rows), std::end(all_rows));
  return options;
}

void run(const Options &options) {
  if (options.help) return print_help();
  // A row that times a compile must not find it in a cache.
  setenv("HEDDLE_MEMORY_CACHE_BYTES", "0", true);
  unsetenv("HEDDLE_CACHE_DIR");
  Target target = Target::parse(options.target);
  if (!options.out.empty()) std::filesystem::create_directories(options.out);
  std::string setting = target.name() + " on " + host_chip_name() + ", " +
                        std::to_string(target.vector_lanes(f32)) + " f32 lanes, best of " +
                        std::to_string(options.rounds) + '.';
  Bench bench{Device::open(target.name(), {.threads = 1}),
              Peers(target, options.ispc, options.clang, options.python),
              options.rounds,
              options.toolkit,
              options.fatbin,
              options.shrink,
              options.openblas,
              Report(setting)};
  std::printf("%s A ratio is a time over the first line's.\n", setting.c_str());
  for (size_t i = 0; i < options.rows.size(); ++i) {
    std::printf("\n[%zu/%zu] %s\n", i + 1, options.rows.size(), options.rows[i].name);
    std::fflush(stdout);
    options.rows[i].run(bench);
  }
  bench.report.sum_up();
  std::printf("\n%s", bench.report.table().c_str());
  if (options.out.empty()) return;
  bench.report.write(options.out);
  std::printf("\nThis table, JSON and a chart are in %s.\n", options.out.c_str());
}

} // namespace
} // namespace heddle::bench

int main(int argc, char **argv) {
  try {
    heddle::bench::run(heddle::bench::parse_options({argv + 1, argv + argc}));
    return 0;
  } catch (const heddle::Error &error) {
    std::fprintf(stderr, "heddle-bench: %s\n", error.what());
  } catch (const std::exception &error) {
    std::fprintf(stderr, "heddle-bench: error: %s\n", error.what());
  }
  return 1;
}
