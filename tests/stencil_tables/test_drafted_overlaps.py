"""Links that the values show, where the columns' names say nothing or mislead."""

import random

import pytest

from stencil_tables import draft_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, relations_of, sizes_of

PEOPLE = [f"{first} {last}" for first in ("Ann", "Bob", "Cy", "Dee") for last in ("Ng", "Wu", "Cole")]
PAIRS = random.Random(0).sample([(one, other) for one in range(12) for other in range(12) if one != other], 90)
ROWS = [(n, one, other, f"2024-03-{1 + n % 28:02}") for n, (one, other) in enumerate(PAIRS)]


@pytest.fixture
def files(write):
    return lambda **tables: write({f"{name}.csv": as_csv(rows) for name, rows in tables.items()})


def test_rows_may_name_a_table_by_its_names(files):
    servers = [("sys_id", "name"), *((f"{n:032x}", f"srv-{n}") for n in range(12))]
    needs = [("parent", "child"), *((f"srv-{one}", f"srv-{other}") for one, other in PAIRS)]
    assert sizes_of(drafted_reading(files(servers=servers, needs=needs)).graph) == {"server": 12}


def test_a_name_beside_its_id_is_no_second_end(files):
    campaigns = [("Campaign ID", "Campaign Name"), *((f"01HX{n}A", f"Spring {n}") for n in range(12))]
    clicks = [("user_id", "Campaign Name", "$message"), *((a, f"Spring {b}", f"01HX{b}A") for a, b in PAIRS)]
    graph = drafted_reading(files(campaigns=campaigns, clicks=clicks)).graph
    assert (sizes_of(graph), graph.edge_count) == ({"campaign": 12, "user": 12}, 90)


def test_a_name_that_no_value_bears_out_is_no_link(files):
    ratings = [("id", "name"), *((f"R{n}", f"Scale {n}") for n in range(12))]
    films = [("id", "title", "rating", "scale"), *((n, f"Film {n}", one / 2, f"R{other}") for n, one, other, _ in ROWS)]
    entry = draft_mapping(files(ratings=ratings, films=films))["tables"][1]
    assert (entry["links"], entry["features"]) == ({"rating": "scale"}, ["rating"])


