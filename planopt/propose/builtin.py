"""The built-in search. It costs many drafts, runs the likeliest, then varies the fastest."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from planopt.plan.document import to_document
from planopt.plan.patch import diff
from planopt.plan.template import Template
from planopt.propose.cardinality import Cardinality
from planopt.propose.cost import CostModel
from planopt.propose.drafts import DraftSearch
from planopt.propose.proposer import Proposal, SearchState
from planopt.propose.pushdown import Pushdown
from planopt.propose.recipes import PUSHDOWN, SWITCHES, USUAL_SWITCHES, Recipe
from planopt.propose.statistics import Statistics
from planopt.rewrites import STRUCTURAL
from planopt.rewrites.steps import Draft, describe
from planopt.verify.verdict import Verdict

# One kind of variation on the leading recipe.
Arm = Callable[[Recipe], Iterable[Recipe]]

_USUAL_PUSHDOWN = Pushdown(most_kept=0.1, fenced=True)
_OTHER_PUSHDOWNS = {
    "filter_by_every_join": Pushdown(0.1, False),
    "filter_in_fewer_scans": Pushdown(0.02, True),
    "filter_in_all_scans": Pushdown(1, True),
}
_REWRITES = tuple(rewrite.name for rewrite in STRUCTURAL)
# Drafts that the model thinks this much worse than the best one are not worth a run.
_PLAUSIBLE = 1.25
_MOST_CORRECTIONS = 4
_MOST_INSTANCES = 3
_WORTH_HEEDING = 1.03
# Leaving these out mostly just measures them, which is not worth a slow query's time.
_RARELY_HURT = ("dense_joins", "no_round_robin", "cheaper_planning", "order_conditions")
_CHEAP_TRIAL_SECONDS = 0.25
_NEAR_FLOOR = 1.1


class BuiltinProposer:
    name = "builtin"

    def propose(self, state: SearchState) -> Iterator[Proposal]:
        original = state.original

        def proposal_of(draft: Draft, edits: frozenset[str], arm: str) -> Proposal:
            patch, reason = diff(original, draft.plan), describe(draft.steps)
            return Proposal(patch, reason, original, draft.steps, edits, arm)

        search = Search(state, Draft(original), proposal_of)
        for proposal in chain(_promoted_patches(state), search.variations()):
            yield proposal
            if not state.has_time():
                return


class Search:
    """`proposal_of` gets a finished draft, the edits in it, and what its trial is about."""

    def __init__(
        self,
        state: SearchState,
        start: Draft,
        proposal_of: Callable[[Draft, frozenset[str], str], Proposal],
    ) -> None:
        self._state = state
        self._proposal_of = proposal_of
        self._estimate = Cardinality(Statistics(state.probe), state.facts(state.original))
        self._estimate.learn(state.facts(state.original))
        seconds = state.native_seconds if start.plan is state.original else state.best.seconds / 2
        self._thinking_seconds = min(max(0.3, seconds), 5)
        self._start = start
        self._tried: list[tuple[Recipe, Proposal]] = []
        self._seen = {state.original}

    def unvaried(self) -> Iterator[Proposal]:
        yield from self._offer(Recipe(self._start, frozenset()), "")

    def variations(self) -> Iterator[Proposal]:
        for _ in range(_MOST_CORRECTIONS):
            self._search = DraftSearch(CostModel(self._estimate))
            self._ordered = self._search.reordered(self._start)
            self._beam = self._search.beam(self._promoted(), self._thinking_seconds * 3)
            opening = self._opening(self._beam[0])
            yield from self._offer(opening, "")
            if not self._estimate.learn(self._state.facts(opening.finish(self._estimate)[0].plan)):
                break
        waiting = self._arms(opening)
        first_pushed = self._leader().draft
        for arm in sorted(waiting, key=self._state.advice.playbook.priority, reverse=True):
            for recipe in waiting[arm](self._leader()):
                yield from self._offer(recipe, arm)
        if self._leader().draft != first_pushed and not self._leader().pushdown:
            yield from self._offer(replace(self._leader(), pushdown=_USUAL_PUSHDOWN), PUSHDOWN)
        # Taking each edit out of the winner shows what it earns, and drops the passengers.
        for edit in sorted(self._leader().finish(self._estimate)[1].difference(SWITCHES)):
            for recipe in self._without(edit, self._leader()):
                yield from self._offer(recipe, f"without {edit}")

    def _offer(self, recipe: Recipe, arm: str) -> Iterator[Proposal]:
        draft, edits = recipe.finish(self._estimate)
        if draft.plan not in self._seen:
            self._seen.add(draft.plan)
            self._tried.append((recipe, self._proposal_of(draft, edits, arm)))
            yield self._tried[-1][1]

    def _leader(self) -> Recipe:
        """The last recipe to take the lead. If none has, the nearest miss."""
        trials = [(recipe, self._state.outcome(proposal)) for recipe, proposal in self._tried]
        if leaders := [r for r, trial in trials if trial and trial.verdict is Verdict.FASTER]:
            return leaders[-1]
        ran = [(trial.candidate.seconds, r) for r, trial in trials if trial and trial.candidate]
        return min(ran, key=lambda pair: pair[0])[1] if ran else Recipe(self._start)

    def _opening(self, draft: Draft) -> Recipe:
        """The usual switches, corrected by what helped and hurt the most similar plans."""
        advice = self._state.advice
        helped = {e for e, gain in advice.gains.items() if gain > _WORTH_HEEDING} | {
            *advice.promoted
        }
        hurt = {edit for edit, gain in advice.gains.items() if gain < 1 / _WORTH_HEEDING}
        switches = (USUAL_SWITCHES - hurt) | (helped.intersection(SWITCHES))
        return Recipe(draft, frozenset(switches), _USUAL_PUSHDOWN if PUSHDOWN in helped else None)

    def _promoted(self) -> Draft:
        draft = self._ordered
        for name in (name for name in _REWRITES if name in self._state.advice.promoted):
            draft = self._adding(name, draft) or draft
        return draft

    def _arms(self, opening: Recipe) -> dict[str, Arm]:
        """In the order that the search takes with an empty memory."""

        def label(edit: str, present: bool) -> str:
            return f"without {edit}" if present else edit

        def pushing(pushdown: Pushdown | None) -> Arm:
            return lambda leader: [replace(leader, pushdown=pushdown)]

        flipped = None if opening.pushdown else _USUAL_PUSHDOWN
        arms = {label(PUSHDOWN, not flipped): pushing(flipped), "other drafts": self._other_drafts}
        for name in _REWRITES:
            arms[name] = partial(self._with_rewrite, name)
            if name in opening.draft.rewrites:
                arms[label(name, True)] = partial(self._with_substitutes, name)
        arms |= {name: pushing(pushdown) for name, pushdown in _OTHER_PUSHDOWNS.items()}
        arms["plain drafts"] = self._plain_drafts
        for name in SWITCHES:
            arms[label(name, name in opening.switches)] = partial(self._toggled, name)
        return arms

    def _plausible(self, leader: Recipe, drafts: Iterable[Draft], slack: float = 1) -> list[Recipe]:
        limit = self._search.cost(self._beam[0]) * _PLAUSIBLE * slack
        return [replace(leader, draft=d) for d in drafts if self._search.cost(d) <= limit]

    def _other_drafts(self, leader: Recipe) -> list[Recipe]:
        return self._plausible(leader, self._beam[1:3])

    def _plain_drafts(self, leader: Recipe) -> list[Recipe]:
        """The model knows nothing of row groups that key filters skip, which plain plans keep."""
        disappointed = self._state.best.seconds > self._state.native_seconds * 0.8
        return self._plausible(leader, (self._ordered, self._start), 1e9 if disappointed else 1.25)

    def _with_rewrite(self, name: str, leader: Recipe) -> list[Recipe]:
        draft = self._adding(name, leader.draft)
        return self._plausible(leader, [draft] if draft else [])

    def _with_substitutes(self, name: str, leader: Recipe) -> list[Recipe]:
        draft = self._search.improved(self._ordered, self._thinking_seconds / 4, without=[name])
        return self._plausible(leader, [draft])

    def _adding(self, name: str, draft: Draft) -> Draft | None:
        moves = self._search.moves(draft, name, time.process_time() + self._thinking_seconds / 4)
        moves = [move for move in moves if self._search.differ_much(draft, move.draft)]
        return min(moves, key=lambda move: move.cost).draft if moves else None

    def _without(self, edit: str, recipe: Recipe) -> Iterator[Recipe]:
        kept = set(recipe.draft.rewrites).intersection(_REWRITES) - {edit}
        if edit == PUSHDOWN:
            yield replace(recipe, pushdown=None)
        elif edit in _REWRITES:
            banned = set(_REWRITES) - kept
            draft = self._search.improved(self._ordered, self._thinking_seconds / 2, banned)
            yield replace(recipe, draft=draft)
        elif len(kept) < 2:
            # Every rewrite comes with a join order, so that is measured without the rewrite.
            yield replace(recipe, draft=self._ordered)
            yield replace(recipe, draft=self._start)

    def _toggled(self, switch: str, leader: Recipe) -> list[Recipe]:
        seconds = self._state.best.seconds
        no_room = seconds < self._state.floor_seconds * _NEAR_FLOOR
        only_measures = switch in leader.switches and switch in _RARELY_HURT
        skipped = seconds > _CHEAP_TRIAL_SECONDS and (no_room or only_measures)
        return [] if skipped else [leader.toggled(switch)]


def _promoted_patches(state: SearchState) -> Iterator[Proposal]:
    for edit, template in state.advice.promoted.items():
        patches = Template(**template).instances(to_document(state.original)) if template else ()
        for patch in islice(patches, _MOST_INSTANCES):
            yield Proposal(patch, f"promoted rule {edit}", state.original, arm=edit)
