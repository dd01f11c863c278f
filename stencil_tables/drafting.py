"""Drafts a mapping from the names and first rows of tables."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from stencil_core.errors import choices, quote
from stencil_tables.errors import TableError
from stencil_tables.files import bare_name
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.mapping_syntax import as_encoding, parse_mapping
from stencil_tables.profiles import Profile, nouns_of, words_of
from stencil_tables.roles import END_WORDS, edge_ends, edge_entry, id_column, node_entry
from stencil_tables.samples import Sample, read_sample

Entry: TypeAlias = dict[str, Any]

_LABEL_NAMES = ("label", "labels", "class")


@dataclass(frozen=True)
class _Table:
    layout: Entry
    nouns: list[str]
    """From the file's name."""
    columns: list[Profile]
    """Without the label."""
    label: Profile | None


def draft_mapping(
    files: dict[str, Path], *, label: str | None = None, target: str | None = None, encoding: str | None = None
) -> dict[str, Any]:
    """A mapping to check and edit. Text files may be cut short. The `label` column is never a link or a feature."""
    if not files:
        raise TableError("There are no files to draft a mapping from. Give at least one.")
    options: Entry = {"encoding": as_encoding(encoding, "encoding")} if encoding else {}
    samples = [read_sample(Layout(name, **options), path) for name, path in files.items()]
    tables = [_profiled(sample, label) for sample in samples]
    if label and not any(table.label for table in tables):
        names = list(dict.fromkeys(column.name for table in tables for column in table.columns))
        raise TableError(f"No file has the label column {quote(label)}. {choices(label, names)}")
    entries = _entries(tables, target)
    types = [kind for table in parse_mapping({"tables": entries}).tables for kind in table.types]
    mapping = {"target": target or _likeliest_target(entries, types), **options, "tables": entries}
    parse_mapping(mapping)
    return mapping


def _profiled(sample: Sample, label: str | None) -> _Table:
    layout: Entry = {"file": sample.file}
    nouns, columns = nouns_of(bare_name(sample.file)[0]), list(map(Profile.of, sample.columns))
    if not sample.has_header:
        layout |= {"skip_rows": sample.skip_rows} if sample.skip_rows else {}
        layout["columns"] = _invented_names(nouns, columns)
        columns = [replace(column, name=name) for column, name in zip(columns, layout["columns"], strict=True)]
    # A column with no name, a NUL in it or another's name cannot be named in a mapping.
    uses = Counter(column_key(column.name) for column in columns)
    columns = [c for c in columns if column_key(c.name) and uses[column_key(c.name)] == 1 and "\0" not in c.name]
    wanted = [column_key(label)] if label else _LABEL_NAMES
    found = next((column for column in columns if column_key(column.name) in wanted), None)
    others = [column for column in columns if column is not found and column.count]
    if not others:
        raise TableError(f"{quote(sample.file)} has no column that could be an id. Give its columns distinct names.")
    nouns = [noun for noun in nouns if noun not in _LABEL_NAMES]
    # `movie_genres.csv`, which holds the label, is a table of movies.
    own = [noun for noun in nouns if not found or noun not in nouns_of(found.name)]
    return _Table(layout, own or nouns, others, found)


def _invented_names(nouns: list[str], columns: list[Profile]) -> list[str]:
    """`author.txt` lists authors, `author_label.txt` labels them, and `paper_author.txt` joins two types."""
    if nouns[-1:] == ["label"]:
        known = ["id", "label"]
    elif len(nouns) == 2 and len(columns) in (2, 3):
        known = [nouns[0], nouns[1] + "_2" * (nouns[0] == nouns[1]), "weight"]
    elif columns[0].could_be_id:
        known = ["id", "name"] if len(columns) == 2 and columns[1].kind != "number" else ["id"]
    else:
        known = ["source", "target", "weight"] if len(columns) <= 3 else []
    return [*known, *(f"column_{number + 1}" for number in range(len(known), len(columns)))][: len(columns)]


def _entries(tables: list[_Table], target: str | None) -> list[Entry]:
    file_types = {"_".join(table.nouns) for table in tables}
    ends = [edge_ends(table.columns, table.nouns, file_types) for table in tables]
    keys = {n: _key(table) for n, table in enumerate(tables) if not ends[n]}
    types = {n: _node_type(tables[n], key) for n, key in keys.items()}
    if target and len(tables) == 1 and types and target not in (column.noun for column in tables[0].columns):
        types[0] = target
    known: dict[str, frozenset[str]] = {}
    for number, key in keys.items():
        known[types[number]] = known.get(types[number], frozenset()) | (key.distinct if key else frozenset())

    entries: list[Entry] = []
    for number, table in enumerate(tables):
        if pair := ends[number]:
            entry = edge_entry(pair, table.columns, known)
            is_taken = any(_joined_types(entry) == _joined_types(earlier) for earlier in entries)
            if is_taken and not END_WORDS & set(words_of(name := "_".join(table.nouns))) and name:
                entry["relation"] = name
        else:
            needs_links = len(tables) == 1
            entry = node_entry(types[number], keys[number], table.columns, table.label, known, needs_links)
        entries.append(table.layout | entry)
    return entries


def _key(table: _Table) -> Profile | None:
    return table.columns[0] if table.label and len(table.columns) == 1 else id_column(table.columns, table.nouns)


def _node_type(table: _Table, key: Profile | None) -> str:
    return (key.noun if key and key.is_named_as_id else "") or "_".join(table.nouns) or "node"


def _joined_types(entry: Entry) -> set[str | None]:
    return {entry.get(f"{end}_type", entry.get(end)) for end in ("source", "target")}


def _likeliest_target(entries: list[Entry], types: list[str]) -> str:
    """The type with labels, or else the one that most tables name."""
    labelled = [entry["type"] for entry in entries if "label" in entry]
    return str(Counter(labelled or types).most_common(1)[0][0])
