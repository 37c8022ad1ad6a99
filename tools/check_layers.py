"""Usage: check_layers.py SOURCE_ROOT

Checks that each layer includes only what it may, and that only the folders which are about chips
name a vendor or an instruction set.
"""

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

# The folders that may name a vendor or an instruction set.
CHIP_FOLDERS: tuple[str, ...] = ("lib/Target", "lib/Backends", "lib/Runtime/Drivers")

# The folders whose files may include each library, or each restricted header.
RESTRICTED: dict[str, tuple[str, ...]] = {
    "llvm": ("lib/Backends/Llvm",),
    "llvm-c": ("lib/Backends/Llvm",),
    "lld": ("lib/Backends/Llvm",),
    "oneapi": ("lib/Runtime",),
    "tbb": ("lib/Runtime",),
    "Target/Families.h": CHIP_FOLDERS,
}

# Support's guards read the CPU's control registers inline, and those belong to an instruction set.
# So this header lies below every layer: any may include it, and it may include none.
BOTTOM_HEADER = "Target/FloatControl.h"

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')

# The first group counts anywhere, and the second only as a whole word of a name or a sentence.
VENDOR = re.compile(
    r"nvidia|cuda|custream|nvptx|libdevice|sm_\d+|amdg[a-z]+|rocm|ocml|gfx\d+"
    r"|x8[67]|avx|mxcsr|aarch64|opencl|vulkan|spir-?v"
    r"|(?<![a-z])(?:amd|hip|ptx|intel|s?sse|f16c|[xyz]mm|neon|sve|arm64)(?![a-z])",
    re.IGNORECASE,
)
CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")
# A public header's documentation may quote what a user types: "cuda:0", or `CUstream`.
QUOTED = re.compile(r'"[^"]*"|`[^`]*`')


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, LAYERS[layer]))


def is_in(file: Path, *folders: str) -> bool:
    return any(map(file.is_relative_to, folders))


def objection(file: Path, layer: str, header: str, is_quoted: bool) -> str | None:
    """Why a file of `layer` may not include `header`, if it may not."""
    is_header_public = header.startswith("heddle/")
    owner = header.removeprefix("heddle/").split("/")[0]
    folders = RESTRICTED.get(header) or RESTRICTED.get(owner)
    if ".." in header.split("/"):
        return "name a header from the root of include/ or lib/"
    if owner not in LAYERS and not folders:
        return "it belongs to no layer" if is_quoted or is_header_public else None
    if is_in(file, "include") and not is_header_public:
        return "a public header includes only public headers"
    if file == Path("lib", BOTTOM_HEADER):
        return "this header lies below every layer"
    if folders:
        return None if is_in(file, *folders) else f"only {', '.join(folders)} may"
    if header == BOTTOM_HEADER or owner in reachable(layer):
        return None
    return f"{layer} does not use {owner}"


def vendor_in(file: Path, text: str) -> str | None:
    """The first vendor or instruction set that `text` names, unless `file` may name it."""
    if is_in(file, *CHIP_FOLDERS):
        return None
    if is_in(file, "include"):
        code, _, documentation = text.partition("///")
        text = f"{code} {QUOTED.sub('', documentation)}"
    match = VENDOR.search(CAMEL_CASE_BREAK.sub(" ", text))
    return match[0] if match else None


def check_file(root: Path, file: Path, layer: str) -> Iterator[str]:
    advice = f"only {', '.join(CHIP_FOLDERS)} may name a vendor or an instruction set"
    if vendor := vendor_in(file, str(file)):
        yield f"{file}: error: its path names {vendor}: {advice}"
    for number, line in enumerate((root / file).read_text("utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match and (why := objection(file, layer, match[2], match[1] == '"')):
            yield f"{file}:{number}: error: cannot include {match[2]}: {why}"
        elif vendor := vendor_in(file, line):
            yield f"{file}:{number}: error: cannot name {vendor}: {advice}"


def violations(root: Path) -> Iterator[str]:
    for folder in ("include/heddle", "lib"):
        paths = sorted((root / folder).glob("*/**/*"))
        if not paths:
            yield f"{folder}: error: there are no layers here"
        for path in paths:
            if path.suffix not in (".h", ".cpp", ".def", ".inc"):
                continue
            file = path.relative_to(root)
            layer = file.relative_to(folder).parts[0]
            if layer in LAYERS:
                yield from check_file(root, file, layer)
            else:
                yield f"{file}: error: {layer} is not a layer"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if report := "\n".join(violations(Path(sys.argv[1]))):
        sys.exit(report)


if __name__ == "__main__":
    main()
