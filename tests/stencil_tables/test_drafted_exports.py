"""Small files as shops, CRMs, forms and logs export them."""

import random

import pytest

from stencil_tables import draft_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, relations_of, sizes_of

PEOPLE = [f"{first} {last}" for first in ("Ann", "Bob", "Cy", "Dee") for last in ("Ng", "Wu", "Cole")]
PAIRS = random.Random(0).sample([(one, other) for one in range(12) for other in range(12) if one != other], 70)


@pytest.fixture
def graph_of(write):
    return lambda contents: drafted_reading(write({name: as_csv(rows) for name, rows in contents.items()})).graph


@pytest.mark.parametrize(
    ("header", "ids", "node_type"),
    [
        (("Payer", "Payee"), PEOPLE, "payer_or_payee"),
        (("user_id", "friend_id"), range(12), "user"),
        (("follower_id", "followee_id"), range(12), "user"),
        (("product_id", "related_product_id"), range(12), "product"),
    ],
)
def test_two_ends_that_hold_the_same_things_have_one_type(graph_of, header, ids, node_type):
    graph = graph_of({"pairs.csv": [header, *((ids[one], ids[other]) for one, other in PAIRS)]})
    assert (sizes_of(graph), graph.edge_count) == ({node_type: 12}, 70)


def test_numbers_that_overlap_by_chance_keep_their_types(graph_of):
    assert list(graph_of({"pairs.csv": [("author_id", "paper_id"), *PAIRS]}).nodes) == ["author", "paper"]


def test_one_sides_score_is_no_weight(graph_of):
    rows = [(PEOPLE[home], PEOPLE[away], n % 3, n % 4) for n, (home, away) in enumerate(PAIRS)]
    graph = graph_of({"results.csv": [("home_team", "away_team", "home_score", "away_score"), *rows]})
    assert relations_of(graph) == {"team to team": 70}


def test_the_kind_of_an_event_is_its_relation(graph_of):
    rows = [(20240301 + n % 28, user, "view" if n % 7 else "buy", item) for n, (user, item) in enumerate(PAIRS)]
    graph = graph_of({"events.csv": [("day", "visitorid", "event", "itemid"), *rows]})
    assert relations_of(graph) == {"visitor buy item": 10, "visitor view item": 60}
    assert graph.events[0].times.min() == 1_709_251_200


def test_impressions_with_an_id_give_links_only_where_clicked(graph_of):
    rows = [(n, *pair, "web" if n % 2 else "app", int(n % 7 == 0)) for n, pair in enumerate(PAIRS)]
    graph = graph_of({"impressions.csv": [("impression_id", "user_id", "ad_id", "device", "click"), *rows]})
    assert relations_of(graph) == {"user to ad": 10}


def test_a_crms_files_are_typed_by_their_names_and_joined_by_a_companys(graph_of):
    contacts = [(100 + n, person, f"Firm {n % 4}") for n, person in enumerate(PEOPLE)]
    graph = graph_of(
        {
            "crm-exports-all-contacts.csv": [("Record ID", "Name", "Associated Company"), *contacts],
            "crm-exports-all-companies.csv": [("Record ID", "Name"), *((900 + n, f"Firm {n}") for n in range(4))],
        }
    )
    assert (sizes_of(graph), graph.edge_count) == ({"contact": 12, "company": 4}, 12)


