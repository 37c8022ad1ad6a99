// heddle-run's command line.
#pragma once

#include "Compare.h"

#include "heddle/Compiler/Compile.h"

namespace heddle::run {

struct Options {
  std::string input;
  /// Each is NAME=VALUE. A name may hold "=", so only the kernel can tell where to cut.
  std::vector<std::string> arguments, outputs, expectations;
  std::string device = "cpu";
  CompileOptions compile;
  bool has_compile_option = false;
  Tolerance tolerance;
  bool time = false;
  bool list_devices = false;
};

/// A mistake is an Error.
Options parse_options(int argc, const char *const *argv);

} // namespace heddle::run
