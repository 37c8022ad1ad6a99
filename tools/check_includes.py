"""Checks that each source and header compiles alone.

A unity build hides a missing #include whenever an earlier file of the folder has it. BUILD must be
configured with HEDDLE_UNITY_BUILD=OFF, and need not be built.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

# The sources elsewhere are in no unity build, so clang-tidy has compiled each of them alone.
SOURCE_FOLDERS = ("lib", "tools")
HEADER_FOLDERS = ("include", "lib", "tools", "unittests", "docs")


def read_commands(build: Path) -> dict[Path, list[str]]:
    """Maps each C++ source to its compiler and flags."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if entry["file"].endswith(".cpp"):
            commands[Path(entry["file"]).resolve()] = words[: words.index("-o")]
    return commands


def is_included_first(header: Path, sources: list[Path]) -> bool:
    """Whether the header's own source starts by including it, and so has already checked it."""
    source = header.with_suffix(".cpp")
    first = re.search(r"^#.*", source.read_text(), re.MULTILINE) if source in sources else None
    name = re.fullmatch(r'#include "(.*)"', first[0]) if first else None
    return name is not None and header.match(name[1])


def plan_checks(root: Path, commands: dict[Path, list[str]]) -> dict[Path, list[str]]:
    """Maps each file that needs a check to the command that does it."""
    sources = [source for source in commands if source.is_relative_to(root)]
    checks = {
        source: [*commands[source], "-fsyntax-only", str(source)]
        for source in sources
        if source.relative_to(root).parts[0] in SOURCE_FOLDERS
    }
    # A header has no command of its own, so it gets every source's include path.
    folders = {flag: None for source in sources for flag in include_flags(commands[source])}
    parse = [*commands[sources[0]], *folders, "-fsyntax-only", "-x", "c++", os.devnull]
    for header in (path for name in HEADER_FOLDERS for path in (root / name).rglob("*.h")):
        if not is_included_first(header, sources):
            checks[header] = [*parse, "-include", str(header)]
    return checks


def include_flags(command: list[str]) -> list[str]:
    system = [flag + folder for flag, folder in pairwise(command) if flag == "-isystem"]
    return [flag for flag in command if flag.startswith("-I")] + system


def errors_of(command: list[str]) -> str | None:
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr if result.returncode != 0 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, metavar="BUILD")
    parser.add_argument("only", type=Path, nargs="*", metavar="PATH", help="check only these")
    parser.add_argument("--root", type=Path, default=Path(__file__).parent.parent)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_intermixed_args()

    commands = read_commands(options.build)
    if any(options.build.glob("**/Unity")):
        sys.exit(f"{options.build} is a unity build; configure it with -DHEDDLE_UNITY_BUILD=OFF")
    root = options.root.resolve()
    checks = {
        file: command
        for file, command in plan_checks(root, commands).items()
        if any(file.is_relative_to(path.resolve()) for path in options.only or [root])
    }
    failures = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for file, errors in zip(checks, pool.map(errors_of, checks.values()), strict=True):
            if errors is not None:
                print(f"{file.relative_to(root)} does not compile alone:\n{errors}", flush=True)
                failures += 1
    print(f"{len(checks) - failures} of {len(checks)} files compile alone")
    sys.exit(1 if failures or not checks else 0)


main()
