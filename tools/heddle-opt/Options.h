// heddle-opt's command line.
#pragma once

#include "Transforms/Pipeline.h"
#include "heddle/Compiler/Compile.h"

namespace heddle::opt {

enum class Emit { Ir, Llvm, Asm, Artifact };

struct Options {
  std::string input;
  std::string output = "-";
  ir::Pipeline passes;
  Target target = Target::host();
  CompileOptions compile;
  std::vector<std::string> without_workarounds;
  Emit emit = Emit::Ir;
  bool list_passes = false;
  bool print_after_all = false;
  bool time_passes = false;
  bool remarks = false;
  bool split_input_file = false;
};

/// A mistake is an Error.
Options parse_options(int argc, const char *const *argv);

} // namespace heddle::opt
