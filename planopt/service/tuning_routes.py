"""The endpoints that take a query: suggestions and their jobs, plan documents, and patches."""

import asyncio
import hashlib
import json
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from planopt.desk import Desk, Tried, edit_of
from planopt.service import jobs
from planopt.service.paging import Id, Paging, found
from planopt.service.schemas import JobView, Page, PatchBody, PlanBody, QueryBody, Suggestion
from planopt.service.suggestions import Suggestions
from planopt.store import Store
from planopt.store.records import Job, TrialRecord

# Past these, requests would only wait, and take the threads that stored answers need.
MOST_PLANNING, MOST_RUNNING = 256, 4
_POLL_SECONDS = 0.25
_TRIAL_FIELDS = ("proposer", "reason", "verdict", "detail", "level", "seconds", "native_seconds")


def tuning_routes(store: Store, suggestions: Suggestions, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/v1")
    planning, planner = threading.Semaphore(MOST_PLANNING), asyncio.Lock()
    running, runner = threading.Semaphore(MOST_RUNNING), threading.Lock()

    @router.post("/suggestions", response_model=Suggestion, responses={202: {"model": JobView}})
    async def suggest(body: QueryBody, request: Request) -> Response:
        """The stored verdict on a query, or a job that will reach one."""
        key = hashlib.sha256(await request.body()).digest()
        answer: bytes | Job | None = suggestions.at_once(key)
        answer = answer or await run_in_threadpool(suggestions.still_stands, key)
        if answer is None:
            with _admitted(planning, f"{MOST_PLANNING} new queries are waiting to be planned"):
                async with planner:
                    answer = suggestions.at_once(key) or await run_in_threadpool(
                        lambda: suggestions.answer(key, body.query())
                    )
        if isinstance(answer, bytes):
            return Response(answer, media_type="application/json")
        job = JobView.of(answer)
        return Response(job.model_dump_json(), 202, {"Location": job.url}, "application/json")

    @router.post("/documents")
    def document(body: PlanBody) -> dict[str, Any]:
        """Run a query, and give its plan document with the measured facts of each node."""
        with _admitted(running, f"{MOST_RUNNING} queries are waiting to run"), runner:
            shown = desk.show(body.query(), body.best)
        return asdict(shown.plan) | {"seconds": shown.seconds, "floor_seconds": shown.floor_seconds}

    @router.post("/trials")
    def try_patch(body: PatchBody) -> list[Tried]:
        """Put your own patch or SQL, or each candidate of a reply, through the gates."""
        with _admitted(running, f"{MOST_RUNNING} queries are waiting to run"), runner:
            return desk.try_patch(body.query(), edit_of(body.patch, body.rewrite), body.best)

    @router.get("/jobs")
    def list_jobs(page: Paging) -> Page[JobView]:
        listed = store.find(Job, order=Job.created.desc(), limit=page.limit, offset=page.offset)
        return page.of([*map(JobView.of, listed)], store.count(Job))

    @router.get("/jobs/{id}")
    def get_job(id: Id) -> JobView:
        return JobView.of(found(store.get(Job, id=id)))

    @router.delete("/jobs/{id}")
    def cancel_job(id: Id) -> JobView:
        """Cancel a job that has not ended."""
        jobs.cancel(store, found(store.get(Job, id=id)))
        return get_job(id)

    @router.get("/jobs/{id}/events", response_class=StreamingResponse)
    def follow_job(id: Id) -> StreamingResponse:
        """Server-sent events: `trial` for each trial, and `job` when its status changes."""
        return StreamingResponse(_events(store, get_job(id).id), media_type="text/event-stream")

    return router


@contextmanager
def _admitted(places: threading.Semaphore, refusal: str) -> Iterator[None]:
    if not places.acquire(blocking=False):
        raise jobs.TooBusy(refusal)
    try:
        yield
    finally:
        places.release()


async def _events(store: Store, job_id: str) -> AsyncIterator[str]:
    def news() -> tuple[Job, list[TrialRecord]]:
        job = found(store.get(Job, id=job_id))
        return job, store.find(
            TrialRecord, order=TrialRecord.created, offset=sent, session=job.session
        )

    sent, status = 0, None
    while status is None or status in jobs.OPEN:
        await asyncio.sleep(_POLL_SECONDS if status else 0)
        job, trials = await run_in_threadpool(news)
        for trial in trials:
            data = json.dumps({name: getattr(trial, name) for name in _TRIAL_FIELDS})
            yield f"event: trial\ndata: {data}\n\n"
        if job.status != status:
            yield f"event: job\ndata: {JobView.of(job).model_dump_json()}\n\n"
        sent, status = sent + len(trials), job.status
