import io
import pickle
import re

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stencil_core.errors import StencilError
from stencil_core.graph.moments import DAY, YEAR
from stencil_core.outcomes import DatedExamples, Forecaster, fit_forecaster
from stencil_core.outcomes.candidates import candidate_aggregates
from stencil_core.outcomes.fitting import choose_candidates, examples_and_split
from stencil_core.outcomes.inputs import Trait, inputs_as_of
from stencil_core.outcomes.reasons import describe, reason_text
from stencil_core.outcomes.sources import Schema
from tests.stencil_core.dated import SPEND, at, history_of, outcome, rows_of, shop_rows

EVERYONE = np.arange(200)


def amounts(rows, customer, after=-np.inf, until=np.inf):
    return [row["amount"] or 0 for row in rows["orders"] if row["customer"] == customer and after < row["day"] <= until]


def last_day(rows, customer):
    return max((row["day"] for row in rows["orders"] if row["customer"] == customer), default=None)


@pytest.fixture(scope="module")
def strangers():
    """Another shop of the same kind, with each customer's orders in the 30 days after day 330."""
    rows = shop_rows(customers=400, seed=5)
    return history_of(rows), [amounts(rows, row["id"], after=330) for row in rows["customers"]]


def test_the_backtest_claims_what_unseen_outcomes_give(churn, strangers):
    history, orders = strangers
    probabilities = churn.predict(history, np.arange(400), float(at(330)))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    score = roc_auc_score([not some for some in orders], probabilities[:, churn.classes.index("true")])
    evaluation = churn.scores["evaluation"]
    assert score > 0.8
    assert evaluation["score"] == pytest.approx(score, abs=0.06)
    assert set(evaluation["baselines"]) == {"last_period", "recency", "commonest_class"}
    assert sum(tenth["cases"] for tenth in churn.scores["calibration"]) == 200
    assert churn.scores["lift"] > 1.3


def test_amounts_stay_in_range_and_their_intervals_cover(history, spend, strangers):
    other, orders = strangers
    truth = np.array(list(map(sum, orders)))
    value, low, high = spend.predict(other, np.arange(400), float(at(330))).T
    assert (low >= 0).all()
    assert ((low <= value) & (value <= high)).all()
    assert high.max() <= outcome(SPEND).examples(history, "customer").values.max()
    assert 0.85 <= np.mean((low <= truth) & (truth <= high)) <= 0.98
    assert 0.85 <= spend.scores["coverage"] <= 0.98


def test_amounts_stay_in_range_for_rows_unlike_any_that_were_fitted(rows, spend):
    huge = history_of(rows | {"orders": [row | {"amount": (-1) ** row["day"] * 1e25} for row in rows["orders"]]})
    table = spend.predict(huge, EVERYONE)
    assert ((table >= 0) & (table <= spend.model.bounds[1])).all()


@pytest.mark.parametrize("labels", [["yes", "no"], ["a", "b", "c"], [0.0, 1.5, 7.0]], ids=["two", "three", "numbers"])
def test_random_outcomes_score_chance_and_warn(history, labels):
    rng = np.random.default_rng(0)
    examples = DatedExamples.of(rng.integers(200, size=900), at(rng.integers(200, 330, 900)), rng.choice(labels, 900))
    forecaster = fit_forecaster(history, "customer", examples)
    evaluation = forecaster.scores["evaluation"]
    assert evaluation["score"] < evaluation["baselines"]["commonest_class" if examples.classes else "mean"] + 0.08
    assert "That may be chance" in forecaster.warnings[-1]


def test_a_backtest_with_few_cases_of_one_outcome_says_so(history, churn):
    rng = np.random.default_rng(0)
    labels = np.where(np.arange(900) % 30, "paid", "lost")
    examples = DatedExamples.of(rng.integers(200, size=900), at(rng.integers(200, 330, 900)), labels)
    warnings = fit_forecaster(history, "customer", examples).warnings
    assert any(re.match(r"The outcome 'lost' has only \d+ of the backtest's", warning) for warning in warnings)
    assert not any("has only" in warning for warning in churn.warnings)


def test_a_season_is_learned_from_years_of_examples(history):
    rng = np.random.default_rng(0)
    times = at(-1500) + rng.uniform(0, 4 * YEAR, 1600)
    is_summer = np.isin(times.astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12, [5, 6, 7])
    examples = DatedExamples.of(rng.integers(200, size=1600), times, list(map(str, is_summer)))
    forecaster = fit_forecaster(history, "customer", examples)
    assert forecaster.scores["evaluation"]["score"] > 0.9
    assert forecaster.reasons(history, EVERYONE[:1], float(at(-181)))[0][0].text == "it is day 185 of the year"


def columns_kept(rows, question):
    history = history_of(rows)
    inputs, warnings = choose_candidates(history, "customer", *examples_and_split(history, "customer", question))
    return {one.column.name for one in inputs if isinstance(one, Trait) and one.column}, warnings


