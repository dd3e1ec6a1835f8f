"""The search's turn after a proposer's: a new structure gets its join order and its settings."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from planopt.errors import InvalidPlan
from planopt.plan.canonical import same_meaning
from planopt.plan.patch import apply_patch, diff
from planopt.propose.builtin import Search
from planopt.propose.proposer import Proposal, SearchState, Trial
from planopt.propose.routes import route_to
from planopt.rewrites.steps import Draft
from planopt.verify.verdict import Verdict

_MOST_TRIALS, _RUNS, _LEAST_SECONDS = 10, 15, 5.0
# A structure that is this much behind, in the search's order and in its own, is given up.
_PROMISING = 1.3


def with_variations(state: SearchState, proposal: Proposal) -> Iterator[Proposal]:
    """As for a proposer, each is tried before the next one is asked for."""
    try:
        plan = apply_patch(proposal.base, proposal.patch, state.original.tables)
    except InvalidPlan:
        plan = proposal.base
    if proposal.error or proposal.steps is not None or same_meaning(proposal.base, plan):
        yield proposal
        return
    route = route_to(state.original, plan)
    start = route or Draft(plan)

    def variation(draft: Draft, edits: frozenset[str], arm: str) -> Proposal:
        patch = diff(state.original, draft.plan)
        each = replace(proposal, patch=patch, base=state.original, origin=start.plan)
        if route:
            return replace(each, steps=draft.steps, edits=edits)
        return replace(each, origin_steps=draft.steps)

    seconds = max(_RUNS * state.best.seconds, _LEAST_SECONDS)
    state.extend(seconds)
    search, trials = Search(state, start, variation), list[Trial]()
    offers, deadline = search.variations(), None
    for each in islice(chain(islice(offers, 1), search.unvaried(), offers), _MOST_TRIALS):
        yield each
        trials += filter(None, [state.outcome(each)])
        deadline = deadline or time.monotonic() + seconds  # The first one has borne the tests.
        best = best_of(trials)
        promising = best.candidate and best.candidate.seconds < state.best.seconds * _PROMISING
        if trials[-1].verdict is Verdict.WRONG or (
            trials[1:] and (not promising or time.monotonic() > deadline)
        ):
            return


def best_of(trials: Iterable[Trial]) -> Trial:
    """The one that stands for the variations of one proposal. A wrong one condemns them all."""
    listed = list(trials)
    for verdict in (Verdict.WRONG, Verdict.FASTER):
        if found := [trial for trial in listed if trial.verdict is verdict]:
            return found[-1]
    timed = [(trial.candidate.seconds, n) for n, trial in enumerate(listed) if trial.candidate]
    return listed[min(timed)[1] if timed else -1]
