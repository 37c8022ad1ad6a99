#include "Backends/Llvm/Emit/DebugInfo.h"

#include "Support/Text.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

namespace heddle::codegen {
namespace {

llvm::DIFile *file_of(llvm::DIBuilder &builder, const Location &at) {
  std::string_view name = at.file();
  // A name in DWARF ends at a zero byte, and an empty one ends the list.
  name = name.substr(0, name.find('\0'));
  return builder.createFile(name.empty() ? "<unknown>" : name, "");
}

} // namespace

std::string name_for_tools(std::string_view kernel_name) {
  std::string quoted = quote(kernel_name);
  return kernel_name.empty() ? quoted : quoted.substr(1, quoted.size() - 2);
}

DebugInfo::DebugInfo(llvm::Module &module, std::string_view kernel_name, const Location &kernel)
    : builder_(std::make_unique<llvm::DIBuilder>(module)), name_(name_for_tools(kernel_name)) {
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  builder_->createCompileUnit(llvm::DISourceLanguageName(llvm::dwarf::DW_LANG_C),
                              file_of(*builder_, kernel), "Heddle", true, "", 0);
}

DebugInfo::~DebugInfo() = default;

void DebugInfo::describe(llvm::Function &function, const Location &at) {
  llvm::DIFile *file = file_of(*builder_, at);
  function.setSubprogram(builder_->createFunction(
      file, name_, "", file, at.line(),
      builder_->createSubroutineType(builder_->getOrCreateTypeArray({})), at.line(),
      llvm::DINode::FlagZero,
      llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
}

llvm::DebugLoc DebugInfo::place(const llvm::Function &function, const Location &at) {
  llvm::DILocalScope *scope = function.getSubprogram();
  if (llvm::DIFile *file = file_of(*builder_, at); at.known() && file != scope->getFile())
    scope = builder_->createLexicalBlockFile(scope, file);
  return llvm::DILocation::get(function.getContext(), at.line(), 0, scope);
}

void DebugInfo::finish() { builder_->finalize(); }

} // namespace heddle::codegen
