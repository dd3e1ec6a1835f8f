"""One frame's stored plan: it runs under watch, and gives way to the stock plan on any trouble."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import pyarrow as pa
from datafusion import DataFrame, SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.program import BoundProgram
from planopt.engine.session import engine_errors, result_schema
from planopt.engine.sizes import change_of
from planopt.errors import PlanoptError, RunFailed, RunStopped
from planopt.plan.properties import properties
from planopt.plan.volatile import is_steady
from planopt.runtime.comparison import Compared, TooLarge, compare
from planopt.runtime.match import Match, Miss, Reason
from planopt.runtime.streams import HeldStream
from planopt.runtime.watch import Choice, Watcher, set_aside

T = TypeVar("T")
log = logging.getLogger("planopt")
_MOST_HELD_BYTES = 256 << 20
# To call once all rows are out, with the seconds that were spent waiting for their reader.
Finish = Callable[[float], None]


@dataclass(frozen=True)
class Reader(Generic[T]):
    """One way to get a frame's rows. `tuned` must hand nothing out if it raises.

    `held` makes the result from rows that are at hand. A reader that is not `whole` may compute
    less than all rows, so its time says nothing. One that is not `blamed` can fail by itself.
    """

    stock: Callable[[DataFrame], T]
    tuned: Callable[[DataFrame], T]
    held: Callable[[HeldStream], T] | None = None
    whole: bool = True
    blamed: bool = True


@contextmanager
def guarded(what: str) -> Iterator[None]:
    """For work that the caller's rows do not depend on."""
    try:
        with engine_errors(RunFailed):
            yield
    except PlanoptError as error:
        log.warning("%s: %s", what, error)


