"""A sqllogictest file with the smallest part of a plan that an edit changed, before and after."""

from __future__ import annotations

import random
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
from datafusion import SessionContext

from planopt.engine.files import table_sql
from planopt.engine.readable.writer import Style, readable
from planopt.engine.session import create_schemas, engine_errors, session_options
from planopt.errors import InvalidPlan, RunFailed
from planopt.plan.document import to_document
from planopt.plan.expr import NULL, Call, Cast, Column, Expr, columns_of, string
from planopt.plan.nodes import Scan, Table
from planopt.plan.patch import patched_document
from planopt.plan.plan import Plan
from planopt.plan.printer import Printer, quoted
from planopt.plan.validate import from_document
from planopt.runtime.export import script_statements
from planopt.verify.sandbox import Sandbox
from planopt.verify.small_databases import Generator

_PRINTER = Printer(quoted, lambda _: "")
_ROUNDS, _ROWS = 30, 4
# Runners split a line at its spaces.
_PLAIN_LINE = re.compile(r"\S+( \S+)*")


def reproduction(example: dict[str, Any], schemas: Any) -> str:
    """Its rows are generated, so it holds none of the user's. Its literals are the query's."""
    tables = {".".join(path): Table(tuple(path), tuple(map(tuple, s))) for path, s in schemas}
    documents = example["document"], patched_document(example["document"], example["patch"])
    before, after = _narrowed(*_changed_parts(*(from_document(d, tables) for d in documents)))
    ctx = SessionContext()
    for table in before.tables.values():
        create_schemas(ctx, table.path)
        with engine_errors(RunFailed):  # The store knows a nested type by its kind alone.
            ctx.sql(_create(table, []))
    rows, data = _telling_database(ctx, before, after)
    expected = "\n".join(_lines(rows))
    blocks = [f"statement ok\n{_create(t, _as_strings(data[n]))}" for n, t in before.tables.items()]
    for label, plan in (("Without", before), ("With", after)):
        blocks.append(f"# {label} the edit.")
        for sql, is_query in script_statements(
            readable(plan, Style(pinned=True)), session_options(ctx)
        ):
            if is_query:
                blocks.append(f"query {'T' * rows.num_columns} rowsort\n{sql}\n----\n{expected}")
            else:
                blocks.append(f"statement ok\n{sql}")
    blocks += [f"statement ok\nDROP TABLE {table_sql(path)}" for path in before.table_paths]
    return "\n\n".join(block.rstrip() for block in blocks) + "\n"


def _changed_parts(before: Plan, after: Plan) -> tuple[Plan, Plan]:
    """Go down while the plans are the same but for one input, then print each value as text."""
    ours, theirs = before.root, after.root
    while len(ours.inputs) == len(theirs.inputs) and ours.with_inputs(theirs.inputs) is theirs:
        pairs = [
            pair for pair in zip(ours.inputs, theirs.inputs, strict=True) if pair[0] != pair[1]
        ]
        if len(pairs) != 1 or not before.needed[pairs[0][0]]:
            break
        ours, theirs = pairs[0]
    names = sorted(before.needed[ours] & after.needed[theirs])
    if ours is before.root or not names:
        return _as_text(before), _as_text(after)
    output = tuple((name, Column(name)) for name in names)
    parts = (Plan(ours, output, before.settings), Plan(theirs, output, after.settings))
    return _as_text(parts[0].pruned()), _as_text(parts[1].pruned())


def _as_text(plan: Plan) -> Plan:
    """Each runner prints numbers its own way, but text alike."""

    def text(value: Expr) -> Expr:
        plain = Call("nullif", (Cast(value, "Utf8View"), string("")))
        return Call("coalesce", (plain, string("none")))

    output = tuple((f"c{n}", text(value)) for n, (_, value) in enumerate(plan.output))
    return replace(plan, output=output)


def _narrowed(before: Plan, after: Plan) -> tuple[Plan, Plan]:
    """On tables with only the columns in use."""
    used = {
        (scan.table, scan.stored_name(name))
        for plan in (before, after)
        for scan in plan.nodes
        if isinstance(scan, Scan)
        for name in plan.needed[scan] | columns_of(scan.where)
    }
    tables = {
        name: replace(t, schema=tuple(c for c in t.schema if (t, c[0]) in used) or t.schema[:1])
        for name, t in before.tables.items()
    }
    return from_document(to_document(before), tables), from_document(to_document(after), tables)


def _telling_database(
    ctx: SessionContext, before: Plan, after: Plan
) -> tuple[pa.Table, dict[str, pa.Table]]:
    """Of some generated databases on which both plans give the same rows: one with some rows."""
    found: list[tuple[pa.Table, dict[str, pa.Table]]] = []
    with Sandbox(ctx, [before, after]) as sandbox:
        generator = Generator(sandbox, [before, after], random.Random(0))
        for _ in range(_ROUNDS):
            for database in islice(generator.round(), 3):
                sandbox.load(database := {name: rows[:_ROWS] for name, rows in database.items()})
                with suppress(RunFailed):
                    ours, theirs = sandbox.run(before), sandbox.run(after)
                    data = {name: sandbox.table(name, rows) for name, rows in database.items()}
                    lines = _lines(ours)
                    if lines == _lines(theirs) and all(map(_PLAIN_LINE.fullmatch, lines)):
                        found.append((ours, data))
                        if any(set(row.values()) - {"none", "0"} for row in ours.to_pylist()):
                            return found[-1]
    if not found:
        raise InvalidPlan("it fails on every generated database")
    return found[0]


def _lines(rows: pa.Table) -> list[str]:
    return sorted(" ".join(row.values()) for row in rows.to_pylist())


def _as_strings(rows: pa.Table) -> list[dict[str, Any]]:
    return list(rows.cast(pa.schema((name, pa.string()) for name in rows.column_names)).to_pylist())


def _create(table: Table, rows: list[dict[str, Any]]) -> str:
    def literal(value: object) -> str:
        return (NULL if value is None else string(str(value))).sql

    typed = (
        f"{_PRINTER.expr(Cast(Column(f'column{number}'), type_))} AS {quoted(name)}"
        for number, (name, type_) in enumerate(table.schema, 1)
    )
    values = [f"({', '.join(literal(row.get(n)) for n, _ in table.schema)})" for row in rows]
    source = ",\n  ".join(values or [f"({', '.join('NULL' for _ in table.schema)})"])
    select = f"SELECT {', '.join(typed)}\nFROM (VALUES {source}){'' if rows else ' LIMIT 0'}"
    return f"CREATE TABLE {table_sql(table.path)} AS {select}"
