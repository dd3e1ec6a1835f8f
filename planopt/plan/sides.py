"""Has a plan's joins build on the sides that another plan for the same query builds on."""

from collections import Counter
from collections.abc import Hashable

from planopt.plan.nodes import SWAPPED_JOIN, Join, Node, Scan
from planopt.plan.plan import Plan, descendants


def with_sides_of(model: Plan, plan: Plan) -> Plan:
    """The two may differ in their names, their literals and their other operators."""
    joins = [node for node in model.nodes if isinstance(node, Join)]
    chosen = {filters: {_sides(join, filters) for join in joins} for filters in (True, False)}

    def oriented(_: Node, node: Node) -> Node:
        if isinstance(node, Join) and node.type in SWAPPED_JOIN:
            # Filters tell a table's scans apart, but stock's lack those on partitions.
            for filters, known in chosen.items():
                if (sides := _sides(node, filters)) in known:
                    break
                if sides[::-1] in known:
                    return node.mirrored()
        return node

    return plan.rebuild(oriented)


def sources(node: Node, filters: bool = True) -> Hashable:
    """What it scans, which tells the same part of two plans whatever its names."""
    scans = (each.with_suffix("") for each in descendants(node) if isinstance(each, Scan))
    return frozenset(Counter((s.table.path, filters and frozenset(s.where)) for s in scans).items())


def _sides(join: Join, filters: bool) -> tuple[Hashable, ...]:
    return tuple(sources(side, filters) for side in join.inputs)
