"""A mapping as YAML or JSON text. Every scalar is read as text, so that `no`, `007` and `null` can name columns."""

import json
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import yaml

from stencil_core.errors import quote
from stencil_tables.errors import TableError

_LONGEST = 200_000
_DEEPEST = 16
_WIDTH = 116


def load_document(value: str | bytes) -> Any:
    if len(value) > _LONGEST:
        raise TableError(f"The mapping is longer than {_LONGEST:,} characters. Check that it is not one of the tables.")
    try:
        text = (value.decode() if isinstance(value, bytes) else value).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise TableError("The mapping is not UTF-8 text. Save it as UTF-8.") from None
    # JSON goes first, since YAML refuses the tabs that may indent it.
    with suppress(json.JSONDecodeError, RecursionError):
        return json.loads(text, object_pairs_hook=_without_repeats, parse_int=str, parse_float=str)
    try:
        _require_plain(yaml.parse(text, yaml.BaseLoader))
        return _value_of(yaml.compose(text, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        raise TableError(
            f"The mapping is not valid YAML{_at(error.problem_mark)}: {str(error.problem)[:200]}. "
            'Indent with spaces, and put text with punctuation in quotes, as in "|".'
        ) from None
    except (yaml.YAMLError, OverflowError, UnicodeError):
        raise TableError("The mapping holds a character that YAML forbids. Save it as plain UTF-8 text.") from None


class Draft(dict[str, Any]):
    """A mapping, with the reasons for its choices."""

    def __init__(self, mapping: dict[str, Any], comments: list[str], table_comments: list[list[str]]) -> None:
        super().__init__(mapping)
        self.comments, self.table_comments = comments, table_comments


def write_mapping(mapping: dict[str, Any]) -> str:
    """Compact YAML that `parse_mapping` reads. A draft's reasons become comments."""
    # The copy shares no lists, which would be written as aliases.
    top = json.loads(json.dumps(mapping))
    if not isinstance(mapping, Draft):
        return _dumped(top, None)
    tables, reasons = top.pop("tables"), mapping.table_comments
    if len(reasons) != len(tables):  # it has been edited
        reasons = [[]] * len(tables)
    entries = (_commented(why) + _dumped([table], None) for table, why in zip(tables, reasons, strict=True))
    return f"{_commented(mapping.comments)}{_dumped(top, False) if top else ''}tables:\n" + "\n".join(entries)


def _dumped(value: Any, flow_style: bool | None) -> str:
    return yaml.safe_dump(value, default_flow_style=flow_style, sort_keys=False, allow_unicode=True, width=_WIDTH)


def _commented(sentences: list[str]) -> str:
    """A table's name may hold a line break, after which it would be read as YAML."""
    printable = ("".join(c if c.isprintable() else " " for c in sentence) for sentence in sentences)
    return "".join(f"# {line}\n" for text in printable for line in _wrapped(text))


def _wrapped(text: str) -> list[str]:
    """A command stays on one line, so that it can be copied."""
    return [f"  {text}"] if text.startswith("stencil ") else textwrap.wrap(text, _WIDTH, subsequent_indent="  ")


def _require_plain(events: Iterable[yaml.Event]) -> None:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise TableError(f"The mapping is nested too deeply{_at(event.start_mark)}. Check its brackets.")
        if isinstance(event, yaml.AliasEvent):
            raise TableError(
                f"The mapping has an alias{_at(event.start_mark)}. Write the value out, or quote text with a *."
            )


def _value_of(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_value_of(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise TableError(f"The mapping has a key that is not text{_at(key.start_mark)}. Put it in quotes.")
        return _without_repeats([(key.value, _value_of(item)) for key, item in node.value])
    return node.value if isinstance(node, yaml.ScalarNode) and (node.value or node.style) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, item in pairs:
        if key in fields:
            raise TableError(
                f"The mapping gives the key {quote(key)} twice. Give it once, and start each table with '-'."
            )
        fields[key] = item
    return fields


def _at(mark: Any) -> str:
    return f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
