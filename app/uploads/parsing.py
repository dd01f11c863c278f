"""Turns an uploaded file into JSON values."""

import json
from collections import Counter
from typing import Any

from app.errors import InvalidError
from app.uploads.isolation import Upload
from stencil_core.errors import quote


def read_json(upload: Upload) -> Any:
    """NaN and infinity are let through, so that the graph's reader can say where they stand."""
    try:
        return json.loads(upload.path.read_bytes(), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidError(
            f"The body is not valid JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, "
            f"column {error.colno}. Mend it there."
        ) from None
    except UnicodeDecodeError as error:
        raise InvalidError(
            f"The body is not valid JSON: byte {error.start} is not {error.encoding.upper()}. Save it as UTF-8; "
            "if it is gzipped, send the header Content-Encoding: gzip."
        ) from None
    except ValueError:
        raise InvalidError("The body holds an integer with thousands of digits. Send it as text.") from None
    except RecursionError:
        raise InvalidError("The body is nested too deeply. Flatten it to the form that /docs shows.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidError(f"An object in the body repeats the key {quote(repeated)}. Merge the two, or drop one.")
    return value
