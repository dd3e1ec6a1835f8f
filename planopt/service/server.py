"""Puts the service together, and runs it."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import sqlalchemy as sa
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from starlette.exceptions import HTTPException

from planopt.desk import Desk
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import InputError, PlanoptError, StoreError
from planopt.service.confinement import confine
from planopt.service.guard import Guard, is_loopback, problem
from planopt.service.jobs import JobStatus, TooBusy
from planopt.service.runner import Runner
from planopt.service.schemas import Problem
from planopt.service.store_routes import store_routes
from planopt.service.suggestions import Suggestions
from planopt.service.tuning_routes import tuning_routes
from planopt.store import Store
from planopt.store.records import Job, Winner
from planopt.tuning.request import Options

log = logging.getLogger("planopt")
_STATIC = Path(__file__).parent / "static"
_PROBLEM = {"content": {"application/problem+json": {"schema": Problem.model_json_schema()}}}


def run_server(
    source: Source, location: str, options: Options, host: str, port: int, token: str | None
) -> None:
    if not token and not is_loopback(host):
        raise InputError(f"listening on {host} needs a token: set PLANOPT_TOKEN")
    options.check()
    with (
        Store(location) as store,
        Worker(source, options.memory_bytes) as planner,
        Worker(source, options.memory_bytes, exclusive=True) as runs,
    ):
        planner.call(None, confine)
        suggestions, runner = Suggestions(store, planner, options), Runner(store, source, options)
        app = create_app(store, suggestions, Desk(runs, store), runner, token)
        uvicorn.run(
            app,
            host=host,
            port=port,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )


def create_app(
    store: Store, suggestions: Suggestions, desk: Desk, runner: Runner, token: str | None
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        runner.start()
        yield
        runner.stop()

    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(
        title="planopt",
        version=version("planopt"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": {"description": "The request is refused.", **_PROBLEM}},
    )
    metrics = CollectorRegistry()
    jobs = Gauge("planopt_jobs", "Jobs in the store.", ["status"], registry=metrics)
    plans = Gauge("planopt_plans", "Stored plans.", registry=metrics)
    app.add_middleware(Guard, token=token, metrics=metrics)
    for kind in (PlanoptError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _as_problem)
    app.include_router(tuning_routes(store, suggestions, desk))
    app.include_router(store_routes(store, bool(token)))
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    def ready() -> dict[str, str]:
        """Whether the store answers, and jobs are being taken."""
        store.rows(sa.select(Job.id).limit(1))
        if not runner.is_alive():
            raise HTTPException(503, "jobs are not being run")
        return {"status": "ok"}

    @app.get("/metrics")
    def prometheus() -> Response:
        for status in JobStatus:
            jobs.labels(status).set(store.count(Job, status=status))
        plans.set(store.count(Winner))
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    return app


async def _as_problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return problem(422, "; ".join(causes))
    if isinstance(error, StoreError):
        log.error("%s", error)
        return problem(503, "the store cannot be used")
    assert isinstance(error, PlanoptError)
    return problem(429 if isinstance(error, TooBusy) else 422, error.public)
