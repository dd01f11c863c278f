"""Drafts a mapping, and says why it made each choice."""

from collections import Counter
from typing import Any

from stencil_core.errors import choices, quote
from stencil_tables.documents import Draft
from stencil_tables.drafting.archives import unzip
from stencil_tables.drafting.blanks import blank_odd_cells, blank_placeholders, measures_of
from stencil_tables.drafting.checks import doubts_about_draft
from stencil_tables.drafting.domains import link_by_shared_values
from stencil_tables.drafting.events import edge_entries, parties_of
from stencil_tables.drafting.keys import Keyed, with_keys
from stencil_tables.drafting.parts import entries_of_parts, with_parts_joined
from stencil_tables.drafting.polymorphic import by_referred_table
from stencil_tables.drafting.profiles import table_nouns, words_of
from stencil_tables.drafting.property_graphs import is_property_table, property_entries
from stencil_tables.drafting.purpose import purpose_of
from stencil_tables.drafting.questions import question_comments
from stencil_tables.drafting.recbole import is_recbole_table, recbole_entries
from stencil_tables.drafting.references import drop_refuted_references, link_by_keys
from stencil_tables.drafting.rivals import doubts_about_readings
from stencil_tables.drafting.roles import node_entry
from stencil_tables.drafting.second_keys import join_label_tables, link_by_second_keys
from stencil_tables.drafting.tables import Entry, Table, profile_tables
from stencil_tables.drafting.words import END_WORDS, SPLITS
from stencil_tables.errors import TableError
from stencil_tables.layout_syntax import as_encoding
from stencil_tables.mapping import EdgeTable, NodeTable
from stencil_tables.mapping_syntax import parse_mapping
from stencil_tables.sources.files import bare_name
from stencil_tables.sources.objects import Files, located
from stencil_tables.sources.urls import is_url


def draft_mapping(
    files: Files, *, label: str | None = None, target: str | None = None, encoding: str | None = None
) -> Draft:
    """A mapping to check and edit. Text files may be cut short. The `label` column is never a link or a feature."""
    if not files:
        raise TableError("There are no files to draft a mapping from. Give at least one.")
    options: dict[str, Any] = {"encoding": as_encoding(encoding, "encoding")} if encoding else {}
    with located(files) as given:
        unzipped = unzip(given)
        places = unzipped.places
        tables, comments = profile_tables(places, label, options)
        comments += unzipped.comments
        if label and not any(table.label for table in tables):
            names = list(dict.fromkeys(column.name for table in tables for column in table.columns))
            raise TableError(f"No file has the label column {quote(label)}. {choices(label, names)}")
        exported = [table for table in tables if is_property_table(table, tables)]
        atomic = list(filter(is_recbole_table, tables))
        entries = property_entries(exported, places, options) + recbole_entries(atomic)
    relational, examples = with_parts_joined([table for table in tables if table not in exported + atomic])
    tables = [*exported, *atomic, *relational]
    keyed = _keyed_tables(relational, target)
    entries, unlinked = _linked(entries + _relational_entries(keyed, target), keyed)
    parsed = parse_mapping({"tables": [entry.keys for entry in entries]})
    purpose, reasons = purpose_of(parsed, tables, target)
    question = question_comments(parsed, tables, purpose["target"])
    doubts = [*doubts_about_draft(parsed, tables), *dict.fromkeys(doubts_about_readings(parsed, tables))]
    comments = [*reasons, *doubts, *comments, *examples, *unlinked, *question]
    if len(files) == 1 and is_url(url := next(iter(files))):
        options["database"] = url
        for entry in entries:
            del entry.keys["file"]
    mapping = {**purpose, **options, "tables": [unzipped.as_written(entry.keys) for entry in entries]}
    parse_mapping(mapping)
    return Draft(mapping, comments, [entry.comments for entry in entries])


def _keyed_tables(tables: list[Table], target: str | None) -> list[Keyed]:
    keyed = with_keys([part for table in tables for part in by_referred_table(table, tables)], target)
    link_by_keys(keyed)
    join_label_tables(keyed)
    link_by_second_keys(keyed)
    for one in keyed:
        drop_refuted_references(one, keyed)
    link_by_shared_values(keyed)
    for one in keyed:
        blank_placeholders(one, keyed)
    return keyed


def _relational_entries(keyed: list[Keyed], target: str | None) -> list[Entry]:
    parties = {one: parties_of(one, keyed, target) for one in keyed}
    has_links = any(parties.values()) or any(one.references for one in keyed)
    entries: dict[Keyed, list[Entry]] = {}
    for one in keyed:
        blank_odd_cells(one.table, measures_of(one, parties[one]))
    for one in keyed:
        if parties[one]:
            entries[one] = edge_entries(one, parties[one], keyed)
        else:
            entries[one] = [node_entry(one, links_from="many" if has_links else "any", keyed=keyed)]
    _name_relations([entry for of_table in entries.values() for entry in of_table])
    return [entry for one in keyed for entry in entries_of_parts(one.table, entries[one])]


def _name_relations(entries: list[Entry]) -> None:
    """After its table, where another joins the same two types."""

    def ends(keys: dict[str, Any]) -> frozenset[str]:
        return frozenset(keys.get(f"{end}_type", keys[end]) for end in ("source", "target"))

    edges = [entry.keys for entry in entries if "source" in entry.keys and "relation" not in entry.keys]
    linked = [{entry.keys["type"], kind} for entry in entries for kind in entry.keys.get("links", ())]
    uses = Counter([*map(ends, edges), *map(frozenset, linked)])
    for keys in edges:
        nouns = table_nouns(keys.get("table") or bare_name(keys["file"])[0])
        name = "_".join([noun for noun in nouns if noun not in SPLITS] or nouns)
        if uses[ends(keys)] > 1 and name and not END_WORDS & set(words_of(name)):
            keys["relation"] = name


def _linked(entries: list[Entry], keyed: list[Keyed]) -> tuple[list[Entry], list[str]]:
    """Without the tables that nothing joins to the others. A file of features stays, since the user chose it."""
    tables = parse_mapping({"tables": [{"id": "id", **e.keys} if "type" in e.keys else e.keys for e in entries]}).tables
    joined = {kind for table in tables if len(table.types) > 1 for kind in table.types}
    kept, comments = [], []
    for entry, table in zip(entries, tables, strict=True):
        is_apart = isinstance(table, NodeTable) and table.type not in joined and not table.label
        if is_apart and joined and (table.layout.table or "features" not in entry.keys):
            comments.append(_why_unlinked(table, keyed))
        else:
            kept.append(entry)
    return kept, comments


def _why_unlinked(table: NodeTable | EdgeTable, keyed: list[Keyed]) -> str:
    title = quote(table.layout.table or table.layout.file)
    columns = [r.columns[0].name for one in keyed for r in one.references if r.type == table.types[0] != one.type]
    if columns:
        return f"{title} is left out, since {quote(columns[0])}, which refers to it, is not used as a link."
    left_out = f"{title} is left out, since nothing links it to the rest."
    # A database has many tables that are no part of a graph, but a file or a sheet was chosen.
    is_in_database = any(one.table.is_in_database for one in keyed if one.type == table.types[0])
    return left_out if is_in_database else f"Unsure: {left_out}"
