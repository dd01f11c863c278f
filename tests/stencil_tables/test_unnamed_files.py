import builtins
import gzip
import io
import os
import re

import pandas as pd
import pyarrow as pa
import pytest

from app.uploads.spools import Spool
from tests.stencil_tables.helpers import as_csv, drafted_reading, edges_of
from tests.stencil_tables.test_workbooks import workbook

ROWS = [("user_id", "item_id"), *((f"u{n % 4}", f"i{n % 3}") for n in range(12))]
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
SAVED = {
    "t.csv": as_csv(ROWS).encode(),
    "t.csv.gz": gzip.compress(as_csv(ROWS).encode()),
    "t.xlsx": workbook({"Plays": ROWS}),
    "t.parquet": FRAME.to_parquet(),
    "t.parquet.gz": gzip.compress(FRAME.to_parquet()),
}


@pytest.fixture(autouse=True)
def _dev_fd_of_macos(monkeypatch):
    """There, opening `/dev/fd/N` is `dup(N)`, so the two share one offset. There is no `/proc`."""

    def emulating(real):
        def open_file(file, *arguments, **options):
            if str(file).startswith("/proc/"):
                raise FileNotFoundError(file)
            found = re.fullmatch(r"/dev/fd/(\d+)", str(file))
            return real(os.dup(int(found[1])) if found else file, *arguments, **options)

        return open_file

    for module, name in (io, "open"), (builtins, "open"), (pa, "OSFile"):
        monkeypatch.setattr(module, name, emulating(getattr(module, name)))


@pytest.mark.parametrize("name", SAVED)
def test_a_file_is_read_where_descriptors_share_their_offset(write, name):
    assert set(edges_of(drafted_reading(write({name: SAVED[name]})))) == set(ROWS[1:])


def test_so_is_a_data_frame():
    assert set(edges_of(drafted_reading({"t": FRAME}))) == set(ROWS[1:])


@pytest.mark.parametrize("name", SAVED)
def test_so_is_an_upload_whose_offset_is_at_its_end(tmp_path, name):
    with (tmp_path / "upload").open("w+b", buffering=0) as file:
        file.write(SAVED[name])
        (tmp_path / "upload").unlink()
        spool = Spool(file.fileno())
        first = spool.open()
        assert first.raw.read(2) == SAVED[name][:2]
        assert set(edges_of(drafted_reading({name: spool}))) == set(ROWS[1:])
        assert (first.read(), spool.read()) == (SAVED[name][2:], SAVED[name])
