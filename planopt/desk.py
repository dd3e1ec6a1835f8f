"""One-off requests about one query, which the command line, REST and MCP all answer alike."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from pydantic import ValidationError

from planopt.engine.program import Program
from planopt.engine.worker import Host, Worker
from planopt.errors import InputError, InvalidPlan, Unsupported
from planopt.plan.document import Document, to_document
from planopt.plan.patch import Patch, apply_patch
from planopt.plan.plan import Plan
from planopt.propose.model.options import ModelOptions
from planopt.propose.model.prompt import hot_spots, request_for
from planopt.propose.model.reply import Reply, Suggestion, proposal_of
from planopt.propose.proposer import Candidate, Proposal
from planopt.propose.stored import StoredProposer
from planopt.propose.turns import best_of, with_variations
from planopt.runtime import export_tasks
from planopt.store import Store
from planopt.tuning import tasks
from planopt.tuning.budget import MOST_BUDGET
from planopt.tuning.credits import rewrite_credits
from planopt.tuning.ledger import Ledger
from planopt.tuning.queries import Query
from planopt.tuning.result import Measured
from planopt.tuning.study import Study
from planopt.tuning.trust import MORE_DATABASES
from planopt.tuning.tuner import Tuner
from planopt.verify.timing import Speedup, confirm
from planopt.verify.verdict import Level, Refused, Verdict

Format = Literal["sql", "patch", "proto"]
_PROTO_PAIRS, _EXPORT_RUNS = 3, 5


@dataclass(frozen=True)
class Shown:
    plan: Measured
    seconds: float
    floor_seconds: float


@dataclass(frozen=True)
class Tried:
    """The verdict and the speedup are against the stock plan."""

    verdict: Verdict
    detail: str
    level: Level | None
    speedup: Speedup | None
    stored: bool
    hot_spots: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Desk:
    """With `best`, a request is about the query's stored winner instead of its stock plan."""

    def __init__(self, worker: Worker, store: Store) -> None:
        self._worker = worker
        self._store = store

    def document(self, query: Query) -> Document:
        return to_document(self._worker.call(MOST_BUDGET, tasks.lift, query).plan)

    def show(self, query: Query, best: bool = False) -> Shown:
        study, base = self._study(query, best)
        measured = Measured.of(base.plan, study.explained_facts(base.plan))
        return Shown(measured, base.seconds, study.floor_seconds)

    def prompt(self, query: Query, options: ModelOptions, best: bool = False) -> dict[str, Any]:
        study, base = self._study(query, best)
        if not best:  # The plan shown is the stock one, but the stored one is to be beaten.
            for stored in StoredProposer(self._store).propose(study):
                study.tell(StoredProposer.name, stored)
        return request_for(options, study, base)[0]

    def try_patch(self, query: Query, edit: Any, best: bool = False) -> list[Tried]:
        """`edit` is a JSON Patch, a model's reply, or one candidate of such a reply."""
        suggestions = None if isinstance(edit, list) else _suggestions(edit)
        study, base = self._study(query, best)
        ledger = Ledger(self._store, study)
        if suggestions is None:
            proposals = [
                Proposal(edit, "; ".join(filter(None, (base.reason, "a patch"))), base.plan)
            ]
        else:
            proposals = [proposal_of(suggestion, study, base) for suggestion in suggestions]
        proposals = proposals if best else self._after_stored(study, proposals)
        return [_judge(study, ledger, proposal) for proposal in proposals]

    def export(self, query: Query, format_: Format) -> str | Patch | bytes:
        self._worker.call(MOST_BUDGET, tasks.identify, query)
        arguments = self._store.location, query.sql, query.saved, format_ == "sql"
        found = self._worker.call(MOST_BUDGET * _EXPORT_RUNS, export_tasks.exported, *arguments)
        if found is None:
            raise InputError(f"no stored plan may be applied to {query.name}: tune it first")
        if format_ == "patch":
            return found.patch
        if found.program is None or found.sql is None:
            raise Unsupported(
                "this plan needs `attach`: it can raise an error that the query does not, or its"
                " statements must read the clock at one instant"
            )
        return found.sql if format_ == "sql" else self._verified_bytes(query, found.program)

    def _study(self, query: Query, best: bool) -> tuple[Study, Candidate]:
        study = Tuner(self._worker, self._store).study(query)
        if not best:
            return study, study.best
        stored = [study.tell("store", each) for each in StoredProposer(self._store).propose(study)]
        if stored and stored[-1].candidate:
            return study, stored[-1].candidate
        raise InputError(f"{query.name} has no stored plan that still holds")

    def _after_stored(self, study: Study, proposals: list[Proposal]) -> list[Proposal]:
        """As in tuning, the stored winner runs first, unless it is one of the proposals."""
        for stored in StoredProposer(self._store).propose(study):
            same = [each for each in proposals if _result(each) == _result(stored)]
            if same and stored.steps is not None:
                proposals = [replace(p, steps=stored.steps) if p in same else p for p in proposals]
            else:
                study.tell(StoredProposer.name, stored)
        return proposals

    def _verified_bytes(self, query: Query, program: Program) -> bytes:
        """Decoding kills dynamic filters, so the decoded plan has to win by itself."""
        study = Tuner(self._worker, self._store).study(query)
        data = self._worker.call(MOST_BUDGET, export_tasks.encoded, program)
        saved = replace(study.runs.lifted, query=Query(query.name, saved=data))

        def decoded() -> float:
            run = self._worker.call(study.runs.generous_limit, _run_decoded, saved)
            if run.difference:
                raise Unsupported(f"decoded, the plan is wrong ({run.difference}): export SQL")
            return run.seconds

        def stock() -> float:
            return study.runs.run(study.runs.stock)

        if not confirm(stock, decoded, _PROTO_PAIRS, lambda _: study.has_time()).significant:
            raise Unsupported("decoded, the plan is no faster than the stock one: export SQL")
        return data


