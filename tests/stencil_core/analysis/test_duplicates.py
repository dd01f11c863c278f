import numpy as np
import pytest

from stencil_core.analysis.duplicates import find_duplicates

KEYS = [
    "name: name, links: country, features: {age: number, spend: number, segment: category}",
    "name: name, links: segment, features: {age: number, spend: number, country: category}, attributes: [country]",
    "name: name, links: country, attributes: [age, spend, segment]",
    "links: segment, features: {age: number, spend: number, country: category}",
]
BLANK = {"name": "", "country": "", "segment": "", "age": "", "spend": ""}


def customers(count=80):
    rng = np.random.default_rng(0)

    def word():
        return "".join(rng.choice(list("abcdefghiklmnoprstuvwz"), 7)).title()

    return [
        {
            "name": f"{word()} {word()}",
            "country": ["France", "Spain", "Peru"][row % 3],
            "segment": ["home", "trade"][row % 2],
            "age": 20 + row % 47,
            "spend": round(rng.uniform(5, 900), 2),
        }
        for row in range(count)
    ]


@pytest.fixture
def pairs_in(read_rows):
    def find(rows, keys):
        graph, names = read_rows(rows, keys)
        return [(pair.first, pair.second) for pair in find_duplicates(graph, "thing", names=names)]

    return find


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize(
    "cells",
    [{}, {"name": "N/A"}, {"name": "unknown", "segment": "-"}, {"country": "France"}, {"country": "Tuvalu"}],
    ids=str,
)
def test_empty_cells_placeholders_and_one_shared_value_make_no_match(pairs_in, keys, cells):
    assert pairs_in(customers() + [BLANK | cells] * 2, keys) == []


@pytest.mark.parametrize("keys", KEYS[:3])
def test_a_second_record_is_found_despite_a_slip_or_an_empty_cell(pairs_in, keys):
    rows = customers()
    rows += [rows[3] | {"name": rows[3]["name"][:-1].upper()}, rows[8] | {"spend": "", "country": ""}]
    assert sorted(pairs_in(rows, keys)) == [(3, 80), (8, 81)]


def test_each_pair_among_three_records_of_one_thing_is_found(pairs_in):
    rows = customers()
    rows += [rows[3], rows[3] | {"name": rows[3]["name"][:-1]}]
    assert sorted(pairs_in(rows, KEYS[0])) == [(3, 80), (3, 81), (80, 81)]


def test_a_sequel_is_no_duplicate(pairs_in):
    names = "Rocky", "Rocky II", "Rocky III", "Toy Story 2", "Toy Story 3"
    sequels = [BLANK | {"name": name, "country": "Peru"} for name in names]
    sequels += [
        BLANK | {"name": "Night at the Museum", "country": "Oz", "spend": 1},
        BLANK | {"name": "Night at the Museum: Tomb", "country": "Oz", "spend": 2},
    ]
    assert pairs_in(customers() + sequels, KEYS[0]) == []


def test_two_records_that_agree_in_all_but_their_links_are_found_and_two_namesakes_are_not(pairs_in):
    rows = customers()
    rows += [rows[3], rows[5] | {"age": 99, "spend": 1, "segment": "home"}]
    bought = [row | {"bought": "|".join(one["name"] for one in rows[n % 70 :][:5])} for n, row in enumerate(rows)]
    keys = "name: name, links: bought, split: {bought: '|'}, features: {age: number, spend: number, segment: category}"
    assert pairs_in(bought, keys) == [(3, 80)]
