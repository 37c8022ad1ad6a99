// heddle-bench: Heddle against its peers. docs/performance.md gives the method.
#include "CommandLine.h"
#include "PeerSources.h"
#include "Rows.h"
#include "Suites/Suite.h"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace heddle::bench {
namespace {

struct Row {
  const char *name, *about;
  std::function<void(Bench &)> run;
};

const Row single_rows[] = {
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
    {"indirect", "indices from data, with bounds checks against without", indirect_row},
    {"compile", "a warm build and compile, against bare ORC, Halide, Numba and TVM", compile_row},
    {"first-compile", "the first compile in a process, against bare ORC", first_compile_row},
    {"cache", "a hit in the disk cache, against a warm compile", cache_row},
    {"call", "a bound call and a checked one, against a function pointer and those", call_row},
    {"stop", "from a request to stop an endless kernel to the call's return", stop_row},
    {"scaling", "the compile time and memory of growing shapes, at n and at 10n", scaling_row},
    {"gpu-scaling", "the same for sm_90 and gfx942; needs no GPU", gpu_scaling_row},
    {"check", "the speed of the check device", check_row},
    {"timings", "the cost of each kind of instruction, against what Heddle takes it to be",
     timings_row},
    {"registers", "what ptxas gives each kernel, against nvcc's; needs no GPU", registers_row},
    {"to-ptx", "a warm compile to PTX, against NVRTC; needs no GPU", to_ptx_row},
    {"gpu-add", "vector addition on cuda:0, against nvcc and a copy", gpu_add_row},
    {"gpu-clamp", "a clamp through tiles there, against the same", gpu_clamp_row},
    {"gpu-row-max", "a reduction there, against the same", gpu_row_maximum_row},
    {"gpu-escape-time", "the Julia set there, against nvcc", gpu_escape_time_row},
    {"gpu-search", "binary search there, against nvcc", gpu_binary_search_row},
    {"gpu-tree-sum", "the tree sum there, against nvcc", gpu_tree_sum_row},
    {"gpu-launch", "the launch of a bound kernel, against cuLaunchKernel", gpu_launch_row},
    {"opencl", "twelve kernels on an OpenCL device, against hand-written OpenCL C", opencl_row},
};

Row row_for(const char *name, const Suite &suite) {
  return {name, suite.about, [suite](Bench &bench) { run_suite(bench, suite); }};
}

std::vector<Row> all_rows() {
  std::vector<Row> rows(std::begin(single_rows), std::end(single_rows));
  for (const Suite &suite : all_suites()) rows.push_back(row_for(suite.name, suite));
  return rows;
}

/// The row of that name, or one that runs only the suite's kernel of that name.
Row find_row(const std::string &name) {
  for (const Row &row : all_rows())
    if (row.name == name) return row;
  for (const Suite &suite : all_suites())
    for (const SuiteKernel &kernel : suite.kernels)
      if (kernel.name == name) return row_for(kernel.name, {suite.name, suite.about, {kernel}});
  fail({}, "there is no row ", quote(name), "; --help lists them");
}

struct Options {
  std::string target = "cpu", ispc = "ispc", clang = "clang-22", python = "python3", fatbin, out;
  std::string openblas = "libopenblas.so.0", opencl = "opencl:0", assembly;
  Toolkit toolkit;
  int rounds = 11, shrink = 1;
  std::vector<Row> rows;
};

constexpr const char *help_header = R"(Usage: heddle-bench [OPTIONS] [ROW...]

Checks each contender's result, lets them take turns, and prints each one's best time and that
time over the first contender's. It ends with a table of figures and targets. With no ROW it runs
them all.)";

std::string row_list() {
  std::string text = "Rows:";
  for (const Row &row : all_rows()) {
    std::string name = row.name;
    name.resize(std::max<size_t>(name.size(), 15), ' ');
    text += concat("\n  ", name, "  ", row.about);
  }
  text += "\n\nThe last rows are suites. A ROW may also be one of their kernels:";
  for (const Suite &suite : all_suites()) {
    std::string line = concat("  ", suite.name, ":");
    for (const SuiteKernel &kernel : suite.kernels) {
      if (line.size() > 72) text += '\n' + std::exchange(line, "   ");
      line += concat(" ", kernel.name);
    }
    text += '\n' + line;
  }
  return text;
}

