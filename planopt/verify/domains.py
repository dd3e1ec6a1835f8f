"""Groups the stored columns that plans compare with each other, with the constants they meet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import networkx as nx

from planopt.plan import expr as ex
from planopt.plan.expr import Call, Cast, Expr, Literal, Op
from planopt.plan.literals import is_test
from planopt.plan.nodes import Window
from planopt.plan.plan import Plan
from planopt.verify.lineage import Lineage, Stored

_FRAME_BOUND = re.compile(r"(?:INTERVAL '([^']+)'|(\d[\d.]*)) (?:PRECEDING|FOLLOWING)")
_SERIES = ("generate_series", "range")


@dataclass(eq=False)
class Domain:
    """Its columns draw from the same few values, or they would never match.

    A `ranged` one has bounds of ranges, whose length a plan's work may grow with.
    """

    columns: list[Stored] = field(default_factory=list)
    constants: dict[Expr, None] = field(default_factory=dict)
    ranged: bool = False


def domains_of(plans: Sequence[Plan], columns: Sequence[Stored]) -> dict[Stored, Domain]:
    links, ranged = nx.utils.UnionFind(columns), set[Stored]()
    constants: list[tuple[set[Stored], Expr]] = []
    for plan in plans:
        lineage = Lineage(plan)
        for expr in dict.fromkeys(plan.all_exprs()):
            stored = lineage.of([expr])
            constants += ((stored, each) for each in expr.operands if stored and _is_constant(each))
            if (is_test(expr) or _is_difference(expr)) and not lineage.tallies_rows(expr):
                links.union(*stored)
                if len(stored) > 1 and getattr(expr, "op", "=") not in ("=", ex.NULL_SAFE_EQUALS):
                    ranged |= stored
            elif isinstance(expr, Call) and expr.name in _SERIES:
                ranged |= stored
        constants += ((lineage.of(keys), bound) for keys, bound in _frame_bounds(plan))
    by_root: dict[Stored, Domain] = {}
    domains = {column: by_root.setdefault(links[column], Domain()) for column in columns}
    for column, domain in domains.items():
        domain.columns.append(column)
        domain.ranged |= column in ranged
    for stored, constant in constants:
        for column in stored & domains.keys():
            domains[column].constants[constant] = None
    return domains


def _is_constant(expr: Expr) -> bool:
    return not expr.columns and not expr.subqueries and ex.without_casts(expr) is not ex.NULL


def _is_difference(expr: Expr) -> bool:
    return isinstance(expr, Op) and expr.op == "-"


def _frame_bounds(plan: Plan) -> Iterator[tuple[list[Expr], Expr]]:
    calls = (call for node in plan.nodes if isinstance(node, Window) for _, call in node.measures)
    for over in (call.over for call in calls if call.over):
        for interval, number in _FRAME_BOUND.findall(over.frame):
            bound = Cast(ex.string(interval), "Interval(MonthDayNano)")
            yield [key.value for key in over.order], bound if interval else Literal(number)
