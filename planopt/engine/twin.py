"""A twin of the user's context, in which DataFusion can work nothing out in advance.

Its tables have the same schemas, but no rows, statistics, keys, partitions or order. The clock and
the user's functions are opaque. What a query's plan says there holds on any data, on any day.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

import pyarrow as pa
from datafusion import DataFrame, Expr, SessionContext, col, udf
from datafusion.object_store import LocalFileSystem

from planopt.engine.bindings import scalar_of
from planopt.engine.catalog import Catalog, declares_keys
from planopt.engine.files import FileScan, TablePath, table_sql
from planopt.engine.hazards import may_have_leaked
from planopt.engine.lift import lift
from planopt.engine.query_text import QueryText
from planopt.engine.session import (
    SCALAR,
    create_schemas,
    encode,
    engine_errors,
    own_functions,
    private_context,
    result_schema,
)
from planopt.engine.sql_text import statement_words
from planopt.engine.sql_tokens import without_window_filters
from planopt.errors import Unsupported
from planopt.plan.expr import Call
from planopt.plan.floats import compares_float_sums
from planopt.plan.functions import BY_CHANCE, CLOCK, PARAMETER, function, is_bound
from planopt.plan.nodes import Table
from planopt.plan.plan import Plan

_OPTIONS = {
    "execution.collect_statistics": False,
    "execution.parquet.pushdown_filters": False,
    "execution.hash_join_buffering_capacity": 0,
    # Every input is then worth an exchange, so no sort is left to an order that a join preserves.
    "execution.target_partitions": 2,
    "execution.batch_size": 1,
    "optimizer.enable_round_robin_repartition": True,
    "optimizer.join_reordering": False,
    "optimizer.prefer_hash_join": True,
    "optimizer.max_passes": 3,
    # DataFusion derives these again from the lowered plan.
    "optimizer.enable_dynamic_filter_pushdown": False,
    "optimizer.enable_piecewise_merge_join": False,
    "optimizer.enable_sort_pushdown": False,
    "optimizer.enable_topk_repartition": False,
    "optimizer.enable_window_limits": False,
    "optimizer.enable_window_topn": False,
}
_MOST_ARGUMENTS = 64
# A table needs a file to be planned as a scan. This one is never opened.
_ANY_FILE = Path(__file__)
_SCHEME = "planopt://"


class Twin:
    """`text` names every function that the query calls."""

    def __init__(self, catalog: Catalog, text: str) -> None:
        self._catalog = catalog
        self._text = " ".join((text, *catalog.views.values())).lower()
        self._schemas: dict[TablePath, pa.Schema] = {}
        self._signatures: dict[str, object] = {}
        self._varying: set[str] = set()
        options = {f"datafusion.{name}": value for name, value in _OPTIONS.items()}
        self._ctx = private_context(catalog.mirror, options)
        for number, path in enumerate(catalog.tables):
            self._add_table(number, path)
        self._add_functions()

    def lift_text(self, text: QueryText) -> tuple[Plan, pa.Schema]:
        if text.symbolic:
            for name, value in text.bound.items():
                result = pa.field(name, scalar_of(value).type)
                self._signatures[PARAMETER + name] = str(result.type)
                self._ctx.register_udf(udf(_refuse, [], result, "stable", PARAMETER + name))
            text = text.with_calls()
        return self.lift(QueryText(without_window_filters(text.sql), text.bound).frame)

    def lift(self, frame_on: Callable[[SessionContext], DataFrame]) -> tuple[Plan, pa.Schema]:
        """The query's plan, and the schema of its rows."""
        frame = self._frame(frame_on)
        if not frame.schema().names:
            raise Unsupported("it selects no column")
        shown = frame.optimized_logical_plan().display_indent()
        if re.search(r"^ *RecursiveQuery:", shown, re.MULTILINE):
            raise Unsupported("it has a recursive CTE")
        if re.search(r"\b(?:skip|fetch|limit)=(?:\d{11}|[4-9]\d{9})", shown):
            raise Unsupported("the plan's encoding cuts a LIMIT or OFFSET of billions short")
        plan = lift(encode(frame), self._table_of, self._varying)
        for call in (expr for expr in plan.all_exprs() if isinstance(expr, Call)):
            bounds = (part for arg in call.args[1:] for part in arg.walk())
            if function(call.name).reads_literal and any(
                isinstance(p, Call) and is_bound(p.name) for p in bounds
            ):
                raise Unsupported(f"the type of {call.name}() depends on a parameter's value")
        if may_have_leaked(plan):
            raise Unsupported("it has a condition on no column beside an aggregate of all rows")
        if compares_float_sums(plan):
            raise Unsupported("it tests floating-point sums for equality, which rounding decides")
        return plan, result_schema(self._ctx, frame)

    def declarations(self, plan: Plan, functions: Iterable[str]) -> list[object]:
        """All that its meaning depends on, besides the plan itself, if it calls `functions`."""
        found: list[object] = [self._signatures.get(name) for name in sorted(functions)]
        for name, table in sorted(plan.tables.items()):
            fields = map(self._schemas[table.path].field, sorted(plan.read_columns[name]))
            found += [
                statement_words(table.query),
                *((f.name, str(f.type), f.nullable) for f in fields),
            ]
        return found

    def _frame(self, frame_on: Callable[[SessionContext], DataFrame]) -> DataFrame:
        catalog = self._catalog
        try:
            with engine_errors(Unsupported):
                for path, statement in catalog.views.items():
                    create_schemas(self._ctx, path)
                    self._ctx.sql(without_window_filters(statement))
                return frame_on(self._ctx)
        except Unsupported as error:
            if any(declares_keys(catalog.mirror.table(table_sql(path))) for path in catalog.tables):
                raise Unsupported(
                    "it can be planned only because a table declares a key"
                ) from error
            raise

    def _add_table(self, number: int, path: TablePath) -> None:
        """A plan knows a table only by its location, so each gets an object store of its own."""
        mirror = self._catalog.mirror
        schema = mirror.table_provider(table_sql(path)).schema
        if path in self._catalog.extras.kept:
            rows = result_schema(mirror, mirror.table(table_sql(path)))
            schema = pa.schema(field.with_nullable(True) for field in rows)
        self._schemas[path] = schema
        self._ctx.register_object_store(
            _SCHEME, LocalFileSystem(str(_ANY_FILE.parent)), f"t{number}"
        )
        create_schemas(self._ctx, path)
        location = f"{_SCHEME}t{number}/{_ANY_FILE.name}"
        self._ctx.register_parquet(table_sql(path), location, file_extension="", schema=schema)

    def _table_of(self, scan: FileScan) -> Table:
        path = self._catalog.tables[int(scan.store.removeprefix(f"{_SCHEME}t").rstrip("/"))]
        return self._catalog.extras.kept.get(path) or Table(path, ())

    def _add_functions(self) -> None:
        mirror = self._catalog.mirror
        for kind, name in own_functions(mirror):
            if kind is not SCALAR:  # Aggregates and windows are never evaluated in advance.
                kind.copy(name, mirror, self._ctx)
            elif name.lower() in self._text:
                self._add_opaque(name)
        # VALUES would be evaluated while it is planned, even with random() in it.
        for name in (name for name in (*CLOCK, *BY_CHANCE) if name in self._text):
            if name in SCALAR.names(mirror):
                result = mirror.empty_table().select(mirror.udf(name)()).schema().field(0)
                volatility = "stable" if name in CLOCK else "volatile"
                self._ctx.register_udf(udf(_refuse, [], result, volatility, name))

    def _add_opaque(self, name: str) -> None:
        """DataFusion keeps a call that raises when it tries to evaluate it."""
        mirror = self._catalog.mirror
        for count in range(_MOST_ARGUMENTS):
            names = [f"argument{n}" for n in range(count + 1)]
            nulls = mirror.read_batch(pa.record_batch([pa.nulls(1)] * len(names), names))
            try:
                call = nulls.select(mirror.udf(name)(*map(col, names[:count])))
            except Exception:  # It takes another number of arguments.
                continue
            # The Python interface shows a signature nowhere else.
            signature = repr(call.logical_plan())
            if "type_signature: Exact(" not in signature:
                return  # Without one list of argument types, no stand-in would be faithful.
            if "volatility: Immutable" not in signature:
                self._varying.add(name)
            arguments, result = _argument_types(call, nulls, count), call.schema().field(0)
            volatility = "volatile" if "volatility: Volatile" in signature else "stable"
            self._signatures[name] = [*map(str, arguments), str(result.type), result.nullable]
            self._ctx.register_udf(udf(_refuse, arguments, result, volatility, name))
            return


def _argument_types(call: DataFrame, nulls: DataFrame, count: int) -> list[pa.DataType]:
    """Those that DataFusion casts arguments without a type to."""
    if not count:
        return []
    [projected] = call.optimized_logical_plan().to_variant().projections()
    operands = projected.rex_call_operands()
    if projected.variant_name() == "Alias":
        operands = operands[0].rex_call_operands()
    casts = (Expr(operand).alias(str(number)) for number, operand in enumerate(operands))
    return list(nulls.select(*casts).schema().types)


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError("a stand-in has no value")
