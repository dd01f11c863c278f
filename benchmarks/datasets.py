"""The four public graphs, converted from the files that their authors published.

ACM and IMDb are from Wang et al. (HAN, WWW 2019); DBLP and Freebase are from Wang et al. (HeCo, KDD 2021).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.csgraph import connected_components

from stencil_core import Graph
from stencil_core.graph.metapaths import resolve_metapaths
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.views import View, build_view


@dataclass(frozen=True)
class Dataset:
    graph: Graph
    metapaths: list[str]

    @property
    def target_type(self) -> str:
        return resolve_metapaths(self.graph, self.metapaths)[0].target_type

    @property
    def targets(self) -> Nodes:
        return self.graph.nodes[self.target_type]

    def views(self) -> list[View]:
        return [build_view(metapath) for metapath in resolve_metapaths(self.graph, self.metapaths)]


def acm(sources: Path) -> Dataset:
    return _read_han(sources / "ACM3025.mat", "paper", "shares_author", "about", "subject")


def imdb(sources: Path) -> Dataset:
    # These movies have no genre, and the file holds a filler for them.
    unlabelled = np.loadtxt(sources / "imdb_unlabeled_nodes.txt", dtype=int)
    return _read_han(sources / "imdb5k.mat", "movie", "shares_actor", "directed_by", "director", unlabelled)


def dblp(sources: Path) -> Dataset:
    folder = sources / "dblp"
    authors = _nodes("author", np.load(folder / "labels.npy")) | {"features": sparse.load_npz(folder / "a_feat.npz")}
    edges = [
        _read_edges(folder / "pa.txt", "paper", "written_by", "author"),
        _read_edges(folder / "pc.txt", "paper", "published_in", "conference"),
        _read_edges(folder / "pt.txt", "paper", "uses", "term"),
    ]
    metapaths = ["author-paper-author", "author-paper-conference-paper-author", "author-paper-term-paper-author"]
    return Dataset(Graph.from_dict({"nodes": {"author": authors}, "edges": edges}), metapaths)


def freebase(sources: Path) -> Dataset:
    folder = sources / "freebase"
    movies = _nodes("movie", np.load(folder / "labels.npy"))
    edges = [
        _read_edges(folder / "ma.txt", "movie", "stars", "actor"),
        _read_edges(folder / "md.txt", "movie", "directed_by", "director"),
        _read_edges(folder / "mw.txt", "movie", "written_by", "writer"),
    ]
    metapaths = ["movie-actor-movie", "movie-director-movie", "movie-writer-movie"]
    return Dataset(Graph.from_dict({"nodes": {"movie": movies}, "edges": edges}), metapaths)


DATASETS: dict[str, Callable[[Path], Dataset]] = {"acm": acm, "imdb": imdb, "dblp": dblp, "freebase": freebase}
PAPER_GRAPHS = ("acm", "imdb", "dblp")


def _read_han(
    file: Path, target: str, link: str, membership: str, group: str, unlabelled: Iterable[int] = ()
) -> Dataset:
    """The file holds metapath adjacencies: the first is kept as a relation, and the second's cliques become nodes."""
    content = loadmat(file)
    nodes = _nodes(target, content["Y"].ravel() - 1)
    nodes["features"] = sparse.csr_array(content["X"])
    for row in unlabelled:
        nodes["labels"][row] = None
    links, cliques = content["adj"][0, :2]
    _, groups = connected_components(cliques, directed=False)
    edges = [
        _edges(target, link, target, *sparse.triu(links, k=1).nonzero()),
        _edges(target, membership, group, range(len(groups)), groups),
    ]
    graph = Graph.from_dict({"nodes": {target: nodes}, "edges": edges})
    return Dataset(graph, [f"{target}-{target}", f"{target}-{group}-{target}"])


def _ids(node_type: str, rows: Iterable[Any]) -> list[str]:
    return [f"{node_type[0]}{row}" for row in rows]


def _nodes(node_type: str, classes: Iterable[int]) -> dict[str, Any]:
    labels = [f"class{number}" for number in classes]
    return {"ids": _ids(node_type, range(len(labels))), "labels": labels}


def _edges(source: str, relation: str, target: str, starts: Iterable[Any], ends: Iterable[Any]) -> dict[str, Any]:
    return {
        "source_type": source,
        "relation": relation,
        "target_type": target,
        "source": _ids(source, starts),
        "target": _ids(target, ends),
    }


def _read_edges(file: Path, source: str, relation: str, target: str) -> dict[str, Any]:
    return _edges(source, relation, target, *np.unique(np.loadtxt(file, dtype=int), axis=0).T)
