"""Compares a query and its rewrite on one small database, and shrinks one on which they differ."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from planopt.engine.session import builtin_functions
from planopt.errors import RunFailed, without_paths
from planopt.plan.functions import is_bound
from planopt.plan.plan import Plan
from planopt.plan.properties import properties
from planopt.verify.results import Expected
from planopt.verify.sandbox import Database, Sandbox

_FEW_ORDERS, _MORE_ORDERS, _MANY_ORDERS = 3, 30, 150
_TINY_ROWS, _SHOWN_ROWS = 5, 12


@dataclass(frozen=True)
class Counterexample:
    """Its `text` has only generated rows. With `fails`, the rewrite raises an error there."""

    text: str
    fails: bool


@dataclass(frozen=True)
class Outcome:
    """`expected` is None where the query itself fails, or has too many answers to try."""

    expected: pa.Table | None
    actual: pa.Table | None = None
    difference: str | None = None


class Pair:
    """A tie lets the query's answer depend on the order of its rows. Each of those is right."""

    def __init__(self, sandbox: Sandbox, query: Plan, rewrite: Plan) -> None:
        self._sandbox = sandbox
        self._query = query
        self._rewrite = rewrite
        self._varies = any(properties(node).varies for node in query.nodes)

    def on(self, database: Database, orders: int = _FEW_ORDERS) -> Outcome:
        sandbox = self._sandbox
        sandbox.load(database)
        try:
            expected = self._expected()
        except RunFailed:
            return Outcome(None)
        try:
            actual = sandbox.run(self._rewrite, is_rewrite=True)
        except RunFailed as error:
            return Outcome(expected.table, None, f"it fails: {without_paths(str(error))}")
        try:
            difference = not actual.equals(expected.table) and expected.difference(actual)
            if not (difference and self._varies):
                return Outcome(expected.table, actual, difference or None)
            return self._in_other_orders(
                database, orders, Outcome(expected.table, actual, difference)
            )
        except RunFailed:
            return Outcome(None)

    def counterexample(self, database: Database, remark: str) -> Counterexample | None:
        """For a database on which they seem to differ. None if a tie explains that."""
        if not self.on(database, _MORE_ORDERS).difference:  # Shrinking costs far more.
            return None
        database = shrunk(database, lambda smaller: bool(self.on(smaller).difference))
        outcome = self.on(database, _MANY_ORDERS)
        if not outcome.difference:
            return None
        lines = [f"{outcome.difference}. The smallest counterexample{remark}:"]
        lines += (_shown(name, self._sandbox.table(name, rows)) for name, rows in database.items())
        called = self._query.functions | self._rewrite.functions
        # What a function of the user's returns may be their data.
        if all(name in builtin_functions() or is_bound(name) for name in called):
            results = {"The query gives": outcome.expected, "This gives": outcome.actual}
            lines += (_shown(said, rows) for said, rows in results.items() if rows is not None)
        elif outcome.actual is None:
            lines[0] = f"it fails. The smallest counterexample{remark}:"
        return Counterexample("\n".join(lines), outcome.actual is None)

    def _expected(self) -> Expected:
        return Expected(self._sandbox.run(self._query), self._query, self._sandbox.run)

    def _in_other_orders(self, database: Database, orders: int, first: Outcome) -> Outcome:
        assert first.expected is not None and first.actual is not None
        counts, steady = {len(first.expected)}, True
        for reordered in islice(_reordered(database), orders):
            self._sandbox.load(reordered)
            other = self._expected()
            if not other.difference(first.actual):
                return Outcome(other.table, first.actual)
            counts.add(len(other.table))
            steady = steady and not other.difference(first.expected)
        tiny = sum(map(len, database.values())) <= _TINY_ROWS
        return first if steady or tiny or len(first.actual) not in counts else Outcome(None)


def shrunk(database: Database, holds: Callable[[Database], bool]) -> Database:
    """With rows taken out for as long as that still `holds`."""
    size = max(map(len, database.values()), default=0)
    while size:
        before = database
        for name in before:
            for start in reversed(range(0, len(database[name]), size)):
                rows = database[name]
                smaller = database | {name: rows[:start] + rows[start + size :]}
                if holds(smaller):
                    database = smaller
        size = size // 2 or int(database is not before)
    return database


def _reordered(database: Database) -> Iterator[Database]:
    yield {name: rows[::-1] for name, rows in database.items()}
    rng = random.Random(0)
    while True:
        yield {name: rng.sample(rows, len(rows)) for name, rows in database.items()}


def _shown(title: str, rows: pa.Table) -> str:
    shown = zip(*(column[:_SHOWN_ROWS] for column in rows.columns), strict=True)
    listed = [f"({', '.join(map(_cell, row))})" for row in shown]
    listed += [f"and {len(rows) - _SHOWN_ROWS} more"] * (len(rows) > _SHOWN_ROWS)
    return f"{title} ({', '.join(rows.column_names)}): {', '.join(listed) or 'no rows'}"


def _cell(value: pa.Scalar) -> str:
    if not value.is_valid:
        return "NULL"
    if isinstance(value, pa.ListScalar):
        return f"[{', '.join(map(_cell, value.values))}]"
    if isinstance(value, pa.StructScalar):
        return f"{{{', '.join(f'{name}: {_cell(item)}' for name, item in value.items())}}}"
    if pa.types.is_temporal(value.type) and not pa.types.is_interval(value.type):
        return repr(value.cast(pa.string()).as_py())  # Python's own types hold less.
    plain = value.as_py()
    return repr(plain) if isinstance(plain, str | bytes) else str(plain)
