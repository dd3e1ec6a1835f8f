"""Whether two plans mean the same, whatever their columns are called and where they are computed.

A canonical plan reads each node once, names each column by what it holds, and has its projections
folded into their readers. Which scan of a table stands for which is guessed: any guess is sound.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby, islice, permutations, product

from planopt.errors import InvalidPlan
from planopt.plan.expr import Call, Column, Expr, Literal, Op, Subquery
from planopt.plan.floats import float_operations
from planopt.plan.functions import Varies, function
from planopt.plan.join_graph import graph_of, in_join_tree
from planopt.plan.nodes import (
    PADDED_SIDES,
    Aggregate,
    Computing,
    Filter,
    Join,
    Node,
    Project,
    Scan,
    Sort,
    Union,
    Window,
    filtered,
)
from planopt.plan.normal_form import TEXT, digest, keeps_rows, node_form, normal_form
from planopt.plan.plan import Plan, descendants
from planopt.plan.properties import properties
from planopt.plan.validate import check_plan
from planopt.plan.values import value_of

# What each of a node's own columns is, over the columns of its canonical node.
Scope = dict[str, Expr]
_MOST_GUESSES, _MOST_NODES, _LARGEST_INLINED = 24, 1_000, 200


def same_meaning(known: Plan, plan: Plan) -> bool:
    """True is a proof, and False says nothing."""
    return _form(known) == _form(plan) or not _forms(known, 0).isdisjoint(
        _forms(plan, _MOST_GUESSES)
    )


def _form(plan: Plan) -> Hashable:
    return normal_form(plan), float_operations(plan)


@lru_cache(maxsize=256)
def _forms(plan: Plan, guesses: int) -> frozenset[Hashable]:
    # Reading each node once would hide which readers share such a stage.
    if not any(map(keeps_rows, plan.nodes)):
        with suppress(InvalidPlan, RecursionError):
            first = _Canonical(range(_MOST_NODES))
            first.plan(plan)
            orders = {*_likely_orders(first.scans), *islice(_all_orders(first.scans), guesses)}
            numbers = ([order.index(n) for n in range(len(order))] for order in orders)
            ordered = isinstance(plan.root, Sort)  # A projection above a sort loses its order.
            return frozenset((ordered, _form(_Canonical(each).plan(plan))) for each in numbers)
    return frozenset()


def _likely_orders(scans: Sequence[Scan]) -> Iterator[tuple[int, ...]]:
    def filters(scan: Scan) -> object:
        return sorted(map(TEXT.expr, scan.with_suffix("").where))

    for key in (filters, lambda scan: scan.suffix):
        yield tuple(sorted(range(len(scans)), key=lambda n: (scans[n].table.path, key(scans[n]))))


def _all_orders(scans: Sequence[Scan]) -> Iterator[tuple[int, ...]]:
    tables = groupby(next(_likely_orders(scans)), lambda n: scans[n].table.path)
    each = [list(islice(permutations(same), _MOST_GUESSES)) for _, same in tables]
    return (tuple(chain(*parts)) for parts in product(*each))


class _Canonical:
    """`numbers` has one for each scan, in the order in which they are met."""

    def __init__(self, numbers: Sequence[int]) -> None:
        self.scans: list[Scan] = []
        self._numbers = numbers
        self._visits = 0

    def plan(self, plan: Plan) -> Plan:
        root, scope = self._visit(plan.root)
        values = [self._within(scope)(value) for _, value in plan.output]
        # Nothing tests or groups by these, so even floats may move.
        while isinstance(root, Project) and all(map(_is_steady, root.exprs)):
            values = [value.substitute(dict(root.values)) for value in values]
            root = root.input
        output = tuple(
            (n, _simplified(v, root)) for (n, _), v in zip(plan.output, values, strict=True)
        )
        check_plan(canonical := Plan(root, output).pruned())
        return canonical

    def _within(self, scope: Scope) -> Callable[[Expr], Expr]:
        def part(expr: Expr) -> Expr | None:
            if isinstance(expr, Subquery):
                node, own = self._visit(expr.node)
                return Subquery(node, expr.value.substitute(own))
            return scope[expr.name] if isinstance(expr, Column) else None

        return lambda expr: expr.transform(part)

    def _visit(self, node: Node) -> tuple[Node, Scope]:
        self._visits += 1
        if self._visits > _MOST_NODES:
            raise InvalidPlan("too large to compare")
        if isinstance(node, Scan):
            return self._scan(node)
        below = [self._visit(child) for child in node.inputs]
        if isinstance(node, Union):
            return self._union(node, below)
        if isinstance(node, Join):
            for side in PADDED_SIDES.get(node.type, ()):
                below[side] = _computed(*below[side], below[side][1])
        elif isinstance(node, Aggregate):
            below = [_computed(*below[0], node.by)]
        scope = {name: value for _, each in below for name, value in each.items()}
        copy = node.map(self._within(scope)).with_inputs(tuple(each for each, _ in below))
        copy, scope = _named(_with_implied(copy) if in_join_tree(copy) else copy, scope)
        return copy, {name: scope[name] for name in node.columns}

    def _scan(self, scan: Scan) -> tuple[Node, Scope]:
        suffix = f"#{self._numbers[len(self.scans)]}"
        self.scans.append(scan)
        scope: Scope = {name: Column(scan.stored_name(name) + suffix) for name in scan.columns}
        return Scan(scan.table, suffix, tuple(map(self._within(scope), scan.where))), scope

    def _union(self, node: Union, below: list[tuple[Node, Scope]]) -> tuple[Node, Scope]:
        branches = tuple(branch for branch, _ in below)
        values = {
            name: tuple(self._within(s)(value) for value, (_, s) in zip(each, below, strict=True))
            for name, each in node.values
        }
        names = _names(branches, ((name, TEXT.exprs(each)) for name, each in values.items()))
        union = Union(branches, tuple((names[name], each) for name, each in values.items()))
        return union, _columns(names)


def _named(node: Node, scope: Scope) -> tuple[Node, Scope]:
    """`node` reads canonical columns already, but has its own names for those that it adds."""
    if isinstance(node, Project):
        scope = scope | {name: _simplified(value, node.input) for name, value in node.values}
        staying = (name for name, _ in node.values if not _may_move(scope[name], node.input))
        return _computed(node.input, scope, staying)
    if isinstance(node, Computing):
        names = _names([node.input], ((n, (type(node), TEXT.expr(v))) for n, v in node.values))
        values = tuple((names[name], value) for name, value in node.values)
        return replace(node, values=values), scope | _columns(names)
    if isinstance(node, Aggregate):
        keys = {name: min(scope[name].columns) for name in node.by}
        if len({*keys.values()}) < len(keys):
            raise InvalidPlan("it groups by one value twice")
        sets = tuple(tuple(map(keys.__getitem__, each)) for each in node.sets)
        node = replace(node, by=tuple(keys.values()), sets=sets)
    if isinstance(node, Aggregate | Window):
        by = sorted(getattr(node, "by", ()))
        names = _names([node.input], ((n, (by, TEXT.measure(m))) for n, m in node.measures))
        measures = tuple((names[name], call) for name, call in node.measures)
        return replace(node, measures=measures), scope | _columns(names)
    return node, scope


def _with_implied(tree: Node) -> Node:
    """A scan's condition on a join key also holds for the keys that equal it. DataFusion adds
    those for some ways of writing a query."""
    graph, added = graph_of(tree), defaultdict[str, list[Expr]](list)
    for keys in graph.classes:
        scans = {
            key: scan
            for index, key in keys.items()
            if isinstance(key, Column) and isinstance(scan := graph.relations[index].node, Scan)
        }
        for (key, scan), (other, target) in permutations(scans.items(), 2):
            own = (c for c in scan.exprs if c.columns == key.columns and _is_steady(c))
            added[target.suffix] += (c.substitute({key.name: other}) for c in own)
    below = (node for node in descendants(tree) if isinstance(node, Scan) and added[node.suffix])
    return Plan(tree, ()).replacing({s: filtered(s, added[s.suffix]) for s in below}).root


def _may_move(value: Expr, node: Node) -> bool:
    """How DataFusion treats a float or a constant depends on where it stands."""
    if not (value.columns and _is_steady(value)):
        return False
    return all(value_of(part, properties(node).values).exact for part in value.walk())


def _is_steady(value: Expr) -> bool:
    """Whether it may be computed once for each use."""
    if value.subqueries or value.size > _LARGEST_INLINED:
        return False
    calls = (part for part in value.walk() if isinstance(part, Call))
    return all(function(call.name).varies is Varies.NEVER for call in calls)


def _simplified(value: Expr, node: Node) -> Expr:
    """Without a default for a sum of counts in a group, which has at least one."""
    while isinstance(node, Sort | Filter | Project):
        node = node.input
    if not (isinstance(node, Aggregate) and node.by and not node.sets):
        return value
    sums = {
        Column(name)
        for name, call in node.measures
        if call.name == "sum" and not call.where and node.columns[name] == "Int64"
        if isinstance(call.args[0], Column) and properties(node).seen[call.args[0].name].not_null
    }

    def plain(part: Expr) -> Expr | None:
        match part:
            case Call("coalesce", (total, Literal("0"))) if total in sums:
                return total
            case Op("CASE", (Op("IS NOT NULL", (tested,)), total, Literal("0"))):
                return total if total is tested and total in sums else None
        return None

    return value.transform(plain)


def _computed(node: Node, scope: Scope, wanted: Iterable[str]) -> tuple[Node, Scope]:
    """With the `wanted` values as columns."""
    values = {name: scope[name] for name in wanted if not isinstance(scope[name], Column)}
    if not values:
        return node, scope
    names = _names([node], ((name, TEXT.expr(value)) for name, value in values.items()))
    project = Project(node, tuple((names[name], value) for name, value in values.items()))
    return project, scope | _columns(names)


def _names(inputs: Sequence[Node], defined: Iterable[tuple[str, object]]) -> dict[str, str]:
    """Two columns with one definition stay two: it may be `random()`."""
    forms, seen, names = [*map(node_form, inputs)], Counter[str](), {}
    for name, definition in defined:
        seen[key := digest((forms, definition))] += 1
        names[name] = f"{key}_{seen[key]}"
    return names


def _columns(names: Mapping[str, str]) -> Scope:
    return {name: Column(new) for name, new in names.items()}