Options parse_options(int argc, const char *const *argv) {
  Options options;
  tools::CommandLine line(help_header, row_list());
  line.option("--out FOLDER", "write that table, JSON and a chart there: figures.md, .json, .svg",
              options.out);
  line.option("--assembly FOLDER", "write each suite kernel's IR and assembly there: NAME.ir, .s",
              options.assembly);
  line.option("--target NAME", R"("cpu" (the default) or a lesser chip, for the peers too)",
              options.target);
  line.number("--rounds N", "the turns that each contender gets (11)", options.rounds, 1);
  line.option("--ispc PROGRAM", R"(where ISPC is ("ispc", on PATH))", options.ispc);
  line.option("--clang PROGRAM", R"(where clang is ("clang-22", on PATH))", options.clang);
  line.option("--python PROGRAM",
              R"(a Python with halide, numba, apache-tvm and matplotlib ("python3"))",
              options.python);
  line.option("--openblas FILE", R"(where OpenBLAS is ("libopenblas.so.0", on the loader's path))",
              options.openblas);
  line.option("--opencl DEVICE", R"(the device of the row opencl ("opencl:0"))", options.opencl);
  line.option("--nvcc PROGRAM", R"(where nvcc is ("nvcc", on PATH or in /usr/local/cuda/bin))",
              options.toolkit.nvcc);
  line.option("--ptxas PROGRAM", "where ptxas is (likewise)", options.toolkit.ptxas);
  line.option("--fatbin FILE", "peers/kernels.cu as nvcc compiled it elsewhere, for the GPU's rows",
              options.fatbin);
  line.number("--shrink N", "divide the sizes of those rows, tpch to histogram and the suites by N",
              options.shrink, 1);
  for (const std::string &name : line.parse(argc, argv)) options.rows.push_back(find_row(name));
  if (options.rows.empty()) options.rows = all_rows();
  return options;
}

/// Draws figures.svg from the folder's figures.json. Returns false if matplotlib is absent.
bool draw_chart(Peers &peers, const std::filesystem::path &folder) {
  std::filesystem::remove(folder / "figures.svg"); // That of an earlier run would mislead.
  auto python = peers.python_with("matplotlib");
  if (!python) return false;
  run_program(*python,
              {"-c", std::string(chart_py), folder / "figures.json", folder / "figures.svg"});
  return true;
}

void run(const Options &options) {
  // A row that times a compile must not find it in a cache.
  setenv("HEDDLE_MEMORY_CACHE_BYTES", "0", true);
  unsetenv("HEDDLE_CACHE_DIR");
  // PoCL is timed on one thread, as the other peers are. Its later versions read the second name.
  setenv("POCL_MAX_PTHREAD_COUNT", "1", true);
  setenv("POCL_CPU_MAX_CU_COUNT", "1", true);
  Target target = Target::parse(options.target);
  for (const std::string &folder : {options.out, options.assembly})
    if (!folder.empty()) std::filesystem::create_directories(folder);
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
              options.opencl,
              options.assembly,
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
  std::printf("\nThis table and its JSON are in %s.\n", options.out.c_str());
  std::puts(draw_chart(bench.peers, options.out)
                ? "So is a chart."
                : "There is no chart, since --python does not name a Python with matplotlib.");
}

} // namespace
} // namespace heddle::bench

int main(int argc, char **argv) {
  try {
    heddle::bench::run(heddle::bench::parse_options(argc, argv));
    return 0;
  } catch (const heddle::Error &error) {
    std::fprintf(stderr, "heddle-bench: %s\n", error.what());
  } catch (const std::exception &error) {
    std::fprintf(stderr, "heddle-bench: error: %s\n", error.what());
  }
  return 1;
}
