#include "BareOrc.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include <stdexcept>

namespace heddle::bench {
namespace {

using namespace llvm;

void check(Error error) {
  if (error) throw std::runtime_error("bare ORC: " + toString(std::move(error)));
}

template <class T> T checked(Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// On vectorised IR these five give code as fast as O3's.
void tidy(Function &function, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager call_graph;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  FunctionPassManager passes;
  passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  passes.addPass(EarlyCSEPass());
  passes.addPass(InstCombinePass());
  passes.addPass(SimplifyCFGPass());
  passes.addPass(createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()), true));
  passes.run(function, functions);
}

} // namespace

struct BareOrc::State {
  std::unique_ptr<TargetMachine> machine;
  std::unique_ptr<orc::LLJIT> jit;
};

BareOrc::BareOrc(const std::string &chip) : state_(std::make_unique<State>()) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto machine = checked(orc::JITTargetMachineBuilder::detectHost());
  if (chip != "native") machine.setCPU(chip).setFeatures("");
  state_->machine = checked(machine.createTargetMachine());
  state_->jit = checked(orc::LLJITBuilder()
                            .setJITTargetMachineBuilder(machine)
                            .setPlatformSetUp(orc::setUpInactivePlatform)
                            .create());
}

BareOrc::~BareOrc() = default;

void BareOrc::compile(const std::string &llvm_ir, const std::function<void(void *)> &use) const {
  orc::LLJIT &jit = *state_->jit;
  auto context = std::make_unique<LLVMContext>();
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseAssemblyString(llvm_ir, problem, *context);
  if (!module) throw std::runtime_error("bare ORC: " + problem.getMessage().str());
  module->setDataLayout(jit.getDataLayout());
  module->setTargetTriple(jit.getTargetTriple());
  tidy(*module->getFunction("kernel"), *state_->machine);

  orc::ResourceTrackerSP code = jit.getMainJITDylib().createResourceTracker();
  check(jit.addIRModule(code, {std::move(module), std::move(context)}));
  use(checked(jit.lookup("kernel")).toPtr<void *>());
  check(code->remove());
}

} // namespace heddle::bench
