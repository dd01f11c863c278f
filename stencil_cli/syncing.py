"""`stencil sync`. Each step goes by what is stored, so that a run finishes whatever an earlier one left undone."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import filelock

from stencil_cli.commands import Answers
from stencil_cli.connection import is_local
from stencil_cli.databases import is_database, table_errors_explained
from stencil_cli.label_sets import wait_for_sets
from stencil_cli.printing import fail, print_json, say
from stencil_client import Client, Job, Tables
from stencil_core.errors import choices
from stencil_core.tuning.analysis import MUCH_GROWTH
from stencil_tables import parse_mapping
from stencil_tables.reading import require_ids

_PATIENCE_MINUTES = 30
_NEEDS_MAPPING = "A sync takes a mapping. `stencil draft` writes one for a database or for tables."


@dataclass(frozen=True)
class Destination:
    """Where answers are written back, and which."""

    url: str
    tables: dict[str, str]
    """By a table's name, the answers that it gets."""
    k: int | None
    label_set: str | None

    @classmethod
    def read(cls, url: str | None, wanted: list[str], *, k: int | None, label_set: str | None) -> Self | None:
        if bool(url) != bool(wanted):
            fail("To write answers back, give both --to URL and --write WHAT=TABLE.")
        tables = {}
        for option in wanted:
            what, _, table = option.partition("=")
            if what not in list(Answers):
                fail(f"--write {option} names no answers. {choices(what, [one.value for one in Answers])}")
            if not table or table in tables:
                fail(f"--write {option} needs a table of its own, as in {what}=stencil_{what}.")
            tables[table] = what
        return cls(url, tables, k, label_set) if url else None


def refuse_database(mapping: Path) -> None:
    """A mapping that was guessed afresh would replace the one that the name was made with."""
    is_url = ":/" in mapping.as_posix() and not mapping.exists()  # as a path, it has lost one of its slashes
    if is_url or is_database(mapping):
        fail(_NEEDS_MAPPING)


@contextmanager
def turn(name: str, url: str | None, data_dir: Path | None) -> Iterator[None]:
    """One machine's syncs of a name take turns, or an older reading could overtake a newer.

    With no server, those of all names do, since a folder has one worker.
    """
    what = f"name {name}"
    if is_local(url, data_dir):
        from stencil_cli.startup import explained, read_settings

        with explained():
            what = f"folder {read_settings(data_dir).data_dir.resolve()}"
    digest = sha256(f"{Path.home()} {what}".encode(errors="replace")).hexdigest()[:32]
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"stencil-sync-{digest}.lock"))
    try:
        held = lock.acquire(timeout=60 * _PATIENCE_MINUTES)
    except filelock.Timeout:
        fail(f"Another `stencil sync` has been running for over {_PATIENCE_MINUTES} minutes. This one did nothing.")
    except OSError as error:
        fail(f"{lock.lock_file}: {error.strerror}. Set TMPDIR to a folder that can be written.")
    with held:
        yield


class Run:
    """Call its public methods in order."""

    def __init__(self, client: Client, name: str, *, may_retrain: bool) -> None:
        self._client = client
        self._name = name
        self._may_retrain = may_retrain
        self._synced: dict[str, Any] = {}
        self._change: Job | None = None
        self._training: Job | None = None
        self._training_reason: str | None = None
        self._served: Job | None = None
        self._written: dict[str, int] = {}

    def take_in(self, body: dict[str, Any], *, force: bool) -> None:
        """`body` is that of a job on the source's rows."""
        tables = body.get("graph")
        if not isinstance(tables, Tables) or tables.mapping is None:
            fail(_NEEDS_MAPPING)
        text = tables.mapping.read_bytes() if isinstance(tables.mapping, Path) else tables.mapping
        with table_errors_explained():
            require_ids(parse_mapping(text))
        if not self._client.jobs(name=self._name, limit=1):
            self._train(body, "The name had no job.")
            return

        self._synced = self._client.sync(self._name, tables, force=force)
        if self._synced["outcome"] == "changed":
            self._change = self._client.job(self._synced["job"])
        elif self._synced["outcome"] == "needs_training":
            earlier_settings = self._synced["training"] or {}
            if earlier_settings and not self._may_retrain:
                fail(f"{self._synced['reason']} That needs a training, so run it without --no-retrain.")
            self._train(body | earlier_settings, self._synced["reason"])

    def retrain_if_drifted(self, most_drift: float | None) -> None:
        drift = self._synced.get("drift")
        if self._training or not self._may_retrain or drift is None:
            return
        if drift > (MUCH_GROWTH if most_drift is None else most_drift):
            self._training_reason = f"{drift:.0%} of the trained graph had changed."
            self._training = self._client.job(self._synced["head"]).retrain()

    def refresh_answers(self, destination: Destination | None) -> None:
        job = self._served = self._client.job(self._name)
        wait_for_sets(job)
        if destination is None:
            return
        from stencil_cli.writing_back import write_back_if_outdated

        for table, what in destination.tables.items():
            options = {"k": destination.k, "label_set": destination.label_set}
            sources = [what, options, job.label_sets() if what == Answers.classes else None]
            version = f"{job.id}-{sha256(json.dumps(sources).encode()).hexdigest()[:8]}"
            rows = write_back_if_outdated(job, what, destination.url, table, version, **options)
            if rows is not None:
                self._written[table] = rows

    def report(self, *, as_json: bool) -> None:
        assert self._served is not None
        made = self._training or self._change
        warnings = [*self._synced.get("warnings", []), *(made.info["warnings"] if made else [])]
        answer = {
            "name": self._name,
            "outcome": "trained" if self._training else "changed" if self._change else "unchanged",
            "job": made and made.id,
            "serves": self._served.id,
            **{key: self._synced.get(key) for key in ("added", "changed", "removed", "drift")},
            "training_reason": self._training_reason,
            "written": self._written,
            "warnings": list(dict.fromkeys(warnings)),  # a training on the source repeats those of reading it
        }
        print_json(answer) if as_json else say(f"{self._name}: {' '.join(self._sentences(self._served))}")

    def _train(self, body: dict[str, Any], reason: str) -> None:
        self._training_reason = reason
        self._training = self._client.train(body)

    def _sentences(self, served: Job) -> Iterator[str]:
        if self._change:
            counts = [(verb, self._synced[verb]) for verb in ("added", "changed", "removed")]
            nodes = ", ".join(f"{sum(of['nodes'].values()):,} {verb}" for verb, of in counts)
            edges = ", ".join(f"{of['edges']:,} {verb}" for verb, of in counts)
            yield f"Nodes: {nodes}. Edges: {edges}."
        if self._training:
            yield f"{self._training_reason} Trained."
        if not (self._change or self._training):
            yield "No difference."
        for table, rows in self._written.items():
            yield f"Wrote {rows:,} rows to {table}."
        is_pinned = self._synced.get("is_pinned")
        yield f"It is pinned to job {served.id}, which answers." if is_pinned else f"It serves job {served.id}."
