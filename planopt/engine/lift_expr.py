"""Lifts protobuf expressions, and aggregate and window calls."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from planopt.engine.lift_value import interval_text, lift_type, lift_value, typed, whole_type
from planopt.engine.wire import Message, chosen, parse
from planopt.errors import Unsupported
from planopt.plan import expr as ex
from planopt.plan.expr import Call, Cast, Expr, Literal, Measure, Op, Over, SortKey
from planopt.plan.functions import CLOCK, SIMILAR, Varies, function
from planopt.plan.types import FLOATS, SIGNED, STRINGS, decimal_digits
from planopt.plan.values import constant, value_of
from planopt.plan.volatile import Hoister

_OPERATORS = {
    "Eq": "=",
    "NotEq": "<>",
    "Lt": "<",
    "LtEq": "<=",
    "Gt": ">",
    "GtEq": ">=",
    "Plus": "+",
    "Minus": "-",
    "Multiply": "*",
    "Divide": "/",
    "Modulo": "%",
    "IsDistinctFrom": "IS DISTINCT FROM",
    "IsNotDistinctFrom": ex.NULL_SAFE_EQUALS,
    "StringConcat": "||",
    "BitwiseAnd": "&",
    "BitwiseOr": "|",
    "BitwiseXor": "^",
    "BitwiseShiftLeft": "<<",
    "BitwiseShiftRight": ">>",
    "LikeMatch": "LIKE",
    "ILikeMatch": "ILIKE",
    "NotLikeMatch": "NOT LIKE",
    "NotILikeMatch": "NOT ILIKE",
}
_UNARY = {"is_null": "IS NULL", "is_not_null": "IS NOT NULL", "negative": "NEG"}
_REVERSES = {"lag": "lead", "lead": "lag", "first_value": "last_value", "last_value": "first_value"}
_CLAUSES = re.compile(
    r"(?P<ignores> IGNORE NULLS)?(?: RESPECT NULLS)? (?:PARTITION BY|ORDER BY|ROWS|RANGE|GROUPS) "
)


class ExprLifter:
    """`inputs` gives the value of each column index, and `subqueries` of each subquery index."""

    def __init__(
        self, inputs: Sequence[Expr], subqueries: Sequence[Expr], volatile: Hoister
    ) -> None:
        self._inputs = inputs
        self._subqueries = subqueries
        self._volatile = volatile

    def __call__(self, data: bytes) -> Expr:
        kind, node = chosen(parse("Expr", data))
        match kind:
            case "column":
                return self._inputs[int(node.index)]
            case "literal":
                return lift_value(node)
            case "binary":
                return _binary(node.op, [*map(self, node.operands or (node.left, node.right))])
            case "is_null" | "is_not_null" | "negative":
                return Op(_UNARY[kind], (self(node.value),))
            case "negation":
                return ex.negated(self(node.value))
            case "case":
                return self._case(node)
            case "cast" | "try_cast":
                cast = Cast(value := self(node.value), whole_type(node.type), kind == "try_cast")
                return (
                    value
                    if isinstance(value, Cast) and replace(cast, value=value.value) is value
                    else cast
                )
            case "in_list":
                op = "NOT IN" if node.negated else "IN"
                return _compared(op, self(node.value), *map(self, node.items))
            case "like":
                op = "NOT " * node.negated + "I" * node.ignore_case + "LIKE"
                return _compared(op, self(node.value), self(node.pattern))
            case "call":
                return _call(node, [*map(self, node.args)], self._volatile)
            case "subquery":
                return self._subqueries[int(node.index)]
            case "dynamic_filter":  # The engine derives these again.
                return ex.TRUE
        raise Unsupported(f"it has a {kind} where a value belongs")

    def sort_keys(self, keys: Sequence[Message]) -> tuple[SortKey, ...]:
        return tuple(SortKey(self(key.value), not key.ascending, key.nulls_first) for key in keys)

    def aggregate(self, data: bytes, where: bytes, name: str) -> Measure:
        call = parse("Expr", data).aggregate
        order = self.sort_keys(call.order)
        if order:
            _check_direction(call.name, order, call.display if "ORDER BY" in call.display else name)
        return Measure(
            call.name,
            self._arguments(call.name, call.args, call.distinct),
            call.distinct,
            ex.conjuncts(self(where)) if where else (),
            order,
            call.ignore_nulls,
        )

    def window(self, call: Message) -> Measure:
        name, order = call.aggregate or call.function, self.sort_keys(call.order)
        ignores_nulls = _ignores_nulls(call.display)
        if any(key.value.columns for key in order):
            _check_direction(name, order, call.display)
        frame = f"{('ROWS', 'RANGE', 'GROUPS')[call.frame.units]} BETWEEN"
        frame += f" {_bound(call.frame.start)} AND {_bound(call.frame.end)}"
        usual = "RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        whole = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
        frame = "" if frame == (usual if order else whole) else frame
        over = Over(tuple(map(self, call.partition)), order, frame)
        args = self._arguments(name, call.args, call.distinct)
        return Measure(name, args, call.distinct, ignore_nulls=ignores_nulls, over=over)

    def _arguments(self, name: str, args: Sequence[bytes], distinct: bool) -> tuple[Expr, ...]:
        values = tuple(map(self, args))
        return () if name == "count" and values == (ex.number(1),) and not distinct else values

    def _case(self, node: Message) -> Expr:
        args: list[Expr] = []
        subject = self(node.subject) if node.subject else None
        for arm in node.arms:
            when = self(arm.left)
            args.append(_matches(subject, when) if subject else when)
            args.append(self(arm.right))
        return Op("CASE", (*args, self(node.otherwise) if node.otherwise else ex.NULL))


def _call(call: Message, args: list[Expr], volatile: Hoister) -> Expr:
    known = function(call.name)
    rounds = known.result == SIMILAR and decimal_digits(lift_type(call.type))
    if not (known.reads_literal and args[1:]):
        plain = volatile.call(CLOCK.get(call.name, call.name), tuple(args))
        return plain if known.result and not rounds else typed(plain, call.type)
    # DataFusion changes its mind about the type of a rounded decimal while it plans.
    value, type_ = Call(call.name, (*args[:1], *map(_plain, args[1:]))), lift_type(call.type)
    return Cast(value, type_) if rounds else value


def _matches(subject: Expr, when: Expr) -> Expr:
    """A CASE tells -0.0 from 0.0, as `nullif` does and `=` does not."""
    fixed = not when.columns and not when.subqueries
    if fixed and (value_of(when, {}).type not in FLOATS or constant(when)):
        return _compared("=", subject, when)
    differs = Call("nullif", (subject, when))
    return ex.all_of([Op("IS NOT NULL", (subject,)), Op("IS NULL", (differs,))])


def _binary(name: str, args: list[Expr]) -> Expr:
    if name in ("And", "Or"):
        return ex.all_of(args) if name == "And" else ex.any_of(args)
    if regex := re.fullmatch(r"Regex(Not)?(I)?Match", name):
        flags = [ex.string("i")] if regex[2] else []
        test = Call("regexp_like", (*args, *flags))
        return ex.negated(test) if regex[1] else test
    if name not in _OPERATORS:
        raise Unsupported(f"it uses the operator {name}")
    op = _OPERATORS[name]
    return reduce(lambda a, b: _compared(op, a, b) if op in ex.PREDICATES else Op(op, (a, b)), args)


def _compared(op: str, *args: Expr) -> Expr:
    """Beside a column, the engine gives an integer or a string the column's type by itself."""
    if op in ("=", "<>") or not args[0].columns:
        return Op(op, tuple(map(_plain, args)) if ex.columns_of(args) else args)
    return Op(op, (args[0], *map(_plain, args[1:])))


