"""How a draft joins tables, and what it says when it tests itself."""

import random

import pytest

from stencil_tables import draft_mapping, parse_mapping, write_mapping
from tests.stencil_tables.helpers import as_csv, drafted_reading, edges_of, relations_of, sizes_of

CUSTOMERS = [(n, f"Town {n * 7 % 12}", 20 + n * 13 % 41) for n in range(1, 61)]
CHURNED = ["yes" if random.Random(n).random() < 0.4 else "no" for n in range(60)]
PRODUCTS = [("id", "sku", "name", "price"), *((n, f"SK-{n + 100}", f"Mug {n}", 5 + n % 7) for n in range(1, 13))]
PURCHASES = random.Random(0).sample([(customer, product) for customer in range(20) for product in range(1, 13)], 60)


@pytest.fixture
def drafted_text(write):
    return lambda contents, **options: " ".join(
        write_mapping(draft_mapping(write(contents), **options)).replace("\n#  ", "").split()
    )


@pytest.mark.parametrize("file", ["labels.csv", "churn.csv"])
@pytest.mark.parametrize("key", ["id", "customer_id"])
def test_a_column_that_restates_a_label_of_another_table_is_left_out(write, file, key):
    statuses = [(*row, "closed" if label == "yes" else "open") for row, label in zip(CUSTOMERS, CHURNED, strict=True)]
    labels = [(key, "churned"), *reversed(list(enumerate(CHURNED, 1)))]
    files = write({"customers.csv": as_csv([(key, "town", "age", "status"), *statuses]), file: as_csv(labels)})
    customers, labelled = parse_mapping(draft_mapping(files, label="churned")).tables
    assert (customers.training_columns, list(customers.attributes)) == (["town", "age"], ["age"])
    assert labelled.type == customers.type == "customer"


@pytest.mark.parametrize(
    ("names", "first_test_id", "label"),
    [
        (("train.csv", "test.csv"), 41, "churned"),
        (("train.csv", "test.csv"), 41, None),
        (("test.csv", "train.csv"), 41, "churned"),
        (("known.csv", "new.csv"), 41, "churned"),
        (("train.csv", "test.csv"), 1, "churned"),
    ],
)
def test_a_training_set_and_its_test_set_are_one_type(write, names, first_test_id, label):
    train = [("id", "town", "age", "churned"), *((*row, CHURNED[row[0]]) for row in CUSTOMERS[:40])]
    test = [("id", "town", "age"), *((n, *row[1:]) for n, row in enumerate(CUSTOMERS[40:], first_test_id))]
    files = write({name: as_csv(test if name in ("test.csv", "new.csv") else train) for name in names})
    graph = drafted_reading(files, label=label).graph
    target = graph.nodes[draft_mapping(files, label=label)["target"]]
    assert (len(target), target.labels.count(None), len(graph.nodes), graph.edge_count) == (60, 20, 2, 60)


def test_the_splits_of_a_log_are_one_relation(write):
    parts = {"train.csv": PURCHASES[:45], "test.csv": PURCHASES[45:]}
    files = write({name: as_csv([("user_id", "item_id"), *rows]) for name, rows in parts.items()})
    assert relations_of(drafted_reading(files).graph) == {"user to item": 60}


def test_made_up_answers_are_no_labels(write):
    train = [("PassengerId", "town", "age", "label"), *((*row, CHURNED[row[0]]) for row in CUSTOMERS[:40])]
    contents = {
        "train.csv": as_csv(train),
        "test.csv": as_csv([train[0][:3], *CUSTOMERS[40:]]),
        "sample_submission.csv": as_csv([("PassengerId", "label"), *((n, "no") for n in range(41, 61))]),
    }
    assert drafted_reading(write(contents)).graph.nodes["passenger"].labels[40:] == [None] * 20


@pytest.mark.parametrize("nobody", [0, -1, 9999, "guest"])
def test_an_id_for_nobody_gives_no_node_and_no_link(write, nobody):
    users = [("id", "name"), *((n, f"User {n}") for n in range(1, 13))]
    tickets = [("id", "user_id", "replies"), *((n, nobody if n < 13 else 1 + n % 12, n % 3) for n in range(40))]
    graph = drafted_reading(write({"users.csv": as_csv(users), "tickets.csv": as_csv(tickets)})).graph
    assert (len(graph.nodes["user"]), graph.edge_count) == (12, 27)
    assert graph.nodes["ticket"].attributes["replies"].tolist()[:3] == [0, 1, 2]


def test_a_listed_0_is_an_id(write):
    users = [("id", "name"), *((n, f"User {n}") for n in range(12))]
    tickets = [("id", "user_id"), *((n, 0 if n < 13 else n % 12) for n in range(40))]
    assert drafted_reading(write({"users.csv": as_csv(users), "tickets.csv": as_csv(tickets)})).graph.edge_count == 40


