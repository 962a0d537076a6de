"""Checks the sample checkpoint of files.c as docs/checkpoints.md describes it, without Rigel."""

import struct
import sys
import zlib

import h5py

WANTED = {
    "matrix": ("float64", [[1, 2, 3], [4, 5, 6.5]]),
    "pairs": ("float32", [[1, -1], [2, -2]]),
    "block": ("int32", [[[1, 2]], [[3, 4]]]),
    "step": ("int64", [1234567890123]),
    "title": ("uint8", list(b"hello")),
    "list/descriptor": ("uint8", list(struct.pack("5q", 0, 0, 42, 0, 10))),
    "list/0": ("int32", [3]),
    "list/1": ("float64", [0.5, 1.5, 2.5]),
    "list/2": ("uint8", list(b"abc")),
}

for path in sys.argv[1:]:
    with open(path, "rb") as file:
        raw = file.read()
    header = f"Rigel checkpoint\nformat 1\nbytes {len(raw)}\ncrc32 {zlib.crc32(raw[4096:]):08x}\n"
    assert raw[:4096] == header.encode().ljust(4096, b"\0")
    with h5py.File(path, "r") as file:
        assert file.attrs["rigel_format"] == 1
        assert file["pairs"].attrs["rigel_shape"].tolist() == [2, 1, 1, 8]
        assert file["list/1"].attrs["rigel_array"].tolist() == [8, 80]
        for name, wanted in WANTED.items():
            assert (file[name].dtype.name, file[name][()].tolist()) == wanted, name
    print("same")
