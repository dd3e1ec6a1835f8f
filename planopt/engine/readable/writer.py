"""Merges a plan's nodes into as few SELECTs as SQL allows.

A node that needs one of lowering's precautions is written as lowering writes it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from planopt.engine.hazards import matches_nulls, never_grouped, null_proof, safe_conditions
from planopt.engine.lower import (
    AGGREGATE_FILTERS,
    JOIN_REORDERING,
    Writer,
    is_values,
    join_words,
    program_of,
    varying_keys,
)
from planopt.engine.program import Program, Statement
from planopt.engine.readable.names import column_names, cte_name
from planopt.engine.readable.select import (
    INDENT,
    Measured,
    Plainly,
    Select,
    Source,
    identifier,
    stored_name,
)
from planopt.plan import expr as ex
from planopt.plan.expr import Column, Expr, Op, without_casts
from planopt.plan.nodes import (
    PADDED_SIDES,
    SWAPPED_JOIN,
    Aggregate,
    Filter,
    Join,
    Node,
    OneRow,
    Project,
    Scan,
    Shared,
    Sort,
    Union,
    Unnest,
    Window,
)
from planopt.plan.plan import Namer, Plan
from planopt.plan.types import decimal_digits

# The sides whose rows a join keeps, or drops, one by one, so that WHERE can filter them later.
_KEPT_SIDES = {"inner": (0, 1), "full": ()}
_LARGEST_REPEATED = 30


@dataclass(frozen=True)
class Style:
    """With `pinned`, joins are written with their build side first, and must stay so.

    `keyed` is as for `lower`. The casts in `idle` change nothing, and are left out.
    """

    pinned: bool = False
    keyed: bool = False
    idle: frozenset[Expr] = frozenset()


def readable(plan: Plan, style: Style) -> Program:
    names, unique = column_names(plan), Namer()
    stages: dict[Node, str] = {
        node: unique(f"planopt_{cte_name(node, names)}")
        for node in plan.nodes
        if isinstance(node, Shared)
    }
    statements = [_Writer(plan, stages, style).stage(node) for node in stages]  # type: ignore[arg-type]
    return program_of(plan, (*statements, _Writer(plan, stages, style).query()))


def as_one_query(plan: Plan, style: Style) -> str:
    """For reading: without settings or stages, and with each kept part as a CTE."""
    # Under its own name, a part could not be kept again if this text came back as a rewrite.
    kept = {
        part: replace(part, path=(part.name.removeprefix("kept_"),))
        for part in plan.kept_parts
        if part.name.startswith("kept_part_")
    }
    scans = (node for node in plan.nodes if isinstance(node, Scan) and node.table in kept)
    plan = plan.replacing({scan: replace(scan, table=kept[scan.table]) for scan in scans})
    sql = readable(plan.without_hints(), style).statements[0].sql
    parts = ",\n".join(f"{part.name} AS ({part.query})" for part in kept.values())
    if not parts:
        return sql
    return f"WITH {parts},\n{sql[5:]}" if sql.startswith("WITH ") else f"WITH {parts}\n{sql}"


class _Writer(Writer):
    def __init__(self, plan: Plan, stages: dict[Node, str], style: Style) -> None:
        super().__init__(plan, stages, style.keyed)
        self._pinned = style.pinned
        self._idle = style.idle
        self._titles = column_names(plan)
        self._print = Plainly(lambda name: identifier(self._titles.get(name, name)), self._subquery)
        self._unique = Namer([*(t.path[-1] for t in plan.tables.values()), *stages.values()])
        self._numbers = count()
        self._selects: dict[Node, Select] = {}
        self._paths = {node: (name,) for node, name in stages.items()}
        self._written: list[str] = []
        self._nodes: list[Node] = []
        self._filters_a_join = False

    def stage(self, node: Shared) -> Statement:
        self._merge([node.input], ())
        return self._finished(self._lines(node.input, self._items(node)), self._stages[node])

    def query(self) -> Statement:
        root, unique = self._plan.root, Namer()
        items = [(unique(name), value) for name, value in self._plan.output]
        sort = root if isinstance(root, Sort) else None
        used = [*(value for _, value in items), *(sort.exprs if sort else ())]
        source = sort.input if sort else root
        self._merge(
            [*(sub.node for e in used for sub in e.subqueries), source], [root] * bool(sort)
        )
        return self._finished(self._lines(source, items, sort), None)

    def _finished(self, lines: list[str], stage: str | None) -> Statement:
        ctes = "WITH " + ",\n".join(self._written) + "\n" if self._written else ""
        statement = self._statement(ctes + "\n".join(lines), stage)
        options = dict(statement.options)
        if not (self._pinned and any(isinstance(node, Join) for node in self._nodes)):
            del options[JOIN_REORDERING]
        totals = (n for n in self._nodes if isinstance(n, Aggregate) and not n.by)
        if not any(call.name in ("min", "max") for node in totals for _, call in node.measures):
            del options[AGGREGATE_FILTERS]
        return replace(statement, options=options, reusable=False)

    def _merge(self, top: list[Node], last: Sequence[Node]) -> None:
        self._nodes = self._prepare(top, last)
        self._filters_a_join = _filters_a_join([*self._nodes, *last])
        subqueries = {*top[:-1], *(c for n in self._nodes for c in n.children[len(n.inputs) :])}
        for node in self._nodes:
            if select := self._merged(node):
                scope = {name: v for name, v in select.scope.items() if name in node.columns}
                self._selects[node] = replace(select, scope=scope)
            else:
                self._add(node, self._whole(node))
            readers = sum(parent.inputs.count(node) for parent in self._plan.parents[node])
            repeated = readers > 1 and not isinstance(node, Scan | OneRow)
            if node in subqueries or repeated or self._stands_alone(node):
                self._close(node)

    def _merged(self, node: Node) -> Select | None:
        """None if it needs a SELECT of its own."""
        match node:
            case OneRow():
                return Select((), {})
            case Scan():
                return self._scanned(node)
            case Project():
                below = self._open(node.input, plain=False)
                values = zip(dict(node.values), self._within(below, node.exprs), strict=True)
                return replace(below, scope={**below.scope, **dict(values)})
            case Filter() if not self._pushdown:
                return self._filtered(node)
            case Join() if node.type != "not_in" and not (node.fence or node.one_key):
                return self._joined(node) if node.on or node.type == "inner" else None
            case Aggregate() | Window():
                return self._with_calls(node)
        return None

    def _whole(self, node: Node) -> list[str]:
        match node:
            case Unnest():
                self._open(node.input)
                lists = {name: ex.Call("unnest", (value,)) for name, value in node.values}
                passed = (item for item in self._items(node) if item[1].name not in lists)
                items = [*passed, *((self._titles[name], call) for name, call in lists.items())]
                return self._lines(node.input, items)
            case Sort():
                return self._lines(node.input, self._items(node), node)
            case Union():
                return [self._values(node)] if is_values(node) else self._united(node)
        for child in node.inputs:
            self._close(child)
        return [self._select(node)]

    def _stands_alone(self, node: Node) -> bool:
        if isinstance(node, Project):
            values = (self._selects[node].scope[name] for name, _ in node.values)
            return any(value.size > _LARGEST_REPEATED for value in values)
        if matches_nulls(node):
            return bool(self._plan.parents[node])
        return isinstance(node, Scan) and self._pushdown and bool(node.where)

    def _scanned(self, node: Scan) -> Select:
        source = Source(next(self._numbers), node.table.path)
        select = Select((source,), {n: source.column(node.stored_name(n)) for n in node.columns})
        where = self._within(select, map(null_proof, node.where))
        if self._pushdown and where:  # As `_checked_again` does.
            never = Op("<", (ex.Call("random", ()), ex.number(0)))
            where += (Op("OR", (Op(ex.NULL_SAFE_EQUALS, (ex.all_of(where), ex.TRUE)), never)),)
        return replace(select, where=where)

    def _filtered(self, node: Filter) -> Select:
        below = self._open(node.input, plain=False)
        # DataFusion runs no subquery in HAVING, and tests no window call in WHERE.
        if below.windowed or any(condition.subqueries for condition in node.where):
            below = self._open(node.input)
        conditions = self._within(below, safe_conditions(node))
        if below.group_by is not None:
            return replace(below, having=below.having + conditions)
        return replace(below, where=below.where + conditions)

    def _joined(self, node: Join) -> Select:
        type_, sides = node.type, [node.build, node.probe]
        if not self._pinned and (
            type_.startswith("right")
            or (type_ == "inner" and len(self._open(node.build).sources) <= 1)
        ):
            type_, sides = SWAPPED_JOIN[type_], sides[::-1]
        for child in sides:  # In a chain of joins, DataFusion gives all one rule for NULL keys.
            if matches_nulls(node) and self._open(child).sources[1:]:
                self._close(child)
        for child in self._clashing_sides(node) if self._filters_a_join else ():
            self._close(child)
        kept = _KEPT_SIDES.get(type_, (int(type_.startswith("right")),))
        first, second = (
            self._side(side, index in kept, index in PADDED_SIDES.get(type_, ()), type_, index)
            for index, side in enumerate(sides)
        )
        both = Select((), {**first.scope, **second.scope})
        on, where = self._within(both, safe_conditions(node)), ()
        for index, side in enumerate((first, second)):
            on, where = (on, where + side.where) if index in kept else (on + side.where, where)  # type: ignore[assignment]
        joined = replace(second.sources[0], join=join_words(type_) if on else "CROSS JOIN", on=on)
        return replace(both, sources=(*first.sources, joined), where=where)

    def _clashing_sides(self, join: Join) -> list[Node]:
        """Those that must rename their columns first.

        Where a join gives two columns of one name, a filter from above can go to the wrong one.
        """
        needed = self._plan.needed[join]
        given = [
            (side, Column(column), self._titles[name])
            for side in join.inputs
            for name, value in self._open(side).scope.items()
            for column in (value.columns if name in needed else ())
        ]
        renamed = [each for each in given if stored_name(each[1]) != each[2]]
        counts = Counter(stored_name(column) for _, column in {each[:2] for each in given})
        counts.update({title for _, _, title in renamed})
        clashing = {side for side, column, _ in renamed if counts[stored_name(column)] > 1}
        return [side for side in dict.fromkeys(join.inputs) if side in clashing]

    def _side(self, node: Node, kept: bool, padded: bool, type_: str, index: int) -> Select:
        select = self._open(node)
        values = self._within(select, map(Column, self._plan.needed[node]))
        movable = all(c.columns and not c.subqueries for c in select.where)
        if (
            not select.sources
            or (index and select.sources[1:])
            or (select.where and (type_ == "full" or not movable))
            or not all(isinstance(v, Column) or (v.columns and not padded) for v in values)
            or (not kept and any(source.join != "FROM" for source in select.sources))
        ):
            self._close(node)
        return self._open(node)

    def _with_calls(self, node: Aggregate | Window) -> Select | None:
        below, calls = self._open(node.input), [never_grouped(m, node) for _, m in node.measures]
        calls = [call.map(partial(self._value, below)) for call in calls]
        calls = [replace(call, order=varying_keys(call.order)) for call in calls]
        keys = self._within(below, map(Column, getattr(node, "by", ())))
        plain = [*(call.map(without_casts) for call in calls), *map(without_casts, keys)]
        sums = (node.columns[name] for name, call in node.measures if call.name == "sum")
        if (
            len({*plain}) < len(plain)
            or not all(key.columns and not key.subqueries for key in keys)
            or (isinstance(node, Aggregate) and node.sets)
            or node in self._leaky
            or node in self._hidden_keys
            or (any(call.distinct for call in calls) and any(map(decimal_digits, sums)))
        ):
            return None
        scope = {**below.scope, **dict(zip(dict(node.measures), map(Measured, calls), strict=True))}
        if isinstance(node, Window):
            return replace(below, scope=scope, windowed=True)
        return replace(below, scope=scope, group_by=keys)

    def _united(self, node: Union) -> list[str]:
        lines: list[str] = []
        for index, branch in enumerate(node.branches):
            values = node.branch_values(index)
            items = [(title, values[value.name]) for title, value in self._items(node)]
            lines += [*["UNION ALL"] * bool(index), *self._lines(branch, items)]
        return lines

    def _items(self, node: Node) -> list[tuple[str, Column]]:
        needed = self._plan.needed[node]
        return [(self._titles[name], Column(name)) for name in node.columns if name in needed]

    def _lines(
        self, node: Node, items: Sequence[tuple[str, Expr]], sort: Sort | None = None
    ) -> list[str]:
        order, select = varying_keys(sort.by) if sort else (), self._open(node, plain=False)
        values = [value for _, value in items]
        unlisted = [key.value for key in order if key.value not in values]
        shadowed = select.shadows(dict(items), self._within(select, unlisted))
        nested = any(value.subqueries for value in values)
        if shadowed or (not select.is_plain and (unlisted or nested)):
            self._close(node)
            select = self._open(node)
        value = partial(self._value, select)
        keys = varying_keys(key.map(value) for key in order)
        lines = select.lines([(name, value(each)) for name, each in items], self._subquery, keys)
        if sort and sort.fetch is not None:
            lines.append(f"LIMIT {sort.fetch}")
        return [*lines, f"OFFSET {sort.skip}"] if sort and sort.skip else lines

    def _value(self, select: Select, expr: Expr) -> Expr:
        def bare(part: Expr) -> Expr | None:
            return part.operands[0].transform(bare) if part in self._idle else None

        return expr.transform(bare).substitute(select.scope)

    def _within(self, select: Select, exprs: Iterable[Expr]) -> tuple[Expr, ...]:
        return tuple(self._value(select, expr) for expr in exprs)

    def _open(self, node: Node, plain: bool = True) -> Select:
        """A SELECT that gives its rows. If `plain`, one that has not grouped them yet."""
        if node in self._selects and plain and not self._selects[node].is_plain:
            self._close(node)
        if node not in self._paths:
            # Each reader of a scan gets a source of its own.
            return self._scanned(node) if isinstance(node, Scan) else self._selects[node]
        source = Source(next(self._numbers), self._paths[node])
        return Select((source,), {v.name: source.column(title) for title, v in self._items(node)})

    def _close(self, node: Node) -> None:
        if node not in self._paths:
            select = self._selects[node]
            items = [(name, value.substitute(select.scope)) for name, value in self._items(node)]
            self._add(node, select.lines(items, self._subquery))

    def _add(self, node: Node, lines: Iterable[str]) -> None:
        name = self._unique(cte_name(node, self._titles))
        self._paths[node], self._names[node] = (name,), identifier(name)
        body = "".join(f"{INDENT}{line}\n" for line in lines)
        self._written.append(f"{identifier(name)} AS (\n{body})")


def _filters_a_join(nodes: Sequence[Node]) -> bool:
    """Whether a condition, or the filter of a join, a top-N or a total, may meet a join."""
    filters = sum(
        isinstance(n, Join | Filter) or (isinstance(n, Sort) and bool(n.fetch)) for n in nodes
    )
    return filters > 1 or any(isinstance(node, Aggregate) and not node.by for node in nodes)
