"""How far each unproved rewrite of one query has been tested on generated databases."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from planopt.engine.worker import Worker
from planopt.errors import InvalidPlan, RunStopped
from planopt.plan.canonical import same_meaning
from planopt.plan.nodes import Volatile
from planopt.plan.patch import Patch, patched_plan
from planopt.plan.plan import Plan
from planopt.store.records import Winner
from planopt.tuning import rewrite_tasks
from planopt.tuning.budget import Budget
from planopt.tuning.tasks import Lifted
from planopt.verify.losses import lost
from planopt.verify.verdict import Evidence, Level, Refused, Verdict

T = TypeVar("T")
# Before its first run; before `try` gives a verdict; and before it takes the lead.
FEW_DATABASES, MORE_DATABASES, MANY_DATABASES = 120, 500, 2_000
_MOST_SECONDS_EACH, _LITERAL_SECONDS = 0.15, 60.0
_UNTESTABLE = (
    "it is not proved, and no test can compare calls whose value changes each time, as that of"
    " random() does"
)


@dataclass
class Tested:
    """It stands for every plan of that meaning. `evidence` is what a store has on this very one."""

    plan: Plan
    level: Level = Level.TESTED
    asked: int = 0
    databases: int = 0
    with_rows: int = 0
    refusal: Refused | None = None
    evidence: Evidence | None = None


def accepted_patches(stored: Winner | None) -> list[Patch]:
    plans = (stored, stored.in_reserve()) if stored else ()
    return [each.patch for each in plans if each and each.level == Level.ACCEPTED]


class Trust:
    """The tests take no time from the budget. `accepted` is what the store had accepted."""

    def __init__(self, worker: Worker, lifted: Lifted, budget: Budget) -> None:
        self._worker = worker
        self._lifted = lifted
        self._budget = budget
        self._known: list[Tested] = []
        self.accepted: list[Patch] = []

    def remember(self, stored: Winner | None) -> None:
        """A stored plan has faced its tests, if its query still means the same."""
        self.accepted = accepted_patches(stored)
        for winner in (stored, stored.in_reserve()) if stored else ():
            if winner and winner.evidence:
                with suppress(InvalidPlan):  # A new column has taken one of its names.
                    plan = patched_plan(winner.document, winner.patch, self._lifted.plan.tables)
                    level, evidence = Level(winner.level), Evidence(**winner.evidence)
                    counts = MANY_DATABASES, evidence.databases, evidence.with_rows
                    self._known.append(Tested(plan, level, *counts, evidence=evidence))

    def test(self, structure: Plan, databases: int) -> Tested:
        """On at least so many in all. Raises `Refused`."""
        tested = self._entry(structure)
        if not tested.refusal and tested.asked < databases:
            try:
                self._run(tested, databases - tested.asked)
            except Refused as refusal:
                tested.refusal = refusal
        if tested.refusal:
            raise tested.refusal
        return tested

    def is_refused(self, structure: Plan) -> bool:
        return bool(self._entry(structure).refusal)

    def evidence(self, structure: Plan, plan: Plan) -> Evidence:
        """For a person who may accept `plan`, which library steps make of `structure`."""
        tested = self.test(structure, MANY_DATABASES)
        if tested.evidence and tested.plan is plan:
            return tested.evidence
        seconds, lifted = _LITERAL_SECONDS, self._lifted
        sql = self._call(seconds, rewrite_tasks.readable, plan)
        evidence = Evidence(sql, tested.databases, tested.with_rows)
        with suppress(RunStopped):  # Some value made it explode, so it keeps to its own.
            arguments = lifted, plan, evidence, seconds
            return self._call(seconds, rewrite_tasks.with_other_literals, *arguments)
        return evidence

    def _entry(self, structure: Plan) -> Tested:
        for each in self._known:
            if same_meaning(each.plan, structure):
                return each
        self._known.append(Tested(structure))
        return self._known[-1]

    def _run(self, tested: Tested, databases: int) -> None:
        seconds, original = databases * _MOST_SECONDS_EACH, self._lifted.plan
        if any(isinstance(node, Volatile) for node in (*original.nodes, *tested.plan.nodes)):
            raise Refused(Verdict.INVALID, _UNTESTABLE)
        arguments = original, tested.plan, databases, seconds, tested.asked
        try:
            tally = self._call(seconds, rewrite_tasks.compare, *arguments)
        except RunStopped as error:
            raise Refused(Verdict.FAILED, f"on a few generated rows it was {error}") from None
        if found := tally.counterexample:
            raise Refused(Verdict.FAILED if found.fails else Verdict.WRONG, found.text)
        if loss := lost(original, tested.plan):
            raise Refused(Verdict.WRONG, loss)
        tested.asked += databases
        tested.databases += tally.databases
        tested.with_rows += tally.with_rows

    def _call(self, seconds: float, task: Callable[..., T], *arguments: object) -> T:
        started = time.monotonic()
        try:
            return self._worker.call(seconds + 30, task, *arguments)
        finally:
            self._budget.seconds += time.monotonic() - started
