"""Finds the plainest form of a plan that is about as fast, for a script that people will keep."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
from datafusion import SessionContext

from planopt.engine.bindings import Bindings, sql_literal
from planopt.engine.lower import lower
from planopt.engine.program import Program, collect
from planopt.engine.readable.writer import Style, readable
from planopt.engine.session import engine_errors
from planopt.engine.sql_text import with_parameters
from planopt.errors import RunFailed
from planopt.plan.nodes import Join, Node, Scan, Shared
from planopt.plan.normal_form import keeps_rows
from planopt.plan.plan import Plan
from planopt.plan.settings import PLAN_ONCE
from planopt.plan.volatile import is_steady
from planopt.verify.leeway import with_leeway
from planopt.verify.results import Expected

# A part earns its place by a twentieth of the time, and all that go may cost a tenth.
_EACH, _IN_ALL, _NOISE_SECONDS = 1.05, 1.1, 0.003
_RUNS, _MOST_SECONDS = 3, 60


@dataclass(frozen=True)
class Form:
    plan: Plan
    style: Style

    @staticmethod
    def fullest(plan: Plan, style: Style, allowed: Callable[[Plan], bool]) -> Form:
        """Plain SQL has no fences: it filters inside all its scans, or none."""
        settings = (each for each in plan.settings if each[0] not in (PLAN_ONCE, "max_passes"))
        plan = replace(plan, settings=tuple(settings))
        wanted = any(isinstance(node, Scan) and node.pushdown for node in plan.nodes)
        pushing = _filtering(plan, wanted)
        return Form(
            pushing if allowed(pushing) else _filtering(plan, False), replace(style, pinned=True)
        )

    @property
    def program(self) -> Program:
        return readable(self.plan, self.style)

    def plainer(self) -> Iterator[Callable[[Form], Form]]:
        """Each takes one part out."""
        yield lambda form: replace(form, plan=form.plan.rebuild(_without_stage))
        yield lambda form: replace(form, plan=_filtering(form.plan, False))
        yield lambda form: replace(form, plan=form.plan.rebuild(_with_all_keys))
        yield lambda form: replace(form, style=replace(form.style, pinned=False))
        for setting in self.plan.settings:
            yield lambda form, gone=setting: replace(  # type: ignore[misc]
                form,
                plan=replace(form.plan, settings=tuple(s for s in form.plan.settings if s != gone)),
            )


def trimmed(
    ctx: SessionContext, plan: Plan, form: Form, bindings: Bindings, allowed: Callable[[Plan], bool]
) -> Form | None:
    """None if even `form` does not give the rows of `plan`."""
    clock, deadline = _Clock(ctx, plan, bindings), time.monotonic() + _MOST_SECONDS
    if (first := clock.seconds(form, 0)) == math.inf:
        return None
    plainest, best = form, first
    for change in form.plainer():
        plainest = change(plainest)
    for change in (lambda _: plainest, *form.plainer()):
        plainer = change(form)
        if plainer.program != form.program and allowed(plainer.plan):
            limit = (first * _IN_ALL if plainer is plainest else best * _EACH) + _NOISE_SECONDS
            limit = min(limit, first * _IN_ALL + _NOISE_SECONDS)
            if (seconds := clock.seconds(plainer, limit)) <= limit:
                form, best = plainer, max(seconds, first)
        if form is plainest or time.monotonic() > deadline:
            break
    return form


class _Clock:
    def __init__(self, ctx: SessionContext, plan: Plan, bindings: Bindings) -> None:
        self._ctx = ctx
        self._bindings = bindings
        self._expected = Expected(self._rows(plan), plan, self._rows)

    def seconds(self, form: Form, enough: float) -> float:
        """The least of a few runs, which stop at `enough`. Infinite if its rows are not right."""
        literals = {name: sql_literal(v) for name, v in self._bindings.parameters.items()}
        filled = (replace(s, sql=with_parameters(s.sql, literals)) for s in form.program.statements)
        program, least = replace(form.program, statements=tuple(filled)), math.inf
        try:
            with engine_errors(RunFailed):
                for _ in range(_RUNS):
                    started = time.perf_counter()
                    rows = collect(self._ctx, program, self._bindings)
                    least = min(least, time.perf_counter() - started)
                    if least <= enough or least > 2 * enough > 0:
                        break
                outcome = is_steady(form.plan) and with_leeway(self._expected, rows)
        except RunFailed:
            return math.inf
        return math.inf if outcome and outcome.difference and outcome.certain else least

    def _rows(self, plan: Plan) -> pa.Table:
        return collect(self._ctx, lower(plan), self._bindings)


def _filtering(plan: Plan, inside_scans: bool) -> Plan:
    def flagged(_: Node, node: Node) -> Node:
        if isinstance(node, Scan):
            return replace(node, pushdown=inside_scans)
        return replace(node, fence=False) if isinstance(node, Join) else node

    return plan.rebuild(flagged)


def _without_stage(old: Node, node: Node) -> Node:
    return node.input if isinstance(node, Shared) and not keeps_rows(old) else node


def _with_all_keys(_: Node, node: Node) -> Node:
    return replace(node, one_key=False) if isinstance(node, Join) else node
