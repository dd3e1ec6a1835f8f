"""A stored plan, fitted to one query: as it was stored, or made again for its literals."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum

import pyarrow as pa
from datafusion import SessionContext

from planopt.engine.files import UNSEEN, files_digest
from planopt.engine.identity import SAVED_PLAN, SEMANTICS
from planopt.engine.lower import lower
from planopt.engine.meaning import Meaning
from planopt.engine.program import Planned, Program
from planopt.plan.failures import needs_fallback
from planopt.plan.literals import Family
from planopt.plan.plan import Plan
from planopt.rewrites import LIBRARY
from planopt.rewrites.steps import Draft, Step, replay, steps_from_json
from planopt.runtime.shelf import Stored
from planopt.store.records import Winner
from planopt.verify.verdict import Level


class Reason(StrEnum):
    """Why a run had the stock plan."""

    NO_PLAN = "no plan"
    SET_ASIDE = "set aside"
    STALE = "stale"
    OTHER_LITERALS = "other literals"
    LEFT_ALONE = "left alone"
    WATCHING = "timing stock"
    UNSAFE = "cannot fall back"
    FAILED = "failed"


@dataclass(frozen=True)
class Miss:
    """`detail` follows the name of the plan `stored`, if there is one."""

    reason: Reason
    detail: str
    stored: Stored | None = None

    def __str__(self) -> str:
        if not self.stored:
            return self.detail
        stale = "is stale: " * (self.reason is Reason.STALE)
        return f"the plan {self.stored.winner.name} {stale}{self.detail}"


@dataclass(eq=False)
class Match:
    """`group` names the literals that it is watched with, and is None for the winner's own.

    A `draft` was made from the steps and never ran in tuning, so its types are `unchecked` at
    first. Rows that are `too_large` to hold can be neither compared nor held back. A plan with
    parameters is checked after a run of over `slow_seconds`, and is `sensitive` to their values if
    they were the cause.
    """

    stored: Stored
    meaning: Meaning
    program: Program
    group: str | None = None
    draft: Draft | None = None
    unchecked: pa.Schema | None = None
    too_large: bool = False
    slow_seconds: float = math.inf
    sensitive: bool = False
    planned: Planned = field(default_factory=dict)

    @property
    def winner(self) -> Winner:
        return self.stored.winner

    def changed_files(self, ctx: SessionContext, tables: SessionContext) -> Miss | None:
        """A tested plan holds for the files that it was verified on, and so does a saved one."""
        if self.winner.level != Level.TESTED and self.winner.words != SAVED_PLAN:
            return None
        if self.winner.files.startswith(UNSEEN):
            cause = "it is only tested, and a change to a table that is no file would not show"
        elif self.winner.files != files_digest(ctx, self.program.tables, tables):
            cause = "it holds only for the files that it was verified on, which have changed"
        else:
            return None
        return Miss(Reason.STALE, cause, self.stored)


def own_match(stored: Stored, meaning: Meaning) -> Match | Miss:
    if stored.winner.semantics == SEMANTICS:
        return Match(stored, meaning, Program.from_json(stored.winner.program))
    cause = "it is from another planopt: run `planopt plans verify`"
    return replayed(stored, meaning, None, fragile=True) or Miss(Reason.STALE, cause, stored)


def replayed(stored: Stored, meaning: Meaning, group: str | None, fragile: bool) -> Match | None:
    """Without `fragile`, the steps that cost much on more rows are left out."""
    if family := family_of(stored.winner):
        plan = family.plan_for(meaning.plan, meaning.declared)
        draft = Draft(plan) if plan else None
    else:
        steps = steps_of(stored.winner, meaning.plan)
        kept = [step for step in steps or () if fragile or not LIBRARY[step.rewrite].fragile]
        draft = None if steps is None else replay(meaning.plan, kept)
    if draft is None:
        return None
    program = replace(lower(draft.plan), may_add_errors=needs_fallback(meaning.plan, draft.plan))
    return Match(stored, meaning, program, group, draft, meaning.schema)


def family_of(winner: Winner) -> Family | None:
    accepted = winner.level == Level.ACCEPTED and winner.semantics == SEMANTICS
    family = accepted and winner.evidence["family"]
    return Family(**family) if family else None


def steps_of(winner: Winner, plan: Plan) -> tuple[Step, ...] | None:
    steps = winner.steps if winner.level == Level.PROVED else None
    return steps_from_json(steps, plan, winner.document)
