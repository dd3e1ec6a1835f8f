"""The operators of a plan. Columns go by name, and pass through a node unless it says otherwise."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from planopt.errors import InvalidPlan
from planopt.plan.expr import (
    NULL_SAFE_EQUALS,
    Column,
    Expr,
    Measure,
    Op,
    SortKey,
    columns_of,
    conjuncts,
)
from planopt.plan.term import Term
from planopt.plan.types import Types, measure_type, type_of

ExprChange = Callable[[Expr], Expr]

# Left is the build side. `not_in` is a left anti join with the NULL rules of SQL's NOT IN.
# The inputs whose columns a join fills with NULLs.
PADDED_SIDES = {"left": (1,), "right": (0,), "full": (0, 1)}
SWAPPED_JOIN = {
    "inner": "inner",
    "full": "full",
    "left": "right",
    "right": "left",
    "left_semi": "right_semi",
    "right_semi": "left_semi",
    "left_anti": "right_anti",
    "right_anti": "left_anti",
}
JOIN_TYPES = (*SWAPPED_JOIN, "not_in")


@dataclass(frozen=True, eq=False)
class Table(Term):
    """With a `query`, it is a part of the user's SQL that is kept as it is, and runs first.

    Such a part `varies` if two runs of it may give other rows.
    """

    path: tuple[str, ...]
    schema: tuple[tuple[str, str], ...]
    not_null: frozenset[str] = frozenset()
    query: str = ""
    varies: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)


class Node(Term):
    @property
    def inputs(self) -> tuple[Node, ...]:
        return ()

    @property
    def exprs(self) -> tuple[Expr, ...]:
        """Every expression that the node evaluates."""
        return ()

    @cached_property
    def columns(self) -> Types:
        return self.visible

    @cached_property
    def visible(self) -> Types:
        """The columns that the node's expressions may use."""
        return _merged(*(node.columns for node in self.inputs))

    @cached_property
    def children(self) -> tuple[Node, ...]:
        """The inputs, and the nodes behind scalar subqueries."""
        return (*self.inputs, *(sub.node for expr in self.exprs for sub in expr.subqueries))

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        return self

    def map(self, change: ExprChange) -> Node:
        """Apply `change` to each expression."""
        return self

    def reads(self, needed: frozenset[str]) -> tuple[frozenset[str], ...]:
        """For each input, the columns that producing `needed` takes from it."""
        used = needed | columns_of(self.exprs)
        return tuple(frozenset(n for n in used if n in node.columns) for node in self.inputs)


@dataclass(frozen=True, eq=False)
class Unary(Node):
    input: Node

    @property
    def inputs(self) -> tuple[Node, ...]:
        return (self.input,)

    @cached_property
    def visible(self) -> Types:
        return self.input.columns

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        return replace(self, input=inputs[0])


@dataclass(frozen=True, eq=False)
class Scan(Node):
    """Gives each column of the table, with `suffix` added to its name."""

    table: Table
    suffix: str = ""
    where: tuple[Expr, ...] = ()
    pushdown: bool = False

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.where

    @cached_property
    def visible(self) -> Types:
        return {name + self.suffix: type_ for name, type_ in self.table.schema}

    def map(self, change: ExprChange) -> Node:
        return replace(self, where=tuple(map(change, self.where)))

    def stored_name(self, column: str) -> str:
        return column.removesuffix(self.suffix)

    def with_suffix(self, suffix: str) -> Scan:
        names = {n: Column(self.stored_name(n) + suffix) for n in columns_of(self.where)}
        return replace(self, suffix=suffix, where=tuple(e.substitute(names) for e in self.where))


@dataclass(frozen=True, eq=False)
class OneRow(Node):
    """One row without columns: the source of a SELECT that has no FROM."""


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    where: tuple[Expr, ...]

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.where

    def map(self, change: ExprChange) -> Node:
        return replace(self, where=tuple(map(change, self.where)))


