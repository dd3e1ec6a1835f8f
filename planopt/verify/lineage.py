"""Which stored columns the values and conditions of a plan come from."""

from collections.abc import Iterable, Iterator

from planopt.plan.expr import COMPARISONS, MATCHES, MEMBERSHIPS, NULL_TESTS, Expr, Op
from planopt.plan.functions import RANKS
from planopt.plan.nodes import Aggregate, Computing, Node, Scan, Union, Window
from planopt.plan.plan import Plan

Stored = tuple[str, str]  # A table and one of its columns.
_TESTS = COMPARISONS | MATCHES | MEMBERSHIPS | NULL_TESTS
_TALLIES = RANKS | {"count", "sum", "approx_distinct"}


class Lineage:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._sources: dict[str, set[Stored]] = {}
        self._tallies: set[str] = set()
        for node in plan.nodes:
            if isinstance(node, Scan):
                for name in node.columns:
                    stored = node.table.name, node.stored_name(name)
                    self._sources.setdefault(name, set()).add(stored)
            for name, exprs, tallies in _definitions(node):
                self._sources.setdefault(name, set()).update(self.of(exprs))
                if tallies or any(map(self.tallies_rows, exprs)):
                    self._tallies.add(name)

    def of(self, exprs: Iterable[Expr]) -> set[Stored]:
        return {s for expr in exprs for name in _names(expr) for s in self._sources.get(name, ())}

    def tallies_rows(self, expr: Expr) -> bool:
        """Whether it grows with the number of rows, as a count, a rank or a sum does."""
        return not self._tallies.isdisjoint(_names(expr))

    def tests(self) -> list[Op]:
        """Every comparison, wherever it stands."""
        exprs = self._plan.all_exprs()
        return list(dict.fromkeys(e for e in exprs if isinstance(e, Op) and e.op in _TESTS))


def _names(expr: Expr) -> frozenset[str]:
    return expr.columns.union(*(sub.value.columns for sub in expr.subqueries))


def _definitions(node: Node) -> Iterator[tuple[str, tuple[Expr, ...], bool]]:
    match node:
        case Computing():
            yield from ((name, (value,), False) for name, value in node.values)
        case Union():
            yield from ((name, values, False) for name, values in node.values)
        case Aggregate() | Window():
            yield from ((name, call.args, call.name in _TALLIES) for name, call in node.measures)
