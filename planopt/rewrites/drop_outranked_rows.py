from dataclasses import replace

from planopt.plan.expr import NULL_SAFE_EQUALS, Column, Expr, Measure, Op
from planopt.plan.functions import RANKS
from planopt.plan.nodes import Aggregate, Filter, Join, Node, Window, projected
from planopt.plan.plan import Plan
from planopt.plan.properties import properties
from planopt.plan.values import constant, value_of
from planopt.rewrites.rewrite import Arguments, staged, with_and_without_stage

_KEEP_FIRST: set[object] = {("=", 1), ("<=", 1), ("<", 2)}


def drop_outranked_rows(plan: Plan, node: Node, shared: bool) -> Plan | None:
    """Find each partition's extreme first, so that only rows which reach it are sorted.

    row_number() OVER (PARTITION BY k ORDER BY t DESC) = 1 over rows
      →  the same over rows ANTI JOIN (max(t) by k over rows) ON k = k AND max > t

    Safe when only first rows are kept and every call is a rank in one order: a dropped row has
    another before it, and the window itself still settles ties and NULLs.
    """
    if not isinstance(node, Window) or not (over := node.measures[0][1].over):
        return None
    if any(call.over is not over or call.name not in RANKS for _, call in node.measures):
        return None
    ranks = {Column(name) for name, _ in node.measures}
    if not all(_keeps_first(parent, ranks) for parent in plan.parents[node] or [node]):
        return None
    partition = [key for key in over.partition if key.columns]
    if not (partition and over.order and (first := over.order[0]).value.columns):
        return None
    value = value_of(first.value, properties(node).seen)
    if not value.exact or str(value.type).startswith(("Interval", "Temporal")):
        return None
    source, name = staged(node.input, shared), plan.namer()
    keys, best = {name("partition"): key for key in partition}, name("best")
    call = Measure("max" if first.descending else "min", (first.value,))
    extremes = Aggregate(projected(source, keys), tuple(keys), ((best, call),))
    same = (Op(NULL_SAFE_EQUALS, (Column(column), key)) for column, key in keys.items())
    before = Op(">" if first.descending else "<", (Column(best), first.value))
    contenders = Join("right_anti", extremes, source, (*same, before))
    return plan.replacing({node: replace(node, input=contenders)})


def choices(plan: Plan, node: Node) -> list[Arguments]:
    """A second time would drop nothing, though the estimates cannot tell."""
    match node:
        case Window(input=Join(type="right_anti", build=Aggregate(measures=[(_, call)]))) if (
            call.name in ("min", "max")
        ):
            return []
    return with_and_without_stage(plan, node)


def _keeps_first(node: Node, ranks: set[Column]) -> bool:
    def is_first(test: Expr) -> bool:
        if not isinstance(test, Op) or len(test.args) != 2 or test.args[0] not in ranks:
            return False
        return (test.op, constant(test.args[1])) in _KEEP_FIRST

    return isinstance(node, Filter) and not node.children[1:] and any(map(is_first, node.where))
