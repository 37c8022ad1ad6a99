// DWARF that gives each function the kernel's name, and each instruction the user's line.
#pragma once

#include "heddle/Support/Location.h"

#include <memory>

namespace llvm {
class DebugLoc;
class DIBuilder;
class Function;
class Module;
} // namespace llvm

namespace heddle::codegen {

class DebugInfo {
public:
  DebugInfo(llvm::Module &, std::string_view kernel_name, const Location &kernel);
  ~DebugInfo();

  void describe(llvm::Function &, const Location &);
  /// In a function that has been described.
  llvm::DebugLoc place(const llvm::Function &, const Location &);
  void finish();

private:
  std::unique_ptr<llvm::DIBuilder> builder_;
  std::string name_;
};

/// The name as a debugger or a profiler gets it: on one line, and never empty.
std::string name_for_tools(std::string_view kernel_name);

} // namespace heddle::codegen
