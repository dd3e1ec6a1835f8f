"""Spreads a session's queries over Dask workers. They need the tables, but not the store."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from typing import Any

from planopt.engine.identity import SEMANTICS
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import InputError
from planopt.memory.journal import Journal
from planopt.memory.playbook import COUNTS
from planopt.store import Store
from planopt.store import records as rec
from planopt.store.records import fields_of
from planopt.store.succession import hand_over, identity_of
from planopt.tuning.queries import Query
from planopt.tuning.request import Options, Request
from planopt.tuning.result import Result, Status
from planopt.tuning.tuner import Tuner

WAIT_SECONDS = 10
Rows = dict[type[rec.Record], list[dict[str, Any]]]
_RETURNED = (rec.QueryRecord, rec.TrialRecord, rec.ResultRecord, rec.Winner, rec.Credit, rec.Lesson)


def run_on_cluster(
    journal: Journal, request: Request, source: Source
) -> Iterator[tuple[Query, Result]]:
    """A query whose worker dies starts again on another."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs the `cluster` extra of planopt") from None
    store, options = journal.store, request.options
    try:
        client = distributed.Client(options.cluster, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the cluster at {options.cluster}: {error}") from None
    with client, client.as_current():
        numbers = {
            client.submit(_tune, source, query, options, _known(store, query), pure=False): number
            for number, query in enumerate(request.queries)
            if number not in journal.state.done
        }
        while numbers:
            try:
                done, _ = distributed.wait([*numbers], WAIT_SECONDS, "FIRST_COMPLETED")
            except TimeoutError:
                if client.nthreads():
                    continue
                raise InputError(
                    f"the cluster at {options.cluster} has no workers: start one, and run"
                    " `planopt resume`"
                ) from None
            number = numbers.pop(future := done.pop())
            query = request.queries[number]
            try:
                result, rows = future.result()
            except (distributed.KilledWorker, InputError) as error:
                result, rows = Result(query.name, Status.ERROR, str(error)), {}
            with store.transaction():
                _merge(store, rows, journal.id)
                if winner := store.get(rec.Winner, query=result.key, semantics=SEMANTICS):
                    hand_over(store, identity_of(winner), query.stored_key)
                journal.finish(number, result.dump())
            yield query, result


def _known(store: Store, query: Query) -> Rows:
    keys = [record.key for record in store.find(rec.QueryRecord, sql=query.sql)]
    winners = store.find(rec.Winner, rec.Winner.query.in_(keys))
    return {rec.Winner: [*map(fields_of, winners)], rec.Promotion: _all(store, rec.Promotion)}


def _tune(source: Source, query: Query, options: Options, known: Rows) -> tuple[Result, Rows]:
    with (
        tempfile.TemporaryDirectory(prefix="planopt-") as folder,
        Store(f"{folder}/store.db") as store,
        Worker(source, options.memory_bytes, exclusive=True) as worker,
    ):
        _merge(store, known, None)
        proposers = options.proposers(store, query, None)
        result = Tuner(worker, store).tune(query, proposers, options.budget, options.detailed)
        return result, {kind: _all(store, kind) for kind in _RETURNED}


def _all(store: Store, kind: type[rec.Record]) -> list[dict[str, Any]]:
    return [*map(fields_of, store.find(kind))]


def _merge(store: Store, rows: Rows, session: str | None) -> None:
    for kind, each in rows.items():
        extra = {"session": session} if kind is rec.TrialRecord else {}
        counts = COUNTS if kind is rec.Lesson else ()
        store.put(*(kind(**fields | extra) for fields in each), adding=counts)
