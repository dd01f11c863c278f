"""Field types that several routes share."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Strict

from app.http.parsing import without_repeats
from stencil_core.graph.values import as_text


def _text(value: Any) -> str:
    return as_text(value, "The value")


def _nothing_or_text(value: Any) -> str:
    return "" if value == "" else _text(value)


def _conditions(value: Any) -> Any:
    try:
        return json.loads(value, object_pairs_hook=without_repeats) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ValueError('Give a JSON object, such as {"year": {"gte": 2017}}.') from None


Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
"""Text that any store can hold. An integer means its decimal text."""
Name = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_text)]
SearchText = Annotated[str, Field(max_length=1000), BeforeValidator(_nothing_or_text)]
Where = Annotated[
    Any,
    BeforeValidator(_conditions, json_schema_input_type=str | dict[str, Any] | None),
    Field(description='Conditions on attributes, such as `{"year": {"gte": 2017}}`. In a query string, as JSON text.'),
]


class Closed(BaseModel):
    """A request whose unknown keys are refused, so that a misspelt one cannot pass unnoticed."""

    model_config = ConfigDict(extra="forbid")


class Page(Closed):
    limit: int = Field(50, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31 - 1)


Moment = Annotated[
    Text | Annotated[float, Strict()] | None,
    Field(description="ISO 8601 text, or seconds since 1970. By default, the moment of the job's latest event."),
]
