"""The library's errors, and the helpers that keep their messages short."""

import difflib
import reprlib
from collections.abc import Collection

_LISTED = 12
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 100


class StencilError(ValueError):
    """Input that cannot be used. The message names the cause, the place and the mend."""


class GraphError(StencilError):
    """A malformed graph."""


class SchemaError(GraphError):
    """A graph that differs from an earlier one in a way that no update can bring about, so that it needs a training."""


class MetapathError(StencilError):
    """A metapath that does not fit its graph."""


class ConfigError(StencilError):
    """A training setting that is unknown or out of range."""


def quote(value: object) -> str:
    """Show a user's value in a message, cut short so that no input is echoed whole."""
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, dict):
        return "an object"
    return "null" if value is None else _short.repr(value)


def listing(values: Collection[str]) -> str:
    """Quote the first few values, and count the rest."""
    shown = ", ".join(quote(value) for value in list(values)[:_LISTED])
    hidden = len(values) - _LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown or "none"


def choices(given: object, known: Collection[str]) -> str:
    """The mend for an unknown name: the likely typo, if any, and what may be used."""
    written = str(given)[:100]
    in_other_case = [name for name in known if name.casefold() == written.casefold()]
    close = in_other_case or difflib.get_close_matches(written, known, n=1)
    hint = f"Did you mean {quote(close[0])}? " if close else ""
    return f"{hint}Use one of: {listing(known)}."
