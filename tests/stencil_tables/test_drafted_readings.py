"""Columns whose names mislead, and whose values tell what they are."""

import json
import random

import pytest

from stencil_tables import draft_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, relations_of, sizes_of

RANDOM = random.Random(0)
PAIRS = RANDOM.sample([(one, other) for one in range(12) for other in range(12) if one != other], 90)


@pytest.fixture
def files(write):
    return lambda contents: write({name: as_csv(rows) for name, rows in contents.items()})


def test_a_key_that_repeats_gives_way_to_an_address_that_does_not(files):
    rows = [(f"music:track:{n}", f"Song {n}", f"Band {n % 9}", n % 12) for n in range(60)]
    given = files({"liked.csv": [("Track URI", "Track Name", "Artist Name", "Key"), *rows]})
    (entry,) = draft_mapping(given)["tables"]
    assert (entry["type"], entry["id"], entry["name"]) == ("track", "Track URI", "Track Name")
    assert entry["features"] == ["Key"]


def test_an_id_that_repeats_is_doubted(files):
    rows = [(n // 3, f"Band {n // 3 % 7}", f"Song {n // 3}", n % 5, n % 4) for n in range(60)]
    written = write_mapping(
        draft_mapping(files({"songs.csv": [("id", "band_name", "title", "length", "volume"), *rows]}))
    )
    assert "Unsure of the id 'id': the 60 rows" in written


def test_an_events_own_id_is_no_end(files):
    rows = [(f"v{one}", f"x{n * 7919}", f"t{other}") for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(files({"export.csv": [("visitor_id", "insert_id", "template_id"), *rows]})).graph
    assert relations_of(graph) == {"visitor to template": 90}


def test_two_ids_of_one_end_are_one_type(files):
    users = [("user_id", "name"), *((f"S{n}", f"Student {n}") for n in range(12))]
    rows = [(2000 + one, f"S{one}", 500 + other, 3 + n % 2) for n, (one, other) in enumerate(PAIRS)]
    given = files({"users.csv": users, "enrollments.csv": [("lms_user_id", "user_id", "course_id", "role_id"), *rows]})
    assert sizes_of(drafted_reading(given).graph) == {"user": 12, "course": 12}
    assert {"role_id": "text"} in draft_mapping(given)["tables"][1]["attributes"]


def test_two_names_of_one_link_are_one_type(files):
    rows = [(n, f"Sighting {n}", 70 + other, f"Species {other}", n % 2) for n, (_, other) in enumerate(PAIRS)]
    header = "id", "title", "taxon_id", "scientific_name", "grade_id"
    (entry,) = draft_mapping(files({"sightings.csv": [header, *rows]}))["tables"]
    assert (entry["links"], entry["features"]) == ({"taxon": "taxon_id"}, [{"grade_id": "category"}])


def test_two_roles_after_a_third_end_have_one_type(files):
    rows = [(f"T{n % 7}", 100 + one, 100 + other) for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(files({"matches.csv": [("tourney_id", "winner_id", "loser_id"), *rows]})).graph
    assert sizes_of(graph) == {"tourney": 7, "winner_or_loser": 12}


def test_a_code_with_its_meaning_is_a_link(files):
    rows = [(n, f"Visit {n}", 17 ** (2 + other % 6) + other, f"Illness {other}") for n, (_, other) in enumerate(PAIRS)]
    (entry,) = draft_mapping(files({"visits.csv": [("id", "title", "CODE", "DESCRIPTION"), *rows]}))["tables"]
    assert entry["links"] == {"visit_code": "CODE"}


def test_the_addresses_of_senders_and_recipients_are_ends(files):
    rows = [
        (f"p{one}@example.org", f"p{other}@example.org", n % 5, n * 37 % 91) for n, (one, other) in enumerate(PAIRS)
    ]
    graph = drafted_reading(files({"trace.csv": [("SenderAddress", "RecipientAddress", "Hops", "Size"), *rows]})).graph
    assert (sizes_of(graph), graph.edge_count) == ({"user": 12}, 90)


def test_noise_that_many_rows_share_is_doubted(files):
    rows = [(n, f"Book {n}", f"Author {n % 7}", f"+1 555 010 {1000 + n % 11}") for n in range(60)]
    written = write_mapping(draft_mapping(files({"books.csv": [("id", "title", "author_name", "hotline"), *rows]})))
    assert "Unsure of 'hotline' in 'books.csv': it is left out" in written


@pytest.mark.parametrize("name", ["rating_number", "Shipping"])
def test_an_amount_is_no_noise_whatever_its_name(files, name):
    rows = [(n, f"Book {n}", f"Author {n % 7}", n * n % 23) for n in range(60)]
    (entry,) = draft_mapping(files({"books.csv": [("id", "title", "author_name", name), *rows]}))["tables"]
    assert entry["features"] == [name]


def test_a_weight_that_leaves_out_many_rows_is_doubted(files):
    rows = [(one, other, max(0, n % 8 - 3)) for n, (one, other) in enumerate(PAIRS)]
    written = write_mapping(draft_mapping(files({"comments.csv": [("user_id", "post_id", "Score"), *rows]})))
    assert "Unsure of 'Score': it is 0 in 51% of the rows" in written


def test_a_number_that_another_table_repeats_is_a_key(files):
    students = [("name", "rollnumber"), *((f"Student {n}", 7 * n % 12 + 1) for n in range(12))]
    marks = [("rollnumber", "course_id"), *((one + 1, f"C{other}") for one, other in PAIRS)]
    graph = drafted_reading(files({"students.csv": students, "marks.csv": marks})).graph
    assert relations_of(graph) == {"student to course": 90}


def test_long_ids_of_its_own_table_and_a_role_are_links(files):
    users = [("id", "name"), *((n + 1, f"Writer {n}") for n in range(9))]
    rows = [(70_000 + 13 * n, f"Post {n}", 70_013 + 13 * n if n % 2 == 0 else "", 1 + n % 9) for n in range(40)]
    posts = [("Id", "Title", "AcceptedAnswerId", "post_author"), *rows]
    links = draft_mapping(files({"users.csv": users, "posts.csv": posts}))["tables"][1]["links"]
    assert links == {"accepted_answer": {"type": "post", "columns": "AcceptedAnswerId"}, "user": "post_author"}


def test_tags_in_angle_brackets_are_a_list(files):
    rows = [(n, f"Post {n}", f"<tag{n % 3}><topic{n % 4}>" if n % 5 else "<c++>") for n in range(40)]
    graph = drafted_reading(files({"posts.csv": [("Id", "Title", "Tags"), *rows]})).graph
    assert sizes_of(graph) == {"post": 40, "tag": 8}


def test_a_source_and_a_destination_are_the_ends_beside_other_ids(files):
    rows = [(f"eni-{n % 2}", f"10.0.0.{one}", f"10.0.0.{other}") for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(files({"flows.csv": [("interface-id", "srcaddr", "dstaddr"), *rows]})).graph
    assert relations_of(graph) == {"addr to addr": 90}


def test_events_that_people_attend_are_things(files):
    rows = [(f"Meetup {other}", 8400 + other, 100 + one) for one, other in PAIRS]
    graph = drafted_reading(files({"report.csv": [("Event Name", "Event ID", "Member ID"), *rows]})).graph
    assert relations_of(graph) == {"member to event": 90}


def test_a_number_is_the_key_and_records_are_a_list(write):
    rows = [
        {"files": [{"path": f"{n % 7}.py", "lines": n}], "number": 1200 + 3 * n, "title": f"Fix {n}", "size": n % 9}
        for n in range(40)
    ]
    given = write({"pulls.jsonl": "\n".join(map(json.dumps, rows))})
    assert draft_mapping(given)["tables"][0]["id"] == "number"
    assert sizes_of(drafted_reading(given).graph) == {"pull": 40, "file": 7}


def test_an_end_that_joins_nothing_is_doubted(files):
    rows = [(f"C{n % 9}", f"SA{n * 7919}") for n in range(60)]
    written = write_mapping(draft_mapping(files({"receipts.csv": [("committee_id", "transaction_id"), *rows]})))
    assert "Unsure of the type 'transaction': hardly a value" in written


def test_a_weight_with_a_vague_name_is_doubted(files):
    rows = [(f"M{one}", f"A{other}", n * 37.5 % 91 + 1) for n, (one, other) in enumerate(PAIRS)]
    written = write_mapping(draft_mapping(files({"tests.csv": [("molecule_id", "assay_id", "Standard Value"), *rows]})))
    assert "Unsure of 'Standard Value': only its name" in written


def test_tags_between_spaces_are_split(files):
    rows = [(n, f"Team {n % 7}", f"tag{one} tag{other}") for n, (one, other) in enumerate(PAIRS)]
    (entry,) = draft_mapping(files({"tickets.csv": [("Id", "Organization", "Tags"), *rows]}))["tables"]
    assert (entry["split"], entry["links"]) == ({"Tags": " "}, {"organization": "Organization"})


def work_orders(first_date, second_date):
    assets = [("asset_id", "name"), *((f"A{n}", f"Pump {n}") for n in range(12))]
    rows = [
        (n, f"A{one}", f"Hand {other}", f"Bay {n % 17}", f"2024-01-{n % 20 + 1:02}", f"2024-02-{n % 20 + 1:02}", note)
        for n, (one, other) in enumerate(PAIRS)
        for note in [f"The seal of part {n} leaks whenever the pump runs warm"]
    ]
    header = "id", "asset_id", "Reported By", "Location", first_date, second_date, "title"
    return {"assets.csv": assets, "repairs.csv": [header, *rows]}


def test_a_planned_time_is_no_beginning_and_who_did_it_is_a_link(files):
    entry = draft_mapping(files(work_orders("Reported Date", "Scheduled Start")))["tables"][1]
    assert entry["time"] == "Reported Date"
    assert entry["links"] == {"asset": "asset_id", "reported_by": "Reported By"}


def test_an_earlier_date_and_an_unlinked_column_are_doubted_in_a_joined_table(files):
    written = write_mapping(draft_mapping(files(work_orders("Noticed", "Started"))))
    assert "Unsure of the time 'Started': 'Noticed' is earlier" in written
    assert "Unsure of 'Location': rows share their values" in written


def test_a_title_that_several_ids_share_is_their_name(files):
    rows = [(f"C{one}", 700 + other, f"Role {other % 4}") for one, other in PAIRS]
    graph = drafted_reading(files({"applications.csv": [("Candidate ID", "Job ID", "Job"), *rows]})).graph
    assert sizes_of(graph) == {"candidate": 12, "job": 12}


def test_an_id_that_hardly_repeats_is_no_third_end(files):
    rows = [(f"u{one}", f"c{min(n, 80) * 7919}", f"a{other}") for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(files({"signins.csv": [("User ID", "Correlation ID", "Application ID"), *rows]})).graph
    assert relations_of(graph) == {"user to application": 90}


def test_two_tables_with_the_same_codes_are_one_type(files):
    filings = [("accession_no", "form", "firm_id"), *((f"F-{n}", n % 2, f"M{n % 7}") for n in range(30))]
    covers = [("accession_no", "pages"), *((f"F-{n}", n % 9) for n in range(30))]
    graph = drafted_reading(files({"filings.csv": filings, "covers.csv": covers})).graph
    assert sizes_of(graph) == {"filing": 30, "firm": 7}


def test_an_id_may_hold_the_names_of_another_table(files):
    posts = [("id", "name", "score"), *((f"p{n}", f"t3_p{n}", n % 5) for n in range(12))]
    votes = [("user_id", "link_id"), *((f"u{one}", f"t3_p{other}") for one, other in PAIRS)]
    graph = drafted_reading(files({"posts.csv": posts, "saved.csv": votes})).graph
    assert relations_of(graph) == {"user to post": 90}


def test_first_and_last_names_are_no_links(files):
    rows = [(f"I{n}", f"Ann{n % 9}", f"Lee{n % 11}", f"F{n % 7}") for n in range(60)]
    header = "inventor_id", "inventor_name_first", "inventor_name_last", "firm_id"
    (entry,) = draft_mapping(files({"inventors.csv": [header, *rows]}))["tables"]
    assert (entry["name"], entry["links"]) == (["inventor_name_first", "inventor_name_last"], {"firm": "firm_id"})


def test_a_count_is_no_end_though_its_table_is_named_after_it(files):
    rows = [(f"u{one}", 1 + n % 9, f"i{other}") for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(files({"impressions.csv": [("user_id", "impressions", "item_id"), *rows]})).graph
    assert relations_of(graph) == {"user to item": 90}


def test_a_size_is_no_key_and_a_destination_is_an_end(files):
    pages = [("Address", "Size (bytes)"), *((f"https://shop.example/{n}", 900 + 37 * n) for n in range(12))]
    rows = [("Hyperlink", pages[1 + one][0], *pages[1 + other], "_blank") for one, other in PAIRS]
    links = [("Type", "Source", "Destination", "Size (bytes)", "Target"), *rows]
    given = files({"pages.csv": pages, "inlinks.csv": links})
    assert relations_of(drafted_reading(given).graph) == {"page to page": 90}
    assert "predict" not in draft_mapping(given)


def test_times_that_cannot_be_read_are_doubted(files):
    rows = [(f"u{one}", f"i{other}", f"10:{n % 60:02}:00 PST 2024-03-17") for n, (one, other) in enumerate(PAIRS)]
    written = write_mapping(draft_mapping(files({"calls.csv": [("user_id", "item_id", "StartTime"), *rows]})))
    assert "Unsure of 'StartTime': it cannot be read as dates" in written


def test_a_rows_own_id_refers_to_no_table_whatever_its_type(files):
    rows = [(500 + n, ["Gift", "Pledge"][n % 2], f"D{one}", f"F{other}") for n, (one, other) in enumerate(PAIRS)]
    draft = draft_mapping(files({"gifts.csv": [("Gift ID", "Gift type", "Donor ID", "Fund ID"), *rows]}))
    assert ["where" in entry for entry in draft["tables"]] == [False]


def test_ids_between_commas_are_links_though_the_table_lacks_half(files):
    rows = [(f"user-{n:05}", f"Name {n}", f"user-{(n + 1) % 40:05}, user-{n + 900:05}") for n in range(40)]
    graph = drafted_reading(files({"users.csv": [("user_id", "name", "friends"), *rows]})).graph
    assert relations_of(graph) == {"user friends user": 80}


def test_comments_with_no_space_are_above_the_header(write):
    opening = ["#Patient\tGene\tDepth", "#STRING\tSTRING\tNUMBER", "#1\t1\t1", "patient_id\tgene_id\tdepth"]
    rows = [f"P{one}\tG{other}\t{n % 7 + 1}" for n, (one, other) in enumerate(PAIRS)]
    graph = drafted_reading(write({"calls.txt": "\n".join([*opening, *rows, ""])})).graph
    assert relations_of(graph) == {"patient to gene": 90}
