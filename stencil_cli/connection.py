"""Finds the service that a command talks to, or stands one up for as long as the command runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

from stencil_cli.printing import fail, remark
from stencil_client import Client, ClientError, Job, ServiceError
from stencil_client.client import DEFAULT_URL
from stencil_client.transport import trusting_nothing

_PATIENCE_SECONDS = 5


class Connection(NamedTuple):
    client: Client
    is_local: bool


@contextmanager
def connect(
    url: str | None, data_dir: Path | None, *, trains: bool = False, needs_torch: bool = True
) -> Iterator[Connection]:
    """An error in the block ends the command, with one line and exit code 1.

    A command that `trains` has work for a worker. With no server, one starts sooner if that work needs no torch.
    """
    if data_dir and url and url != os.environ.get("STENCIL_URL"):
        fail("Give --url or --data-dir, not both.")
    try:
        if not is_local(url, data_dir):
            with Client(url, retry_seconds=_PATIENCE_SECONDS) as client:
                yield Connection(client, is_local=False)
        else:
            from stencil_cli.local import local_service

            with (
                local_service(data_dir, trains=trains, needs_torch=needs_torch) as (address, key),
                Client(address, key) as client,
            ):
                yield Connection(client, is_local=True)
    except ClientError as error:
        fail(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def is_local(url: str | None, data_dir: Path | None) -> bool:
    """Whether a command with these options works on a folder, with no server."""
    if data_dir or url:
        return bool(data_dir)
    return bool(os.environ.get("STENCIL_DATA_DIR")) or not _is_stencil(DEFAULT_URL)


def find_job(client: Client, reference: str | None) -> Job:
    """With no reference and several names, the service refuses to guess. A person at a prompt can be told instead."""
    try:
        return client.job(reference)
    except ServiceError as error:
        if reference or error.status != 409 or not (latest := client.jobs(status="succeeded", limit=1)):
            raise
    remark(f"Using the latest job, {latest[0].info['name'] or latest[0].id}. Give --job for another.")
    return latest[0]


def job_to_change(client: Client, reference: str | None, name: str | None) -> Job:
    """A change that is given only a name in use is for that name, or another's job would take the name over."""
    is_in_use = name is not None and bool(client.jobs(name=name, status="succeeded", limit=1))
    return find_job(client, reference or (name if is_in_use else None))


def _is_stencil(url: str) -> bool:
    """Other programs like the port too, and must not be sent the user's tables."""
    with suppress(httpx.HTTPError, ValueError, AttributeError):
        health = httpx.get(f"{url}/health", timeout=2, trust_env=False, verify=trusting_nothing())
        return bool(health.json().get("service") == "stencil")
    return False
