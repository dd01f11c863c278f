"""Tables in which it is known which records are of one thing, and how well search and duplicates find those."""

import csv
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import report
from stencil_core import Graph
from stencil_core.analysis.content import Content
from stencil_core.analysis.duplicates import find_duplicates
from stencil_core.analysis.text_search import TextSearch
from stencil_tables import Transforms, parse_mapping, read_tables

_TYPE = "record"
_MAPPING = "tables: [{{file: records.csv, type: record, id: id, name: name, {keys}}}]"
_HEADER = "", "First among second", "Second among first", "Any among all", "By a text", "Duplicates", "Listed", "True"
_METHOD = (
    "How often a true match is first, for a node and for a text; the true pairs among as many of the likeliest as "
    "there are true ones; and how many pairs are listed with no limit, with the share of those that is true."
)


class Records(NamedTuple):
    title: str
    first: list[dict[str, str]]
    second: list[dict[str, str]]
    pairs: list[tuple[str, str]]
    """The ids of each true match."""
    keys: str
    """The rest of the table's mapping."""
    query_columns: list[str]
    """What someone types to find a record of the first table in the second."""


def abt_buy(folder: Path) -> Records:
    def products(file: str) -> list[dict[str, str]]:
        return [
            {"id": row["id"], "name": row["name"], "description": row["description"], "brand": row["name"].split()[0]}
            for row in _rows(folder / file)
        ]

    pairs = [(row["idAbt"], row["idBuy"]) for row in _rows(folder / "abt_buy_perfectMapping.csv")]
    keys = "links: brand, features: {name: text, description: text}"
    return Records("Abt-Buy", products("Abt.csv"), products("Buy.csv"), pairs, keys, ["name"])


def fodors_zagats(folder: Path) -> Records:
    pairs = [(row["fodors_id"], row["zagats_id"]) for row in _rows(folder / "matches_fodors_zagats.csv")]
    keys = "links: city, features: {addr: text, type: category}, attributes: [phone]"
    first, second = _rows(folder / "fodors.csv"), _rows(folder / "zagats.csv")
    return Records("Fodors-Zagats", first, second, pairs, keys, ["name", "addr"])


def febrl(folder: Path) -> Records:
    columns = ["street_number", "address_1", "address_2", "postcode", "state", "date_of_birth", "soc_sec_id"]
    people = [
        {"id": row["rec_id"], "name": f"{row['given_name']} {row['surname']}", "suburb": row["suburb"]}
        | {column: row[column] for column in columns}
        for row in _rows(folder / "dataset1.csv")
    ]
    copies = [person for person in people if "-dup-" in person["id"]]
    originals = [person for person in people if "-dup-" not in person["id"]]
    pairs = [(copy["id"], copy["id"].partition("-dup-")[0] + "-org") for copy in copies]
    keys = f"links: suburb, attributes: {{{', '.join(f'{column}: text' for column in columns)}}}"
    return Records("FEBRL", copies, originals, pairs, keys, ["name", "address_1"])


def section(records: Records) -> str:
    rows = records.first + records.second
    graph, transforms = _read(rows, records.keys)
    row_of = {node: row for row, node in enumerate(graph.nodes[_TYPE].ids)}
    assert list(row_of) == [row["id"] for row in rows]
    is_match = np.zeros((len(rows), len(rows)), dtype=bool)
    for first, second in records.pairs:
        is_match[row_of[first], row_of[second]] = is_match[row_of[second], row_of[first]] = True
    texts = [" ".join(row[column] for column in records.query_columns) for row in records.first]

    names = [row["name"] for row in rows]
    whole = [" ".join(value for column, value in row.items() if column != "id") for row in rows]
    characters: dict[str, Any] = {"analyzer": "char_wb", "ngram_range": (3, 5)}
    table = [
        ["Stencil", *_ours(graph, transforms, texts, is_match)],
        ["Character TF-IDF of the names", *_peer(TfidfVectorizer(**characters), names, texts, is_match)],
        ["Character TF-IDF of all cells", *_peer(TfidfVectorizer(**characters), whole, texts, is_match)],
        ["Word TF-IDF of all cells", *_peer(TfidfVectorizer(), whole, texts, is_match)],
    ]
    return report.section(f"{records.title}: {len(records.pairs):,} pairs", _METHOD, report.table(list(_HEADER), table))


def _ours(graph: Graph, transforms: Transforms, texts: list[str], is_match: NDArray[np.bool_]) -> list[str]:
    names = transforms.column_names(_TYPE)
    content = Content.of(graph, _TYPE, has_text=transforms.has_text(_TYPE), names=names)
    search = TextSearch(graph, _TYPE, names=names, content=content)
    by_node = np.array([content.scores(content.rows.take(np.array([row]))) for row in range(len(is_match))])
    by_text = np.array([search.scores(text, transforms.encode_texts(_TYPE, [text])) for text in texts])
    found = find_duplicates(graph, _TYPE, is_match.size, names=names)
    are_true = np.array([is_match[pair.first, pair.second] for pair in found])
    return [*_figures(by_node, by_text, are_true, is_match), f"{len(found):,}", f"{100 * are_true.mean():.1f}"]


def _peer(vectorizer: Any, documents: list[str], texts: list[str], is_match: NDArray[np.bool_]) -> list[str]:
    """It has no threshold, so it lists every pair."""
    vectors = vectorizer.fit_transform(documents)
    by_node = (vectors @ vectors.T).toarray()
    by_text = (vectorizer.transform(texts) @ vectors.T).toarray()
    likeliest_first = np.argsort(-np.triu(by_node, 1), axis=None)
    return [*_figures(by_node, by_text, is_match.ravel()[likeliest_first], is_match), "", ""]


def _figures(
    by_node: NDArray[Any], by_text: NDArray[Any], are_true: NDArray[np.bool_], is_match: NDArray[np.bool_]
) -> list[str]:
    """Only the records that have a match are asked about."""
    first, second = slice(len(by_text)), slice(len(by_text), None)
    np.fill_diagonal(by_node, -1)

    def share_first(scores: NDArray[Any], truth: NDArray[np.bool_]) -> float:
        is_right = truth[np.arange(len(truth)), scores.argmax(axis=1)]
        return float(is_right[truth.any(axis=1)].mean())

    pair_count = np.count_nonzero(is_match) // 2
    shares = (
        share_first(by_node[first, second], is_match[first, second]),
        share_first(by_node[second, first], is_match[second, first]),
        share_first(by_node, is_match),
        share_first(by_text[:, second], is_match[first, second]),
        are_true[:pair_count].sum() / pair_count,
    )
    return [f"{100 * share:.1f}" for share in shares]


def _read(rows: list[dict[str, str]], keys: str) -> tuple[Graph, Transforms]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "records.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        result = read_tables(parse_mapping(_MAPPING.format(keys=keys)), {path.name: path})
    return result.graph, result.transforms


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="latin-1") as file:
        return list(csv.DictReader(file, skipinitialspace=True))
