"""Writes arrays with no help from NumPy. Each argument describes a file:

'x.npy <f4 2,3 1 2 3 4 5 6'     name, NumPy's type, shape ("-" for rank 0), stored elements
'x.npy >i2 2 7 8 fortran v2'    with that order of elements, and that version
'x.bin <f4 3 1 2 3'             only the elements
"""

import struct
import sys
from pathlib import Path

INTEGERS = {"i1": "b", "i2": "h", "i4": "i", "i8": "q", "u1": "B", "u2": "H", "u4": "I", "u8": "Q"}
CODES = {**INTEGERS, "b1": "B", "V2": "H", "f2": "e", "f4": "f", "f8": "d", "c8": "d"}


def header(descr: str, shape: str, is_fortran: bool, version: int) -> bytes:
    extents = () if shape == "-" else tuple(map(int, shape.split(",")))
    text = f"{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': {extents}, }}"
    length = struct.Struct("<H" if version == 1 else "<I")
    text += " " * (-(8 + length.size + len(text) + 1) % 64) + "\n"
    return b"\x93NUMPY" + bytes([version, 0]) + length.pack(len(text)) + text.encode()


def make(name: str, descr: str, shape: str, *words: str) -> None:
    version = next((int(word[1:]) for word in words if word[0] == "v"), 1)
    texts = [word for word in words if word != "fortran" and word[0] != "v"]
    values = [float(text) if descr[1] in "fc" else int(text, 0) for text in texts]
    data = struct.pack(descr[0].replace("|", "<") + CODES[descr[1:]] * len(values), *values)
    if name.endswith(".npy"):
        data = header(descr, shape, "fortran" in words, version) + data
    Path(name).write_bytes(data)


for description in sys.argv[1:]:
    make(*description.split())
