import pytest

from tests.stencil_tables.helpers import features_of, with_feature

KEYS = "type: n, id: id, links: group, features: {f: number}"


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ["1e3", "+.5", "−2", "1.125"], [1000, 0.5, -2, 1.125]),
        (",", ["1,234.5", "1,000"], [1234.5, 1000]),
        (",", ["$5", "-$1,200.50"], [5, -1200.5]),
        (",", ["5%", "12.5 %"], [5, 12.5]),
        (";", ["1.234,5", "1.000", "2,25"], [1234.5, 1000, 2.25]),
        (";", ["1 234,5 €", "3 €"], [1234.5, 3]),
        (";", ["1'234.5", "1.125"], [1234.5, 1.125]),
        ("\t", ["1.125", "0.125"], [1.125, 0.125]),
    ],
)
def test_a_column_shows_its_own_decimal_mark(read, separator, cells, numbers):
    assert features_of(read(with_feature(cells, delimiter=separator), KEYS)) == [[number] for number in numbers]


@pytest.mark.parametrize(("separator", "cell"), [(",", "1,125"), (";", "1,125"), (";", "1.125"), ("\t", "1.125")])
def test_an_ambiguous_mark_is_asked_about(read, refusal, separator, cell):
    text = with_feature(["5", cell], delimiter=separator)
    assert refusal(text, KEYS).startswith(f"'t.csv', row 3, column 'f': '{cell}' could have a decimal mark or a")
    for mark in ".,":
        assert features_of(read(text, f"{KEYS}, decimal: '{mark}'"))[1] == [1.125 if mark in cell else 1125]


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "-", "#DIV/0!", "inf"])
def test_a_gap_takes_the_median_and_is_marked(read, gap):
    assert features_of(read(with_feature([1, gap, 2, 9]), KEYS)) == [[1, 0], [2, 1], [2, 0], [9, 0]]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("12 or so", "is not a number"),
        ("1e39", "is too large"),
        ("2,5", "is not a number with the decimal mark '.'"),
    ],
)
def test_a_bad_number_is_named(refusal, cell, cause):
    assert refusal(with_feature(["1.5", cell]), KEYS).startswith(f"'t.csv', row 3, column 'f': '{cell}' {cause}")


def test_currencies_do_not_mix(refusal):
    assert "is not a number" in refusal(with_feature(["$5", "€5"]), KEYS)


def test_decimal_commas_in_one_column_put_anothers_points_in_doubt(refusal):
    text = "id,group,f,price\n" + "".join(f'{n},g,1.84{n},"{n},50"\n' for n in range(5))
    assert "'1.840' could have a decimal mark or a thousands mark" in refusal(text, KEYS)
