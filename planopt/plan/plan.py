"""A whole plan, and the traversals that rewrites are made of."""

from __future__ import annotations

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

from planopt.plan.expr import Call, Column, Expr, Subquery, columns_of, conjuncts
from planopt.plan.functions import CLOCK
from planopt.plan.nodes import (
    Aggregate,
    Filter,
    Join,
    Node,
    OneRow,
    Project,
    Scan,
    Shared,
    Table,
    Union,
    Volatile,
    Window,
)
from planopt.plan.term import Term

Setting = bool | int | float


@dataclass(frozen=True, eq=False)
class Plan(Term):
    root: Node
    output: tuple[tuple[str, Expr], ...]
    settings: tuple[tuple[str, Setting], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        """A plan goes to the worker for each run, so both ends convert it only once."""
        return pickle.dumps((self.root, self.output, self.settings))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """Each distinct node, after everything that it reads."""
        return descendants(*(sub.node for sub in self._output_subqueries), self.root)

    @property
    def _output_subqueries(self) -> list[Subquery]:
        return [sub for _, value in self.output for sub in value.subqueries]

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {n.table.name: n.table for n in self.nodes if isinstance(n, Scan)}

    @property
    def table_paths(self) -> tuple[tuple[str, ...], ...]:
        """Of the user's tables, not of kept parts."""
        return tuple(table.path for table in self.tables.values() if not table.query)

    @property
    def kept_parts(self) -> tuple[Table, ...]:
        return tuple(table for table in self.tables.values() if table.query)

    @cached_property
    def functions(self) -> frozenset[str]:
        measures = (
            m for n in self.nodes if isinstance(n, Aggregate | Window) for _, m in n.measures
        )
        calls = (expr for expr in self.all_exprs() if isinstance(expr, Call))
        return frozenset(call.name for each in (measures, calls) for call in each)

    @cached_property
    def reads_clock(self) -> bool:
        in_parts = (f"{name}()" in part.query for part in self.kept_parts for name in CLOCK)
        return not self.functions.isdisjoint(CLOCK) or any(in_parts)

    @cached_property
    def parents(self) -> Mapping[Node, list[Node]]:
        parents: dict[Node, list[Node]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for child in node.children:
                parents[child].append(node)
        return parents

    @cached_property
    def needed(self) -> Mapping[Node, frozenset[str]]:
        """The columns of each node that something above it uses."""
        needed: dict[Node, frozenset[str]] = defaultdict(frozenset)
        needed[self.root] = columns_of(value for _, value in self.output)
        for sub in self._output_subqueries:
            needed[sub.node] |= sub.value.columns
        for node in reversed(self.nodes):
            for child, columns in zip(node.inputs, node.reads(needed[node]), strict=True):
                needed[child] |= columns
            for sub in (sub for expr in node.exprs for sub in expr.subqueries):
                needed[sub.node] |= sub.value.columns
        return dict(needed)

    @cached_property
    def read_columns(self) -> Mapping[str, frozenset[str]]:
        """By table, the stored columns that the plan names."""
        named = {expr.name for expr in self.all_exprs() if isinstance(expr, Column)}
        read: dict[str, frozenset[str]] = dict.fromkeys(self.tables, frozenset())
        for scan in (node for node in self.nodes if isinstance(node, Scan)):
            read[scan.table.name] |= frozenset(map(scan.stored_name, named & {*scan.columns}))
        return read

    @property
    def required_columns(self) -> list[str]:
        """Those that it reads and that cannot be NULL, which DataFusion has made use of."""
        tables = (table for table in self.tables.values() if not table.query)
        return sorted(
            f"{t.name}.{n}" for t in tables for n in t.not_null & self.read_columns[t.name]
        )

    @cached_property
    def runs(self) -> Mapping[Node, int]:
        """How often each node runs: once if it is a stage, or else once for each reader's run."""
        runs = dict.fromkeys(self.nodes, 0)
        for top in dict.fromkeys([self.root, *(sub.node for sub in self._output_subqueries)]):
            runs[top] += 1
        for node in reversed(self.nodes):
            if isinstance(node, Shared):
                runs[node] = 1
            for child in (*node.inputs, *dict.fromkeys(node.children[len(node.inputs) :])):
                runs[child] += runs[node]
        return runs

    def all_exprs(self) -> Iterator[Expr]:
        """Every expression of the plan, and each of its parts."""
        stack = [value for _, value in self.output] + [e for n in self.nodes for e in n.exprs]
        while stack:
            expr = stack.pop()
            yield expr
            stack += [expr.value] if isinstance(expr, Subquery) else expr.operands

    def rebuild(self, change: Callable[[Node, Node], Node]) -> Plan:
        """Rebuild from the leaves up. `change` gets each node, and its copy on the new inputs."""
        new: dict[Node, Node] = {}

        def relink(expr: Expr) -> Expr:
            if not expr.subqueries:
                return expr
            return expr.transform(
                lambda e: Subquery(new[e.node], e.value) if isinstance(e, Subquery) else None
            )

        for node in self.nodes:
            copy = node
            if any(new[child] is not child for child in node.children):
                copy = node.with_inputs(tuple(new[child] for child in node.inputs))
                if len(node.children) > len(node.inputs):
                    copy = copy.map(relink)
            new[node] = change(node, copy)
        output = tuple((name, relink(value)) for name, value in self.output)
        return Plan(new[self.root], output, self.settings)

    def replacing(self, replacements: Mapping[Node, Node]) -> Plan:
        return self.rebuild(lambda old, copy: replacements.get(old, copy))

    def with_settings(self, settings: Mapping[str, Setting]) -> Plan:
        return replace(self, settings=tuple(sorted({**dict(self.settings), **settings}.items())))

    def without_hints(self) -> Plan:
        """Without settings, flags and stages. A stage that decides its rows is lost too."""

        def plain(_: Node, node: Node) -> Node:
            if isinstance(node, Join):
                return replace(node, fence=False, one_key=False)
            if isinstance(node, Shared):
                return node.input
            return replace(node, pushdown=False) if isinstance(node, Scan) else node

        return replace(self.rebuild(plain), settings=())

    def pruned(self) -> Plan:
        """Without repeated conditions, and computed columns that nothing uses."""
        plan = self.rebuild(lambda old, copy: _pruned(copy, self.needed[old]))
        return (
            plan if plan is self else plan.pruned()
        )  # What went may have been a column's only use.

    def namer(self) -> Namer:
        return Namer(self.names)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(node.columns for node in self.nodes))


@lru_cache(maxsize=16)
def _unpickled(data: bytes) -> Plan:
    return Plan(*pickle.loads(data))


class Namer:
    """Makes column names that are not yet taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last_tried: dict[tuple[str, ...], int] = {}

    def suffix(self, *names: str) -> str:
        """Reserve all of `names` under the first suffix that leaves each of them free."""
        count = self._last_tried.get(names, 0)
        while True:
            count += 1
            suffix = f"_{count}" if count > 1 else ""
            if self._taken.isdisjoint(name + suffix for name in names):
                self._taken.update(name + suffix for name in names)
                self._last_tried[names] = count
                return suffix

    def __call__(self, hint: str) -> str:
        return hint + self.suffix(hint)


def widened(plan: Plan, tables: Mapping[str, Table]) -> Plan:
    """Its scans also give those other columns of `tables` whose names are free."""
    scans = [node for node in plan.nodes if isinstance(node, Scan)]
    wanted = Counter(
        name + scan.suffix for scan in scans for name, _ in tables[scan.table.name].schema
    )

    @cache
    def wider(table: Table) -> Table:
        whole, read = tables[table.name], dict(table.schema)
        suffixes = [scan.suffix for scan in scans if scan.table is table]
        schema = tuple(
            (name, type_)
            for name, type_ in whole.schema
            if name in read
            or all(wanted[name + s] == 1 and name + s not in plan.names for s in suffixes)
        )
        return replace(whole, schema=schema, not_null=whole.not_null.intersection(dict(schema)))

    return plan.rebuild(
        lambda _, node: replace(node, table=wider(node.table)) if isinstance(node, Scan) else node
    )


def descendants(*roots: Node) -> tuple[Node, ...]:
    """The distinct nodes at and below `roots`, children first."""
    done: dict[Node, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            done[node] = None
        elif node not in done:
            stack.append((node, True))
            stack += [(child, False) for child in reversed(node.children)]
    return tuple(done)


def _pruned(node: Node, needed: frozenset[str]) -> Node:
    if isinstance(node, Scan | Filter | Join) and (plain := conjuncts(*node.exprs)) != node.exprs:
        return replace(node, on=plain) if isinstance(node, Join) else replace(node, where=plain)
    if isinstance(node, Project | Volatile | Union):
        values = tuple(item for item in node.values if item[0] in needed)
        if not (values or isinstance(node, Union) or getattr(node, "only", False)):
            return node.input
        return node if len(values) == len(node.values) else replace(node, values=values)  # type: ignore[arg-type]
    if isinstance(node, Aggregate | Window):
        measures = tuple(item for item in node.measures if item[0] in needed)
        if not measures and isinstance(node, Window):
            return node.input
        if not measures and isinstance(node, Aggregate) and not node.by and not node.sets:
            return OneRow()
        return node if len(measures) == len(node.measures) else replace(node, measures=measures)
    return node
