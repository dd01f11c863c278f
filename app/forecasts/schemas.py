"""Requests and answers of `/jobs/{id}/tables`, `/events` and a forecast's ranking."""

from typing import Any

from pydantic import BaseModel, Field

from app.exports.rows import RowOptions
from app.http.fields import Moment, Page, Text
from app.search.schemas import Scope, Stop, Subject
from stencil_service.forecasts.rankings import RankingQuery


class Lead(BaseModel):
    type: str
    by: list[str] = Field(description="The keys that lead there. If there are several, an outcome gives one as `by`.")
    own: bool = Field(description="False where the rows are those of the nodes' parents.")


class DatedTable(BaseModel):
    name: str = Field(description="As an outcome's `table` takes it.")
    rows: int
    columns: dict[str, str] = Field(description="Each one's kind.")
    leads_to: list[Lead]


class DatedTables(BaseModel):
    job: str
    now: str | None = Field(description="The moment of the latest row. Null if no table has a time.")
    tables: list[DatedTable]


class EventOptions(Scope, Page):
    table: Text | None = Field(None, description="By default, all the tables that hold the node's own rows.")
    as_of: Moment = None


class Event(BaseModel):
    table: str
    by: str = Field(description="The key that leads from the row to the node.")
    time: str | None
    values: dict[str, Any] = Field(description="The row's other columns.")
    nodes: list[Stop] = Field(description="The other nodes in it. A row that is itself a node comes first.")


class Events(Subject):
    as_of: str
    events: list[Event] = Field(description="Newest first.")
    total: int


class RankingOptions(RowOptions):
    label: Text | None = Field(None, description="The class to rank by. By default, `true`. A number takes none.")
    lowest: bool = Field(False, description="Puts the lowest predictions first.")
    active_within: Text | None = Field(None, description="Such as `90 days`: only nodes with a row in that time.")
    as_of: Moment = None
    limit: int | None = Field(None, ge=1, description="By default, all.")
    explain: bool = Field(False, description="Adds what in each node's past puts it at this end of the ranking.")

    def query(self) -> RankingQuery:
        return RankingQuery(*(getattr(self, name) for name in RankingQuery._fields))