def _plain(arg: Expr) -> Expr:
    while isinstance(arg, Cast) and not arg.columns and arg.type.startswith("Dictionary"):
        arg = arg.value
    if isinstance(arg, Cast) and isinstance(arg.value, Literal) and arg.value != ex.NULL:
        return arg.value if arg.type in (*SIGNED, *STRINGS) else arg
    return arg


def _check_direction(name: str, order: tuple[SortKey, ...], display: str) -> None:
    """To share a sort, the planner may run a call backwards. Only `display` keeps the original."""
    written = re.findall(r"(ASC|DESC) NULLS (?:FIRST|LAST)", display.rpartition("ORDER BY")[2])
    if written == ["DESC" if key.descending else "ASC" for key in order]:
        return
    mirrored = display.startswith(f"{_REVERSES.get(name)}(")
    if not mirrored and function(name).varies in (Varies.BY_TIES, Varies.UNKNOWN):
        raise Unsupported("the planner reversed an ordered call, which the plan's encoding loses")


def _ignores_nulls(display: str) -> bool:
    """The encoding loses what stands between a window call's arguments and its OVER."""
    if "BETWEEN" in display and not re.search(r"FILTER \(WHERE|IGNORE NULLS", display):
        return False
    depth = 0
    for part in re.finditer(r'"[^"]*"|[()]', display):
        depth += {"(": 1, ")": -1}.get(part[0], 0)
        if not depth:
            if clauses := _CLAUSES.match(display, part.end()):
                return bool(clauses["ignores"])
            break
    raise Unsupported("the plan's encoding loses a window's FILTER")


def _bound(bound: Message) -> str:
    if bound.side == 0:
        return "CURRENT ROW"
    side = "PRECEDING" if bound.side == 1 else "FOLLOWING"
    kind, value = chosen(bound.value)
    if kind == "null":
        return f"UNBOUNDED {side}"
    if kind == "Interval":
        return f"INTERVAL '{interval_text(value)}' {side}"
    if not isinstance(value, int | float):
        raise Unsupported(f"it has a window frame bound of type {kind}")
    return f"{value} {side}"
