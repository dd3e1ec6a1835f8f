"""One SELECT, into which several nodes can be merged, and its text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from planopt.plan import expr as ex
from planopt.plan.expr import Call, Cast, Column, Expr, Literal, Measure, Op, SortKey, Subquery
from planopt.plan.functions import PARAMETER
from planopt.plan.parser import document_name
from planopt.plan.plan import Namer
from planopt.plan.printer import Printer, quoted
from planopt.plan.types import INTEGERS, STRINGS

INDENT = "    "
_WIDTH = 84
# DataFusion reads these as keywords, though a plan document does not.
_KEYWORDS = ("user", "top", "session_user", "current_catalog", "sort", "cluster", "minus")
_TYPE_WORDS = {
    "Interval(MonthDayNano)": "INTERVAL",
    "Timestamp(ns)": "TIMESTAMP",
    "Timestamp(µs)": "TIMESTAMP(6)",
    "Timestamp(ms)": "TIMESTAMP(3)",
    "Timestamp(s)": "TIMESTAMP(0)",
}
_NO_FRACTION = re.compile(r"(?<=:\d\d)\.0+(?=')")
_LONGEST_QUALIFIER = 12
_OF = "\0"


@dataclass(frozen=True, eq=False)
class Measured(Expr):
    """An aggregate or window call, where a column stood for it."""

    call: Measure

    @cached_property
    def columns(self) -> frozenset[str]:
        return ex.columns_of(self.call.exprs) | {_OF}  # Even count(*) is no constant.


@dataclass(frozen=True)
class Source:
    """A table or a CTE. `join` and `on` say how it joins those before it."""

    number: int
    path: tuple[str, ...]
    join: str = "FROM"
    on: tuple[Expr, ...] = ()

    def column(self, name: str) -> Column:
        return Column(f"{self.number}{_OF}{name}")


@dataclass(frozen=True)
class Select:
    """`scope` has the plan's columns, as values over those of the `sources`."""

    sources: tuple[Source, ...]
    scope: Mapping[str, Expr]
    where: tuple[Expr, ...] = ()
    group_by: tuple[Expr, ...] | None = None
    having: tuple[Expr, ...] = ()
    windowed: bool = False

    @property
    def is_plain(self) -> bool:
        return self.group_by is None and not self.windowed

    def shadows(self, names: Iterable[str], values: Iterable[Expr]) -> bool:
        """Whether items with these names would hide a column that `values` read."""
        return not {stored_name(Column(name)) for name in ex.columns_of(values)}.isdisjoint(names)

    def lines(
        self,
        items: Sequence[tuple[str, Expr]],
        subquery: Callable[[Subquery], str],
        order: Sequence[SortKey] = (),
    ) -> list[str]:
        """No line may be indented inside: a string in it can hold a line break."""
        unique, keys = Namer(), [key.value for key in order]
        short = _short if self.sources[1:] else str
        aliases = {str(source.number): unique(short(source.path[-1])) for source in self.sources}
        later = [*(self.group_by or ()), *self.having, *keys]
        renamed = {name for name, value in items if stored_name(value) != name}
        # In the later clauses, a bare name would mean the item that has it.
        qualified = len(self.sources) > 1 or self.shadows(renamed, later)

        def column(name: str) -> str:
            number, _, stored = name.partition(_OF)
            return f"{identifier(aliases[number])}." * qualified + identifier(stored)

        text = Plainly(column, subquery)
        listed = [text.expr(v) + f" AS {identifier(n)}" * (n in renamed) for n, v in items]
        lines = _clause("SELECT", listed or ["1 AS one"])
        for source in self.sources:
            alias = aliases[str(source.number)]
            table = f"{source.join} {'.'.join(map(identifier, source.path))}"
            table += f" AS {identifier(alias)}" * (alias != source.path[-1])
            on = text.conditions("ON", source.on)
            lines += [f"{table} {on[0]}", *on[1:]] if on else [table]
        lines += text.conditions("WHERE", self.where)
        lines += _clause("GROUP BY", [*map(text.expr, self.group_by or ())])
        lines += text.conditions("HAVING", self.having)
        named = {value: Literal(identifier(name)) for name, value in items}
        by = (replace(key, value=named.get(key.value, key.value)) for key in order)
        return lines + _clause("ORDER BY", [*map(text.sort_key, by)])


class Plainly(Printer):
    def expr(self, expr: Expr) -> str:
        match expr:
            case Measured(call):
                return self.measure(call)
            case Cast(Call(name) as call, _, True) if name.startswith(PARAMETER):
                return self.expr(call)
            case Call(name) if name.startswith(PARAMETER):
                return name
            case Cast(Literal(sql), type_, False) if type_ in _TYPE_WORDS and sql[0] == "'":
                return f"{_TYPE_WORDS[type_]} {_NO_FRACTION.sub('', sql)}"
            case Op(op, (first, *rest)) if op in ex.COMPARISONS | ex.MEMBERSHIPS and first.columns:
                return super().expr(Op(op, (first, *map(_untyped, rest))))
        return super().expr(expr)

    def measure(self, measure: Measure) -> str:
        ranked = measure.order[0].value if len(measure.order) == 1 else None
        if measure.name != "percentile_cont" or measure.args[0] is not ranked or measure.distinct:
            return super().measure(measure)
        rest = super().measure(Measure("rest", where=measure.where, over=measure.over))
        call = f"{measure.name}({self.exprs(measure.args[1:])})"
        return f"{call} WITHIN GROUP ({self.order_by(measure.order)}){rest.removeprefix('rest()')}"

    def conditions(self, word: str, conditions: Iterable[Expr]) -> list[str]:
        parts = ex.conjuncts(*conditions)
        texts = [self._operator(Op("AND", (c,))) if parts[1:] else self.expr(c) for c in parts]
        return [f"{'  AND' if n else word} {text}" for n, text in enumerate(texts)]


def identifier(name: str) -> str:
    return quoted(name) if name in _KEYWORDS else document_name(name)


def _short(name: str) -> str:
    initials = "".join(word[0] for word in re.findall(r"[a-z]+", name))
    return initials if initials and len(name) > _LONGEST_QUALIFIER else name


def _untyped(value: Expr) -> Expr:
    """DataFusion gives a compared number or string the type of the other side."""
    if isinstance(value, Cast) and isinstance(value.value, Literal):
        sql = value.value.sql
        if (value.type in STRINGS and sql[0] == "'") or (
            value.type in INTEGERS and sql[-1].isdigit()
        ):
            return value.value
    return value


def stored_name(value: Expr) -> str | None:
    return value.name.partition(_OF)[2] if isinstance(value, Column) else None


def _clause(word: str, items: list[str]) -> list[str]:
    if len(line := f"{word} {', '.join(items)}") <= _WIDTH:
        return [line] * bool(items)
    return [word, *(f"{INDENT}{item}," for item in items[:-1]), INDENT + items[-1]]
