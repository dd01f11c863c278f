"""Checks a mapping as users write it, short forms included."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count
from typing import Any

from stencil_core.errors import GraphError, StencilError, choices, quote
from stencil_core.graph.attributes import PLURALS
from stencil_core.graph.events import REPEATS
from stencil_core.graph.labels import LABEL_KINDS
from stencil_core.graph.moments import read_duration
from stencil_core.graph.relations import UNNAMED
from stencil_core.graph.values import as_list, as_object, as_text
from stencil_tables.cells.kinds import KINDS
from stencil_tables.documents import load_document
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key
from stencil_tables.layout_syntax import LAYOUT_KEYS, SHARED_KEYS, as_file, as_layout
from stencil_tables.mapping import EdgeTable, Feature, Key, Layout, Link, Mapping, NodeTable, parts_of
from stencil_tables.syntax import as_key, as_names, as_switch, converted, entries_in, one_of, require_distinct

_NODE_KEYS = ("type", "alias", "name", "label", "label_time", "label_within", "links", "features")
_WEIGHT_KEYS = ("weight", "repeats", "count_repeats", "damp")
_EDGE_KEYS = ("source", "target", "source_type", "target_type", "relation", *_WEIGHT_KEYS)
_COMMON_KEYS = ("id", "time", "attributes", "split")
_HUB_NAME = re.compile(r"([A-Za-z0-9][\w-]{0,95}/)?[A-Za-z0-9]([\w-]|\.(?!\.)){0,95}", re.ASCII)


def parse_mapping(value: str | bytes | dict[str, Any]) -> Mapping:
    """Check a mapping, given as YAML, as JSON or as a dict."""
    try:
        return _mapping(load_document(value) if isinstance(value, str | bytes) else value)
    except GraphError as error:
        raise TableError(str(error)) from None


def _mapping(value: Any) -> Mapping:
    fields = as_object(
        value, "The mapping", required=("tables",), optional=("target", "predict", "database", *SHARED_KEYS)
    )
    defaults = converted(fields, "mapping", SHARED_KEYS)
    if "database" in fields:
        defaults["file"] = as_file(fields["database"], "mapping.database")
    entries = as_list(fields["tables"], "mapping.tables")
    if not entries:
        raise TableError("mapping.tables is empty. List at least one table.")
    tables = [_table(entry, f"mapping.tables[{number}]", defaults) for number, entry in enumerate(entries)]
    for number, table in enumerate(tables):
        if isinstance(table, NodeTable) and table.id is None and not _is_continued_alike(table, tables):
            raise TableError(
                f"mapping.tables[{number}] lacks the key 'id', which joins the tables of {quote(table.type)}. Add it."
            )
    _require_sound_dates([table for table in tables if isinstance(table, NodeTable)])
    types = list(dict.fromkeys(kind for table in tables for kind in table.types))
    purpose = converted(fields, "mapping", {"target": one_of(types), "predict": as_text})
    return Mapping(_with_table_names(_with_whole_keys(tables)), **purpose)


def _is_continued_alike(table: NodeTable, tables: list[NodeTable | EdgeTable]) -> bool:
    """Whether any other tables of its type only hold more rows, with no ids and the same inputs."""
    others = [one for one in tables if isinstance(one, NodeTable) and one.type == table.type and one is not table]
    inputs = table.training_columns
    return all(one.id is None and inputs and one.training_columns == inputs for one in others)


def _table(value: Any, place: str, defaults: dict[str, Any]) -> NodeTable | EdgeTable:
    fields = as_object(value, place, required=(), optional=(*_NODE_KEYS, *_EDGE_KEYS, *_COMMON_KEYS, *LAYOUT_KEYS))
    layout = as_layout(fields, place, defaults)
    node_keys = [key for key in _NODE_KEYS if key in fields]
    edge_keys = [key for key in _EDGE_KEYS if key in fields]
    if bool(node_keys) == bool(edge_keys):
        problem = f"has both {node_keys[0]!r} and {edge_keys[0]!r}" if node_keys else "does not say what its rows are"
        raise TableError(f"{place} {problem}. Give 'type' and 'id' for nodes, or 'source' and 'target' for edges.")
    for key in ("type",) if node_keys else ("source", "target"):
        if key not in fields:
            raise TableError(f"{place} lacks the key {key!r}. Add it.")
    table = _node_table(fields, place, layout) if node_keys else _edge_table(fields, place, layout)
    table.split.update(_split(fields.get("split", {}), f"{place}.split", table))
    return table


def _node_table(fields: dict[str, Any], place: str, layout: Layout) -> NodeTable:
    readers = {
        "type": as_text,
        "id": as_key,
        "alias": as_key,
        "name": as_key,
        "links": _links,
        "features": _features,
        "attributes": _attributes,
        "time": as_text,
        "label_time": as_text,
        "label_within": _duration,
    }
    table = NodeTable(layout, **converted(fields, place, readers), **_label(fields.get("label"), f"{place}.label"))
    if not table.used_columns:
        raise TableError(f"{place} names no column. Give 'id', 'links' or 'features'.")
    if table.label_time and not table.label:
        raise TableError(f"{place} has 'label_time' but no 'label'. Add the column of labels that it dates.")
    if table.label_within and not table.label_time:
        raise TableError(f"{place} has 'label_within' but no 'label_time'. Add the column that dates the labels.")
    return table


def _duration(value: Any, place: str) -> str:
    try:
        read_duration(value, place)
    except StencilError as error:
        raise TableError(str(error)) from None
    return str(value)


def _require_sound_dates(tables: list[NodeTable]) -> None:
    """A type's labels are all dated in one way, or none is; and no input may hold a dated one."""
    for table in tables:
        if not (table.label and table.label_time):
            continue
        of_type = [other for other in tables if other.type == table.type]
        ways = {(bool(one.label_time), one.label_kind, one.label_within) for one in of_type if one.label}
        if len(ways) > 1:
            raise TableError(
                f"The tables of {quote(table.type)} give labels in different ways. "
                "Give each a 'label_time', and the same kind of label and 'label_within'."
            )
        if table.label in table.split:
            raise TableError(f"The label {quote(table.label)} is split. With 'label_time', a row has one label.")
        if column_key(table.label) in map(column_key, [*table.training_columns, *table.attributes]):
            raise TableError(
                f"The dated label {quote(table.label)} is also a link, a feature or an attribute, which would show "
                "the model the future. Keep it only as the label."
            )


