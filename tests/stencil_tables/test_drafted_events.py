"""What a draft finds of times, keys and the other columns of events."""

import pytest

from stencil_core.graph.updating import update_graph
from stencil_tables import draft_mapping, parse_mapping, read_tables
from stencil_tables.parents import without_unsent_parents
from tests.stencil_tables.helpers import as_csv, drafted_reading

MARCH = 19_783 * 86_400  # 2024-03-01
RACES = [("raceId", "name", "date"), *((n, f"Race {n}", f"2024-03-{n + 1:02}") for n in range(8))]
DRIVERS = [("driverId", "name", "dob"), *((n, f"Driver {n}", f"199{n}-01-01") for n in range(5))]
RESULTS = [
    ("resultId", "raceId", "driverId", "grid", "tyres", "token"),
    *((n, n % 8, n % 5, n % 7, "soft" if n % 3 else "hard", f"t{n % 2}") for n in range(40)),
]
SEASON = {"races.csv": as_csv(RACES), "drivers.csv": as_csv(DRIVERS), "results.csv": as_csv(RESULTS)}


def test_a_result_has_the_time_of_its_race_and_keeps_its_columns(write):
    graph = drafted_reading(write(SEASON)).graph
    (results,) = graph.events
    assert graph.nodes["race"].times.tolist() == [MARCH + n * 86_400 for n in range(8)]
    assert graph.nodes["driver"].times is None
    assert results.times.tolist() == [MARCH + n % 8 * 86_400 for n in range(40)]
    assert {name: column.kind for name, column in results.columns.items()} == {"grid": "number", "tyres": "text"}


@pytest.mark.parametrize("first_column", [0, 1], ids=["by id", "by values"])
def test_results_may_come_again_without_their_races(write, first_column):
    results = [row[first_column:] for row in RESULTS]
    files = write(SEASON | {"results.csv": as_csv(results)})
    mapping = parse_mapping(draft_mapping(files))
    first = read_tables(mapping, files)
    alone = parse_mapping({"tables": without_unsent_parents(mapping, ["results.csv"]).to_dict()["tables"][2:]})
    sent = write({"results.csv": as_csv(results[:4])})
    again = read_tables(alone, sent, transforms=first.transforms, earlier=first.graph, is_update=True)
    (table,) = update_graph(first.graph, again.as_update()).graph.events
    assert sorted(table.times) == sorted(first.graph.events[0].times)


@pytest.mark.parametrize(
    ("column", "is_time"),
    [("signed_up", True), ("created_at", True), ("date", True), ("birth_date", False), ("last_purchased", False)],
)
def test_a_name_tells_when_a_node_came_to_exist(write, column, is_time):
    rows = [("id", "shop_id", column), *((n, n % 3, f"2024-03-{n + 1:02}") for n in range(20))]
    (entry,) = draft_mapping(write({"customers.csv": as_csv(rows)}))["tables"]
    assert ("time" in entry) == is_time


def test_a_rating_does_not_take_the_date_of_its_film(write):
    films = as_csv([("film_id", "title", "date"), *RACES[1:]])
    ratings = as_csv([("user_id", "film_id", "rating"), *((n % 5, n % 8, 1 + n % 3) for n in range(40))])
    assert drafted_reading(write({"films.csv": films, "ratings.csv": ratings})).graph.relations[0].times is None


@pytest.mark.parametrize(("column", "key"), [("id", "id"), ("line_id", "line_id"), ("order_id", None)])
def test_only_a_tables_own_id_is_its_key(write, column, key):
    rows = [(column, "user_id", "item_id", "at"), *((n, n % 5, n % 7, f"2024-03-{n + 1:02}") for n in range(30))]
    assert draft_mapping(write({"order_lines.csv": as_csv(rows)}))["tables"][0].get("id") == key


def test_a_node_takes_its_time_from_a_parent(read_all):
    join = "{file: races.csv, by: raceId, take: date}"
    mapping = f"tables: [{{file: results.csv, type: result, id: resultId, links: raceId, join: {join}, time: date}}]"
    times = read_all(mapping, SEASON).graph.nodes["result"].times
    assert times.tolist() == [MARCH + n % 8 * 86_400 for n in range(40)]
