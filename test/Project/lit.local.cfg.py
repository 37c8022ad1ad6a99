"""What the tests of the build and the package need."""

import importlib.util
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

# In CI a test runs even if its tool is missing, so that it fails and is not skipped.
for feature, is_present in {
    "gdb": shutil.which("gdb"),
    "libpng": config.has_demo,
    "matplotlib": importlib.util.find_spec("matplotlib"),
}.items():
    if is_present or os.environ.get("HEDDLE_CI"):
        config.available_features.add(feature)