def test_a_manager_may_be_given_by_name(graph_of):
    rows = [(n, person, PEOPLE[n // 3 - 1] if n > 2 else "") for n, person in enumerate(PEOPLE)]
    assert relations_of(graph_of({"employees.csv": [("id", "name", "manager"), *rows]})) == {
        "employee manager employee": 9
    }


def test_an_assignee_and_a_reporter_are_one_type_and_unassigned_is_nobody(graph_of):
    rows = [(n, PEOPLE[one] if n % 7 else "Unassigned", PEOPLE[other]) for n, (one, other) in enumerate(PAIRS)]
    graph = graph_of({"issues.csv": [("id", "assignee", "reporter"), *rows]})
    assert (sizes_of(graph), graph.edge_count) == ({"issue": 70, "person": 12}, 130)


@pytest.mark.parametrize(("first", "second", "count"), [("Tool {}", "Tool {}", 12), ("Town {}", "State {}", 35)])
def test_commas_part_ticked_boxes_and_not_places(graph_of, first, second, count):
    cells = [f"{first.format(one)}, {second.format(other)}" for one, other in PAIRS[:35]] * 2
    assert len(graph_of({"answers.csv": [("id", "choice"), *enumerate(cells)]}).nodes["choice"]) == count


DOUBTS = {
    "Unsure of 'status'": [
        ("user_id", "item_id", "status"),
        *((*pair, "paid" if n % 5 else "cancelled") for n, pair in enumerate(PAIRS)),
    ],
    "Unsure of 'return'": [
        ("user_id", "item_id", "type", "quantity"),
        *((*pair, "sale" if n % 5 else "return", 1 + n % 3) for n, pair in enumerate(PAIRS)),
    ],
    "Unsure of 'Kunde'": [("id", "Kunde", "Preis"), *((n, 10_001 + one, n / 4) for n, (one, _) in enumerate(PAIRS))],
    "Unsure: no column links": [("name", "tea", "jam"), *((name, n % 5, n % 3) for n, name in enumerate(PEOPLE))],
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_what_the_values_cannot_settle_is_asked_about(write, doubt):
    assert doubt in write_mapping(draft_mapping(write({"t.csv": as_csv(DOUBTS[doubt])})))


@pytest.mark.parametrize(
    ("header", "node_type"),
    [(("a", "b"), "node"), (("u", "v"), "node"), (("id1", "id2"), "node"), (("Protein A", "Protein B"), "protein")],
)
@pytest.mark.parametrize("pairs", [PAIRS, [(n, n + 1) for n in range(11)]], ids=["dense", "chain"])
def test_twin_columns_are_pairs_of_one_type(graph_of, header, node_type, pairs):
    graph = graph_of({"pairs.csv": [header, *pairs]})
    assert (sizes_of(graph), graph.edge_count) == ({node_type: 12}, len(pairs))


def test_flows_have_their_month_as_a_time_and_their_value_as_a_weight(graph_of):
    rows = [
        (202401 + n % 7, PEOPLE[one], PEOPLE[other], f"C{n % 3}", f"M{n % 4}", n + 0.5)
        for n, (one, other) in enumerate(PAIRS)
    ]
    graph = graph_of({"flows.csv": [("month", "origin", "dest", "carrier", "mode", "value_usd"), *rows]})
    assert sizes_of(graph) == {"origin_or_dest": 12}
    assert graph.events[0].times.min() == 1_704_067_200
    assert graph.relations[0].matrix.max() == 69.5


def test_a_films_year_is_not_when_it_was_rated(write):
    rows = [("user_id", "film_id", "year"), *((user, film, 1990 + film) for user, film in PAIRS)]
    assert "time" not in draft_mapping(write({"views.csv": as_csv(rows)}))["tables"][0]


def test_a_name_beside_its_id_makes_no_second_node(graph_of):
    rows = [(n, 500 + one, PEOPLE[one], other + 0.5) for n, (one, other) in enumerate(PAIRS)]
    graph = graph_of({"tickets.csv": [("id", "agent.id", "agent.name", "hours"), *rows]})
    assert sizes_of(graph) == {"ticket": 70, "agent": 12}


def test_a_flag_is_no_link_and_a_barcode_no_feature(write):
    rows = [(n, f"S{n % 4}", ("TRUE", "FALSE")[n % 3 > 0], 3999900100 + 7 * n) for n in range(60)]
    (entry,) = draft_mapping(write({"trees.csv": as_csv([("id", "site", "alive", "barcode"), *rows])}))["tables"]
    assert (list(entry["links"]), entry["features"]) == (["site"], ["alive"])


def test_a_trip_with_an_id_starts_and_ends_at_one_type(graph_of):
    rows = [(f"r{n}", f"2024-03-{1 + n % 28:02}", f"S{one}", f"S{other}") for n, (one, other) in enumerate(PAIRS)]
    graph = graph_of({"tripdata.csv": [("ride_id", "started_at", "start_station_id", "end_station_id"), *rows]})
    assert relations_of(graph) == {"station to station": 70}


@pytest.mark.parametrize("nobody", ["000000000000000AAA", "0", "unknown"])
def test_a_placeholder_does_not_hide_that_a_parent_is_of_the_same_table(graph_of, nobody):
    rows = [(f"a{n}", f"a{n % 3}" if n > 9 else nobody) for n in range(30)]
    graph = graph_of({"accounts.csv": [("Id", "ParentId"), *rows]})
    assert relations_of(graph) == {"account parent account": 20}


@pytest.mark.parametrize("width", [6, 18])
def test_long_numbers_refer_to_a_table_under_any_name(graph_of, width):
    ids = [f"{100200 + 3 * n:0{width}}" for n in range(12)]
    rows = [(ids[one], ids[other], n % 7, 20240301 + n % 28) for n, (one, other) in enumerate(PAIRS)]
    graph = graph_of(
        {
            "parts.csv": [("MATNR", "MTART"), *((one, f"T{n % 2}") for n, one in enumerate(ids))],
            "bom.csv": [("MATNR", "IDNRK", "MENGE", "DATUV"), *rows],
        }
    )
    assert relations_of(graph) == {"part to part": 70}


def test_a_row_with_a_title_is_a_thing_and_its_authors_are_linked_once(graph_of):
    header = "Authors", "Author(s) ID", "Title", "Source title"
    rows = [(f"{PEOPLE[a]}; {PEOPLE[b]}", f"{a}; {b}", f"Work {n}", f"J{n % 3}") for n, (a, b) in enumerate(PAIRS)]
    sizes = sizes_of(graph_of({"scopus.csv": [header, *rows]}))
    assert (sizes["scopus"], sizes["author"]) == (70, 12)


def test_a_flat_export_names_and_groups_its_products(graph_of):
    rows = [(user, item, f"Thing {item}", f"B{item % 3}", f"2024-03-{1 + user:02}") for user, item in PAIRS]
    graph = graph_of({"sales.csv": [("customer_id", "product_id", "product_name", "brand", "date"), *rows]})
    products = graph.nodes["product"]
    assert products.names == [f"Thing {item}" for item in products.ids]
    assert relations_of(graph) == {"customer to product": 70, "product to brand": 12}
    assert all(relation.matrix.max() == 1 for relation in graph.relations)
    assert "brand" not in graph.events[0].columns


def test_a_word_for_a_gap_leaves_marks_as_numbers(write):
    rows = [(n, f"S{n % 4}", n + 0.5 if n % 8 else "absent") for n in range(60)]
    (entry,) = draft_mapping(write({"grades.csv": as_csv([("id", "section", "essay"), *rows])}))["tables"]
    assert (entry["features"], entry["missing_in"]) == (["essay"], {"essay": ["absent"]})


def test_a_date_that_may_be_the_rows_time_is_pointed_out(write):
    rows = [(n, f"p{pet}", f"2024-03-{1 + day:02}") for n, (pet, day) in enumerate(PAIRS)]
    files = {
        "pets.csv": as_csv([("id", "name"), *((f"p{n}", name) for n, name in enumerate(PEOPLE))]),
        "checkups.csv": as_csv([("id", "pet_id", "quando"), *rows]),
    }
    assert "add time: quando" in write_mapping(draft_mapping(write(files)))


def test_a_surveys_rows_join_it_to_what_was_seen(graph_of):
    rows = [(f"S{one}", PEOPLE[other], f"L{one % 4}", f"Park {one % 4}") for one, other in PAIRS]
    graph = graph_of({"birds.csv": [("survey_id", "species", "site_id", "site"), *rows]})
    assert sizes_of(graph) == {"survey": 12, "species": 12, "site": 4}


def test_an_id_that_every_row_has_is_no_end(graph_of):
    rows = [(7, "eth0", f"host-{one}", f"host-{other}") for one, other in PAIRS]
    graph = graph_of({"flows.csv": [("account_id", "interface_id", "srchost", "dsthost"), *rows]})
    assert relations_of(graph) == {"host to host": 70}


def test_an_issue_links_to_its_people_and_to_its_parents_second_id(graph_of):
    header = "Issue key", "Issue id", "Assignee", "Reporter", "Parent"
    rows = [
        (f"W-{n}", 10200 + n, PEOPLE[a], PEOPLE[b], 10200 + n % 4 if n > 9 else "") for n, (a, b) in enumerate(PAIRS)
    ]
    graph = graph_of({"tracker.csv": [header, *rows]})
    assert sizes_of(graph) == {"issue": 70, "person": 12}
    assert relations_of(graph)["issue parent issue"] == 60


def test_two_roles_are_known_by_their_codes(graph_of):
    header = "refYear", "reporterCode", "reporterDesc", "partnerCode", "partnerDesc", "primaryValue"
    rows = [(2021 + n % 2, a, f"Land{a}", b, f"Land{b}", n + 0.5) for n, (a, b) in enumerate(PAIRS)]
    graph = graph_of({"trade.csv": [header, *rows]})
    assert (sizes_of(graph), graph.edge_count) == ({"reporter_or_partner": 12}, 70)
    assert graph.events[0].times.min() == 1_609_459_200


def test_a_users_full_name_names_a_user(graph_of):
    rows = [(f"2024-03-{1 + n % 28:02}", PEOPLE[a], f"Quiz{b}", "web") for n, (a, b) in enumerate(PAIRS)]
    graph = graph_of({"logs.csv": [("Time", "User full name", "Context", "Origin"), *rows]})
    assert relations_of(graph) == {"user to context": 70}


def test_a_handful_of_ids_is_no_third_party_of_an_event(write):
    rows = [(1 + n % 4, 100 + one, 200 + other, f"2024-03-{1 + n % 28:02}") for n, (one, other) in enumerate(PAIRS)]
    drafted = draft_mapping(write({"rides.csv": as_csv([("rate_id", "driver_id", "zone_id", "date"), *rows])}))
    (entry,) = drafted["tables"]
    assert (entry["source"], entry["target"], entry["attributes"]) == ("driver_id", "zone_id", [{"rate_id": "text"}])


def test_an_end_with_a_handful_of_ids_is_doubted(write):
    rows = [(1 + n % 4, 100 + one, f"2024-03-{1 + n % 28:02}") for n, (one, _) in enumerate(PAIRS)]
    drafted = draft_mapping(write({"rides.csv": as_csv([("rate_id", "driver_id", "date"), *rows])}))
    assert "Unsure of the type 'rate'" in write_mapping(drafted)


def test_a_link_by_an_id_with_a_handful_of_values_is_doubted(write):
    rows = [("id", "name", "direction_id"), *((n, f"Line {n}", n % 2) for n in range(40))]
    assert "Unsure of the type 'direction'" in write_mapping(draft_mapping(write({"lines.csv": as_csv(rows)})))


def test_a_name_that_no_two_rows_share_is_no_link(write):
    rows = [(n, f"u{n}", f"Person{n}", f"team {n % 7}") for n in range(40)]
    (entry,) = draft_mapping(write({"users.csv": as_csv([("id", "name", "real_name", "team_name"), *rows])}))["tables"]
    assert list(entry["links"]) == ["team"]


def test_a_key_may_leave_out_its_tables_prefix(graph_of):
    posts = [("id", "title"), *((n, f"Post {n}") for n in range(12))]
    notes = [("id", "title", "post_id"), *((100 + n, f"Note {n}", n % 12) for n in range(40))]
    assert sizes_of(graph_of({"wp_posts.csv": posts, "wp_notes.csv": notes})) == {"wp_post": 12, "wp_note": 40}


def test_a_second_header_is_doubted(write):
    rows = [("before", "after", "lag"), ("Predecessor", "Successor", "Lag in days")]
    rows += [(PEOPLE[one], PEOPLE[other], one + other) for one, other in PAIRS]
    assert "Unsure of the first row" in write_mapping(draft_mapping(write({"steps.csv": as_csv(rows)})))


def test_a_table_of_classes_with_no_label_lists_things(graph_of):
    classes = [("id", "title"), *((n, f"Yoga {n}") for n in range(12))]
    bookings = [("member_id", "class_id"), *PAIRS]
    assert sizes_of(graph_of({"classes.csv": classes, "bookings.csv": bookings})) == {"class": 12, "member": 12}
