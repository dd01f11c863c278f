"""The file format of graphs, models and checkpoints: an npz of arrays with a JSON header, and no pickle."""

import json
import operator
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import StencilError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
Arrays: TypeAlias = dict[str, NDArray[Any]]


def write_archive(file: File, kind: str, version: int, header: Mapping[str, Any], arrays: Arrays) -> None:
    if isinstance(file, str | os.PathLike):
        # Given a path, NumPy would append ".npz" to it.
        with Path(file).open("wb") as stream:
            write_archive(stream, kind, version, header, arrays)
        return
    encoded = json.dumps({"kind": kind, "version": version, **header}).encode()
    np.savez(file, header=np.frombuffer(encoded, dtype=np.uint8), allow_pickle=False, **arrays)


def read_archive(file: File, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a file written at `version` or earlier."""
    try:
        arrays = _read_arrays(file)
        header = json.loads(arrays.pop("header").tobytes())
        found_kind, found_version = header["kind"], operator.index(header["version"])
    except (ValueError, KeyError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise StencilError(f"This is not a Stencil {kind} file, or it is damaged. Save it again.") from error
    if found_kind != kind:
        raise StencilError(f"This file holds a Stencil {found_kind}, not a {kind}.")
    if found_version > version:
        raise StencilError(
            f"This {kind} has format version {found_version}; this release reads up to {version}. Upgrade Stencil."
        )
    return header, arrays


def _read_arrays(file: File) -> Arrays:
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:  # type: ignore[arg-type]
        assert archive.zip is not None
        # None is written with a comment or before the file's start; a damaged directory hides arrays in such ways.
        if any(member.comment or member.header_offset < 0 for member in archive.zip.infolist()):
            raise zipfile.BadZipFile
        # NumPy stops where an array's own header says, which may be short of the checksum.
        if archive.zip.testzip() is not None:
            raise zipfile.BadZipFile
        return dict(archive)
