"""MCP tools that let a coding agent be the proposer. Its patches pass the same gates."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from anyio import from_thread
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from planopt.desk import Desk, edit_of
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import PlanoptError
from planopt.propose.model.options import ModelOptions
from planopt.propose.model.prompt import request_text
from planopt.propose.proposer import Trial
from planopt.service.confinement import confine
from planopt.store import Store
from planopt.tuning.queries import single_query
from planopt.tuning.request import Options
from planopt.tuning.session import Session
from planopt.tuning.study import Study

_INSTRUCTIONS = (
    "Speeds up DataFusion queries. Call tune first. To go further, call show with best=true, write"
    " candidates as it explains, and pass them to try with best=true. Winners are stored. One that"
    " is only tested runs on changed data once a person has run `planopt plans accept`."
)
_REPORT_SECONDS = 1.0


class _Caller:
    """The one tool call that has the worker. It hears of progress, and can cancel."""

    def __init__(self) -> None:
        self.news = ""
        self._lock = threading.Lock()
        self._context: Context | None = None
        self._started = self._reported = 0.0

    @contextmanager
    def turn(self, context: Context) -> Iterator[None]:
        with self._lock:
            self._context, self.news = context, "working"
            self._started = self._reported = time.monotonic()
            try:
                yield
            except PlanoptError as error:
                raise ToolError(error.public) from None
            finally:
                self._context = None

    def keep_in_touch(self) -> None:
        """Raises once the call is cancelled, which ends the worker's run."""
        if self._context:
            from_thread.check_cancelled()
            if (now := time.monotonic()) > self._reported + _REPORT_SECONDS:
                self._reported = now
                from_thread.run(self._context.report_progress, now - self._started, None, self.news)

    def tried(self, study: Study, trial: Trial | None) -> None:
        times = (
            f"{seconds * 1000:.0f} ms" for seconds in (study.native_seconds, study.best.seconds)
        )
        self.news = f"{len(study.trials)} trials: {' → '.join(times)}"
        self.keep_in_touch()


def run_mcp(source: Source, location: str) -> None:
    caller = _Caller()
    with (
        Worker(source, exclusive=True, waiting=caller.keep_in_touch) as worker,
        Store(location) as store,
    ):
        worker.call(None, confine)
        _server(worker, store, caller).run()


def _server(worker: Worker, store: Store, caller: _Caller) -> MCPServer:
    server, desk = MCPServer("planopt", instructions=_INSTRUCTIONS), Desk(worker, store)

    @server.tool(structured_output=False)
    def show(context: Context, sql: str, best: bool = False) -> str:
        """The query's plan, its measured facts, and how to edit it. best: the stored winner's."""
        with caller.turn(context):
            return request_text(desk.prompt(single_query(sql), ModelOptions(), best))

    @server.tool(name="try")
    def try_patch(
        context: Context,
        sql: str,
        patch: list[dict[str, Any]] | dict[str, Any] | None = None,
        rewrite: str | None = None,
        best: bool = False,
    ) -> dict[str, Any]:
        """Verify and time a rewrite of the query in SQL, or a patch: RFC 6902 operations or
        {"candidates": [...]}. A winner is stored."""
        with caller.turn(context):
            tried = desk.try_patch(single_query(sql), edit_of(patch, rewrite), best)
            return {"verdicts": [each.to_json() for each in tried]}

    @server.tool()
    def tune(context: Context, sql: str, budget_seconds: float | None = None) -> dict[str, Any]:
        """Run the built-in search, and store its winner."""
        with caller.turn(context):
            options = Options(budget=budget_seconds)
            session = Session.start(store, [single_query(sql)], worker.source, options)
            [(_, result)] = session.run(worker, caller.tried)
            return result.public().to_json()

    @server.tool(structured_output=False)
    def export(context: Context, sql: str, format: Literal["sql", "patch"] = "sql") -> str:
        """The stored winner, as a script for stock DataFusion or as a JSON Patch."""
        with caller.turn(context):
            exported = desk.export(single_query(sql), format)
            return exported if isinstance(exported, str) else json.dumps(exported)

    return server
