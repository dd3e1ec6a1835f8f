"""The loop: ask each proposer in turn, tell the study, then confirm and store the best plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from datafusion import SessionContext

from planopt.engine.identity import SEMANTICS, Identity
from planopt.engine.source import Tables
from planopt.engine.worker import Worker
from planopt.errors import InputError, RunFailed, Unsupported
from planopt.memory.journal import Journal
from planopt.memory.playbook import learn
from planopt.memory.recall import Recall
from planopt.memory.shapes import REWRITE
from planopt.plan.patch import diff
from planopt.propose.proposer import Proposer, Trial
from planopt.store import Store
from planopt.store.records import Credit, ResultRecord, Winner
from planopt.tuning import tasks
from planopt.tuning.budget import MOST_BUDGET
from planopt.tuning.credits import credits_of
from planopt.tuning.ledger import Ledger, demote
from planopt.tuning.queries import Query
from planopt.tuning.result import Measured, Result, Status
from planopt.tuning.study import Probes, Study
from planopt.tuning.trust import MANY_DATABASES
from planopt.verify.timing import Speedup
from planopt.verify.verdict import Refused, Verdict

T = TypeVar("T")
Progress = Callable[[Study, Trial | None], None]
_MOSTLY_READING = 0.8
_FAULTS = (Verdict.FAILED, Verdict.WRONG, Verdict.INVALID)


class Tuner:
    """`progress` hears of each baseline, and of each trial. If the worker has only a copy of
    the tables, `live` is the context that plans are lifted on and stored for."""

    def __init__(
        self,
        worker: Worker,
        store: Store,
        journal: Journal | None = None,
        progress: Progress = lambda study, trial: None,
        live: SessionContext | None = None,
    ) -> None:
        self.worker = worker
        self.store = store
        self.interrupted = False
        self._journal = journal
        self._progress = progress
        self._live = live
        self.probes: Probes = {}

    @cached_property
    def _recall(self) -> Recall:
        return Recall(self.store)

    def tune(
        self,
        query: Query,
        proposers: Sequence[Proposer],
        budget: float | None = None,
        detailed: bool = False,
        number: int = 0,
    ) -> Result:
        """With `detailed`, the result has the plans and their facts, at the cost of one more run.

        Ctrl-C during the search ends it early, confirms what was found, and sets `interrupted`.
        """
        identity = None
        try:
            identity = self._on_tables(tasks.identify, query)
            study = self.study(query, budget)
            ledger = Ledger(self.store, study, self._journal, number)
            try:
                self._search(study, ledger, proposers)
                result = _conclusion(study, detailed)
            except KeyboardInterrupt:
                self.interrupted = True
                result = _conclusion(study, detailed)
            winner = ledger.confirmed(study.best, result.speedup) if result.speedup else None
            credits = [] if self.interrupted else credits_of(study, won=winner is not None)
            with self.store.transaction():
                remark = ledger.keep(winner) or _withheld(winner) if winner else None
                result = replace(result, summary="; ".join(filter(None, (result.summary, remark))))
                self._remember(study, winner, credits)
                return self.finish(number, result, identity)
        except (Unsupported, RecursionError) as error:
            reason = error if isinstance(error, Unsupported) else "it is nested too deeply"
            result = Result(query.name, Status.UNSUPPORTED, f"left alone: {reason}")
            if identity:
                demote(self.store, identity, query)
            return self.finish(number, result, identity)
        except (InputError, RunFailed) as error:
            return self.finish(number, Result(query.name, Status.ERROR, str(error), error.public))

    def study(self, query: Query, budget: float | None = None) -> Study:
        lifted = self._on_tables(tasks.lift, query)
        study = Study(self.worker, lifted, budget, self.probes, self._recall)
        study.trust.remember(self.store.get(Winner, query=study.key, semantics=SEMANTICS))
        return study

    def finish(self, number: int, result: Result, identity: Identity | None = None) -> Result:
        """An interrupted query stays open, for `resume`."""
        if identity:
            result = replace(result, key=identity.key)
        if self.interrupted:
            return result
        body = result.dump()
        with self.store.transaction():
            if identity:
                known: dict[str, Any] = {
                    "status": result.status,
                    "environment": identity.environment,
                    "outline": identity.outline,
                }
                self.store.put(ResultRecord(query=identity.key, result=body, **known))
            if self._journal:
                self._journal.finish(number, body)
        return result

    def _on_tables(self, task: Callable[[Tables, Query], T], query: Query) -> T:
        if self._live:
            return task(Tables(self._live, {}), query)
        return self.worker.call(MOST_BUDGET, task, query)

    def _search(self, study: Study, ledger: Ledger, proposers: Sequence[Proposer]) -> None:
        ledger.restore_trials()
        self._progress(study, None)
        for proposer in proposers:
            for proposal in proposer.propose(study):
                if study.outcome(proposal) is None:
                    trial = study.tell(proposer.name, proposal)
                    ledger.add_trial(trial)
                    self._progress(study, trial)

    def _remember(self, study: Study, winner: Winner | None, credits: list[Credit]) -> None:
        if self.interrupted:
            return
        if study.trials and not winner:
            demote(self.store, study.identity, study.lifted.query)
        gains = {c.edit: c.gain for c in credits if not c.edit.startswith(REWRITE)}
        # A query that is tuned again must not count as more evidence.
        known = {credit.edit for credit in self.store.find(Credit, query=study.key)}
        runs = study.native_seconds
        pulls = [
            (trial.proposal.arm, trial.saved_seconds / runs, trial.spent_seconds / runs)
            for trial in study.trials
            if trial.proposal.arm
        ]
        new = {edit: gain for edit, gain in gains.items() if edit not in known}
        learn(self.store, study.features.situations, new, pulls)
        self.store.put(*credits)
        self._recall.add(study.key, study.features, gains)


def _withheld(winner: Winner) -> str | None:
    return winner.withheld and f"{winner.withheld} until `planopt plans enable`"


def _conclusion(study: Study, detailed: bool) -> Result:
    summary, speedup = _no_gain(study), _confirmed_leader(study)
    best = study.best
    result = Result(
        study.lifted.query.name,
        Status.NO_GAIN,
        summary,
        native_seconds=study.native_seconds,
        floor_seconds=study.floor_seconds,
        trials=len(study.trials),
    )
    if detailed:
        result = replace(
            result, before=Measured.of(study.original, study.explained_facts(study.original))
        )
    if speedup and study.race.accepts(best, speedup):
        result = replace(
            result,
            status=Status.TUNED,
            summary=best.reason,
            native_seconds=speedup.before_seconds,
            speedup=speedup,
            level=best.level,
            patch=diff(study.original, best.plan),
            after=Measured.of(best.plan, study.explained_facts(best.plan)) if detailed else None,
        )
    own_seconds = study.budget.elapsed - study.runs.engine_seconds
    return replace(result, tuning_seconds=study.budget.elapsed, own_seconds=own_seconds)


def _confirmed_leader(study: Study) -> Speedup | None:
    """If the best plan's gain does not hold, the next structure takes the lead."""
    if study.best.plan is study.original:
        study.check_files()
        return None
    for leader in study.leaders:
        with suppress(Refused):
            if leader.structure:
                study.trust.test(leader.structure, MANY_DATABASES)
            if (speedup := study.confirm(leader)) and speedup.significant:
                study.race.lead(leader)
                return speedup
    return None


def _no_gain(study: Study) -> str:
    """What to say if no plan is kept. It claims only what the trials show."""
    trials = f"{len(study.trials)} trial{'s' * (len(study.trials) != 1)}"
    faults = Counter(trial.cause for trial in study.trials if trial.verdict in _FAULTS)
    if faults and faults.total() == len(study.trials):
        return f"every trial failed ({trials}): {faults.most_common(1)[0][0]}"
    if study.best.plan is not study.original:
        return f"the best of {trials} was not surely faster than stock when both were run again"
    failed = f" ({faults.total()} failed: {faults.most_common(1)[0][0]})" if faults else ""
    if not study.has_time():
        return f"the budget of {study.budget.seconds:.3g} s ran out after {trials}{failed}"
    share = study.floor_seconds / study.native_seconds
    reading = f"; {share:.0%} of its time is planning and reading" * (share >= _MOSTLY_READING)
    return f"nothing faster was found in {trials}{failed}{reading}"