@pytest.mark.parametrize(("column", "form"), [("sku", "SK-1{:02}"), ("product_id", "SK-1{:02}"), ("product", "Mug {}")])
@pytest.mark.parametrize("is_id_used", [False, True])
def test_a_table_may_name_things_by_a_second_key(write, column, form, is_id_used):
    purchases = [("customer_id", column), *((customer, form.format(product)) for customer, product in PURCHASES)]
    contents = {"products.csv": as_csv(PRODUCTS), "purchases.csv": as_csv(purchases)}
    if is_id_used:
        contents["stock.csv"] = as_csv([("shop_id", "product_id"), *((n % 5, 1 + n % 12) for n in range(30))])
    graph = drafted_reading(write(contents)).graph
    assert set(graph.nodes) - {"shop"} == {"customer", "product"}
    assert (len(graph.nodes["product"]), relations_of(graph)["customer to product"]) == (12, 60)


@pytest.mark.parametrize("header", ["S P O\n", "h r t\n", "a b c\n", ""])
def test_integer_triples_have_one_type_and_a_relation_for_each_predicate(write, header):
    rng = random.Random(0)
    triples = {(rng.randrange(30), rng.randrange(3), rng.randrange(30)) for _ in range(120)}
    graph = drafted_reading(write({"facts.txt": header + as_csv(triples, delimiter=" ")})).graph
    assert (sizes_of(graph), len(graph.relations), graph.edge_count) == ({"entity": 30}, 3, len(triples))


def test_every_key_of_an_event_is_used(write):
    kinds = ["customer", "product", "store", "clerk", "promotion", "carrier"]
    rng = random.Random(0)
    sales = [(n, *(rng.randrange(1, 9) for _ in kinds), 1 + n % 3) for n in range(80)]
    contents = {"sales.csv": as_csv([("id", *(f"{kind}_id" for kind in kinds), "quantity"), *sales])}
    contents |= {f"{kind}s.csv": as_csv([("id", "name"), *((n, f"{kind}{n}") for n in range(1, 9))]) for kind in kinds}
    graph = drafted_reading(write(contents)).graph
    assert all(nodes.names for nodes in graph.nodes.values())
    assert {f"customer to {kind}" for kind in kinds[1:]} <= set(relations_of(graph))


def test_a_table_of_states_is_left_out_for_the_true_reason(drafted_text):
    sales = [("user_id", "item_id", "status_id"), *((*pair, 1 + sum(pair) % 2) for pair in PURCHASES)]
    text = drafted_text({"sales.csv": as_csv(sales), "statuses.csv": "id,name\n1,paid\n2,open\n"})
    assert "'statuses.csv' is left out, since 'status_id', which refers to it, is not used as a link" in text


@pytest.mark.parametrize(
    ("table", "node_type"),
    [("trans", "trans"), ("analytics", "analytics"), ("aliases", "alias"), ("boxes", "box"), ("loans", "loan")],
)
def test_only_a_plural_loses_its_ending(write, table, node_type):
    rows = [("id", "account_id"), *((n, n % 4) for n in range(20))]
    assert draft_mapping(write({f"{table}.csv": as_csv(rows)}))["tables"][0]["type"] == node_type


@pytest.mark.parametrize("odd", ["ask us", "12 (was 15)"])
def test_one_odd_price_leaves_a_column_of_numbers(write, odd):
    rows = [("id", "shop_id", "price"), *((n, n % 4, odd if n == 7 else n * 1.5) for n in range(60))]
    reading = drafted_reading(write({"products.csv": as_csv(rows)}))
    assert reading.counts[0]["features"] == {"price": "number"}
    assert reading.graph.nodes["product"].attributes["price"].tolist()[6:9] == [9, None, 12]


DOUBTS = {
    "has only 3 values, so it joins nearly everything": {
        "log.csv": [("user_id", "mood"), *((user, "abc"[item % 3]) for user, item in PURCHASES)]
    },
    "nothing joins 'product' to 'user', 'shop'": {
        "visits.csv": [("user_id", "shop_id"), *PURCHASES],
        "products.csv": PRODUCTS,
    },
    "only 0% of its values are ids in a table of 'product'": {
        "products.csv": PRODUCTS,
        "sales.csv": [("user_id", "product_id"), *((user, 500 + item) for user, item in PURCHASES)],
    },
    "add missing_in: {user_id: [0]}": {
        "log.csv": [("user_id", "item_id"), *((user * (user % 2), item) for user, item in PURCHASES)]
    },
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_draft_says_where_its_own_test_fails(drafted_text, doubt):
    text = drafted_text({name: as_csv(rows) for name, rows in DOUBTS[doubt].items()})
    assert doubt in text[text.index("# Unsure") :]


def test_a_sound_draft_has_no_doubt(write, drafted_text):
    contents = {"products.csv": as_csv(PRODUCTS), "sales.csv": as_csv([("user_id", "product_id"), *PURCHASES])}
    assert "Unsure" not in drafted_text(contents)
    assert len(edges_of(drafted_reading(write(contents)))) == 60
