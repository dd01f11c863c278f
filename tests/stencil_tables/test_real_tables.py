"""The mappings in docs/tables.md, on the public tables that they are for."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchmarks.databases import copy_database
from stencil_core.graph.features import dense
from stencil_tables import draft_mapping, parse_mapping, read_tables, write_mapping
from stencil_tables.sources.connections import connect
from tests.stencil_tables.helpers import drafted_reading, relations_of, sizes_of

PAGE = (Path(__file__).parents[2] / "docs/tables.md").read_text()
MAPPINGS = {name: text for text, name in re.findall(r"```yaml\n(# (\w+)\.yaml\n.*?)```", PAGE, re.DOTALL)}
SIZES = {
    "imdb": ({"movie": 4919, "director": 2398, "actor": 6255}, 19_532),
    "dblp": ({"author": 14_475, "paper": 14_376, "conf": 20}, 56_170),
    "lastfm": ({"user": 1892, "artist": 17_632, "tag": 9718}, 226_705),
}


def all_files(name):
    if "STENCIL_TEST_DATA" not in os.environ:
        pytest.skip("STENCIL_TEST_DATA is not set")
    return {path.name: path for path in sorted(Path(os.environ["STENCIL_TEST_DATA"], "tables", name).iterdir())}


def files_of(name):
    return {file: all_files(name)[file] for file in parse_mapping(MAPPINGS[name]).files}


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


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "target", "sizes", "relations"),
    [
        ("air-routes", "airport", {"airport": 3504, "country": 237, "continent": 7}, {"airport route airport": 50_637}),
        ("codex-m", "entity", {"entity": 17_050}, {"entity P106 entity": 71_596}),
        ("ml-100k", "item", {"user": 943, "item": 1682, "entity": 33_030}, {"item film.film.actor entity": 40_152}),
        ("ergast-f1", "driver", {"driver": 864, "race": 1149, "constructor": 212}, {"race to circuit": 1149}),
    ],
)
def test_graph_files_and_exports_are_drafted(name, target, sizes, relations):
    graph = drafted_reading(all_files(name)).graph
    assert sizes.items() <= sizes_of(graph).items()
    assert relations.items() <= relations_of(graph).items()
    assert draft_mapping(all_files(name))["target"] == target
    assert not any(r"\N" in nodes.ids for nodes in graph.nodes.values())


@pytest.mark.real_data
def test_results_have_the_time_of_their_race_and_keep_their_columns():
    files = {name: all_files("ergast-f1")[name] for name in ("races.csv", "drivers.csv", "results.csv")}
    (results,) = drafted_reading(files).graph.events
    assert (results.name, results.times[0]) == ("results", datetime(2008, 3, 16, tzinfo=UTC).timestamp())
    assert [results.columns[name].tolist()[0] for name in ("grid", "position", "points")] == [1, 1, 10]


@pytest.mark.real_data
def test_chinook_is_one_graph_as_a_file_on_a_server_and_with_no_declared_keys(postgres, tmp_path):
    def described(graph):
        ends = ((one, graph.nodes[one.source_type].ids, graph.nodes[one.target_type].ids) for one in graph.relations)
        edges = {repr(one): {(s[i], t[j]) for i, j in zip(*one.matrix.nonzero(), strict=True)} for one, s, t in ends}
        rows = {
            kind: dense(nodes.features).tolist() for kind, nodes in graph.nodes.items() if nodes.features is not None
        }
        return edges | {kind: dict(zip(graph.nodes[kind].ids, rows[kind], strict=True)) for kind in rows}

    (file,) = all_files("chinook").values()
    graph = drafted_reading({"chinook": file}).graph
    assert set(relations_of(graph)) >= {
        *("album to artist", "customer to employee", "employee reports_to employee", "invoice to customer"),
        *("invoice to track", "playlist to track", "track to album", "track to genre", "track to media_type"),
    }
    copy_database(file, url := postgres.new_database(), declared=True)
    with connect(url) as database:
        assert described(drafted_reading({database.name: database}).graph) == described(graph)
    copy_database(file, f"sqlite:///{tmp_path}/bare", declared=False)
    bare = relations_of(drafted_reading(files := {"chinook": tmp_path / "bare"}).graph)
    assert set(bare) ^ set(relations_of(graph)) == {"customer to employee", "customer to support_rep"}
    assert re.findall(r"Unsure of '(\w+)'", write_mapping(draft_mapping(files))) == ["SupportRepId"]
