import io

import numpy as np
import pytest

from stencil_core import Graph, StencilError
from stencil_core.graph.attributes import values_at
from stencil_core.graph.filters import matching, text_attribute
from stencil_core.graph.suggestions import note_on_unknown_value, suggest_values

GIVEN = {
    "year": [1999, None, 2017, 2020.5],
    "country": ["FR", "x' OR 1=1 --", None, "DE"],
    "in_stock": [True, False, None, True],
    "added": ["2024-03-17", "2024-03-18T10:00:00+02:00", None, "1969-01-01"],
    "tags": [["a", "b"], ["b"], None, ["c"]],
}


def read(attributes):
    edges = [{"source_type": "item", "target_type": "tag", "source": [0], "target": [0]}]
    Graph.from_dict({"nodes": {"item": {"ids": range(4), "attributes": attributes}}, "edges": edges}).save(
        file := io.BytesIO()
    )
    return Graph.load(file).nodes["item"].attributes


def test_values_come_back_as_they_were_given():
    attributes = read(GIVEN)
    assert [one.kind for one in attributes.values()] == ["number", "text", "boolean", "date", "list"]
    assert values_at(attributes, np.arange(4)) == [{name: GIVEN[name][row] for name in GIVEN} for row in range(4)]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"year": {"gte": 2017}}, [2, 3]),
        ({"year": {"gt": 1999, "lt": 2020.5}}, [2]),
        ({"year": {"ne": 1999}}, [2, 3]),
        ({"year": {"in": []}}, []),
        ({"country": {"in": ["FR", "DE"]}, "year": {"lte": 2000}}, [0]),
        ({"country": "x' OR 1=1 --"}, [1]),
        ({"country": {"ne": "FR"}}, [1, 3]),
        ({"in_stock": False}, [1]),
        ({"added": {"gt": "2024-03-18T07:59:00Z"}}, [1]),
        ({"added": "2024-03-17T00:00:00"}, [0]),
        ({"tags": "b"}, [0, 1]),
        ({"tags": {"ne": "a"}}, [1, 3]),
        ({"tags": {"ne": ["a", "c"]}}, [1]),
        ({"country": {"ne": ["FR", "DE"]}}, [1]),
        ({"year": {"ne": [1999, 2017]}}, [3]),
        ({"added": {"ne": ["2024-03-17", "2024-03-18"]}}, [3]),
    ],
)
def test_all_conditions_must_hold_and_a_missing_value_meets_none(where, rows):
    assert np.flatnonzero(matching(read(GIVEN), where, "item")).tolist() == rows


@pytest.mark.parametrize(
    "where",
    [
        {"yaer": 1},
        {"year": "2017"},
        {"year": True},
        {"year": None},
        {"year": 10**400},
        {"year": [1]},
        {"in_stock": 1},
        {"country": {"gt": "A"}},
        {"added": {"gt": 2017}},
        {"tags": {"in": "a"}},
    ],
)
def test_a_wrong_name_or_kind_is_told_what_there_is(where):
    with pytest.raises(StencilError, match=r"'item' has: 'year' \(number\), 'country' \(text\)"):
        matching(read(GIVEN), where, "item")


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([1, "a", 2, 3], r"\[1\] is 'a', among numbers"),
        ([2**60] * 4, "as text"),
        ([{}] * 4, "an object"),
        ([1], "length"),
    ],
)
def test_a_bad_column_is_refused(column, cause):
    with pytest.raises(StencilError, match=cause):
        read({"year": column})


UNTIDY = {
    "country": ["France", "france\u00a0", "New  Zealand", "France"],
    "genres": [["Comedy", "Drama"], ["Drama"], ["Dark comedy"], ["Drama"]],
    "year": [1, 2, 3, 4],
}


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"genres": "comedy"}, [0]),
        ({"country": "France "}, [0, 1, 3]),
        ({"country": {"in": [" new zealand"]}}, [2]),
        ({"country": {"ne": "FRANCE"}}, [2]),
    ],
)
def test_letter_case_and_stray_spaces_do_not_matter(where, rows):
    assert np.flatnonzero(matching(read(UNTIDY), where, "item")).tolist() == rows


def test_values_are_suggested_from_a_part_or_a_misspelling():
    attributes = read(UNTIDY)
    assert suggest_values(attributes["country"]) == [("France", 3), ("New  Zealand", 1)]
    assert suggest_values(attributes["genres"], "COM") == [("Comedy", 1), ("Dark comedy", 1)]
    assert suggest_values(attributes["genres"], "darma", 1) == [("Drama", 3)]
    assert suggest_values(attributes["country"].take(np.array([0])), "zealand") == []
    for name, cause in ("year", "holds numbers"), ("yaer", "is not an attribute"):
        with pytest.raises(StencilError, match=cause):
            text_attribute(attributes, name, "item")


def test_a_value_that_no_node_has_gets_a_note():
    def note(where):
        return note_on_unknown_value(read(UNTIDY), where, "item")

    assert note({"year": 9, "country": "Frnace"}) == "No 'item' has 'Frnace' as its 'country'. Did you mean 'France'?"
    assert "commonest values are 'Drama', 'Comedy'" in note({"genres": {"in": ["zzz"]}})
    assert note({"country": {"in": ["Peru", "france"], "ne": "Chad"}}) is None
