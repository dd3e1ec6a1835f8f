"""A query's SQL as a proposer may see it, and a rewrite of that SQL as a plan of the query."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
from datafusion import SessionContext

from planopt.engine.catalog import Catalog, Extras, as_defined, as_planned
from planopt.engine.lift_query import with_stock_sides
from planopt.engine.lift_value import lift_scalar
from planopt.engine.meaning import Meaning, Meanings, lifted_whole
from planopt.engine.query_text import QueryText
from planopt.engine.session import engine_errors, is_text, read_only_frame
from planopt.engine.sql_text import split_statements, statement_words
from planopt.engine.sql_tokens import Tokens
from planopt.errors import InputError, InvalidPlan, Unsupported, without_paths
from planopt.plan.expr import Cast, Expr
from planopt.plan.nodes import Table
from planopt.plan.plan import Plan
from planopt.plan.renaming import on_tables

_KINDS = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    pa.types.is_timestamp,
    is_text,
)


def shown_sql(ctx: SessionContext, sql: str, plan: Plan) -> str:
    """With its views, and without comments."""
    statements = (*_catalog(ctx, sql, plan).views.values(), sql)
    return ";\n".join(Tokens(statement).text() for statement in statements)


def lift_rewrite(
    ctx: SessionContext, sql: str, plan: Plan, schema: pa.Schema, rewrite: str
) -> Plan:
    """`plan` and `schema` are those of the query `sql`. Raises `InvalidPlan`, with the reason."""
    try:
        text = QueryText(_only_query(rewrite))
        # No other table or file is within reach there, not even for an error to quote.
        meaning = _meaning(_catalog(ctx, sql, plan).mirror, text, plan)
        tables = {name: _own(table, plan, meaning) for name, table in meaning.plan.tables.items()}
        with engine_errors(Unsupported):
            lifted = with_stock_sides(ctx, meaning.plan, text.frame(ctx))[0]
    except (InputError, Unsupported) as error:
        known = f"; it may read {', '.join(sorted(plan.tables))}" * ("' not found" in str(error))
        raise InvalidPlan(without_paths(str(error)) + known) from None
    lifted = on_tables(lifted, tables)
    assert meaning.schema is not None
    if len(meaning.schema) != len(schema):
        raise InvalidPlan(f"it gives {len(meaning.schema)} columns, and the query {len(schema)}")
    columns = zip(plan.output, lifted.output, meaning.schema.types, schema.types, strict=True)
    output = ((name, _as_type(value, *types)) for (name, _), (_, value), *types in columns)
    return replace(lifted, output=tuple(output))


def _only_query(text: str) -> str:
    """SET statements are passed over: the search chooses the settings."""
    statements = split_statements(text.removeprefix("\ufeff"))
    queries = [each for each in statements if statement_words(each)[0] != "set"]
    if len(queries) != 1:
        raise InputError(f"a rewrite is one query, but this has {len(queries)} statements")
    return Tokens(queries[0]).text()


def _catalog(ctx: SessionContext, sql: str, plan: Plan) -> Catalog:
    for views in (as_defined, as_planned):
        with suppress(Unsupported):
            catalog = Catalog(ctx, views, Extras())
            catalog.frame(QueryText(sql).frame)
            return catalog
    catalog = Catalog(ctx, as_planned, Extras())
    for path in plan.table_paths:
        catalog.copy(path)
    return catalog


def _meaning(mirror: SessionContext, text: QueryText, plan: Plan) -> Meaning:
    try:
        frame = read_only_frame(mirror, text.sql)
    except InputError as error:
        # The place counts in the text without comments, which its writer has not seen.
        def quote(place: re.Match[str]) -> str:
            return f" near `{text.sql[max(int(place[1]) - 30, 0) : int(place[1]) + 20]}`"

        raise InputError(re.sub(r" at Line: 1, Column: (\d+)", quote, str(error))) from None
    try:
        if plan.kept_parts:
            return Meanings(mirror).of(text, frame)
        return lifted_whole(mirror, text, frame)
    except Unsupported as reason:
        hint = "; for a series, write unnest(generate_series(...)) in a SELECT list"
        raise Unsupported(f"{reason}{hint * ('table function' in str(reason))}") from None


def _own(table: Table, plan: Plan, rewrite: Meaning) -> Table:
    """The query's table that one of the rewrite's stands for."""
    alike = (part for part in plan.kept_parts if _innermost(part) == _innermost(table))
    own = next(alike, None) if table.query else plan.tables.get(table.name)
    if own is None:
        raise Unsupported(
            f"it has a part that cannot be lifted, and that the query lacks: {table.query}"
            if table.query
            else f"it reads {table.name}, and the query does not"
        )
    if missing := rewrite.plan.read_columns[table.name] - dict(own.schema).keys():
        raise Unsupported(f"it reads {min(missing)} of {own.name}, and the query does not")
    return own


def _innermost(part: Table) -> tuple[str, ...]:
    """A kept part's words, without the CTEs that happen to stand before it."""
    tokens = Tokens(part.query)
    opening = {end: start for start, end in tokens.closing.items()}
    start, end = 0, len(tokens.words)
    while tokens[start] == "with" and tokens[opening.get(end - 1, 0) - 1] == "from":
        start, end = opening[end - 1] + 1, end - 1
    return tokens.words[start:end]


def _as_type(value: Expr, own: pa.DataType, wanted: pa.DataType) -> Expr:
    """A sum of sums is wider than the query's sum, say. The gates check the values."""
    if own == wanted or not any(kind(own) and kind(wanted) for kind in _KINDS):
        return value
    null = lift_scalar(pa.scalar(None, wanted))
    return Cast(value, null.type) if isinstance(null, Cast) else value
