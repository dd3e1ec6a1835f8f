"""Writes records to the store in the background, so that no query waits for a write."""

from __future__ import annotations

import atexit
import logging
import os
import threading
from dataclasses import dataclass
from functools import cached_property

from planopt.errors import StoreError
from planopt.store import Store
from planopt.store.database import is_folder
from planopt.store.records import Record, Winner, Withheld

log = logging.getLogger("planopt")
_DELAY_SECONDS = 1.0
_MOST_PENDING = 10_000


@dataclass(frozen=True)
class _Write:
    """The fields `adding` are added to the stored ones. Of a winner, only `fields` are written."""

    record: Record
    adding: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()

    def absorb(self, earlier: _Write) -> None:
        for name in self.adding:
            setattr(self.record, name, getattr(self.record, name) + getattr(earlier.record, name))

    def apply(self, store: Store) -> None:
        if isinstance(winner := self.record, Winner):  # Unless it has been tuned again since.
            values = {name: getattr(winner, name) for name in self.fields}
            store.update(Winner, values, query=winner.query, created=winner.created)
        else:
            store.put(self.record, adding=self.adding)


class Outbox:
    """What cannot be written now goes with the next write. A folder of plans gets nothing."""

    def __init__(self, location: str, create: bool) -> None:
        self._location = location
        self._create = create
        self._is_folder = is_folder(location)
        self._pending: dict[tuple[str, ...], _Write] = {}
        self._scheduled = False
        self._lock = threading.Lock()
        self._writing = threading.Lock()
        self._store: Store | None = None
        self._last_problem = ""

    @cached_property
    def is_kept(self) -> bool:
        """Whether the next process will know what this one has seen."""
        writable = "://" in self._location or os.access(self._location, os.W_OK)
        return writable and not self._is_folder

    def send(self, record: Record, adding: tuple[str, ...] = ()) -> None:
        """The fields `adding` are added to the stored ones."""
        self._queue(_Write(record, adding))

    def withhold(self, winner: Winner, why: Withheld, note: str) -> None:
        """At once in this process, and in the others when they next read the store."""
        winner.withheld, winner.note = why, note
        self._queue(_Write(winner, fields=("withheld", "note")))

    def set_stale(self, winner: Winner, cause: str) -> None:
        if winner.stale != cause:
            winner.stale = cause
            self._queue(_Write(winner, fields=("stale",)))

    def flush(self) -> None:
        with self._writing:
            with self._lock:
                pending, self._pending = self._pending, {}
            try:
                self._write(pending)
            except StoreError as error:
                if str(error) != self._last_problem:
                    log.warning("run times are not being recorded: %s", error)
                self._last_problem = str(error)
                with self._lock:
                    for key, write in pending.items():
                        if self._pending.setdefault(key, write) is not write:
                            self._pending[key].absorb(write)

    def _queue(self, write: _Write) -> None:
        if self._is_folder:
            return
        record = write.record
        own = (getattr(record, column.name) for column in record.__table__.primary_key)
        key = type(record).__name__, *own, *write.fields
        with self._lock:
            if key in self._pending:
                write.absorb(self._pending[key])
            elif len(self._pending) >= _MOST_PENDING and not write.fields:
                return
            self._pending[key] = write
            self._schedule()

    def _write(self, pending: dict[tuple[str, ...], _Write]) -> None:
        if pending:
            self._store = self._store or Store(self._location, self._create, wait=5)
            with self._store.transaction():
                for key in sorted(pending):  # Writers that lock rows in one order cannot deadlock.
                    pending[key].apply(self._store)
            self._last_problem = ""

    def _schedule(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            atexit.unregister(self.flush)
            atexit.register(self.flush)
            timer = threading.Timer(_DELAY_SECONDS, self._flush_on_time)
            timer.daemon = True
            timer.start()

    def _flush_on_time(self) -> None:
        self.flush()
        with self._lock:
            self._scheduled = False
            if not self._pending:
                atexit.unregister(self.flush)
            elif not self._last_problem:
                self._schedule()