class Applied:
    """It keeps the tables that the stock frame was made with. With no `watcher`, it always runs.

    `count` hears of each run: that the plan served it, or why it did not.
    """

    def __init__(
        self,
        ctx: SessionContext,
        match: Match,
        bindings: Bindings,
        watcher: Watcher | None,
        count: Callable[[Match | Miss], None],
    ) -> None:
        self.match = match
        self.bound = BoundProgram(ctx, match.program, bindings, match.planned)
        self._ctx = ctx
        self._count = count
        self._watcher = watcher
        self._variant = watcher and watcher.variant(match)

    @property
    def may_fail_alone(self) -> bool:
        """Under a memory limit, any plan but the application's own may. So may one that has never
        run: DataFusion itself breaks on a few. And other libraries' tables fail on some filters."""
        match, limited = self.match, self.bound.limits.pool_bytes is not None
        return (
            match.program.may_add_errors
            or limited
            or match.unchecked is not None
            or self.bound.reads_foreign_tables()
        )

    @property
    def room(self) -> int:
        return min(self.bound.limits.stage_bytes, _MOST_HELD_BYTES)

    @property
    def unsafe(self) -> Miss:
        return self._miss(Reason.UNSAFE, "cannot give its rows in this way")

    @property
    def partitions(self) -> int:
        """For rows that it gave. One keeps their order."""
        return 1 if properties(self.match.meaning.plan.root).order else self.bound.limits.partitions

    def held(self, frame: DataFrame) -> HeldStream:
        """All its rows, for a write that could not be taken back."""
        if not (rows := HeldStream(frame, self.bound.limits.stage_bytes)).whole:
            raise TooLarge
        return rows

    def table_of(self, rows: HeldStream, stock: DataFrame) -> pa.Table:
        """With the names, and the promises about NULLs, that the stock plan's rows have."""
        schema = result_schema(self.bound.ctx, stock)
        batches = (pa.RecordBatch.from_arrays(b.columns, schema=schema) for b in rows.batches())
        return pa.Table.from_batches(batches, schema)

    def read(self, stock: DataFrame, reader: Reader[T]) -> tuple[T, Finish]:
        choice, miss = Choice.STOCK, self._miss(Reason.FAILED, "could not be checked")
        with guarded("the stock plan runs"):
            found = self.obstacle()
            choice, miss = (Choice.STOCK, found) if found else (self._choice(reader), miss)
        if choice is Choice.COMPARE:
            compared = self._compare(stock, reader)
            if compared and reader.held:
                seconds = compared.tuned_seconds
                self._count(self._miss(Reason.WATCHING, "is being compared with stock"))
                return reader.held(compared.stock), lambda idle: self._tell(Watcher.ran, seconds)
            choice = Choice.TUNED if self.match.winner.enabled else Choice.STOCK
        started = time.perf_counter()

        def timed(report: Callable[[float], None]) -> Finish:
            if not reader.whole:
                return lambda idle: None
            return lambda idle: report(time.perf_counter() - started - idle)

        finish: Finish = lambda idle: None  # noqa: E731
        if choice is Choice.SAMPLE:
            miss = self._miss(Reason.WATCHING, "is being timed against stock")
            finish = timed(partial(self._tell, Watcher.sampled))
        try:
            if choice is Choice.TUNED:
                with engine_errors(RunFailed):
                    result = reader.tuned(self._prepare())
                self.match.unchecked = None
                self._count(self.match)
                return result, timed(self._ran)
        except TooLarge:
            self.match.too_large = True
            miss = self.unsafe
        except PlanoptError as error:
            level = logging.WARNING if reader.blamed else logging.INFO
            log.log(level, "a stored plan failed, so the stock plan runs: %s", error)
            if cause := reader.blamed and error.public:
                finish = lambda idle: self._tell(Watcher.failed, cause)  # noqa: E731
        self._count(miss)
        return reader.stock(stock), finish

    def obstacle(self) -> Miss | None:
        """Why the plan would not run now."""
        if self._variant and (state := set_aside(self.match, self._variant)):
            return self._miss(Reason.SET_ASIDE, f"is {state}")
        if self.match.sensitive and self._keeps_far_more_rows():
            return self._miss(Reason.OTHER_LITERALS, "was tuned for far fewer rows")
        return self.changed_files()

    def changed_files(self) -> Miss | None:
        return self.match.changed_files(self.bound.ctx, self.bound.names)

    def _miss(self, reason: Reason, detail: str) -> Miss:
        return Miss(reason, detail, self.match.stored)

    def _choice(self, reader: Reader[T]) -> Choice:
        if not (self._watcher and self._variant and reader.whole):
            return Choice.TUNED
        choice = self._watcher.choice(self.match, self._variant)
        if choice is Choice.COMPARE and (
            self.match.too_large or not is_steady(self.match.meaning.plan)
        ):
            return Choice.SAMPLE
        return choice

    def _ran(self, seconds: float) -> None:
        match = self.match
        if seconds > match.slow_seconds and not match.sensitive:
            with guarded("a slow run is not explained"):
                match.slow_seconds, match.sensitive = 2 * seconds, self._keeps_far_more_rows()
            if match.sensitive:  # Such values get the stock plan from now on.
                return
        self._tell(Watcher.ran, seconds)

    def _keeps_far_more_rows(self) -> bool:
        match, most = self.match, self.match.stored.most_growth
        sizes = match.winner.sizes or {}
        return (
            change_of(self._ctx, match.meaning.plan, sizes, most, self.bound.bindings).growth > most
        )

    def _prepare(self) -> DataFrame:
        frame, schema = self.bound.prepare(), self.match.unchecked
        if schema is not None and result_schema(self.bound.ctx, frame).types != schema.types:
            raise RunStopped("its columns have other types than the stock plan's")
        return frame

    def _compare(self, stock: DataFrame, reader: Reader[T]) -> Compared | None:
        """None if either plan fails: the run that follows shows which."""
        assert self._watcher and self._variant
        # Charged in advance, or every other thread would compare too.
        started, held = time.perf_counter(), self._watcher.expected_cost(self.match, self._variant)
        self._tell(Watcher.charge, held)
        compared = None
        try:
            with engine_errors(RunFailed):
                compared = compare(self.match, self.bound, stock, self.room)
        except PlanoptError as error:
            self.match.too_large |= isinstance(error, TooLarge)
            log.info("the plans could not be compared: %s", error)
        if compared and compared.difference:
            self._watcher.differed(self.match, compared.difference)
        elif compared:
            self._tell(Watcher.compared, compared.stock_seconds, compared.tuned_seconds)
        useful = compared.tuned_seconds if compared and reader.held else 0
        self._tell(Watcher.charge, time.perf_counter() - started - useful - held)
        return compared

    def _tell(self, report: Callable[..., None], *details: object) -> None:
        if self._watcher:
            with guarded("a run is not recorded"):
                report(self._watcher, self.match, self._variant, *details)
