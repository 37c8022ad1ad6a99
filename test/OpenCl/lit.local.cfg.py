"""Tests that need a device say so with REQUIRES, and run it through %driver or %oclgrind."""

import os
import shlex
import subprocess

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

for name in ("HEDDLE_CI", "HEDDLE_OCLGRIND", "OCL_ICD_VENDORS", "LD_LIBRARY_PATH"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

build: str = os.path.dirname(config.test_exec_root)
run: str = os.path.join(build, "opencl", "run")
config.substitutions.append(("%build", shlex.quote(build)))
for which in ("driver", "oclgrind"):
    config.substitutions.append((f"%{which}", f"{shlex.quote(run)} {which}"))
    # In CI a test runs even if its device is missing, so that it fails and is not skipped.
    if subprocess.run([run, which, "true"], check=False).returncode != 77:
        config.available_features.add(which)
