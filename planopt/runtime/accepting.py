"""A person's decision that a tested plan holds on any data."""

from __future__ import annotations

from dataclasses import dataclass

from planopt.engine.identity import SAVED_PLAN, SEMANTICS
from planopt.errors import InputError
from planopt.store import Store
from planopt.store.records import Usage, Variant, Winner
from planopt.verify.verdict import Evidence, Level


@dataclass(frozen=True)
class Waiting:
    """`saving` is in seconds for each run, over the plan that runs once the files have changed."""

    name: str
    key: str
    saving: float


def waiting_plans(store: Store) -> list[Waiting]:
    """Those that would save most come first."""
    found = []
    for winner in store.find(Winner, Winner.words != SAVED_PLAN, level=Level.TESTED):
        if winner.enabled and winner.evidence:
            other, speedup = winner.in_reserve(), winner.speedup
            otherwise = other.speedup["after_seconds"] if other else speedup["before_seconds"]
            found.append(Waiting(winner.name, winner.query, otherwise - speedup["after_seconds"]))
    return sorted(found, key=lambda each: -each.saving)


def evidence_of(winner: Winner) -> Evidence:
    """Raises `InputError` for a plan that cannot be accepted."""
    if winner.words == SAVED_PLAN:
        raise InputError(f"{winner.name} is a saved plan, which holds only for its own files")
    if not winner.evidence or winner.semantics != SEMANTICS:
        raise InputError(f"{winner.name} has not faced today's tests: run `planopt plans verify`")
    return Evidence(**winner.evidence)


def accept(store: Store, winner: Winner) -> Level:
    """The level that it now has."""
    if winner.level != Level.TESTED:
        return Level(winner.level)
    evidence_of(winner)
    _change(store, winner, level=Level.ACCEPTED, stale="")
    return Level.ACCEPTED


def take_back(store: Store, winner: Winner) -> Level:
    """Also for an accepted plan in reserve."""
    if winner.level == Level.PROVED:
        return Level.PROVED
    proved = winner.reserve and winner.reserve["level"] == Level.PROVED
    _change(store, winner, level=Level.TESTED, reserve=winner.reserve if proved else None)
    return Level.TESTED


def _change(store: Store, winner: Winner, **values: object) -> None:
    with store.transaction():
        store.delete(Variant, query=winner.query)  # Their times may be the reserve's.
        store.update(Usage, {"comparisons": 0, "sampling_seconds": 0}, query=winner.query)
        if not store.update(Winner, values, query=winner.query, created=winner.created):
            raise InputError(f"{winner.name} has been tuned again meanwhile: read its new plan")
