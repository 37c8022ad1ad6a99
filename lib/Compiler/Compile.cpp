#include "heddle/Compiler/Compile.h"

#include "Backends/Backend.h"
#include "Backends/HostCode.h"
#include "Compiler/Cache.h"
#include "Compiler/CacheKey.h"
#include "Compiler/CheckedExtents.h"
#include "Compiler/Describe.h"
#include "Compiler/Dump.h"
#include "IR/Kernels.h"
#include "Interpreter/Interpreter.h"
#include "Runtime/Artifact/Format.h"
#include "Runtime/Call/Kernels.h"
#include "Runtime/Forks.h"
#include "Support/ApiBoundary.h"
#include "Support/DeferThreadExit.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Safepoint.h"
#include "Transforms/PassRunner.h"

#include <mutex>
#include <pthread.h>

namespace heddle {
namespace {

using namespace detail;

ir::PassContext context_for(const Target &target, const CompileOptions &options) {
  if (!is_warp_size(options.cpu_warp_size))
    fail({}, "cpu_warp_size must be ", min_warp_size, " or ", max_warp_size, ", not ",
         options.cpu_warp_size);
  return {.target = target,
          .contract = options.contract,
          .fast_math = options.fast_math,
          .insert_barriers = options.insert_barriers,
          .bounds_checks = options.bounds_checks,
          .warp_size = options.cpu_warp_size};
}

ir::PassObserver pass_observer(const Dump &dump, const CompileOptions &options,
                               const CompileGuard &guard) {
  return [&](const ir::Pass &pass, const Function &output, double seconds) {
    if (dump.after_pass) dump.after_pass(pass, output, seconds);
    DefaultFloats floats;
    if (options.on_pass) guard.lift_for([&] { options.on_pass(pass.name, output); });
  };
}

/// The options for a compile that a call or a `save` starts, long after the first has returned.
CompileOptions for_later(CompileOptions options) {
  options.on_pass = {};
  options.stop = {};
  return options;
}

Function guarded_in_place_form(const Function &function, const Signature &signature) {
  CompileGuard guard;
  return in_place_form(function, signature);
}

InPlaceForm::Maker in_place_maker(const Function &function, const Device &device,
                                  const CompileOptions &options) {
  return [=, later = for_later(options)](const Signature &signature, std::stop_token stop) {
    CompileOptions own = later;
    own.stop = std::move(stop);
    return compile(guarded_in_place_form(function, signature), device, own);
  };
}

/// A compiled function. The cache keeps only what it takes to run one, so the texts are made anew.
class Compilation final : public ArtifactData {
public:
  Compilation(const Function &function, const Target &target, const CompileOptions &options)
      : function_(function), context_(context_for(target, options)), later_(for_later(options)) {
    Dump dump(function);
    if (dump.on_code || options.on_pass) {
      CompileGuard guard;
      generate(pass_observer(dump, options, guard), dump.on_code);
    } else {
      take_from_cache(options);
    }
    compiled.host_functions = function.interface()->host_functions;
  }

  HostCode link() const {
    ForkGuard guard;
    HostCode code = codegen::link(object_);
    if (later_.debug_info) codegen::register_with_debuggers(code, object_, compiled.signature.name);
    return code;
  }

  std::string shared_object() const override {
    CompileGuard guard;
    std::lock_guard lock(mutex_);
    if (shared_object_.empty()) shared_object_ = codegen::link_for_loading(object_);
    return shared_object_;
  }

  std::string assembly() const override { return listing(codegen::Listing::Assembly); }
  std::string llvm_ir() const override { return listing(codegen::Listing::LlvmIr); }

  std::vector<std::string> remarks() const override {
    CompileGuard guard;
    ir::PassContext context = context_;
    lower(context);
    return std::move(context.remarks);
  }

  std::shared_ptr<const ArtifactData> in_place_form() const override {
    if (compiled.signature.in_place.empty()) return nullptr;
    if (auto known = remember_in_place_form(nullptr)) return known;
    return remember_in_place_form(std::make_shared<const Compilation>(
        guarded_in_place_form(function_, compiled.signature), context_.target, later_));
  }

  const DriverCache *driver_cache() const override {
    return driver_cache_ ? &*driver_cache_ : nullptr;
  }

private:
  /// Keeps the first form that it is given, so that a second `save` links nothing again.
  std::shared_ptr<const Compilation>
  remember_in_place_form(std::shared_ptr<const Compilation> made) const {
    CompileGuard guard;
    std::lock_guard lock(mutex_);
    if (!in_place_form_) in_place_form_ = std::move(made);
    return in_place_form_;
  }

