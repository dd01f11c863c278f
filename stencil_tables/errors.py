"""The package's error, and the way its messages name a place."""

from stencil_core.errors import StencilError, quote


class TableError(StencilError):
    """A mapping or a table that cannot be used."""


class UnreadFormatError(TableError):
    """The file is of a format that is known, and not read."""


def error_at(file: str, row: int, column: str | None, problem: str) -> TableError:
    """Rows count from 1 at the top of the file, as in a spreadsheet."""
    cell = f", column {quote(column)}" if column else ""
    return TableError(f"{quote(file)}, row {row}{cell}: {problem}")


class OmittedTableError(TableError):
    """One table of a database cannot be read, though others may. A draft leaves it out."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason
