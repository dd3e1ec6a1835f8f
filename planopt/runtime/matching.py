"""Finds the stored plan that may serve a query: its own, or one tuned for like literals."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from cachetools import LRUCache, TTLCache
from datafusion import DataFrame, SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.derivation import Derivation
from planopt.engine.identity import SEMANTICS, Identity, environment_of
from planopt.engine.meaning import Asked, Meaning, Meanings
from planopt.engine.query_text import QueryText
from planopt.engine.sizes import Change, change_of
from planopt.errors import InvalidPlan, Unsupported
from planopt.plan.document import to_document
from planopt.plan.plan import Plan
from planopt.runtime.match import Match, Miss, Reason, family_of, own_match, replayed
from planopt.runtime.plans import shown_state
from planopt.runtime.shelf import Stored
from planopt.store.records import Withheld

NO_PLAN = Miss(Reason.NO_PLAN, "no plan is stored for this query")
_CACHED_MATCHES, _CACHED_SECONDS = 1_000, 3_600
_REPLAY_SECONDS_PER_NODE = 0.002
_LITTLE_GROWTH = 1.5
_MOST_TRIED = 4
# After a replay that came to nothing, the next one has to promise this many times its cost more.
_DOUBT = 6
_FAILED = Miss(Reason.FAILED, "fitting its plan to it failed")


class Matcher:
    """`plans` gives the stored plans of an outline. With `offline`, no query is waiting: a replay
    may take longer than one run of it would save, and nothing is counted in the tables."""

    def __init__(
        self,
        ctx: SessionContext,
        plans: Callable[[str], tuple[Stored, ...]],
        meanings: Meanings | None = None,
        offline: bool = False,
    ) -> None:
        self.meanings = meanings or Meanings(ctx)
        self._ctx = ctx
        self._plans = plans
        self._offline = offline
        self._lock = threading.Lock()
        self._matches: TTLCache[object, Match | Miss] = TTLCache(_CACHED_MATCHES, _CACHED_SECONDS)
        self._seen: LRUCache[str, bool] = LRUCache(_CACHED_MATCHES)
        # By outline: what its last replay cost, and the doubt that the next one is any use.
        self._replays: LRUCache[str, tuple[float, int]] = LRUCache(_CACHED_MATCHES)

    def match(
        self, asked: Asked, stock: DataFrame, patient: bool = False, reserves: bool = False
    ) -> Match | Miss:
        """If `patient`, a replay need not pay for itself. `reserves` stand in for their plans."""
        if not (plans := self._plans(asked.outline)):
            return NO_PLAN
        if reserves:
            plans = tuple(each.reserve or each for each in plans)
        if not any(each.winner.enabled for each in plans):
            return _set_aside(plans[0])
        if isinstance(asked, QueryText) and asked.bound and len(plans) == 1:
            found = self._fitted(plans, replace(asked, symbolic=True), stock)
            if isinstance(found, Match):
                return found
        if not (self._offline or patient or self._pays(plans, asked.words)):
            detail = "would take longer to fit to these literals than one run saves"
            return Miss(Reason.OTHER_LITERALS, detail, plans[0])
        return self._fitted(plans, asked, stock)

    def match_saved(self, data: bytes, plan: Plan) -> Match | Miss:
        identity = Identity.of_saved(self._ctx, data)
        if not (plans := self._plans(identity.outline)):
            return NO_PLAN
        return self._cached(plans, Meaning(plan, None, identity.meaning), None, identity.words, 0)

    def _fitted(self, plans: tuple[Stored, ...], asked: Asked, stock: DataFrame) -> Match | Miss:
        words, started = asked.words, time.perf_counter()
        try:
            meaning = self.meanings.of(asked, stock)
        except Unsupported as reason:
            if own := [each for each in plans if each.winner.words == words]:
                return Miss(Reason.STALE, f"the query is now left alone: {reason}", own[0])
            return Miss(Reason.LEFT_ALONE, f"the query is left alone: {reason}")
        return self._cached(plans, meaning, asked, words, started)

    def _cached(
        self,
        plans: tuple[Stored, ...],
        meaning: Meaning,
        asked: Asked | None,
        words: str,
        started: float,
    ) -> Match | Miss:
        environment = environment_of(self._ctx)
        key = plans, meaning.digest, meaning.borrowed, words, environment
        with self._lock:
            found = self._matches.get(key)
        if found is None:
            found = _FAILED
            try:
                fitting = [each for each in plans if each.winner.environment == environment]
                cause = f"it was tuned for {plans[0].winner.environment}, and this is {environment}"
                found = (
                    self._best(fitting, meaning, asked, words)
                    if fitting
                    else Miss(Reason.STALE, cause, plans[0])
                )
            finally:  # What fails is not tried on every query.
                with self._lock:
                    self._matches[key] = found
                    if all(each.winner.words != words for each in plans):
                        doubt = _DOUBT * isinstance(found, Miss)
                        self._replays[plans[0].winner.outline] = (
                            time.perf_counter() - started,
                            doubt,
                        )
        return (
            _set_aside(found.stored)
            if isinstance(found, Match) and not found.winner.enabled
            else found
        )

    def _pays(self, plans: Sequence[Stored], words: str) -> bool:
        """Literals that come only once must earn their replay in that one run."""
        winner = plans[0].winner
        saving = winner.speedup["before_seconds"] - winner.speedup["after_seconds"]
        usual = _REPLAY_SECONDS_PER_NODE * len(winner.document["nodes"])
        with self._lock:
            again, self._seen[words] = words in self._seen, True
            if again or any(each.winner.words == words for each in plans):
                return True
            cost, doubt = self._replays.get(winner.outline, (usual, 0))
            self._replays[winner.outline] = cost, max(doubt - 1, 0)
        return bool(saving > cost * (1 + doubt))

    def _best(
        self, plans: Sequence[Stored], meaning: Meaning, asked: Asked | None, words: str
    ) -> Match | Miss:
        current = [each for each in plans if each.winner.semantics == SEMANTICS]
        own = [each for each in current if each.winner.meaning == meaning.digest]
        own.sort(key=lambda each: each.winner.words != words)
        own += [each for each in plans if each not in current and each.winner.words == words]
        if own:
            return own_match(own[0], meaning) if own[0].winner.enabled else _set_aside(own[0])
        if changed := [each for each in current if each.winner.words == words]:
            return _after_change(changed[0], meaning)
        for each in plans:
            if each.winner.withheld == Withheld.QUARANTINED:
                return _set_aside(each)
        enabled = (each for each in plans if each.winner.enabled)
        able = [e for e in enabled if e.winner.steps is not None or family_of(e.winner)]
        if not able:
            return Miss(Reason.OTHER_LITERALS, "holds only for its own literals", plans[0])
        if isinstance(asked, QueryText) and asked.symbolic:
            found = _replayed(able[0], meaning, "parameters", fragile=False)
            if isinstance(found, Match):
                found.slow_seconds = found.winner.speedup["before_seconds"]
            return found
        return self._nearest(able[:_MOST_TRIED], meaning, asked)

    def _nearest(
        self, plans: Sequence[Stored], meaning: Meaning, asked: Asked | None
    ) -> Match | Miss:
        """The plan whose own literals kept most nearly as many rows as these do."""
        changes = {each: self._change(each, meaning, asked) for each in plans}
        found: Match | Miss = Miss(Reason.OTHER_LITERALS, "was tuned for far fewer rows", plans[0])
        for stored, change in sorted(changes.items(), key=lambda item: item[1].distance):
            if change.growth <= stored.most_growth and isinstance(found, Miss):
                doublings = round(math.log2(change.growth))
                group = f"{2**doublings}x rows" if change.factors else "other literals"
                alike = bool(change.factors) and change.growth <= _LITTLE_GROWTH
                found = _replayed(stored, meaning, group, fragile=alike)
        return found

    def _change(self, stored: Stored, meaning: Meaning, asked: Asked | None) -> Change:
        sizes = {} if self._offline else stored.winner.sizes or {}
        bindings = Bindings(tables=asked.source_frames if isinstance(asked, Derivation) else {})
        return change_of(self._ctx, meaning.plan, sizes, stored.most_growth, bindings)


def _set_aside(stored: Stored) -> Miss:
    winner = stored.winner
    state = shown_state(winner.state, winner.withheld)
    return Miss(Reason.SET_ASIDE, f"is {state}" + f": {winner.note}" * bool(winner.note), stored)


def _replayed(stored: Stored, meaning: Meaning, group: str, fragile: bool) -> Match | Miss:
    with suppress(InvalidPlan):  # It was tuned on another schema.
        if match := replayed(stored, meaning, group, fragile):
            return match
    detail = "has a step that does not apply here"
    if family_of(stored.winner):
        detail = f"holds only for other values of {', '.join(stored.winner.evidence['literals'])}"
    return Miss(Reason.OTHER_LITERALS, detail, stored)


def _after_change(stored: Stored, meaning: Meaning) -> Match | Miss:
    """For the same text with another meaning. A `*` that now has more columns keeps its plan."""
    if not stored.winner.enabled:
        return _set_aside(stored)
    then, now = stored.winner.document, to_document(meaning.plan)
    if len(now["output"]) > len(then["output"]):
        found = _replayed(stored, meaning, "more columns", fragile=True)
        if isinstance(found, Match):
            return found
    cause = "a column or function that it reads has another type"
    if now != then:
        cause = "a view, table or function that it reads has changed"
    return Miss(Reason.STALE, cause, stored)
