"""Gives each of an application's queries its plan, and tells the store what became of it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from cachetools import LRUCache
from datafusion import DataFrame, SessionContext

from planopt.engine.bindings import Bindings, scalar_of
from planopt.engine.derivation import Derivation, Sources
from planopt.engine.files import data_bytes
from planopt.engine.meaning import Asked
from planopt.engine.origins import tables_in
from planopt.engine.query_text import QueryText
from planopt.engine.session import engine_errors, options_read_once
from planopt.errors import InputError, PlanoptError, RunFailed, Unsupported
from planopt.plan.plan import Plan
from planopt.runtime.applied import Applied, guarded
from planopt.runtime.match import Match, Miss, Reason
from planopt.runtime.matching import Matcher
from planopt.runtime.outbox import Outbox
from planopt.runtime.shelf import Shelf
from planopt.runtime.watch import Watcher
from planopt.store.database import is_folder
from planopt.store.records import Capture, Lookup

log = logging.getLogger("planopt")
HIT = "hit"
_REMEMBERED = 1_000


class Dispatcher:
    """Without `watch`, plans always run and only captures are written."""

    def __init__(
        self, ctx: SessionContext, store: str | Path, capture: float | None, watch: bool
    ) -> None:
        location = str(store) if "://" in str(store) else str(Path(store).absolute())
        if capture is not None and is_folder(location):
            raise InputError(f"capturing needs a database, and {store} is a folder of plans")
        self.outbox = Outbox(location, create=capture is not None)
        self.captures = capture is not None
        self._ctx = ctx
        self._capture = capture
        self._shelf = Shelf(location, create=capture is not None)
        self._matcher = Matcher(ctx, self._shelf.plans)
        self._watcher = Watcher(self.outbox, self._data_bytes) if watch else None
        self._last_problem = ""
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        # By outline: the SQL that stands for a DataFrame, and its sources.
        self._frames: LRUCache[str, tuple[str, Sources] | None] = LRUCache(_REMEMBERED)

    def has_plans(self, text: QueryText) -> bool:
        return bool(self._shelf.plans(text.outline))

    def find(
        self, asked: Asked, stock: DataFrame, instant: int, patient: bool = False
    ) -> Applied | Miss:
        def applied() -> Applied | Miss:
            found = fitted(reserves=False)
            stored = found.stored if isinstance(found, Miss) else found.match.stored
            if stored and stored.reserve:
                miss = found if isinstance(found, Miss) else found.changed_files()
                if miss and miss.reason in (Reason.STALE, Reason.OTHER_LITERALS):
                    self._note_stale(miss)
                    return other if isinstance(other := fitted(reserves=True), Applied) else found
            return found

        def fitted(reserves: bool) -> Applied | Miss:
            match = self._matcher.match(asked, stock, patient, reserves)
            if isinstance(match, Miss):
                self._note_stale(match)
                return match
            tables = tables_in(self._ctx, stock, match.meaning.borrowed)
            if isinstance(asked, Derivation):
                return self._applied(match, Bindings(instant, {}, tables | asked.source_frames))
            values = {name: scalar_of(value) for name, value in asked.bound.items()}  # A copy.
            return self._applied(match, Bindings(instant, values, tables))

        return self._safely(applied)

    def find_saved(self, data: bytes, plan: Plan) -> Applied | Miss:
        def applied() -> Applied | Miss:
            match = self._matcher.match_saved(data, plan)
            return match if isinstance(match, Miss) else self._applied(match, Bindings())

        return self._safely(applied)

    def why(self, found: Applied | Miss) -> str:
        outcome = (
            found if isinstance(found, Miss) else self._safely(lambda: found.obstacle() or found)
        )
        if isinstance(outcome, Miss):
            self._note_stale(outcome)
            problem = outcome.reason is Reason.NO_PLAN and self._shelf.problem
            return f"The stock plan would run: {problem or outcome}."
        match, winner = outcome.match, outcome.match.winner
        fitted = ", fitted to this query" * bool(match.group)
        figures = f"{winner.level}, {winner.speedup['ratio']:.2f}x{fitted}"
        return f"The plan {winner.name} would run ({figures}): {winner.summary}."

    def count(self, outcome: Match | Miss) -> None:
        if isinstance(outcome, Miss):
            self._note_stale(outcome)
        elif outcome.winner.stale and outcome.group is None and self._watcher:
            self.outbox.set_stale(outcome.winner, "")
        if self._watcher and not self._shelf.problem:
            name = outcome.reason.value if isinstance(outcome, Miss) else HIT
            self.outbox.send(Lookup(outcome=name, runs=1), ("runs",))

    def record(self, asked: Asked, stock: DataFrame, seconds: float, statement: str = "") -> None:
        """`statement` is the one that writes the rows of `asked`, if one does."""
        if self._capture is None or seconds < self._capture:
            return
        with guarded("a query is not captured"):
            if isinstance(asked, Derivation):
                sql, sources = self._as_sql(asked, stock) or ("", {})
            else:
                sql, sources = asked.with_literals(statement), {}
            if sql and "\0" not in sql:  # PostgreSQL's text cannot hold that.
                capture = Capture(outline=asked.outline, sql=sql, runs=1, seconds=seconds)
                capture.sources = sources or None
                self.outbox.send(capture, ("runs", "seconds"))

    def _as_sql(self, derivation: Derivation, stock: DataFrame) -> tuple[str, Sources] | None:
        """That takes as long as lifting, so other literals do not do it again."""
        with self._lock:
            if derivation.outline in self._frames:
                return self._frames[derivation.outline]
            self._frames[derivation.outline] = None
        try:
            sources = derivation.stored_sources()
            found = self._matcher.meanings.of(derivation, stock).sql, sources
        except Unsupported as reason:
            log.info("a DataFrame is not captured: %s", reason)
            return None
        with self._lock:
            self._frames[derivation.outline] = found
        return found

    def _applied(self, match: Match, bindings: Bindings) -> Applied:
        return Applied(self._ctx, match, bindings, self._watcher, self.count)

    def _safely(self, find: Callable[[], Applied | Miss]) -> Applied | Miss:
        try:
            with engine_errors(RunFailed), options_read_once():
                return find()
        except PlanoptError as error:
            if str(error) != self._last_problem:
                self._last_problem = str(error)
                log.warning("running stock plans: %s", error)
            return Miss(Reason.FAILED, str(error))

    def _note_stale(self, miss: Miss) -> None:
        if miss.stored and miss.reason is Reason.STALE:
            if self._watcher:
                self.outbox.set_stale(miss.stored.winner, miss.detail)
            if str(miss) not in self._warned:
                self._warned.add(str(miss))
                log.warning("%s", miss)

    def _data_bytes(self, match: Match) -> int:
        return max(data_bytes(self._ctx, match.program.tables), 1)
