// The few LLVM passes that our code still needs. They give the speed of -O3 in a fraction of its
// time.
#include "Backends/Llvm/Toolchain/Optimize.h"

#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/LongChains.h"
#include "Support/Safepoint.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/CorrelatedValuePropagation.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

namespace heddle::codegen {
namespace {

void run(llvm::ModulePassManager given, llvm::Module &module, llvm::TargetMachine &machine) {
  struct Managers {
    llvm::ModulePassManager passes;
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager call_graph;
    llvm::ModuleAnalysisManager modules;
  };
  // A compile that is stopped skips the remaining passes, and throws once it has left LLVM.
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](llvm::StringRef, const llvm::Any &) { return !detail::stops_at_safepoint(); });
  // No pass here reads files. The default file system is shared by all threads, behind a guard that
  // ThreadSanitizer cannot see.
  llvm::PassBuilder builder(&machine, {}, std::nullopt, &callbacks, nullptr);
  LeakOnUnwind<Managers> managers;
  auto &[passes, loops, functions, call_graph, modules] = *managers;
  passes = std::move(given);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  passes.run(module, modules);
  for (llvm::Function &function : module) cut_long_chains(function);
}

llvm::FunctionPassManager tidying() {
  llvm::FunctionPassManager passes;
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()), true));
  // With the memory SSA that LICM leaves, a load is reused across stores to other arrays.
  passes.addPass(llvm::EarlyCSEPass(true));
  return passes;
}

} // namespace

/// InstCombine is left out: it would turn the integer masks back into vectors of i1.
void optimize_for_cpu(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::ModulePassManager passes;
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(tidying()));
  run(std::move(passes), module, machine);
}

void optimize_for_gpu(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::FunctionPassManager each = tidying();
  each.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LoopRotatePass()));
  each.addPass(llvm::CorrelatedValuePropagationPass());
  each.addPass(llvm::InstCombinePass());
  // Unroll loops of a constant count, so that their arrays can become registers. The pass follows
  // each loop's guards back to the function's entry, which is too slow in a very large function.
  static constexpr size_t max_blocks = 400;
  if (llvm::all_of(module, [](const llvm::Function &f) { return f.size() <= max_blocks; }))
    each.addPass(llvm::LoopUnrollPass(
        llvm::LoopUnrollOptions().setPartial(false).setRuntime(false).setPeeling(false)));
  each.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  each.addPass(llvm::InstCombinePass());
  each.addPass(llvm::SimplifyCFGPass());

  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass(false));
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(each)));
  passes.addPass(llvm::GlobalDCEPass());
  run(std::move(passes), module, machine);
}

} // namespace heddle::codegen
