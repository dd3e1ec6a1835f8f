"""Finds the shapes on which DataFusion would hang or go wrong, for lowering to avoid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from planopt.engine.version import KEY_FILTERS_DROP_NULLS, MISPLACES_KEYS
from planopt.plan.expr import (
    NULL_SAFE_EQUALS,
    TRUE,
    Call,
    Column,
    Expr,
    Measure,
    Op,
    columns_of,
    without_casts,
)
from planopt.plan.functions import RANKS, Varies, function
from planopt.plan.nodes import Aggregate, Filter, Join, Node, Project, Scan, Sort, Union, Window
from planopt.plan.plan import Plan, Setting, descendants
from planopt.plan.properties import is_exact
from planopt.plan.values import constant

_KEY_FILTERS = "enable_join_dynamic_filter_pushdown"


def safe_settings(settings: Mapping[str, Setting], nodes: Sequence[Node]) -> dict[str, Setting]:
    """`nodes` are those of one statement, children first."""
    safe = dict(settings)
    joins = (node for node in nodes if isinstance(node, Join))
    # A key filter tells -0.0 from 0.0, and skips the row groups whose only match is a NaN.
    if not all(is_exact(key, j) for j in joins for pair in j.keys.values() for key in pair):
        safe[_KEY_FILTERS] = False
    if KEY_FILTERS_DROP_NULLS and any(map(matches_nulls, nodes)):
        safe[_KEY_FILTERS] = False
    if not all(is_exact(key, n) for n in nodes if isinstance(n, Sort) for key in n.exprs):
        safe["enable_topk_dynamic_filter_pushdown"] = False
    if safe.get(_KEY_FILTERS, True) and _may_deadlock(nodes):
        safe["repartition_joins"] = False
    if any(isinstance(node, Window) and _breaks_top_n(node, nodes) for node in nodes):
        safe["enable_window_topn"] = False
    return safe


def false_determinants(nodes: Sequence[Node], keyed: bool) -> dict[Node, frozenset[str]]:
    """For each aggregate, the keys that DataFusion would take to decide its other keys.

    It assumes so of a lower aggregate's keys, even after a join has repeated them, and then drops
    the other keys from a later GROUP BY or ORDER BY. `nodes` come children first. With `keyed`,
    any column of a table may be declared a key, which has the same effect.
    """
    # The keys of lower aggregates, each with whether it has passed a join.
    known: dict[Node, set[tuple[frozenset[str], bool]]] = {}
    found: dict[Node, frozenset[str]] = {}
    for node in nodes:
        below = {each for child in node.inputs for each in known.get(child, ())}
        if isinstance(node, Scan) and keyed:
            below = {(frozenset({name}), False) for name in node.columns}
        elif isinstance(node, Join):
            below = {(keys, True) for keys, _ in below}
        elif isinstance(node, Project):
            for name, value in node.values:
                value = without_casts(value)  # The optimizer removes a needless one.
                if isinstance(value, Column):
                    below |= {(k - value.columns | {name}, j) for k, j in below if value.name in k}
        elif isinstance(node, Aggregate):
            by = frozenset(node.by)
            if wrong := [keys for keys, joined in below if joined and keys < by]:
                found[node] = frozenset[str]().union(*wrong)
            below = {each for each in below if each[0] < by} | {(by, False)} if by else set()
        known[node] = set() if isinstance(node, Union) else below
    if MISPLACES_KEYS:
        later = (n for n in nodes if isinstance(n, Aggregate | Sort) and len(n.by) > 1)
        for node in descendants(*(each.input for each in later)):
            if isinstance(node, Aggregate) and node.by:
                found[node] = frozenset(node.by)
    return found


def leaky_aggregates(nodes: Sequence[Node]) -> frozenset[Node]:
    """Those that a condition must be kept out of.

    DataFusion pushes a condition without columns below any aggregate, even one that gives a row
    when it gets none. A condition on a constant column is one, once it has come that far.
    """
    constants: set[str] = set()
    for node in nodes:
        if isinstance(node, Project):
            constants.update(name for name, value in node.values if value.columns <= constants)
        elif isinstance(node, Union):
            for name, values in node.values:
                constants.update(name for value in values if value.columns <= constants)
    conditions = (c for node in nodes if isinstance(node, Filter | Join) for c in node.exprs)
    if any(not c.columns or c.columns & constants for c in conditions):
        return frozenset(filter(_has_grand_total, nodes))
    return frozenset()


def safe_conditions(node: Filter | Join) -> tuple[Expr, ...]:
    """An `=` that DataFusion pushes into a join on IS NOT DISTINCT FROM comes to match NULLs."""
    keys = node.keys if isinstance(node, Join) else {}
    tests = (c for c in node.exprs if isinstance(c, Op) and c.op == "=" and c not in keys)
    guards = [Op("IS NOT NULL", c.args[:1]) for c in tests if all(a.columns for a in c.args)]
    at_risk = guards and any(map(matches_nulls, descendants(*node.inputs)))
    conditions = tuple(map(null_proof, node.exprs))
    return (*conditions, *guards) if at_risk else conditions


def null_proof(condition: Expr) -> Expr:
    """A pyarrow dataset takes `NULL IN (...)` for false, and a rewrite may move a test into one."""
    match condition:
        case Op("AND" | "OR" as op, args):
            return Op(op, tuple(map(null_proof, args)))
        case Op("NOT IN", (Column() as value, *_)):
            return Op("AND", (condition, Op("IS NOT NULL", (value,))))
        case Op("IS NULL" | "IS NOT NULL", (Op("IN" | "NOT IN"),)):  # It cannot read this form.
            return Op(NULL_SAFE_EQUALS, (condition, TRUE))
    return condition


def never_grouped(call: Measure, node: Aggregate | Window) -> Measure:
    """DataFusion may turn a DISTINCT call without FILTER into a GROUP BY, which takes -0.0 for 0.0
    and gives `min` and `max` another idea of NaN. Where it did so to the query, the plan has that
    GROUP BY already."""
    if not call.distinct or call.where or call.over:
        return call
    calls = (
        m for _, m in node.measures if m.distinct or function(m.name).varies is Varies.AROUND_NAN
    )
    exact = all(is_exact(arg, node) for each in calls for arg in each.args)
    return call if exact else replace(call, where=(TRUE,))


def may_have_leaked(plan: Plan) -> bool:
    """Whether the twin may have pushed a condition so, which stock would have folded first."""
    below = descendants(*(node.inputs[0] for node in plan.nodes if _has_grand_total(node)))
    conditions = (c for n in below if isinstance(n, Scan | Filter | Join) for c in n.exprs)
    parts = (part for c in conditions if not c.columns for part in c.walk())
    return any(isinstance(part, Call) for part in parts)


def matches_nulls(node: Node) -> bool:
    if not isinstance(node, Join):
        return False
    return node.type == "not_in" or any(getattr(c, "op", "") == NULL_SAFE_EQUALS for c in node.keys)


def _has_grand_total(node: Node) -> bool:
    return isinstance(node, Aggregate) and () in (node.sets or [node.by])


def _breaks_top_n(window: Window, nodes: Sequence[Node]) -> bool:
    """A top-N drops rows that other calls read, and has its own idea of equal floats. It panics
    with only partition keys to sort by, or with no row to keep. With one partition key twice, it
    takes the first sort key for another."""
    for name, call in window.measures:
        if call.name in RANKS and call.over:
            order = columns_of(key.value for key in call.over.order)
            tests = (p for n in nodes for e in n.exprs if name in e.columns for p in e.walk())
            return (
                len(window.measures) > 1
                or order <= columns_of(call.over.partition)
                or len({key.columns for key in call.over.partition}) < len(call.over.partition)
                or not all(is_exact(key, window) for key in window.exprs)
                or any(isinstance(test, Op) and _may_keep_no_rank(test) for test in tests)
            )
    return False


def _may_keep_no_rank(test: Op) -> bool:
    least = {"<": 2, ">": 2, "<=": 1, ">=": 1, "=": 1}.get(test.op)
    bounds = (constant(side) for side in test.args if not side.columns)  # None for a parameter.
    return least is not None and any(bound is None or bound < least for bound in bounds)


def _may_deadlock(nodes: Sequence[Node]) -> bool:
    """A join with one hash table waits for all its partitions before it passes its keys to a scan.

    A partitioned join above it never starts a partition for which its own hash table is empty. An
    exchange between the two prevents the hang, but there is none if the rows are partitioned so.
    """
    # The columns by which a node's rows may be partitioned, and by which they passed a join so.
    hashed: dict[Node, frozenset[str]] = {}
    waiting: dict[Node, frozenset[str]] = {}
    for node in nodes:
        below = [child for child in node.inputs if child in hashed]
        ours = frozenset[str]().union(*(hashed[child] for child in below))
        passed = frozenset[str]().union(*(waiting[child] for child in below))
        if isinstance(node, Join):
            keys = columns_of(key for pair in node.keys.values() for key in pair)
            if keys & waiting.get(node.probe, frozenset()):
                return True
            streamed = hashed.get(node.probe, frozenset())
            ours, passed = streamed | keys, passed | streamed
        elif isinstance(node, Aggregate | Window):
            keys = frozenset(node.by) if isinstance(node, Aggregate) else columns_of(node.partition)
            ours, passed = keys, passed if passed & keys else frozenset()
        hashed[node], waiting[node] = _with_aliases(node, ours), _with_aliases(node, passed)
    return False


def _with_aliases(node: Node, names: frozenset[str]) -> frozenset[str]:
    defined: Iterable[tuple[Iterable[str], Iterable[Expr]]] = ()
    if isinstance(node, Project):
        defined = (([name], [value]) for name, value in node.values)
    elif isinstance(node, Union):
        defined = (([name], values) for name, values in node.values)
    elif isinstance(node, Join):
        defined = ((columns_of(pair), pair) for pair in node.keys.values())
    return names.union(*(aliases for aliases, values in defined if columns_of(values) & names))
