"""The plan that tuning starts from: a query's meaning, with the join sides that stock gives it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from datafusion import DataFrame, SessionContext

from planopt.engine.files import FileScan, TablePath, all_tables, only_scan, table_sql
from planopt.engine.lift import lift
from planopt.engine.meaning import Meanings
from planopt.engine.query_text import QueryText
from planopt.engine.session import encode, engine_errors
from planopt.errors import InputError, Unsupported
from planopt.plan.nodes import Join, Table
from planopt.plan.plan import Plan
from planopt.plan.sides import with_sides_of


def lift_query(ctx: SessionContext, sql: str, meanings: Meanings | None = None) -> Plan:
    text = QueryText(sql)
    with engine_errors(Unsupported):
        frame = text.frame(ctx)
        return with_stock_sides(ctx, (meanings or Meanings(ctx)).of(text, frame).plan, frame)[0]


def with_stock_sides(ctx: SessionContext, plan: Plan, frame: DataFrame) -> tuple[Plan, bool]:
    """The plan, and whether stock's sides are known. If not, its joins are as written."""
    with engine_errors(Unsupported):
        scans = _scans(ctx, plan.table_paths)
    # Encoding a table in memory would copy all its rows, and other kinds cannot be encoded.
    if all(scans.values()) and not plan.kept_parts:
        with suppress(Unsupported):  # Today's data let DataFusion leave out a part.
            return with_sides_of(lift_as_planned(frame, scans), plan), True
    return plan, not any(isinstance(node, Join) for node in plan.nodes)


def lift_as_planned(frame: DataFrame, scans: dict[TablePath, FileScan | None]) -> Plan:
    """Right for today's files at best, so only good for seeing what DataFusion chose."""

    def find(scan: FileScan) -> Table:
        for path, whole in scans.items():
            if whole and whole.columns == scan.columns and scan.paths <= whole.paths:
                return Table(path, ())
        raise Unsupported("it reads files of no table")

    with engine_errors(Unsupported):
        return lift(encode(frame), find)


def lift_saved(ctx: SessionContext, data: bytes) -> Plan:
    """A saved plan has no twin. It may only read whole tables of `ctx`."""
    with engine_errors(InputError):
        scans = _scans(ctx, all_tables(ctx, ("physical",)))

    def find(scan: FileScan) -> Table:
        if scan.declares_order:
            raise Unsupported("the saved plan relies on the order of its files")
        for path, whole in scans.items():
            if whole and (whole.paths, whole.columns) == (scan.paths, scan.columns):
                return Table(path, ())
        raise Unsupported("the saved plan reads files that are not exactly one of the tables")

    return lift(data, find)


def _scans(ctx: SessionContext, paths: Iterable[TablePath]) -> dict[TablePath, FileScan | None]:
    return {path: only_scan(ctx.table(table_sql(path))) for path in paths}