@dataclass(frozen=True, eq=False)
class Computing(Unary):
    """Adds a column for each of its `values`."""

    values: tuple[tuple[str, Expr], ...]

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.values)

    @cached_property
    def columns(self) -> Types:
        return _merged(self.visible, self._added())

    def map(self, change: ExprChange) -> Node:
        return replace(self, values=tuple((name, change(value)) for name, value in self.values))

    def _added(self) -> Types:
        return {name: type_of(value, self.visible) for name, value in self.values}


@dataclass(frozen=True, eq=False)
class Project(Computing):
    """With `only`, the input's columns do not pass through."""

    only: bool = False

    @cached_property
    def columns(self) -> Types:
        return self._added() if self.only else _merged(self.visible, self._added())

    def reads(self, needed: frozenset[str]) -> tuple[frozenset[str], ...]:
        values = dict(self.values)
        return (columns_of(values.get(name) or Column(name) for name in needed),)


@dataclass(frozen=True, eq=False)
class Volatile(Computing):
    """Values that differ from call to call, so are computed here and once for each row."""


@dataclass(frozen=True, eq=False)
class Unnest(Computing):
    """Repeats a row for each element of the longest of the lists `values`, and pads the others."""

    def _added(self) -> Types:
        return dict.fromkeys(dict(self.values))


@dataclass(frozen=True, eq=False)
class Join(Node):
    """With `fence`, the key filters of the joins above do not reach the scans below.

    With `one_key`, only the first condition is hashed.
    """

    type: str
    build: Node
    probe: Node
    on: tuple[Expr, ...]
    fence: bool = False
    one_key: bool = False

    @property
    def inputs(self) -> tuple[Node, ...]:
        return (self.build, self.probe)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.on

    @cached_property
    def columns(self) -> Types:
        if self.type in ("left_semi", "left_anti", "not_in"):
            return self.build.columns
        return self.probe.columns if self.type in ("right_semi", "right_anti") else self.visible

    @cached_property
    def keys(self) -> dict[Expr, tuple[Expr, Expr]]:
        """The conditions that a hash table can answer, each as (build key, probe key)."""
        sides = {e: equated(e, self.build, self.probe, ("=", NULL_SAFE_EQUALS)) for e in self.on}
        return {condition: pair for condition, pair in sides.items() if pair}

    @property
    def hashed(self) -> dict[Expr, tuple[Expr, Expr]]:
        """The keys that a hash table does answer."""
        return {c: pair for c, pair in self.keys.items() if not self.one_key or c is self.on[0]}

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        return replace(self, build=inputs[0], probe=inputs[1])

    def map(self, change: ExprChange) -> Node:
        return replace(self, on=tuple(map(change, self.on)))

    def swapped(self) -> Join:
        return Join(SWAPPED_JOIN[self.type], self.probe, self.build, self.on)

    def mirrored(self) -> Join:
        """Swapped, with each key's sides swapped too, as DataFusion would write it."""
        on = (
            Op(c.op, c.args[::-1]) if isinstance(c, Op) and c in self.keys else c for c in self.on
        )
        return replace(self.swapped(), on=tuple(on))


@dataclass(frozen=True, eq=False)
class Aggregate(Unary):
    """Gives the `by` columns and the measures. `sets` are grouping sets over `by`."""

    by: tuple[str, ...]
    measures: tuple[tuple[str, Measure], ...] = ()
    sets: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def exprs(self) -> tuple[Expr, ...]:
        return (*map(Column, self.by), *(e for _, measure in self.measures for e in measure.exprs))

    @cached_property
    def columns(self) -> Types:
        keys = {name: self.visible.get(name) for name in self.by}
        return _merged(keys, {name: measure_type(m, self.visible) for name, m in self.measures})

    def map(self, change: ExprChange) -> Node:
        return replace(self, measures=tuple((n, m.map(change)) for n, m in self.measures))

    def reads(self, needed: frozenset[str]) -> tuple[frozenset[str], ...]:
        used = (e for name, measure in self.measures if name in needed for e in measure.exprs)
        return (columns_of(used).union(self.by),)


