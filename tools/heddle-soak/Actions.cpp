#include "Actions.h"

#include "Support/Fail.h"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace heddle::soak {
namespace {

using Ints = std::vector<int32_t>;

/// ThreadSanitizer lets no forked child start a thread.
#if defined(__SANITIZE_THREAD__)
constexpr bool sanitizes_threads = true;
#else
constexpr bool sanitizes_threads = false;
#endif

constexpr size_t max_live_kernels = 200;

void on_two_threads(int64_t count, const std::function<void(int64_t)> &task) {
  std::atomic<int64_t> next = 0;
  auto take = [&] {
    for (int64_t i = 0; (i = next++) < count;) task(i);
  };
  std::jthread helper(take);
  take();
}

std::vector<Device> open_devices() {
  return {Device::cpu({.threads = 1}), Device::cpu({.threads = 2, .parallel_for = on_two_threads}),
          Device::cpu()};
}

/// Requests a stop from another thread, after a delay.
class Timeout {
public:
  explicit Timeout(int microseconds)
      : thread_([this, microseconds] {
          std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
          source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

private:
  std::stop_source source_;
  std::jthread thread_;
};

bool is_cancelled(const std::function<void()> &action) {
  try {
    action();
    return false;
  } catch (const Cancelled &) {
    return true;
  }
}

} // namespace

Commons::Commons(std::filesystem::path folder)
    : folder(std::move(folder)), devices(open_devices()),
      endless(compile(endless_function(), devices.back())),
      interpreted_endless(compile(endless_function(), Device::open("check"))) {
  Recipe first{Recipe::Shape::Map, 0};
  kernels.push_back({first, compile(first.build(), devices[0])});
}

std::span<const Actor::Action> Actor::actions() {
  static constexpr Action table[] = {{"compile", 24, &Actor::compile_and_keep},
                                     {"compile for a GPU", 4, &Actor::compile_for_a_gpu},
                                     {"cancel a compile", 12, &Actor::cancel_a_compile},
                                     {"call", 24, &Actor::call},
                                     {"launch", 8, &Actor::launch},
                                     {"cancel a call", 8, &Actor::cancel_a_call},
                                     {"cancel a stream", 8, &Actor::cancel_a_stream},
                                     {"save and load", 8, &Actor::save_and_load},
                                     {"fork", 2, &Actor::fork_a_child}};
  return table;
}

size_t Actor::choose() {
  std::vector<int> weights;
  for (const Action &action : actions()) weights.push_back(action.weight);
  return std::discrete_distribution<size_t>(weights.begin(), weights.end())(random_);
}

/// Half have one of a few constants, so that threads meet in the cache.
Recipe Actor::any_recipe() {
  return {below(40) == 0 ? Recipe::Shape::LongChain : Recipe::Shape(below(3)),
          below(below(2) ? 3 : 1'000'000)};
}

CompileOptions Actor::any_options() {
  return {.cache_dir = below(4) == 0 ? commons_.folder / "cache" : ""};
}

LiveKernel Actor::any_kernel() {
  std::lock_guard lock(commons_.mutex);
  return commons_.kernels[below(int(commons_.kernels.size()))];
}

/// It replaces another kernel once there are enough, which a different thread may be running.
void Actor::keep(LiveKernel live) {
  call_and_check(live);
  std::lock_guard lock(commons_.mutex);
  if (commons_.kernels.size() < max_live_kernels)
    commons_.kernels.push_back(live);
  else
    std::swap(commons_.kernels[below(max_live_kernels)], live);
}

Ints Actor::any_input(const Recipe &recipe) {
  bool is_worth_threads = recipe.shape != Recipe::Shape::LongChain && below(16) == 0;
  Ints x(1 + below(is_worth_threads ? 200'000 : 100));
  for (int32_t &element : x) element = below(1000);
  return x;
}

void Actor::call_and_check(const LiveKernel &live) {
  Ints x = any_input(live.recipe), out(x.size(), -1);
  live.kernel(x, out);
  live.recipe.check(x, out);
}

void Actor::compile_and_keep() {
  Recipe recipe = any_recipe();
  keep({recipe, compile(recipe.build(), any_device(), any_options())});
}

/// Nothing here can run the code, but it must be the same each time.
void Actor::compile_for_a_gpu() {
  Recipe recipe{below(2) ? Recipe::Shape::Map : Recipe::Shape::Sum, below(3)};
  std::string target = below(2) ? "cuda:sm_90" : "hip:gfx942";
  std::vector<std::byte> bytes =
      compile_for(recipe.build(), Target::parse(target), any_options()).save();
  size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<char *>(bytes.data()), bytes.size()});
  std::lock_guard lock(commons_.mutex);
  if (commons_.hashes.try_emplace({recipe, target}, hash).first->second != hash)
    fail({}, "two compiles of one function for ", target, " differ");
}

void Actor::cancel_a_compile() {
  Recipe recipe = any_recipe();
  Function function = recipe.build();
  Timeout timeout(below(1 << below(17)));
  CompileOptions options = any_options();
  options.stop = timeout.token();
  commons_.cancelled_compiles += is_cancelled([&] {
    if (below(3) == 0)
      compile_for(function, Target::parse(below(2) ? "cuda:sm_90" : "hip:gfx942"), options);
    else
      keep({recipe, compile(function, any_device(), options)});
  });
}

void Actor::call() { call_and_check(any_kernel()); }

void Actor::launch() {
  LiveKernel live = any_kernel();
  Ints x = any_input(live.recipe), out(x.size(), -1);
  Stream stream = any_device().create_stream();
  live.kernel.launch(stream, x, out);
  stream.synchronize();
  live.recipe.check(x, out);
}

void Actor::cancel_a_call() {
  const Kernel &kernel = below(4) ? commons_.endless : commons_.interpreted_endless;
  Ints zeros(1 + below(64)), out(zeros.size());
  Timeout timeout(below(2000));
  const Arg args[] = {zeros, out};
  if (!is_cancelled([&] {
        below(2) ? kernel.call(args, timeout.token()) : kernel.bind_all(args)(timeout.token());
      }))
    fail({}, "an endless call has ended");
}

void Actor::cancel_a_stream() {
  LiveKernel live = any_kernel();
  Ints zeros(8), unused(8), x = any_input(live.recipe), out(x.size(), -1);
  Stream stream = any_device().create_stream();
  commons_.endless.launch(stream, zeros, unused);
  live.kernel.launch(stream, x, out);
  std::this_thread::sleep_for(std::chrono::microseconds(below(2000)));
  stream.cancel();
  if (!is_cancelled([&] { stream.synchronize(); })) fail({}, "an endless launch has ended");
  if (out != Ints(x.size(), -1)) fail({}, "a launch ran though it was cancelled in the queue");
  live.kernel.launch(stream, x, out);
  stream.synchronize();
  live.recipe.check(x, out);
}

void Actor::save_and_load() {
  LiveKernel live = any_kernel();
  Artifact artifact = live.kernel.artifact();
  if (below(4) == 0) {
    std::filesystem::path path = commons_.folder / concat(gettid(), ".heddle");
    artifact.save(path);
    artifact = Artifact::open(path);
    std::filesystem::remove(path);
  } else if (below(2) == 0) {
    artifact = Artifact::open(artifact.save());
  }
  keep({live.recipe, Kernel::load(artifact, any_device())});
}

/// The child must not use `commons_.mutex`, which another thread may have held at the fork.
void Actor::fork_a_child() {
  LiveKernel inherited = any_kernel();
  pid_t child = fork();
  if (child < 0) fail({}, "cannot fork");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      Recipe recipe{Recipe::Shape(below(3)), any_recipe().constant};
      Device device = sanitizes_threads ? commons_.devices[0] : any_device();
      Kernel kernel = compile(recipe.build(), device, any_options());
      call_and_check({recipe, kernel});
      if (!sanitizes_threads) {
        call_and_check(inherited);
        call_and_check({recipe, Kernel::load(kernel.artifact(), device)});
      }
      _exit(0);
    } catch (const std::exception &error) {
      std::fprintf(stderr, "heddle-soak: in a child: %s\n", error.what());
      _exit(1);
    }
  }
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    fail({}, "a child has ended with the status ", status);
}

} // namespace heddle::soak
