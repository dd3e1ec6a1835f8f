"""Plans with one small mistake each, of the kinds that people and models make."""

from contextlib import suppress
from dataclasses import replace

from planopt.errors import InvalidPlan
from planopt.plan import expr as ex
from planopt.plan.expr import Literal, Op
from planopt.plan.nodes import Aggregate, Filter, Join, Scan, Sort, Window
from planopt.plan.validate import check_plan

OPERATORS = {
    "<": ("<=", ">"),
    "<=": ("<",),
    ">": (">=", "<"),
    ">=": (">",),
    "=": (ex.NULL_SAFE_EQUALS, "<="),
    ex.NULL_SAFE_EQUALS: ("=",),
    "<>": ("IS DISTINCT FROM",),
    "IS NULL": ("IS NOT NULL",),
    "IS NOT NULL": ("IS NULL",),
    "IN": ("NOT IN",),
    "NOT IN": ("IN",),
    "OR": ("AND",),
    "+": ("-",),
    "-": ("+",),
}
JOINS = {
    "inner": ("left", "right"),
    "left": ("inner", "full"),
    "right": ("inner", "full"),
    "full": ("left",),
    "left_semi": ("left_anti", "inner"),
    "right_semi": ("right_anti", "inner"),
    "left_anti": ("left_semi", "not_in"),
    "right_anti": ("right_semi",),
    "not_in": ("left_anti",),
}
CALLS = {"min": "max", "max": "min", "row_number": "rank", "rank": "row_number", "lag": "lead"}
FRAMES = (
    "",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
    "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
)


def mutants(plan):
    """Each with its kind."""
    seen = {plan}
    for node in plan.nodes:
        for kind, changed in _nodes(node):
            with suppress(InvalidPlan):
                check_plan(mutant := plan.replacing({node: changed}).pruned())
                if mutant not in seen:
                    seen.add(mutant)
                    yield kind, mutant


def _nodes(node):
    for part in dict.fromkeys(part for expr in node.exprs for part in expr.walk()):
        for kind, other in _parts(part):
            yield kind, node.map(lambda expr: expr.transform({part: other}.get))  # noqa: B023
    if isinstance(node, Scan | Filter | Join):
        field = "on" if isinstance(node, Join) else "where"
        for rest in _less_one(node.exprs):
            empty = isinstance(node, Filter) and not rest
            yield "a dropped condition", node.input if empty else replace(node, **{field: rest})
    if isinstance(node, Join):
        yield from (("another join type", replace(node, type=t)) for t in JOINS[node.type])
    if isinstance(node, Sort):
        yield from ((kind, replace(node, by=keys)) for kind, keys in _orders(node.by))
        if node.fetch:
            yield "another constant", replace(node, fetch=node.fetch + 1)
    if isinstance(node, Aggregate) and not node.measures:
        yield "a lost DISTINCT", node.input
    for name, call in node.measures if isinstance(node, Aggregate | Window) else ():
        for kind, other in _calls(call):
            yield kind, replace(node, measures=tuple((dict(node.measures) | {name: other}).items()))


def _parts(part):
    if isinstance(part, Op):
        yield from (("another operator", Op(op, part.args)) for op in OPERATORS.get(part.op, ()))
        if part.op == "CASE":
            yield "a dropped condition", part.args[1]
    if isinstance(part, Literal) and part.sql.isdigit():
        yield "another constant", ex.number(int(part.sql) + 1)


def _calls(call):
    if call.name in CALLS:
        yield "another function", replace(call, name=CALLS[call.name])
    if call.distinct:
        yield "a lost DISTINCT", replace(call, distinct=False)
    elif call.name == "count" and call.args:
        yield "another function", replace(call, args=())
    yield from (("a dropped condition", replace(call, where=w)) for w in _less_one(call.where))
    if call.name != "percentile_cont":
        yield from ((kind, replace(call, order=keys)) for kind, keys in _orders(call.order))
    if over := call.over:
        others = [(kind, replace(over, order=keys)) for kind, keys in _orders(over.order)]
        others += (("a dropped key", replace(over, partition=p)) for p in _less_one(over.partition))
        if over.order and call.name not in ("row_number", "rank", "dense_rank", "lag", "lead"):
            others += (("another frame", replace(over, frame=frame)) for frame in FRAMES)
        yield from ((kind, replace(call, over=other)) for kind, other in others)


def _orders(keys):
    for index, key in enumerate(keys):
        flipped = replace(key, descending=not key.descending, nulls_first=not key.nulls_first)
        for other in (flipped, replace(key, nulls_first=not key.nulls_first)):
            yield "another sort direction", (*keys[:index], other, *keys[index + 1 :])
    yield from (("a dropped key", rest) for rest in _less_one(keys) if rest)


def _less_one(items):
    return [items[:index] + items[index + 1 :] for index in range(len(items))]
