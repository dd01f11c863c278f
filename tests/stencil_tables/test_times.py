import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from stencil_core.graph.times import seconds_of
from stencil_tables import TableError, parse_mapping, read_tables
from stencil_tables.cells.times import read_times
from stencil_tables.columns import TEXT, Column

DAY = datetime(2024, 3, 17, tzinfo=UTC).timestamp()


def read(path):
    mapping = parse_mapping({"tables": [{"file": path.name, "source": "user", "target": "item", "time": "at"}]})
    return read_tables(mapping, {path.name: path}).graph


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-17", "2024-03-16", "2024-03-17 00:01"),
        ("1710633600", "5", "1710633660.0"),
        ("2024/03/17", "2024/3/1", "2024/03/17 0:01"),
    ],
)
def test_a_repeated_edge_has_its_latest_time(tmp_path, cells):
    (path := tmp_path / "log.csv").write_text("user,item,at\na,x,{}\na,x,{}\na,y,{}\nb,y,\n".format(*cells))
    graph = read(path)
    assert graph.relations[0].times.tolist() == pytest.approx([DAY, DAY + 60, float("nan")], abs=0, nan_ok=True)
    assert "1 row with no time will count as the oldest (at row 5)" in graph.warnings[0]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_parquets_timestamps_are_read(tmp_path, zone):
    at = pd.to_datetime([DAY], unit="s", utc=True).tz_convert(zone)
    pd.DataFrame({"user": ["a"], "item": ["x"], "at": at}).to_parquet(path := tmp_path / "log.parquet")
    assert read(path).relations[0].times.tolist() == [DAY]


@pytest.mark.parametrize("cells", [("17.03.2024", "01.03.2024 00:00"), ("3/17/2024", "3/1/2024 12:00 AM")])
def test_a_column_shows_whether_day_or_month_comes_first(tmp_path, cells):
    (path := tmp_path / "log.csv").write_text("user,item,at\na,x,{}\na,y,{}\n".format(*cells))
    assert read(path).relations[0].times.tolist() == [DAY, DAY - 16 * 86400]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("2024-03-17", "soon"), "row 3.*'soon' is not a time"),
        (("01/02/2024", "03/04/2024"), "row 2.*day or the month"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_row(tmp_path, cells, message):
    (path := tmp_path / "log.csv").write_text("user,item,at\na,x,{}\na,y,{}\n".format(*cells))
    with pytest.raises(TableError, match=message):
        read(path)


@pytest.mark.parametrize("zones", [[""], ["Z", "+00:00", "-03:30"]])
def test_a_column_of_iso_times_is_read_just_as_each_is_alone(zones):
    """Stored events are known by hashes of their times, so the fast path may not differ by a bit."""
    chance = random.Random(0)
    start = datetime.fromisoformat("1800-01-01")
    moments = (start + timedelta(microseconds=chance.randrange(12 * 10**15)) for _ in range(500))
    texts = [moment.isoformat(chance.choice("T "), "microseconds")[: chance.choice([19, 22, 26])] for moment in moments]
    texts = [text + chance.choice(zones) for text in texts]

    def times_of(cells):
        return read_times(Column("t", "at", pa.array(cells, TEXT), np.arange(len(cells))))

    np.testing.assert_array_equal(times_of([*texts, None]), list(map(seconds_of, [*texts, None])))
    with pytest.raises(TableError, match=r"row 500.* is not a time"):
        times_of([*texts, f"2023-02-29 00:00:00{zones[0]}"])
