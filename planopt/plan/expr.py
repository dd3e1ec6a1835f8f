"""Scalar expressions, sort keys, and aggregate or window calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from planopt.plan.term import Term

if TYPE_CHECKING:
    from planopt.plan.nodes import Node

NULL_SAFE_EQUALS = "IS NOT DISTINCT FROM"
COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", NULL_SAFE_EQUALS})
MATCHES = frozenset({"LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE"})
MEMBERSHIPS = frozenset({"IN", "NOT IN"})
NULL_TESTS = frozenset({"IS NULL", "IS NOT NULL"})
PREDICATES = COMPARISONS | MATCHES | MEMBERSHIPS | NULL_TESTS | {"AND", "OR", "NOT"}
_NEGATIONS = {"IN": "NOT IN", "IS NULL": "IS NOT NULL", "LIKE": "NOT LIKE", "ILIKE": "NOT ILIKE"}


class Expr(Term):
    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return self

    @cached_property
    def columns(self) -> frozenset[str]:
        return columns_of(self.operands)

    @cached_property
    def subqueries(self) -> tuple[Subquery, ...]:
        return tuple(found for operand in self.operands for found in operand.subqueries)

    @cached_property
    def size(self) -> int:
        return 1 + sum(operand.size for operand in self.operands)

    def walk(self) -> Iterator[Expr]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def transform(self, change: Callable[[Expr], Expr | None]) -> Expr:
        """Replace the outermost parts for which `change` returns an expression."""
        changed = change(self)
        if changed is not None:
            return changed
        operands = tuple([operand.transform(change) for operand in self.operands])
        return self if operands == self.operands else self.with_operands(operands)

    def substitute(self, values: Mapping[str, Expr]) -> Expr:
        if not any(name in values for name in self.columns):
            return self
        return self.transform(lambda e: values.get(e.name) if isinstance(e, Column) else None)


@dataclass(frozen=True, eq=False)
class Column(Expr):
    name: str

    @cached_property
    def columns(self) -> frozenset[str]:
        return frozenset({self.name})


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """NULL, a boolean, a number or a quoted string, as SQL. Other types are casts of these."""

    sql: str


@dataclass(frozen=True, eq=False)
class Op(Expr):
    """An operator. AND and OR take any number of operands; CASE takes when, then, ..., else."""

    op: str
    args: tuple[Expr, ...]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.args

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        if self.op in ("AND", "OR"):  # Stay in the form that the parser would give.
            return all_of(operands) if self.op == "AND" else any_of(operands)
        return negated(operands[0]) if self.op == "NOT" else Op(self.op, operands)


@dataclass(frozen=True, eq=False)
class Call(Expr):
    name: str
    args: tuple[Expr, ...]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.args

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return replace(self, args=operands)


@dataclass(frozen=True, eq=False)
class Cast(Expr):
    """`type` is an Arrow type as DataFusion prints it."""

    value: Expr
    type: str
    null_on_error: bool = False

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.value,)

    def with_operands(self, operands: tuple[Expr, ...]) -> Expr:
        return replace(self, value=operands[0])


@dataclass(frozen=True, eq=False)
class Subquery(Expr):
    """`value` over the only row of `node`; NULL if it has none."""

    node: Node
    value: Expr

    @cached_property
    def subqueries(self) -> tuple[Subquery, ...]:
        return (self,)


@dataclass(frozen=True, eq=False)
class SortKey(Term):
    value: Expr
    descending: bool = False
    nulls_first: bool = False

    def map(self, change: Callable[[Expr], Expr]) -> SortKey:
        return replace(self, value=change(self.value))


@dataclass(frozen=True, eq=False)
class Over(Term):
    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    frame: str


@dataclass(frozen=True, eq=False)
class Measure(Term):
    """An aggregate call, or with `over` a window call. `count(*)` has no arguments."""

    name: str
    args: tuple[Expr, ...] = ()
    distinct: bool = False
    where: tuple[Expr, ...] = ()
    order: tuple[SortKey, ...] = ()
    ignore_nulls: bool = False
    over: Over | None = None

    @cached_property
    def exprs(self) -> tuple[Expr, ...]:
        found = (*self.args, *self.where, *(key.value for key in self.order))
        if self.over:
            found += (*self.over.partition, *(key.value for key in self.over.order))
        return found

    def map(self, change: Callable[[Expr], Expr]) -> Measure:
        over = self.over and Over(
            tuple(map(change, self.over.partition)),
            tuple(key.map(change) for key in self.over.order),
            self.over.frame,
        )
        return replace(
            self,
            args=tuple(map(change, self.args)),
            where=tuple(map(change, self.where)),
            order=tuple(key.map(change) for key in self.order),
            over=over,
        )


NULL = Literal("NULL")
TRUE = Literal("true")
FALSE = Literal("false")
COUNT_ROWS = Measure("count")


def string(text: str) -> Literal:
    return Literal("'" + text.replace("'", "''") + "'")


def number(value: int) -> Literal:
    return Literal(str(value))


def binary(left: Expr, op: str, right: Expr) -> Op:
    return Op(op, (left, right))


def columns_of(exprs: Iterable[Expr]) -> frozenset[str]:
    return frozenset().union(*[expr.columns for expr in exprs])


def parts(op: str, exprs: Iterable[Expr]) -> tuple[Expr, ...]:
    """The distinct operands of a nest of ANDs or of ORs."""
    found: list[Expr] = []
    for expr in exprs:
        found += parts(op, expr.args) if isinstance(expr, Op) and expr.op == op else [expr]
    return tuple(dict.fromkeys(found))


def conjuncts(*exprs: Expr) -> tuple[Expr, ...]:
    return tuple(part for part in parts("AND", exprs) if part != TRUE)


def all_of(exprs: Iterable[Expr]) -> Expr:
    found = conjuncts(*exprs)
    return Op("AND", found) if len(found) > 1 else found[0] if found else TRUE


def any_of(exprs: Iterable[Expr]) -> Expr:
    found = parts("OR", exprs)
    if TRUE in found:
        return TRUE
    return Op("OR", found) if len(found) > 1 else found[0] if found else FALSE


def negated(expr: Expr) -> Expr:
    if isinstance(expr, Op) and expr.op in _NEGATIONS:
        return Op(_NEGATIONS[expr.op], expr.args)
    return Op("NOT", (expr,))


def without_casts(expr: Expr) -> Expr:
    return expr.transform(lambda e: without_casts(e.value) if isinstance(e, Cast) else None)
