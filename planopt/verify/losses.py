"""Finds what a patch has plainly lost. Such a patch is wrong even if no data at hand shows it."""

from collections import Counter

from planopt.plan.expr import Column, Expr, Op
from planopt.plan.nodes import Scan, Sort
from planopt.plan.parser import document_name
from planopt.plan.plan import Plan
from planopt.plan.printer import Printer
from planopt.plan.properties import leaves_a_choice
from planopt.verify.lineage import Lineage

_PRINTER = Printer(document_name, lambda _: "subquery(...)")


def lost(original: Plan, patched: Plan) -> str | None:
    if missing := _limits(original) - _limits(patched):
        fetch, skip = next(iter(missing))
        return f"it loses LIMIT {fetch}" + (f" OFFSET {skip}" if skip else "")
    if _order(patched)[: len(_order(original))] != _order(original):
        return "it loses or changes a key of the final ORDER BY"
    if _reruns(patched) > _reruns(original):
        return "it reads a node twice whose ties can fall otherwise each time: mark it shared"
    # With other scans, or new conditions, an old one may have become unnecessary.
    before, after = _tests(original), _tests(patched)
    if _scans(original) == _scans(patched) and after.keys() < before.keys():
        dropped = next(test for key, test in before.items() if key not in after)
        return f"it drops the condition {_PRINTER.expr(dropped)} and puts none in its place"
    return None


def _limits(plan: Plan) -> set[tuple[int | None, int]]:
    """Small tables show whether a LIMIT 1 is needed."""
    return {(n.fetch, n.skip) for n in plan.nodes if isinstance(n, Sort)} - {(None, 0), (1, 0)}


def _order(plan: Plan) -> list[tuple[bool, bool]]:
    keys = plan.root.by if isinstance(plan.root, Sort) else ()
    return [(key.descending, key.nulls_first) for key in keys]


def _reruns(plan: Plan) -> int:
    return sum(runs - 1 for node, runs in plan.runs.items() if leaves_a_choice(node))


def _scans(plan: Plan) -> Counter[str]:
    return Counter(node.table.name for node in plan.nodes if isinstance(node, Scan))


def _tests(plan: Plan) -> dict[object, Op]:
    """Each comparison, keyed by its text over stored columns, which renaming does not change."""
    lineage = Lineage(plan)

    def stored(value: Expr) -> str:
        names = {name: Column(repr(sorted(lineage.of([Column(name)])))) for name in value.columns}
        return _PRINTER.expr(value.substitute(names))

    return {(test.op, frozenset(map(stored, test.args))): test for test in lineage.tests()}
