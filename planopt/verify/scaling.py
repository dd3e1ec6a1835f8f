"""Changes a query and its rewrite alike, so that small tables reach what large ones do."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from planopt.plan.expr import Cast, Expr, Literal, Measure
from planopt.plan.literals import Blanked, mapped
from planopt.plan.nodes import Node, Scan, Sort, Window
from planopt.plan.plan import Plan
from planopt.plan.values import constant
from planopt.verify.lineage import Lineage

_LARGEST_SMALL = 3
_OFFSETS = ("lag", "lead", "nth_value")
_NUMBER = re.compile(r"\d+")


def smaller_counts(plans: Sequence[Plan]) -> dict[int, int]:
    """For the numbers of rows that they name, as in LIMIT 100 or HAVING count(*) > 50.

    The small ones stay, and the others keep their order.
    """
    counts = sorted({count for plan in plans for count in _counts(plan)})
    first = max([1, *(count for count in counts if count <= _LARGEST_SMALL)]) + 1
    large = (count for count in counts if count > _LARGEST_SMALL)
    return {old: new for new, old in enumerate(large, first) if new < old}


def with_counts(plan: Plan, counts: Mapping[int, int]) -> Plan:
    """Wherever those numbers stand: an average over 30 rows may also divide by 30."""

    def number(part: Expr) -> Expr | None:
        inner = part.value if isinstance(part, Cast) else part
        is_text = part is inner and getattr(part, "sql", "").startswith("'")
        if not isinstance(inner, Literal) or is_text or (old := constant(inner)) not in counts:
            return None
        new = Literal(_NUMBER.sub(str(counts[int(old or 0)]), inner.sql, count=1))
        return new if part is inner else part.with_operands((new,))

    def framed(call: Measure) -> Measure:
        if not (call.over and _counts_rows(call)):
            return call
        frame = _NUMBER.sub(lambda n: str(counts.get(int(n[0]), n[0])), call.over.frame)
        return replace(call, over=replace(call.over, frame=frame))

    def limited(_: Node, node: Node) -> Node:
        if isinstance(node, Sort):
            fetch = node.fetch and counts.get(node.fetch, node.fetch)
            return replace(node, fetch=fetch, skip=counts.get(node.skip, node.skip))
        if isinstance(node, Window):
            return replace(node, measures=tuple((n, framed(call)) for n, call in node.measures))
        return node

    return mapped(plan, lambda expr: expr.transform(number)).rebuild(limited)


def conditions_of(plan: Plan) -> set[tuple[str, Expr]]:
    scans = (node.with_suffix("") for node in plan.nodes if isinstance(node, Scan))
    return {(scan.table.name, condition) for scan in scans for condition in scan.where}


def without_conditions(plan: Plan, conditions: Collection[tuple[str, Expr]]) -> Plan:
    def opened(_: Node, node: Node) -> Node:
        if not isinstance(node, Scan):
            return node
        pairs = zip(node.where, node.with_suffix("").where, strict=True)
        kept = (own for own, stored in pairs if (node.table.name, stored) not in conditions)
        return replace(node, where=tuple(kept))

    return plan.rebuild(opened)


def _counts(plan: Plan) -> Iterator[int]:
    lineage = Lineage(plan)
    values = [site.value for site in Blanked.of(plan).sites if lineage.tallies_rows(site.test)]
    for node in plan.nodes:
        if isinstance(node, Sort):
            yield from (node.fetch or 0, node.skip)
        for _, call in node.measures if isinstance(node, Window) else ():
            values += call.args[1:2] if call.name in _OFFSETS else ()
            if call.over and _counts_rows(call):
                yield from map(int, _NUMBER.findall(call.over.frame))
    yield from (int(number) for number in map(constant, values) if number and number % 1 == 0)


def _counts_rows(call: Measure) -> bool:
    return bool(call.over and call.over.frame.startswith(("ROWS", "GROUPS")))