def _edge_table(fields: dict[str, Any], place: str, layout: Layout) -> EdgeTable:
    readers = {
        "source": as_key,
        "target": as_key,
        "weight": as_text,
        "repeats": one_of(REPEATS),
        "time": as_text,
        "count_repeats": as_switch,
        "damp": one_of(["log1p"]),
        "id": as_key,
        "attributes": _attributes,
    }
    given = converted(fields, place, readers)
    for end in "source", "target":
        kinds = fields.get(f"{end}_type", given[end])
        if isinstance(kinds, tuple) and f"{end}_type" not in fields:
            raise TableError(f"{place} has a {end} of several columns. Add '{end}_type', the type that they name.")
        given[f"{end}_types"] = parts_of(as_key(kinds, f"{place}.{end}_type"))
    table = EdgeTable(layout, **given, **_relation(fields.get("relation", UNNAMED), f"{place}.relation"))
    if table.weight and table.count_repeats:
        raise TableError(f"{place} has both 'weight' and 'count_repeats'. Keep one; repeated weights are summed.")
    if table.repeats != "sum" and not table.weight:
        raise TableError(f"{place} has 'repeats: {table.repeats}' but no 'weight'. Add the column of weights.")
    if table.damp and not (table.weight or table.count_repeats):
        raise TableError(f"{place} has 'damp' but no weights. Add 'weight' or 'count_repeats: true'.")
    return table


