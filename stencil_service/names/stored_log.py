"""Reads a name's log from the database, and writes back what has changed in it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from stencil_service.names.log import Entry, Kind, Log
from stencil_service.store.models import Job, LogEntry, StoredName

_FIELDS = [field.name for field in fields(Entry)]


def read_log(session: Session, name: str) -> Log:
    """A name that does not exist has an empty one."""
    stored = session.get(StoredName, name)
    if stored is None:
        return Log()
    columns = [getattr(LogEntry, field) for field in _FIELDS]
    rows = select(*columns).where(LogEntry.name == name, LogEntry.kind != Kind.LABELS).order_by(LogEntry.number)
    return Log(
        entries={row.number: Entry(*row) for row in session.execute(rows)},
        last_number=stored.last_number,
        head=stored.head,
        pinned_job=stored.job_id if stored.is_pinned else None,
        head_before_pin=stored.head_before_pin,
    )


class OpenLog:
    """A log that is being changed, in an exclusive transaction."""

    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.name = name
        self.log = read_log(session, name)
        self._saved = {number: dict(vars(entry)) for number, entry in self.log.entries.items()}

    def row(self, entry: Entry) -> LogEntry:
        """For the columns that no rule reads."""
        self.save()
        return self.session.get_one(LogEntry, (self.name, entry.number))

    def save(self) -> None:
        stored = self.session.get(StoredName, self.name) or StoredName(name=self.name, salt=secrets.token_hex())
        stored.last_number = self.log.last_number
        stored.head = self.log.head
        stored.head_before_pin = self.log.head_before_pin
        stored.job_id = self.log.served_job
        stored.is_pinned = self.log.pinned_job is not None
        self.session.add(stored)
        self.session.flush()
        for number, entry in self.log.entries.items():
            if self._saved.get(number) != vars(entry):
                self._saved[number] = dict(vars(entry))
                self.session.merge(LogEntry(name=self.name, **vars(entry)))
        self.session.flush()


@contextmanager
def open_log(session: Session, name: str) -> Iterator[OpenLog]:
    """It is saved when the block ends. A name that is left with no job and no pin goes, with its log and labels."""
    opened = OpenLog(session, name)
    yield opened
    opened.save()
    if opened.log.pinned_job is None and not session.scalar(select(exists().where(Job.name == name))):
        session.delete(session.get_one(StoredName, name))
