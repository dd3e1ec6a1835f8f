"""Tests a rewrite against its query on many generated databases, at many instants of the clock."""

from __future__ import annotations

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import count, islice

import pyarrow as pa

from planopt.errors import RunFailed
from planopt.plan.expr import NULL, Expr
from planopt.plan.plan import Plan
from planopt.verify.counterexample import Counterexample, Pair
from planopt.verify.pools import DAY, DAYS, SECOND
from planopt.verify.sandbox import Database, Sandbox
from planopt.verify.scaling import conditions_of, smaller_counts, with_counts, without_conditions
from planopt.verify.small_databases import Generator
from planopt.verify.witnesses import Witnesses

_PER_ROUND, _PATIENCE, _ROUND_SECONDS = 12, 3, 1.0
_LEAST_NEAR_SHARE, _MOST_NEAR_SHARE = 0.15, 0.7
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
        # The last form has the smallest witnesses.
        is_near = form is forms[-1] and rng.random() < form.near_share
        batch = form.near_round() if is_near else form.random_round()
        barren, end, witness = _PATIENCE, time.monotonic() + _ROUND_SECONDS, None
        for database in islice(batch, _PER_ROUND):
            if next(attempts) > databases * _MOST_ATTEMPTS:  # The query fails on most.
                return tally
            outcome = form.pair.on(database)
            if outcome.difference and (found := form.pair.counterexample(database, form.remark)):
                tally.counterexample = found
                return tally
            telling = form.tells(outcome.expected)
            form.told[telling] += not is_near
            witness = database if telling else witness
            tally.databases += outcome.expected is not None
            tally.with_rows += telling
            barren = _PER_ROUND if telling else barren - 1
            if not barren or time.monotonic() > end:
                break
        if witness:
            form.witnesses.add(witness)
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
        self._rng = rng
        self._on_no_rows = cache(lambda instant: self._answer({n: [] for n in sandbox.schemas}))
        self.witnesses = Witnesses(sandbox, lambda each: self.tells(self._answer(each)), rng)
        # How many random databases were telling, and how many were not.
        self.told = Counter[bool]()

    @property
    def near_share(self) -> float:
        """Of the rounds that start from a witness. The rarer an answer is, the more do."""
        if not self.witnesses:
            return 0
        return max(_MOST_NEAR_SHARE * self.told[False] / self.told.total(), _LEAST_NEAR_SHARE)

    @property
    def remark(self) -> str:
        now = pa.scalar(self._sandbox.instant, pa.timestamp("ns")).cast(pa.string())
        return self._change + f", at {now} UTC" * self.reads_clock

    def random_round(self) -> Iterator[Database]:
        if self.reads_clock:
            self._sandbox.set_clock(self._rng.choice(_INSTANTS))
        return self.generator.round()

    def near_round(self) -> Iterator[Database]:
        self.witnesses.seek(self.generator.round(tidy=True))
        witness = self.witnesses.pick()
        self._sandbox.set_clock(witness.instant)
        return self.generator.near(witness.core, witness.whole)

    def tells(self, answer: pa.Table | None) -> bool:
        """Whether it is more than the query gives on empty tables."""
        return answer is not None and answer != self._on_no_rows(self._sandbox.instant)

    def _answer(self, database: Database) -> pa.Table | None:
        self._sandbox.load(database)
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
