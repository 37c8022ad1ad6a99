#include "Peers.h"

#include "PeerSources.h"
#include "TempFolder.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<void> link_and_load(TempFolder &temp, const fs::path &compiler,
                                    std::vector<std::string> inputs) {
  std::string library = temp.new_file(".so");
  inputs.insert(inputs.end(), {"-shared", "-o", library});
  run_program(compiler, inputs);
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw std::runtime_error(dlerror());
  return {handle, dlclose};
}

/// Whether the target's chip has an extension, named as LLVM names it.
bool has_feature(const Target &target, llvm::StringRef feature) {
  std::string chip = chip_name(target);
  if (chip == "native") return llvm::sys::getHostCPUFeatures().lookup(feature);
  llvm::SmallVector<llvm::StringRef> features;
  llvm::X86::getFeaturesForCPU(chip, features);
  return llvm::is_contained(features, feature);
}

/// The ISPC targets to try, as ISPC 1.26 names them. Those meant for narrow integers are included,
/// because their wider gangs keep more vectors in flight.
std::vector<std::string> ispc_targets(const Target &target) {
  int lanes = target.vector_lanes(f32);
  if (chip_name(target) == "x86-64") return {"sse2-i32x4", "sse2-i32x8"};
  if (lanes == 4) return {"sse4-i32x4", "sse4-i32x8", "sse4-i16x8", "sse4-i8x16"};
  std::vector<std::string> targets = {"avx2-i64x4",  "avx2-i32x4",  "avx2-i32x8",
                                      "avx2-i32x16", "avx2-i16x16", "avx2-i8x32"};
  if (has_feature(target, "avxvnni"))
    targets.insert(targets.end(), {"avx2vnni-i32x4", "avx2vnni-i32x8", "avx2vnni-i32x16"});
  if (lanes < 16) return targets;
  // Each of these families has all the instructions of the next.
  std::string family = has_feature(target, "avx512fp16")    ? "avx512spr"
                       : has_feature(target, "avx512vbmi2") ? "avx512icl"
                                                            : "avx512skx";
  for (const char *gang : {"-x4", "-x8", "-x16", "-x32", "-x64"}) targets.push_back(family + gang);
  return targets;
}

/// Builds with the widest vectors, with half that width and with none, since any may be fastest.
/// An `omp simd` pragma overrules clang's cost model, so each width is built with and without them.
std::vector<PeerBuild> clang_builds(TempFolder &temp, const std::optional<fs::path> &clang,
                                    const Target &target, const std::vector<std::string> &inputs,
                                    bool has_pragmas = false) {
  if (!clang) return {{"clang"}};
  std::vector<PeerBuild> builds;
  std::string arch = "-march=" + chip_name(target);
  auto build = [&](const std::vector<std::string> &flags) {
    std::vector<std::string> arguments = inputs;
    arguments.insert(arguments.end(), {"-O3", arch, "-fno-math-errno", "-fveclib=libmvec",
                                       "-Wno-pass-failed", "-fPIC", "-lm"});
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    builds.push_back(
        {"clang", arch + ' ' + llvm::join(flags, " "), link_and_load(temp, *clang, arguments)});
  };
  int widest = 32 * target.vector_lanes(f32);
  for (int bits = widest; bits >= std::max(128, widest / 2); bits /= 2) {
    std::string width = "-mprefer-vector-width=" + std::to_string(bits);
    build({width});
    if (has_pragmas) build({width, "-fopenmp-simd"});
  }
  build({"-fno-vectorize", "-fno-slp-vectorize"});
  return builds;
}

} // namespace

std::string chip_name(const Target &target) {
  std::string name = target.name();
  return name == "cpu" ? "native" : name.substr(name.find(':') + 1);
}

std::string host_chip_name() { return llvm::sys::getHostCPUName().str(); }

