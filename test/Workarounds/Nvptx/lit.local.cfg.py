"""Finds NVIDIA's tools, and gives the tests a way to compare the machine code of two kernels."""

import os
import shlex
import shutil
import subprocess

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

if shutil.which("nvdisasm"):
    config.available_features.add("nvdisasm")
if shutil.which("ptxas"):
    config.available_features.add("ptxas")
    # Another version need not have the same faults, so only this one must show them.
    if "release 13.0," in subprocess.check_output(["ptxas", "--version"], text=True):
        config.available_features.add("ptxas-13.0")

twins: str = os.path.join(config.test_source_root, "Workarounds", "Nvptx", "Inputs", "twins.sh")
config.substitutions.append(("%twins", f"bash {shlex.quote(twins)} %s %t"))
