"""Names what this machine has of the vendors' files, for the tests' REQUIRES lines."""

import os
import shutil

from lit.TestingConfig import TestingConfig

config: TestingConfig = globals()["config"]

for library in ("libdevice", "ocml"):
    if os.path.isfile(getattr(config, library)):
        config.available_features.add(library)
if shutil.which("ptxas"):
    config.available_features.add("ptxas")
