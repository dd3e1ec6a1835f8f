"""Runs a query's plans on one small database after another.

Each table is a file that is written again for each database, so a plan is optimized only once.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import cycle
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from datafusion import SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.files import TablePath, table_sql
from planopt.engine.kept_parts import frame_of
from planopt.engine.lower import lower
from planopt.engine.program import BoundProgram, table_of
from planopt.engine.session import (
    PARTITIONS,
    create_schemas,
    engine_errors,
    own_functions,
    private_context,
    result_schema,
)
from planopt.errors import RunFailed
from planopt.plan.expr import Expr
from planopt.plan.nodes import Node, OneRow, Scan, Shared, Table
from planopt.plan.normal_form import digest
from planopt.plan.plan import Plan, descendants
from planopt.plan.properties import leaves_a_choice
from planopt.plan.settings import PLAN_ONCE
from planopt.plan.volatile import steadied, unordered_aggregates

Row = tuple[Any, ...]
# Each table's rows. Dates and times are whole numbers of their units.
Database = dict[str, list[Row]]
_ROUNDING_NOISE = 1e-9
_ORDERS = 3


class Sandbox:
    """`plans` are a query and its rewrite. `schemas` has the tables that need rows, with the
    columns that they read.

    A kept part that reads no table, such as a calendar, has its true rows, and is in `fixed`.
    """

    def __init__(self, ctx: SessionContext, plans: Sequence[Plan]) -> None:
        self.schemas: dict[str, pa.Schema] = {}
        self.fixed: dict[str, pa.Table] = {}
        self.instant = 0
        self._folder = tempfile.TemporaryDirectory(prefix="planopt-")
        self._ctx, self._empty = (private_context(ctx, {PARTITIONS: 1}) for _ in range(2))
        self._tables = {name: table for plan in plans for name, table in plan.tables.items()}
        self._copies = {name: _copies(table, plans[-1]) for name, table in self._tables.items()}
        # One that has lost the order of an aggregate must not get it back.
        self._steadies_rewrite = unordered_aggregates(plans[-1]) <= unordered_aggregates(plans[0])
        self._written: Database = {}
        self._runner = lru_cache(maxsize=64)(self._planned)
        for kind, name in own_functions(ctx):
            kind.copy(name, ctx, self._ctx)
        for name, table in self._tables.items():
            read = {column for plan in plans for column in plan.read_columns.get(name, ())}
            whole = result_schema(ctx, frame_of(ctx, table))
            fields = [field for field in whole if field.name in read]
            schema = pa.schema(
                [field.with_nullable(field.name not in table.not_null) for field in fields]
                or [pa.field("row", pa.bool_(), nullable=False)]
            )
            self._add_table(table, schema, bool(fields))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()

    def set_clock(self, instant: int) -> None:
        if instant != self.instant:
            self.instant = instant
            for name, rows in self.fixed.items():
                self._fix(self._tables[name], rows.schema)

    def load(self, database: Database) -> None:
        for name, rows in database.items():
            if self._written.get(name) is not rows:
                middle = len(rows) // 2
                orders = (rows, rows[::-1], rows[middle:] + rows[:middle])[
                    : len(self._copies[name])
                ]
                self._write(name, *(self.table(name, each) for each in orders))
                self._written[name] = rows

    def table(self, name: str, rows: list[Row]) -> pa.Table:
        schema = self.schemas[name]
        columns = zip(*rows, strict=True) if rows else [()] * len(schema)
        return pa.Table.from_arrays([*map(array_of, columns, schema.types)], schema=schema)

    def run(self, plan: Plan, is_rewrite: bool = False) -> pa.Table:
        """Raises `RunFailed`. The scans of a rewrite meet a table's rows in different orders, as
        they may on several cores, so that it cannot count on a tie falling the same way twice."""
        with engine_errors(RunFailed):
            rows = self._runner(plan, self.instant * plan.reads_clock, is_rewrite)()
        return pa.table([*map(_without_noise, rows.columns)], [name for name, _ in plan.output])

    def evaluate(self, values: Iterable[Expr], source: Node | None = None) -> pa.Table:
        output = tuple((f"v{index}", value) for index, value in enumerate(values))
        return self.run(Plan(source or OneRow(), output))

    def _add_table(self, table: Table, schema: pa.Schema, is_read: bool) -> None:
        self._write(table.name, pa.Table.from_batches([], schema))
        for path in self._copies[table.name]:
            create_schemas(self._ctx, path)
            self._ctx.register_arrow(table_sql(path), self._file(path), schema)
        if table.query and not table.varies and is_read:
            with suppress(RunFailed):  # It reads a table, or calls a function of the user's.
                self._fix(table, schema)
        if table.name not in self.fixed:
            self.schemas[table.name] = schema

    def _fix(self, table: Table, schema: pa.Schema) -> None:
        with engine_errors(RunFailed):
            rows = table_of(self._empty, frame_of(self._empty, table, self.instant))
        self.fixed[table.name] = rows.select(schema.names).cast(schema)
        self._write(table.name, self.fixed[table.name])

    def _write(self, name: str, *orders: pa.Table) -> None:
        for path, table in zip(self._copies[name], cycle(orders), strict=False):
            with pa.ipc.new_file(self._file(path), table.schema) as writer:
                writer.write_table(table.unify_dictionaries())

    def _file(self, path: TablePath) -> Path:
        return Path(self._folder.name, f"{digest(path)}.arrow")

    def _planned(self, plan: Plan, instant: int, is_rewrite: bool) -> Callable[[], pa.Table]:
        copies = {
            name: cycle(each if is_rewrite else each[:1]) for name, each in self._copies.items()
        }

        def plain(old: Node, node: Node) -> Node:
            if isinstance(node, Scan):
                table = Table(next(copies[node.table.name]), node.table.schema, node.table.not_null)
                return replace(node, table=table, pushdown=False)
            idle = isinstance(old, Shared) and not any(map(leaves_a_choice, descendants(old)))
            return node.inputs[0] if idle else node

        plan = steadied(plan, self._steadies_rewrite or not is_rewrite).rebuild(plain)
        program = lower(replace(plan, settings=((PLAN_ONCE, True),)))
        bound = BoundProgram(self._ctx, program, Bindings(instant))
        if len(program.statements) > 1:
            return lambda: table_of(self._ctx, bound.prepare())
        frame = bound.prepare()
        return lambda: table_of(self._ctx, frame)


def array_of(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(type_):
        encoded = array_of(values, _encodable(type_.value_type)).dictionary_encode()
        indices = encoded.indices.cast(type_.index_type)
        return pa.DictionaryArray.from_arrays(indices, encoded.dictionary.cast(type_.value_type))
    return pa.array(values, type_)


def _encodable(type_: pa.DataType) -> pa.DataType:
    views: Mapping[pa.DataType, pa.DataType] = {
        pa.string_view(): pa.string(),
        pa.binary_view(): pa.binary(),
    }
    return views.get(type_, type_)


def _copies(table: Table, rewrite: Plan) -> list[TablePath]:
    scans = sum(isinstance(node, Scan) and node.table is table for node in rewrite.nodes)
    wanted = min(scans, _ORDERS) if any(map(leaves_a_choice, rewrite.nodes)) else 1
    return [table.path, *((f"planopt_{digest((table.path, n))}",) for n in range(1, wanted))]


def _without_noise(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A sum that cancels leaves what the order of its terms decides."""
    if column.type != pa.float64():
        return column
    return pc.if_else(pc.less(pc.abs(column), _ROUNDING_NOISE), 0.0, column)
