"""Finds the tables in a zip. A member is read by its name, and never unpacked under it."""

import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

from stencil_core.errors import choices, quote
from stencil_tables.errors import TableError
from stencil_tables.mapping import Layout
from stencil_tables.sources.files import BOUNDED_METHODS, bare_name
from stencil_tables.sources.handles import File, ZipMember
from stencil_tables.sources.unread import name_by_ending

_ENCRYPTED = 0x1
_ABOUT_THE_DATA = re.compile(r"(?i)(read[ _-]?me|licen[cs]e|copying|notice|changelog|citation|_success)\b.*")
_OF_THE_SYSTEM = re.compile(r"(?i)__MACOSX|\.[^.].*|~\$.*|Thumbs\.db|desktop\.ini")


def members_of(layout: Layout, archive: File) -> dict[str, zipfile.ZipInfo]:
    """Without folders, and without the files that a system adds for itself."""
    try:
        with archive.open("rb") as file, zipfile.ZipFile(file) as opened:
            entries = opened.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise TableError(f"{quote(layout.file)} cannot be read as a zip. Give the whole, undamaged file.") from None
    return {entry.filename: entry for entry in entries if not entry.is_dir() and not is_of_the_system(entry.filename)}


def is_of_the_system(path: str) -> bool:
    return any(map(_OF_THE_SYSTEM.fullmatch, PurePosixPath(path).parts))


def may_be_table(name: str) -> bool:
    """By a file's name alone."""
    stem, extension = bare_name(name)
    is_about_the_data = extension not in ("csv", "tsv", "parquet") and _ABOUT_THE_DATA.fullmatch(stem)
    is_unread = extension == "zip" or (name_by_ending(extension) and extension != "json")  # which may be JSON lines
    return not (is_about_the_data or is_unread)


def chosen_member(layout: Layout, archive: File) -> tuple[Layout, ZipMember] | None:
    """The member that the layout names, or the only table; with the layout that reads it. None if there are several."""
    members = members_of(layout, archive)
    if layout.member is None:
        names = list(filter(may_be_table, members)) or list(members)
        if not names:
            raise TableError(f"{quote(layout.file)} is an empty zip. Give one with tables in it.")
        if len(names) > 1:
            return None
    else:
        # Another zip of the same files may have them in a folder of another name.
        alike = [name for name in members if PurePosixPath(name).name == PurePosixPath(layout.member).name]
        names = [layout.member] if layout.member in members else alike
        if len(names) != 1:
            hint = choices(layout.member, list(members))
            raise TableError(f"{quote(layout.file)} has no member {quote(layout.member)}. {hint}")
    inner = replace(layout, file=f"{layout.file}/{names[0]}", member=None)
    entry = members[names[0]]
    if entry.flag_bits & _ENCRYPTED:
        raise TableError(f"{quote(inner.file)} has a password. Unpack it, or zip it again with none.")
    if entry.compress_type not in BOUNDED_METHODS:
        raise TableError(f"{quote(inner.file)} is not compressed by Deflate. Unpack it, or zip it again in that way.")
    return inner, ZipMember(archive, names[0])
