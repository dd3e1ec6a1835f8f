"""The stored plans, kept in memory. Other threads read the store, so it never holds a query up."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from functools import cached_property

import sqlalchemy as sa
from cachetools import LRUCache

from planopt.errors import StoreError
from planopt.store import Store
from planopt.store.database import file_status, store_identity
from planopt.store.records import Usage, Variant, Winner

log = logging.getLogger("planopt")
# In seconds. The first reading may have to connect, and to migrate the store.
_FRESH, _RETRY, _LOCK_WAIT, _WAIT, _FIRST_WAIT = 1.0, 0.2, 0.05, 0.15, 3.0
_KEPT_OUTLINES, _KEPT_VARIANTS = 10_000, 1_000
_LEAST_GROWTH = 4
_VERSIONS = sa.select(Winner.query, Winner.changed).where(Winner.outline == sa.bindparam("outline"))


@dataclass(frozen=True, eq=False)
class Stored:
    """One version of a winner, with the figures that watching keeps up to date."""

    winner: Winner
    usage: Usage
    variants: MutableMapping[str, Variant]

    @cached_property
    def reserve(self) -> Stored | None:
        winner = self.winner.in_reserve()
        return Stored(winner, self.usage, self.variants) if winner else None

    @property
    def most_growth(self) -> float:
        """A plan serves filters that keep this many times the rows of its own."""
        return float(max(_LEAST_GROWTH, self.winner.speedup["ratio"]))


@dataclass
class _Reading:
    """`stamp` is the state of the store's file when it began. Queries wait until `deadline`."""

    stamp: object
    started: float
    deadline: float
    done: threading.Event = field(default_factory=threading.Event)


class Shelf:
    """While the store is slow or unreadable, the plans that were last read stay in use."""

    def __init__(self, location: str, create: bool) -> None:
        self._location = location
        self._create = create
        self._lock = threading.Lock()
        self._store: Store | None = None
        self._inode: int | None = None
        self._plans: dict[str, tuple[Stored, ...]] = {}
        self._readings: LRUCache[str, _Reading] = LRUCache(_KEPT_OUTLINES)
        self._stalled: _Reading | None = None
        self.problem = ""

    def plans(self, outline: str) -> tuple[Stored, ...]:
        """The newest first."""
        reading = self._reading(outline)
        if reading and not reading.done.wait(max(reading.deadline - time.monotonic(), 0)):
            self._stalled = None if reading.done.is_set() else reading
        return self._plans.get(outline, ())

    def _reading(self, outline: str) -> _Reading | None:
        status, now = file_status(self._location), time.monotonic()
        stamp = status and (status.st_ino, status.st_mtime_ns, status.st_size)
        inode = store_identity(self._location, status)
        with self._lock:
            if self._inode != inode:
                self._inode, self._store, self._stalled, self._plans = inode, None, None, {}
            last, stalled = self._readings.get(outline), self._stalled
            if stalled:
                if not stalled.done.is_set() or now < stalled.started + _RETRY:
                    return None
            elif last and (
                not last.done.is_set() or (last.stamp == stamp and now < last.started + _FRESH)
            ):
                return last
            wait = 0 if stalled else _WAIT if self._store else _FIRST_WAIT
            reading = self._readings[outline] = _Reading(stamp, now, now + wait)
            self._stalled = stalled and reading
        threading.Thread(target=self._read, args=(outline, reading), daemon=True).start()
        return reading

    def _read(self, outline: str, reading: _Reading) -> None:
        plans = self._plans
        try:
            self._store = self._store or Store(self._location, self._create, _LOCK_WAIT)
            if found := read_plans(self._store, outline, plans.get(outline, ())):
                plans[outline] = found
            else:
                plans.pop(outline, None)
            self._stalled, self.problem = None, ""
        except (StoreError, ValueError) as error:
            # One failed reading is mostly just another process's write.
            lasting = self._stalled is reading or outline not in plans
            self._stalled, reading.stamp = reading, "failed"
            if lasting and str(error) != self.problem:
                self.problem = str(error)
                log.warning("only the plans that were read before can run: %s", error)
        finally:
            reading.done.set()


def read_plans(store: Store, outline: str, known: tuple[Stored, ...] = ()) -> tuple[Stored, ...]:
    """Those of `known` that have not changed are kept as they are."""
    kept = {(each.winner.query, each.winner.changed): each for each in known}
    versions = store.rows(_VERSIONS, {"outline": outline})
    found = (kept.get((key, changed)) or _stored(store, key) for key, changed in versions)
    return tuple(sorted(filter(None, found), key=lambda each: -each.winner.created))


def _stored(store: Store, key: str) -> Stored | None:
    variants: LRUCache[str, Variant] = LRUCache(_KEPT_VARIANTS)
    own_last = Variant.meaning == key
    variants.update((each.meaning, each) for each in store.find(Variant, order=own_last, query=key))
    winner, usage = store.get(Winner, query=key), store.get(Usage, query=key)
    return Stored(winner, usage or Usage(query=key), variants) if winner else None
