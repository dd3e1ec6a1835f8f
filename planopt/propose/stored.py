"""Offers a query's stored winner, and its runners-up, for a fresh trial."""

from __future__ import annotations

from collections.abc import Iterator

from planopt.errors import InvalidPlan
from planopt.plan.patch import diff, patched_plan
from planopt.propose.proposer import Proposal, SearchState
from planopt.rewrites.steps import replay, steps_from_json
from planopt.store import Store
from planopt.store.records import PlanState, TrialRecord, Winner
from planopt.store.succession import stored_winner

_RATIO = TrialRecord.seconds / TrialRecord.native_seconds


class StoredProposer:
    """`key` and `query` are its key and name as it was stored, in case its schema has changed."""

    name = "store"

    def __init__(
        self, store: Store, runners_up: int = 0, key: str | None = None, query: str = ""
    ) -> None:
        self._store = store
        self._runners_up = runners_up
        self._key = key
        self._query = query

    def propose(self, state: SearchState) -> Iterator[Proposal]:
        original = state.original
        winner = stored_winner(self._store, state.identity, self._key, self._query)
        if winner is None:
            return
        # The slower one first, or the other's time would be its limit.
        own = filter(None, (winner.in_reserve(), winner))
        found = [(each.patch, each.summary, each.steps) for each in own]
        if winner.state != PlanState.PINNED:
            found += [(t.patch, t.reason, t.steps) for t in self._others(winner)]
        for patch, reason, recorded in found:
            try:
                steps = steps_from_json(recorded, original, winner.document)
                if draft := steps and replay(original, steps):
                    plan, steps = draft.plan, draft.steps
                else:
                    plan = patched_plan(winner.document, patch, original.tables)
            except InvalidPlan:
                continue
            yield Proposal(diff(original, plan), reason, original, steps)

    def _others(self, winner: Winner) -> list[TrialRecord]:
        """The fastest trial of each other combination of rewrites."""
        ran = self._store.find(TrialRecord, _RATIO < 1, order=_RATIO, limit=50, query=winner.query)
        fastest = {trial.reason: trial for trial in reversed(ran) if trial.reason != winner.summary}
        return sorted(fastest.values(), key=ran.index)[: self._runners_up]
