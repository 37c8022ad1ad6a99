#include "Compare.h"

#include "IR/Interface.h"
#include "IR/Make.h"
#include "IR/OpTable.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Interpreter/Interpreter.h"
#include "Overrun.h"
#include "Runtime/Call/Kernels.h"
#include "Support/Fail.h"
#include "Target/Chip.h"
#include "Transforms/PassRunner.h"
#include "Trial.h"
#include "heddle/Compiler/Compile.h"

#include <set>
#include <tuple>
#include <utility>

namespace heddle::fuzz {
namespace {

/// A run that disagrees with the interpreter. It may quote an overrun, but is no refusal of one.
class Disagreement : public Error {
  using Error::Error;
};

/// The call with each array at its other guard page. Only the devices run it.
Call at_other_guards(Call call) {
  for (Argument &argument : call.arguments) argument.begins_at_guard = !argument.begins_at_guard;
  call.is_long = true;
  return call;
}

bool calls_math_library(const Function &function) {
  bool found = false;
  ir::ExprWalker([&](const ir::Expr &e) {
    found |= is_operation(e) && (!info(e.op()).is_exact() || e.is(ir::Op::FMod));
  }).visit(function.body());
  return found;
}

class Comparison {
public:
  Comparison(Case test, Coverage &coverage, const StageObserver &begin)
      : test_(std::move(test)), coverage_(coverage), begin_(begin) {}

  void run(const Setup &setup) {
    begin_("opening " + setup.device);
    Device device = Device::open(setup.device);
    Target own = device.target();
    bool has_gpu = choose_warp_size(own, setup.targets);
    bool makes_grids = has_gpu || test_.passes.find("make-grids") != std::string::npos;
    // In the text, each access has a line of its own for a report to name.
    if (test_.risky_accesses > 0) test_.function = parse(to_string(test_.function));
    test_.function = makes_grids ? without_host_calls(test_.function) : with_echoes(test_.function);

    begin_("the interpreter");
    make_trials(setup.tries_variant);
    if (test_.unfolded && begin_(folding_stage)) check_folding();
    begin_("the interpreter");
    Function reference = fused(test_.function);
    take_as_right(reference);
    if (begin_("the text form")) check_text_form();

    check_pipeline(setup.pipeline_for(own), own, own.name());
    for (const Target &target : setup.targets)
      if (!Chip::of(target).is_gpu() || Chip::of(target).warp_size == warp_size_)
        check_pipeline(setup.pipeline_for(target), target, target.name());
    if (!test_.passes.empty()) unless_refused([&] { check_own_order(reference, device); });

    check_device(test_.function, device, Feature::OnDevice);
    for (const Target &target : setup.targets) {
      if (Chip::of(target).runs_on(Chip::of(Target::host())))
        check_device(test_.function, Device::open(target.name()), Feature::OnTarget);
      else if (begin_("compiling for " + target.name()))
        unless_refused([&] { compile_for(test_.function, target, options()); });
    }
    if (setup.tries_variant && test_.chip) check_variant(test_.chip->target(), setup);
  }

private:
  void make_trials(bool tries_variant) {
    CompileOptions unchecked = options();
    unchecked.bounds_checks = false;
    Kernel checker = compile(test_.function, Device::open("check"), unchecked);
    auto add = [&](const Call &call) {
      trials_.emplace_back(test_.function, call, test_.risky_accesses).fit(checker);
    };
    for (const Call &call : test_.calls) add(call);
    // Vector code reads beside its lanes, so even a kernel that is in bounds needs both guards.
    for (const Call &call : test_.calls)
      if (test_.risky_accesses > 0 || (tries_variant && !call.is_long)) add(at_other_guards(call));
  }

  /// A case is right for any size, but a GPU has only one. The first GPU decides, if there is any.
  bool choose_warp_size(const Target &own, std::vector<Target> targets) {
    targets.insert(targets.begin(), own);
    auto gpu = std::ranges::find_if(targets, [](const Target &t) { return Chip::of(t).is_gpu(); });
    warp_size_ = gpu == targets.end() ? test_.warp_size : Chip::of(*gpu).warp_size;
    return gpu != targets.end();
  }

  CompileOptions options() const {
    return {.contract = test_.contract,
            .insert_barriers = test_.insert_barriers,
            .cpu_warp_size = warp_size_};
  }

  ir::PassContext context_for(const Target &target) const {
    return {.target = target,
            .contract = test_.contract,
            .insert_barriers = test_.insert_barriers,
            .warp_size = warp_size_};
  }

  static bool has_launch(const Function &function) {
    return any_stmt(function.body(), ir::is_launch);
  }

  /// Once a function `is_synced`, its barriers alone must order its threads.
  auto interpreter_of(const Function &function, bool is_synced = false) const {
    return ir::make_interpreter(
        function, {.lockstep = test_.insert_barriers && !is_synced, .warp_size = warp_size_});
  }

