"""Ids from one column or several."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from stencil_tables.columns import TEXT, Column, Rows, all_match
from stencil_tables.mapping import Key

WHOLE_FLOAT = r"^(-?[1-9]\d*|0)[.,](?:00?|0{4,})$"  # three zeros may be a thousand


def key_column(rows: Rows, key: Key) -> Column:
    """Several are joined by `|`, as in `2009|3`. The key is empty where any part is."""
    if isinstance(key, str):
        return rows[key]
    parts = (pc.replace_substring_regex(key_text(rows[name]), r"[\\|]", r"\\\0") for name in key)
    return replace(rows[key[0]], name=", ".join(key), values=pc.binary_join_element_wise(*parts, pa.scalar("|", TEXT)))


def run_together(rows: Rows, key: Key) -> Column:
    """With nothing between them, as Neo4j's relationships name a node whose id has several columns."""
    if isinstance(key, str):
        return rows[key]
    parts = (rows[name].text() for name in key)
    return replace(rows[key[0]], name=", ".join(key), values=pc.binary_join_element_wise(*parts, pa.scalar("", TEXT)))


def key_text(column: Column) -> pa.Array:
    return as_integers(texts) if all_match(texts := column.text(), WHOLE_FLOAT) else texts


def as_integers(texts: pa.Array) -> pa.Array:
    """A data frame turns integer ids into floats as soon as one is missing, and then writes `10.0`."""
    return pc.replace_substring_regex(texts, WHOLE_FLOAT, r"\1")
