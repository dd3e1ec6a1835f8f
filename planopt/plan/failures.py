"""Whether a plan could raise an error that another plan for the same query does not.

An operation that can fail is spared many rows: by the conditions and joins below it, by the key
filters of the joins above, by a limit. Those are its shields. An edit that takes one away exposes
the operation to rows on which the query never ran it.
"""

from collections.abc import Hashable, Iterator
from functools import lru_cache

from planopt.plan.expr import Column, Expr, Measure
from planopt.plan.floats import is_pruned_inexactly
from planopt.plan.join_graph import in_join_tree
from planopt.plan.nodes import (
    Aggregate,
    Filter,
    Join,
    Node,
    OneRow,
    Scan,
    Shared,
    Sort,
    Union,
    Window,
)
from planopt.plan.plan import Plan, descendants
from planopt.plan.properties import properties, seen_by
from planopt.plan.values import failing_parts, measure_may_fail

Shields = frozenset[Hashable]
Site = tuple[Expr | Measure, Shields]
# Settings and scan flags change which rows a guard or a key filter really keeps away.
_DEPENDS_ON_ENGINE = "engine"


def may_add_errors(before: Plan, after: Plan) -> bool:
    if {*map(_name, top_scans(after))} - {*map(_name, top_scans(before))}:
        return True
    return any(
        not any(part is known and had <= shields for known, had in _sites(before))
        for part, shields in _sites(after)
    )


def needs_fallback(original: Plan, plan: Plan) -> bool:
    """On other data, stock builds its joins on other sides. An empty side or a key filter then
    spares operations that a stored plan, whose sides stay, runs. And no filter or limit above a
    kept part reaches into it."""
    joins = (node for node in plan.nodes if isinstance(node, Join))
    exposed = bool(plan.kept_parts) or any(map(_own_sites, descendants(*joins)))
    return exposed or may_add_errors(original, plan)


def top_scans(plan: Plan) -> dict[Scan, Sort]:
    """Scans that filter while they decode, for a top-N alone.

    DataFusion reads their likeliest files first, unless a second test of the rows is in the way.
    So only the top rows are tested again, and the plan fails if the scan let a wrong one pass.
    """
    return {
        scan: node
        for node in plan.nodes
        if isinstance(node, Sort) and node.fetch and node.by
        if isinstance(scan := node.input, Scan) and scan.pushdown and scan.where
        if len(plan.parents[scan]) == 1 and not scan.children
        if all(isinstance(key.value, Column) for key in node.by) and not is_pruned_inexactly(scan)
    }


@lru_cache(maxsize=256)
def _sites(plan: Plan) -> tuple[Site, ...]:
    outputs = [value for _, value in plan.output]
    seen = seen_by(outputs, plan.root)
    sites: list[Site] = [(part, Shields()) for e in outputs for part in failing_parts(e, seen)]
    if not any(map(_own_sites, plan.nodes)):
        return tuple(sites)
    pushing = frozenset(_name(n) for n in plan.nodes if isinstance(n, Scan) and n.pushdown)
    fences = frozenset(n.on for n in plan.nodes if isinstance(n, Join) and n.fence)
    for node, above in _shields_above(plan).items():
        for part, own in _own_sites(node):
            engine = (
                {(plan.settings, pushing, fences)} if above or _DEPENDS_ON_ENGINE in own else ()
            )
            sites.append((part, own.union(above, engine)))
    return tuple(sites)


def _shields_above(plan: Plan) -> dict[Node, Shields]:
    above: dict[Node, Shields] = {}
    for node in reversed(plan.nodes):
        inherited = above.setdefault(node, Shields())
        if isinstance(node, Shared):
            inherited = Shields()
        elif isinstance(node, Aggregate):  # It reads all its input, whatever the limit above.
            inherited = Shields(each for each in inherited if not isinstance(each, Sort))
        elif isinstance(node, Sort) and node.fetch is not None:
            inherited |= {node}
        for child in node.children:
            shields = inherited if child in node.inputs else Shields()
            if isinstance(node, Join) and child is node.probe:
                shields |= {("probes", bool(node.hashed), each) for each in _applied(node.build)}
                shields |= {("runs after", _applied(node.build))}  # Not at all if that is empty.
            above[child] = above.get(child, shields) & shields
    return above


@lru_cache(maxsize=8192)
def _own_sites(node: Node) -> tuple[Site, ...]:
    if isinstance(node, Scan | Join) or in_join_tree(node):
        return tuple(_condition_sites(node))
    seen = properties(node).seen
    if isinstance(node, Union):
        pairs = (pair for _, each in node.values for pair in zip(each, node.branches, strict=True))
        failing = [p for value, side in pairs for p in failing_parts(value, seen_by([value], side))]
    else:
        failing = [part for expr in node.exprs for part in failing_parts(expr, seen)]
    # Columns have unique names, so the same operator has the same rows, or fewer.
    operator = node.with_inputs((OneRow(),) * len(node.inputs))
    shields = Shields([operator, *[_DEPENDS_ON_ENGINE] * isinstance(node, Filter)])
    calls = [call for _, call in node.measures] if isinstance(node, Aggregate | Window) else []
    parts: list[Expr | Measure] = [*failing, *(c for c in calls if measure_may_fail(c, seen))]
    return tuple((part, shields) for part in parts)


def _condition_sites(node: Node) -> Iterator[Site]:
    seen, hashed = properties(node).seen, node.hashed if isinstance(node, Join) else {}
    for index, condition in enumerate(node.exprs):
        if condition in hashed:
            for key, side in zip(hashed[condition], node.inputs, strict=True):
                shields = _applied(side) | {("key", side is node.inputs[0]), _DEPENDS_ON_ENGINE}
                yield from ((part, shields) for part in failing_parts(key, seen))
        else:
            for part in failing_parts(condition, seen):
                earlier = {("after", each) for each in node.exprs[:index] if each not in hashed}
                # DataFusion also tests it on the other side's equal keys, before the join.
                keys: Hashable = frozenset(map(frozenset, hashed.values()))
                yield part, _applied(node).union(earlier, [keys, _DEPENDS_ON_ENGINE])


@lru_cache(maxsize=8192)
def _applied(node: Node) -> Shields:
    """The tables that have been joined, which stand for their keys, and the other conditions."""
    own: set[Hashable] = {_name(node)} if isinstance(node, Scan) else set()
    if isinstance(node, Scan | Filter | Join):
        own.update(c for c in node.exprs if not (isinstance(node, Join) and c in node.hashed))
    return Shields(own).union(*map(_applied, node.inputs))


def _name(scan: Scan) -> Hashable:
    return scan.table, scan.suffix
