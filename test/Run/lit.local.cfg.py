"""What the tests of heddle-run need."""

import os
import shlex
import sys

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

inputs = os.path.join(config.test_source_root, "Run", "Inputs")
config.substitutions += [
    ("%enter", f"rm -rf %t && mkdir %t && cd %t && cp {shlex.quote(inputs)}/*.ir ."),
    ("%make", shlex.join([sys.executable, "-S", os.path.join(inputs, "make.py")])),
    # `not` would take either status for the other.
    ("%differs", "sh -c 'heddle-run \"$@\"; test $? = 1' -"),
    ("%refuses", "sh -c 'heddle-run \"$@\" 2>&1; test $? = 2' -"),
]
