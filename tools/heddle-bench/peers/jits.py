"""The peers that live in Python. It answers each line of its input with one line.

folder PACKAGE  ->  where the package is installed, or nothing
ready WORK      ->  "yes" once the work has run, or "no" if its package is absent
run WORK TIMES  ->  "right" or "wrong"
"""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, MutableSequence
from types import ModuleType

Floats = MutableSequence[float]
Adder = Callable[[Floats, Floats, Floats], None]
Work = Callable[[int], bool]


def folder(package: str) -> str:
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin) if spec and spec.origin else ""


def numba_adder(numba: ModuleType) -> Adder:
    def add(a: Floats, b: Floats, c: Floats) -> None:
        for i in range(len(c)):
            c[i] = a[i] + b[i]

    compiled: Adder = numba.njit(add)
    return compiled


def tvm_adder(tvm: ModuleType) -> Adder:
    te = importlib.import_module("tvm.te")
    n = te.var("n")
    a, b = te.placeholder((n,), "float32"), te.placeholder((n,), "float32")
    c = te.compute((n,), lambda i: a[i] + b[i])
    compiled: Adder = tvm.compile(te.create_prim_func([a, b, c]), target="llvm")["main"]
    return compiled


def addition(package: str, compiles: bool) -> Work:
    numpy, module = importlib.import_module("numpy"), importlib.import_module(package)
    build = {"numba": numba_adder, "tvm": tvm_adder}[package]
    own = numpy.array if package == "numba" else module.runtime.tensor
    terms = numpy.arange(100 if compiles else 8, dtype="float32")
    a, b = own(terms), own(terms)
    add = build(module)

    def work(times: int) -> bool:
        c = own(-terms)
        for _ in range(times):
            (build(module) if compiles else add)(a, b, c)
        return bool((numpy.from_dlpack(c) == 2 * terms).all())

    return work


def main() -> None:
    works: dict[str, Work] = {}
    for line in sys.stdin:
        match line.split():
            case ["folder", package]:
                answer = folder(package)
            case ["ready", name]:
                package, kind = name.split(":")
                if folder(package):
                    works[name] = addition(package, kind == "compile")
                    works[name](1)
                answer = "yes" if name in works else "no"
            case ["run", name, times]:
                answer = "right" if works[name](int(times)) else "wrong"
            case _:
                raise ValueError(line)
        print(answer, flush=True)


main()
