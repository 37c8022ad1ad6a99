#include "heddle/Compiler/Compile.h"

#include "CodeGen/CodeGen.h"
#include "Compiler/Describe.h"
#include "Compiler/Dump.h"
#include "Interpreter/Interpreter.h"
#include "Runtime/Kernels.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Transforms/Pipeline.h"

namespace heddle {
namespace {

/// Keeps the lowered function, which is far smaller than the texts that few callers ask for.
struct Listing final : detail::ArtifactData {
  Listing(codegen::Request request, std::vector<std::string> noted) : request(std::move(request)) {
    remarks = std::move(noted);
  }
  std::string assembly() const override { return codegen::assembly(request); }
  std::string llvm_ir() const override { return codegen::llvm_ir(request); }

  codegen::Request request;
};

ir::PassContext context_for(const Target &target, const CompileOptions &options) {
  if (!is_warp_size(options.cpu_warp_size))
    fail({}, "cpu_warp_size must be ", min_warp_size, " or ", max_warp_size, ", not ",
         options.cpu_warp_size);
  return {.target = target,
          .contract = options.contract,
          .fast_math = options.fast_math,
          .insert_barriers = options.insert_barriers,
          .warp_size = options.cpu_warp_size};
}

} // namespace

Kernel compile(const Function &function, const Device &device, const CompileOptions &options) {
  ir::PassContext context = context_for(device.target(), options);
  detail::Dump dump(function);
  bool interprets = detail::is_check(device);
  Function lowered = ir::run_pipeline(function,
                                      interprets ? ir::parse_pipeline("lower-intrin,split-host")
                                                 : ir::pipeline_for(context.target),
                                      context, dump.after_pass);
  detail::Signature signature = detail::describe(*function.interface(), *lowered.interface());
  if (interprets)
    return detail::make_kernel(std::move(signature),
                               ir::make_interpreter(lowered, {.lockstep = options.insert_barriers,
                                                              .warp_size = options.cpu_warp_size}),
                               device, {});

  codegen::Request request{lowered, context.target};
  detail::NativeCode code = codegen::link(codegen::generate(request, dump.on_code));
  return detail::make_kernel(std::move(signature),
                             detail::make_native_executable(std::move(code), device), device,
                             std::make_shared<Listing>(request, std::move(context.remarks)));
}

Artifact compile_for(const Function &function, const Target &target,
                     const CompileOptions &options) {
  ir::PassContext context = context_for(target, options);
  detail::Dump dump(function);
  Function lowered = ir::run_pipeline(function, ir::pipeline_for(target), context, dump.after_pass);
  codegen::Request request{lowered, target};
  // What the back end refuses is an error here, not when the text is asked for.
  codegen::generate(request, dump.on_code);
  return detail::make_artifact(std::make_shared<Listing>(request, std::move(context.remarks)));
}

Function run_passes(const Function &function, std::string_view comma_separated,
                    const Target &target) {
  ir::PassContext context = context_for(target, {});
  return ir::run_pipeline(function, ir::parse_pipeline(comma_separated), context);
}

} // namespace heddle
