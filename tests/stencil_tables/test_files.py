import gzip
import tempfile

import pytest

from stencil_tables import TableError, parse_mapping, read_tables
from stencil_tables.sources import files

LATIN = "a,b\n1,2\n3,café\n".encode("cp1252")


@pytest.mark.parametrize("content", [LATIN, gzip.compress(LATIN)], ids=["plain", "gzip"])
@pytest.mark.parametrize("head", [8, 1000], ids=["past the head", "in the head"])
def test_an_encoding_is_never_guessed(refusal, monkeypatch, content, head):
    monkeypatch.setattr(files, "_HEAD_BYTES", head)
    assert refusal(content).startswith("'t.csv', row 3: '3,caf\ufffd' is not utf-8 text. Set 'encoding', or --encoding")


def test_a_head_may_end_inside_a_character(read, monkeypatch):
    monkeypatch.setattr(files, "_HEAD_BYTES", 11)
    assert read("a,b\n1,2\n3,é\n").graph.nodes["b"].ids == ["2", "é"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("t.csv", "a,b\n1,2\n".encode("utf-16"), "is not utf-8 text"),
        ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 100)[:-9], "'t.csv.gz' cannot be read as csv"),
        ("t.parquet", b"a,b\n1,2\n", "'t.parquet' cannot be read as parquet"),
        ("t.csv", gzip.compress(b"PAR1\x15\x00\x00PAR1"), "set 'format: parquet'"),
        ("t.xlsx", b"PK\x03\x04", "'t.xlsx' cannot be read as a workbook"),
    ],
    ids=["utf-16", "cut gzip", "text as parquet", "gzipped parquet as text", "workbook"],
)
def test_a_file_of_another_kind_is_refused(refusal, tmp_path, file, content, message):
    found = refusal(content, file=file)
    assert message in found
    assert str(tmp_path) not in found


@pytest.mark.parametrize("rest", [gzip.compress(b"3,4\n"), gzip.compress(b"3,4\n") + bytes(512)], ids=["two", "padded"])
def test_a_gzip_file_is_read_to_its_last_member(read, rest):
    assert read(gzip.compress(b"a,b\n1,2\n") + rest).graph.nodes["b"].ids == ["2", "4"]


def test_parquet_is_known_under_any_name(read):
    assert read({"a": [1], "b": [2]}, file="t.csv").graph.nodes["b"].ids == ["2"]


def test_a_file_that_is_gone_is_named(tmp_path):
    with pytest.raises(TableError, match=r"'t\.csv' cannot be found"):
        read_tables(parse_mapping("tables: [{file: t.csv, source: a, target: b}]"), {"t.csv": tmp_path / "gone"})


@pytest.mark.parametrize("last_row", ["3", "3,\0"], ids=["in the parser", "after it"])
def test_an_error_leaves_no_copy_behind(refusal, tmp_path, monkeypatch, last_row):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert "row 3" in refusal(f"a,b\n1,2\n{last_row}\n")
    assert not list(scratch.iterdir())
