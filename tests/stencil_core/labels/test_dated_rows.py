"""Ordinary labels on a graph with dated rows."""

import io
import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest

from stencil_cli.expressions import read_question
from stencil_core import Graph
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.graph.attributes import Attribute
from stencil_core.labels.fitting import fit_predictor
from stencil_core.labels.moments import EarlierLabels, fit_linear_model, shared_moments
from stencil_core.labels.restatement import warn_of_restatement
from stencil_core.outcomes import History, Outcome
from stencil_core.tuning import labels as tuned

DAY = 86_400
COUNT = 120
ROWS = np.arange(COUNT)
NOISE = np.random.default_rng(1).normal(0, 0.35, (COUNT, 8)).astype(np.float32)
IS_ODD = ROWS % 2 == 1


def bank(accounts, days, amounts):
    """Payments that have a time and an amount, and lead to accounts."""
    payments = np.arange(len(accounts))
    nodes = {
        "account": {"ids": ROWS},
        "payment": {"ids": payments, "attributes": {"amount": list(map(float, amounts))}},
    }
    edges = [{"source_type": "payment", "target_type": "account", "source": payments, "target": np.array(accounts)}]
    graph = Graph.from_dict({"nodes": nodes, "edges": edges})
    dated = replace(graph.nodes["payment"], times=np.array(days, dtype=np.float64) * DAY)
    return replace(graph, nodes=graph.nodes | {"payment": dated})


def payments(count=1500):
    rng = np.random.default_rng(0)
    return rng.integers(COUNT, size=count), rng.integers(401, size=count), rng.uniform(10, 100, count)


def classes(is_true):
    return LabelSet.fit(ROWS, np.where(is_true, "yes", "no").tolist(), NOISE.__getitem__)


def test_a_node_is_judged_by_its_rows_and_told_which():
    accounts, days, amounts = payments()
    is_risky = np.isin(ROWS, accounts[amounts < 14]) ^ (ROWS % 8 == 0)
    graph = bank(accounts, days, amounts)
    predictor = fit_predictor(graph, "account", NOISE, classes(is_risky), device="cpu")
    assert predictor.scores["auc"] > 0.75
    assert predictor.warnings == []
    reasons = predictor.explainer.reasons(History(graph), ROWS, towards=is_risky.astype(np.intp))
    assert np.mean([of_node[0].text.startswith("lowest amount of payments") for of_node in reasons]) > 0.5


def test_labels_are_not_read_back_from_an_attribute_of_their_own_rows():
    graph = bank(*payments(COUNT))
    copied = replace(graph.nodes["payment"], attributes={"flag": Attribute("number", IS_ODD.astype(np.float64))})
    graph = replace(graph, nodes=graph.nodes | {"payment": copied})
    predictor = fit_predictor(graph, "payment", NOISE, classes(IS_ODD), device="cpu")
    assert predictor.scores["auc"] < 0.7
    assert predictor.warnings == []


@pytest.mark.parametrize(("are_numbers", "most_kept", "first_day"), [(False, COUNT, 400), (True, 100, -1)])
def test_later_rows_reach_the_answers_and_no_fit(monkeypatch, are_numbers, most_kept, first_day):
    monkeypatch.setattr(tuned, "MOST_KEPT_VECTORS", most_kept)
    accounts, days, amounts = payments()
    later = np.repeat(ROWS[IS_ODD], 30)
    graph = bank([*accounts, *later], [*days, *[500] * len(later)], [*amounts, *[999] * len(later)])
    vectors = NOISE + IS_ODD[:, None].astype(np.float32)
    file = io.BytesIO()
    EarlierLabels.of(ROWS, DAY * np.where(ROWS < 20, first_day, 400.0 + ROWS // 10), NOISE.__getitem__).save(file)
    earlier = EarlierLabels.load(io.BytesIO(file.getvalue()))

    labels = (IS_ODD + ROWS / 1000).tolist() if are_numbers else np.where(IS_ODD, "yes", "no").tolist()
    linear = fit_linear_model(ROWS, labels, vectors.__getitem__, earlier, is_dated=True, are_numbers=are_numbers)
    predictor = fit_predictor(graph, "account", vectors, linear, device="cpu", earlier=earlier)
    assert linear.known(ROWS) == labels
    for scores in linear.scores, predictor.scores:
        assert scores["evaluation"]["cases"] == most_kept
        assert scores["evaluation"]["score"] < (0.15 if are_numbers else 0.7)
    assert predictor.warnings == []
    assert np.isfinite(predictor.table(ROWS)).all()


def test_moments_are_only_rounded_down_and_the_busiest_stay():
    moments = np.array([*range(30), *[17] * 50, *[0] * 500], dtype=np.float64)
    rounded = shared_moments(moments)
    assert len(set(rounded)) == tuned.MOST_MOMENTS
    assert (rounded <= moments).all()
    assert (moments - rounded).max() < 8
    assert (rounded[30:] == moments[30:]).all()
    assert shared_moments(np.array([5.0, 3, 5])).tolist() == [5, 3, 5]


def totals_since(day):
    accounts, days, amounts = payments()
    return np.bincount(accounts[days > day], amounts[days > day], COUNT)


@pytest.mark.parametrize(
    ("labels", "question", "within"),
    [
        (lambda: classes(totals_since(370) == 0), "count(payment) = 0", "30 days"),
        (lambda: classes(totals_since(220) >= 300), "sum(payment.amount) >= 300", "180 days"),
        (lambda: NumberSet.fit(ROWS, totals_since(340), NOISE.__getitem__), "sum(payment.amount)", "60 days"),
    ],
)
def test_a_restating_label_is_shown_its_own_rule_and_horizon(labels, question, within):
    history = History(bank(*payments()))
    (warning,) = warn_of_restatement(history, "account", labels(), EarlierLabels())
    assert "says nothing of the future" in warning
    assert warning.endswith(f'stencil predict "{question}" --for account --within "{within}"')
    outcome = Outcome.read(json.loads(re.search(r"\{.*\}", warning)[0])["outcome"])
    assert len(outcome.examples(history, "account")) > COUNT


def test_the_command_asks_what_the_body_does_whatever_the_names():
    table = 'pay (v1.0) "$(x)"'
    history = History(bank(*payments()), {table: "payment"})
    (warning,) = warn_of_restatement(history, "account", classes(totals_since(220) >= 300), EarlierLabels())
    _, _, question, _, _, _, within = shlex.split(warning.split("or run: ")[1])
    body = json.loads(re.search(r"\{.*\}", warning)[0])
    assert body["outcome"]["table"] == table
    assert read_question(question, within, None, None) == body["outcome"]
