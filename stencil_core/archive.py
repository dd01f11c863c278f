"""The file format of graphs, models and checkpoints: an npz of arrays with a JSON header, and no pickle."""

import json
import operator
import os
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import StencilError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
Arrays: TypeAlias = dict[str, NDArray[Any]]

_LOCAL_HEADER = struct.Struct("<26sHH")
_SIGNS_OF_DAMAGE = (
    *(ValueError, KeyError, TypeError, EOFError, OverflowError, RuntimeError, SyntaxError),
    *(tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)


def damaged(kind: str) -> StencilError:
    return StencilError(f"This is not a Stencil {kind} file, or it is damaged. Save it again.")


def is_archive(stream: IO[bytes]) -> bool:
    """Whether it starts as one does."""
    return stream.read(4) == b"PK\x03\x04"


def write_archive(file: File, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays) -> None:
    if isinstance(file, str | os.PathLike):
        # Given a path, NumPy would append ".npz" to it.
        with Path(file).open("wb") as stream:
            write_archive(stream, kind, version, header, arrays)
        return
    encoded = json.dumps({"kind": kind, "version": version, **header}).encode()
    np.savez(file, header=np.frombuffer(encoded, dtype=np.uint8), allow_pickle=False, **arrays)


def read_archive(
    file: File, kind: str, version: int, is_wanted: Callable[[str], bool] = lambda _: True
) -> tuple[dict[str, Any], Arrays]:
    """The header and the wanted arrays of a file written at `version` or earlier."""
    try:
        arrays = _read_arrays(file, lambda name: name == "header" or is_wanted(name))
        header = json.loads(arrays.pop("header").tobytes())
        found_kind, found_version = header["kind"], operator.index(header["version"])
    except _SIGNS_OF_DAMAGE as error:
        raise damaged(kind) from error
    if found_kind != kind:
        raise StencilError(f"This file holds a Stencil {str(found_kind)[:20]}, not a {kind}.")
    if found_version > version:
        raise StencilError(
            f"This {kind} has format version {found_version}; this release reads up to {version}. Upgrade Stencil."
        )
    return header, arrays


def read_row(file: IO[bytes], name: str, row: int) -> NDArray[Any]:
    """One row of an array, without reading the rest, which `zipfile` would do to seek."""
    with zipfile.ZipFile(file) as archive:
        start = archive.getinfo(f"{name}.npy").header_offset
    file.seek(start)
    *_, name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    file.seek(name_length + extra_length, os.SEEK_CUR)
    np.lib.format.read_magic(file)
    (_, *shape), _, dtype = np.lib.format.read_array_header_1_0(file)
    size = int(np.prod(shape)) * dtype.itemsize
    file.seek(row * size, os.SEEK_CUR)
    return np.frombuffer(file.read(size), dtype).reshape(shape)


def _read_arrays(file: File, is_wanted: Callable[[str], bool]) -> Arrays:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            # None is written with a comment or before the file's start; a damaged directory hides arrays in such ways.
            if member.comment or member.header_offset < 0:
                raise zipfile.BadZipFile
            with archive.open(member) as stream:  # which checks the member's own header, wanted or not
                if is_wanted(name := member.filename.removesuffix(".npy")):
                    arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
                    # NumPy stops where an array's own header says, which may be short of the checksum.
                    if stream.read(1):
                        raise zipfile.BadZipFile
    return arrays
