"""What a draft makes of a log's third column: an outcome, a rating, a quantity, a time or a row's number."""

import random

import pytest

from stencil_tables import draft_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, edges_of, sizes_of

PAIRS = random.Random(0).sample([(f"u{user}", f"i{item}") for user in range(15) for item in range(20)], 75)
MARCH = 1_709_251_200
TIMES = [MARCH + 3_601 * number for number in range(75)]


def log(**columns):
    """A row for each of `PAIRS`, with these further columns."""
    rows = ((*pair, *cells) for pair, *cells in zip(PAIRS, *columns.values(), strict=True))
    return as_csv([("user_id", "item_id", *columns), *rows])


@pytest.fixture
def links(write):
    """The weights of the one relation that the draft of a file gives."""

    def links(text, file="log.csv"):
        reading = drafted_reading(write({file: text}))
        assert len(reading.graph.relations) == 1
        return edges_of(reading)

    return links


@pytest.mark.parametrize(
    ("file", "header", "book", "kind"),
    [
        ("ratings.csv", "user_id,isbn,rating", "0{}439X", "book"),
        ("ratings.csv", "User-ID,ISBN,Book-Rating", "978014{}", "book"),
        ("scores.csv", "user_id,werk,score", "w{}", "werk"),
        ("plays.csv", "user_id,piece,plays", "Opus {}", "piece"),
    ],
)
def test_users_are_linked_to_what_they_rated_and_not_to_their_ratings(write, file, header, book, kind):
    rows = [(user, book.format(1000 + int(item[1:])), 1 + number % 5) for number, (user, item) in enumerate(PAIRS)]
    reading = drafted_reading(write({file: f"{header}\n{as_csv(rows)}"}))
    assert list(reading.graph.nodes) == ["user", kind]
    assert edges_of(reading) == {(user, item): rating for user, item, rating in rows}


def test_the_item_of_a_wide_log_is_the_column_that_is_many_to_many_with_users(links):
    rows = [
        (user, f"Town {user[-1]}", "web" if n % 3 else "app", item, 1 + n % 5) for n, (user, item) in enumerate(PAIRS)
    ]
    assert set(links(as_csv([("user_id", "town", "via", "werk", "rating"), *rows]))) == set(PAIRS)


@pytest.mark.parametrize(
    ("file", "header", "mark"),
    [("ads.inter", "user_id:token\titem_id:token\tlabel:float", "\t"), ("ads.csv", "user_id,item_id,label", ",")],
)
def test_a_label_of_0_or_1_says_which_pairs_are_links(write, links, file, header, mark):
    text = f"{header}\n" + as_csv([(*pair, int(n % 5 == 0)) for n, pair in enumerate(PAIRS)], delimiter=mark)
    assert set(links(text, file)) == set(PAIRS[::5])
    assert draft_mapping(write({file: text}))["predict"] == "user-item"


@pytest.mark.parametrize("column", ["clicked", "is_click", "purchased", "geklickt"])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), ("1.0", "0.0"), ("True", "False"), ("Y", "N"), ("t", "f"), (1, "")])
def test_only_rows_with_a_good_outcome_are_links(links, column, yes, no):
    outcomes = [no if number % 4 else yes for number in range(75)]
    assert set(links(log(**{column: outcomes}, timestamp=TIMES))) == set(PAIRS[::4])


def test_rows_with_a_bad_outcome_are_no_links(links):
    assert set(links(log(returned=[int(n % 4 == 0) for n in range(75)]))) == set(PAIRS) - set(PAIRS[::4])


def test_a_flag_that_only_describes_rows_drops_none_and_is_asked_about(write, links):
    text = log(is_gift=[int(number % 4 == 0) for number in range(75)])
    assert links(text) == dict.fromkeys(PAIRS, 1)
    assert "Unsure of 'is_gift'" in write_mapping(draft_mapping(write({"log.csv": text})))


@pytest.mark.parametrize("column", ["rating", "feedback"])
def test_one_empty_rating_does_not_make_links_of_dislikes(links, column):
    ratings = [1 if number % 3 else -1 for number in range(75)]
    ratings[1] = ""
    liked = {pair for pair, rating in zip(PAIRS, ratings, strict=True) if rating == 1}
    assert set(links(log(**{column: ratings}, timestamp=TIMES))) == liked


