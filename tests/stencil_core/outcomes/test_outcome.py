import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.errors import StencilError
from stencil_core.graph.moments import DAY, read_duration, read_moment, window_text
from stencil_core.outcomes import DatedExamples, History, fit_forecaster
from stencil_core.outcomes.examples import split_latest
from tests.stencil_core.dated import SPEND, START, at, history_of, outcome

REDUCTIONS = {"count": len, "sum": sum, "mean": np.mean, "min": min, "max": max}


def labels_by_case(history, examples):
    ids = history.graph.nodes["customer"].ids
    cases = zip(examples.rows, examples.times, examples.values, strict=True)
    return {(ids[row], (time - START) / DAY): value for row, time, value in cases}


def plain_labels(customers, rows, cutoffs, aggregate="count", column="day", owner="customer"):
    labels = {}
    for customer in customers:
        own = [row for row in rows if row[owner] == customer["id"] and row[column] is not None]
        for cutoff in cutoffs:
            values = [row[column] for row in own if cutoff < row["day"] <= cutoff + 30]
            if customer["day"] <= cutoff and (values or aggregate in ("count", "sum")):
                labels[customer["id"], cutoff] = REDUCTIONS[aggregate](values)
    return labels


def cutoffs_of(labels):
    return sorted({cutoff for _, cutoff in labels})


@pytest.mark.parametrize("aggregate", ["sum", "mean", "min", "max"])
def test_examples_agree_with_a_loop_over_the_rows(rows, history, aggregate):
    found = labels_by_case(history, outcome(SPEND, aggregate=aggregate).examples(history, "customer"))
    assert found == pytest.approx(
        plain_labels(rows["customers"], rows["orders"], cutoffs_of(found), aggregate, "amount")
    )
    assert at(cutoffs_of(found)[-1] + 30) == history.now


def test_examples_are_of_the_nodes_that_existed_and_the_rows_that_pass(rows):
    question = outcome(where={"channel": "web"})
    late = [row | {"day": 300} if number < 20 else row for number, row in enumerate(rows["customers"])]
    history = history_of(rows | {"customers": late})
    found = labels_by_case(history, question.examples(history, "customer"))
    counts = plain_labels(late, [row for row in rows["orders"] if row["channel"] == "web"], cutoffs_of(found))
    assert found == {case: count == 0 for case, count in counts.items()}
    assert ("c0", 300) in found
    assert ("c0", 290) not in found


def test_rows_count_through_several_keys(rows, history):
    found = labels_by_case(history, outcome(SPEND, table="lines", column="units").examples(history, "customer"))
    customer_of = {order["id"]: order["customer"] for order in rows["orders"]}
    lines = [line | {"customer": customer_of[line["order"]]} for line in rows["lines"]]
    assert found == plain_labels(rows["customers"], lines, cutoffs_of(found), "sum", "units")


@pytest.mark.parametrize(("by", "owner"), [("source", "payer"), ("target", "payee")])
def test_by_picks_one_of_two_keys_to_the_type(rows, history, by, owner):
    found = labels_by_case(
        history, outcome(SPEND, table="transfers", column="sum", by=by).examples(history, "customer")
    )
    assert found == plain_labels(rows["customers"], rows["transfers"], cutoffs_of(found), "sum", "sum", owner)


def test_an_absurd_amount_spoils_no_other_nodes_label(rows):
    orders = [*rows["orders"], rows["orders"][0] | {"id": "absurd", "day": 250, "amount": 1e20}]
    history = history_of(rows | {"orders": orders})
    found = labels_by_case(history, outcome(SPEND).examples(history, "customer"))
    assert found == pytest.approx(plain_labels(rows["customers"], orders, cutoffs_of(found), "sum", "amount"))


