"""The forms in which a graph can be given."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import orjson

from stencil_client.errors import ClientError
from stencil_client.tables import Tables
from stencil_client.transport import as_json

_JOB_KEYS = {"graph", "graph_id", "metapaths", "predict", "remove"}


def read_source(source: Any) -> dict[str, Any]:
    """As the body of a job. Its `graph` is a dict, or something that must be uploaded first."""
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source))
    if isinstance(source, dict):
        return {"graph": Tables(source)} if "tables" in source else _job_or_graph(source)
    if _is_pyg(source):
        from stencil_client.pyg import graph_of

        return {"graph": graph_of(source)}
    if isinstance(source, Tables) or hasattr(source, "relations"):
        return {"graph": source}
    raise ClientError(
        f"A {type(source).__name__} is not a graph. "
        "Give Tables(mapping, files), a path, a dict, a Data, a HeteroData or a Graph."
    )


@contextmanager
def request_for(graph: Any) -> Iterator[dict[str, Any]]:
    """What to send to `POST /graphs`."""
    if isinstance(graph, dict):
        yield {"content": as_json(graph)}
    elif isinstance(graph, Tables):
        with graph.form() as parts:
            yield {"files": parts}
    else:
        with graph.open("rb") if isinstance(graph, Path) else TemporaryFile() as file:
            if not isinstance(graph, Path):
                graph.save(file)
                file.flush()
            yield {"content": file}


@contextmanager
def request_to_extend(source: Any, name: str | None) -> Iterator[dict[str, Any]]:
    with _request_to_change(_read_change(source), {"name": name}) as request:
        yield request


@contextmanager
def request_to_update(source: Any, remove: dict[str, Any] | None, name: str | None) -> Iterator[dict[str, Any]]:
    body = {} if source is None else _read_change(source)
    if remove and body.get("remove"):
        raise ClientError("The update has a 'remove' of its own. Give removals once.")
    with _request_to_change(body, {"name": name, "remove": remove or body.get("remove")}) as request:
        yield request


def _read_change(source: Any) -> dict[str, Any]:
    if hasattr(source, "columns"):
        source = Tables(None, {"table": source})
    elif isinstance(source, str | os.PathLike) and is_table(Path(source)):
        source = Tables(None, {Path(source).name: source})
    if _is_pyg(source) or not isinstance((body := read_source(source)).get("graph", {}), Tables | dict):
        raise ClientError(
            "A job is extended or updated by tables, or by a graph as a dict or JSON, whose nodes have ids."
        )
    return body


@contextmanager
def _request_to_change(body: dict[str, Any], fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if body.get("remove") and "remove" not in fields:
        raise ClientError("An extension removes nothing. Send it as an update.")
    given = {key: value for key, value in fields.items() if value}
    if isinstance(graph := body.get("graph"), Tables):
        with graph.form() as parts:
            if "remove" in given:
                parts.append(("remove", ("remove", as_json(given.pop("remove")))))
            yield {"files": parts, "data": given}
    else:
        yield {"content": as_json({"graph": graph, **given})}


def is_table(path: Path) -> bool:
    return not path.name.lower().endswith((".yaml", ".yml", ".json", ".json.gz", ".npz"))


def _job_or_graph(document: dict[str, Any]) -> dict[str, Any]:
    return dict(document) if _JOB_KEYS & set(document) else {"graph": document}


def _is_pyg(source: Any) -> bool:
    return hasattr(source, "edge_stores")


def _read_file(path: Path) -> dict[str, Any]:
    name = path.name.lower()
    if name.endswith((".yaml", ".yml")):
        return {"graph": Tables(path)}
    if name.endswith(".npz"):
        return {"graph": path}
    if is_table(path):
        raise ClientError(
            f"{path} is not a mapping (.yaml), a job or a graph (.json, .json.gz), or a saved graph (.npz). "
            "A table needs a mapping, which `stencil draft` or `Client.draft` drafts."
        )
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
            document = orjson.loads(file.read())
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ClientError(f"{path} cannot be read as JSON in UTF-8: {error}.") from None
    if not isinstance(document, dict):
        raise ClientError(f"{path} must hold a JSON object: a job, a graph or a mapping.")
    return {"graph": Tables(path)} if "tables" in document else _job_or_graph(document)
