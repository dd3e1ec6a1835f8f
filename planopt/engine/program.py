"""A lowered plan, and running it on a user's context."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

import pyarrow as pa
from datafusion import DataFrame, LogicalPlan, SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.catalog import declares_keys
from planopt.engine.files import TablePath, encoded, is_foreign, table_sql
from planopt.engine.kept_parts import kept_frame
from planopt.engine.resources import Limits
from planopt.engine.session import (
    PARTITIONS,
    TIME_ZONE,
    builtin_functions,
    create_schemas,
    fork,
    own_functions,
    private_context,
    result_schema,
    session_options,
)
from planopt.errors import RunStopped
from planopt.plan.functions import is_bound
from planopt.plan.settings import option_name

# Lowered SQL is written for these, whatever the user's own SQL is written for.
PARSER_OPTIONS = {
    "datafusion.sql_parser.dialect": "generic",
    "datafusion.sql_parser.parse_float_as_decimal": "false",
    "datafusion.sql_parser.map_string_types_to_utf8view": "true",
    "datafusion.sql_parser.default_null_ordering": "nulls_max",
    "datafusion.sql_parser.enable_ident_normalization": "true",
    "datafusion.sql_parser.recursion_limit": "500",
}
_PASSES, _USUAL_PASSES = option_name("max_passes"), 3
_PER_CORE = option_name("partitions_per_core")
# An exchange that spills can wait for ever on a file that is still open. This closes each at once.
_CLOSED_SPILL_FILES = {"datafusion.execution.max_spill_file_size_bytes": 1}


@dataclass(frozen=True)
class Statement:
    """A SELECT and the options to plan it with. Later statements read it as table `stage`."""

    sql: str
    options: Mapping[str, Any]
    stage: str | None = None
    reusable: bool = False

    def options_within(self, limits: Limits) -> dict[str, Any]:
        options = {_PASSES: _USUAL_PASSES, **self.options}
        if per_core := options.pop(_PER_CORE, None):
            options[PARTITIONS] = limits.partitions_for(per_core)
        return options if limits.pool_bytes is None else options | _CLOSED_SPILL_FILES


@dataclass(frozen=True)
class Program:
    """The stages, then the query. `columns` may repeat a name, which a SELECT list cannot.

    The `kept` parts of the user's query run first, with the user's own options, each as a table.
    One that `may_add_errors` must only run where the stock plan can still take over.
    """

    statements: tuple[Statement, ...]
    columns: tuple[str, ...]
    tables: tuple[TablePath, ...]
    functions: tuple[str, ...]
    may_add_errors: bool = False
    kept: tuple[tuple[TablePath, str], ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(data: Mapping[str, Any]) -> Program:
        return Program(
            tuple(Statement(**statement) for statement in data["statements"]),
            tuple(data["columns"]),
            tuple(map(tuple, data["tables"])),
            tuple(data["functions"]),
            data["may_add_errors"],
            tuple((tuple(path), query) for path, query in data["kept"]),
        )


Observer = Callable[[Statement, DataFrame, SessionContext], None]
# By stage: the settings and the tables' definitions, and the optimized logical plan for them.
Planned = dict[str | None, tuple[object, LogicalPlan]]


class BoundProgram:
    """A program with the tables, functions and settings that `ctx` has now, as a frame keeps them.

    `planned` belongs to this program and context, and keeps the logical plans of its `reusable`
    statements from one run to the next.
    """

    def __init__(
        self,
        ctx: SessionContext,
        program: Program,
        bindings: Bindings | None = None,
        planned: Planned | None = None,
    ) -> None:
        options = session_options(ctx)
        self.bindings = bindings or Bindings()
        self.ctx = fork(ctx, {})
        self.limits = Limits.of(options)
        self.names = _namespace(ctx, program)
        self._user = ctx
        self._program = program
        self._zone = options.get(TIME_ZONE)
        self._running = threading.Lock()
        self._planned = {} if planned is None else planned
        # Tables whose rows are read into memory before the first statement.
        self._first: dict[TablePath, DataFrame] = {}
        self._add_tables()
        reusable = any(s.reusable for s in program.statements) and not self._first
        tables = _definitions(self.names, program) if reusable else None
        self._basis = tables and (options, tables)

    def prepare(self, observe: Observer | None = None) -> DataFrame:
        """Run the stages and return the query's frame. `observe` sees each frame before it runs."""
        room = self.limits.stage_bytes
        with self._running, ExitStack() as stages:

            def stage(frame: DataFrame, name: str) -> int:
                used = self._run_stage(frame, name, room)
                stages.callback(self.names.deregister_table, name)
                return used

            for path, frame in self._first.items():
                room -= stage(frame, table_sql(path))
            for statement in self._program.statements:
                statement = replace(statement, sql=self.bindings.text(statement.sql, self._zone))
                frame = self._frame(statement)
                if observe:
                    observe(statement, frame, self.names)
                if statement.stage:
                    room -= stage(frame, statement.stage)
        return frame

    def on_same_tables(self, program: Program, instant: int | None = None) -> BoundProgram:
        """`program` may only read this one's tables."""
        held = {
            path: self._first.get(path) or self.names.table(table_sql(path))
            for path in program.tables
        }
        bindings = replace(self.bindings, instant=instant or self.bindings.instant, tables=held)
        other = BoundProgram(self._user, program, bindings)
        other.ctx, other.limits = self.ctx, self.limits
        return other

    def reads_foreign_tables(self) -> bool:
        streamed = (path for path in self._program.tables if path not in self._first)
        return any(is_foreign(self.names.table(table_sql(path))) for path in streamed)

    def _add_tables(self) -> None:
        ctx, names, given = self._user, self.names, self.bindings.tables
        kept = dict(self._program.kept)
        for path in (*self._program.tables, *kept):
            create_schemas(names, path)
            name, table = table_sql(path), given.get(path)
            if isinstance(table, pa.Table):
                register_batches(names, name, table.to_batches(), table.schema, 1)
            elif path in kept:
                self._first[path] = kept_frame(ctx, kept[path], self.bindings)
            elif not declares_keys(frame := table or ctx.table(name)):
                names.register_table(name, table or ctx.table_provider(name))
            # DataFusion draws wrong conclusions from keys after a join. A copy has none.
            elif data := encoded(frame.logical_plan()):
                plan = LogicalPlan.from_bytes(ctx, data)
                names.register_table(name, ctx.create_dataframe_from_logical_plan(plan))
            else:
                self._first[path] = frame

    def _frame(self, statement: Statement) -> DataFrame:
        """Each statement gets a fork of its own, so no option carries over."""
        options = statement.options_within(self.limits)
        basis, plan = self._planned.get(statement.stage, (None, None))
        if plan is None or basis != (self._basis, statement.sql):
            plan = self.names.sql(statement.sql).logical_plan()
            frame = fork(self.ctx, options).create_dataframe_from_logical_plan(plan)
            if not (statement.reusable and self._basis):
                return frame
            plan = frame.optimized_logical_plan()
            self._planned[statement.stage] = (self._basis, statement.sql), plan
        return fork(self.ctx, options | {_PASSES: 0}).create_dataframe_from_logical_plan(plan)

    def _run_stage(self, frame: DataFrame, stage: str, room: int) -> int:
        """The bytes that its rows take."""
        batches, used = [], 0
        for wrapped in frame.execute_stream():
            batches.append(wrapped.to_pyarrow())
            used += batches[-1].get_total_buffer_size()
            if used > room:
                raise RunStopped(f"the shared stages need over {self.limits.stage_bytes >> 20} MB")
        schema = batches[0].schema if batches else result_schema(self.ctx, frame)
        register_batches(self.names, stage, batches, schema, self.limits.partitions)
        return used


