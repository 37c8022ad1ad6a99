// What a thread of the soak does. Each action checks its own result, and throws if that is wrong.
#pragma once

#include "Recipe.h"

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <span>

namespace heddle::soak {

struct LiveKernel {
  Recipe recipe;
  Kernel kernel;
};

/// What the threads of one round share.
struct Commons {
  explicit Commons(std::filesystem::path folder);

  const std::filesystem::path folder;
  const std::vector<Device> devices;
  const Kernel endless, interpreted_endless;
  std::atomic<int64_t> cancelled_compiles = 0;

  std::mutex mutex; ///< Guards what follows.
  std::vector<LiveKernel> kernels;
  /// The hash of the artifact that a recipe gave for a target, the first time.
  std::map<std::pair<Recipe, std::string>, size_t> hashes;
};

/// One thread's source of actions.
class Actor {
public:
  struct Action {
    const char *name;
    int weight;
    void (Actor::*run)();
  };
  static std::span<const Action> actions();

  Actor(Commons &commons, uint64_t seed) : commons_(commons), random_(seed) {}

  /// An index into `actions`.
  size_t choose();

private:
  void compile_and_keep();
  void compile_for_a_gpu();
  void cancel_a_compile();
  void call();
  void launch();
  void cancel_a_call();
  void cancel_a_stream();
  void save_and_load();
  void fork_a_child();

  int below(int bound) { return int(random_() % bound); }
  const Device &any_device() { return commons_.devices[below(int(commons_.devices.size()))]; }
  Recipe any_recipe();
  CompileOptions any_options();
  LiveKernel any_kernel();
  void keep(LiveKernel);
  std::vector<int32_t> any_input(const Recipe &);
  void call_and_check(const LiveKernel &);

  Commons &commons_;
  std::mt19937_64 random_;
};

} // namespace heddle::soak
