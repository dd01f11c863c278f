"""Finds a mapping's columns in a file's header, whatever their letter case and spacing."""

import re
import unicodedata
from collections.abc import Sequence

from stencil_core.errors import choices, listing, quote
from stencil_tables.errors import TableError


def column_key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


def locate(wanted: Sequence[str], header: Sequence[str], file: str, hint: str = "") -> dict[str, int]:
    """The position of each wanted column. An exact name wins over a like one."""
    alike: dict[str, list[int]] = {}
    for position, name in enumerate(header):
        alike.setdefault(column_key(name), []).append(position)
    positions = {}
    for name in wanted:
        found = alike.get(column_key(name), [])
        found = [position for position in found if header[position] == name] or found
        if not found:
            raise TableError(f"{quote(file)} has no column {quote(name)}. {choices(name, header)}{hint}")
        if len(found) > 1:
            raise TableError(
                f"{quote(file)} has {len(found)} columns that {quote(name)} could mean: "
                f"{listing([header[position] for position in found])}. Rename all but one."
            )
        positions[name] = found[0]
    return positions
