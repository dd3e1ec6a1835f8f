"""What holds for a node's rows on any data. Derived once for each node, from those below it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from planopt.plan import expr as ex
from planopt.plan.expr import Call, Column, Expr, Measure, Op, SortKey, Subquery
from planopt.plan.functions import Varies, function
from planopt.plan.nodes import (
    PADDED_SIDES,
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
    Volatile,
    Window,
)
from planopt.plan.values import Value, Values, either, failing_parts, measure_value, value_of

Key = frozenset[str]
_NULL_IF_NULL = {op for op in ex.COMPARISONS if "DISTINCT" not in op} | ex.MATCHES | set("+-*/")


@dataclass(frozen=True)
class Properties:
    """`values` describes the node's columns, and `seen` what its expressions may use.

    No two rows agree in all columns of one of the `keys`; the empty key means at most one row.
    A node that `varies` may give other rows for the same input. It is `repeatable` if nothing
    that varies runs again when it is read again.
    """

    values: dict[str | Subquery, Value]
    seen: Values
    keys: frozenset[Key]
    order: tuple[SortKey, ...]
    varies: bool
    repeatable: bool


_known: WeakKeyDictionary[Node, Properties] = WeakKeyDictionary()


def properties(node: Node) -> Properties:
    if node not in _known:
        _known[node] = _derived(node)
    return _known[node]


def seen_by(exprs: Iterable[Expr], node: Node) -> Values:
    """For expressions over the columns of `node`."""
    return _with_subqueries(properties(node).values, exprs)


def cannot_fail(expr: Expr, node: Node) -> bool:
    """Whether `expr`, over the columns of `node`, is safe on any row."""
    return not any(failing_parts(expr, seen_by([expr], node)))


def is_exact(expr: Expr, node: Node) -> bool:
    """For an expression that `node` evaluates."""
    return value_of(expr, properties(node).seen).exact


def rejected_if_null(condition: Expr) -> frozenset[str]:
    """The columns that are not NULL wherever `condition` is true."""
    if isinstance(condition, Op) and condition.op == "IS NOT NULL":
        condition = condition.args[0]
    return _null_if_null(condition)


def variation(measure: Measure, node: Aggregate | Window) -> Varies:
    """Why one of the node's calls may give another value for the same rows."""
    seen, varies = properties(node).seen, function(measure.name).varies
    return _variation(measure, node, seen, varies)


def leaves_a_choice(node: Node) -> bool:
    """Whether two runs on the same rows may differ by more than rounding."""
    if isinstance(node, Aggregate | Window):
        return any(
            variation(m, node) in (Varies.BY_TIES, Varies.BY_ORDER) for _, m in node.measures
        )
    return isinstance(node, Sort | Volatile) and properties(node).varies


def _variation(measure: Measure, node: Aggregate | Window, seen: Values, varies: Varies) -> Varies:
    over = measure.over
    ranks = measure.name in ("rank", "dense_rank", "percent_rank", "cume_dist")
    if varies is Varies.BY_TIES or (over and over.frame.startswith("ROWS") and not ranks):
        groups = over.partition if over else map(Column, getattr(node, "by", ()))
        order = (key.value for key in (over.order if over else measure.order))
        if not _has_key(node.input, [*groups, *order]):
            return Varies.BY_TIES
    if varies in (Varies.BY_ROUNDING, Varies.AROUND_NAN):
        return Varies.NEVER if measure_value(measure, seen).exact else varies
    return Varies.NEVER if varies is Varies.BY_TIES else varies


def _derived(node: Node) -> Properties:
    below = [properties(child) for child in node.inputs]
    inputs: dict[str | Subquery, Value] = {}
    if isinstance(node, Scan):
        for name, type_ in node.table.schema:
            required = name in node.table.not_null
            inputs[name + node.suffix] = _stored(type_, required)
    for each in below:
        inputs.update(each.values)
    seen = _with_subqueries(inputs, node.exprs)
    varies = _varies(node, seen)
    repeats = not varies and all(properties(child).repeatable for child in node.children)
    return Properties(
        _values(node, inputs, seen),
        seen,
        _keys(node),
        node.by if isinstance(node, Sort) else (),
        varies,
        repeats or isinstance(node, Shared),
    )


def _stored(type_: str, not_null: bool) -> Value:
    return replace(Value.of_type(type_), not_null=not_null, stored=True)


def _with_subqueries(values: Values, exprs: Iterable[Expr]) -> Values:
    found: Values = {
        sub: replace(value_of(sub.value, properties(sub.node).values), not_null=False, stored=False)
        for expr in exprs
        for sub in expr.subqueries
    }
    return {**values, **found} if found else values


def _values(
    node: Node, inputs: dict[str | Subquery, Value], seen: Values
) -> dict[str | Subquery, Value]:
    values = dict(inputs)
    match node:
        case Project() | Volatile():
            values.update((name, value_of(value, seen)) for name, value in node.values)
        case Unnest():
            values.update((name, Value.of_type(None)) for name, _ in node.values)
        case Aggregate() | Window():
            values.update((name, measure_value(call, seen)) for name, call in node.measures)
        case Union():
            for name, each in node.values:
                sides = zip(each, node.branches, strict=True)
                options = [value_of(value, seen_by([value], branch)) for value, branch in sides]
                values[name] = replace(either(options), stored=any(v.stored for v in options))
    for not_null, names in ((True, _tested(node)), (False, _padded(node))):
        values.update((name, replace(values[name], not_null=not_null)) for name in names)
    return values if len(values) == len(node.columns) else {n: values[n] for n in node.columns}


def _tested(node: Node) -> Iterator[str]:
    if isinstance(node, Scan | Filter) or (isinstance(node, Join) and node.type == "inner"):
        yield from (name for condition in node.exprs for name in rejected_if_null(condition))


def _padded(node: Node) -> Iterable[str]:
    if isinstance(node, Join):
        sides = PADDED_SIDES.get(node.type, ())
        return [name for side in sides for name in node.inputs[side].columns]
    return node.by if isinstance(node, Aggregate) and node.sets else ()


def _keys(node: Node) -> frozenset[Key]:
    match node:
        case OneRow():
            return frozenset({Key()})
        case Sort(fetch=0 | 1):
            return frozenset({Key()})
        case Aggregate():
            return frozenset() if node.sets else frozenset({Key(node.by)})
        case Project(only=True):
            renamed = {v.name: name for name, v in node.values if isinstance(v, Column)}
            kept = (key for key in properties(node.input).keys if key <= renamed.keys())
            return frozenset(Key(map(renamed.__getitem__, key)) for key in kept)
        case Filter() | Project() | Volatile() | Sort() | Window() | Shared():
            return properties(node.input).keys
        case Join(type="left_semi" | "left_anti" | "not_in"):
            return properties(node.build).keys
        case Join(type="right_semi" | "right_anti"):
            return properties(node.probe).keys
    return frozenset()


def _has_key(node: Node, exprs: Iterable[Expr]) -> bool:
    names = {expr.name for expr in exprs if isinstance(expr, Column)}
    return any(key <= names for key in properties(node).keys)


def _varies(node: Node, seen: Values) -> bool:
    calls = (part for expr in node.exprs for part in expr.walk() if isinstance(part, Call))
    if isinstance(node, Volatile) or any(
        function(call.name).varies is not Varies.NEVER for call in calls
    ):
        return True
    if isinstance(node, Aggregate | Window):
        each = (_variation(m, node, seen, function(m.name).varies) for _, m in node.measures)
        return any(varies is not Varies.NEVER for varies in each)
    cuts = isinstance(node, Sort) and (node.fetch is not None or node.skip)
    return bool(cuts) and not _has_key(node.inputs[0], node.exprs)


def _null_if_null(value: Expr) -> frozenset[str]:
    if isinstance(value, ex.Cast) or (isinstance(value, Op) and value.op in _NULL_IF_NULL):
        return frozenset[str]().union(*map(_null_if_null, value.operands))
    return value.columns if isinstance(value, Column) else frozenset()
