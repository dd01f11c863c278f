import io

import pytest

from stencil_core.archive import read_archive
from stencil_core.features.kinds import ColumnKind
from stencil_tables import TableError, Transforms
from tests.stencil_tables.helpers import features_of

KEYS = "type: n, id: id, links: g, features: [size, kind, tags, {about: text}, at], split: {tags: '|'}"
HEADER = "id,g,size,kind,tags,about,at\n"
FIRST = HEADER + "1,g,1,x,p|q,red fox,[1 2]\n2,g,3,x,p,red hen,[3 4]\n3,g,,y,q,fox,\n"


@pytest.fixture
def fitted(read):
    return read(FIRST, KEYS)


def test_saved_transforms_give_the_same_features(read, fitted):
    file = io.BytesIO()
    fitted.transforms.save(file)
    file.seek(0)
    loaded = Transforms.load(file)
    assert loaded == fitted.transforms
    assert features_of(read(FIRST, KEYS, transforms=loaded)) == features_of(fitted)


def test_the_stored_keys_are_those_of_format_3(fitted):
    file = io.BytesIO()
    fitted.transforms.save(file)
    header, _ = read_archive(file, "transforms", 3)
    assert header["time_parents"] == {}
    assert set(header["cell_rules"]["t"]["kind"]) == {"decimal", "dates", "missing", "gap_words", "time_unit"}
    size = header["encoders"]["n"][0]
    unused = {"model": None, "revision": None, "vocabulary": []}
    assert size == {"column": "size", "kind": "number", "fill": [2], "marks_gaps": True, "version": 3, **unused}


def test_each_feature_column_has_its_kind(fitted):
    kinds = [ColumnKind(kind).name for kind in fitted.graph.nodes["n"].column_kinds]
    assert kinds == ["NUMBER", "GAP", *["CATEGORY"] * 3, *["WORD"] * 2, *["EMBEDDING"] * 2]


def test_new_rows_get_the_fitted_columns(read, fitted):
    reading = read(HEADER + "4,g,,new,q|new,Red red owl,\n", KEYS, transforms=fitted.transforms)
    size, kind, tags, about, at = [2, 1], [0], [0, 1], [0, 2], [2, 3]
    assert features_of(reading) == [size + kind + tags + about + at]
    assert reading.counts[0]["unseen_values"] == {"kind": 1, "tags": 1}


def test_the_fitted_order_and_kinds_hold(read):
    fitted = read("id,g,a,b\n1,g,x,5\n2,g,7,6\n3,g,7,7\n", "type: n, id: id, links: g, features: [a, b]")
    new = read("id,g,a,b\n4,g,7,9\n", "type: n, id: id, links: g, features: [B, A]", transforms=fitted.transforms)
    assert features_of(new) == [[1, 9]]


def test_a_node_known_only_from_edges_has_gaps(read, fitted):
    reading = read("n,g\n9,g\n", "source: n, target: g", transforms=fitted.transforms)
    assert features_of(reading) == [[2, 1, 0, 0, 0, 0, 0, 2, 3]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("type: n, id: id, links: g, features: size", "Give the same columns"),
        (KEYS.replace("about: text", "about: category"), "was fitted as text, not category"),
        (KEYS.replace("id: id, ", ""), "Send a mapping that names a column of ids"),
    ],
)
def test_a_mapping_must_fit_the_transforms(refusal, fitted, keys, message):
    assert message in refusal(FIRST, keys, transforms=fitted.transforms)


def test_a_new_vector_must_have_the_fitted_length(refusal, fitted):
    message = refusal(HEADER + "4,g,1,x,p,fox,[1 2 3]\n", KEYS, transforms=fitted.transforms)
    assert "row 2, column 'at': the vector has length 3, but earlier ones have 2" in message


def test_another_file_is_refused():
    with pytest.raises(TableError, match="transforms"):
        Transforms.load(io.BytesIO(b"not an archive"))
