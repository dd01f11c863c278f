"""Times, numbers and ids as other programs write them."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stencil_core.graph.filters import matching
from stencil_tables import draft_mapping, parse_mapping, read_tables
from tests.stencil_tables.helpers import FEATURED, as_csv, drafted_reading, features_of, sizes_of, with_feature

DAY = datetime(2024, 3, 17, tzinfo=UTC).timestamp()
HOUR = 3600
TIMED = "source: a, target: b, time: at"


def log(cells):
    return as_csv([("a", "b", "at"), *(("u", f"i{number}", cell) for number, cell in enumerate(cells))])


def times_of(reading):
    return reading.graph.relations[0].times.tolist()


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        ([1710633600000, 1710633601500, 1710633660], [0, 1.5, 60]),
        ([1710633600000000000, 1710633601000000, 1710633602000], [0, 1, 2]),
        ([1710633600000, "2024-03-17 00:01"], [0, 60]),
        ([45368, 45368.416666667], [0, 10 * HOUR]),
        (["2024-03-17", 45369], [0, 24 * HOUR]),
        ([20240317, 20240401], [0, 15 * 24 * HOUR]),
        ([20240317000100, 20240317100000], [60, 10 * HOUR]),
    ],
)
def test_a_numbered_time_is_known_by_its_size(read, cells, seconds):
    assert times_of(read(log(cells), TIMED)) == [DAY + one for one in seconds]


@pytest.mark.parametrize("cells", [[0, 7, 45368], [1, 2, 3], [DAY, 253402300799], [DAY, 9999999999]])
def test_steps_and_seconds_stay_as_they_are(read, cells):
    assert times_of(read(log(cells), TIMED)) == cells


def test_a_clock_that_starts_at_nought_keeps_its_order(read):
    assert np.all(np.diff(times_of(read(log(range(0, 10**12, 4 * 10**9)), TIMED))) > 0)


def test_later_rows_count_what_the_first_did(read):
    steps, days = (read(log(cells), TIMED).transforms for cells in ([1, 2], [45368]))
    assert times_of(read(log([45368]), TIMED, transforms=steps)) == [45368]
    assert times_of(read(log([18264]), TIMED, transforms=days)) == [datetime(1950, 1, 1, tzinfo=UTC).timestamp()]
    before_rules = replace(steps, cell_rules={})
    assert times_of(read(log([1710633600000]), TIMED, transforms=before_rules)) == [1710633600000]


@pytest.mark.parametrize(
    ("cells", "months"),
    [
        ([2019, 1887], [(2019, 1), (1887, 1)]),
        (["2019.0", "2020.0"], [(2019, 1), (2020, 1)]),
        ([202403, 199912, 2021], [(2024, 3), (1999, 12), (2021, 1)]),
        (["2024-03-01", 2019], [(2024, 3), (2019, 1)]),
    ],
)
def test_a_year_or_a_month_is_its_first_day(read, cells, months):
    assert times_of(read(log(cells), TIMED)) == [datetime(*month, 1, tzinfo=UTC).timestamp() for month in months]


def test_years_are_told_from_steps_by_the_first_upload_or_the_mapping(read):
    steps, years = (read(log(cells), TIMED).transforms for cells in ([1, 2019], [2019]))
    assert times_of(read(log([2020]), TIMED, transforms=steps)) == [2020]
    assert times_of(read(log([1450]), TIMED, transforms=years)) == [datetime(1450, 1, 1, tzinfo=UTC).timestamp()]
    assert times_of(read(log([2019]), f"{TIMED}, time_unit: seconds")) == [2019]
    assert times_of(read(log([202403, 202460]), TIMED)) == [202403, 202460]


def test_a_misspelt_column_of_missing_in_is_refused(read, refusal):
    table = "user,item,note\n0,x,a\n1,y,b\n"
    keys = "source: user, target: item, missing_in: "
    assert "has no column 'usr'. Did you mean 'user'?" in refusal(table, keys + "{usr: [0]}")
    first = read(table, keys + "{User: [0], note: [a]}")
    assert first.graph.edge_count == 1
    assert read("user,item\n2,y\n", keys + "{note: [a]}", transforms=first.transforms).graph.edge_count == 1


def test_the_mapping_may_say_what_numbers_count(read):
    assert times_of(read(log([45368]), f"{TIMED}, time_unit: seconds")) == [45368]
    assert times_of(read(log([1, 45368]), f"{TIMED}, time_unit: days"))[1] == DAY


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("Sun Mar 17 2024 10:00:00 GMT+0900", 1),
        ("Sun Mar 17 2024 10:00:00 GMT+0900 (Japan Standard Time)", 1),
        ("Sun, 17 Mar 2024 10:00:00 -0330", 13.5),
        ("Sun Mar 17 10:00:00 +0100 2024", 9),
        ("Sun Mar 17 10:00:00 EDT 2024", 14),
        ("2024-03-17 10:00:00 EDT", 14),
        ("2024-03-17 10:00:00 +0100 CET", 9),
        ("2024-03-17T10:00:00+01:00[Europe/Paris]", 9),
        ("3/17/2024 10:00 PM PDT", 29),
        ("3/17/2024 10:00 PM", 22),
        ("Mar 17, 2024 10:00:00 PM", 22),
        ("17.03.2024 10:00 UTC-5", 15),
        ("17 March 2024 10:00 UTC+05:30", 4.5),
    ],
)
def test_a_time_is_read_in_its_zone(read, cell, hours):
    assert times_of(read(log([cell]), TIMED)) == [DAY + hours * HOUR]


def test_a_zone_with_several_meanings_is_asked_about(read, refusal):
    text = log(["2024-03-17 10:00 IST"])
    assert "'2024-03-17 10:00 IST' has a time zone that could mean several" in refusal(text, TIMED)
    assert times_of(read(text, f"{TIMED}, zones: {{IST: '+05:30'}}")) == [DAY + 4.5 * HOUR]
    assert "zones.IST is 'India'" in refusal(text, f"{TIMED}, zones: {{IST: India}}")


def test_times_with_a_zones_name_are_drafted(write):
    rows = [(f"u{n % 5}", f"i{n % 7}", f"2024-03-17 10:{n:02}:00 EDT") for n in range(30)]
    reading = drafted_reading(write({"t.csv": as_csv([("user_id", "item_id", "at"), *rows])}))
    assert min(times_of(reading)) == DAY + 14 * HOUR


@pytest.mark.parametrize(("short", "year"), [(70, 1970), (69, 1969), (68, 2068), (24, 2024)])
def test_two_digits_give_one_year_however_the_month_is_written(read, short, year):
    cells = [f"17-Mar-{short}", f"17/03/{short}", f"Mar 17, {short}"]
    assert times_of(read(log(cells), TIMED)) == [datetime(year, 3, 17, tzinfo=UTC).timestamp()] * 3


def test_an_int96_time_may_be_in_the_year_9999(tmp_path):
    never = datetime(9999, 12, 31, tzinfo=UTC)
    table = pa.table({"a": ["u"], "b": ["i"], "at": pa.array([never], pa.timestamp("us"))})
    pq.write_table(table, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False)
    mapping = parse_mapping(f"tables: [{{file: t.parquet, {TIMED}}}]")
    assert times_of(read_tables(mapping, {"t.parquet": tmp_path / "t"})) == [never.timestamp()]


MOMENTS = ["2024-03-16 23:59:59", "2024-03-17 00:00:00", "2024-03-17 15:30:00", "2024-03-18 00:00:00", ""]


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ({"lte": "2024-03-17"}, [0, 1, 2]),
        ({"lt": "2024-03-17"}, [0]),
        ({"gt": "2024-03-17"}, [3]),
        ({"gte": "2024-03-17"}, [1, 2, 3]),
        ({"eq": "2024-03-17"}, [1, 2]),
        ({"ne": "2024-03-17"}, [0, 3]),
        ({"in": ["2024-03-16", "2024-03-17"]}, [0, 1, 2]),
        ({"lte": "2024-03-17T00:00:00"}, [0, 1]),
    ],
)
def test_a_bare_date_is_its_whole_day_in_a_mapping_and_in_a_search(read, condition, kept):
    keys = "type: b, id: b, links: a, attributes: [at]"
    filtered = read(log(MOMENTS), f"{keys}, where: {{at: {condition}}}")
    assert filtered.graph.nodes["b"].ids == [f"i{number}" for number in kept]
    attributes = read(log(MOMENTS), keys).graph.nodes["b"].attributes
    assert np.flatnonzero(matching(attributes, {"at": condition}, "b")).tolist() == kept


@pytest.mark.parametrize("condition", ["{lt: 1e-5}", "{lte: 1E-06}", "{lt: .00001}", "{eq: 1e-6}"])
def test_a_bound_may_have_an_exponent(read, condition):
    reading = read(log(["0.000001", "2e-5", "0.5"]), f"source: a, target: b, where: {{at: {condition}}}")
    assert reading.graph.nodes["b"].ids == ["i0"]


@pytest.mark.parametrize(
    "odd", ["inf", "-Infinity", "#VALUE!", "#DIV/0!", "#WERT!", "n/a", "TBD", "#####", float("inf")]
)
def test_one_odd_cell_is_a_gap_among_numbers(write, odd):
    prices = [odd if n == 7 else n * 1.25 for n in range(60)]
    columns = {"id": [f"s{n}" for n in range(60)], "town": [f"Town {n % 6}" for n in range(60)], "price": prices}
    text = as_csv([list(columns), *zip(*columns.values(), strict=True)])
    reading = drafted_reading(write({"shops.csv": text if isinstance(odd, str) else columns}))
    assert reading.counts[0]["features"] == {"price": "number"}
    assert reading.counts[0]["empty_features"] == {"price": 1}


@pytest.mark.parametrize("as_text", [False, True])
def test_decimal_ids_are_the_integers_of_another_table(read_all, as_text):
    ids = pa.array(map(Decimal, [0, 7, 100]), pa.decimal128(38, 10))
    shops = "id,town\n0.0000,a\n7.0000,a\n100.0000,b\n" if as_text else {"id": ids, "town": ["a", "a", "b"]}
    mapping = "tables: [{file: s, type: shop, id: id, links: town}, {file: v, source: user, target: shop}]"
    graph = read_all(mapping, {"s": shops, "v": {"user": [1, 1, 2], "shop": [0, 7, 100]}}).graph
    assert (graph.nodes["shop"].ids, sizes_of(graph)["shop"]) == (["0", "7", "100"], 3)


def test_digits_may_be_of_full_width(read):
    assert features_of(read(with_feature(["\uff11\uff12\uff0e\uff15", "3"]), FEATURED)) == [[12.5], [3]]


def test_a_value_is_the_same_however_it_was_typed(read):
    text = with_feature(["O'Neil - Sons", "O\u2019Neil \u2013 Sons", "O'Neil\xa0-  Sons."])
    reading = read(text, "type: n, id: id, links: f, features: {f: category}")
    assert (features_of(reading), reading.graph.nodes["f"].ids) == ([[1]] * 3, ["O'Neil - Sons"])


def test_an_older_encoder_keeps_the_spellings_that_it_was_fitted_on(read):
    text, keys = with_feature(["O\u2019Neil"] * 2), "type: n, id: id, links: group, features: {f: category}"
    transforms = read(text, keys).transforms
    older = replace(transforms.encoders["n"][0], version=2, vocabulary=["o\u2019neil"])
    assert features_of(read(text, keys, transforms=replace(transforms, encoders={"n": [older]}))) == [[1], [1]]


def test_a_feature_that_may_be_a_spreadsheets_dates_is_doubted(write, read):
    rows = [
        (f"p{n}", f"Brand {n % 3}", 45368 + n * n, 41000 + n * n, f"2024-03-{n + 1:02} 10:00 IST") for n in range(20)
    ]
    text = as_csv([("id", "brand", "released", "salary", "expires"), *rows])
    (comments,) = draft_mapping(write({"products.csv": text})).table_comments
    released, expires = (comment for comment in comments if comment.startswith("Unsure"))
    assert ("'time_unit: days'" in released, "'zones'" in expires) == (True, True)
    reading = read(text, "type: n, id: id, links: brand, features: {released: date}, time_unit: days")
    assert features_of(reading)[0] == [DAY / (24 * HOUR)]