def test_columns_that_hold_the_present_are_left_out_and_honest_ones_kept(rows):
    def columns(customer):
        last = last_day(rows, customer["id"])
        return {
            "last_order": last,
            "idle_days": None if last is None else 360 - last,
            "total_spent": sum(amounts(rows, customer["id"])),
            "status": "active" if last and last > 300 else "lapsed",
            "cohort": customer["day"] // 7,
        }

    kept, warnings = columns_kept(rows | {"customers": [row | columns(row) for row in rows["customers"]]}, outcome())
    assert kept == {"plan", "cohort", "size"}
    left_out = [re.match(r"The column '(\w+)' is left out", warning)[1] for warning in warnings]
    assert sorted(left_out) == ["idle_days", "last_order", "status", "total_spent"]


def test_a_total_is_left_out_though_a_short_horizon_hardly_changes_it(rows):
    customers = [row | {"total_spent": sum(amounts(rows, row["id"]))} for row in rows["customers"]]
    assert columns_kept(rows | {"customers": customers}, outcome(within="3 days"))[0] == {"plan", "size"}


def test_a_parents_column_that_holds_the_present_is_left_out(rows):
    customers = [row | {"region": f"r{number // 2}"} for number, row in enumerate(rows["customers"])]
    recent = [len(amounts(rows, row["id"], after=330)) for row in customers]
    regions = [{"id": f"r{n}", "size": n, "orders_lately": sum(recent[2 * n : 2 * n + 2])} for n in range(100)]
    assert columns_kept(rows | {"customers": customers, "regions": regions}, outcome())[0] == {"plan", "size"}


@pytest.mark.parametrize("name", ["churn", "spend"])
def test_a_forecaster_answers_alike_once_saved_or_pickled(history, name, request):
    forecaster = request.getfixturevalue(name)
    file = io.BytesIO()
    forecaster.save(file)
    file.seek(0)
    for copy in Forecaster.load(file), pickle.loads(pickle.dumps(forecaster)):
        assert (copy.inputs, copy.scores, copy.classes) == (forecaster.inputs, forecaster.scores, forecaster.classes)
        np.testing.assert_array_equal(copy.predict(history, EVERYONE), forecaster.predict(history, EVERYONE))
        assert copy.reasons(history, EVERYONE[:9]) == forecaster.reasons(history, EVERYONE[:9])


def test_a_file_that_is_cut_short_is_refused(churn):
    file = io.BytesIO()
    churn.save(file)
    with pytest.raises(StencilError, match="forecaster"):
        Forecaster.load(io.BytesIO(file.getvalue()[:500]))


def test_any_moment_and_no_node_can_be_asked_about(history, churn):
    assert np.isfinite(churn.predict(history, np.array([0, 0]), at([-1000, 100_000]))).all()
    assert churn.predict(history, EVERYONE[:0]).shape == (0, 2)
    assert churn.reasons(history, EVERYONE[:0]) == []


def test_reasons_are_true_of_the_rows(rows, history, churn):
    customers = [row["id"] for row in rows["customers"]]
    checked = 0
    for customer, reasons in zip(customers, churn.reasons(history, rows_of(history, customers)), strict=True):
        assert 1 <= len(reasons) <= 3
        assert [one.weight for one in reasons] == sorted((one.weight for one in reasons), reverse=True)
        for reason in reasons:
            assert not re.search(r"nan|inf|None|e[+-]\d|_|  ", reason.text)
            idle = re.fullmatch(r"(?:no order for|latest order) (\d+) days(?: ago)?", reason.text)
            counted = re.match(r"(no|\d+) orders? in the last (\d+) days", reason.text)
            if idle:
                assert int(idle[1]) == 360 - last_day(rows, customer)
            if counted:
                assert int(counted[1].replace("no", "0")) == len(amounts(rows, customer, after=360 - int(counted[2])))
            checked += bool(idle or counted)
    assert checked > 40


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("time since the latest of the orders", 214 * DAY, "no order for 214 days"),
        ("orders in the last 7 days", 0, "no orders in the last 7 days"),
        ("orders in the last 56 hours", 1, "1 order in the last 56 hours, where most have 25 or more"),
        ("lowest amount of orders", 2, "lowest amount of orders: 2, where most have 25 or more"),
        ("average amount of orders", 50, "average amount of orders: 50"),
        ("latest amount of orders", None, "no latest amount of orders"),
        ("share of orders with channel web among the last 5", None, "no orders so far"),
        ("usual gap between orders", None, "orders on one occasion at most"),
        ("transfers from it", 90, "90 transfers from it, where most have 75 or less"),
        ("orders of its latest store in the last 7 days", 30, "30 orders of its latest store in the last 7 days"),
    ],
)
def test_reasons_read_well(history, name, value, text):
    aggregates = candidate_aggregates(Schema(history, history.now), "customer", 7 * DAY)
    aggregate = next(one for one in aggregates if describe(history, one) == name)
    assert reason_text(history, aggregate, value, np.linspace(0, 100, 33)) == text


def test_every_input_has_words_of_its_own(history):
    aggregates = candidate_aggregates(Schema(history, history.now), "customer", 7 * DAY, with_context=True)
    names = [describe(history, one) for one in aggregates]
    assert sorted({name for name in names if names.count(name) > 1}) == []
    values = inputs_as_of(history, "customer", aggregates, EVERYONE[:1], at([300]))[0]
    for aggregate, value in zip(aggregates, np.nan_to_num(values).tolist(), strict=True):
        for one in value, None:
            assert not re.search(r"nan|inf|None|  ", reason_text(history, aggregate, one, np.linspace(0, 100, 33)))
