#include "Peers.h"

#include "Process.h"
#include "Workshop.h"

#include <dlfcn.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

#include "PeerSources.inc"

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

} // namespace

std::string chip_name(const Target &target) {
  std::string name = target.name();
  return name == "cpu" ? "native" : name.substr(name.find(':') + 1);
}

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

  if (clang) {
    std::string source = workshop.new_file(".c", plain_c), arch = "-march=" + chip_name(target_);
    // With AVX-512, either width may win.
    for (int lanes = target_.vector_lanes(f32); lanes >= std::min(8, target_.vector_lanes(f32));
         lanes /= 2) {
      std::string width = "-mprefer-vector-width=" + std::to_string(32 * lanes);
      auto library = link_and_load(
          workshop, *clang,
          {source, "-O3", arch, width, "-fno-math-errno", "-fveclib=libmvec", "-fPIC", "-lm"});
      builds_.push_back({"clang", arch + ' ' + width, library});
    }
  } else {
    builds_.push_back({"clang"});
  }
  return builds_;
}

} // namespace heddle::bench
