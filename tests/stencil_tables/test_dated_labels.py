"""Labels that a mapping dates, and the questions that a draft proposes."""

import shlex
from datetime import date, timedelta

import pytest

from stencil_cli.expressions import read_question
from stencil_core.graph.dated_labels import dated_labels
from stencil_core.graph.updating import update_graph
from stencil_core.outcomes import History, Outcome
from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables, write_mapping

KEYS = "type: n, id: id, links: group, label: y, label_time: at"
TABLE = "id,group,at,y\na,g,1970-01-02,no way\na,g,1970-01-03,yes\na,g,1970-01-03,no\nb,g,,yes\nc,g,1970-01-02,\n"
DAY = 86_400


def test_a_node_has_a_label_for_each_moment_and_no_ordinary_one(read):
    graph = read(TABLE, KEYS).graph
    assert dated_labels(graph.nodes["n"]) == ([0, 0], [DAY, 2 * DAY], ["no way", "yes"])
    assert graph.nodes["n"].labels is None
    assert any("ignored 1 value of 'y'" in warning for warning in graph.warnings)
    assert any("left out 1 label with no time (at row 5)" in warning for warning in graph.warnings)
    history = History(graph)
    assert (history.graph.nodes["n"].attributes, history.dated_labels("n").rows) == ({}, [0, 0])


def test_numbers_and_seconds_are_kept_exactly(read):
    graph = read("id,group,at,y\na,g,90.5,0.1\nb,g,7,-2e30\n", KEYS.replace("label: y", "label: {y: number}")).graph
    assert dated_labels(graph.nodes["n"], "number") == ([0, 1], [90.5, 7], [0.1, -2e30])


def test_an_update_replaces_the_labels_of_the_nodes_that_it_names(read, refusal):
    first = read(TABLE, KEYS)
    later = {"transforms": first.transforms, "earlier": first.graph, "is_update": True}
    rows = "id,group,at,y\nb,g,1970-01-05,no\n"
    graph = update_graph(first.graph, read(rows, KEYS, **later).as_update()).graph
    assert dated_labels(graph.nodes["n"]).labels == ["no way", "yes", "no"]
    assert "Add 'label_time'" in refusal(rows, "type: n, id: id, label: y", **later)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("type: n, id: id, label_time: at", "no 'label'"),
        ("type: n, id: id, label: y, label_within: 3 days", "no 'label_time'"),
        (f"{KEYS}, label_within: soon", "Give a length of time"),
        (f"{KEYS}, split: {{y: ' '}}", "a row has one label"),
        (f"{KEYS}, attributes: [y]", "show the model the future"),
        (f"{KEYS}}}, {{file: t.csv, type: n, id: id, label: y", "in different ways"),
        (KEYS.replace("label_time: at", "label_time: group"), "is not a time"),
    ],
)
def test_unsound_dates_are_refused(refusal, keys, cause):
    assert cause in refusal(TABLE, keys)


def shop(days, gap, *, some_leave=True, name="orders"):
    """Each of 60 customers orders every `gap` days. Every other one may stop early."""
    rows = []
    for customer in range(60):
        last = days * (customer + 1) // 80 if some_leave and customer % 2 else days
        rows += [(customer, date(2024, 1, 1) + timedelta(days=at)) for at in range(customer % gap, last, gap)]
    orders = "".join(f"{n},c{customer},{at},{5 + (n + customer) % 17}.5\n" for n, (customer, at) in enumerate(rows))
    return {
        "customers.csv": "customer_id,age\n" + "".join(f"c{n},{20 + n % 9}\n" for n in range(60)),
        f"{name}.csv": "id,customer_id,created_at,total\n" + orders,
    }


def command_in(draft):
    lines = [line.lstrip("# ") for line in write_mapping(draft).splitlines() if "stencil predict" in line]
    return shlex.split(lines[0]) if lines else None


@pytest.mark.parametrize(
    ("contents", "expression", "within"),
    [
        (shop(400, 5), "count(orders) = 0", "7 days"),
        (shop(400, 20), "count(orders) = 0", "30 days"),
        (shop(200, 40), "count(orders) = 0", "30 days"),  # 90 would outlast the gaps, but cannot be backtested
        (shop(400, 5, some_leave=False), "sum(orders.total)", "7 days"),
        (shop(400, 5, name="it's $x (" + "y" * 60 + ")"), "count(\"it's $x (" + "y" * 60 + ')") = 0', "7 days"),
    ],
)
def test_a_draft_proposes_a_question_that_can_be_asked(write, contents, expression, within):
    files = write(contents)
    draft = draft_mapping(files)
    assert command_in(draft)[:7] == ["stencil", "predict", expression, "--for", "customer", "--within", within]
    mapping = parse_mapping(write_mapping(draft))
    history = History(read_tables(mapping, files).graph, {table.layout.name: table.type for table in mapping.tables})
    assert Outcome.read(read_question(expression, within, None, None)).examples(history, "customer").can_be_learned


def test_too_short_a_history_gets_no_question(write):
    assert command_in(draft_mapping(write(shop(3, 1)))) is None


def test_a_draft_says_how_to_date_a_label(write):
    draft = draft_mapping(write(shop(40, 5)), label="age")
    assert "label_time" not in write_mapping(draft)
    assert "add label_time: created_at" in write_mapping(draft_mapping(write(shop(40, 5)), label="total"))


def test_a_stored_mapping_keeps_its_dates():
    mapping = parse_mapping(f"tables: [{{file: t.csv, {KEYS}, label_within: 3 days}}]")
    assert parse_mapping(mapping.to_dict()) == mapping
    with pytest.raises(TableError, match="label_time"):
        parse_mapping("tables: [{file: t.csv, source: a, target: b, label_time: at}]")