def _relation(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {"relation": as_text(value, place)}
    column = as_object(value, place, required=("column",), optional=())["column"]
    return {"relation": UNNAMED, "relation_column": as_text(column, f"{place}.column")}


def _with_whole_keys(tables: list[NodeTable | EdgeTable]) -> list[NodeTable | EdgeTable]:
    """To a type whose id has several columns, `{race: [year, round]}` is one link, and not two."""
    widths = {table.type: len(parts_of(table.id)) for table in tables if isinstance(table, NodeTable)}

    def whole(link: Link) -> Link:
        names = tuple(key for key in link.columns if isinstance(key, str))
        is_one_key = len(names) > 1 and len(names) == len(link.columns) == widths.get(link.type)
        return replace(link, columns=[names]) if is_one_key else link

    return [replace(t, links=list(map(whole, t.links))) if isinstance(t, NodeTable) else t for t in tables]


def _with_table_names(tables: list[NodeTable | EdgeTable]) -> list[NodeTable | EdgeTable]:
    """Edge entries get one name just if they read the same events. Where two tables' names clash, one is numbered."""
    names: dict[tuple[Any, ...], str] = {}
    times: dict[tuple[Any, ...], str] = {}
    named: list[NodeTable | EdgeTable] = []
    for table in tables:
        layout = table.layout
        name = layout.name
        if layout.query and not layout.table_name:
            name = "-".join(table.types) if isinstance(table, EdgeTable) else table.type
        if isinstance(table, EdgeTable):
            events: tuple[Any, ...] = (layout.origin, layout.name, tuple(layout.columns or ()))
            # A second column of times, such as when an order was sent, tells of another event.
            if table.time and times.setdefault(events, column_key(table.time)) != column_key(table.time):
                events = (*events, column_key(table.time))
            if events not in names:
                names[events] = _unused_name(name, set(names.values()))
            name = names[events]
        join = layout.join
        if join:
            join = replace(join, layout=replace(join.layout, table_name=join.layout.name))
        named.append(replace(table, layout=replace(layout, table_name=name, join=join)))
    return named


def _unused_name(name: str, used: set[str]) -> str:
    numbered = (f"{name}-{number}" for number in count(2))
    return next(one for one in chain([name], numbered) if one not in used)


def _link_keys(value: Any, place: str) -> list[Key]:
    if isinstance(value, list | tuple) and any(isinstance(item, list | tuple) for item in value):
        return [as_key(item, f"{place}[{index}]") for index, item in enumerate(value)]
    return list(as_names(value, place))


def _label(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {} if value is None else {"label": as_text(value, place)}
    if len(value) != 1:
        raise TableError(f"{place} must name one column, such as genre or {{price: number}}.")
    ((column, kind),) = entries_in(value, place)
    return {"label": column, "label_kind": one_of(LABEL_KINDS)(kind, f"{place}.{column[:100]}")}


def _links(value: Any, place: str) -> list[Link]:
    links = []
    for key, item in entries_in(value, place):
        here = f"{place}.{key[:100]}"
        if isinstance(item, dict):
            fields = as_object(item, here, required=("type", "columns"), optional=())
            links.append(Link(key, **converted(fields, here, {"type": as_text, "columns": _link_keys})))
        else:
            links.append(Link(UNNAMED, key, _link_keys(key if item is None else item, here)))
    return links


def _features(value: Any, place: str) -> list[Feature]:
    features = []
    for column, item in entries_in(value, place):
        here = f"{place}.{column[:100]}"
        fields = as_object(item if isinstance(item, dict) else {"kind": item}, here, (), ("kind", "model"))
        given = converted(fields, here, {"kind": one_of(KINDS), "model": _model})
        if "model" in given and given.setdefault("kind", "text") != "text":
            raise TableError(f"{here} has a model, which only text can have. Remove 'model' or 'kind'.")
        features.append(Feature(column, **given))
    require_distinct([column_key(feature.column) for feature in features], place)
    return features


def _attributes(value: Any, place: str) -> dict[str, str | None]:
    entries = list(entries_in(value, place))
    require_distinct([column_key(column) for column, _ in entries], place)
    return {column: kind and one_of(PLURALS)(kind, f"{place}.{column[:100]}") for column, kind in entries}


def _split(value: Any, place: str, table: NodeTable | EdgeTable) -> Iterator[tuple[str, str]]:
    if isinstance(table, NodeTable):
        lists = [*table.training_columns, *table.attributes, *filter(None, [table.label])]
    else:
        lists = parts_of(table.source, table.target, *table.attributes)
    for column, mark in entries_in(value, place):
        if not mark:
            raise TableError(f'{place} has no separator for {quote(column)}. Give one in quotes, as in {{tags: "|"}}.')
        named = [name for name in lists if column_key(name) == column_key(column)]
        if not named:
            raise TableError(
                f"{place} names {quote(column)}, which is no link, feature or label, nor an attribute. "
                f"{choices(column, lists)}"
            )
        yield from dict.fromkeys(named, as_text(mark, f"{place}.{column[:100]}")).items()


def _model(value: Any, place: str) -> str:
    name = as_text(value, place)
    if not _HUB_NAME.fullmatch(name):
        raise TableError(
            f"{place} is {quote(name)}. Give a model's name on the Hugging Face Hub, such as "
            "sentence-transformers/all-MiniLM-L6-v2, not a path or a URL."
        )
    return name if "/" in name else f"sentence-transformers/{name}"