@pytest.mark.parametrize("odd", ["", "n/a", "#VALUE!", "two", "3 pcs"])
def test_one_odd_quantity_is_one_gap(links, odd):
    quantities = [odd, *(1 + number % 4 for number in range(74))]
    assert links(log(quantity=quantities)) == dict(zip(PAIRS[1:], quantities[1:], strict=True))


def test_a_mostly_empty_rating_costs_no_rows_and_is_asked_about(write, links):
    text = log(rating=["" if number % 3 else 1 + number % 5 for number in range(75)])
    assert set(links(text)) == set(PAIRS)
    assert "Unsure of 'rating': it is not the weight" in write_mapping(draft_mapping(write({"log.csv": text})))


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("Unnamed: 0", range(75)),
        ("Unnamed: 0", random.Random(0).sample(range(200), 75)),
        ("X", range(1, 150, 2)),
        ("...1", range(1, 76)),
        ("zeile", range(75)),
    ],
)
@pytest.mark.parametrize("ends", [("user_id", "item_id"), ("user", "item")])
def test_a_row_number_is_no_weight(links, name, numbers, ends):
    text = as_csv([(name, *ends), *((number, *pair) for number, pair in zip(numbers, PAIRS, strict=True))])
    assert links(text) == dict.fromkeys(PAIRS, 1)


@pytest.mark.parametrize(("column", "ticks"), [("timestamp_ms", 1000), ("zeit", 1), ("created", 1000), ("t", 10**6)])
def test_a_time_is_known_by_its_values(write, links, column, ticks):
    text = log(**{column: [time * ticks for time in TIMES]})
    assert links(text) == dict.fromkeys(PAIRS, 1)
    assert draft_mapping(write({"log.csv": text}))["tables"][0]["time"] == column


@pytest.mark.parametrize(
    "cells",
    [
        [1990 + number % 30 for number in range(75)],
        [20 + int(user[1:]) for user, _ in PAIRS],
        [sum(user == other for other, _ in PAIRS[:number]) for number, (user, _) in enumerate(PAIRS)],
    ],
    ids=["a year", "of the user", "a position"],
)
def test_a_number_that_is_no_amount_is_no_weight(links, cells):
    assert links(log(n=cells)) == dict.fromkeys(PAIRS, 1)


@pytest.mark.parametrize(
    ("header", "sale", "refund"),
    [
        ("quantity", "2", "-2"),
        ("Qty Ordered,date", "2,2024-03-01", "-2,2024-03-09"),
        ("total,date", "19.90,2024-03-01", "(19.90),2024-03-09"),
        ("type,quantity", "sale,2", "return,-2"),
    ],
)
def test_a_return_undoes_its_sale(links, header, sale, refund):
    rows = [f"{user},{item},{sale}" for user, item in PAIRS] + [f"{user},{item},{refund}" for user, item in PAIRS[:3]]
    assert set(links("\n".join([f"customer_id,product_id,{header}", *rows, ""]))) == set(PAIRS[3:])


def test_a_return_in_another_order_undoes_what_the_customer_bought(write):
    orders = [("order_id", "customer_id", "date"), *((n, f"c{n % 4}", f"2024-03-{n + 1:02}") for n in range(9))]
    lines = [("order_id", "product_id", "quantity"), *((n // 2, f"p{n}", 2) for n in range(16)), (8, "p0", -2)]
    reading = drafted_reading(write({"orders.csv": as_csv(orders), "order_lines.csv": as_csv(lines)}))
    assert {product for _, product in edges_of(reading, -1)} == {f"p{n}" for n in range(1, 16)}


@pytest.mark.parametrize("column", ["rating", "stars", "overall"])
def test_a_rating_that_is_given_again_is_not_summed(links, column):
    text = log(**{column: [1 + number % 5 for number in range(75)]}) + "ann,tea,2\n" * 3 + "bob,tea,5\nbob,tea,3\n"
    weights = links(text)
    assert (weights["ann", "tea"], weights["bob", "tea"]) == (2, 3)


def test_a_shops_export_links_customers_to_products(write):
    header = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
    rows = [
        (
            536_000 + n // 3,
            item,
            f"RED MUG NO {item}",
            1 + n % 7,
            f"2024-03-{1 + n // 3:02}",
            2.5,
            f"1{n // 3 % 9}.0",
            "UK",
        )
        for n, (_, item) in enumerate(PAIRS)
    ]
    files = write({"online_retail.csv": header + as_csv(rows)})
    assert sizes_of(drafted_reading(files).graph) == {"customer": 9, "stock": len({item for _, item in PAIRS})}
    assert draft_mapping(files)["predict"] == "customer-stock"
