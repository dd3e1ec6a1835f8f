"""The steps of tuning that run inside the worker."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
from cachetools import LRUCache
from datafusion import DataFrame

from planopt.engine.bindings import Bindings, instant_of
from planopt.engine.files import UNSEEN, data_bytes, files_digest
from planopt.engine.floor import scan_floor
from planopt.engine.identity import Identity
from planopt.engine.kept_parts import frame_of
from planopt.engine.lift_query import lift_saved, with_stock_sides
from planopt.engine.lower import lower
from planopt.engine.meaning import Meaning
from planopt.engine.profile import Profile, Profiler, profile_frame
from planopt.engine.program import as_table, collect, table_of
from planopt.engine.query_text import QueryText
from planopt.engine.saved import run_saved
from planopt.engine.session import engine_errors, forget_listings, session_options
from planopt.engine.sizes import Sizes, sizes_of
from planopt.engine.source import Tables
from planopt.engine.worker import Host
from planopt.errors import InputError, Unsupported
from planopt.plan.plan import Plan
from planopt.plan.volatile import is_steady, steadied
from planopt.tuning.queries import Query
from planopt.verify.leeway import with_leeway
from planopt.verify.results import Expected

_KEPT_PROGRAMS = 8


@dataclass(frozen=True)
class Lifted:
    """For a saved plan, `query.sql` is the unedited lowered plan. The plan `has_stock_sides`
    if its joins build as stock's do. Runs read the clock at `instant`, as the first one did.
    `written` and `declared` are the plan and the types of its `Meaning`."""

    query: Query
    plan: Plan
    identity: Identity
    files: str
    data_bytes: int
    has_stock_sides: bool
    written: Plan
    declared: str
    instant: int = 0


@dataclass(frozen=True)
class Run:
    """`system_share` of its processor time went to the system, mostly for new memory."""

    seconds: float
    system_share: float
    difference: str | None = None
    facts: Profile | None = None


def identify(tables: Tables, query: Query) -> Identity:
    if query.saved is not None:
        return Identity.of_saved(tables.ctx, query.saved)
    return Identity.of(tables.ctx, tables.meanings, QueryText(query.sql), _frame(tables, query))


def lift(tables: Tables, query: Query) -> Lifted:
    identity = identify(tables, query)
    if query.saved is not None:
        plan, sides = lift_saved(tables.ctx, query.saved), True
        meaning = Meaning(plan, None, identity.meaning)
        query = replace(query, sql=lower(plan).statements[0].sql)
    else:
        frame = tables.frame(query.sql)
        with engine_errors(Unsupported):
            meaning = tables.meanings.of(QueryText(query.sql), frame)
        plan, sides = with_stock_sides(tables.ctx, meaning.plan, frame)
    stored = _files(tables, plan), data_bytes(tables.ctx, plan.table_paths)
    return Lifted(query, plan, identity, *stored, sides, meaning.plan, meaning.declared)


def files(host: Host, plan: Plan) -> str:
    if not host.borrowed:
        forget_listings(host.ctx)
    return _files(host, plan)


def run_reference(host: Host, lifted: Lifted) -> tuple[float, Profile, int]:
    """The first stock run. Its rows are kept on disk, where they outlive this process."""
    instant = time.time_ns()
    if lifted.query.saved is not None:
        seconds, table = _run_stock(host, lifted)
        facts = profile(host, lifted.plan)
    else:
        started = time.perf_counter()
        frame = host.ctx.sql(lifted.query.sql)
        table = table_of(host.ctx, frame)
        seconds = time.perf_counter() - started
        instant = instant_of(frame) if lifted.plan.reads_clock else instant
        paired = lifted.has_stock_sides
        facts = profile_frame(host.ctx, lifted.plan, frame, lifted.query.sql) if paired else {}
    with pa.ipc.new_stream(host.scratch / "reference.arrows", table.schema) as writer:
        writer.write_table(table)
    return seconds, facts, instant


def run(host: Host, lifted: Lifted, plan: Plan | None, compare: bool, proved: bool = True) -> Run:
    """Time `plan`, or the stock plan, from SQL text in to last batch out."""
    profiler = Profiler(host.ctx, estimates=False)
    before = os.times()
    seconds, table = _run_plan(host, lifted, plan, profiler) if plan else _run_stock(host, lifted)
    user, system = (now - then for now, then in zip(os.times()[:2], before, strict=False))
    system_share = system / (user + system + 0.01)
    # Small results are compared on every run. Stock's clock cannot be set back.
    unsteady = not is_steady(lifted.plan)
    if (not compare and (unsteady or len(table) > 10_000)) or (
        not plan and (unsteady or lifted.plan.reads_clock)
    ):
        return Run(seconds, system_share)
    with pa.memory_map(str(host.scratch / "reference.arrows")) as file:
        reference = pa.ipc.open_stream(file).read_all()
        facts = profiler.facts(plan) if plan and compare else None
        if plan and unsteady and table.schema.types == reference.schema.types:
            expected, table = steady_rows(host, lifted.plan, plan, lifted.instant)
        else:
            witness = partial(_witness, host, Bindings(lifted.instant))
            expected = Expected(reference, lifted.plan, witness)
        difference = (
            with_leeway(expected, table).difference if proved else expected.difference(table)
        )
        return Run(seconds, system_share, difference, facts)


def steady_rows(host: Host, original: Plan, plan: Plan, instant: int) -> tuple[Expected, pa.Table]:
    """For a query whose rows vary by themselves: what to expect with those parts held still, and
    what `plan` then gives."""
    bindings, meaning = _with_parts_fixed(host, original, instant), steadied(original)
    witness = partial(_witness, host, bindings)
    expected = Expected(witness(meaning), meaning, witness)
    return expected, collect(host.ctx, lower(steadied(plan)), bindings)


def probe(host: Host, plan: Plan) -> dict[str, Any]:
    row: dict[str, Any] = collect(host.ctx, lower(plan)).to_pylist()[0]
    return row


def sizes(host: Host, plan: Plan) -> Sizes:
    return sizes_of(host.ctx, plan)


def profile(host: Host, plan: Plan) -> Profile:
    profiler = Profiler(host.ctx, estimates=True)
    collect(host.ctx, lower(plan), observe=profiler.observe)
    return profiler.facts(plan)


def floor(host: Host, lifted: Lifted) -> float:
    return scan_floor(host.ctx, lifted.query.sql, lifted.plan, host.cache.setdefault("floors", {}))


def stock_floor(host: Host, query: Query) -> float:
    _frame(host, query)
    return scan_floor(host.ctx, query.sql, None, host.cache.setdefault("floors", {}))


def survey(host: Host, query: Query) -> tuple[float, float]:
    """The seconds of one stock run, and of the scan floor."""
    lifted = lift(host, query)
    return _run_stock(host, lifted)[0], floor(host, lifted)


def _run_stock(host: Host, lifted: Lifted) -> tuple[float, pa.Table]:
    started = time.perf_counter()
    if lifted.query.saved is None:
        table = table_of(host.ctx, host.ctx.sql(lifted.query.sql))
    elif batches := run_saved(host.ctx, lifted.query.saved):
        table = as_table(batches)
    else:  # Without a batch, only the lowered plan can say what the columns are.
        seconds = time.perf_counter() - started
        return seconds, collect(host.ctx, lower(lifted.plan)).slice(0, 0)
    return time.perf_counter() - started, table


def _run_plan(host: Host, lifted: Lifted, plan: Plan, profiler: Profiler) -> tuple[float, pa.Table]:
    recent = host.cache.setdefault("programs", LRUCache(_KEPT_PROGRAMS))
    program, planned = recent[plan] = recent.get(plan) or (lower(plan), {})
    started = time.perf_counter()
    if lifted.query.saved is None:  # In production, finding the plan costs this much.
        host.ctx.sql(lifted.query.sql)
        session_options(host.ctx)
    # Each run in production has another instant, so it cannot reuse a plan either.
    planned = {} if plan.reads_clock else planned
    table = collect(host.ctx, program, Bindings(lifted.instant), profiler.observe, planned)
    return time.perf_counter() - started, table


def _witness(host: Host, bindings: Bindings, wider: Plan) -> pa.Table:
    """Only the last one is kept: it serves every candidate of the current query."""
    if host.cache.get("witness", (None,))[0] != (wider, bindings.instant):
        rows = collect(host.ctx, lower(wider), bindings)
        host.cache["witness"] = (wider, bindings.instant), rows
    return host.cache["witness"][1]


def _with_parts_fixed(host: Host, plan: Plan, instant: int) -> Bindings:
    """Every plan of the query is then compared on one run of its kept parts."""
    fixed: Bindings | None = host.cache.get("parts")
    if not fixed or fixed.instant != instant:
        frames = {part.path: frame_of(host.ctx, part, instant) for part in plan.kept_parts}
        rows = {path: table_of(host.ctx, frame) for path, frame in frames.items()}
        fixed = host.cache["parts"] = Bindings(instant, tables=rows)
    return fixed


def _files(tables: Tables, plan: Plan) -> str:
    return UNSEEN * bool(plan.kept_parts) + files_digest(tables.ctx, plan.table_paths)


def _frame(tables: Tables, query: Query) -> DataFrame:
    if query.error:
        raise InputError(query.error)
    tables.add_sources(query.sources)
    return tables.frame(query.sql)
