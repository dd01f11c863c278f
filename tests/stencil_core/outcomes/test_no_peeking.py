"""Nothing after a moment has a part in an answer as of that moment, nor a backtest's examples in its model."""

from dataclasses import replace

import numpy as np
import pytest

from stencil_core.graph.moments import DAY
from stencil_core.outcomes import DatedExamples, fit_forecaster, fitting
from stencil_core.outcomes.backtest import previous_labels
from stencil_core.outcomes.examples import split_latest
from tests.stencil_core.dated import SPEND, at, history_of, outcome, rows_of, shop_rows

MOMENT = 140  # while customers still join
WITHIN = 20


def deleted(rows, rng):
    kept = {name: [row for row in table if row.get("day", 0) <= MOMENT] for name, table in rows.items()}
    customers = {row["id"] for row in kept["customers"]}
    return kept | {"friends": [row for row in rows["friends"] if {row["first"], row["second"]} <= customers]}


def changed(rows, rng):
    """Later rows get other owners, times, scales and categories."""
    changes = {
        "customers": lambda: {"plan": "gold", "region": "r0"},
        "orders": lambda: {"customer": "c0", "store": "s9", "amount": rng.normal() * 1e12, "channel": "post"},
        "lines": lambda: {"product": "p0", "units": None},
        "transfers": lambda: {"payee": "c1", "sum": -1e9, "day": int(rng.integers(MOMENT + 1, 900))},
    }
    return rows | {
        name: [row | change() if row["day"] > MOMENT else row for row in rows[name]] for name, change in changes.items()
    }


def added(rows, rng):
    """Many new nodes, listed first so that every old one has another row, and linked to the old ones."""
    count = 400
    days = rng.integers(MOMENT + 1, 500, count).tolist()
    old = [f"c{number}" for number in rng.integers(len(rows["customers"]), size=count)]
    new = {name: [] for name in rows}
    for number, (day, customer) in enumerate(zip(days, old, strict=True)):
        new["customers"].append({"id": f"n{number}", "day": day, "plan": "gold", "region": "r9"})
        order = {"id": f"x{number}", "day": day, "amount": 1e7, "channel": "post"}
        # A later order has two customers, so that the key would no longer seem to lead to one.
        new["orders"] += [order | {"customer": owner, "store": f"t{number}"} for owner in (customer, f"n{number}")]
        new["lines"].append({"order": f"x{number}", "product": "p1", "day": day, "units": 10**6})
        new["transfers"] += [{"payer": customer, "payee": "c2", "day": day + later, "sum": 1} for later in range(9)]
        new["friends"].append({"first": customer, "second": f"n{number}"})
    return {name: new[name] + table for name, table in rows.items()}


def fitted(history, rows, are_numbers):
    """On examples whose windows have all closed by the moment."""
    cases = [(row["id"], day) for day in range(40, MOMENT - WITHIN + 1, 10) for row in rows["customers"]]
    joined = {row["id"]: row["day"] for row in rows["customers"]}
    customers, days = zip(*[case for case in cases if joined[case[0]] <= case[1]], strict=True)
    ordered = {(row["customer"], row["day"]) for row in rows["orders"]}
    counts = [
        sum((customer, day + later) in ordered for later in range(1, WITHIN + 1))
        for customer, day in zip(customers, days, strict=True)
    ]
    labels = [float(count) if are_numbers else str(count == 0) for count in counts]
    examples = DatedExamples.of(rows_of(history, customers), at(days), labels, WITHIN * DAY)
    return fit_forecaster(history, "customer", examples)


@pytest.mark.parametrize(("seed", "are_numbers"), [(0, False), (1, True)])
def test_no_answer_moves_when_the_rows_after_its_moment_do(seed, are_numbers):
    rows = shop_rows(customers=120, seed=seed)
    history = history_of(rows)
    forecaster = fitted(history, rows, are_numbers)
    customers = [row["id"] for row in rows["customers"] if row["day"] <= MOMENT]
    rng = np.random.default_rng(seed)
    moments = at(np.minimum(MOMENT, rng.integers(60, 2 * MOMENT, len(customers))))
    answers = forecaster.predict(history, rows_of(history, customers), moments)
    reasons = forecaster.reasons(history, rows_of(history, customers), moments)
    later = forecaster.predict(history, rows_of(history, customers), float(at(300)))

    for change in deleted, changed, added:
        other = history_of(change(rows, rng))
        asked = rows_of(other, customers)
        again = fitted(other, rows, are_numbers)
        assert (again.inputs, again.scores, again.warnings) == (
            forecaster.inputs,
            forecaster.scores,
            forecaster.warnings,
        )
        for model in forecaster, again:
            np.testing.assert_array_equal(model.predict(other, asked, moments), answers)
            assert model.reasons(other, asked, moments) == reasons
        assert not np.allclose(forecaster.predict(other, asked, float(at(300))), later)


@pytest.mark.parametrize("question", [outcome(), outcome(SPEND)], ids=["classes", "numbers"])
def test_the_backtests_examples_have_no_part_in_its_model(history, question, monkeypatch):
    tables = []
    score = fitting.backtest_scores

    def keep_table(examples, split, table, guesses):
        tables.append(table)
        return score(examples, split, table, guesses)

    monkeypatch.setattr(fitting, "backtest_scores", keep_table)
    examples = question.examples(history, "customer")
    is_tested = split_latest(examples).is_tested
    opposite = 1 - examples.values if examples.classes else 1000 - examples.values
    times = examples.times.copy()
    times[-1] += DAY  # which would change every example's weight, were they weighed together
    other = replace(examples, values=np.where(is_tested, opposite, examples.values), times=times)
    first, second = (fit_forecaster(history, "customer", one) for one in (examples, other))

    np.testing.assert_array_equal(tables[0][:-1], tables[1][:-1])
    assert not np.allclose(first.predict(history, np.arange(50)), second.predict(history, np.arange(50)))


@pytest.mark.parametrize("within", [0, 3])
def test_the_last_periods_baseline_reads_only_labels_that_were_known(within):
    rng = np.random.default_rng(0)
    examples = DatedExamples.of(rng.integers(8, size=90), rng.integers(30, size=90), rng.random(90), within)
    cases = list(zip(examples.rows, examples.times, examples.values, strict=True))
    expected = []
    for row, time, _ in cases:
        known = [value for other, then, value in cases if other == row and then < time and then + within <= time]
        expected.append(known[-1] if known else np.nan)
    np.testing.assert_array_equal(previous_labels(examples), expected)
