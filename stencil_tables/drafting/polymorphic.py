"""Rails and Laravel let one column refer to several tables, and name the table in another, such as `likeable_type`."""

from dataclasses import replace

import pyarrow.compute as pc

from stencil_core.errors import quote
from stencil_tables.columns import flags
from stencil_tables.drafting.ends import is_own_id
from stencil_tables.drafting.profiles import Profile, nouns_of
from stencil_tables.drafting.tables import Table
from stencil_tables.sources.base import ForeignKey


def by_referred_table(table: Table, tables: list[Table]) -> list[Table]:
    """The table itself, or its rows for each table that they refer to."""
    titles = {tuple(other.nouns): other.title for other in tables}
    for kinds in (c for c in table.columns if c.last_word == "type" and c.count == c.rows and c.kind == "category"):
        ids = table.column(f"{kinds.name[: -len('type')]}id")
        parents = {value: titles.get(tuple(nouns_of(value)[-1:])) for value in kinds.distinct.to_pylist()}
        # In a table of gifts, `Gift ID` is the row's own, whatever its `Gift type`.
        if ids and kinds.noun != "type" and any(parents.values()) and not is_own_id(ids, table):
            return [_part(table, kinds, value, ids, title or value) for value, title in parents.items()]
    return [table]


def _part(table: Table, kinds: Profile, value: str, ids: Profile, parent: str) -> Table:
    kept = flags(pc.equal(kinds.column.text(), value))
    columns = (Profile.of(one.column.where(kept)).named(one.name) for one in table.columns if one is not kinds)
    return replace(
        table,
        layout=table.layout | {"where": {kinds.name: value}},
        columns=[column for column in columns if column.count],
        label=table.label and Profile.of(table.label.column.where(kept)),
        sample=replace(table.sample, foreign_keys=[*table.sample.foreign_keys, ForeignKey([ids.name], parent, [])]),
        comments=[*table.comments, f"{quote(kinds.name)} says which table {quote(ids.name)} refers to."],
    )
