import pytest

from benchmarks.methods import Ours
from benchmarks.peers.base import Budget
from benchmarks.results import RunLog
from benchmarks.runner import Runner
from benchmarks.sections import SECTIONS, Case, Row, Section

BUDGET = Budget(cap=0, threads=1)


@pytest.fixture
def run(example, tmp_path):
    def run_one(method, variant=None):
        runner = Runner(lambda _: example, RunLog(tmp_path / "runs.jsonl"), BUDGET, seeds=1)
        (result,) = runner.run(Section("Title", [Case("acm")], [Row("row", method, variant)]))["row"]["acm"]
        return result

    return run_one


def test_the_same_settings_are_run_once(run, tmp_path):
    assert run(Ours({"steps": 2})) == run(Ours({"steps": 2, "preset": "default"}))
    assert len((tmp_path / "runs.jsonl").read_text().splitlines()) == 1


def test_the_random_metapath_has_its_weight_recorded(run):
    assert 0 <= run(Ours({"steps": 2}), "random links").random_weight < 1


@pytest.mark.parametrize("name", SECTIONS)
def test_every_row_has_settings_that_exist(name):
    assert all(row.method.identity(BUDGET) for row in SECTIONS[name].rows)
