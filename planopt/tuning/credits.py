"""Credits each edit with the difference between two trials that differ by it alone."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass

from planopt.memory.features import work_of
from planopt.memory.shapes import REWRITE, shape_undone
from planopt.plan.document import to_document
from planopt.plan.patch import apply_patch, diff
from planopt.plan.plan import Plan
from planopt.plan.template import Template
from planopt.propose.ablation import FREE_FORM, free_form_parts, library_base
from planopt.rewrites import STRUCTURAL
from planopt.store.records import Credit
from planopt.tuning.study import Study
from planopt.verify.verdict import Level, Verdict

_STRUCTURAL = frozenset(rewrite.name for rewrite in STRUCTURAL)


@dataclass(frozen=True)
class _Timed:
    plan: Plan
    times: list[float]

    @property
    def seconds(self) -> float:
        return min(self.times)

    def over(self, other: _Timed) -> float:
        """On equally many runs: a leader has had more, and a plan's first run is its slowest."""
        count = min(len(self.times), len(other.times))
        return min(self.times[:count]) / min(other.times[:count])


def credits_of(study: Study, won: bool) -> list[Credit]:
    timed = _by_edits(study)
    winning = next((edits for edits, run in timed.items() if run.plan is study.best.plan), ())
    pairs: dict[str, list[tuple[_Timed, _Timed]]] = {}
    for edits, run in timed.items():
        for edit in edits:
            if (others := _without(edit, edits, timed)) is not None:
                pairs.setdefault(edit, []).append((timed[others], run))
    credits = []
    for edit, each in pairs.items():
        # The pair nearest to the winner says most about it.
        before, after = min(each, key=lambda pair: min(pair[0].seconds, pair[1].seconds))
        document, patch = to_document(before.plan), diff(before.plan, after.plan)
        template = asdict(Template.of(document, patch)) if edit.startswith(FREE_FORM) else None
        facts = [(run.plan, study.facts(run.plan)) for run in (before, after)]
        credits.append(
            Credit(
                query=study.key,
                edit=edit,
                gain=before.over(after),
                in_winner=won and edit in winning,
                measures=[work_of(plan, each) if each else None for plan, each in facts],
                example={"document": document, "patch": patch, "template": template},
            )
        )
    return credits + (rewrite_credits(study) if won else [])


def rewrite_credits(study: Study) -> list[Credit]:
    """For a winner with a new structure: its gain over what the library alone had reached."""
    best, original = study.best, study.original
    led = next((t for t in study.trials if t.candidate and t.candidate.plan is best.plan), None)
    if not (best.structure and led and led.proposal.origin):
        return []
    shape = shape_undone(original, study.facts(original), best.structure)
    proved = study.fastest_at(Level.PROVED)
    before = study.runs.seconds(proved.plan) if proved else study.native_seconds
    document, patch = to_document(original), diff(original, best.structure)
    sql = {"before": study.sql, "after": study.readable(best.structure), "reason": best.reason}
    template = asdict(Template.of(document, patch))
    facts = [(plan, study.facts(plan)) for plan in (original, best.plan)]
    credit = Credit(
        query=study.key,
        edit=f"{REWRITE}{shape}",
        gain=before / best.seconds,
        in_winner=True,
        measures=[work_of(plan, each) if each else None for plan, each in facts],
        example={"document": document, "patch": patch, "template": template, "sql": sql},
    )
    return [credit] if shape else []


def _without(
    edit: str, edits: frozenset[str], tried: Collection[frozenset[str]]
) -> frozenset[str] | None:
    """A structural rewrite takes along the join orders and flags that only it made possible."""
    rest = edits - {edit}
    if rest in tried:
        return rest
    fewer = (each for each in tried if each and rest & _STRUCTURAL <= each < rest)
    return max(fewer, key=len, default=None) if edit in _STRUCTURAL else None


def _by_edits(study: Study) -> dict[frozenset[str], _Timed]:
    """The fastest run of each combination of edits. A run that timed out took at least so long."""
    base = library_base(study)
    timed = {frozenset[str](): _Timed(study.original, study.runs.times[study.runs.stock])}
    for trial in study.trials:
        edits, proposal = trial.proposal.edits, trial.proposal
        if proposal.origin and proposal.steps is None:
            continue
        if trial.candidate:
            run = _Timed(trial.candidate.plan, study.runs.times[trial.candidate.plan])
            if trial.candidate.steps is None and base.edits is not None:
                edits = edits or base.edits.union(free_form_parts(base.plan, run.plan))
        elif trial.verdict is Verdict.TIMED_OUT:
            plan = apply_patch(proposal.base, proposal.patch, study.original.tables)
            run = _Timed(plan, [min(trial.spent_seconds, study.race.trial_limit)])
        else:
            continue
        if edits and (edits not in timed or run.plan is study.best.plan):
            timed[edits] = run
        elif edits and timed[edits].plan is not study.best.plan:
            timed[edits] = min(timed[edits], run, key=lambda each: each.seconds)
    return timed
