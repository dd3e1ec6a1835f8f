"""The parts of a query that can be kept as they are, so that the rest can be tuned.

A part is a view, a CTE, a subquery or a table function that DataFusion can run by itself. The rest
of the query reads it as a table.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from datafusion import DataFrame, SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.catalog import Extras
from planopt.engine.files import TablePath, table_sql
from planopt.engine.query_text import QueryText
from planopt.engine.session import (
    READ_ONLY,
    TIME_ZONE,
    engine_errors,
    own_functions,
    session_options,
)
from planopt.engine.sql_tokens import QUERY_WORDS, Span, Tokens
from planopt.errors import Unsupported
from planopt.plan.functions import BY_CHANCE, CLOCK, ORDER_DEPENDENT
from planopt.plan.nodes import Table
from planopt.plan.printer import quoted

_MOST_TRIED = 60


@dataclass(frozen=True)
class _Part:
    """`select` is the part as a query of its own: text and spans. `reader` replaces `span`."""

    span: Span
    select: tuple[str | Span, ...]
    reader: str = "SELECT * FROM {}"


def with_kept_parts(
    ctx: SessionContext,
    text: QueryText,
    views: Iterable[TablePath],
    lifts: Callable[[QueryText, Extras], bool],
) -> tuple[QueryText, Extras]:
    """Keeps the innermost parts for which `lifts` is false. `views` come after those they read."""
    frames: dict[TablePath, DataFrame] = {}
    kept: dict[TablePath, Table] = {}
    extras, tokens, replaced = Extras(frames, kept), Tokens(text.sql), dict[Span, str]()
    clock = tokens.clock_calls()

    def keep(path: TablePath, sql: str, rest: str) -> bool:
        frame = _runnable(ctx, replace(text, sql=sql))
        if frame is None or lifts(replace(text, sql=rest), extras):
            return False
        query = replace(text, sql=sql).with_calls().sql
        frames[path], kept[path] = frame, Table(path, (), query=query, varies=_varies(ctx, frame))
        return True

    for view in views:
        keep(view, *[f"SELECT * FROM {table_sql(view)}"] * 2)
    for part in list(_parts(tokens))[:_MOST_TRIED]:
        name = f"kept_part_{len(kept) + 1}"
        sql, rest = (
            " ".join(e if isinstance(e, str) else tokens.text(e, changes) for e in part.select)
            for changes in (clock, replaced)
        )
        if not ctx.table_exist(name) and name not in tokens.words and keep((name,), sql, rest):
            replaced[part.span] = part.reader.format(quoted(name))
    return replace(text, sql=tokens.text(replaced=replaced)), extras


def kept_frame(ctx: SessionContext, query: str, bindings: Bindings) -> DataFrame:
    return ctx.sql(bindings.text(query, session_options(ctx).get(TIME_ZONE)), READ_ONLY)


def frame_of(ctx: SessionContext, table: Table, instant: int | None = None) -> DataFrame:
    if not table.query:
        return ctx.table(table_sql(table.path))
    return kept_frame(ctx, table.query, Bindings(instant) if instant else Bindings())


def _runnable(ctx: SessionContext, text: QueryText) -> DataFrame | None:
    """None for a correlated subquery, and where a run could not set the clock or the names."""
    query = text.with_calls().sql
    try:
        with engine_errors(Unsupported):
            frame, later = (kept_frame(ctx, query, Bindings(n, text.bound)) for n in (0, 1))
            names = frame.schema().names
            same = later.schema().names == names == text.frame(ctx).schema().names
            reads_clock = _calls(frame) & CLOCK.keys()
            return frame if same and len({*names}) == len(names) and not reads_clock else None
    except Unsupported:
        return None


def _varies(ctx: SessionContext, frame: DataFrame) -> bool:
    own = (name for _, name in own_functions(ctx))
    return not _calls(frame).isdisjoint({*BY_CHANCE, *ORDER_DEPENDENT, *own})


def _calls(frame: DataFrame) -> set[str]:
    return set(re.findall(r"(\w+)\(", frame.logical_plan().display_indent()))


def _parts(tokens: Tokens) -> Iterator[_Part]:
    """The inner ones first."""
    ctes = dict(_ctes(tokens))
    for start, end in tokens.closing.items():
        inside = start + 1, end
        if start in ctes:
            name = ctes[start][1]
            select = ((ctes[start][0], end + 1), "SELECT * FROM", (name, name + 1))
            yield _Part(inside, _in_scope(tokens, ctes, ctes[start][0], select))
        elif tokens[start + 1] in (*QUERY_WORDS, "values"):
            yield _Part(inside, _in_scope(tokens, ctes, start, (inside,)))
        elif tokens[start - 2] in ("from", "join", ",") and tokens[start - 1].isidentifier():
            call = start - 1, end + 1
            yield _Part(call, _in_scope(tokens, ctes, start, ("SELECT * FROM", call)), "{}")


def _ctes(tokens: Tokens) -> Iterator[tuple[int, tuple[int, int]]]:
    """For the opening bracket of each: its WITH, and its name."""
    for first in (index for index, word in enumerate(tokens.words) if word == "with"):
        name = first + 1 + (tokens[first + 1] == "recursive")
        while True:
            as_ = tokens.after(name + 1) if tokens[name + 1] == "(" else name + 1
            if (tokens[as_], tokens[as_ + 1]) != ("as", "("):
                break
            yield as_ + 1, (first, name)
            name = tokens.after(as_ + 1) + 1
            if tokens[name - 1] != ",":
                break


def _in_scope(
    tokens: Tokens, ctes: dict[int, tuple[int, int]], at: int, select: tuple[str | Span, ...]
) -> tuple[str | Span, ...]:
    """With the CTEs that are visible at that token, so that no name comes to mean a table."""
    ends = {
        first: tokens.after(body) for body, (first, _) in ctes.items() if tokens.after(body) <= at
    }
    for first, end in sorted(ends.items(), reverse=True):
        if all(at <= close for opened, close in tokens.closing.items() if opened < first < close):
            select = ((first, end), "SELECT * FROM (", *select, ")")
    return select
