"""The gates that a proposal passes before its speed counts: valid, new, and the same rows."""

from __future__ import annotations

from collections.abc import Sequence

from planopt.errors import InvalidPlan, RewriteFault
from planopt.plan.canonical import same_meaning
from planopt.plan.patch import apply_patch
from planopt.plan.plan import Plan
from planopt.propose.proposer import Candidate, Proposal
from planopt.rewrites.steps import Step, replay
from planopt.tuning.runs import Runs, WrongRows
from planopt.tuning.trust import FEW_DATABASES, MORE_DATABASES, Trust
from planopt.verify.verdict import Level, Refused, Verdict


class Gates:
    def __init__(self, runs: Runs, trust: Trust, original: Plan) -> None:
        self._runs = runs
        self._trust = trust
        self._original = original

    def admit(self, proposal: Proposal, earlier: Sequence[Candidate], limit: float) -> Candidate:
        """Raises `Refused`, or what its one run of at most `limit` seconds does."""
        plan = self._patched(proposal)
        if any(candidate.plan == plan for candidate in earlier):
            raise Refused(Verdict.REPEATED, "this plan has been tried already")
        steps = _confirmed(self._original, proposal.steps, plan)
        varied = proposal.origin and _confirmed(proposal.origin, proposal.origin_steps, plan)
        structure = proposal.origin if proposal.origin and varied is not None else plan
        proved = [self._original, *(each.plan for each in earlier if each.level is Level.PROVED)]
        if steps is not None or any(same_meaning(each, structure) for each in proved):
            seconds = self._runs.run(plan, limit, compare=True)
            return Candidate(plan, Level.PROVED, seconds, steps, proposal.reason, proposal.edits)
        level = self._trust.test(structure, FEW_DATABASES).level
        self._runs.unproved.add(plan)
        try:
            seconds = self._runs.run(plan, limit, compare=True)
        except WrongRows as error:
            self._runs.check_baseline()
            self._trust.test(structure, MORE_DATABASES)
            raise WrongRows(f"on the real tables {error}, though on no generated one") from None
        return Candidate(plan, level, seconds, None, proposal.reason, proposal.edits, structure)

    def _patched(self, proposal: Proposal) -> Plan:
        if proposal.error:
            raise Refused(Verdict.INVALID, proposal.error)
        try:
            return apply_patch(proposal.base, proposal.patch, self._original.tables)
        except InvalidPlan as error:
            raise Refused(Verdict.INVALID, str(error)) from None


def _confirmed(start: Plan, steps: tuple[Step, ...] | None, plan: Plan) -> tuple[Step, ...] | None:
    try:
        draft = None if steps is None else replay(start, steps)
    except (InvalidPlan, RewriteFault) as error:
        raise Refused(Verdict.FAILED, str(error)) from None
    return draft.steps if draft and draft.plan == plan else None
