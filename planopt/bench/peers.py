"""Times stock DataFusion, the tuned plan and DuckDB side by side. Runs inside the worker."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from datafusion import DataFrame

from planopt.engine.bindings import Bindings, instant_of
from planopt.engine.catalog import Catalog, Extras, as_defined
from planopt.engine.files import only_scan, table_sql
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import as_table, collect
from planopt.engine.query_text import QueryText
from planopt.engine.session import TIME_ZONE, session_options
from planopt.engine.worker import Host
from planopt.errors import Unsupported
from planopt.plan.expr import string
from planopt.plan.normal_form import digest
from planopt.plan.patch import Patch, apply_patch
from planopt.plan.volatile import is_steady
from planopt.report.data import Timing
from planopt.runtime.attached import AttachedContext
from planopt.tuning.tasks import steady_rows
from planopt.verify.leeway import with_leeway
from planopt.verify.results import Expected

_MOST_ROUNDS, _SECONDS_FOR_ROUNDS = 9, 6.0
# DuckDB's own functions, for those of DataFusion that it has under another name.
_MACROS = (
    "approx_distinct(x) AS approx_count_distinct(x)",
    "approx_percentile_cont(x, share) AS approx_quantile(x, share)",
    "date_bin(width, x, origin) AS time_bucket(width, x, origin)",
)
_READERS = {".csv": "read_csv", ".tsv": "read_csv", ".parquet": "read_parquet"}


def time_stock(host: Host, sql: str) -> float:
    started = time.perf_counter()
    host.ctx.sql(sql).collect()
    return time.perf_counter() - started


def time_peers(
    host: Host, sql: str, store: str, patch: Patch | None, native_seconds: float
) -> Timing:
    """`patch` is that of the winner, if there is one."""
    ctx = host.ctx
    attached = host.cache.setdefault("attached", AttachedContext(ctx, store, watch=False))
    runs: dict[str, Callable[[], object]] = {"stock": lambda: ctx.sql(sql).collect()}
    results: dict[str, object] = {}
    if patch is not None:
        runs["tuned"] = lambda: attached.sql(sql).collect()
    with _duckdb(host, sql) as duck:
        with suppress(duckdb.Error):  # A user's query need not be in DuckDB's dialect.
            results["duckdb"] = duck.sql(sql).to_arrow_table()
            runs["duckdb"] = lambda: duck.sql(sql).to_arrow_table()
        times: dict[str, list[float]] = {name: [] for name in runs}
        names = list(runs)
        rounds = int(min(_MOST_ROUNDS, max(_SECONDS_FOR_ROUNDS / native_seconds, 1)))
        for number in range(rounds):
            for name in names[number % len(names) :] + names[: number % len(names)]:
                started = time.perf_counter()
                result = runs[name]()
                times[name].append(time.perf_counter() - started)
                results[name] = result
    medians = {name: statistics.median(each) for name, each in times.items()}
    stock = _table(results["stock"])
    return Timing(
        medians["stock"],
        medians.get("tuned", medians["stock"]),
        medians.get("duckdb"),
        rounds,
        patch is None or _same_rows(host, attached, sql, patch, stock, _table(results["tuned"])),
        _agrees(stock, results["duckdb"]) if "duckdb" in runs else None,
    )


def _table(batches: object) -> pa.Table | None:
    return as_table(batches) if isinstance(batches, list) and any(batches) else None


def _same_rows(
    host: Host,
    attached: AttachedContext,
    sql: str,
    patch: Patch,
    stock: pa.Table | None,
    tuned: pa.Table | None,
) -> bool:
    plan, bindings = lift_query(host.ctx, sql, host.meanings), Bindings()
    if not is_steady(plan):
        rows = steady_rows(host, plan, apply_patch(plan, patch, plan.tables), time.time_ns())
        return not with_leeway(*rows).difference
    if plan.reads_clock:  # One frame has one instant, whichever plan it runs.
        frame = attached.sql(sql)
        stock, tuned = _table(DataFrame.collect(frame)), _table(frame.collect())
        bindings = Bindings(instant_of(frame))
    if stock is None or tuned is None:
        return stock is tuned
    expected = Expected(stock, plan, lambda p: collect(host.ctx, lower(p), bindings))
    return not with_leeway(expected, tuned).difference


def _duckdb(host: Host, sql: str) -> duckdb.DuckDBPyConnection:
    """Like DataFusion, it caches file metadata but no data."""
    duck = duckdb.connect(config={"temp_directory": str(host.scratch / "duckdb")})
    duck.sql("SET parquet_metadata_cache = true; SET enable_external_file_cache = false")
    zone = session_options(host.ctx).get(TIME_ZONE, "UTC")
    duck.sql(f"SET enable_progress_bar = false; SET TimeZone = {string(zone).sql}")
    for macro in _MACROS:
        duck.sql(f"CREATE MACRO {macro}")
    catalog = Catalog(host.ctx, as_defined, Extras())
    with suppress(duckdb.Error, Unsupported):  # The query then fails too, and gets no time.
        catalog.frame(QueryText(sql).frame)
        for path in catalog.tables:
            if len(path) > 1:
                duck.sql(f"CREATE SCHEMA IF NOT EXISTS {table_sql(path[:-1])}")
            _add_table(duck, host, table_sql(path))
        for statement in catalog.views.values():
            duck.sql(statement)
    return duck


def _add_table(duck: duckdb.DuckDBPyConnection, host: Host, name: str) -> None:
    """On the same files. Any other table is first copied to Parquet, which is not timed."""
    if scan := only_scan(table := host.ctx.table(name)):
        paths = sorted("/" + path.removeprefix("file:///") for path in scan.paths)
    else:
        paths = [str(host.scratch / f"{digest(name)}.parquet")]
        pq.write_table(table.to_arrow_table(), paths[0])
    reader = _READERS.get(Path(paths[0]).suffix.lower(), "read_json")
    files = ", ".join(string(path).sql for path in paths)
    duck.sql(f"CREATE VIEW {name} AS FROM {reader}([{files}], union_by_name = {len(paths) > 1})")


def _agrees(ours: pa.Table | None, theirs: pa.Table) -> bool:
    """Column by column, and loosely: the engines differ in numeric types, rounding and ties."""
    if ours is None or ours.shape != theirs.shape:
        return ours is None and not theirs.num_rows

    def alike(first: pa.ChunkedArray, second: pa.ChunkedArray) -> bool:
        numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        if any(is_kind(first.type) for is_kind in numeric):
            a, b = (np.sort(c.cast(pa.float64(), safe=False).to_numpy()) for c in (first, second))
            return bool(np.allclose(a, b, rtol=1e-4, atol=1e-4, equal_nan=True))
        if pa.types.is_timestamp(first.type) or pa.types.is_date(first.type):
            first, second = (c.cast(pa.timestamp("us"), safe=False) for c in (first, second))
        if pa.types.is_nested(first.type):
            return sorted(map(repr, first.to_pylist())) == sorted(map(repr, second.to_pylist()))
        a, b = (c.cast(pa.large_string()) for c in (first, second))
        return bool(a.take(pc.sort_indices(a)).equals(b.take(pc.sort_indices(b))))

    try:
        return all(map(alike, ours.columns, theirs.columns))
    except pa.ArrowException:
        return False
