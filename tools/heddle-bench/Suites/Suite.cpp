#include "Suite.h"

#include "../BoundsChecks.h"
#include "../Tensors.h"
#include "SuiteSources.h"
#include "Support/Fail.h"
#include "Support/Files.h"
#include "heddle/Compiler/Compile.h"

#include <cmath>
#include <llvm/ADT/StringExtras.h>

namespace heddle::bench {
namespace {

/// Calls `visit` with the tensor's elements, as a span of their C++ type.
template <class Visit> void visit_elements(const Tensor &tensor, Visit visit) {
  switch (tensor.dtype()) {
#define HEDDLE_DTYPE(name, kind, Host, ...)                                                        \
  case name: return visit(std::span(data<Host>(tensor), tensor.size()));
#include "heddle/Support/DTypes.def"
  }
}

std::vector<double> numbers_in(const Tensor &tensor) {
  std::vector<double> numbers;
  visit_elements(tensor, [&](auto elements) { numbers.assign(elements.begin(), elements.end()); });
  return numbers;
}

bool is_close(const Tensor &result, const Tensor &expected, double tolerance) {
  if (std::ranges::equal(bytes_of(result), bytes_of(expected))) return true;
  if (!is_float(result.dtype())) return false;
  std::vector<double> wanted = numbers_in(expected);
  double mean = 0;
  for (double number : wanted) mean += std::abs(number) / double(wanted.size());
  return std::ranges::equal(numbers_in(result), wanted, [&](double got, double want) {
    return std::abs(got - want) <= tolerance * (std::abs(want) + mean);
  });
}

bool is_finite(const Tensor &tensor) {
  return !is_float(tensor.dtype()) ||
         std::ranges::all_of(numbers_in(tensor), [](double x) { return std::isfinite(x); });
}

std::vector<Tensor> copies_of(const std::vector<Tensor> &tensors) {
  std::vector<Tensor> copies;
  copies.reserve(tensors.size());
  for (const Tensor &tensor : tensors) copies.push_back(tensor.to(Device::cpu()));
  return copies;
}

/// A race to do to the call's tensors what the `check` device does to them.
Race race_against_check(const SuiteKernel &kernel, const Function &function, const Call &call) {
  std::vector<Tensor> before = copies_of(call.tensors);
  compile(function, Device::open("check")).call(call.args);
  auto restore = [before, tensors = call.tensors] {
    for (size_t i = 0; i < tensors.size(); ++i)
      std::ranges::copy(bytes_of(before[i]), bytes_of(tensors[i]).begin());
  };
  auto is_right = [after = copies_of(call.tensors), tensors = call.tensors,
                   tolerance = kernel.tolerance] {
    return std::ranges::equal(tensors, after, [&](const Tensor &result, const Tensor &expected) {
      return is_close(result, expected, tolerance);
    });
  };
  std::string title = kernel.name;
  for (size_t i = 0; i < call.sizes.size(); ++i) title += concat(i ? " x " : ", ", call.sizes[i]);
  return {title, restore, is_right};
}

/// The same function with Loop::Vectorize removed from every loop, by way of its text form. Absent
/// if no loop has it.
std::optional<Function> without_vectorize(const Function &function) {
  constexpr std::string_view kind = " vectorize ";
  std::string text = to_string(function);
  if (text.find(kind) == std::string::npos) return std::nullopt;
  for (size_t at = 0; (at = text.find(kind, at)) != std::string::npos;)
    text.erase(at + 1, kind.size() - 1);
  return parse(text);
}

/// A peer's source, in which the functions of kernels outside `suite` are static, so that the
/// compiler drops them. A line that starts with `opening` defines a kernel's function.
std::string source_for(const Suite &suite, const char *extension, llvm::StringRef opening) {
  std::string file = concat(suite.name, extension), source;
  for (llvm::StringRef line :
       llvm::split(std::ranges::find(suite_sources, file, &SuiteSource::file)->text, '\n')) {
    if (line.consume_front(opening)) {
      bool is_wanted = std::ranges::any_of(suite.kernels, [&](const SuiteKernel &kernel) {
        return line.split('(').first == kernel.name;
      });
      source += is_wanted ? opening : "static void ";
    }
    source += line.str() + '\n';
  }
  return source;
}

void run_kernel(Bench &bench, const SuiteKernel &kernel, const std::vector<PeerBuild> &peers) {
  IRBuilder builder(kernel.name);
  Data maker(bench.shrink);
  Call call = kernel.recipe(builder, maker);
  Function function = builder.finish();
  if (!bench.assembly.empty()) {
    detail::replace_file(bench.assembly / concat(kernel.name, ".ir"), to_string(function));
    detail::replace_file(bench.assembly / concat(kernel.name, ".s"),
                         compile(function, bench.device).artifact().assembly());
  }

  Race race = race_against_check(kernel, function, call);
  enter_kernel(bench, race, function, call.args);
  if (std::optional<Function> twin = without_vectorize(function))
    race.enter(scalar_twin, "", compile(*twin, bench.device).bind_all(call.args));
  for (const PeerBuild &peer : peers)
    if (peer.library)
      race.enter(peer.peer, peer.settings, call.bind_peer(peer.symbol(kernel.name)));
    else
      race.enter_absent(peer.peer);
  bench.run(race, {ahead_of_all(0.8)});
  if (!std::ranges::all_of(call.tensors, is_finite))
    fail({}, race.title(), ": the results did not stay finite");
}

} // namespace

Tensor Data::tabulate(DType type, const Shape &shape, const std::function<double(int)> &element) {
  Tensor tensor = Tensor::empty(type, shape, Device::cpu());
  visit_elements(tensor, [&]<class T>(std::span<T> elements) {
    for (int i = 0; i < std::ssize(elements); ++i) elements[i] = T(element(i));
  });
  return tensor;
}

Tensor Data::random(DType type, const Shape &shape, double low, double high) {
  return tabulate(type, shape, [&](int) {
    return is_float(type) ? between(low, high) : std::floor(between(low, high));
  });
}

Tensor Data::noise(DType type, const Shape &shape) {
  Tensor tensor = Tensor::empty(type, shape, Device::cpu());
  std::ranges::generate(bytes_of(tensor), [&] { return std::byte(below(256)); });
  return tensor;
}

Tensor Data::blank(DType type, const Shape &shape) {
  return tabulate(type, shape, [](int) { return 3; });
}

std::vector<Suite> all_suites() {
  return {linear_suite(),    images_suite(), simulation_suite(), database_suite(),
          inference_suite(), loops_suite(),  blocks_suite()};
}

void run_suite(Bench &bench, const Suite &suite) {
  std::vector<PeerBuild> peers = bench.peers.build(source_for(suite, ".ispc", "export void "),
                                                   source_for(suite, ".c", "void "));
  for (const SuiteKernel &kernel : suite.kernels) run_kernel(bench, kernel, peers);
}

} // namespace heddle::bench
