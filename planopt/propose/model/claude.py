"""Rounds with the model: several candidates, one chance to repair, then on from the winner."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace

from planopt.errors import InvalidPlan, ModelFault, ModelUnavailable, NoMoreRounds
from planopt.plan.nodes import OneRow, Scan
from planopt.plan.patch import apply_patch, diff
from planopt.propose.model.messages import Messages
from planopt.propose.model.options import ModelOptions
from planopt.propose.model.prompt import request_for
from planopt.propose.model.reply import Suggestion, proposal_of, read_reply
from planopt.propose.proposer import Candidate, Proposal, SearchState
from planopt.propose.turns import best_of, with_variations
from planopt.rewrites.steps import steps_from_json, steps_to_json
from planopt.store import Store
from planopt.verify.verdict import Verdict

_SURE_ROUNDS, _MOST_ROUNDS = 3, 6
_MOST_IDLE_ROUNDS = 3
_NEAR_FLOOR, _MOSTLY_READING = 1.15, 0.7
# The model's trials get this many runs of the best plan, on top of the query's budget.
_EXTRA_RUNS, _LEAST_EXTRA_SECONDS = 20, 10


class ClaudeProposer:
    """`problem` is why the model cannot be used at all, once a call has shown that."""

    name = "claude"

    def __init__(
        self, options: ModelOptions, store: Store, session: str, notify: Callable[[str], None]
    ) -> None:
        self.problem: str | None = None
        self._options = options
        self._messages = Messages(options, store, session)
        self._notify = notify

    def propose(self, state: SearchState) -> Iterator[Proposal]:
        if state.is_saved_plan and any(isinstance(node, OneRow) for node in state.original.nodes):
            self._notify("not sent to the model: this saved plan may hold values from statistics")
            return
        state.extend(max(_EXTRA_RUNS * state.best.seconds, _LEAST_EXTRA_SECONDS))
        idle, query = 0, self._messages.recorded_key(state.identity.key)
        for number in range(1, _MOST_ROUNDS + 1):
            if (
                self.problem
                or idle == _MOST_IDLE_ROUNDS
                or (number > _SURE_ROUNDS and not state.has_time())
            ):
                return
            if not _has_room(state):
                self._notify(f"the model is not asked about {state.name}: it is at its scan floor")
                return
            try:
                # After a round that came to nothing, another structure gets its chance.
                base = state.leaders[idle % len(state.leaders)]
                won = yield from self._round(state, f"{query}/{number}", base)
            except ModelUnavailable as error:
                self.problem = str(error)
                return
            except NoMoreRounds as error:
                self._notify(str(error))
                return
            except ModelFault as error:
                self._notify(f"round {number} with the model came to nothing: {error}")
                won = False
            if won is None:
                return
            idle = 0 if won else idle + 1

    def _round(
        self, state: SearchState, key: str, base: Candidate
    ) -> Generator[Proposal, None, bool | None]:
        """Whether a candidate took the lead. None if the model has no more ideas."""
        won = False
        to_repair: list[str] = []
        for attempt in (key, f"{key}/repair"):
            suggestions, base = self._ask(state, attempt, base, to_repair)
            if not suggestions and not to_repair:
                return None
            to_repair = []
            for suggestion in suggestions:
                tried = []
                for proposal in with_variations(state, proposal_of(suggestion, state, base)):
                    yield proposal
                    tried.append(state.outcome(proposal))
                trial = best_of(filter(None, tried))
                won |= trial.verdict is Verdict.FASTER
                if trial.verdict in (Verdict.INVALID, Verdict.FAILED):
                    to_repair.append(f"{suggestion.model_dump_json()}\nError: {trial.detail}")
            if not to_repair:
                break
        return won

    def _ask(
        self, state: SearchState, key: str, base: Candidate, to_repair: Sequence[str]
    ) -> tuple[list[Suggestion], Candidate]:
        original, call = state.original, self._messages.recorded(key)
        if call is None:
            body, selection = request_for(self._options, state, base, to_repair)
            patch, steps = diff(original, base.plan), steps_to_json(original, base.steps)
            started = time.monotonic()
            try:
                call = self._messages.send(
                    key, body, selection.tier, [patch, steps, base.reason], state.name
                )
            finally:
                state.extend(time.monotonic() - started)
        else:
            base = _recorded_base(state, *call.request["base"])
        if call.outcome != "ok":
            raise ModelFault(call.outcome)
        try:
            return read_reply(call.reply), base
        except ModelFault:
            call.outcome = "malformed reply"
            self._messages.save(call)
            raise


def _has_room(state: SearchState) -> bool:
    """A plan that skips data can be under the floor, and still spend its time on a join."""
    if state.best.seconds > state.floor_seconds * _NEAR_FLOOR:
        return True
    facts = state.facts(state.best.plan)
    reading = sum(fact.ms for node, fact in facts.items() if isinstance(node, Scan))
    return reading < _MOSTLY_READING * sum(fact.ms for fact in facts.values())


def _recorded_base(state: SearchState, patch: object, steps: object, reason: str) -> Candidate:
    try:
        plan = apply_patch(state.original, patch, state.original.tables)
    except InvalidPlan:
        raise ModelFault("its recorded reply is for another plan") from None
    known = (trial.candidate for trial in state.trials if trial.candidate)
    steps = steps_from_json(steps, state.original)
    unknown = replace(state.best, plan=plan, steps=steps, reason=reason, edits=None)
    return next((each for each in (state.best, *known) if each.plan is plan), unknown)
