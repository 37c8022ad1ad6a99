"""Checks that each layer includes only what it may. Usage: check_layers.py SOURCE_ROOT"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include itself, what its row names, and what those may include.
LAYERS: dict[str, list[str]] = {
    "Support": [],
    "Target": ["Support"],
    "IR": ["Target"],
    "Builder": ["Analysis"],
    "Analysis": ["IR"],
    "Transforms": ["Analysis"],
    "Runtime": ["Target"],
    "Interpreter": ["IR", "Runtime"],
    "Backends": ["Transforms", "Runtime"],
    "Compiler": ["Builder", "Interpreter", "Backends"],
}

# The one layer whose private files may include each library.
LIBRARIES: dict[str, str] = {
    "llvm": "Backends",
    "llvm-c": "Backends",
    "lld": "Backends",
    "oneapi": "Runtime",
    "tbb": "Runtime",
}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, LAYERS[layer]))


def objection(layer: str, is_public: bool, header: str, is_quoted: bool) -> str | None:
    """Why a file of `layer` may not include `header`, if it may not."""
    is_header_public = header.startswith("heddle/")
    owner = header.removeprefix("heddle/").split("/")[0]
    if ".." in header.split("/"):
        return "name a header from the root of include/ or lib/"
    if owner not in LAYERS and owner not in LIBRARIES:
        return "it belongs to no layer" if is_quoted or is_header_public else None
    if is_public and not is_header_public:
        return "a public header includes only public headers"
    if owner in LIBRARIES:
        return None if LIBRARIES[owner] == layer else f"only {LIBRARIES[owner]} may"
    return None if owner in reachable(layer) else f"{layer} does not use {owner}"


def violations(root: Path) -> Iterator[str]:
    for folder, is_public in (("include/heddle", True), ("lib", False)):
        files = sorted((root / folder).glob("*/**/*"))
        if not files:
            yield f"{folder}: error: there are no layers here"
        for path in files:
            if path.suffix not in (".h", ".cpp", ".def"):
                continue
            name = path.relative_to(root)
            layer = path.relative_to(root / folder).parts[0]
            if layer not in LAYERS:
                yield f"{name}: error: {layer} is not a layer"
                continue
            for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
                match = INCLUDE.match(line)
                why = match and objection(layer, is_public, match[2], match[1] == '"')
                if match and why:
                    yield f"{name}:{number}: error: cannot include {match[2]}: {why}"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if report := "\n".join(violations(Path(sys.argv[1]))):
        sys.exit(report)


if __name__ == "__main__":
    main()
