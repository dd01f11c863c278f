"""What a drafted graph is likely to be for: which type gets vectors, and which links are worth predicting."""

from collections import Counter
from typing import Any

from stencil_core.errors import quote
from stencil_core.graph.metapath_syntax import EVERY_RELATION, Step, write_steps
from stencil_tables.drafting.tables import Table, table_of
from stencil_tables.drafting.words import DISLIKES, EVENTS, GOODS, WANTED_ACTIONS, is_actor
from stencil_tables.headers import column_key
from stencil_tables.mapping import EdgeTable, Mapping, NodeTable


def purpose_of(mapping: Mapping, tables: list[Table], target: str | None) -> tuple[dict[str, Any], list[str]]:
    """The keys `target` and `predict`, with the reasons."""
    labelled = [table.type for table in mapping.tables if isinstance(table, NodeTable) and table.label]
    interactions = [table for table in mapping.tables if isinstance(table, EdgeTable) and _is_interaction(table)]
    interaction = max(interactions, key=lambda table: table.target_types[0].rpartition("_")[2] in GOODS, default=None)
    if target:
        why = "as you asked"
    elif labelled:
        target, why = labelled[0], "since it has the labels"
    elif interaction:
        target, why = interaction.target_types[0], "since it is what people choose"
    else:
        target, why = (
            _best_linked(mapping, tables),
            "since it is the thing with the most links. Another type may suit you better",
        )
    keys, comments = {"target": target}, [f"The target, which gets vectors, is {quote(target)}, {why}."]
    if interaction and (hop := _hop(interaction, mapping, tables)):
        if labelled:
            comments.append(f"For recommendations too, add predict: {hop}")
        else:
            keys["predict"] = hop
            comments.append("It also fits a recommender ('predict'). Without one, the vectors come sooner.")
    elif any(isinstance(table, EdgeTable) and _is_triples(table) for table in mapping.tables):
        if labelled:
            comments.append(f"To predict missing triples too, add predict: '{EVERY_RELATION}'")
        else:
            keys["predict"] = EVERY_RELATION
            comments.append(
                "It also learns to predict missing triples ('predict'). Without that, the vectors come sooner."
            )
    return keys, comments


def _is_triples(table: EdgeTable) -> bool:
    """Each row names its relation, and any kind of node may stand at either end."""
    return table.relation_column is not None and set(table.source_types) == set(table.target_types)


def _is_interaction(table: EdgeTable) -> bool:
    source, target = (kind.lower() for kind in (table.source_types[0], table.target_types[0]))
    return len(table.types) == 2 and is_actor(source) and not is_actor(target) and target not in EVENTS


def _best_linked(mapping: Mapping, tables: list[Table]) -> str:
    """What has a date of its own, as a race or an invoice does, is an occasion, and comes after the things."""
    uses: Counter[str] = Counter()
    for entry in mapping.tables:
        rows = len(table_of(entry.layout, tables).sample.columns[0].rows)
        for kind in entry.types if isinstance(entry, EdgeTable) else [entry.type] * len(entry.links) + entry.types[1:]:
            uses[kind] += rows
    nodes = [table for table in mapping.tables if isinstance(table, NodeTable)]
    dated = {t.type for t in nodes for f in t.features if column_key(f.column) in ("date", column_key(f"{t.type}date"))}
    if nodes and (len(mapping.tables) == 1 or not uses):
        return nodes[0].type
    return max(uses, key=lambda kind: (kind not in dated and kind not in EVENTS, uses[kind]))


def _hop(edges: EdgeTable, mapping: Mapping, tables: list[Table]) -> str | None:
    ends, relation = edges.types, None
    if edges.relation_column:
        table = table_of(edges.layout, tables)
        column = table.column(edges.relation_column) or table.label
        counts = Counter(column.values.to_pylist() if column else [])
        liked = {value.lower(): value for value, _ in counts.most_common() if value.lower() not in DISLIKES}
        if (relation := next((liked[word] for word in (*WANTED_ACTIONS, *liked) if word in liked), None)) is None:
            return None
    elif sum(_joins(table, ends) for table in mapping.tables) > 1:
        relation = edges.relation
    types = {kind for table in mapping.tables for kind in table.types}
    return write_steps([Step(ends[0], ends[1], relation, "forward" if relation else "both")], types)


def _joins(table: NodeTable | EdgeTable, ends: list[str]) -> bool:
    if isinstance(table, EdgeTable):
        return set(ends) <= set(table.types)
    return any({table.type, link.type} == set(ends) for link in table.links)
