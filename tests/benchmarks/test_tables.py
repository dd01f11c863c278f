from benchmarks.datasets import PAPER_GRAPHS
from benchmarks.plots import plot
from benchmarks.results import METRICS, Result
from benchmarks.tables import markdown


def runs(*scores, **fields):
    return [Result(dict.fromkeys(METRICS, score), seconds=2, **fields) for score in scores]


def test_a_cell_is_the_mean_and_spread_over_seeds():
    assert "| ours |" + " 60.0 ± 10.0 |" * 4 + " 2.0 |" in markdown("Title", {"ours": {"acm": runs(50, 60, 70)}})


def test_a_method_that_cannot_run_gets_dashes():
    assert "| raw |" + " — |" * 5 in markdown("Title", {"raw": {"freebase": []}})


def test_the_summary_covers_only_the_graphs_of_the_paper():
    row = {"acm": runs(90, 93), "imdb": runs(30, 30), "dblp": runs(60, 63), "freebase": runs(0, 0)}
    assert "| ours | 61.0 ± 1.4 | 2.0 |" in markdown("Title", {"ours": row})


def test_there_is_no_summary_without_all_of_those_graphs():
    assert "12 cells" not in markdown("Title", {"ours": {"acm": runs(90)}})


def test_the_weight_of_a_random_metapath_is_shown():
    assert "| 2.0 | 3.0 |" in markdown("Title", {"ours": {"acm": runs(90, random_weight=0.03)}})


def test_a_plot_allows_missing_cells(tmp_path):
    results = {"ours": dict.fromkeys(PAPER_GRAPHS, runs(50, 60)), "raw": {graph: [] for graph in PAPER_GRAPHS}}
    plot("Title", results, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
