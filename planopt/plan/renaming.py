"""Gives the columns of a lifted plan, in which each name has one definition, other names."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from planopt.plan.expr import Column, Expr, Subquery
from planopt.plan.nodes import Aggregate, Computing, Node, Scan, Table, Union, Window
from planopt.plan.plan import Namer, Plan


def on_tables(plan: Plan, tables: Mapping[str, Table]) -> Plan:
    """`tables` replace those of these names. They may have columns whose names are taken."""
    unique, names, scans = Namer(), dict[str, str](), dict[Node, Scan]()
    for scan in (node for node in plan.nodes if isinstance(node, Scan)):
        table = tables[scan.table.name]
        same = (new for old, new in scans.items() if old.columns.keys() & scan.columns.keys())
        scans[scan] = next(same, None) or Scan(table, unique.suffix(*dict(table.schema)))
        names |= {name: scan.stored_name(name) + scans[scan].suffix for name in scan.columns}
    for name in dict.fromkeys(name for node in plan.nodes for name in _computed_names(node)):
        names[name] = unique(name)

    def column(part: Expr) -> Expr | None:
        if isinstance(part, Subquery):
            return replace(part, value=part.value.transform(column))
        return Column(names[part.name]) if isinstance(part, Column) else None

    def renamed(old: Node, node: Node) -> Node:
        node = node.map(lambda expr: expr.transform(column))
        if isinstance(node, Scan):
            return replace(node, table=scans[old].table, suffix=scans[old].suffix)
        if isinstance(node, Computing | Union):
            return replace(node, values=tuple((names[n], v) for n, v in node.values))  # type: ignore[arg-type]
        if isinstance(node, Aggregate):
            by, *sets = (tuple(map(names.__getitem__, keys)) for keys in (node.by, *node.sets))
            node = replace(node, by=by, sets=tuple(sets))
        if isinstance(node, Aggregate | Window):
            return replace(node, measures=tuple((names[n], call) for n, call in node.measures))
        return node

    plan = plan.rebuild(renamed)
    return replace(plan, output=tuple((n, value.transform(column)) for n, value in plan.output))


def _computed_names(node: Node) -> Iterator[str]:
    return (name for name, _ in getattr(node, "values", getattr(node, "measures", ())))
