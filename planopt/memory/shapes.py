"""The slow shapes that a plan has, in words that name no table. Rewrites are filed under them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from planopt.engine.profile import Profile
from planopt.plan.expr import Call, Op
from planopt.plan.functions import RANKS
from planopt.plan.nodes import Aggregate, Filter, Join, Node, Project, Sort, Unnest, Window
from planopt.plan.plan import Plan, descendants

REWRITE = "rewrite "
_PICKS = RANKS | {"min", "max", "first_value", "last_value"}
_PERCENTILES = ("median", "percentile_cont", "quantile_cont")


@dataclass(frozen=True)
class Shape:
    title: str
    pattern: str


# Of two that cost the same, the earlier one says more.
SHAPES = {
    "as_of_lookup": Shape("an as-of lookup", "the first or last match of a join on an inequality"),
    "range_join": Shape("a range join", "a join on inequalities, with no key"),
    "keyed_range_join": Shape("a range within a key", "a join on a key and an inequality"),
    "membership_join": Shape("a join on a list or text", "a join on a call or a LIKE, with no key"),
    "fan_out": Shape("a fan-out", "DISTINCT aggregates over two or more joins"),
    "first_in_group": Shape("the first rows of each group", "a rank or first value in each group"),
    "percentile": Shape("a percentile", "an exact median or percentile"),
    "ordered_aggregate": Shape("an ordered aggregate", "an aggregate with ORDER BY"),
    "distinct_count": Shape("a count of distinct values", "a DISTINCT aggregate"),
    "running_window": Shape("a running window", "a window call over sorted rows"),
    "computed_key": Shape("a computed group key", "GROUP BY the result of a function"),
    "unnested_rows": Shape("unnested lists", "an unnest of many rows"),
    "anti_join": Shape("a search for missing rows", "NOT EXISTS, NOT IN, or an outer join's NULLs"),
    "top_of_joins": Shape("a top-N over joins", "ORDER BY and LIMIT above joins"),
    "aggregate_of_join": Shape("an aggregate over a join", "GROUP BY above a join"),
    "large_aggregate": Shape("a large aggregate", "GROUP BY on many rows"),
}


def shapes_of(plan: Plan, facts: Profile) -> list[str]:
    """The costliest first. A node is charged with its readers: they get the rows that it makes."""
    costs = dict.fromkeys(SHAPES, -1.0)
    for node in plan.nodes:
        near = [node, _reader(plan, node)] if isinstance(node, Join) else [node]
        for shape in _shapes(plan, node):
            costs[shape] = max(costs[shape], sum(facts[n].ms for n in near if n in facts))
            break
    return sorted((name for name, cost in costs.items() if cost >= 0), key=lambda n: -costs[n])


def shape_undone(before: Plan, facts: Profile, after: Plan) -> str | None:
    """The costliest one that `after` has fewer of, or else the costliest."""
    ours, theirs = (
        Counter(shape for node in plan.nodes for shape in _shapes(plan, node))
        for plan in (before, after)
    )
    ranked = shapes_of(before, facts)
    return next((s for s in ranked[:2] if theirs[s] < ours[s]), next(iter(ranked), None))


def _shapes(plan: Plan, node: Node) -> Iterator[str]:
    """The most telling first."""
    joins = sum(isinstance(each, Join) for each in descendants(node))
    calls = [call for _, call in getattr(node, "measures", ())]
    if isinstance(node, Join):
        yield from _join_shapes(plan, node)
    elif isinstance(node, Window):
        yield "first_in_group" if all(c.name in RANKS for c in calls) else "running_window"
    elif isinstance(node, Unnest):
        yield "unnested_rows"
    elif isinstance(node, Sort) and node.fetch and joins:
        yield "top_of_joins"
    elif isinstance(node, Aggregate):
        distinct = any(call.distinct for call in calls) or not calls
        values = node.input.exprs if isinstance(node.input, Project) else ()
        tests = {
            "fan_out": distinct and bool(calls) and joins > 1,
            "first_in_group": any(call.name in _PICKS and call.order for call in calls),
            "percentile": any(call.name in _PERCENTILES for call in calls),
            "ordered_aggregate": any(call.order for call in calls),
            "distinct_count": distinct,
            "aggregate_of_join": joins > 0,
            "computed_key": any(isinstance(part, Call) for e in values for part in e.walk()),
            "large_aggregate": True,
        }
        yield from (shape for shape, holds in tests.items() if holds)


def _join_shapes(plan: Plan, join: Join) -> Iterator[str]:
    tests = [
        part
        for condition in join.on
        for part in condition.walk()
        if all(part.columns & side.columns.keys() for side in join.inputs)
    ]
    if any(isinstance(test, Op) and test.op in ("<", "<=", ">", ">=") for test in tests):
        calls = [call for _, call in getattr(_reader(plan, join), "measures", ())]
        if calls and all(call.name in _PICKS for call in calls):
            yield "as_of_lookup"
        yield "keyed_range_join" if join.keys else "range_join"
    elif tests and not join.keys:
        yield "membership_join"
    padded = join.type in ("left", "right") and any(
        isinstance(each, Filter) and any(getattr(c, "op", "") == "IS NULL" for c in each.where)
        for each in plan.parents[join]
    )
    if padded or join.type.endswith(("anti", "not_in")):
        yield "anti_join"


def _reader(plan: Plan, node: Node) -> Node:
    """The next node above that does more than compute or filter."""
    while parents := plan.parents[node]:
        if not isinstance(node := parents[0], Project | Filter):
            break
    return node
