"""What the tests of the build and the package need."""

import os
import shlex
import shutil
import sys

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

# CMake and the tests' own commands take the compiler and its flags from these.
config.environment["CXX"] = config.cxx
config.environment["CXXFLAGS"] = config.cxx_flags

config.substitutions += [
    ("%root", shlex.quote(os.path.dirname(config.test_source_root))),
    ("%build", shlex.quote(os.path.dirname(config.test_exec_root))),
    ("%cmake", shlex.quote(config.cmake)),
    ("%python", shlex.quote(sys.executable)),
    ("%libdir", config.install_libdir),
]

if "-fsanitize" in config.cxx_flags:
    config.available_features.add("sanitizers")
if shutil.which("gdb"):
    config.available_features.add("gdb")
if config.has_demo:
    config.available_features.add("libpng")
