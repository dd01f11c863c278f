import io
from datetime import date

import openpyxl
import pytest

from stencil_tables import TableError, draft_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, content_of, drafted_reading, features_of

PEOPLE = [
    ("user_id", "name", "joined", "height"),
    *((n, f"Name {n}", date(2024, 1, n), 1.125 * n) for n in range(1, 21)),
]
VISITS = [("user_id", "place_id"), *((1 + n % 20, f"00{n % 7}") for n in range(60))]


def workbook(sheets, hidden=()):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_people_lay_it_out(rows):
    shifted = [(None, *row) for row in rows]
    return [("Export of March",), (), (None, "All regions"), *shifted[:5], (), *shifted[5:], (), ()]


@pytest.mark.parametrize("lay_out", [list, as_people_lay_it_out])
def test_sheets_give_what_their_csvs_give(write, lay_out):
    expected = content_of(drafted_reading(write({"users.csv": as_csv(PEOPLE), "visits.csv": as_csv(VISITS)})))
    sheets = {"Users": lay_out(PEOPLE), "Visits": lay_out(VISITS), "Old": VISITS, "Read me": [("Ask Ann",), ("first",)]}
    files = write({"book.xlsx": workbook(sheets, hidden=["Old"])})
    assert content_of(reading := drafted_reading(files)) == expected
    assert reading.counts[0]["features"] == {"joined": "date", "height": "number"}
    assert "'Sheet' is left out, since it is empty" in write_mapping(draft_mapping(files))


def test_an_error_names_the_sheet_and_its_row(refusal):
    content = workbook({"Plays": [("Title",), (), ("a", "b", "w"), (1, 2, "two\nlines"), (1, 3, 4)]})
    found = refusal(content, "table: plays, source: a, target: b, weight: w", file="t.xlsx")
    assert "t.xlsx: plays', row 4, column 'w'" in found
    assert "Did you mean 'Plays'" in refusal(content, "table: Play, source: a, target: b", file="t.xlsx")


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: data[:900] + bytes(3000) + data[3900:]])
def test_a_damaged_workbook_is_named(write, damage):
    with pytest.raises(TableError, match=r"'t\.xlsx' cannot be read as a workbook"):
        draft_mapping(write({"t.xlsx": damage(workbook({"Visits": VISITS}))}))


def test_a_small_workbook_cannot_fill_the_disk(refusal, monkeypatch):
    monkeypatch.setattr("stencil_tables.sources.workbook._ALWAYS_ALLOWED", 0)
    content = workbook({"Wide": [*VISITS, *VISITS, [None] * 16_000 + ["stray"]]})
    assert "fills over 20 times its size" in refusal(content, "table: Wide, source: a, target: b", file="t.xlsx")


def test_totals_notes_merged_cells_and_a_sheet_a_month(write):
    book = openpyxl.Workbook()
    users = [(n, f"Name {n}", {1: "North", 11: "South"}.get(n), n / 8) for n in range(1, 21)]
    sheets = {
        "Users": [("user_id", "name", "region", "height"), *users, ("Total", None, None, 26.25), (), ("* in metres",)],
        "Visits Jan": VISITS[:31],
        "Visits Feb": [VISITS[0], *VISITS[31:], (), ("Ask Ann first",)],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for area in "C2:C11", "C12:C21":
        book["Users"].merge_cells(area)
    book.save(file := io.BytesIO())
    reading = drafted_reading(write({"book.xlsx": file.getvalue()}))
    clean = [sheets["Users"][0], *((n, name, "North" if n < 11 else "South", height) for n, name, _, height in users)]
    assert content_of(reading) == content_of(
        drafted_reading(write({"users.csv": as_csv(clean), "visits.csv": as_csv(VISITS)}))
    )
    assert [one.get("rows_below_table") for one in reading.counts] == [2, None, 1]


def test_a_number_that_was_typed_as_text_may_have_a_thousands_point(read, refusal):
    content = workbook({"T": [("id", "group", "typed", "true"), (1, "g", "1.841", 1.125), (2, "g", 7, 2.125)]})
    keys = "table: T, type: n, id: id, links: group, features: "
    assert "'1.841' could have a decimal mark or a thousands mark" in refusal(content, keys + "typed", file="t.xlsx")
    assert features_of(read(content, keys + "'true'", file="t.xlsx")) == [[1.125], [2.125]]