def collect(
    ctx: SessionContext,
    program: Program,
    bindings: Bindings | None = None,
    observe: Observer | None = None,
    planned: Planned | None = None,
) -> pa.Table:
    frame = BoundProgram(ctx, program, bindings, planned).prepare(observe)
    return table_of(ctx, frame).rename_columns(list(program.columns))


def table_of(ctx: SessionContext, frame: DataFrame) -> pa.Table:
    if batches := frame.collect():
        return as_table(batches)
    return pa.Table.from_batches([], result_schema(ctx, frame))


def as_table(batches: list[pa.RecordBatch]) -> pa.Table:
    return pa.Table.from_batches(_alike(batches))


def _namespace(ctx: SessionContext, program: Program) -> SessionContext:
    """A private context with only the program's functions, and room for its tables and stages."""
    names = private_context(ctx, PARSER_OPTIONS)
    if _calls_own_functions(program):
        for kind, name in own_functions(ctx):
            kind.copy(name, ctx, names)
    return names


def _calls_own_functions(program: Program) -> bool:
    return not all(name in builtin_functions() or is_bound(name) for name in program.functions)


def _definitions(names: SessionContext, program: Program) -> list[bytes | None] | None:
    """The paths, formats and schemas of its tables: all that a logical plan holds on to. None
    where that may not be all, as with a view, a table in memory, or a function of the user's."""
    if _calls_own_functions(program):
        return None
    plans = [names.table(table_sql(path)).logical_plan() for path in program.tables]
    found = [None if plan.inputs() else encoded(plan) for plan in plans]
    return None if None in found else found


def register_batches(
    ctx: SessionContext, name: str, batches: list[pa.RecordBatch], schema: pa.Schema, parts: int
) -> None:
    batches = _alike(batches) or [pa.RecordBatch.from_pylist([], schema)]
    parts = min(len(batches), parts)
    ctx.register_record_batches(name, [batches[index::parts] for index in range(parts)])


def _alike(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Batches of one result can disagree about which columns are nullable."""
    if all(batch.schema == batches[0].schema for batch in batches):
        return batches
    schema = pa.schema(field.with_nullable(True) for field in batches[0].schema)
    return [pa.RecordBatch.from_arrays(batch.columns, schema=schema) for batch in batches]
