"""A benchmark: tune every query, then time the engines on fresh runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from planopt.bench import peers
from planopt.engine.worker import Worker
from planopt.errors import PlanoptError, RunTimedOut
from planopt.report.data import Entry, Timing
from planopt.store import Store
from planopt.tuning import tasks
from planopt.tuning.budget import MOST_BUDGET
from planopt.tuning.queries import Query
from planopt.tuning.result import Result, Status

# Past this, a query is taken to be among the slowest without waiting for it.
_SURELY_SLOW_SECONDS = 15.0


def slowest(worker: Worker, queries: Sequence[Query], count: int) -> list[Query]:
    def seconds(query: Query) -> float:
        try:
            return worker.call(_SURELY_SLOW_SECONDS, peers.time_stock, query.sql)
        except PlanoptError as error:
            return _SURELY_SLOW_SECONDS if isinstance(error, RunTimedOut) else 0

    chosen = sorted(queries, key=seconds)[-count:]
    return [query for query in queries if query in chosen]


def timed_entry(worker: Worker, store: Store, query: Query, result: Result) -> Entry:
    if result.status is Status.ERROR or query.saved is not None:
        return Entry(result, Timing.of(result))
    patch = result.patch if result.status is Status.TUNED else None
    arguments = query.sql, store.location, patch, result.native_seconds or 1
    try:
        worker.call(MOST_BUDGET, tasks.identify, query)  # A DataFrame's sources come with it.
        if result.floor_seconds is None:
            result = replace(
                result, floor_seconds=worker.call(MOST_BUDGET, tasks.stock_floor, query)
            )
        return Entry(result, worker.call(MOST_BUDGET * 3, peers.time_peers, *arguments))
    except PlanoptError as error:
        return Entry(Result(query.name, Status.ERROR, f"it could not be timed: {error}"), None)