def test_a_node_with_no_time_exists_from_its_first_row():
    rng = np.random.default_rng(0)
    users = rng.integers(100, size=900)
    days = rng.integers(3 * users, 360)
    edges = {"source_type": "user", "relation": "orders", "target_type": "item", "times": at(days)}
    history = History(Graph.from_dict({"edges": [edges | {"source": users, "target": users % 3}]}))
    examples = outcome().examples(history, "user")
    first = np.array([at(days[users == int(user)].min()) for user in history.graph.nodes["user"].ids])
    for cutoff in np.unique(examples.times):
        assert examples.rows[examples.times == cutoff].tolist() == np.flatnonzero(first <= cutoff).tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"table": "products"}, "'products' has no time. Give it a 'time' column.*These have one: .*orders"),
        ({"table": "friends"}, "has no time|no table 'friends' with a time"),
        ({"table": "nothing"}, "There is no table 'nothing' with a time. These have one"),
        ({"within": "2 years"}, "spans only 3.. days.*at most 1.. days"),
        ({"within": "soon"}, "outcome.within is 'soon'. Give a length of time"),
        ({"within": "0 days"}, "Give a length of time"),
        ({"is": {"gt": 1000}}, "The outcome never happens.*Change 'is'"),
        ({"is": {"gte": 0}}, "never fails to happen"),
        ({"is": {"about": 3}}, "Give a condition on a number"),
        ({"aggregate": "sum", "column": "channel"}, "'channel' holds .*so it has no sum.*amount"),
        ({"aggregate": "sum", "column": "amuont"}, "has no column 'amuont'.*amount"),
        ({"aggregate": "sum"}, "lacks the key 'column'"),
        ({"column": "amount"}, "has a column, but counts rows"),
        ({"aggregate": "median"}, "outcome.aggregate is 'median'"),
        ({"where": {"colour": "red"}}, "colour"),
        ({"aggregate": "max", "column": "amount", "where": {"channel": "post"}}, "Too few 'customer' nodes"),
        ({"table": "transfers"}, "several ways: .*source.*target.*outcome.by"),
        ({"table": "transfers", "by": "payer"}, "outcome.by is 'payer'"),
    ],
)
def test_an_outcome_that_does_not_fit_says_what_to_change(history, changes, message):
    with pytest.raises(StencilError, match=message):
        fit_forecaster(history, "customer", outcome(**changes))


def test_an_amount_that_never_varies_is_refused(history):
    with pytest.raises(StencilError, match="is 0 for every 'customer'"):
        fit_forecaster(history, "customer", outcome(SPEND, where={"channel": "post"}))


def test_a_table_that_does_not_lead_to_the_type_is_refused(history):
    with pytest.raises(StencilError, match=r"No key leads from the rows of 'transfers' to 'product'.*lines"):
        fit_forecaster(history, "product", outcome(table="transfers"))


@pytest.mark.parametrize("question", [outcome(), DatedExamples.of(np.arange(40), at(np.arange(40)), ["a", "b"] * 20)])
def test_an_unknown_type_is_refused(history, question):
    with pytest.raises(StencilError, match=r"'costumer'.*customer"):
        fit_forecaster(history, "costumer", question)


def test_a_graph_with_no_time_is_refused():
    edges = {"source_type": "user", "relation": "orders", "target_type": "item", "source": [0, 1], "target": [0, 1]}
    with pytest.raises(StencilError, match=r"has no time.*No table has one"):
        fit_forecaster(History(Graph.from_dict({"edges": [edges]})), "user", outcome())


@pytest.mark.parametrize("value", ["yesterday", "2024-13-01", "", None, True, float("nan"), float("inf"), 1e300, [1]])
def test_a_moment_that_cannot_be_read_is_refused(value):
    with pytest.raises(StencilError, match=r"as_of is .*which is not a date or a time"):
        read_moment(value, "as_of")


@pytest.mark.parametrize("value", ["2022-01-01", "20220101", "2022-01-01T02:00:00+02:00", START])
def test_a_date_alone_is_its_midnight(value):
    assert read_moment(value, "as_of") == START


@pytest.mark.parametrize(
    ("given", "said"), [("1 day", "day"), ("56 hours", "56 hours"), ("1200 days", "1,200 days"), ("2 years", "2 years")]
)
def test_a_window_is_named_exactly(given, said):
    assert window_text(read_duration(given, "within")) == said


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b"] * 5, "There are 10 examples. Give 30 or more"),
        (["a"] * 40, "Every example has the label 'a'"),
        (list(map(str, range(40))), '40 classes.*"kind": "number"'),
        (["a"] * 39 + ["b"], "too few of their rarer labels"),
        ([1.0] * 38 + [2.0, np.nan], "finite"),
    ],
)
def test_examples_that_cannot_be_learned_from_are_refused(history, labels, message):
    numbers = np.arange(len(labels))
    with pytest.raises(StencilError, match=message):
        fit_forecaster(history, "customer", DatedExamples.of(numbers, at(200 + numbers), labels))


def test_examples_need_a_node_and_a_time_for_each_label():
    with pytest.raises(StencilError, match="41 nodes, 40 times and 40 labels"):
        DatedExamples.of(np.arange(41), at(np.arange(40)), ["a", "b"] * 20)


def test_a_backtest_is_the_latest_examples_after_a_gap():
    examples = DatedExamples.of(np.arange(100), at(np.arange(100)[::-1]), ["a", "b"] * 50, within=10 * DAY)
    split = split_latest(examples)
    assert examples.times[split.is_tested].tolist() == at(range(80, 100)).tolist()
    assert examples.times[split.is_fitted].tolist() == at(range(71)).tolist()


def test_examples_of_one_moment_are_tested_on_other_nodes():
    examples = DatedExamples.of(np.arange(100) // 2, at(np.zeros(100)), ["a", "b"] * 50)
    split = split_latest(examples)
    assert set(examples.rows[split.is_tested]).isdisjoint(examples.rows[split.is_fitted])
    assert "all have one time" in split.description
