"""Asks whether a knowledge graph's nearest nodes know the facts that were held out, beside TF-IDF's nearest.

    python -m benchmarks.facts --data DIR

A fact is a relation, a direction and the other end. Vectors are fitted on train.txt. A cell is the percentage of a
node's ten nearest that have one of its facts from valid.txt or test.txt: the mean over the nodes, each with the mean
over its facts / the mean over all those facts, in which a hub counts many times.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

from benchmarks.timing import report
from stencil_core import Stencil
from stencil_core.analysis.search import Vectors
from stencil_core.config import Preset
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.linalg.sparse import Sparse
from stencil_tables import draft_mapping, parse_mapping, read_tables

_SETS = "codex-m", "wn18rr", "kinship"
_NEIGHBOURS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder with tables/")
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=_SETS)
    parser.add_argument("--presets", nargs="*", default=["default", "fast"])
    given = parser.parse_args()
    rows = [[name, *compare(given.data / "tables" / name, given.presets)] for name in given.sets]
    print(report.section("Held-out facts among the nearest", report.table(["", *given.presets, "TF-IDF"], rows)))


def compare(folder: Path, presets: list[Preset]) -> list[str]:
    """Each preset, on the unedited draft of the training triples; and then TF-IDF."""
    files = {"train.txt": folder / "train.txt"}
    graph = read_tables(parse_mapping(draft_mapping(files)), files).graph
    ((target, nodes),) = graph.nodes.items()
    known, held_out = read_facts(folder, nodes.ids)

    metapaths = choose_metapaths(graph, target)
    runs = [Stencil(metapaths, preset=preset).fit(graph).embed() for preset in presets]
    runs.append(TfidfTransformer().fit_transform(known))
    return ["{:.1f} / {:.1f}".format(*shared_facts(vectors, known, held_out)) for vectors in runs]


def read_facts(folder: Path, ids: Sequence[str]) -> tuple[Sparse, Sparse]:
    """The known facts and the held-out ones, each of `[nodes, facts]`. Triples of other nodes are passed over."""
    rows = {node: row for row, node in enumerate(ids)}
    columns: dict[tuple[str, str, str], int] = {}

    def entries(*parts: str) -> NDArray[np.intp]:
        found = set()
        for part in parts:
            for line in (folder / f"{part}.txt").read_text(encoding="utf-8").splitlines():
                head, relation, tail = line.split("\t")
                if head in rows and tail in rows:
                    found.add((rows[head], columns.setdefault((relation, "to", tail), len(columns))))
                    found.add((rows[tail], columns.setdefault((relation, "from", head), len(columns))))
        return np.array(sorted(found))

    both = entries("train"), entries("valid", "test")
    shape = len(rows), len(columns)
    known, held_out = (sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=shape) for pairs in both)
    return known, held_out


def shared_facts(vectors: Vectors | Sparse, known: Sparse, held_out: Sparse) -> tuple[float, float]:
    """In percent, by node and by fact. A neighbour has a fact whether its own triple was known or held out."""
    asked = np.flatnonzero(held_out.sum(axis=1))
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS + 1, metric="cosine").fit(vectors)
    nearest = search.kneighbors(vectors[asked], return_distance=False)
    # Among equals a node need not come first, so it is moved to the end, where it is cut off.
    order = np.argsort(nearest == asked[:, None], axis=1, kind="stable")
    nearest = np.take_along_axis(nearest, order, axis=1)[:, :_NEIGHBOURS]

    wanted = held_out[asked]
    facts = known.maximum(held_out)
    hits = np.mean([wanted.multiply(facts[column]).sum(axis=1) for column in nearest.T], axis=0)
    counts = wanted.sum(axis=1)
    return float(100 * np.mean(hits / counts)), float(100 * hits.sum() / counts.sum())


if __name__ == "__main__":
    main()
