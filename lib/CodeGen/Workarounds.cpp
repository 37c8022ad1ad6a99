#include "CodeGen/Workarounds.h"

#include "Support/Fail.h"

#include <llvm/CodeGen/MachineFunctionPass.h>

#include <algorithm>

namespace heddle::codegen {
namespace {

template <class Base, class Code> class RewritePass : public Base {
public:
  using Rewrite = void (*)(Code &, const Chip &);
  RewritePass(Rewrite rewrite, const Chip &chip) : Base(id), rewrite_(rewrite), chip_(chip) {}

protected:
  bool rewrite(Code &code) {
    rewrite_(code, chip_);
    return true;
  }

private:
  static inline char id;
  Rewrite rewrite_;
  const Chip &chip_;
};

struct IrPass final : RewritePass<llvm::FunctionPass, llvm::Function> {
  using RewritePass::RewritePass;
  bool runOnFunction(llvm::Function &function) override { return rewrite(function); }
};

struct MachineCodePass final : RewritePass<llvm::MachineFunctionPass, llvm::MachineFunction> {
  using RewritePass::RewritePass;
  bool runOnMachineFunction(llvm::MachineFunction &function) override { return rewrite(function); }
};

} // namespace

std::vector<Workaround> workarounds_for(const Chip &chip, std::span<const std::string> without) {
  std::span<const Workaround> table = chip.family == Family::Cuda  ? nvptx_workarounds()
                                      : chip.family == Family::Hip ? amdgpu_workarounds()
                                                                   : x86_workarounds();
  std::vector<Workaround> rows(table.begin(), table.end());
  for (const std::string &name : without) {
    if (std::ranges::find(table, name, &Workaround::name) == table.end())
      fail({}, chip.target().name(), " has no workaround named ", quote(name));
    std::erase_if(rows, [&](const Workaround &row) { return row.name == name; });
  }
  return rows;
}

llvm::Pass *make_pass(IrPass::Rewrite rewrite, const Chip &chip) {
  return new IrPass(rewrite, chip);
}

llvm::Pass *make_pass(MachineCodePass::Rewrite rewrite, const Chip &chip) {
  return new MachineCodePass(rewrite, chip);
}

} // namespace heddle::codegen
