"""Turns every request body into JSON values in the same way."""

import json
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect

from stencil_core.errors import quote
from stencil_service.errors import InvalidError, TooLargeError
from stencil_service.limits import require_within
from stencil_service.settings import Settings

LARGE_QUERIES_AT_ONCE = 3

_CONTAINERS = {list, dict}
_MOST_KEYS = 100
_BATCH_KEYS = ("nodes", "vectors", "texts", "baskets", "pairs", "labels")
_SMALL_BATCH = 16
_PARSED_AT_ONCE_BYTES = 2**13  # which takes less time than handing it to a thread


def parse_json(data: bytes, settings: Settings) -> Any:
    """NaN and infinity are let through, so that the reader of the values can say where they stand."""
    try:
        value = json.loads(data, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InvalidError(
            f"The body is not valid JSON: {error.msg.removesuffix(' at')} at line {error.lineno}, "
            f"column {error.colno}. Correct it there."
        ) from None
    except UnicodeDecodeError as error:
        raise InvalidError(
            f"The body is not valid JSON: byte {error.start} is not {error.encoding.upper()}. Save it as UTF-8; "
            "if it is gzipped, send the header Content-Encoding: gzip."
        ) from None
    except ValueError:
        raise InvalidError("The body holds an integer with thousands of digits. Send it as text.") from None
    except RecursionError:
        raise _too_deep(settings) from None
    _require_shallow(value, settings)
    return value


def parse_counted(data: bytes, settings: Settings) -> Any:
    """For any body but a graph's.

    Parsing and validating hold the interpreter's lock, so what would take seconds is refused by counting first.
    """
    brackets = data.count(b"[") + data.count(b"{")
    require_within(settings, "max_query_brackets", brackets, "The number of opening brackets", TooLargeError)
    require_within(settings, "max_query_commas", data.count(b","), "The number of commas", TooLargeError)
    return parse_json(data, settings)


def _parse_query(data: bytes, settings: Settings) -> Any:
    body = parse_counted(data, settings)
    if isinstance(body, dict):
        _require_short_lists(body, settings)
    return body


def _require_short_lists(body: dict[str, Any], settings: Settings) -> None:
    if len(body) > _MOST_KEYS:
        raise InvalidError(f"The body has {len(body):,} keys at its top. Use the form that /docs shows.")
    lists = {key: value for key, value in body.items() if isinstance(value, list)}
    for key, value in lists.items():
        limit = "max_request_nodes" if key in _BATCH_KEYS else "max_request_neighbors"
        require_within(settings, limit, len(value), f"The length of {quote(key)}", TooLargeError)
    items = sum(len(basket) for basket in lists.get("baskets", ()) if isinstance(basket, list))
    require_within(settings, "max_request_neighbors", items, "The items in all baskets", TooLargeError)


def _is_large(body: Any) -> bool:
    batches = (body.get(key) for key in _BATCH_KEYS) if isinstance(body, dict) else ()
    return any(isinstance(batch, list | dict) and len(batch) > _SMALL_BATCH for batch in batches)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidError(f"An object repeats the key {quote(repeated)}. Merge the two, or drop one.")
    return value


def _require_shallow(value: Any, settings: Settings) -> None:
    level = [[value]]
    for _ in range(settings.max_nesting + 1):
        contents = (container.values() if isinstance(container, dict) else container for container in level)
        nesting = (items for items in contents if not _CONTAINERS.isdisjoint(map(type, items)))
        if not (level := [item for items in nesting for item in items if type(item) in _CONTAINERS]):
            return
    raise _too_deep(settings)


def _too_deep(settings: Settings) -> InvalidError:
    return InvalidError(
        f"The body is nested over {settings.max_nesting} deep (STENCIL_MAX_NESTING). Use the form that /docs shows."
    )


class _ParsedRequest(Request):
    parsed: Any

    async def json(self) -> Any:
        return self.parsed


class JsonRoute(APIRoute):
    """Parses a route's body before FastAPI does, which would answer any failure with a bare 400."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def parse_and_handle(original: Request) -> Response:
            # Whatever type it declares, as for uploads: `curl --data` calls everything a form.
            MutableHeaders(scope=original.scope)["content-type"] = "application/json"
            request = _ParsedRequest(original.scope, original.receive)
            try:
                data = await request.body()
            except ClientDisconnect:
                raise InvalidError("The body was cut short. Send it again.") from None
            settings = request.app.state.store.settings
            if len(data) <= _PARSED_AT_ONCE_BYTES:
                request.parsed = _parse_query(data, settings)
            else:
                request.parsed = await run_in_threadpool(_parse_query, data, settings)
            # The others wait here, with no connection and no thread, so that small queries pass them.
            async with request.app.state.large_queries if _is_large(request.parsed) else nullcontext():
                return await handle(request)

        return handle if self.body_field is None else parse_and_handle
