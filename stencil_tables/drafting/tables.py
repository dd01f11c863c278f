"""The tables in some files, each profiled, and the entries that are drafted for them."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from stencil_core.errors import listing, quote
from stencil_tables.classes import class_spellings, respelled
from stencil_tables.columns import all_match
from stencil_tables.drafting.neo4j_headers import find_headers
from stencil_tables.drafting.omissions import why_omitted
from stencil_tables.drafting.profiles import Profile, are_triples, nouns_of, table_nouns, words_of
from stencil_tables.drafting.shapes import is_row_number, tells_when
from stencil_tables.drafting.words import GOODS, is_actor
from stencil_tables.errors import OmittedTableError, TableError, UnreadFormatError
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Place, Places, Sample
from stencil_tables.sources.files import bare_name
from stencil_tables.sources.registry import is_database, open_source
from stencil_tables.sources.rows import read_sample

_LABEL_NAMES = ("label", "labels", "class")
_UNNAMED_SHEET = re.compile(r"(?i)page ?\d+")
_EPOCH = r"^(\d{9}|1\d{9}(\d{3})?)$"
_MOST_RATINGS, _FIRST_TIMESTAMP = 11, 10**8


@dataclass(frozen=True)
class Entry:
    keys: dict[str, Any]
    comments: list[str]


@dataclass(frozen=True, eq=False)
class Table:
    layout: dict[str, Any]
    """The keys by which a mapping reads it."""
    nouns: list[str]
    """From its name."""
    columns: list[Profile]
    """Without the label, and without empty ones."""
    label: Profile | None
    sample: Sample
    is_in_database: bool = False
    comments: list[str] = field(default_factory=list)
    parts: list["Table"] = field(default_factory=list)
    """Where its rows are those of several files, each of them."""

    @property
    def title(self) -> str:
        return str(self.layout.get("table", self.layout["file"]))

    def column(self, name: str) -> Profile | None:
        return next((column for column in self.columns if column_key(column.name) == column_key(name)), None)

    def entry(self, keys: dict[str, Any], comments: list[str]) -> Entry:
        comments = [*comments, *self.sample.comments]
        if "short_rows" in self.layout:
            comments = [*comments, "Unsure: some rows are short. Their last cells are taken to be empty."]
        return Entry(self.layout | {key: value for key, value in keys.items() if value}, comments)


def table_of(layout: Layout, tables: list[Table]) -> Table:
    """For a part of a table, the whole."""
    place = layout.file, layout.table
    return next(
        table
        for table in tables
        if any((part.layout["file"], part.layout.get("table")) == place for part in table.parts or [table])
    )


def as_label(column: Profile) -> Profile:
    """With one spelling for each class, as it will be read."""
    if column.kind != "category" or not (spellings := class_spellings(column.values, [])):
        return column
    return Profile.of(replace(column.column, values=respelled(column.column.text(), spellings))).named(column.name)


def profile_tables(files: Places, label: str | None, options: dict[str, Any]) -> tuple[list[Table], list[str]]:
    """The tables, and a comment on each that is left out."""
    tables, comments = [], []
    headers = find_headers(files, options)
    for name, place in files.items():
        if name in headers.header_files.values():
            comments.append(f"{quote(name)} is a header, whose names stand as 'columns' in its rows' entries.")
            continue
        own_keys = headers.keys.get(name, {})
        try:
            with open_source(layout := Layout(name, **options), place) as source:
                parts = source.tables(layout, place)
        except UnreadFormatError:
            if len(files) == 1 or bare_name(name)[1] != "json":
                raise
            comments.append(f"{quote(name)} is left out, since it is not a table.")
            continue
        for part in parts or [""]:
            keys = {"file": name} | own_keys | ({"table": part} if part else {})
            try:
                table = _profiled(keys, Layout(name, part or None, **options, **own_keys), place, label)
                reason = _why_left_out(table)
            except OmittedTableError as error:
                reason = error.reason
            if reason:
                comments.append(f"{quote(part)} is left out, since {reason}.")
            else:
                tables.append(table)
    if not tables:
        raise TableError(f"There are no rows to draft from. {' '.join(comments[:5])} Give a table with rows.")
    return tables, comments


def _why_left_out(table: Table) -> str | None:
    """A file that is one table was chosen by the user, so it stays or is an error."""
    if table.sample.omission:
        return table.sample.omission
    if table.columns:
        return why_omitted(table.title, table.columns, table.sample.primary_key) if table.is_in_database else None
    if "table" in table.layout:
        return "it is empty"
    if not any(column.filled.any() for column in table.sample.columns):
        raise TableError(f"{quote(table.title)} has no rows to draft from. Give its header and at least a few rows.")
    raise TableError(f"{quote(table.title)} has no column that could be an id. Give its columns distinct names.")


def _profiled(keys: dict[str, Any], layout: Layout, place: Place, label: str | None) -> Table:
    sample, is_in_database = read_sample(layout, place), is_database(layout, place)
    own_name = "" if _UNNAMED_SHEET.fullmatch(layout.table or "") else layout.table or ""
    nouns = table_nouns(own_name) or ([] if is_in_database else table_nouns(bare_name(layout.file)[0]))
    keys, columns = keys | sample.layout, list(map(Profile.of, sample.columns))
    if not sample.has_header:
        keys["columns"] = _invented_names(nouns, columns, sample.names)
        columns = [column.named(name) for column, name in zip(columns, keys["columns"], strict=True)]
    # A column with no name, a NUL in it or another's name cannot be named in a mapping.
    uses = Counter(column_key(column.name) for column in columns)
    twins = list(dict.fromkeys(c.name for c in columns if column_key(c.name) and uses[column_key(c.name)] > 1))
    doubts = [f"Unsure of {listing(twins)}: columns that share a name are left out. Rename them."] if twins else []
    columns = [c for c in columns if column_key(c.name) and uses[column_key(c.name)] == 1 and "\0" not in c.name]
    found = _label_among(columns, label)
    others = [column for column in columns if column is not found and column.count]
    if found or nouns != ["class"]:  # a school's or a gym's classes are things
        nouns = [noun for noun in nouns if noun not in _LABEL_NAMES]
    # `movie_genres.csv`, which holds the label, is a table of movies.
    own = [noun for noun in nouns if not found or noun not in nouns_of(found.name)]
    return Table(keys, own or nouns, others, found and as_label(found), sample, is_in_database, doubts)


def _label_among(columns: list[Profile], label: str | None) -> Profile | None:
    if label:
        exact = [column for column in columns if column_key(column.name) == column_key(label)]
        typed = [column for column in columns if column_key(column.name.partition(":")[0]) == column_key(label)]
        return next(iter(exact + typed), None)
    if {"source", "target"} <= {column.name.lower() for column in columns}:
        return None
    if _are_labelled_pairs(columns):
        return None
    # Where no value repeats, it is what a drawing shows beside a node. Neo4j writes its types as `:Person`.
    named = (column for column in columns if column.name.lower() in _LABEL_NAMES and not column.could_be_id)
    return next((column for column in named if column.has_repeats and not all_match(column.distinct, "^:")), None)


def _are_labelled_pairs(columns: list[Profile]) -> bool:
    """In `user_id,item_id,label`, the label says whether or how the two are linked."""
    ids = [column for column in columns if column.is_named_as_id or is_actor(column.noun) or column.noun in GOODS]
    others = [c for c in columns if c not in ids and c.kind != "date" and not (tells_when(c) or is_row_number(c))]
    is_chosen = any(is_actor(column.noun) for column in ids) and any(column.noun in GOODS for column in ids)
    return len(ids) > 1 and not any(column.could_be_id for column in ids) and (is_chosen or len(others) == 1)


def _invented_names(nouns: list[str], columns: list[Profile], declared: list[str]) -> list[str]:
    """`author.txt` lists authors, `author_label.txt` labels them, and `paper_author.txt` joins two types."""
    if declared:
        known = declared
    elif nouns[-1:] == ["label"]:
        known = ["id", "label"]
    elif (place := _relation_place(columns)) is not None:
        known = ["head", "tail"]
        known.insert(place, "relation")
    elif len(nouns) == 2 and len(columns) in (2, 3):
        second = f"{nouns[1]}_2" if nouns[0] == nouns[1] else nouns[1]
        known = [nouns[0], second, "weight"]
    elif "rating" in nouns or _are_ratings(columns):
        known = ["user", "item", "rating", "timestamp"]
    elif len(columns) == 3 and not columns[0].could_be_id and are_triples(*columns):
        known = ["head", "relation", "tail"]
    elif columns[0].could_be_id and not (len(columns) < 4 and _share_ids(columns)):
        is_named = (
            len(columns) > 1
            and columns[1].kind in ("category", "text")
            and (len(columns) == 2 or columns[1].could_be_id)
        )
        known = ["id", "name"] if is_named else ["id"]
    else:
        known = ["source", "target", "weight"] if len(columns) <= 3 else []
    if known[2:3] == ["weight"] and len(columns) == 3 and all_match(columns[2].distinct, _EPOCH):
        known = [*known[:2], "timestamp"]
    return [*known, *(f"column_{number + 1}" for number in range(len(known), len(columns)))][: len(columns)]


def _relation_place(columns: list[Profile]) -> int | None:
    """Triples have their relation in the middle, or last."""
    if len(columns) != 3:
        return None
    for place in 1, 2:
        relation, tail = columns[place], columns[3 - place]
        is_word = relation.kind == "category" and any(words_of(value) for value in relation.distinct[:5].to_pylist())
        are_alike = columns[0].holds_integers == tail.holds_integers and tail.kind != "list"
        if is_word and are_alike and relation.has_repeats and len(relation.distinct) <= len(tail.distinct):
            return place
    return None


def _are_ratings(columns: list[Profile]) -> bool:
    return (
        len(columns) == 4
        and columns[2].kind == "number"
        and len(columns[2].distinct) <= _MOST_RATINGS
        and columns[3].holds_integers
        and int(columns[3].values[0].as_py()) > _FIRST_TIMESTAMP
    )


def _share_ids(columns: list[Profile]) -> bool:
    """As the ends of a chain or a tree do."""
    return len(columns) > 1 and columns[1].share_among(columns[0].distinct) > 0.5