  /// With no contraction and no inexact op, the function means what it says to the bit, and
  /// lower-intrin is on trial too.
  Function fused(const Function &function) const {
    ir::PassContext context = context_for(Target::host());
    bool is_open = test_.contract;
    ir::ExprWalker([&](const ir::Expr &e) {
      is_open |= is_operation(e) && !info(e.op()).is_exact();
    }).visit(function.body());
    return is_open ? ir::lower_intrin(function, context) : function;
  }

  void take_as_right(const Function &reference) {
    auto interpreter = interpreter_of(reference);
    bool changes = false;
    for (Trial &trial : trials_) {
      trial.run(*interpreter);
      trial.accept();
      if (!trial.is_long()) changes |= trial.count_results(coverage_);
    }
    for (const Call &call : test_.calls)
      coverage_.count(call.is_long ? Feature::LongCall : Feature::Call);
    if (!changes) coverage_.count(Feature::Silent);
    if (!test_.contract) coverage_.count(Feature::NoContract);
    if (has_launch(reference))
      coverage_.count(warp_size_ == min_warp_size ? Feature::NarrowWarps : Feature::WideWarps);
    if (!test_.insert_barriers) coverage_.count(Feature::OwnBarriers);
    coverage_.count_built(test_.function);
    checked_.emplace(to_string(reference), false, false);
  }

  /// Names the call in any Error.
  void for_each_trial(const std::function<void(Trial &)> &action) {
    for (size_t k = 0; k < trials_.size(); ++k) {
      try {
        action(trials_[k]);
      } catch (const Error &error) {
        throw Disagreement(concat("after call ", k % test_.calls.size() + 1, ", ", error.what()));
      }
    }
  }

  /// The compiler may refuse an access that fails in every call.
  void unless_refused(const std::function<void()> &compile_and_check) {
    try {
      compile_and_check();
    } catch (const Disagreement &) {
      throw;
    } catch (const Error &error) {
      if (!is_about_bounds(error.what())) throw;
      for_each_trial([&](const Trial &trial) { trial.verify_refusal(error); });
      if (!std::exchange(is_refused_, true)) coverage_.count(Feature::RefusedKernel);
    }
  }

  void interpret(const Function &function, Feature feature, bool is_synced = false,
                 Reporter reporter = Reporter::Interpreter) {
    auto interpreter = interpreter_of(function, is_synced);
    for_each_trial([&](Trial &trial) {
      if (trial.is_long()) return;
      trial.run(*interpreter);
      trial.verify(reporter, coverage_);
    });
    coverage_.count(feature);
  }

  /// Nothing fuses here, because hiding an operand changes which products do.
  void check_folding() {
    auto interpreter = interpreter_of(*test_.unfolded);
    auto folded = interpreter_of(test_.function);
    for_each_trial([&](Trial &trial) {
      if (trial.is_long()) return;
      trial.run(*interpreter);
      trial.accept();
      // Folding may leave a load unused, and the builder then drops it with its overrun.
      if (trial.overruns()) return;
      trial.run(*folded);
      trial.verify(Reporter::Interpreter, coverage_);
    });
    coverage_.count(Feature::Unfolded);
  }

  static Function read_back(const std::string &text) {
    Function function = parse(text);
    if (to_string(function) != text) throw Error("the text prints otherwise once it is read back");
    return function;
  }

  void check_text_form() {
    interpret(fused(with_echoes(read_back(to_string(test_.function)))), Feature::ReadBack);
  }

  void check_pipeline(const ir::Pipeline &pipeline, const Target &target, const std::string &name) {
    unless_refused(
        [&] { coverage_.count_lowered(check_passes(test_.function, pipeline, target, name)); });
  }

  /// The stages do not name the chip, so that it can be shrunk too.
  void check_variant(const Target &target, const Setup &setup) {
    const std::string name = "the case's chip";
    bool can_run = Chip::of(target).runs_on(Chip::of(Target::host()));
    unless_refused([&] {
      Function lowered = check_passes(test_.function, setup.pipeline_for(target), target, name);
      coverage_.count_lowered(lowered);
      // The math library's widest functions need the real AVX-512.
      if (test_.chip->is_wide && calls_math_library(lowered)) can_run = false;
    });
    if (!begin_("the code for " + name)) return;
    unless_refused([&] {
      Artifact artifact = compile_for(test_.function, target, options());
      if (!can_run) return;
      Device host = Device::cpu();
      check_kernel(Kernel::load(artifact, host), host);
      coverage_.count(test_.chip->is_wide ? Feature::OnWideVariant : Feature::OnVariant);
    });
  }

