"""The endpoints about the store: plans, sessions, rule candidates, memory and reports."""

import threading
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response

from planopt.memory import journal
from planopt.memory.health import health
from planopt.report import pictures
from planopt.report.data import Entry, Report, Timing
from planopt.report.write import render
from planopt.rules.mining import RuleCandidate, mine
from planopt.runtime.accepting import accept, take_back
from planopt.runtime.plans import describe_plan, list_plans
from planopt.service.paging import Id, Paging, found
from planopt.service.schemas import Page
from planopt.store import Store
from planopt.store.records import ResultRecord, SessionRecord, Winner
from planopt.tuning.result import Result
from planopt.tuning.session import Session

_MEDIA_TYPES = {"json": "application/json", "md": "text/markdown", "html": "text/html"}
_REPORT_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


def store_routes(store: Store, has_token: bool) -> APIRouter:
    router = APIRouter(prefix="/v1")
    drawing = threading.Lock()  # Neither Graphviz nor matplotlib is safe on several threads.

    @router.get("/plans")
    def plans(page: Paging) -> Page[dict[str, Any]]:
        """The stored plans, by the time that they have saved."""
        return page.slice(list_plans(store))

    @router.get("/plans/{id}")
    def plan(id: Id) -> dict[str, Any]:
        return describe_plan(store, found(store.get(Winner, query=id)))

    @router.post("/plans/{id}/accept")
    def accept_plan(id: Id) -> dict[str, Any]:
        """Let a tested plan run on any data. Only a server with a token takes this."""
        accept(store, decided(id))
        return plan(id)

    @router.delete("/plans/{id}/accept")
    def undo_accept(id: Id) -> dict[str, Any]:
        take_back(store, decided(id))
        return plan(id)

    def decided(key: str) -> Winner:
        if not has_token:
            raise HTTPException(403, "accepting needs a token: start with PLANOPT_TOKEN set")
        return found(store.get(Winner, query=key))

    @router.get("/plans/{id}/pictures")
    def plan_pictures(id: Id) -> dict[str, str]:
        """The plan before and after its latest tuning, as SVG."""
        result = Result.load(found(store.get(ResultRecord, query=id)).result)
        before, after = result.before, result.after or result.before
        if not (before and after):
            return {}
        with drawing:
            drawn = {"before": pictures.plan_picture(before, after)}
            return drawn | ({"after": pictures.plan_picture(after, before)} if result.after else {})

    @router.get("/sessions")
    def sessions(page: Paging) -> Page[dict[str, Any]]:
        listed = journal.summaries(store, limit=page.limit, offset=page.offset)
        return page.of(listed, store.count(SessionRecord))

    @router.get("/sessions/{id}")
    def session(id: Id) -> dict[str, Any]:
        return Session.open(store, found(store.get(SessionRecord, id=id)).id).to_json()

    @router.get("/rules")
    def rules(page: Paging) -> Page[RuleCandidate]:
        """Edits that keep winning, as optimizer-rule candidates."""
        return page.slice(mine(store))

    @router.get("/memory")
    def memory() -> dict[str, Any]:
        """Lessons, token use, faults, recoveries and cost."""
        return health(store)

    @router.get("/reports")
    def report(page: Paging, format: Literal["json", "md", "html"] = "json") -> Response:
        """A report on a page of the tuned queries, the latest first."""
        latest = ResultRecord.created.desc()
        records = store.find(ResultRecord, order=latest, limit=page.limit, offset=page.offset)
        results = (Result.load(record.result) for record in records)
        entries = [Entry(result, Timing.of(result)) for result in results]
        with drawing:
            text = render(Report("Tuning report", "planopt serve", entries, None), format)
        return Response(text, headers=_REPORT_POLICY, media_type=_MEDIA_TYPES[format])

    return router
