"""Puts an upload on disk as it arrives: a plain body, or the files and fields of a form."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Container
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.reduction import DupFd
from typing import IO, Annotated, Any

import anyio
from fastapi import Depends, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from stencil_core.errors import quote
from stencil_core.graph.values import as_text
from stencil_service.errors import InvalidError, TooLargeError
from stencil_tables.sources.handles import UnnamedFile

_WRITE_BYTES = 2**21
_MOST_PARTS = 100
_LONGEST_MAPPING = 2**20


class Spool(UnnamedFile):
    """It has no name, so that no crash can leave it behind. It can be sent to a child process."""

    def read(self, size: int = -1) -> bytes:
        return self.open().read(size)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (DupFd(self.descriptor),)


def _received(descriptor: Any) -> Spool:
    return Spool(descriptor.detach())


@dataclass(frozen=True)
class Upload:
    body: Spool | None
    """None for a form."""
    files: dict[str, Spool] = field(default_factory=dict)
    """By file name."""
    fields: dict[str, str | bytes] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return sum(spool.stat().st_size for spool in self._spools())

    def json_bytes(self) -> bytes:
        if self.body is None:
            raise InvalidError("The body must be JSON, not a form. Send tables to POST /graphs, and give its id here.")
        return self.body.read()

    def digest(self) -> str:
        """The same for the same content, whatever boundary a form was sent with."""
        digests = [hashlib.file_digest(spool.open(), "sha256").hexdigest() for spool in self._spools()]
        if self.body:
            return digests[0]
        form = (digests, list(self.files), self.fields)
        return hashlib.sha256(repr(form).encode()).hexdigest()

    def _spools(self) -> list[Spool]:
        return [self.body] if self.body else list(self.files.values())


async def _upload(request: Request) -> AsyncIterator[Upload]:
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            form = await _parse_form(request)
            try:
                yield await anyio.to_thread.run_sync(_of_form, form)
            finally:
                await form.close()
        else:
            with request.app.state.store.artifacts.unnamed_file() as file:
                await _write_body(request, file)
                yield Upload(Spool(file.fileno()))
    except ClientDisconnect:
        raise InvalidError("The upload was cut short. Send it again.") from None


async def _write_body(request: Request, file: IO[bytes]) -> None:
    """Each batch is written while the next one arrives."""
    batch: list[bytes] = []
    batch_bytes = 0
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(file.write, b"")
        try:
            async for piece in request.stream():
                batch.append(piece)
                batch_bytes += len(piece)
                if batch_bytes >= _WRITE_BYTES:
                    await asyncio.wrap_future(writing)
                    writing = thread.submit(file.write, b"".join(batch))
                    batch = []
                    batch_bytes = 0
        finally:
            await asyncio.wrap_future(writing)
    file.writelines(batch)
    file.flush()


class _WholeFormParser(MultiPartParser):
    """Starlette would pass a form that lacks its end, and with it the end of a file."""

    has_ended = False

    def on_end(self) -> None:
        self.has_ended = True


async def _parse_form(request: Request) -> FormData:
    parser = _WholeFormParser(
        request.headers,
        request.stream(),
        max_files=_MOST_PARTS,
        max_fields=_MOST_PARTS,
        max_part_size=request.app.state.store.settings.max_query_bytes,  # a field is held in memory, as a query is
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidError(f"The form cannot be read. {error.message}") from None
    if not parser.has_ended:
        await form.close()
        raise InvalidError("The form is cut short: it lacks its closing boundary. Send it again.")
    return form


def _of_form(form: FormData) -> Upload:
    upload = Upload(body=None)
    for name, part in form.multi_items():
        if isinstance(part, str):
            _require_once(name, upload.fields)
            upload.fields[name] = part
        elif name in ("mapping", "remove"):  # `curl -F mapping=@mapping.yaml` sends a field as a file
            _require_once(name, upload.fields)
            upload.fields[name] = part.file.read()
        else:
            file_name = as_text(part.filename or name, "A file's name")
            _require_once(file_name, upload.files)
            upload.files[file_name] = Spool(part.file.fileno())
            part.file.flush()
    if len(upload.fields.get("mapping", "")) > _LONGEST_MAPPING:
        raise TooLargeError("The mapping is past the limit of 1 MiB. Check that it is the mapping, and not a table.")
    return upload


def _require_once(name: str, earlier_names: Container[str]) -> None:
    if name in earlier_names:
        raise InvalidError(f"The form has {quote(name)} twice. Send each once, under a name of its own.")


UploadDep = Annotated[Upload, Depends(_upload, scope="function")]
