#!/usr/bin/env python3
"""Fills a folder with what the parser's fuzzer starts from: `corpus/` and `parser.dict`."""

import argparse
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

HERE: Path = Path(__file__).resolve().parent
ROOT: Path = HERE.parent.parent


def seeds() -> Iterator[bytes]:
    """Each function of the lit tests, less its lines of comments."""
    for path in sorted((ROOT / "test").rglob("*.ir")):
        for part in re.split(rb"(?m)^// -----.*\n", path.read_bytes()):
            yield re.sub(rb"(?m)^ *//.*\n", b"", part).lstrip()


def dictionary() -> str:
    table = (ROOT / "include/heddle/IR/Ops.def").read_text()
    operations = re.findall(r'(?m)^HEDDLE_OP\(\w+, *("\w+")', table)
    operations += [f'"{name}"' for name in re.findall(r"(?m)^HEDDLE_MATH\(\w+, *(\w+)", table)]
    table = (ROOT / "include/heddle/Support/DTypes.def").read_text()
    types = [f'"{name}"' for name in re.findall(r"(?m)^HEDDLE_\w+\((\w+)", table)]
    return (HERE / "words.dict").read_text() + "\n".join(operations + types) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds():
        # Named as libFuzzer names what it adds.
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    (folder / "parser.dict").write_text(dictionary())


if __name__ == "__main__":
    main()
