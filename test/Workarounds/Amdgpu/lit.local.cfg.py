"""Defines %cured and %faulty, which Inputs/check-assembly.sh describes."""

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

config.substitutions += [
    (f"%{mode}", f"%S/Inputs/check-assembly.sh {mode} %s") for mode in ("cured", "faulty")
]
