"""Which of the right plans is fastest, and whether it really beats the stock one."""

from __future__ import annotations

from dataclasses import replace

from planopt.errors import RunFailed
from planopt.plan.nodes import Join
from planopt.plan.plan import Plan
from planopt.propose.proposer import Candidate
from planopt.tuning.budget import Budget
from planopt.tuning.runs import Runs, WrongRows
from planopt.verify.timing import Speedup, confirm, timed_pair
from planopt.verify.verdict import Level

# Under this, a stock run is cheap enough to repeat, and to check the unedited plan against.
QUICK_SECONDS = 1.5
_SLOW_SECONDS = 10.0
_LEAST_PAIRS = ((0.5, 5), (QUICK_SECONDS, 3), (_SLOW_SECONDS, 2))
# A default budget stretches rather than lose a likely gain to one disturbed run.
_PAIRS_PAST_BUDGET = 7
_HOPELESS, _SLOWER, _FASTER, _CLEARLY_FASTER = 0.82, 0.99, 1.015, 1.12


class Race:
    def __init__(self, runs: Runs, budget: Budget, original: Plan) -> None:
        self._runs = runs
        self._budget = budget
        self._original = original
        self._leader = Candidate(original, Level.PROVED, 0, ())

    @property
    def best(self) -> Candidate:
        return replace(self._leader, seconds=self._runs.seconds(self._incumbent))

    @property
    def trial_limit(self) -> float:
        """A new plan gets little more time than the best one takes; a kill costs a restart."""
        return self.best.seconds * 1.5 + 1.5

    def lead(self, candidate: Candidate) -> None:
        self._leader = candidate

    def has_time(self) -> bool:
        """The time to confirm the winner is set aside."""
        pairs = self._least_pairs() * (1.5 if self._native_seconds < QUICK_SECONDS else 1)
        stock = 0 if self._gain_is_obvious() else self._native_seconds
        reserve = min(pairs * (stock + self.best.seconds), self._budget.seconds * 0.4)
        return self._budget.left - reserve > self.best.seconds

    def beats_best(self, candidate: Candidate) -> bool:
        """One run settles a clear case. A close one gets a short race; only `confirm` is final.

        Noise only ever adds time, most of all in a plan's first run, so minima are compared.
        """
        plan, incumbent, run = candidate.plan, self._incumbent, self._runs.run
        ours, theirs = self._runs.times[plan], self._runs.times[incumbent]
        affordable = self._budget.seconds / 10 / (ours[0] + theirs[-1])
        hopeful = min(theirs[-3:]) / self._runs.warm_seconds > _HOPELESS
        if affordable >= 1 and hopeful and min(theirs[-3:]) / ours[0] < _CLEARLY_FASTER:
            run(plan)
        ratio = min(theirs[-3:]) / min(ours)
        for number in range(min(3, int(affordable))):
            if not _SLOWER < ratio < _CLEARLY_FASTER or not self.has_time():
                break
            timed_pair(lambda: run(incumbent), lambda: run(plan), number)
            ratio = min(theirs[-len(ours) :]) / min(ours)
        lasts = self._leader.plan is not self._original and self._leader.level is not Level.TESTED
        if lasts and candidate.level is Level.TESTED:  # It will cost a person's time.
            return ratio > _CLEARLY_FASTER
        return ratio > _needed_gain(self._leader.plan, plan)

    def confirm(self, candidate: Candidate) -> Speedup | None:
        """Time fresh pairs against the stock plan. None if the candidate failed one of them."""
        runs, budget = self._runs, self._budget

        def stock() -> float:
            # The first stock run chose no winner, so it can stand in when another would be slow.
            return self._native_seconds if self._gain_is_obvious() else runs.run(runs.stock)

        def has_time(so_far: Speedup) -> bool:
            promising = so_far.ratio > _CLEARLY_FASTER and so_far.pairs < _PAIRS_PAST_BUDGET
            stretches = promising and not budget.given
            return (stretches or budget.left > 0) and not self._gain_is_obvious()

        try:
            return confirm(stock, lambda: runs.run(candidate.plan), self._least_pairs(), has_time)
        except (WrongRows, RunFailed):
            return None

    def accepts(self, candidate: Candidate, speedup: Speedup) -> bool:
        """The one policy for storing a plan: a real gain, and no other plan in the lead."""
        return speedup.significant and self._leader.plan in (candidate.plan, self._original)

    @property
    def _incumbent(self) -> Plan | None:
        return self._runs.stock if self._leader.plan is self._original else self._leader.plan

    @property
    def _native_seconds(self) -> float:
        return self._runs.seconds(self._runs.stock)

    def _least_pairs(self) -> int:
        return next((pairs for under, pairs in _LEAST_PAIRS if self._native_seconds < under), 1)

    def _gain_is_obvious(self) -> bool:
        return self._native_seconds > max(_SLOW_SECONDS, 5 * self.best.seconds)


def _needed_gain(leader: Plan, plan: Plan) -> float:
    """Noise must not add parts that earn nothing, least of all one that other data makes slow."""
    if _single_keys(plan) > _single_keys(leader):
        return _CLEARLY_FASTER
    return _FASTER if len(plan.nodes) <= len(leader.nodes) else _FASTER**3


def _single_keys(plan: Plan) -> int:
    return sum(isinstance(node, Join) and node.one_key for node in plan.nodes)
