"""What a proposer sees, and what it answers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from planopt.engine.identity import Identity
from planopt.engine.profile import Profile
from planopt.memory.features import Features
from planopt.memory.recall import Advice
from planopt.plan.document import to_document
from planopt.plan.normal_form import digest
from planopt.plan.patch import Patch
from planopt.plan.plan import Plan
from planopt.rewrites.steps import Step
from planopt.verify.verdict import Level, Verdict


@dataclass(frozen=True)
class Proposal:
    """A patch to `base`. One with an `error` could not even be made into a patch.

    `steps` claims that the patched plan is what these library rewrites make of the original. The
    gates replay them, and only believe what they get. For learning, `edits` names the kinds of
    change in the patched plan, and `arm` what this trial is about.

    The search's variations of a new structure have that as their `origin`. `origin_steps` makes
    the same claim from there. `sql` is the text that a proposer wrote, if it did.
    """

    patch: Patch
    reason: str
    base: Plan
    steps: tuple[Step, ...] | None = None
    edits: frozenset[str] | None = None
    arm: str = ""
    error: str = ""
    sql: str = ""
    origin: Plan | None = None
    origin_steps: tuple[Step, ...] | None = None

    @cached_property
    def key(self) -> str:
        return digest((to_document(self.base), self.patch, self.error))


@dataclass(frozen=True)
class Candidate:
    """A plan that gave the right rows. `steps` is None unless library rewrites alone made it.

    One that is not proved means the same as its `structure`, which the tests ran.
    """

    plan: Plan
    level: Level
    seconds: float
    steps: tuple[Step, ...] | None
    reason: str = ""
    edits: frozenset[str] | None = frozenset()
    structure: Plan | None = None


@dataclass(frozen=True)
class Trial:
    """`detail` holds no row values or paths. `saved_seconds` is by how much it beat the best."""

    proposer: str
    proposal: Proposal
    verdict: Verdict
    detail: str = ""
    candidate: Candidate | None = None
    spent_seconds: float = 0.0
    saved_seconds: float = 0.0

    @property
    def cause(self) -> str:
        """The `detail`, without its counterexample."""
        return self.detail.partition(". The smallest counterexample")[0]


class SearchState(Protocol):
    """One query's tuning, as it stands. It changes between a proposer's proposals."""

    @property
    def identity(self) -> Identity: ...

    @property
    def original(self) -> Plan: ...

    @property
    def is_saved_plan(self) -> bool: ...

    @property
    def best(self) -> Candidate: ...

    @property
    def leaders(self) -> Sequence[Candidate]:
        """The best plan, then the fastest of a few other structures."""

    @property
    def name(self) -> str: ...

    @property
    def sql(self) -> str:
        """The query, with its views and without comments."""

    @property
    def trials(self) -> Sequence[Trial]: ...

    @property
    def features(self) -> Features: ...

    @property
    def advice(self) -> Advice: ...

    @property
    def native_seconds(self) -> float: ...

    @property
    def floor_seconds(self) -> float: ...

    def has_time(self) -> bool:
        """Whether the budget has room for another trial."""

    def extend(self, seconds: float) -> None:
        """Add to the budget."""

    def outcome(self, proposal: Proposal) -> Trial | None:
        """Its trial, if it has had one."""

    def facts(self, plan: Plan) -> Profile:
        """Measured on a real run of `plan`."""

    def lift(self, sql: str) -> Plan:
        """A rewrite of the query. Raises `InvalidPlan`."""

    def readable(self, plan: Plan) -> str:
        """As SQL."""

    def probe(self, plan: Plan) -> Mapping[str, Any] | None:
        """The one row of a small query on the tables, or None if there is no time for it."""


class Proposer(Protocol):
    name: str

    def propose(self, state: SearchState) -> Iterator[Proposal]:
        """Each proposal is tried before the next one is asked for. Stop when time is up."""
