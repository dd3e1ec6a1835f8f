"""The tuning of one query, as proposers see it: its baseline, and a trial for each proposal."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from planopt.engine.profile import Profile
from planopt.engine.sizes import Sizes
from planopt.engine.worker import Worker
from planopt.errors import InvalidPlan, RunFailed, RunStopped, RunTimedOut
from planopt.memory.features import Features
from planopt.memory.recall import Advice, Recall
from planopt.plan.plan import Plan
from planopt.propose.proposer import Candidate, Proposal, Trial
from planopt.tuning import rewrite_tasks, tasks
from planopt.tuning.budget import MOST_BUDGET, Budget
from planopt.tuning.gates import Gates
from planopt.tuning.race import QUICK_SECONDS, Race
from planopt.tuning.runs import Runs, WrongRows
from planopt.tuning.trust import MANY_DATABASES, Trust
from planopt.verify.timing import Speedup
from planopt.verify.verdict import Level, Refused, Verdict

Probes = dict[Plan, Mapping[str, Any]]
_LEADERS, _FAR_BEHIND = 3, 3
_LIFTING_SECONDS = 30


class Study:
    """Raises `Unsupported` where the query has to be left alone. `probes` may outlive it."""

    def __init__(
        self,
        worker: Worker,
        lifted: tasks.Lifted,
        budget: float | None = None,
        probes: Probes | None = None,
        recall: Recall | None = None,
    ) -> None:
        self.budget = Budget(budget)
        self._worker = worker
        self._probes = {} if probes is None else probes
        if lifted.query.sources:  # Their names stand for other tables in each query.
            self._probes = {}
        self._outcomes: dict[str, Trial] = {}
        self.trials: list[Trial] = []
        self.lifted = lifted
        self.identity = lifted.identity
        self.key = lifted.identity.key
        self.name = lifted.query.name
        self.original = lifted.plan
        self.is_saved_plan = lifted.query.saved is not None
        self.runs = Runs(worker, lifted, max(budget or 0, MOST_BUDGET))
        if self.native_seconds < QUICK_SECONDS or self.is_saved_plan:
            self.runs.check_baseline()
        self.budget.fit(self.native_seconds)
        self.race = Race(self.runs, self.budget, self.original)
        self.trust = Trust(worker, lifted, self.budget)
        self._gates = Gates(self.runs, self.trust, self.original)
        self._floor = self.runs.in_engine(self.runs.generous_limit * 3, tasks.floor, lifted)
        floor_share = self.floor_seconds / self.native_seconds
        self.features = Features.of(self.original, self.facts(self.original), floor_share)
        self.advice = recall.advice(self.features) if recall else Advice()

    @property
    def best(self) -> Candidate:
        return self.race.best

    @property
    def leaders(self) -> list[Candidate]:
        by_structure = {self.best.structure: self.best}
        for candidate in self._fastest_first():
            by_structure.setdefault(candidate.structure, candidate)
        near = (c for c in by_structure.values() if c.seconds <= self.best.seconds * _FAR_BEHIND)
        return list(near)[:_LEADERS]

    @cached_property
    def sql(self) -> str:
        return self._worker.call(MOST_BUDGET, rewrite_tasks.query_sql, self.lifted)

    @property
    def native_seconds(self) -> float:
        return self.runs.seconds(self.runs.stock)

    @property
    def floor_seconds(self) -> float:
        return min(self._floor, self.native_seconds)

    def has_time(self) -> bool:
        return self.race.has_time()

    def extend(self, seconds: float) -> None:
        self.budget.seconds += seconds

    def outcome(self, proposal: Proposal) -> Trial | None:
        return self._outcomes.get(proposal.key)

    def facts(self, plan: Plan) -> Profile:
        """Empty for a plan that has not run to its end."""
        return self.runs.facts.get(plan, {})

    def explained_facts(self, plan: Plan) -> Profile:
        """With DataFusion's own estimates, which take another run."""
        if plan is self.original and self.lifted.has_stock_sides:
            return self.facts(plan)
        return self.runs.in_engine(self.runs.generous_limit, tasks.profile, plan)

    def sizes(self) -> Sizes | None:
        """None if a filter fails on rows that the query itself never reaches."""
        try:
            return self.runs.in_engine(self.runs.generous_limit, tasks.sizes, self.original)
        except RunFailed:
            return None

    def probe(self, plan: Plan) -> Mapping[str, Any] | None:
        allowed = self.budget.left_for_probes
        if plan not in self._probes and allowed > 0:
            started = time.monotonic()
            try:
                self._probes[plan] = self.runs.in_engine(allowed + 1, tasks.probe, plan)
            except RunFailed:
                return None
            finally:
                self.budget.probe_seconds += time.monotonic() - started
        return self._probes.get(plan)

    def lift(self, sql: str) -> Plan:
        try:
            return self._worker.call(_LIFTING_SECONDS, rewrite_tasks.lift, self.lifted, sql)
        except RunFailed as error:
            raise InvalidPlan(f"it cannot be planned: {error.public}") from None

    def fastest_at(self, *levels: Level) -> Candidate | None:
        """The last one of these levels to lead, or else the fastest that beat stock."""
        led = [t.candidate for t in self.trials if t.candidate and t.verdict is Verdict.FASTER]
        ranked = (*reversed(led), *self._fastest_first())
        return next((candidate for candidate in ranked if candidate.level in levels), None)

    def tell(self, proposer: str, proposal: Proposal) -> Trial:
        """Put a proposal through the gates. One that beats the best plan becomes the best."""
        started = time.monotonic()
        verdict, detail, candidate = self._judge(proposal)
        saved = 0.0
        if candidate and verdict is Verdict.FASTER:
            saved = max(self.best.seconds - candidate.seconds, 0)
        spent = time.monotonic() - started
        trial = Trial(proposer, proposal, verdict, detail, candidate, spent, saved)
        self._add(proposal.key, trial)
        return trial

    def restore(self, key: str, trial: Trial, facts: Profile) -> None:
        """Take over a trial from before a restart, and charge its time to the budget."""
        if trial.candidate:
            self.runs.times.setdefault(trial.candidate.plan, [trial.candidate.seconds])
            self.runs.facts.setdefault(trial.candidate.plan, facts)
        self.budget.charge(trial.spent_seconds)
        self.runs.engine_seconds += trial.spent_seconds
        self._add(key, trial)

    def confirm(self, candidate: Candidate) -> Speedup | None:
        speedup = self.race.confirm(candidate)
        self.check_files()
        return speedup

    def check_files(self) -> None:
        if self._worker.call(MOST_BUDGET, tasks.files, self.original) != self.lifted.files:
            self._worker.kill()  # Its cached listings and statistics are out of date.
            self._probes.clear()
            raise RunStopped("its files changed while it was being tuned")

    def readable(self, plan: Plan) -> str:
        return self._worker.call(MOST_BUDGET, rewrite_tasks.readable, plan)

    def _fastest_first(self) -> list[Candidate]:
        """Those that beat stock, and that no later test has refuted."""
        found = (trial.candidate for trial in self.trials if trial.candidate)
        timed = (replace(each, seconds=self.runs.seconds(each.plan)) for each in found)
        standing = (c for c in timed if not (c.structure and self.trust.is_refused(c.structure)))
        faster = (candidate for candidate in standing if candidate.seconds < self.native_seconds)
        return sorted(faster, key=lambda candidate: candidate.seconds)

    def _add(self, key: str, trial: Trial) -> None:
        self.trials.append(trial)
        self._outcomes[key] = trial
        if trial.candidate and trial.verdict is Verdict.FASTER:
            self.race.lead(trial.candidate)

    def _judge(self, proposal: Proposal) -> tuple[Verdict, str, Candidate | None]:
        earlier = [trial.candidate for trial in self.trials if trial.candidate]
        try:
            found = self._gates.admit(proposal, earlier, self.race.trial_limit)
            verdict = Verdict.FASTER if self.race.beats_best(found) else Verdict.NOT_FASTER
            if found.structure and verdict is Verdict.FASTER:
                self.trust.test(found.structure, MANY_DATABASES)
        except Refused as refusal:
            return refusal.verdict, str(refusal), None
        except WrongRows as error:
            self.runs.check_baseline()
            return Verdict.WRONG, str(error), None
        except RunFailed as error:
            verdict = Verdict.TIMED_OUT if isinstance(error, RunTimedOut) else Verdict.FAILED
            return verdict, error.public, None
        return verdict, "", replace(found, seconds=self.runs.seconds(found.plan))
