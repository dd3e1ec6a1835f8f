"""A plan's meaning without its physical choices. `same_meaning` compares these forms.

Left out are join order, build sides, the place of a condition within a tree of joins, which of
several equal keys a join compares, pushdown, fences, settings, and the sharing of a node that
gives the same rows each time.
"""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from planopt.plan.expr import Expr, Op, Subquery
from planopt.plan.join_graph import Relation, graph_of, in_join_tree
from planopt.plan.nodes import (
    Aggregate,
    Computing,
    Filter,
    Join,
    Node,
    Scan,
    Shared,
    Sort,
    Union,
    Window,
    filtered,
)
from planopt.plan.plan import Plan, descendants
from planopt.plan.printer import Printer, quoted
from planopt.plan.properties import properties
from planopt.plan.values import value_of


def _subquery_form(sub: Subquery) -> str:
    return f"<{node_form(sub.node)} {TEXT.expr(sub.value)}>"


TEXT: Printer = Printer(quoted, _subquery_form)


def normal_form(plan: Plan) -> str:
    output = [(name, TEXT.expr(value)) for name, value in plan.output]
    # Two stages of one form are two runs, whose rows may differ.
    stages = sorted(node_form(node) for node in plan.nodes if keeps_rows(node))
    return digest((node_form(plan.root), output, stages))


def keeps_rows(node: Node) -> bool:
    """Whether a stage decides anything: one answer for all its readers, or no order."""
    if not isinstance(node, Shared):
        return False
    return not properties(node.input).repeatable or bool(properties(node.input).order)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


@lru_cache(maxsize=4096)
def node_form(node: Node) -> str:
    if in_join_tree(node):
        graph = graph_of(node)
        relations = sorted(_relation_form(relation, node) for relation in graph.relations)
        classes = sorted(sorted(map(TEXT.expr, keys.values())) for keys in graph.classes)
        return digest((relations, classes, _conditions(graph.conditions)))
    own: object = ()
    match node:
        case Shared() if not keeps_rows(node):
            return node_form(node.input)
        case Filter(Scan() | Filter()):
            return node_form(filtered(node.input, node.where))
        case Scan():
            own = (node.table.path, node.suffix, _conditions(node.where))
        case Filter():
            own = _conditions(node.where)
        case Join():
            return digest(("full", sorted(map(node_form, node.inputs)), _conditions(node.on)))
        case Computing():
            only = getattr(node, "only", False)
            own = (only, sorted((name, TEXT.expr(v)) for name, v in node.values))
        case Aggregate() | Window():
            keys = (sorted(node.by), node.sets) if isinstance(node, Aggregate) else ()
            own = (keys, sorted((name, TEXT.measure(m)) for name, m in node.measures))
        case Sort():
            own = (TEXT.order_by(node.by), node.fetch, node.skip)
        case Union():
            own = sorted((name, TEXT.exprs(each)) for name, each in node.values)
    return digest((type(node).__name__, own, [node_form(child) for child in node.inputs]))


def _relation_form(relation: Relation, tree: Node) -> tuple[str, str, list[str]]:
    kind = "anti" if relation.kind == "not_in" and _has_no_nulls(relation, tree) else relation.kind
    return node_form(relation.node), kind, _conditions(relation.on)


def _has_no_nulls(relation: Relation, tree: Node) -> bool:
    """NOT IN is then an anti join."""
    join = next(n for n in descendants(tree) if isinstance(n, Join) and n.on == relation.on)
    keys = (key for pair in join.keys.values() for key in pair)
    return all(value_of(key, properties(join).seen).not_null for key in keys)


def _conditions(conditions: Iterable[Expr]) -> list[str]:
    def text(condition: Expr) -> str:
        if isinstance(condition, Op) and condition.op == "=":
            return repr(sorted(map(TEXT.expr, condition.args)))
        return TEXT.expr(condition)

    return sorted(set(map(text, conditions)))
