"""Questions about the future, by the commands and the client."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pytest

from stencil_client import Client, ClientError, JobFailedError, Tables
from tests.app.test_forecasts import DAYS, MAPPING, day, tables, train
from tests.stencil_cli.test_commands import on_a_service

CHURN = "predict", "count(orders) = 0", "--for", "customer", "--within", "30 days", "--name", "churn"
DATED = "  - {file: left.csv, type: customer, id: node, label: label, label_time: time, label_within: 30 days}\n"


def orders_by_customer():
    days = {}
    for order in csv.DictReader(tables()["orders.csv"].splitlines()):
        days.setdefault(order["customer"], []).append(order["at"])
    return days


def examples(moments=(150, 200, 250)):
    """Whether each customer placed no order in the 30 days after each moment."""
    return [
        (customer, day(at), str(not any(day(at) < ordered <= day(at + 30) for ordered in days)).lower())
        for customer, days in orders_by_customer().items()
        for at in moments
    ]


def as_table(rows):
    return "node,time,label\n" + "".join(f"{','.join(row)}\n" for row in rows)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def shop(service):
    with Client(str(service.client.base_url)) as client:
        job = client.job(train(service, None))
        yield job
        job.delete()


@pytest.mark.long("postgres")
def test_a_question_is_backtested_and_its_answers_are_written_likeliest_first(stencil, shop, tmp_path):
    printed = stencil(*CHURN, "--out", "churn.csv", "--job", shop.id).stdout
    told = shop.labels("churn")
    for part in f"{told['evaluation']['score']:.1%}  this forecast", "the same as last time":
        assert part in printed
    riskiest = shop.classify(shop.likely("churn", "true", 1)[0]["node"], label_set="churn", explain=True)
    assert riskiest["reasons"]["aggregates"][0]["text"] in printed
    assert f"a lift of {told['scores']['lift']:.2f}" in printed
    chances = {row["node"]: float(row["probabilities.true"]) for row in rows_of(tmp_path / "churn.csv")}
    assert list(chances.values()) == sorted(chances.values(), reverse=True)
    assert (len(chances), chances["c0"] > 0.5 > chances["c1"]) == (150, True)

    earlier = stencil(*CHURN, "--as-of", day(40), "-k", "2", "--out", "then.jsonl", "--json", "--job", shop.id)
    answer = json.loads(earlier.stdout)
    assert answer["created_at"] == told["created_at"]  # it was not fitted again
    first_lines = (tmp_path / "then.jsonl").read_text().splitlines()[:2]
    assert [node["node"] for node in answer["highest"]] == [json.loads(line)["node"] for line in first_lines]
    assert shop.classify("c0", label_set="churn", as_of=date.fromisoformat(day(40)))["label"] == "false"
    stencil(*CHURN, "--as-of", "2020-01-01", "--out", "nobody.csv", "--job", shop.id)
    assert rows_of(tmp_path / "nobody.csv") == []
    stencil(*CHURN, "--as-of", day(200), "--active-within", "10 days", "--out", "active.csv", "--job", shop.id)
    active = {one for one, days in orders_by_customer().items() if any(day(190) < at <= day(200) for at in days)}
    assert {row["node"] for row in rows_of(tmp_path / "active.csv")} == active != set()

    assert "count(orders) = 0 within 30 days" in stencil("labels", "--job", shop.id).stdout
    assert "From its past" in stencil("classify", "c0", "--label-set", "churn", "--explain", "--job", shop.id).stdout
    sqlite3.connect(tmp_path / "out.sqlite").close()
    to_database = "--to", "sqlite:///out.sqlite", "--table", "risk", "--what", "classes", "--label-set", "churn"
    stencil("export", *to_database, "--as-of", day(40), "--job", shop.id)
    with closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        written = database.execute("SELECT label, as_of, fitted_on_later_outcomes FROM risk WHERE node = 'c0'")
        assert written.fetchall() == [("false", day(40), 1)]


@on_a_service
def test_a_number_of_some_rows_is_predicted(stencil, shop):
    question = "predict", "sum(orders.total)", "--within", "30 days", "--job", shop.id
    printed = stencil(*question, "--where", '{"total": {"gt": 10}}').stdout
    assert all(part in printed for part in ("R²", "within their 90% intervals", "likely from"))
    assert "not a date or a time" in stencil(*question, "--as-of", "soon", code=1).stderr
    assert "must end in" in stencil(*question, "--out", "x.parquet", code=1).stderr
    assert "Give a horizon of at most" in stencil(*question, "--within", "2 years", code=1).stderr


@on_a_service
def test_a_table_with_times_gives_dated_examples(stencil, shop, tmp_path):
    (tmp_path / "left.csv").write_text(as_table(examples()))
    printed = stencil("labels", "left", "left.csv", "--within", "30 days", "--likely", "true", "--job", shop.id).stdout
    assert f"450 examples. The backtest held out the 150 latest outcomes, as of {day(250)}" in printed
    (tmp_path / "few.csv").write_text(as_table(examples([250])[:20]))
    stencil("labels", "left", "few.csv", "--undated", "--job", shop.id)
    assert shop.labels("left")["model"] == "linear"


@on_a_service
def test_examples_come_in_any_usual_form(shop, monkeypatch):
    sent = []
    monkeypatch.setattr(shop, "_put_label_set", lambda name, body, **_: sent.append(json.dumps(body)))
    records = [{"node": 7, "time": pd.Timestamp("2024-03-01T12:00"), "label": "a", "other": 1}]
    frame = pd.DataFrame(records)
    for given in records, frame, pa.Table.from_pandas(frame), [(7.0, frame["time"].to_numpy()[0], "a")]:
        shop.predict_from_examples("x", given, within=timedelta(days=30), wait=False)
    example = {"node": "7", "time": "2024-03-01T12:00:00", "label": "a"}
    assert set(sent) == {json.dumps({"examples": [example], "within": "30 days", "kind": "class"})}
    for given, cause in (
        (frame[["node", "label"]], "no column 'time'"),
        ([("a", "b")], "not an example"),
        ({}, "a list"),
    ):
        with pytest.raises(ClientError, match=cause):
            shop.predict_from_examples("x", given)


@pytest.mark.long("postgres")
def test_labels_that_a_mapping_dates_make_a_forecast_that_a_sync_keeps_up(stencil, service, tmp_path):
    name = uuid4().hex
    (tmp_path / "shop.yaml").write_text(MAPPING + DATED)
    for file, content in tables().items():
        (tmp_path / file).write_text(content)
    sync = "sync", "shop.yaml", "--name", name, "--preset", "fast", "--no-retrain"

    (tmp_path / "left.csv").write_text(as_table(examples()[:12]))
    assert "There are 12 examples" in stencil(*sync).stderr
    with Client(str(service.client.base_url)) as client:
        with pytest.raises(JobFailedError, match="There are 12 examples"):
            client.job(name).wait_for_labels("graph")

        (tmp_path / "left.csv").write_text(as_table(examples()))
        sqlite3.connect(tmp_path / "out.sqlite").close()
        synced = stencil(*sync, "--to", "sqlite:///out.sqlite", "--write", "classes=risk")
        assert "Wrote 150 rows to risk" in synced.stdout
        job = client.job(name)
        (told,) = job.label_sets()
        assert (told["name"], told["model"], told["labelled"], told["status"]) == ("graph", "forecast", 450, "ready")
        answer = job.classify("c0")
        assert (answer["label"], answer["known_label"], answer["as_of"]) == ("true", None, day(DAYS))

        assert job.forget(["c0"]).wait_for_labels("graph")["labelled"] == 447
        undated = Tables(MAPPING, {file: tmp_path / file for file in tables()})
        assert client.train(undated, name=name, preset="fast").label_sets() == []
        for one in client.jobs(name=name):
            one.delete()
