import pytest

from stencil_tables import parse_mapping
from stencil_tables.drafting.rivals import doubts_about_readings
from stencil_tables.drafting.tables import profile_tables
from stencil_tables.sources.objects import located

NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
COLUMNS = {
    "ticket": [f"T-{n}" for n in range(60)],
    "opener": [NAMES[n % 8] for n in range(60)],
    "closer": [NAMES[n // 3 % 8] for n in range(60)],
    "badge": [f"B{n % 8}" for n in range(60)],
    "site": [f"site {n % 7}" for n in range(60)],
    "day": [f"2024-03-{1 + n % 28:02}" for n in range(60)],
    "floor": [n % 9 for n in range(60)],
    "desk": [n % 11 for n in range(60)],
    "row_id": list(range(60)),
    "cause_id": [n // 7 * 5 for n in range(60)],
    "watchers": [f'"T-{n // 2}, T-{n * 7 % 60}"' for n in range(60)],
    "lines": [n * 37 % 61 for n in range(60)],
    "story": [f"The printer on desk number {n} would not print this morning at all" for n in range(60)],
}


@pytest.fixture
def doubts(write):
    def of(columns, **entry):
        rows = [columns, *zip(*(COLUMNS[name] for name in columns), strict=True)]
        files = write({"t.csv": "\n".join(",".join(map(str, row)) for row in rows)})
        with located(files) as places:
            tables, _ = profile_tables(places, None, {})
        return list(doubts_about_readings(parse_mapping({"tables": [{"file": "t.csv", **entry}]}), tables))

    return of


def test_two_types_with_the_same_values_may_be_one(doubts):
    (doubt,) = doubts(["opener", "closer"], source="opener", target="closer")
    assert "100% of its values are also in 'closer'" in doubt


def test_a_feature_with_a_links_values_may_be_a_link(doubts):
    found = doubts(["ticket", "opener", "closer"], type="ticket", id="ticket", links={"person": "opener"})
    assert "Unsure of 'closer': it is no link" in found[0]
    assert "link it to the type 'person'" in found[0]


def test_two_types_that_go_together_may_be_one(doubts):
    links = {"person": "opener", "badge": "badge"}
    (doubt,) = doubts(["ticket", "opener", "badge"], type="ticket", id="ticket", links=links)
    assert "name one thing twice" in doubt


def test_dated_rows_with_no_name_may_be_events(doubts):
    links = {"person": "opener", "site": "site"}
    (doubt,) = doubts(["ticket", "opener", "site", "day"], type="ticket", id="ticket", links=links)
    assert "an event that joins two of 'opener', 'site'" in doubt


def test_events_may_join_other_columns_or_be_things(doubts):
    rival, text = doubts(["opener", "desk", "site", "story"], source="opener", target="desk")
    assert "'site' may name things too" in rival
    assert "a text of its own in 'story'" in text


def test_a_table_that_is_all_explained_has_no_doubt(doubts):
    assert not doubts(["opener", "site", "badge", "day", "floor"], source="opener", target="site", time="day")
    assert not doubts(["floor", "desk"], source="floor", target="desk")


def test_an_id_with_no_table_may_name_the_tables_own_rows(doubts):
    (doubt,) = doubts(["row_id", "opener", "cause_id"], source="opener", target="cause_id")
    assert "'cause_id': its values are all in 'row_id'" in doubt


def test_a_text_may_list_ids(doubts):
    (doubt,) = doubts(["ticket", "watchers"], type="ticket", id="ticket")
    assert "it lists values of 'ticket'" in doubt


def test_an_id_may_be_an_amount(doubts):
    (doubt,) = doubts(["lines", "opener"], type="change", id="lines", links={"person": "opener"})
    assert "Unsure of the id 'lines'" in doubt


def test_a_wide_table_that_joins_no_other_is_a_guess(doubts):
    columns = ["opener", "site", "badge", "day", "floor", "desk", "lines", "row_id"]
    (doubt,) = doubts(columns, source="opener", target="site")
    assert "only 'opener', 'site' name nodes" in doubt
