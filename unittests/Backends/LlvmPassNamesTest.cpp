// The back ends name passes of LLVM's code generator, to leave them out or to run a workaround
// before them. A name that matches no pass, as after an upgrade of LLVM, would silently do nothing.
#include "Backends/Llvm/Toolchain/Machine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Target/TargetMachine.h>

#include <set>

namespace heddle::codegen {
namespace {

/// The passes that LLVM runs when nothing is left out.
std::set<std::string_view> standard_passes(llvm::TargetMachine &machine) {
  struct Recorder final : llvm::legacy::PassManager {
    void add(llvm::Pass *pass) override {
      if (const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID()))
        names.insert(info->getPassArgument());
      PassManager::add(pass);
    }
    std::set<std::string_view> names;
  };
  llvm::raw_null_ostream nowhere;
  Recorder recorder;
  EXPECT_FALSE(
      machine.addPassesToEmitFile(recorder, nowhere, nullptr, llvm::CodeGenFileType::AssemblyFile));
  return recorder.names;
}

/// Those that the back end leaves out for a function of very many blocks and instructions.
LlvmBackend::PassNames all_slow_passes(const LlvmBackend &backend) {
  llvm::LLVMContext context;
  llvm::Module module("large", context);
  llvm::IRBuilder<> b(context);
  auto *function = llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), false),
                                          llvm::Function::ExternalLinkage, "large", module);
  for (int i = 0; i < 10'000; ++i) {
    b.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
    b.CreateRetVoid();
  }
  return backend.slow_passes(module);
}

TEST(LlvmPassNames, EachMatchesAPassThatWouldRun) {
  for (const Chip *chip : Chip::all()) {
    if (chip->target().name() == "opencl") continue; // Its back end uses no LLVM.
    SCOPED_TRACE(chip->target().name());
    const auto &backend = dynamic_cast<const LlvmBackend &>(backend_for(chip->target()));
    LlvmBackend::PassNames names = all_slow_passes(backend);
    EXPECT_THAT(names, testing::Not(testing::IsEmpty()));
    llvm::append_range(names, backend.unneeded_passes());
    for (const Workaround &row : backend.workarounds())
      for (std::string_view name : {row.skipped_pass, row.before_pass})
        if (!name.empty()) names.push_back(name);

    Machine machine(backend, *chip);
    std::set<std::string_view> standard = standard_passes(machine.target());
    for (std::string_view name : names) EXPECT_TRUE(standard.contains(name)) << name;
  }
}

} // namespace
} // namespace heddle::codegen
