"""Writes a study's trials and its outcome to the store, and takes trials back after a restart."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace

from planopt.engine.identity import SEMANTICS, Identity
from planopt.engine.lower import lower
from planopt.engine.profile import Facts
from planopt.errors import InvalidPlan
from planopt.memory.journal import Journal
from planopt.plan.document import to_document
from planopt.plan.failures import needs_fallback
from planopt.plan.patch import apply_patch, diff
from planopt.propose.proposer import Candidate, Proposal, Trial
from planopt.propose.routes import route_to
from planopt.rewrites.steps import steps_from_json, steps_to_json
from planopt.store import Store
from planopt.store.records import (
    PLAN_FIELDS,
    Credit,
    PlanState,
    QueryRecord,
    TrialRecord,
    Variant,
    Winner,
    Withheld,
)
from planopt.store.succession import hand_over, stored_winner
from planopt.tuning.queries import Query
from planopt.tuning.study import Study
from planopt.tuning.trust import accepted_patches
from planopt.verify.timing import Speedup
from planopt.verify.verdict import Level, Verdict

_RESERVE_LEVELS = {Level.TESTED: (Level.PROVED, Level.ACCEPTED), Level.ACCEPTED: (Level.PROVED,)}


class Ledger:
    """`number` is the query's place in the session of `journal`, if there is one."""

    def __init__(
        self, store: Store, study: Study, journal: Journal | None = None, number: int = 0
    ) -> None:
        self._store = store
        self._study = study
        self._journal = journal
        self._number = number
        query, plan = study.lifted.query, study.original
        record = QueryRecord(
            key=study.key,
            name=query.name,
            sql=query.sql,
            saved=query.saved,
            document=to_document(plan),
            schemas=[[table.path, table.schema] for table in plan.tables.values()],
            profile=asdict(study.features),
            sources=query.sources or None,
        )
        store.put(record)

    def add_trial(self, trial: Trial) -> None:
        study, found, proposal = self._study, trial.candidate, trial.proposal
        key = f"{self._number}/{proposal.key}"
        record = TrialRecord(
            id=f"{self._journal.id}/{key}" if self._journal else secrets.token_hex(16),
            query=study.key,
            session=self._journal.id if self._journal else None,
            proposer=trial.proposer,
            reason=proposal.reason,
            patch=diff(study.original, found.plan) if found else proposal.patch,
            steps=steps_to_json(study.original, found.steps if found else proposal.steps),
            verdict=trial.verdict,
            detail=trial.detail.replace("\0", ""),
            level=found.level if found else None,
            seconds=found.seconds if found else None,
            native_seconds=study.native_seconds,
            spent_seconds=trial.spent_seconds,
        )
        facts = study.facts(found.plan) if found else {}
        body = {
            "query": self._number,
            "files": study.lifted.files,
            "semantics": SEMANTICS,
            "arm": proposal.arm,
            "edits": None if proposal.edits is None else sorted(proposal.edits),
            "saved_seconds": trial.saved_seconds,
            "facts": [facts[n].to_json() if n in facts else None for n in found.plan.nodes]
            if found
            else [],
        }
        with self._store.transaction():
            self._store.put(record)
            if self._journal:
                self._journal.append(key, "trial", body)

    def restore_trials(self) -> None:
        """Trials on files that have changed since prove nothing now, nor do an older planopt's."""
        journal, study = self._journal, self._study
        for key in journal.state.trials.get(str(self._number), ()) if journal else ():
            assert journal is not None
            body, record = journal.read(key), self._store.get(TrialRecord, id=f"{journal.id}/{key}")
            basis = record and (record.query, body["files"], body.get("semantics"))
            if not record or basis != (study.key, study.lifted.files, SEMANTICS):
                continue
            edits = None if body["edits"] is None else frozenset(body["edits"])
            steps = steps_from_json(record.steps, study.original)
            proposal = Proposal(
                record.patch, record.reason, study.original, steps, edits, body["arm"]
            )
            found, facts = None, {}
            if record.level and record.seconds:
                try:
                    plan = apply_patch(study.original, record.patch, study.original.tables)
                except InvalidPlan:
                    continue
                level = Level(record.level)
                known = record.seconds, steps, record.reason, edits
                found = Candidate(plan, level, *known, None if level is Level.PROVED else plan)
                measured = zip(plan.nodes, body["facts"], strict=True)
                facts = {node: Facts(**each) for node, each in measured if each}
            figures = found, record.spent_seconds, body["saved_seconds"]
            trial = Trial(
                record.proposer, proposal, Verdict(record.verdict), record.detail, *figures
            )
            study.restore(key.partition("/")[2], trial, facts)

    def confirmed(self, candidate: Candidate, speedup: Speedup) -> Winner:
        """One that is not proved keeps the best plan of a higher level, for where it cannot run."""
        study, winner = self._study, self._explained(candidate, speedup)
        levels = _RESERVE_LEVELS.get(candidate.level, ())
        other = study.fastest_at(*levels)
        if other and (gain := study.confirm(other)) and gain.significant:
            reserve = self._explained(other, gain)
            winner.reserve = {name: getattr(reserve, name) for name in PLAN_FIELDS}
        return winner

    def _explained(self, candidate: Candidate, speedup: Speedup) -> Winner:
        """With its evidence, or with the steps that fit it to other literals."""
        study = self._study
        if candidate.structure:
            evidence = study.trust.evidence(candidate.structure, candidate.plan)
            winner = self.winner(candidate, speedup)
            winner.evidence, winner.sizes = asdict(evidence), evidence.family and study.sizes()
            return winner
        if candidate.steps is None and (route := route_to(study.original, candidate.plan)):
            candidate = replace(candidate, steps=route.steps)
        return self.winner(candidate, speedup)

    def winner(self, candidate: Candidate, speedup: Speedup) -> Winner:
        study = self._study
        risky = needs_fallback(study.original, candidate.plan)
        return Winner(
            query=study.key,
            name=study.lifted.query.name,
            **asdict(study.identity),
            semantics=SEMANTICS,
            files=study.lifted.files,
            data_bytes=study.lifted.data_bytes,
            sizes=study.sizes() if candidate.steps is not None else None,
            level=candidate.level,
            summary=candidate.reason,
            document=to_document(study.original),
            patch=diff(study.original, candidate.plan),
            steps=steps_to_json(study.original, candidate.steps),
            program=replace(lower(candidate.plan), may_add_errors=risky).to_json(),
            speedup=asdict(speedup),
        )

    def keep(self, winner: Winner, credits: Sequence[Credit] = ()) -> str | None:
        """Why it is not stored, if it is not.

        What a user disabled stays disabled, and what gave other rows stays quarantined.
        """
        study, query = self._study, self._study.lifted.query
        with self._store.transaction():
            stored = stored_winner(self._store, study.identity, query.stored_key, query.name)
            if obstacle := self._obstacle(stored, winner):
                return f"not stored: {obstacle}"
            if stored and stored.state != PlanState.DEMOTED:
                winner.state = stored.state
            if stored and (stored.withheld, stored.semantics) == (Withheld.QUARANTINED, SEMANTICS):
                winner.withheld, winner.note = stored.withheld, stored.note
            self._store.put(winner)
            self._store.put(*credits)
            self._store.delete(Variant, query=study.key)
            hand_over(self._store, study.identity, query.stored_key, winner.name)
            study.trust.accepted = accepted_patches(self._store.get(Winner, query=study.key))
        return None

    def _obstacle(self, stored: Winner | None, winner: Winner) -> str | None:
        study = self._study
        own = stored and (stored.query, stored.semantics) == (study.key, SEMANTICS)
        if accepted_patches(stored if own else None) != study.trust.accepted:
            return "its plan has been accepted or taken back meanwhile"
        if stored and stored.state == PlanState.PINNED:
            again = (t.candidate for t in study.trials if t.candidate and t.proposer == "store")
            if winner.patch not in (stored.patch, *(diff(study.original, c.plan) for c in again)):
                return "another plan is pinned"
        return None


def demote(store: Store, identity: Identity, query: Query) -> None:
    """The stored winner, if there is one, has just failed to pass the gates or to beat stock."""
    if winner := stored_winner(store, identity, query.stored_key):
        active = {"query": winner.query, "state": PlanState.ACTIVE}
        store.update(Winner, {"state": PlanState.DEMOTED}, **active)
