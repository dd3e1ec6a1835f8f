"""The literals that a plan tests its rows against, and the same plan with others."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from planopt.plan import expr as ex
from planopt.plan.document import Document, to_document
from planopt.plan.expr import Call, Cast, Expr, Literal, Op
from planopt.plan.functions import PARAMETER, function
from planopt.plan.normal_form import TEXT, digest
from planopt.plan.plan import Plan
from planopt.plan.types import FLOATS, type_of
from planopt.plan.validate import from_document

_TESTS = ex.COMPARISONS | ex.MATCHES | ex.MEMBERSHIPS


@dataclass(frozen=True)
class Site:
    """A literal or a parameter, and the test that it stands in."""

    value: Expr
    test: Expr


@dataclass(frozen=True)
class Blanked:
    """A plan with a numbered blank for each of its `sites`."""

    plan: Plan
    sites: tuple[Site, ...]

    @staticmethod
    def of(plan: Plan) -> Blanked:
        sites: list[Site] = []

        def blanked(expr: Expr, test: Expr | None = None, in_call: bool = False) -> Expr:
            # A function's other arguments, such as a unit, decide what it does.
            if test and _is_value(expr) and (not in_call or "Interval" in str(type_of(expr, {}))):
                sites.append(Site(expr, test))
                return _blank(len(sites) - 1)
            if is_test(expr):
                test, in_call = expr, False
            elif isinstance(expr, Call) or (isinstance(expr, Op) and expr.op == "CASE"):
                in_call = True
            return expr.with_operands(tuple(blanked(e, test, in_call) for e in expr.operands))

        return Blanked(mapped(plan, blanked), tuple(sites))

    def filled(self, values: Mapping[int, Expr]) -> Plan:
        """Other blanks get their own literal back."""
        return _filled(self.plan, {n: site.value for n, site in enumerate(self.sites)} | {**values})

    @property
    def outline(self) -> str:
        return digest((to_document(self.plan), [type_of(site.value, {}) for site in self.sites]))


@dataclass(frozen=True)
class Family:
    """The queries that differ from one only in some literals, and a plan for all of them.

    `sites` has, for each site of their `outline`, the text that it must have or the number of
    the blank that it fills in `document`. `declared` is a digest of their types.
    """

    outline: str
    declared: str
    sites: list[str | int]
    document: Document

    @staticmethod
    def of(
        query: Blanked,
        declared: str,
        plan: Blanked,
        free: Mapping[int, int],
        used: Mapping[int, int],
    ) -> Family:
        """`free` and `used` give a blank's number for sites of the query and of the plan."""
        sites = [free.get(n, TEXT.expr(site.value)) for n, site in enumerate(query.sites)]
        document = to_document(plan.filled({n: _blank(blank) for n, blank in used.items()}))
        return Family(query.outline, declared, sites, document)

    def plan_for(self, query: Plan, declared: str) -> Plan | None:
        blanked, values = Blanked.of(query), dict[int, Any]()
        if (blanked.outline, declared) != (self.outline, self.declared):
            return None
        for site, wanted in zip(blanked.sites, self.sites, strict=True):
            if isinstance(wanted, str):
                fits = TEXT.expr(site.value) == wanted
            else:
                fits = values.setdefault(wanted, site.value) is site.value and _is_plain(site.value)
            if not fits:
                return None
        return _filled(from_document(self.document, query.tables), values)


def is_test(expr: Expr) -> bool:
    if isinstance(expr, Call):
        return function(expr.name).result == "Boolean"
    return isinstance(expr, Op) and expr.op in _TESTS


def mapped(plan: Plan, change: Callable[[Expr], Expr]) -> Plan:
    """With `change` applied to each whole expression."""
    plan = plan.rebuild(lambda _, node: node.map(change))
    return replace(plan, output=tuple((name, change(value)) for name, value in plan.output))


def _blank(number: int) -> Call:
    return Call(f"{PARAMETER}planopt_{number}", ())


def _filled(plan: Plan, values: Mapping[int, Expr]) -> Plan:
    blanks: dict[Expr, Expr] = {_blank(number): value for number, value in values.items()}
    return mapped(plan, lambda expr: expr.transform(blanks.get))


def _is_value(expr: Expr) -> bool:
    while isinstance(expr, Cast):
        expr = expr.value
    if isinstance(expr, Call):
        return expr.name.startswith(PARAMETER)
    return isinstance(expr, Literal) and expr not in (ex.NULL, ex.TRUE, ex.FALSE)


def _is_plain(value: Expr) -> bool:
    """NaN, the infinities and -0.0 are never tried, and a parameter might be one of them."""
    if type_of(value, {}) not in FLOATS:
        return True
    inner = ex.without_casts(value)
    number = float(inner.sql.strip("'")) if isinstance(inner, Literal) else math.nan
    return math.isfinite(number) and repr(number) != "-0.0"