void *PeerBuild::symbol(const char *name) const {
  void *address = dlsym(library.get(), name);
  if (!address) throw std::runtime_error(peer + " has no function " + name);
  return address;
}

std::vector<PeerBuild> Peers::build(std::string_view ispc_source, std::string_view c_source) const {
  std::vector<PeerBuild> builds;
  TempFolder temp;
  auto ispc = find_program(ispc_), clang = find_program(clang_);

  if (auto linker = clang ? clang : find_program("cc"); ispc && linker) {
    std::string source = temp.new_file(".ispc", ispc_source);
    for (const std::string &name : ispc_targets(target_)) {
      std::string object = temp.new_file(".o");
      run_program(*ispc, {source, "-O3", "--pic", "--woff", "--opt=disable-assertions",
                          "--target=" + name, "-o", object});
      builds.push_back({"ISPC", name, link_and_load(temp, *linker, {object})});
    }
  } else {
    builds.push_back({"ISPC"});
  }

  bool has_pragmas = c_source.find("#pragma omp simd") != std::string_view::npos;
  for (const PeerBuild &build :
       clang_builds(temp, clang, target_, {temp.new_file(".c", c_source)}, has_pragmas))
    builds.push_back(build);
  return builds;
}

const std::vector<PeerBuild> &Peers::builds() {
  if (builds_.empty()) builds_ = build(spmd_ispc, plain_c);
  return builds_;
}

const std::vector<PeerBuild> &Peers::programs() {
  if (!programs_.empty()) return programs_;
  TempFolder temp;
  return programs_ = clang_builds(temp, find_program(clang_), target_,
                                  {"-std=c++20", "-include", temp.new_file(".h", plain_h),
                                   temp.new_file(".cpp", programs_cpp), "-lstdc++"});
}

std::string Peers::halide_target() const {
  if (chip_name(target_) == "native") return "host";
  switch (target_.vector_lanes(f32)) {
  case 16: return "x86-64-linux-sse41-avx-f16c-fma-avx2-avx512-avx512_skylake";
  case 8: return "x86-64-linux-sse41-avx-f16c-fma-avx2";
  default: return chip_name(target_) == "x86-64" ? "x86-64-linux" : "x86-64-linux-sse41";
  }
}

const PeerBuild &Peers::halide() {
  if (halide_) return *halide_;
  halide_ = PeerBuild{"Halide"};
  std::string package = ask_python("folder halide");
  auto compiler = find_program(clang_);
  if (package.empty() || !compiler) return *halide_;
  TempFolder temp;
  halide_->library =
      link_and_load(temp, *compiler,
                    {temp.new_file(".cpp", halide_cpp), "-std=c++20", "-O2", "-fPIC", "-isystem",
                     package + "/include", package + "/lib64/libHalide.so", "-lstdc++", "-Xlinker",
                     "-rpath", "-Xlinker", package + "/lib64"});
  return *halide_;
}

std::string Peers::ask_python(const std::string &line) {
  if (!dialogue_) {
    auto python = find_program(python_);
    if (!python) return "";
    dialogue_.emplace(*python, std::vector<std::string>{"-c", std::string(jits_py)});
  }
  return dialogue_->ask(line);
}

std::optional<fs::path> Peers::python_with(const std::string &package) {
  return ask_python("folder " + package).empty() ? std::nullopt : find_program(python_);
}

void Peers::enter_python(Race &race, const std::string &work) {
  for (auto [peer, package] : {std::pair("Numba", "numba:"), {"TVM", "tvm:"}}) {
    std::string name = package + work;
    if (ask_python("ready " + name) != "yes") {
      race.enter_absent(peer);
      continue;
    }
    auto answer = std::make_shared<std::string>();
    race.enter_turns(
        peer, "from Python",
        [=, this](int64_t times) {
          *answer = ask_python("run " + name + ' ' + std::to_string(times));
        },
        [=] { answer->clear(); }, [=] { return *answer == "right"; });
  }
}

} // namespace heddle::bench
