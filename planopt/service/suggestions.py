"""Answers a query with its stored verdict, or else with a job that will reach one."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass

import sqlalchemy as sa
from cachetools import LRUCache

from planopt.engine.identity import Identity
from planopt.engine.worker import Worker
from planopt.errors import InputError, RunStopped
from planopt.runtime import export_tasks
from planopt.service import jobs
from planopt.service.schemas import Suggestion
from planopt.store import Store
from planopt.store.records import Job, PlanState, ResultRecord, Winner, Withheld
from planopt.tuning import tasks
from planopt.tuning.queries import Query
from planopt.tuning.request import Options
from planopt.tuning.result import Status
from planopt.verify.verdict import Level

PLANNING_SECONDS = 10.0
_FRESH_SECONDS = 1.0
_CACHE_BYTES = 64 << 20
_KEYS = sa.bindparam("keys", type_=sa.Text, expanding=True)
_STAMPS = sa.union_all(
    sa.select(Winner.changed, Winner.state).where(Winner.query.in_(_KEYS)),
    sa.select(ResultRecord.created, ResultRecord.status).where(ResultRecord.query.in_(_KEYS)),
)


@dataclass
class _Answer:
    """It stands while the rows of `keys` have the same `stamp`. None means ask again."""

    body: bytes
    keys: list[str]
    stamp: object
    checked: float


class Suggestions:
    """`planner` only plans: it never runs a query, so it need not wait its turn."""

    def __init__(self, store: Store, planner: Worker, options: Options) -> None:
        self._store = store
        self._planner = planner
        self._options = options
        self._planning = threading.Lock()
        self._caching = threading.Lock()
        self._answers: LRUCache[bytes, _Answer] = LRUCache(_CACHE_BYTES, lambda a: len(a.body))

    def at_once(self, request: bytes) -> bytes | None:
        """The answer to the same request a moment ago. It does no I/O."""
        answer = self._cached(request)
        return (
            answer.body if answer and time.monotonic() - answer.checked < _FRESH_SECONDS else None
        )

    def still_stands(self, request: bytes) -> bytes | None:
        answer = self._cached(request)
        if not answer or answer.stamp != self._stamp(answer.keys):
            return None
        answer.checked = time.monotonic()
        return answer.body

    def answer(self, request: bytes, query: Query) -> bytes | Job:
        with self._planning:
            try:
                identity = self._planner.call(PLANNING_SECONDS, tasks.identify, query)
                if query.saved is not None:  # Refuses other files and Python objects.
                    self._planner.call(PLANNING_SECONDS, tasks.lift, query)
                stamp = self._stamp([identity.key])
                arguments = self._store.location, query.sql, query.saved
                found = self._planner.call(PLANNING_SECONDS, export_tasks.exported, *arguments)
            except RunStopped as error:
                raise InputError(f"the query is too complex to plan: {error}") from None
        verdict = self._tuned(identity, found) if found else self._untuned(identity)
        if verdict is None:
            return jobs.submit(
                self._store, identity.key, query, self._planner.source, self._options
            )
        keys = [identity.key, found.winner if found else identity.key]
        stamp = stamp if keys[0] == keys[1] else self._stamp(keys)
        lasting = verdict.level is not Level.TESTED and query.saved is None
        body = verdict.model_dump_json().encode()
        with self._caching:
            self._answers[request] = _Answer(
                body, keys, stamp if lasting else None, time.monotonic()
            )
        return body

    def _cached(self, request: bytes) -> _Answer | None:
        with self._caching:
            return self._answers.get(request)

    def _stamp(self, keys: list[str]) -> object:
        return sorted(map(tuple, self._store.rows(_STAMPS, {"keys": keys})))

    def _tuned(self, identity: Identity, found: export_tasks.Exported) -> Suggestion:
        return Suggestion(
            key=found.winner,
            status=Status.TUNED,
            reason=found.summary,
            level=found.level,
            speedup=found.speedup,
            replayed=found.winner != identity.key,
            patch=found.patch,
            sql=found.sql,
        )

    def _untuned(self, identity: Identity) -> Suggestion | None:
        key = identity.key
        if self._store.count(Winner, query=key, state=PlanState.DISABLED):
            return Suggestion(key=key, status=Status.NO_GAIN, reason="its plan has been disabled")
        if self._store.count(Winner, query=key, withheld=Withheld.QUARANTINED):
            return Suggestion(key=key, status=Status.NO_GAIN, reason="its plan is quarantined")
        record = self._store.get(ResultRecord, query=key, environment=identity.environment)
        if record is None or record.status == Status.TUNED:
            return None  # A winner that may not be applied has to be verified again.
        return Suggestion(key=key, status=Status(record.status), reason=record.result["summary"])