def test_a_table_that_others_refer_to_lists_things(files):
    stays = [("subject_id", "hadm_id", "provider_id", "ward"), *((a, 500 + n, b, n % 2) for n, a, b, _ in ROWS)]
    findings = [("hadm_id", "icd_id"), *((500 + n // 2, f"I{other}") for n, _, other, _ in ROWS)]
    graph = drafted_reading(files(admissions=stays, findings=findings)).graph
    assert sizes_of(graph) == {"hadm": 90, "subject": 12, "provider": 12, "icd": 12}


def test_a_column_may_name_the_rows_of_its_own_table(files):
    rows = [(f"t{n // 9}a", f"s{n}b", f"s{n // 3 * 3}b" if n % 3 else "", day) for n, _, _, day in ROWS]
    graph = drafted_reading(files(traces=[("TraceId", "SpanId", "ParentSpanId", "Timestamp"), *rows])).graph
    assert relations_of(graph) == {"span parent_span span": 60, "span to trace": 90}


def test_files_that_all_call_their_key_alike_are_named_after_themselves(files):
    users = [("refId", "name", "age"), *((f"u{n}", person, n % 3) for n, person in enumerate(PEOPLE))]
    rooms = [("refId", "title", "floor"), *((f"r{n}", f"Room {n}", n % 3) for n in range(12))]
    keys = [("userRefId", "roomRefId"), *((f"u{one}", f"r{other}") for one, other in PAIRS)]
    assert sizes_of(drafted_reading(files(users=users, rooms=rooms, keys=keys)).graph) == {"user": 12, "room": 12}


def test_columns_of_several_tables_that_hold_the_same_people_are_one_type(files):
    matches = [("id", "title", "best"), *((n, f"Match {n}", PEOPLE[one]) for n, one, _, _ in ROWS)]
    balls = [("match_id", "batter", "bowler"), *((n // 3, PEOPLE[a], PEOPLE[b]) for n, a, b, _ in ROWS)]
    assert sizes_of(drafted_reading(files(matches=matches, balls=balls)).graph) == {"match": 90, "person": 12}


def test_two_tables_with_the_same_categories_are_not_joined_by_them(files):
    users = [("id", "name", "city"), *((n, f"User {n}", f"Town{one}") for n, one, _, _ in ROWS)]
    shops = [("id", "name", "city", "user_id"), *((n, f"Shop {n}", f"Town{b}", a) for n, a, b, _ in ROWS)]
    assert sizes_of(drafted_reading(files(users=users, shops=shops)).graph) == {"user": 90, "shop": 90}


def test_rows_with_no_id_join_the_things_that_they_name(files):
    rows = [(day, f"https://example.org/{a}", f"query{b}", n % 7, n % 5) for n, a, b, day in ROWS]
    graph = drafted_reading(files(search=[("date", "url", "query", "impressions", "clicks"), *rows])).graph
    assert (sizes_of(graph), graph.edge_count) == ({"url": 12, "query": 12}, 90)


@pytest.mark.parametrize(
    ("name", "value", "is_link"),
    [
        ("Deal owner", lambda n: PEOPLE[n], True),
        ("Approver", lambda n: f"p{n}@example.org", True),
        ("License #", lambda n: 204_517 + 131 * n, True),
        ("City", lambda n: f"Town{n}", False),
        ("Stage", lambda n: f"Step{n}", False),
    ],
)
def test_a_dozen_values_are_a_link_if_they_name_things(files, name, value, is_link):
    rows = [(n, f"Deal {n}", 300 + n % 13, value(n % 12)) for n in range(200)]
    (entry,) = draft_mapping(files(deals=[("id", "title", "company_id", name), *rows]))["tables"]
    assert (name in entry["links"].values(), name in entry.get("features", ())) == (is_link, not is_link)


def test_an_amount_with_a_unit_is_no_link(files):
    rows = [(n, f"Film {n}", 300 + n % 9, f"{60 + n % 70} min") for n in range(300)]
    (entry,) = draft_mapping(files(films=[("id", "title", "studio_id", "length"), *rows]))["tables"]
    assert entry["links"] == {"studio": "studio_id"}


def test_a_cast_is_a_list_and_a_pages_title_is_not(files):
    rows = [(n, f"Film {n} | Acme", ", ".join(PEOPLE[a : a + 1 + b % 3])) for n, a, b, _ in ROWS[:14]]
    (entry,) = draft_mapping(files(films=[("id", "title", "cast"), *rows]))["tables"]
    assert (entry["name"], entry["split"]) == ("title", {"cast": ","})


def test_one_column_may_hold_both_names(files):
    rows = [(n, f"Ng{n}, Ann", n // 9) for n in range(90)]
    (entry,) = draft_mapping(files(staff=[("id", "Last name, First name", "team_id"), *rows]))["tables"]
    assert entry["name"] == "Last name, First name"


def test_a_time_that_goes_with_its_order_is_still_the_time(files):
    rows = [(n // 3, other, f"2024-03-{1 + n // 3:02} 10:00") for n, _, other, _ in ROWS]
    (entry,) = draft_mapping(files(lines=[("order_id", "product_id", "date_created"), *rows]))["tables"]
    assert entry["time"] == "date_created"


def test_ids_of_ten_digits_are_no_times(files):
    rows = [(1_003_000_126 + 83_000_017 * one, f"Drug{other}", n % 7, n % 5) for n, one, other, _ in ROWS]
    (entry,) = draft_mapping(files(claims=[("NPI", "Drug", "Fills", "Days"), *rows]))["tables"]
    assert (entry["source"], entry["target"], entry.get("time")) == ("NPI", "Drug", None)


def test_a_relation_for_each_of_many_values_is_doubted(files):
    rows = [(one, other, f"Yoga {n % 9}") for n, one, other, _ in ROWS]
    written = write_mapping(draft_mapping(files(visits=[("client_id", "staff_id", "Type"), *rows])))
    assert "Unsure of 'Type': each of its 9 values is a relation" in written


def test_an_end_that_is_mostly_empty_is_doubted(files):
    rows = [(one, "" if n % 3 else other) for n, one, other, _ in ROWS]
    written = write_mapping(draft_mapping(files(logs=[("user_id", "item_id"), *rows])))
    assert "Unsure of 'item_id': it is so often empty that only 33% of the rows" in written


def test_a_rare_separator_is_proposed(write):
    given = write({"drugs.txt": "id$name$route\n" + "".join(f"{n}$Drug{n}$oral\n" for n in range(20))})
    assert "If '$' divides it, set 'separator'" in write_mapping(draft_mapping(given))


def test_an_id_that_repeats_gives_way_to_one_that_does_not(files):
    rows = [(f"c{n}", f"Card {n}", f"l{n % 6}", PEOPLE[one]) for n, one, _, _ in ROWS]
    (entry,) = draft_mapping(files(board=[("Card ID", "Card Name", "List ID", "Members"), *rows]))["tables"]
    assert entry["id"] == "Card ID"


def test_a_code_is_a_better_id_than_a_title_and_its_variant_is_no_link(files):
    rows = [(f"tt{n:07}", f"Film {n}", f"Film {n}" if n % 19 else f"Le film {n}", PEOPLE[a]) for n, a, _, _ in ROWS]
    (entry,) = draft_mapping(files(seen=[("Const", "Title", "Original Title", "Director"), *rows]))["tables"]
    assert (entry["id"], entry["links"]) == ("Const", {"director": "Director"})


def test_of_two_names_for_an_end_the_one_without_gaps_is_kept(files):
    rows = [(PEOPLE[one], f"SKU-{other}" if other > 2 else "", 7000 + other, day) for _, one, other, day in ROWS]
    graph = drafted_reading(files(sold=[("Buyer", "SKU", "Listing ID", "Sale Date"), *rows])).graph
    assert relations_of(graph) == {"buyer to listing": 90}


def test_whom_an_order_is_shipped_to_is_not_its_buyer(files):
    rows = [(f"buyer{one}", PEOPLE[one], 7000 + other, day) for _, one, other, day in ROWS]
    graph = drafted_reading(files(sold=[("Buyer Username", "Ship To Name", "Item Number", "Date"), *rows])).graph
    assert relations_of(graph) == {"buyer to item": 90}


def test_a_column_with_a_references_values_has_its_type(files):
    others = [f"Pupil Number{n}" for n in range(24)]
    first, second = [*PEOPLE, *others[:8]], [*PEOPLE[:7], *others[:9]]
    rows = [(PEOPLE[n] if n < 12 else f"Guest {n}", first[(n + 5) % 20], second[(n + 3) % 16]) for n in range(60)]
    graph = drafted_reading(files(pupils=[("name", "first", "second"), *rows])).graph
    assert list(sizes_of(graph)) == ["pupil"]


def test_a_longitude_with_its_sign_is_no_phone_number(files):
    rows = [(n, f"Site {n}", 300 + one, f"+151.{10_007 + 13 * n}") for n, one, _, _ in ROWS]
    (entry,) = draft_mapping(files(sites=[("id", "title", "river_id", "Longitude"), *rows]))["tables"]
    assert entry["features"] == ["Longitude"]
