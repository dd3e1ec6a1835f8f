"""Calls such as `random()`: where a plan computes them, and how such a plan can be compared."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

from planopt.errors import Unsupported
from planopt.plan import expr as ex
from planopt.plan.expr import Call, Cast, Column, Expr, Measure, Op, SortKey
from planopt.plan.functions import BY_CHANCE, ORDER_DEPENDENT, Varies, function
from planopt.plan.nodes import Aggregate, Node, Project, Sort, Unnest, Volatile, Window
from planopt.plan.plan import Namer, Plan


@dataclass(frozen=True, eq=False)
class _Site(Call):
    """Equal expressions are one object, but two calls of `random()` must stay two."""

    number: int


class Hoister:
    """Moves each into a `Volatile` node, so that no later step repeats or moves the call.

    `varying` are the user's functions that count as such.
    """

    def __init__(self, varying: Collection[str], name: Namer) -> None:
        self._varying = {*varying, *BY_CHANCE}
        self._name = name
        self._numbers = count()

    def call(self, name: str, args: tuple[Expr, ...]) -> Call:
        """Every lifted call is made here, before anything can take two for one."""
        return _Site(name, args, next(self._numbers)) if name in self._varying else Call(name, args)

    def over(self, node: Node, exprs: Iterable[Expr]) -> tuple[Node, tuple[Expr, ...]]:
        """For expressions over the columns of `node`."""
        names: dict[Expr, str] = {}
        exprs = tuple(self._hoisted(expr, names) for expr in exprs)
        return _computing(node, names) if names else node, exprs

    def out_of(self, node: Node) -> Node:
        if not any(map(_sites, node.exprs)):
            return node
        if not isinstance(node, Aggregate | Window | Sort | Unnest):
            raise Unsupported("it joins by a value that changes from call to call")
        names: dict[Expr, str] = {}
        changed = node.map(lambda expr: self._hoisted(expr, names))
        return changed.with_inputs((_computing(node.input, names),))

    def _hoisted(self, expr: Expr, names: dict[Expr, str]) -> Expr:
        def column(part: Expr) -> Expr | None:
            if not (calls := _sites(part)):
                return part
            # Its guard spares a call with arguments the rows on which it could fail.
            guards = isinstance(part, Op) and part.op in ("CASE", "AND", "OR")
            if part is not calls[0] and not (guards and any(call.args for call in calls)):
                return None
            if part not in names:
                names[part] = self._name(calls[0].name if calls[0].name in BY_CHANCE else "call")
            return Column(names[part])

        return expr.transform(column)


def _sites(expr: Expr) -> list[_Site]:
    return [part for part in expr.walk() if isinstance(part, _Site)]


def _computing(node: Node, names: Mapping[Expr, str]) -> Volatile:
    for value in names:
        calls = [*map(_unnumbered, _sites(value))]
        if len({*calls}) < len(calls):
            raise Unsupported("one expression makes a call twice whose value changes each time")
    return Volatile(node, tuple((name, _unnumbered(value)) for value, name in names.items()))


def _unnumbered(expr: Expr) -> Expr:
    return expr.transform(
        lambda e: Call(e.name, tuple(map(_unnumbered, e.args))) if isinstance(e, _Site) else None
    )


def has_unordered_aggregate(plan: Plan) -> bool:
    return unordered_aggregates(plan) > 0


def unordered_aggregates(plan: Plan) -> int:
    aggregates = (node for node in plan.nodes if isinstance(node, Aggregate))
    return sum(_is_unordered(call) for node in aggregates for _, call in node.measures)


def is_steady(plan: Plan) -> bool:
    """Whether it is worth comparing the rows of two runs."""
    volatile = any(isinstance(node, Volatile) for node in plan.nodes)
    varying_part = any(part.varies for part in plan.kept_parts)
    return not (volatile or varying_part or has_unordered_aggregate(plan))


def steadied(plan: Plan, aggregates: bool = True) -> Plan:
    """One of the plan's possible meanings, in which chance and the order of rows play no part."""

    def steady(_: Node, node: Node) -> Node:
        if isinstance(node, Volatile):
            return Project(node.input, tuple((n, v.transform(_fixed)) for n, v in node.values))
        if isinstance(node, Aggregate) and aggregates:
            return replace(node, measures=tuple((n, _ordered(m)) for n, m in node.measures))
        return node

    return plan.rebuild(steady)


def _fixed(part: Expr) -> Expr | None:
    """A user's function is not called. Where it stands, a cast says its type."""
    if not isinstance(part, Call):
        return None
    if part.name in BY_CHANCE:
        return Cast(ex.string("0"), function(part.name).result or "")
    return ex.NULL if function(part.name).varies is Varies.UNKNOWN else None


def _is_unordered(call: Measure) -> bool:
    return call.name in ORDER_DEPENDENT and not call.order


def _ordered(call: Measure) -> Measure:
    return replace(call, order=(SortKey(call.args[0]),)) if _is_unordered(call) else call
