"""blur.py TARGET FOLDER: the tutorial's blur in Halide, under several schedules.

Writes runtime.o, and for each schedule an object that is named for its function.
Without Halide it writes nothing.
"""

import sys
from collections.abc import Callable
from typing import Any

try:
    import halide as hl  # type: ignore[import-not-found]
except ModuleNotFoundError:
    sys.exit(0)


def weigh(at: Callable[[int], Any]) -> object:
    return at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0)


def emit(target_name: str, folder: str, by_rows: bool, vectors: int) -> None:
    target = hl.Target(f"{target_name}-no_asserts-no_bounds_query-no_runtime")
    lanes = vectors * target.natural_vector_size(hl.UInt(16))
    image = hl.ImageParam(hl.UInt(8), 2, "image")
    x, y = hl.Var("x"), hl.Var("y")
    edged = hl.BoundaryConditions.repeat_edge(image)
    line, blurred = hl.Func("line"), hl.Func("blurred")
    if by_rows:
        line[x, y] = weigh(lambda d: hl.u16(edged[x, y + d]))
        total = weigh(lambda d: line[x + d, y])
    else:
        line[x, y] = weigh(lambda d: hl.u16(edged[x + d, y]))
        total = weigh(lambda d: line[x, y + d])
    blurred[x, y] = hl.u8((total + hl.u16(128)) >> 8)

    blurred.vectorize(x, lanes)
    line.compute_at(blurred, y).store_root().vectorize(x, lanes)
    name = f"{'rows' if by_rows else 'sliding'}_{vectors}"
    blurred.compile_to_object(f"{folder}/{name}.o", [image], name, target)


def main(target_name: str, folder: str) -> None:
    for by_rows in (True, False):
        for vectors in (1, 2):
            emit(target_name, folder, by_rows, vectors)
    hl.compile_standalone_runtime(f"{folder}/runtime.o", hl.Target(target_name))


main(*sys.argv[1:])
