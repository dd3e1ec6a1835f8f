"""The commands that run a tuning session: tune, resume and transfer."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from planopt.cli import options as opt
from planopt.defaults import DEFAULT_CONTEXT_WINDOW, DEFAULT_MAX_COST, DEFAULT_MODEL, DEFAULT_STORE
from planopt.errors import InputError

_RUNNERS_UP = 3


def tune(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="PATH...",
            help=".sql files, .pb files, or folders. By default, the store's captured queries.",
        ),
    ] = None,
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    budget: opt.Budget = None,
    total_budget: opt.TotalBudget = None,
    memory_limit: opt.MemoryLimit = None,
    captured: Annotated[
        bool, typer.Option("--captured", help="Tune the captured queries before the PATHs.")
    ] = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a report.")] = None,
    as_json: opt.AsJson = False,
    proposer: opt.Proposer = "builtin",
    builtin: Annotated[bool, typer.Option(help="Run the built-in search before the model.")] = True,
    model: opt.Model = DEFAULT_MODEL,
    base_url: opt.BaseUrl = None,
    max_cost: opt.MaxCost = DEFAULT_MAX_COST,
    price: opt.Price = None,
    context_window: opt.ContextWindow = DEFAULT_CONTEXT_WINDOW,
    replay: Annotated[
        str | None, typer.Option(metavar="SESSION|DIR", help="Use its recorded replies, offline.")
    ] = None,
    cluster: opt.Cluster = None,
) -> None:
    """Search for faster plans, verify them, and keep the winners."""
    from planopt.cli import progress
    from planopt.engine.source import Source
    from planopt.engine.worker import Worker
    from planopt.propose.model.options import ModelOptions
    from planopt.store import Store
    from planopt.tuning.queries import captured_queries, read_queries
    from planopt.tuning.request import Options

    asked = ModelOptions(
        model=model,
        base_url=base_url,
        max_cost=max_cost,
        price=price,
        context_window=context_window,
        replay=str(Path(replay).absolute()) if replay and Path(replay).is_dir() else replay,
    )
    options = Options(
        budget=budget,
        total_budget=total_budget,
        memory_bytes=memory_limit and memory_limit << 20,
        detailed=bool(report),
        report=report and report.absolute(),
        builtin=builtin,
        model=asked if proposer == "claude" or replay else None,
        cluster=cluster,
    )
    options.check()
    source = Source(data, setup, context)
    with Worker(source, options.memory_bytes) as worker, Store(store, bool(paths)) as opened:
        queries = captured_queries(opened) if captured or not paths else []
        queries += read_queries(paths or ())
        if not queries:
            raise InputError("give a PATH: the store has no captured queries")
        outcome = progress.tune_all(worker, opened, queries, options)
        outcome.show(as_json)
    outcome.exit()


def resume(
    session_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="By default the latest unfinished one.")
    ] = None,
    store: opt.StoreFile = DEFAULT_STORE,
    as_json: opt.AsJson = False,
) -> None:
    """Go on with a session that was stopped. No finished trial or paid call is repeated."""
    from planopt.cli import progress
    from planopt.engine.worker import Worker
    from planopt.store import Store
    from planopt.store.records import SessionRecord
    from planopt.tuning.session import Session

    with Store(store, create=False) as opened:
        if session_id is None and not opened.count(SessionRecord, finished=False):
            print("Every session has finished.", file=sys.stderr)
            return
        session = Session.open(opened, session_id)
        session.resume()
        manifest, request = session.journal.manifest, session.request
        done = f"{manifest.done} of {manifest.queries} queries and {manifest.trials} trials"
        print(f"Resuming session {session.journal.id} after {done}.", file=sys.stderr, flush=True)
        with Worker(request.source, request.options.memory_bytes) as worker:
            worker.start()
            outcome = progress.follow(session, worker)
            outcome.show(as_json)
    outcome.exit()


def transfer(
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    budget: opt.Budget = None,
    as_json: opt.AsJson = False,
) -> None:
    """Verify and time the stored plans and their runners-up on other data, and keep the best."""
    reverify(None, _RUNNERS_UP, data, setup, context, store, budget, as_json)


def reverify(
    names: list[str] | None,
    runners_up: int,
    data: Path | None,
    setup: Path | None,
    context: str | None,
    store: str,
    budget: float | None,
    as_json: bool,
) -> None:
    from planopt.cli import progress
    from planopt.engine.source import Source
    from planopt.engine.worker import Worker
    from planopt.runtime.plans import find_plan, list_plans
    from planopt.store import Store
    from planopt.tuning.queries import stored_query
    from planopt.tuning.request import Options

    with Worker(Source(data, setup, context)) as worker, Store(store, create=False) as opened:
        keys = [find_plan(opened, name).query for name in names or ()]
        queries = [stored_query(opened, k) for k in keys or [p["key"] for p in list_plans(opened)]]
        if not queries:
            raise InputError(f"{store} has no plans")
        options = Options(budget=budget, runners_up=runners_up)
        outcome = progress.tune_all(worker, opened, queries, options)
        outcome.show(as_json)
    outcome.exit()
