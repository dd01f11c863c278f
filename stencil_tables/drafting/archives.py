"""A zip is drafted as the files in it would be. Its entries then name the zip and the member."""

from dataclasses import dataclass, field
from typing import Any

from stencil_core.errors import listing, quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Place, Places
from stencil_tables.sources.handles import File
from stencil_tables.sources.registry import is_zip
from stencil_tables.sources.zips import chosen_member, may_be_table, members_of

_MOST_MEMBERS = 100


@dataclass
class Unzipped:
    places: dict[str, Place] = field(default_factory=dict)
    """With each zip's members in its place, under names such as `shop.zip/orders.csv`."""
    comments: list[str] = field(default_factory=list)
    keys: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each such name, the keys by which a mapping finds the member."""

    def as_written(self, entry: dict[str, Any]) -> dict[str, Any]:
        """An entry's keys, or a join's."""
        found = self.keys.get(entry.get("file", ""), {})
        written: dict[str, Any] = found | {key: value for key, value in entry.items() if key not in found}
        if "join" in written:
            written["join"] = self.as_written(written["join"])
        return written


def unzip(places: Places) -> Unzipped:
    unzipped = Unzipped()
    for name, place in places.items():
        if isinstance(place, File) and is_zip(Layout(name), place):
            _add_members(unzipped, name, place)
        else:
            unzipped.places[name] = place
    return unzipped


def _add_members(unzipped: Unzipped, name: str, archive: File) -> None:
    members = list(members_of(Layout(name), archive))
    # A lone file of another kind is kept, so that it is refused by its format's name.
    tables = members if len(members) == 1 else list(filter(may_be_table, members))
    if not tables:
        raise TableError(f"{quote(name)} has no file that could be a table. Give a zip of CSV or Parquet files.")
    if len(tables) > _MOST_MEMBERS:
        raise TableError(f"{quote(name)} has {len(tables):,} files, past the limit of {_MOST_MEMBERS}. Zip fewer.")
    if len(tables) < len(members):
        others = listing([member for member in members if member not in tables])
        unzipped.comments.append(f"Left out of {quote(name)}, since they are not tables that Stencil reads: {others}.")
    for member in tables:
        layout = Layout(name, member=member)
        chosen = chosen_member(layout, archive)
        assert chosen is not None
        inner, file = chosen
        unzipped.places[inner.file] = file
        goes_without_saying = len(tables) == 1 and layout.name == Layout(name).name
        unzipped.keys[inner.file] = {"file": name} if goes_without_saying else {"file": name, "member": member}