@dataclass(frozen=True, eq=False)
class Window(Unary):
    measures: tuple[tuple[str, Measure], ...]

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return tuple(expr for _, measure in self.measures for expr in measure.exprs)

    @cached_property
    def columns(self) -> Types:
        return _merged(self.visible, {n: measure_type(m, self.visible) for n, m in self.measures})

    def map(self, change: ExprChange) -> Node:
        return replace(self, measures=tuple((n, m.map(change)) for n, m in self.measures))

    @property
    def partition(self) -> frozenset[Expr]:
        """The expressions that every call partitions by."""
        each = [frozenset(m.over.partition) for _, m in self.measures if m.over]
        return frozenset.intersection(*each)


@dataclass(frozen=True, eq=False)
class Sort(Unary):
    """ORDER BY, LIMIT and OFFSET. Below the root, the order only decides which rows stay."""

    by: tuple[SortKey, ...]
    fetch: int | None = None
    skip: int = 0

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return tuple(key.value for key in self.by)

    def map(self, change: ExprChange) -> Node:
        return replace(self, by=tuple(key.map(change) for key in self.by))


@dataclass(frozen=True, eq=False)
class Union(Node):
    """UNION ALL. Each column lists its value for each branch."""

    branches: tuple[Node, ...]
    values: tuple[tuple[str, tuple[Expr, ...]], ...]

    @property
    def inputs(self) -> tuple[Node, ...]:
        return self.branches

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return tuple(value for _, each in self.values for value in each)

    @cached_property
    def columns(self) -> Types:
        columns = {}
        for name, each in self.values:
            found = {type_of(v, b.columns) for v, b in zip(each, self.branches, strict=True)}
            columns[name] = found.pop() if len(found) == 1 else None
        return columns

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        return replace(self, branches=inputs)

    def map(self, change: ExprChange) -> Node:
        return replace(self, values=tuple((n, tuple(map(change, v))) for n, v in self.values))

    def reads(self, needed: frozenset[str]) -> tuple[frozenset[str], ...]:
        used = [each for name, each in self.values if name in needed]
        return tuple(columns_of(each[i] for each in used) for i in range(len(self.branches)))

    def branch_values(self, index: int) -> dict[str, Expr]:
        return {name: each[index] for name, each in self.values}


@dataclass(frozen=True, eq=False)
class Shared(Unary):
    """Runs once, as a stage whose rows the rest of the plan reads from memory."""


def equated(
    condition: Expr, first: Node, second: Node, ops: tuple[str, ...] = ("=",)
) -> tuple[Expr, Expr] | None:
    """The two sides of a comparison between `first` and `second`, in that order."""
    if isinstance(condition, Op) and condition.op in ops:
        for a, b in (condition.args, condition.args[::-1]):
            if a.columns and b.columns and provides(first, a) and provides(second, b):
                return a, b
    return None


def provides(node: Node, expr: Expr) -> bool:
    return all(name in node.columns for name in expr.columns)


def filtered(node: Node, conditions: Iterable[Expr]) -> Node:
    where = conjuncts(*conditions)
    if not where:
        return node
    if isinstance(node, Scan | Filter):
        return replace(node, where=conjuncts(*node.where, *where))
    return Filter(node, where)


def projected(node: Node, values: dict[str, Expr]) -> Node:
    added = tuple((name, value) for name, value in values.items() if value != Column(name))
    return Project(node, added) if added else node


def selected(node: Node, values: dict[str, Expr]) -> Project:
    return Project(node, tuple(values.items()), only=True)


def _merged(*groups: Types) -> Types:
    merged: dict[str, str | None] = {}
    for group in groups:
        if clash := merged.keys() & group.keys():
            raise InvalidPlan(
                f"two columns are called {min(clash)!r}: choose another name, give one scan"
                " a 'suffix', or rename with a 'select' node"
            )
        merged.update(group)
    return merged
