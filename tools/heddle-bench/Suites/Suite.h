// Kernels of the kinds in public suites, written with no tuning and grouped by domain.
//
// To add one, write a Recipe in its domain's file and list it at the end of that file. Then add a
// function of the same name to peers/suites/DOMAIN.c and DOMAIN.ispc. The peers take the kernel's
// arguments in order, with a pointer for each tensor, and then its sizes as ints.
#pragma once

#include "heddle/Builder/IRBuilder.h"
#include "heddle/Builder/Operations.h"
#include "heddle/Runtime/Arg.h"

#include <random>
#include <tuple>

namespace heddle::bench {

struct Bench;

/// Makes a kernel's arguments, which are the same in every run.
class Data {
public:
  using Shape = std::vector<int64_t>;

  explicit Data(int shrink) : shrink_(shrink) {}

  /// The size, divided as --shrink asks.
  int shrunk(int size) const { return int(ceildiv(size, shrink_)); }
  /// A random whole number from 0 to `end - 1`.
  int below(int64_t end) { return int(engine_() % end); }
  /// A random number from `low` up to `high`.
  double between(double low, double high) { return low + (high - low) * (engine_() * 0x1p-32); }

  /// Asks `element` for each position, in row-major order.
  static Tensor tabulate(DType, const Shape &, const std::function<double(int)> &element);
  /// Uniform random numbers from `low` up to `high`, which is excluded.
  Tensor random(DType, const Shape &, double low = -1, double high = 1);
  /// Integers whose bits are all random.
  Tensor noise(DType, const Shape &);
  /// An output. It is not zero, so that a contender that fails to clear it gives a wrong result.
  static Tensor blank(DType, const Shape &);

private:
  int shrink_;
  std::mt19937 engine_;
};

/// One call, in the forms that Heddle and the peers take.
struct Call {
  /// Each argument is a Tensor, or a number of the type that the peers declare.
  template <class... Args, std::same_as<int>... Sizes>
  Call(const std::tuple<Args...> &arguments, Sizes... size) : sizes{size...} {
    std::apply(
        [&](const Args &...argument) {
          (add(argument), ...);
          bind_peer = binder(for_peer(argument)..., size...);
        },
        arguments);
  }

  std::vector<Arg> args;
  std::vector<Tensor> tensors;
  std::vector<int> sizes;
  /// Takes the address of a peer's function.
  std::function<std::function<void()>(void *)> bind_peer;

private:
  void add(const Tensor &tensor) {
    args.emplace_back(tensor);
    tensors.push_back(tensor);
  }
  template <Number T> void add(T number) { args.emplace_back(number); }

  static void *for_peer(const Tensor &tensor) { return tensor.data(); }
  template <Number T> static T for_peer(T number) { return number; }

  template <class... Args> static auto binder(Args... args) {
    return [=](void *address) -> std::function<void()> {
      return [=] { reinterpret_cast<void (*)(Args...)>(address)(args...); };
    };
  }
};

/// Writes a kernel with the builder, and gives the call to time. The call is repeated on its own
/// results, so a kernel that works in place must keep them finite.
using Recipe = Call (*)(IRBuilder &, Data &);

struct SuiteKernel {
  const char *name;
  Recipe recipe;
  /// A float may differ from the `check` device's by this share of a scale: its own magnitude plus
  /// the mean magnitude in its tensor. Integers must be equal.
  double tolerance = 1e-5;
};

struct Suite {
  const char *name, *about;
  std::vector<SuiteKernel> kernels;
};

Suite linear_suite();
Suite images_suite();
Suite simulation_suite();
Suite database_suite();
Suite inference_suite();
Suite loops_suite();
Suite blocks_suite();

std::vector<Suite> all_suites();

/// Races the suite's kernels. The peers' other functions are not compiled.
void run_suite(Bench &, const Suite &);

} // namespace heddle::bench
