// The other compilers. They are looked for and run only when a row asks for them.
#pragma once

#include "Process.h"
#include "Race.h"
#include "heddle/Support/Target.h"

#include <memory>
#include <optional>

namespace heddle::bench {

/// A peer's kernels under one choice of settings.
struct PeerBuild {
  std::string peer, settings;
  std::shared_ptr<void> library; ///< Null if the peer is absent.

  void *symbol(const char *name) const;
};

class Peers {
public:
  /// `ispc`, `clang` and `python` are programs' names or paths.
  Peers(const Target &target, std::string ispc, std::string clang, std::string python)
      : target_(target), ispc_(std::move(ispc)), clang_(std::move(clang)),
        python_(std::move(python)) {}

  /// Enters each build of the function `name`, whose parameters have the types of `args`.
  template <class... Args> void enter(Race &race, const char *name, Args... args) {
    for (const PeerBuild &build : builds()) enter(race, build, build.peer, name, args...);
  }

  /// The same for a function that only clang builds, under another title.
  template <class... Args>
  void enter_plain(Race &race, const std::string &title, const char *name, Args... args) {
    for (const PeerBuild &build : builds())
      if (build.peer == "clang") enter(race, build, title, name, args...);
  }

  /// The same for a function that only ISPC builds.
  template <class... Args> void enter_ispc(Race &race, const char *name, Args... args) {
    for (const PeerBuild &build : builds())
      if (build.peer == "ISPC") enter(race, build, build.peer, name, args...);
  }

  /// The same for a function of the tutorial's plain.h, or of peers/programs.cpp.
  template <class... Args> void enter_program(Race &race, const char *name, Args... args) {
    for (const PeerBuild &build : programs()) enter(race, build, build.peer, name, args...);
  }

  /// Enters each schedule of a function in peers/halide.cpp.
  template <class... Args> void enter_halide(Race &race, const char *name, Args... args) {
    using Enter = std::function<void(const std::string &, std::function<void()>)>;
    if (!halide().library) return race.enter_absent("Halide");
    reinterpret_cast<void (*)(const char *, const Enter &, Args...)>(halide().symbol(name))(
        halide_target().c_str(),
        [&](const std::string &schedule, auto work) { race.enter("Halide", schedule, work); },
        args...);
  }

  /// Enters Numba's and TVM's "compile" or "call" of an addition, from peers/jits.py.
  void enter_python(Race &, const std::string &work);

  /// Compiles a source in ISPC for each target, and one in C under each of clang's settings. The C
  /// may have `omp simd` pragmas.
  std::vector<PeerBuild> build(std::string_view ispc_source, std::string_view c_source) const;

  /// The Python's path, if it has this package.
  std::optional<std::filesystem::path> python_with(const std::string &package);

private:
  template <class... Args>
  static void enter(Race &race, const PeerBuild &build, const std::string &title, const char *name,
                    Args... args) {
    if (!build.library) return race.enter_absent(title);
    auto *function = reinterpret_cast<void (*)(Args...)>(build.symbol(name));
    race.enter(title, build.settings, [=] { function(args...); });
  }

  const std::vector<PeerBuild> &builds();
  const std::vector<PeerBuild> &programs();
  const PeerBuild &halide();
  std::string halide_target() const;
  /// Empty if there is no Python.
  std::string ask_python(const std::string &line);

  Target target_;
  std::string ispc_, clang_, python_;
  std::vector<PeerBuild> builds_, programs_;
  std::optional<PeerBuild> halide_;
  std::optional<Dialogue> dialogue_;
};

/// The chip's name as LLVM and clang spell it, or "native".
std::string chip_name(const Target &);
/// The same for the chip that runs this.
std::string host_chip_name();

} // namespace heddle::bench
