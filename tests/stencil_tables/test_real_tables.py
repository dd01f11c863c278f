"""The mappings in docs/tables.md, on the public tables that they are for."""

import os
import re
from pathlib import Path

import pytest

from stencil_tables import draft_mapping, parse_mapping, read_tables

PAGE = (Path(__file__).parents[2] / "docs/tables.md").read_text()
MAPPINGS = {name: text for text, name in re.findall(r"```yaml\n(# (\w+)\.yaml\n.*?)```", PAGE, re.DOTALL)}
SIZES = {
    "imdb": ({"movie": 4919, "director": 2398, "actor": 6255}, 19_532),
    "dblp": ({"author": 14_475, "paper": 14_376, "conf": 20}, 56_170),
    "lastfm": ({"user": 1892, "artist": 17_632, "tag": 9718}, 226_705),
}


def files_of(name):
    if "STENCIL_TEST_DATA" not in os.environ:
        pytest.skip("STENCIL_TEST_DATA is not set")
    return {
        file: Path(os.environ["STENCIL_TEST_DATA"], "tables", name, file)
        for file in parse_mapping(MAPPINGS[name]).files
    }


def test_the_imdb_mapping_is_short():
    assert len(MAPPINGS["imdb"].splitlines()) <= 15


def test_the_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["later"].graph.nodes["paper"].features.shape == (1, 2)


@pytest.mark.real_data
@pytest.mark.parametrize("is_drafted", [False, True], ids=["written", "drafted"])
@pytest.mark.parametrize("name", SIZES)
def test_a_mapping_gives_the_whole_graph(name, is_drafted):
    files = files_of(name)
    options = {"imdb": {"label": "genres"}, "dblp": {"encoding": "gbk"}}.get(name, {})
    mapping = parse_mapping(draft_mapping(files, **options) if is_drafted else MAPPINGS[name])
    graph = read_tables(mapping, files).graph
    assert ({kind: len(nodes) for kind, nodes in graph.nodes.items()}, graph.edge_count) == SIZES[name]


@pytest.mark.real_data
def test_paper_titles_tell_the_areas_of_authors():
    from stencil_core import Stencil
    from stencil_core.analysis.scores import score

    graph = read_tables(parse_mapping(MAPPINGS["dblp"]), files_of("dblp")).graph
    model = Stencil(["author-paper-author", "author-paper-conf-paper-author"], preset="fast").fit(graph)
    scores = score(model.embed(), graph.nodes["author"].labels)
    assert scores.scored_nodes == 4057
    assert scores.micro_f1 >= 0.91
