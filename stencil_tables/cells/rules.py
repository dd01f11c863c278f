"""How the columns of a graph's first upload were written, which a few later rows could not show by themselves."""

from dataclasses import dataclass
from typing import TypeAlias

from stencil_tables.headers import column_key


@dataclass
class CellRules:
    """One column's. What is None was never settled."""

    decimal: str | None = None
    dates: str | None = None
    """`day-first` or `month-first`."""
    missing: list[str] | None = None
    """The words for nothing, where the mapping listed them."""
    gap_words: dict[str, bool] | None = None
    """Otherwise, whether each word such as `NA` meant nothing here."""
    time_unit: str | None = None
    """What its numbered times count: `seconds`, a spreadsheet's `days`, `calendar` years or months, or `unix` time."""


RulesByTable: TypeAlias = dict[str, dict[str, CellRules]]
"""By the table's name, and then by `column_key`."""


class RuleBook:
    """The `stored` rules by which an upload is read, and those that are found as it is."""

    def __init__(self, stored: RulesByTable) -> None:
        self._stored = stored
        self._found: RulesByTable = {}

    def stored_for(self, table: str, column: str) -> CellRules:
        """A table of a new name is taken for the earlier ones that have the column, if those agree."""
        key = column_key(column)
        tables = [self._stored[table]] if table in self._stored else self._stored.values()
        candidates = [columns[key] for columns in tables if key in columns]
        if candidates and all(rules == candidates[0] for rules in candidates):
            return candidates[0]
        return CellRules()

    @property
    def has_stored(self) -> bool:
        """False for a first upload, and for a graph from before rules were stored."""
        return bool(self._stored)

    def findings_for(self, table: str, column: str) -> CellRules:
        """For the column's readers to fill in."""
        return self._found.setdefault(table, {}).setdefault(column_key(column), CellRules())

    def found(self) -> RulesByTable:
        return {
            table: {key: rules for key, rules in columns.items() if rules != CellRules()}
            for table, columns in self._found.items()
        }
