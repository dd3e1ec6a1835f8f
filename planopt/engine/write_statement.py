"""A statement that writes the rows of a SELECT: CREATE TABLE AS, INSERT or COPY."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa
from datafusion import DataFrame, SessionContext, SQLOptions

from planopt.engine.files import TablePath, table_sql
from planopt.engine.program import register_batches
from planopt.engine.session import PARTITIONS, create_schemas, fork, private_context
from planopt.engine.sql_text import LEADING_COMMENTS, split_statements
from planopt.engine.sql_tokens import QUERY_WORDS, Tokens

_WRITES = re.compile(rf"{LEADING_COMMENTS}(?:create|insert|copy)\b", re.DOTALL | re.IGNORECASE)
_ROWS = "planopt_rows"


@dataclass(frozen=True)
class Write:
    """`on_rows` is the statement with a table in place of its `select`. `target` is the table
    that it fills. One that `keeps_existing` runs no SELECT if that table is there."""

    kind: str
    select: str
    on_rows: str
    target: TablePath = ()
    keeps_existing: bool = False


@lru_cache(maxsize=1024)
def write_in(sql: str) -> Write | None:
    if not _WRITES.match(sql):
        return None
    tokens = Tokens(sql)
    outer, kind = list(tokens.level()), tokens[0]
    start = next((index for index in outer if _starts_query(tokens, index)), None)
    if (
        start is None
        or (kind == "insert" and "values" in tokens.words[:start])
        or len(split_statements(sql)) > 1
    ):
        return None
    head = tokens.words[:start]
    if kind == "create" and not (
        "table" in head[:4] and "external" not in head[:4] and head[-1] == "as"
    ):
        return None
    span = (start + 1, tokens.after(start) - 1) if kind == "copy" else (start, len(tokens.words))
    return Write(
        kind,
        tokens.text(span),
        tokens.text(replaced={span: f"SELECT * FROM {_ROWS}"}),
        _target(head),
        kind == "create" and "replace" not in head[:3],
    )


class BoundWrite:
    """With the table to insert into that `ctx` has now, as a frame keeps it."""

    def __init__(self, ctx: SessionContext, write: Write, options: SQLOptions | None) -> None:
        self._write = write
        self._options = options
        self._ctx = fork(ctx, {})
        self._target = (
            ctx.table_provider(table_sql(write.target)) if write.kind == "insert" else None
        )

    def of_rows(self, rows: pa.Table, partitions: int) -> Callable[[], DataFrame]:
        """Plans the statement. The result does what `SessionContext.sql` would do for it."""
        names = private_context(self._ctx, {})
        if self._target is not None:
            create_schemas(names, self._write.target)
            names.register_table(table_sql(self._write.target), self._target)
            rows = rows.rename_columns([f"column{n}" for n in range(rows.num_columns)])
        register_batches(names, _ROWS, rows.to_batches(), rows.schema, partitions)
        # Without EXPLAIN, the private context would be the one to get a new table.
        [plan] = names.sql(f"EXPLAIN {self._write.on_rows}", self._options).logical_plan().inputs()
        return lambda: fork(self._ctx, {PARTITIONS: partitions}).execute_logical_plan(plan)


def _starts_query(tokens: Tokens, index: int) -> bool:
    while tokens[index] == "(":
        index += 1
    return tokens[index] in QUERY_WORDS


def _target(head: tuple[str, ...]) -> TablePath:
    words = list(
        head[: head.index("(")] if "(" in head else head[: -1 if head[-1] == "as" else None]
    )
    path = [words.pop()]
    while words and words.pop() == ".":
        path.insert(0, words.pop())
    return tuple(name.removeprefix('"') for name in path)
