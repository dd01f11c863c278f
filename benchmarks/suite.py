"""Public graphs as tables, each in a folder with a `mapping.yaml` and a `task.json`."""

import gzip
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from stencil_core import Graph
from stencil_core.evaluation.links import Links
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.linalg.sparse import Sparse, compact, kept_entries, row_lengths
from stencil_core.links.interactions import Rows
from stencil_tables import parse_mapping, read_tables

LINK_SETS = ("gowalla", "ml-1m", "ml-100k-kg", "yelp-hin", "citeulike-t", "air-routes", "lastfm")
CLASS_SETS = ("aifb", "cora", "yelp-business", "tolokers", "wordnet")

_LASTFM_HELD_OUT = 0.1
_LASTFM = """
tables:
  - {file: user_artist.dat, columns: [user, artist, plays], source: user, target: artist, weight: plays, damp: log1p}
  - {file: artist_tag.dat, columns: [artist, tag], source: artist, target: tag, count_repeats: true, damp: log1p}
  - {file: user_user.dat, columns: [user, friend], source: user, target: friend, target_type: user}
"""


@dataclass(frozen=True)
class LinkTask:
    graph: Graph
    predict: str
    hidden: Sparse
    """The test links, which the graph lacks."""

    @property
    def known(self) -> Links:
        return Links.of(resolve_hop(self.graph, self.predict))

    @property
    def sources(self) -> Rows:
        """Those with links of both kinds."""
        return np.flatnonzero((row_lengths(self.hidden) > 0) & (self.known.source_degrees > 0))


def link_task(data: Path, name: str) -> LinkTask:
    if name == "lastfm":
        graph = read_graph(data / "tables/lastfm", _LASTFM)
        first, *others = graph.relations
        is_hidden = np.random.default_rng(0).random(first.matrix.nnz) < _LASTFM_HELD_OUT
        known = Graph(graph.nodes, [replace(first, matrix=kept_entries(first.matrix, ~is_hidden)), *others])
        return LinkTask(known, "user-artist", compact(kept_entries(first.matrix, is_hidden)))
    folder = data / "suite" / name
    graph, task = read_graph(folder), _task(folder)
    rows = [{node: row for row, node in enumerate(graph.nodes[task[end]].ids)} for end in ("source", "target")]
    pairs = np.array([[rows[0][source], rows[1][target]] for source, target in _pairs(folder / task["test"])])
    hidden = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(rows[0]), len(rows[1])))
    return LinkTask(
        graph, f"{task['source']}-{task['target']}", compact(hidden + hidden.T if task.get("symmetric") else hidden)
    )


def class_task(data: Path, name: str) -> tuple[Graph, str]:
    """The graph, with labels on its target type; and that type."""
    folder = data / "suite" / name
    graph, task = read_graph(folder), _task(folder)
    labels, nodes = dict(_pairs(folder / task["labels"])), graph.nodes[task["target"]]
    graph.nodes[task["target"]] = replace(nodes, labels=[labels.get(node) for node in nodes.ids])
    return graph, task["target"]


def read_graph(folder: Path, mapping_text: str | None = None) -> Graph:
    mapping = parse_mapping(mapping_text or (folder / "mapping.yaml").read_bytes())
    return read_tables(mapping, {name: folder / name for name in mapping.files}).graph


def _task(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "task.json").read_bytes()))


def _pairs(file: Path) -> list[list[str]]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t")[:2] for line in lines][1:]
