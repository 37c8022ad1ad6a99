"""Checks that the manual's links, anchors and source paths lead somewhere.

Usage: check_docs.py [ROOT]
"""

import fnmatch
import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_FOLDERS = (".ci", "docs", "include", "lib", "test", "tools", "unittests")

CODE_SPAN = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\(([^) ]+)\)")
HEADING = re.compile(r"#+ (.*)")
PATH = re.compile(r"[\w.*-]+(/[\w.*-]+)*/?")
SOURCE_FILE = re.compile(r"[A-Z]\w*\.(cpp|h|def)")
PLACEHOLDER = re.compile(r"\b[A-Z]{4,}\b")  # as in test/Workarounds/BACKEND/NAME.ir


def prose(page: Path) -> Iterator[tuple[int, str]]:
    """Yields each line outside the code blocks, with its number."""
    in_code = False
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), 1):
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif not in_code:
            yield number, line


@functools.cache
def anchors(page: Path) -> set[str]:
    """Returns the anchors that GitHub makes of the page's headings."""
    titles = [match[1] for _, line in prose(page) if (match := HEADING.match(line))]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def source_paths(root: Path) -> set[str]:
    """Returns each way to name a source: any tail of its path, with or without the extension."""
    names = set(SOURCE_FOLDERS)
    for folder in SOURCE_FOLDERS:
        for path in (root / folder).rglob("*"):
            for form in (path, path.with_suffix("")):
                parts = form.relative_to(root).parts
                names.update("/".join(parts[start:]) for start in range(len(parts)))
    return names


def is_source_path(text: str) -> bool:
    """Tells `lib/IR`, `IR/Walk` and `Walk.h` from code such as `build/release` or `cuda.h`."""
    if not PATH.fullmatch(text):
        return False
    first, slash, _ = text.partition("/")
    if not slash:
        return bool(SOURCE_FILE.fullmatch(text))
    return first in SOURCE_FOLDERS or first[0].isupper()


def problems(page: Path, line: str, sources: set[str]) -> Iterator[str]:
    for link in LINK.findall(CODE_SPAN.sub("", line)):
        if "://" in link:
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            yield f"the link {link} leads to no file"
        elif anchor and anchor not in anchors(target):
            yield f"the link {link} leads to no heading"
    for text in filter(is_source_path, CODE_SPAN.findall(line)):
        if not fnmatch.filter(sources, PLACEHOLDER.sub("*", text.rstrip("/"))):
            yield f"there is no {text}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    sources = source_paths(root)
    errors = [
        f"{page.relative_to(root)}:{number}: error: {problem}"
        for page in sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])
        for number, line in prose(page)
        for problem in problems(page, line, sources)
    ]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