  void take_from_cache(const CompileOptions &options) {
    LocationTable locations(function_);
    std::filesystem::path folder;
    if (function_.interface()->host_functions.empty()) folder = cache_folder(options.cache_dir);
    if (!folder.empty()) driver_cache_.emplace(folder);
    std::string entry =
        cached(cache_key(function_, locations, context_.target, options), folder, [&] {
          CompileGuard guard;
          generate({}, {});
          locations.take_out_of(compiled);
          Encoder out;
          out.put(compiled);
          out.put(object_);
          return out.bytes();
        });
    Decoder in(entry);
    in.get(compiled);
    in.get(object_);
    locations.put_into(compiled);
  }

  codegen::Request lower(ir::PassContext &context, const ir::PassObserver &observer = {}) const {
    Function lowered =
        ir::run_pipeline(function_, codegen::pipeline_for(context.target), context, observer);
    return {with_checked_extents(lowered, *function_.interface(), context), context.target,
            later_.debug_info};
  }

  std::string listing(codegen::Listing form) const {
    CompileGuard guard;
    ir::PassContext context = context_;
    return codegen::backend_for(context.target).listing(lower(context), form);
  }

  void generate(const ir::PassObserver &after_pass, const codegen::Observer &on_code) {
    ir::PassContext context = context_;
    codegen::Request request = lower(context, after_pass);
    auto [object, image, sites, requirements] = codegen::generate(request, on_code);
    safepoint();
    compiled = {std::move(requirements), describe(function_, *request.function.interface()),
                std::move(sites), std::move(image)};
    object_ = std::move(object);
  }

  Function function_;
  ir::PassContext context_;
  CompileOptions later_;
  std::optional<DriverFolder> driver_cache_;
  std::string object_;       ///< The host's code, not yet linked.
  mutable std::mutex mutex_; ///< Guards what follows. Its holder passes no safepoint.
  mutable std::string shared_object_;
  mutable std::shared_ptr<const Compilation> in_place_form_;
};

Kernel interpreting(const Function &function, const Device &device, const CompileOptions &options) {
  CompileGuard guard;
  ir::PassContext context = context_for(device.target(), options);
  // The interpreter makes its own checks, but it refuses what every other device refuses.
  if (ir::kernels_of(function).empty())
    ir::run_pipeline(function, ir::parse_pipeline("resolve-waits,check-bounds"), context);
  // Kernels have been through both passes, for their own target.
  const char *passes = ir::kernels_of(function).empty() ? "lower-intrin,split-host" : "";
  Function lowered = ir::run_pipeline(function, ir::parse_pipeline(passes), context,
                                      pass_observer(Dump(function), options, guard));
  lowered = with_checked_extents(lowered, *function.interface(), context);
  Signature signature = describe(function, *lowered.interface());
  check_addresses(signature, function.interface()->host_functions);
  return make_kernel(std::move(signature),
                     ir::make_interpreter(lowered, {.lockstep = options.insert_barriers,
                                                    .warp_size = options.cpu_warp_size}),
                     device, {}, in_place_maker(function, device, options));
}

/// Runs a compile that `stop` can end. A `pthread_cancel` that was held back acts afterwards.
template <class Action> auto stoppable(const std::stop_token &stop, const Action &action) {
  auto result = at_api_boundary([&] {
    SafepointScope safepoints({stop});
    safepoint();
    return action();
  });
  pthread_testcancel();
  return result;
}

} // namespace

Kernel compile(const Function &function, const Device &device, const CompileOptions &options) {
  return stoppable(options.stop, [&] {
    if (is_check(device)) return interpreting(function, device, options);
    auto compilation = std::make_shared<const Compilation>(function, device.target(), options);
    DeferThreadExit deferred;
    return make_native_kernel(compilation->link(), device, compilation,
                              in_place_maker(function, device, options));
  });
}

Artifact compile_for(const Function &function, const Target &target,
                     const CompileOptions &options) {
  return stoppable(options.stop, [&] {
    return make_artifact(std::make_shared<const Compilation>(function, target, options));
  });
}

Function run_passes(const Function &function, std::string_view comma_separated,
                    const Target &target) {
  return at_api_boundary([&] {
    CompileGuard guard;
    ir::PassContext context = context_for(target, {});
    return ir::run_pipeline(function, ir::parse_pipeline(comma_separated), context);
  });
}

} // namespace heddle
