#include "Peers.h"

#include "PeerSources.h"
#include "Workshop.h"

#include <dlfcn.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/TargetParser/Host.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<void> link_and_load(Workshop &workshop, const fs::path &compiler,
                                    std::vector<std::string> inputs) {
  std::string library = workshop.new_file(".so");
  inputs.insert(inputs.end(), {"-shared", "-o", library});
  run_program(compiler, std::move(inputs));
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw std::runtime_error(dlerror());
  return {handle, dlclose};
}

struct IspcTarget {
  const char *peer, *name;
};

/// Those of 32 lanes and more are meant for narrow integers, but they keep more vectors in flight,
/// as Heddle does, so they get a line of their own.
std::vector<IspcTarget> ispc_targets(const Target &target) {
  const char *usual = "ISPC", *wide = "ISPC, 32+ lanes";
  int lanes = target.vector_lanes(f32);
  if (lanes == 4) {
    if (chip_name(target) == "x86-64") return {{usual, "sse2-i32x4"}, {usual, "sse2-i32x8"}};
    return {{usual, "sse4-i32x4"}, {usual, "sse4-i32x8"}, {usual, "sse4-i8x16"}};
  }
  std::vector<IspcTarget> targets = {{usual, "avx2-i32x8"}, {usual, "avx2-i32x16"}};
  if (lanes == 8)
    targets.insert(targets.end(), {{usual, "avx2-i16x16"}, {wide, "avx2-i8x32"}});
  else
    targets.insert(targets.end(), {{usual, "avx512skx-i32x8"},
                                   {usual, "avx512skx-i32x16"},
                                   {wide, "avx512skx-i16x32"},
                                   {wide, "avx512skx-i8x64"}});
  return targets;
}

/// With AVX-512, either width may win.
std::vector<PeerBuild> clang_builds(Workshop &workshop, const std::optional<fs::path> &clang,
                                    const Target &target, const std::vector<std::string> &inputs) {
  if (!clang) return {{"clang"}};
  std::vector<PeerBuild> builds;
  std::string arch = "-march=" + chip_name(target);
  int widest = target.vector_lanes(f32);
  for (int lanes = widest; lanes >= std::min(8, widest); lanes /= 2) {
    std::string width = "-mprefer-vector-width=" + std::to_string(32 * lanes);
    std::vector<std::string> arguments = inputs;
    arguments.insert(arguments.end(),
                     {"-O3", arch, width, "-fno-math-errno", "-fveclib=libmvec", "-fPIC", "-lm"});
    builds.push_back({"clang", arch + ' ' + width, link_and_load(workshop, *clang, arguments)});
  }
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

const std::vector<PeerBuild> &Peers::builds() {
  if (!builds_.empty()) return builds_;
  Workshop workshop;
  auto ispc = find_program(ispc_), clang = find_program(clang_);

  if (auto linker = clang ? clang : find_program("cc"); ispc && linker) {
    std::string source = workshop.new_file(".ispc", spmd_ispc);
    for (auto [peer, name] : ispc_targets(target_)) {
      std::string object = workshop.new_file(".o");
      run_program(*ispc, {source, "-O3", "--pic", "--woff", "--opt=disable-assertions",
                          std::string("--target=") + name, "-o", object});
      builds_.push_back({peer, name, link_and_load(workshop, *linker, {object})});
    }
  } else {
    builds_.push_back({"ISPC"});
  }

  for (const PeerBuild &build :
       clang_builds(workshop, clang, target_, {workshop.new_file(".c", plain_c)}))
    builds_.push_back(build);
  return builds_;
}

const std::vector<PeerBuild> &Peers::programs() {
  if (!programs_.empty()) return programs_;
  Workshop workshop;
  return programs_ = clang_builds(workshop, find_program(clang_), target_,
                                  {"-std=c++20", "-include", workshop.new_file(".h", plain_h),
                                   workshop.new_file(".cpp", programs_cpp), "-lstdc++"});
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
  Workshop workshop;
  halide_->library =
      link_and_load(workshop, *compiler,
                    {workshop.new_file(".cpp", halide_cpp), "-std=c++20", "-O2", "-fPIC",
                     "-isystem", package + "/include", package + "/lib64/libHalide.so", "-lstdc++",
                     "-Xlinker", "-rpath", "-Xlinker", package + "/lib64"});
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
