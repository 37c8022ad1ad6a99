"""Configures lit. Run it on a build directory: `lit -v BUILD/test`, or `BUILD/test/IR/FILE`."""

import os
import shlex

from lit.formats import ShTest
from lit.LitConfig import LitConfig
from lit.TestingConfig import TestingConfig

# lit runs this file with these two defined.
config: TestingConfig = globals()["config"]
lit_config: LitConfig = globals()["lit_config"]

if not hasattr(config, "heddle_opt"):
    lit_config.fatal("run lit on the test folder of a build directory")

config.name = "Heddle"
config.test_format = ShTest()
config.suffixes = [".ir", ".test", ".cpp"]
config.excludes = ["Inputs"]

# heddle-opt, heddle-fuzz, heddle-run, FileCheck, not, count and split-file need no path.
config.environment["PATH"] = os.pathsep.join(
    [
        os.path.dirname(config.heddle_opt),
        os.path.dirname(config.heddle_fuzz),
        os.path.dirname(config.heddle_run),
        config.llvm_tools_dir,
        config.environment["PATH"],
    ]
)

include_dir: str = shlex.quote(config.heddle_include_dir)
config.substitutions += [
    ("%stand-in", shlex.quote(config.stand_in)),
    ("%cxx", f"{shlex.quote(config.cxx)} -std=c++20 -I {include_dir}"),
    ("%include", include_dir),
]
