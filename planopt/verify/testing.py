"""Tests a rewrite against its query on many generated databases, at many instants of the clock."""

from __future__ import annotations

import random
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count

import pyarrow as pa

from planopt.errors import RunFailed
from planopt.plan.expr import NULL, Expr
from planopt.plan.plan import Plan
from planopt.verify.counterexample import Counterexample, Pair
from planopt.verify.pools import DAY, DAYS, SECOND
from planopt.verify.sandbox import Sandbox
from planopt.verify.scaling import conditions_of, smaller_counts, with_counts, without_conditions
from planopt.verify.small_databases import Generator

_PER_ROUND, _PATIENCE, _ROUND_SECONDS = 12, 3, 1.0
_PROBING_ROUNDS, _MOST_ATTEMPTS = 12, 4
_INSTANTS = tuple(day + time for day in DAYS[:-1] for time in (0, DAY - SECOND, DAY // 3 + 1))


@dataclass
class Tally:
    """`with_rows` counts the databases on which the query gave more than it does on empty ones."""

    databases: int = 0
    with_rows: int = 0
    counterexample: Counterexample | None = None


def compare_on_databases(
    sandbox: Sandbox, query: Plan, rewrite: Plan, databases: int, seconds: float, seed: int = 0
) -> Tally:
    rng, tally, deadline = random.Random(seed), Tally(), time.monotonic() + seconds
    forms, attempts = _forms(sandbox, (query, rewrite), rng), count()
    while tally.databases < databases and time.monotonic() < deadline:
        form = rng.choice(forms)
        sandbox.set_clock(rng.choice(_INSTANTS) if form.reads_clock else sandbox.instant)
        barren, end, nothing = (
            _PATIENCE,
            time.monotonic() + _ROUND_SECONDS,
            form.on_no_rows(sandbox.instant),
        )
        for _, database in zip(range(_PER_ROUND), form.generator.round(), strict=False):
            if next(attempts) > databases * _MOST_ATTEMPTS:  # The query fails on most.
                return tally
            outcome = form.pair.on(database)
            if outcome.difference and (found := form.pair.counterexample(database, form.remark)):
                tally.counterexample = found
                return tally
            telling = outcome.expected is not None and outcome.expected != nothing
            tally.databases += outcome.expected is not None
            tally.with_rows += telling
            barren = _PER_ROUND if telling else barren - 1
            if not barren or time.monotonic() > end:
                break
    return tally


class _Form:
    """The two plans, as they are or changed alike."""

    def __init__(
        self, sandbox: Sandbox, plans: tuple[Plan, Plan], rng: random.Random, change: str = ""
    ) -> None:
        self.generator = Generator(sandbox, plans, rng)
        self.pair = Pair(sandbox, *plans)
        self.reads_clock = any(plan.reads_clock for plan in plans)
        self._sandbox = sandbox
        self._query = plans[0]
        self._change = change
        self.on_no_rows = cache(self._on_no_rows)

    @property
    def remark(self) -> str:
        now = pa.scalar(self._sandbox.instant, pa.timestamp("ns")).cast(pa.string())
        return self._change + f", at {now} UTC" * self.reads_clock

    def _on_no_rows(self, instant: int) -> pa.Table | None:
        self._sandbox.load({name: [] for name in self._sandbox.schemas})
        with suppress(RunFailed):
            return self._sandbox.run(self._query)
        return None


def _forms(sandbox: Sandbox, plans: tuple[Plan, Plan], rng: random.Random) -> list[_Form]:
    forms = [own := _Form(sandbox, plans, rng)]
    unmet = conditions_of(plans[0]) & conditions_of(plans[1])
    unmet = {(table, c) for table, c in unmet if table in sandbox.schemas and _may_pass(c)}
    for _ in range(_PROBING_ROUNDS):
        if unmet := unmet - own.generator.passed:
            next(own.generator.round())
    counts, changes = smaller_counts(plans), []
    if counts:
        changes.append(", ".join(f"{new} for {old}" for old, new in counts.items()))
    if unmet := unmet - own.generator.passed:
        changes.append(f"no conditions on {', '.join(sorted({min(c.columns) for _, c in unmet}))}")
    if changes:
        query, rewrite = (with_counts(without_conditions(plan, unmet), counts) for plan in plans)
        forms.append(
            _Form(sandbox, (query, rewrite), rng, f", with {' and '.join(changes)} in both")
        )
    return forms


def _may_pass(condition: Expr) -> bool:
    """Whether a row might pass it by itself, if only it had the right values."""
    return bool(condition.columns) and not condition.subqueries and NULL not in condition.walk()
