"""Scores the completion of knowledge graphs, beside each relation's commonest answers and PyG's ComplEx.

python -m benchmarks.triples --data DIR [codex-m wn18rr kinship]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.complex import PygComplEx
from benchmarks.timing import report
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.triples import Completer, fit_completer
from stencil_core.triples.index import Integers, TripleIndex, reverse_of
from stencil_core.triples.questions import source_blocks
from stencil_tables import draft_mapping, parse_mapping, read_tables

Answers: TypeAlias = dict[tuple[str, bool], dict[str, set[str]]]
"""By relation and whether it is reversed, and then by the end that is given."""
Lists: TypeAlias = Callable[[str, bool, list[str]], list[list[str]]]

_LIST_LENGTH = 200  # a rank past this is a miss
_MISSING_LINKS = 100
_COLUMNS = ["", "Stencil", "PyG's ComplEx", "Commonest", "Own MRR", "Missing found", "Seconds", "Forecast", "ms a list"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder with tables/SET/train.txt")
    parser.add_argument("sets", nargs="*", default=["codex-m", "wn18rr", "kinship"])
    arguments = parser.parse_args()
    rows = [[name, *measure(arguments.data / "tables" / name)] for name in arguments.sets]
    print(report.section("Filtered MRR / Hits@10, in both directions", report.table(_COLUMNS, rows)))


def measure(folder: Path) -> list[str]:
    files = {"train.txt": folder / "train.txt"}
    graph = read_tables(parse_mapping(draft_mapping(files)), files).graph
    started = time.perf_counter()
    completer = fit_completer(graph, device="cpu")
    seconds = time.perf_counter() - started

    index = TripleIndex(graph)
    wanted = read_answers(folder, "test")
    true = read_answers(folder, "train", "valid", "test")
    started = time.perf_counter()
    scores = [score(partial(stencils_lists, completer), wanted, true, index)]
    list_seconds = (time.perf_counter() - started) / sum(map(len, wanted.values()))
    for scorer in PygComplEx(index, seconds).scores, partial(commonest_scores, index):
        scores.append(score(partial(lists_by_scores, index, scorer), wanted, true, index))

    links = completer.missing(limit=_MISSING_LINKS)
    found = sum(link.tail.node in true[link.relation, False][link.head.node] for link in links)
    own = completer.report.evaluation
    forecast = FactorisationSize.of(graph, on_gpu=False).seconds(on_gpu=False)
    times = map(report.seconds, (seconds, forecast, 1000 * list_seconds))
    return [*scores, f"{100 * own.score:.1f}" if own else report.DASH, f"{found} of {len(links)}", *times]


def read_answers(folder: Path, *parts: str) -> Answers:
    answers: Answers = defaultdict(lambda: defaultdict(set))
    for part in parts:
        for line in (folder / f"{part}.txt").read_text().splitlines():
            head, relation, tail = line.split("\t")
            answers[relation, False][head].add(tail)
            answers[relation, True][tail].add(head)
    return answers


def score(lists_of: Lists, wanted: Answers, true: Answers, index: TripleIndex) -> str:
    """A test triple with an entity that the graph lacks is a miss."""
    known = set(_ids(index))
    ranks = []
    for (relation, reverse), targets_by_source in wanted.items():
        sources = [source for source in targets_by_source if source in known]
        lists = dict(zip(sources, lists_of(relation, reverse, sources), strict=True))
        for source, targets in targets_by_source.items():
            others = true[relation, reverse][source]
            for target in targets:
                filtered = [node for node in lists.get(source, []) if node == target or node not in others]
                ranks.append(1 + filtered.index(target) if target in filtered else np.inf)
    return f"{100 * np.mean(1 / np.array(ranks)):.1f} / {100 * np.mean(np.array(ranks) <= 10):.1f}"


def stencils_lists(completer: Completer, relation: str, reverse: bool, sources: list[str]) -> list[list[str]]:
    lists = completer.along(relation, reverse=reverse).recommend(sources, _LIST_LENGTH)
    return [[item.node for item in found.items] for found in lists]


def lists_by_scores(
    index: TripleIndex,
    scorer: Callable[[Integers, int], NDArray[Any]],
    relation: str,
    reverse: bool,
    sources: list[str],
) -> list[list[str]]:
    ids = _ids(index)
    rows = {node: row for row, node in enumerate(ids)}
    hop = 2 * [one.name for one in index.graph.relations].index(relation) + reverse
    entities = np.array([rows[source] for source in sources], dtype=np.int64)
    lists = []
    for block in source_blocks(index, hop, len(entities)):
        scores = np.where(index.target_mask(entities[block], hop), -np.inf, scorer(entities[block], hop))
        scores[np.arange(len(scores)), entities[block]] = -np.inf
        lists += [[ids[row] for row in best] for best in np.argsort(-scores, axis=1)[:, :_LIST_LENGTH].tolist()]
    return lists


def commonest_scores(index: TripleIndex, _sources: Integers, hop: int) -> Integers:
    return index.degrees(np.arange(index.entity_count), reverse_of(hop))


def _ids(index: TripleIndex) -> list[str]:
    (nodes,) = index.graph.nodes.values()
    return list(nodes.ids)


if __name__ == "__main__":
    main()
