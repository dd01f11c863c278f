"""Artists for Last.fm's users (HetRec 2011), as `/neighbors?type=user&among=artist&exclude_linked=true` ranks them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks.peers import cleora
from benchmarks.peers.base import Budget
from benchmarks.timing import report
from stencil_cli.throwaway import throwaway_service
from stencil_client import Client
from stencil_core import Graph
from stencil_tables import parse_mapping, read_tables

_HELD_OUT, _K = 0.1, 20
_LISTENERS, _POPULARITIES = "artist-user-artist", (0, 0.05)
_MAPPING = """
tables:
  - {file: user_artist.dat, columns: [user, artist, plays], source: user, target: artist, weight: plays, damp: log1p}
  - {file: artist_tag.dat, columns: [artist, tag], source: artist, target: tag, count_repeats: true, damp: log1p}
  - {file: user_user.dat, columns: [user, friend], source: user, target: friend, target_type: user}
"""


def run(folder: Path, seeds: int, budget: Budget) -> str:
    mapping = parse_mapping(_MAPPING)
    graph = read_tables(mapping, {name: folder / name for name in mapping.files}).graph
    recalls: dict[str, list[float]] = {}
    with throwaway_service() as service, Client(service.url) as client:
        for seed in range(seeds):
            known, hidden = split(graph, seed)
            for method, scores in _scores(client, known, seed, budget):
                recalls.setdefault(method, []).append(recall(scores, known.relations[0].matrix, hidden))
    return report.section(
        "Recommending",
        f"Last.fm, with {_HELD_OUT:.0%} of the links from users to artists held out. The share of a user's that are "
        f"among the first {_K} artists not yet linked; a mean over users, and over {seeds} seeds.",
        report.table(
            ["", f"Recall@{_K}"], [[method, f"{100 * np.mean(runs):.1f}"] for method, runs in recalls.items()]
        ),
    )


def split(graph: Graph, seed: int) -> tuple[Graph, Any]:
    """The graph without some edges of its first relation, and those edges."""
    first, *others = graph.relations
    edges = first.matrix.tocoo()
    is_hidden = np.random.default_rng(seed).random(edges.nnz) < _HELD_OUT
    known, hidden = (
        sparse.csr_array((edges.data[kept], (edges.row[kept], edges.col[kept])), shape=edges.shape)
        for kept in (~is_hidden, is_hidden)
    )
    return Graph(graph.nodes, [replace(first, matrix=known), *others]), hidden


def recall(scores: Any, known: Any, hidden: Any) -> float:
    best = np.argpartition(np.where(known.toarray() > 0, np.inf, -scores), _K)[:, :_K]
    wanted = hidden.toarray() > 0
    found, counts = np.take_along_axis(wanted, best, axis=1).sum(axis=1), wanted.sum(axis=1)
    return float((found[counts > 0] / counts[counts > 0]).mean())


def _scores(client: Client, graph: Graph, seed: int, budget: Budget) -> Iterator[tuple[str, Any]]:
    """`[users, artists]` by each method."""
    users, artists = graph.nodes["user"].ids, {node: row for row, node in enumerate(graph.nodes["artist"].ids)}
    for title, metapaths in ("the chosen metapaths", None), (f"`{_LISTENERS}`", [_LISTENERS]):
        job = client.train(graph, metapaths, target="artist", seed=seed, progress=False)
        for popularity in _POPULARITIES:
            answers = job.neighbors_of(
                users, _K, type="user", among="artist", exclude_linked=True, popularity=popularity
            )
            scores = np.zeros((len(users), len(artists)))
            for row, neighbors in zip(scores, answers, strict=True):
                row[[artists[other["node"]] for other in neighbors]] = 1
            yield f"`default` on {title}, `popularity={popularity}`", scores
    links = (graph.relations[0].matrix > 0).astype(np.float32)
    yield "Popularity", links.sum(axis=0)[None]
    by_artist = normalize(links.T)
    yield "Item-to-item cosine", ((links @ by_artist) @ by_artist.T).toarray()
    by_type = cleora.embed_all(graph, seed, budget)
    yield "pycleora", normalize(by_type["user"]) @ normalize(by_type["artist"]).T
