"""What the calls on a job share. `Job` joins those of the other modules."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from stencil_client.errors import ServiceError
from stencil_client.exports import FilePath, format_of, save_export
from stencil_client.transport import Transport, path_of

Answer: TypeAlias = dict[str, Any]
NodeId: TypeAlias = str | int
Where: TypeAlias = dict[str, Any] | str
"""Conditions on attributes, or their JSON."""

_NODES_AT_ONCE = 1000


class JobBase:
    def __init__(self, transport: Transport, info: Answer) -> None:
        self._transport = transport
        self.info = info
        """The service's answer, as of the last `refresh` or `wait`."""
        self.id: str = info["id"]

    def _path(self, *parts: str) -> str:
        return path_of("jobs", self.id, *parts)

    def _ask_about(self, route: str, key: str, subjects: Iterable[Any], options: dict[str, Any]) -> list[Answer]:
        """An answer for every subject. One that is missing is an error, since the rest would fall out of line."""
        results: list[Answer] = []
        remaining = iter([subjects] if isinstance(subjects, str) else subjects)
        while batch := list(islice(remaining, _NODES_AT_ONCE)):
            answer = self._transport.ask(route, job=self.id, **{key: batch}, **options)
            if missing := answer["missing"]:
                raise ServiceError(f"Job {self.id} has no node {missing[0]!r}. `find` looks nodes up by name.", 404)
            results += answer["results"]
        return results

    def _export(self, route: str, path: FilePath, formats: Sequence[str], options: dict[str, Any]) -> Path:
        file_format = options["format"] or format_of(Path(path), formats)
        return save_export(self._transport, route, Path(path), options | {"format": file_format})