  Function check_passes(const Function &function, const ir::Pipeline &pipeline,
                        const Target &target, const std::string &chip_name) {
    ir::PassContext context = context_for(target);
    Function input = function;
    bool wanted = false, has_checks = false;
    // The runner may add passes that the next one needs, so each output is checked as it comes.
    ir::PassRunner runner(
        function, context, [&](const ir::Pass &pass, const Function &output, double) {
          ir::Properties established = runner.established();
          bool is_synced = established.contains(ir::Property::Synchronized) && has_launch(output);
          bool syncs = is_synced && pass.gives.contains(ir::Property::Synchronized);
          if (syncs) coverage_.count_synced(input, output);
          bool adds_checks = pass.name == bounds_pass && test_.risky_accesses > 0;
          has_checks |= adds_checks;
          if (wanted && (syncs || adds_checks || output.body() != input.body())) {
            check_properties(output, established, context);
            check_output(output, is_synced, has_checks);
          }
          if (output.body() != input.body()) coverage_.count_change(pass.name);
          input = output;
        });
    for (const ir::Pass *pass : pipeline) {
      wanted = begin_(concat("the pass ", pass->name, " for ", chip_name));
      runner.run(*pass);
    }
    // No pass makes this choice.
    if (Chip::of(context.target).costs.forced.contains(Choice::TightFrames))
      context.choices.add(Choice::TightFrames);
    coverage_.count(context.choices);
    return runner.function();
  }

  /// Holds the pass table to its word.
  static void check_properties(const Function &function, ir::Properties claimed,
                               const ir::PassContext &context) {
    for (ir::Property property : claimed.list())
      if (auto violation = find_violation(property, function, context);
          violation && is_decidable(property))
        throw Error(concat("the pass table is wrong: ", violation->cause));
  }

  /// Any order is either refused, or gives a function that computes the same, also once compiled.
  void check_own_order(const Function &reference, const Device &device) {
    try {
      Function output = check_passes(reference, ir::parse_pipeline(test_.passes), device.target(),
                                     device.target().name());
      check_device(output, device, Feature::OwnOrder);
    } catch (const ir::PassRefused &) {
      coverage_.count(Feature::RefusedOrder);
    }
  }

  void check_output(const Function &output, bool is_synced, bool has_checks) {
    auto [entry, is_new] = checked_.emplace(to_string(output), is_synced, has_checks);
    if (!is_new) return;
    read_back(std::get<std::string>(*entry));
    interpret(output, Feature::PassOutput, is_synced,
              has_checks ? Reporter::Checks : Reporter::Interpreter);
    if (is_synced) coverage_.count(Feature::ByBarriers);
  }

  void check_device(const Function &function, const Device &device, Feature feature) {
    if (!begin_("the device " + device.name())) return;
    unless_refused([&] {
      Kernel kernel = compile(function, device, options());
      check_kernel(kernel, device);
      if (feature == Feature::OnDevice) check_in_place(kernel, device);
    });
    coverage_.count(feature);
  }

  /// Holds each call on one array to the interpreter's run on two arrays with the same elements.
  void check_in_place(const Kernel &kernel, const Device &device) {
    const auto &pairs = detail::parts_of(kernel).signature.in_place;
    if (pairs.empty() || test_.risky_accesses > 0 || !begin_("working in place")) return;
    auto interpreter = interpreter_of(fused(test_.function));
    for (size_t k = 0; k < test_.calls.size(); ++k) {
      for (auto [input, output] : pairs) {
        Trial trial(test_.function, with_copy(test_.calls[k], input, output), 0);
        try {
          trial.run(*interpreter);
          trial.accept();
        } catch (const Error &) {
          continue; // The kernel relied on what the output held at first.
        }
        try {
          trial.run_in_place(kernel, device, input, output);
          trial.verify(Reporter::Device, coverage_);
        } catch (const Error &error) {
          throw Disagreement(concat("after call ", k + 1, " with argument ", output + 1,
                                    " as argument ", input + 1, " too, ", error.what()));
        }
        coverage_.count(Feature::InPlace);
      }
    }
  }

  /// The call in which the output starts as a copy of the input, with strides that suit both.
  Call with_copy(Call call, size_t input, size_t output) const {
    const std::vector<ir::Parameter> &parameters = test_.function.interface()->parameters;
    Argument &copy = call.arguments[output];
    copy.values = call.arguments[input].values;
    if (parameters[input].layout < parameters[output].layout) {
      int64_t dense = 1;
      for (size_t d = copy.shape.size(); d-- > 0; dense *= copy.shape[d]) copy.strides[d] = dense;
    }
    call.arguments[input] = copy;
    return call;
  }

  void check_kernel(const Kernel &kernel, const Device &device) {
    for_each_trial([&](Trial &trial) {
      // A call that a stop reaches too late must be right, and so must the one after a stop.
      if (&trial == &trials_.back() && trial.run_against_stop(kernel, device))
        trial.verify(Reporter::Device, coverage_);
      trial.run(kernel, device);
      trial.verify(Reporter::Device, coverage_);
    });
  }

  Case test_;
  Coverage &coverage_;
  const StageObserver &begin_;
  int warp_size_ = min_warp_size;
  bool is_refused_ = false;
  std::vector<Trial> trials_;
  /// The texts of the functions that are known to be right, whether by their barriers alone, and
  /// whether with checks of their own.
  std::set<std::tuple<std::string, bool, bool>> checked_;
};

} // namespace

void compare(const Case &test, const Setup &setup, Coverage &coverage, const StageObserver &begin) {
  Comparison(test, coverage, begin).run(setup);
}

} // namespace heddle::fuzz
