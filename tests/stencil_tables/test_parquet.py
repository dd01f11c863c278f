import gzip
from datetime import date
from uuid import UUID

import pyarrow as pa
import pytest

from tests.stencil_tables.helpers import content_of, edges_of, features_of


def test_parquet_gives_what_csv_gives(read):
    keys = "type: n, id: id, links: tags, features: size, label: genres"
    table = {"ID": ["007", " 8"], "Tags": [["x", "y"], None], "size": [1.5, None], "genres": [["p"], ["p", "q"]]}
    text = "id,tags,size,genres\n007,x|y,1.5,p\n8,,,p|q\n"
    assert content_of(read(table, keys)) == content_of(read(text, keys + ", split: {tags: '|', genres: '|'}"))


def test_parquet_may_be_gzipped_or_have_any_name(read, write):
    content = write({"t": {"a": [1], "b": [2]}})["t"].read_bytes()
    assert edges_of(read(gzip.compress(content), file="t.PARQUET.gz")) == {("1", "2"): 1}
    assert edges_of(read(content, "source: a, target: b, format: parquet", file="t.bin")) == {("1", "2"): 1}


@pytest.mark.parametrize(
    ("values", "ids"),
    [
        ([2**62 + 1, 5], [str(2**62 + 1), "5"]),
        ([12345678901.0, float("nan")], ["12345678901"]),
        (pa.array(["x", "y"]).dictionary_encode(), ["x", "y"]),
        ([date(2020, 1, 2), None], ["2020-01-02"]),
        (pa.array([UUID(int=1).bytes, None], pa.uuid()), [str(UUID(int=1))]),
    ],
)
def test_ids_of_any_type_become_text(read, values, ids):
    assert read({"a": values, "b": [1, 2]}).graph.nodes["a"].ids == ids


def test_lists_of_floats_are_vectors(read):
    vectors = pa.array([[0.5, 1], [2, 3]], pa.list_(pa.float32(), 2))
    assert features_of(read({"g": [1, 1], "f": vectors}, "type: n, links: g, features: f")) == [[0.5, 1], [2, 3]]


def test_a_nested_column_is_refused_only_when_used(read, refusal):
    table = {"a": [1], "b": [2], "c": [{"x": 1}]}
    assert edges_of(read(table)) == {("1", "2"): 1}
    assert refusal(table, "source: a, target: c").startswith("'t.parquet', column 'c': its type")


def test_a_list_is_no_id(refusal):
    message = refusal({"a": [None, [1]], "b": [1, 2]}, "type: n, id: a, links: b")
    assert message.startswith("'t.parquet', row 2, column 'a': a list stands where one value is needed")