def edit_of(patch: Any, sql: str | None) -> Any:
    if (patch is None) == (sql is None):
        raise InputError("give either a patch or a rewrite in SQL")
    if sql is not None and not sql.strip():
        raise InputError("the rewrite has no SQL statement")
    return patch if sql is None else {"reason": "a rewrite in SQL", "sql": sql}


def _result(proposal: Proposal) -> Plan | None:
    try:
        return apply_patch(proposal.base, proposal.patch, proposal.base.tables)
    except InvalidPlan:
        return None


def _run_decoded(host: Host, saved: tasks.Lifted) -> tasks.Run:
    return tasks.run(host, saved, None, compare=True)


def _suggestions(edit: Any) -> list[Suggestion]:
    known = isinstance(edit, dict) and edit.keys() & {"candidates", "patch", "rewrites", "sql"}
    if not known:
        raise InvalidPlan("a patch is a JSON list of operations, or an object with 'candidates'")
    try:
        return Reply.model_validate(
            edit if "candidates" in edit else {"candidates": [edit]}
        ).candidates
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidPlan(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _judge(study: Study, ledger: Ledger, proposal: Proposal) -> Tried:
    """Confirm it against the stock plan, and keep it if it beats the stored winner too."""
    trials = [study.tell("user", each) for each in with_variations(study, proposal)]
    trial = shown = best_of(trials)
    if any(_result(each.proposal) is study.best.plan for each in trials) and study.best.reason:
        shown = replace(trial, candidate=study.best)  # It may be the stored winner itself.
    found, speedup, stored, obstacle = shown.candidate, None, False, None
    try:
        if found and found.structure:
            study.trust.test(found.structure, MORE_DATABASES)
        speedup = study.confirm(found) if found else None
        if found and not speedup:
            raise Refused(Verdict.FAILED, "a later run of it went wrong")
        if found and speedup and study.race.accepts(found, speedup):
            study.race.lead(found)
            obstacle = ledger.keep(ledger.confirmed(found, speedup), rewrite_credits(study))
            stored = not obstacle
    except Refused as refusal:
        shown = replace(trial, verdict=refusal.verdict, detail=str(refusal), candidate=None)
    if speedup and shown.candidate:
        behind = speedup.significant and not stored
        detail = (
            obstacle or f"the stored plan stays, at {study.best.seconds * 1000:.0f} ms" * behind
        )
        verdict = Verdict.FASTER if speedup.significant else Verdict.NOT_FASTER
        shown = replace(shown, verdict=verdict, detail=detail)
    for each in trials:
        ledger.add_trial(shown if each is trial else each)
    if not (found := shown.candidate):
        return Tried(shown.verdict, shown.detail, None, None, False, [])
    spots = hot_spots(found.plan, study.facts(found.plan))
    return Tried(shown.verdict, shown.detail, found.level, speedup, stored, spots)
