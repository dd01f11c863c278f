"""Rows around and among a table's own."""

import csv

import pytest

from stencil_tables import TableError, draft_mapping
from tests.stencil_tables.helpers import as_csv, content_of, drafted_reading, edges_of

HEADER = ("id", "name", "town", "rent", "area")
SHOPS = [(f"s{n}", f"Shop {n}", f"Town {'ABCDEF'[n % 6]}", 100 + 7 * n, 20.5 + n) for n in range(30)]
RENT, AREA = (sum(shop[at] for shop in SHOPS) for at in (3, 4))
CLEAN = as_csv([HEADER, *SHOPS])
NUMBERED = [(number, *shop) for number, shop in enumerate(SHOPS, 1)]
SAVED = {
    "header at row 17": (as_csv([HEADER, *SHOPS[:15], HEADER, *SHOPS[15:]]), "repeated_headers"),
    "two files with marks": (
        "".join("\ufeff" + as_csv([HEADER, *part]) for part in (SHOPS[:9], SHOPS[9:])),
        "repeated_headers",
    ),
    "header again in capitals": (as_csv([HEADER, *SHOPS[:9], map(str.upper, HEADER), *SHOPS[9:]]), "repeated_headers"),
    "types": (as_csv([HEADER, ("string", "text", "text", "int", "float"), *SHOPS]), "rows_of_units"),
    "units with a label": (as_csv([HEADER, ("Unit", "", "", "€/month", "sqm"), *SHOPS]), "rows_of_units"),
    "subtotal": (as_csv([HEADER, *SHOPS[:9], ("Subtotal", "", "", 1152, ""), *SHOPS[9:]]), "subtotals"),
    "statistics": (f"{CLEAN}Total (30 shops),,,{RENT},\nAverage,,,201.5,\nMax,,,303,\n", "rows_below_table"),
    "short total": (f"{CLEAN}Total,{RENT}\n", "rows_below_table"),
    "units": (as_csv([HEADER, ("", "", "", "EUR", "m2"), *SHOPS]), "rows_of_units"),
    "units in words": (as_csv([HEADER, ("", "", "", "euros a month", ""), *SHOPS]), "rows_of_units"),
    "units in brackets": (as_csv([HEADER, ("[-]", "[-]", "[-]", "[€]", "[m²]"), *SHOPS]), "rows_of_units"),
    "total": (as_csv([HEADER, *SHOPS, ("Total", "", "", RENT, AREA)]), "rows_below_table"),
    "total with no line end": (f"{CLEAN},,Grand total:,{RENT},", "rows_below_table"),
    "total and notes": (f"{CLEAN}\r\nTOTAL,,,{RENT},\r\nSource: the town hall\r\n\r\n", "rows_below_table"),
    "notes": (f"{CLEAN},,,,\n* Rents are without tax,,,,\n", "rows_below_table"),
    "a console's count": (f"{CLEAN}(30 rows)\n", "rows_below_table"),
    "a block of code": (f"{CLEAN}```\n", "rows_below_table"),
    "unnamed row numbers": (as_csv([HEADER, *NUMBERED]), "rows"),
    "R's write.table": (as_csv([HEADER, *NUMBERED], delimiter=" ", quoting=csv.QUOTE_NONNUMERIC), "rows"),
    "separator after all but the header": (as_csv([HEADER, *((*shop, "") for shop in SHOPS)]), "rows"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_draft_gives_the_clean_files_result_and_counts_what_it_skips(write, form):
    text, count = SAVED[form]
    expected = content_of(drafted_reading(write({"shops.csv": CLEAN})))
    reading = drafted_reading(write({"shops.csv": text}))
    assert content_of(reading) == expected
    assert reading.counts[0][count]
    assert len(reading.graph.warnings) == (count != "rows")


def test_each_page_of_a_report_may_repeat_its_title_header_and_units(write):
    top = [("Shops", "", "", "", ""), HEADER, ("", "", "", "EUR", "m2")]
    reading = drafted_reading(write({"shops.csv": as_csv([*top, *SHOPS[:15], *top, *SHOPS[15:]])}))
    assert content_of(reading) == content_of(drafted_reading(write({"shops.csv": CLEAN})))


def test_max_may_be_the_last_person(read):
    assert (
        read("a,b,c\nAnn,x,1\nBo,x,2\nCy,y,3\nMax,,4\n", "type: n, id: a, links: b").graph.nodes["n"].ids[-1] == "Max"
    )


def test_a_total_with_no_empty_cell_is_known_by_its_sum(read):
    keys = "source: firm, target: sales"
    assert read("firm,sales\nShell,5\nEni,4\nBP,3\nTotal,12\n", keys).graph.nodes["firm"].ids == ["Shell", "Eni", "BP"]
    assert read("firm,sales\nShell,5\nEni,4\nBP,3\nTotal,6\n", keys).graph.nodes["firm"].ids[-1] == "Total"


@pytest.mark.parametrize("first", ["s,,,n/a,n/a", "s,Shop,,,", "s,EUR,m,,"])
def test_a_first_row_with_gaps_is_no_row_of_units(read, first):
    reading = read(CLEAN.replace("\n", f"\n{first}\n", 1), "type: shop, id: id, links: town")
    assert reading.graph.nodes["shop"].ids[0] == "s"


def test_a_header_that_could_lack_its_first_or_its_last_name_is_refused(write):
    text = as_csv([HEADER, *((number, *shop[1:], "x") for number, shop in enumerate(SHOPS, 1))])
    with pytest.raises(TableError, match="row 1: the header has 5 names, but the rows have 6 cells"):
        draft_mapping(write({"shops.csv": text}))


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("ends_in_space", [lambda n: n % 3 == 0, lambda n: n % 3, lambda n: n > 90])
def test_some_pairs_may_end_in_a_space(write, separator, ends_in_space):
    pairs = [(str(n), str((n * 7 + 1) % 100)) for n in range(100)]
    lines = (separator.join(pair) + separator * bool(ends_in_space(n)) + "\n" for n, pair in enumerate(pairs))
    assert set(edges_of(drafted_reading(write({"web.txt": "".join(lines)})))) == set(pairs)
