"""The store's tables, as records. Any change here needs a migration, and a new REVISION.

Patches are relative to the query's original plan. Times are seconds since the epoch.
"""

import time
from enum import StrEnum
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column

REVISION = "0003"

Key = Annotated[str, mapped_column(primary_key=True)]
Indexed = Annotated[str, mapped_column(index=True)]
Json = Annotated[Any, mapped_column(sa.JSON, nullable=True)]


class Record(MappedAsDataclass, DeclarativeBase, kw_only=True):
    type_annotation_map: ClassVar = {str: sa.Text, float: sa.Double, int: sa.BigInteger}


def fields_of(record: Record) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__table__.c.keys()}  # noqa: SIM118


class Dated(MappedAsDataclass, kw_only=True):
    created: Mapped[float] = mapped_column(default_factory=time.time, sort_order=1)


class QueryRecord(Dated, Record):
    """`saved` holds the bytes of a saved plan. `profile` is what recall compares. `sources`
    are the tables of a DataFrame that its SQL has other names for."""

    __tablename__ = "queries"
    key: Mapped[Key]
    name: Mapped[str]
    sql: Mapped[str]
    saved: Mapped[bytes | None]
    document: Mapped[Json]
    schemas: Mapped[Json]
    profile: Mapped[Json]
    sources: Mapped[Json] = mapped_column(default=None)


class TrialRecord(Dated, Record):
    """An invalid patch is kept as it was proposed."""

    __tablename__ = "trials"
    id: Mapped[Key]
    query: Mapped[Indexed]
    session: Mapped[str | None] = mapped_column(index=True)
    proposer: Mapped[str]
    reason: Mapped[str]
    patch: Mapped[Json]
    steps: Mapped[Json]
    verdict: Mapped[Indexed]
    detail: Mapped[str]
    level: Mapped[str | None]
    seconds: Mapped[float | None]
    native_seconds: Mapped[float]
    spent_seconds: Mapped[float]


class ResultRecord(Dated, Record):
    """How a query's latest tuning ended, whether or not it found anything."""

    __tablename__ = "results"
    query: Mapped[Key]
    status: Mapped[Indexed]
    environment: Mapped[str]
    result: Mapped[Json]
    outline: Mapped[str] = mapped_column(default="")


class PlanState(StrEnum):
    ACTIVE = "active"
    PINNED = "pinned"  # Neither tuning nor watching replaces it.
    DISABLED = "disabled"  # By a user, so tuning leaves it disabled.
    DEMOTED = "demoted"  # It no longer beat the stock plan when it was last verified.


class Withheld(StrEnum):
    """Why production stopped running a plan, whatever its state."""

    FAILING = "failing"  # Until it is verified again.
    QUARANTINED = "quarantined"  # It gave other rows than stock, which tuning may not show.


class Winner(Dated, Record):
    """`files` is a digest of the files that it was verified on. `patch` is for `document`.

    `meaning` and `program` hold only under the version `semantics`; `steps` hold under any.
    `sizes` says what its filters kept. `note` is the cause of `withheld`, and `stale` why it
    last did not apply to its own query. One that is not proved has `evidence`, and perhaps a
    `reserve`: the `PLAN_FIELDS` of a slower plan, which runs where this one may not.
    """

    __tablename__ = "winners"
    query: Mapped[Key]
    name: Mapped[str]
    outline: Mapped[Indexed]
    meaning: Mapped[str]
    words: Mapped[str]
    environment: Mapped[str]
    semantics: Mapped[int]
    files: Mapped[str]
    data_bytes: Mapped[int]
    sizes: Mapped[Json]
    level: Mapped[str]
    summary: Mapped[str]
    patch: Mapped[Json]
    steps: Mapped[Json]
    document: Mapped[Json]
    program: Mapped[Json]
    speedup: Mapped[Json]
    state: Mapped[str] = mapped_column(default=PlanState.ACTIVE)
    withheld: Mapped[str | None] = mapped_column(default=None)
    note: Mapped[str] = mapped_column(default="")
    stale: Mapped[str] = mapped_column(default="")
    changed: Mapped[float] = mapped_column(default_factory=time.time, onupdate=time.time)
    evidence: Mapped[Json] = mapped_column(default=None)
    reserve: Mapped[Json] = mapped_column(default=None)

    @property
    def enabled(self) -> bool:
        return self.state in (PlanState.ACTIVE, PlanState.PINNED) and not self.withheld

    def in_reserve(self) -> "Winner | None":
        own = self.reserve and fields_of(self) | self.reserve | {"reserve": None, "stale": ""}
        return Winner(**own) if own else None


PLAN_FIELDS = ("level", "summary", "patch", "steps", "program", "speedup", "sizes", "evidence")


class Usage(Record):
    """A winner in production. `sampling_seconds` went into stock runs, beyond the tuned time."""

    __tablename__ = "usage"
    query: Mapped[Key]
    runs: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    saved_seconds: Mapped[float] = mapped_column(default=0.0)
    sampling_seconds: Mapped[float] = mapped_column(default=0.0)
    comparisons: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)


class Variant(Record):
    """The latest times of a winner and of the stock plan, for one set of literals.

    `failures` counts those in a row.
    """

    __tablename__ = "variants"
    query: Mapped[Key]
    meaning: Mapped[Key]
    tuned: Mapped[Json] = mapped_column(default_factory=list)
    stock: Mapped[Json] = mapped_column(default_factory=list)
    demoted: Mapped[bool] = mapped_column(default=False)
    failures: Mapped[int] = mapped_column(default=0)


class Capture(Record):
    __tablename__ = "captures"
    outline: Mapped[Key]
    sql: Mapped[str]
    runs: Mapped[int]
    seconds: Mapped[float]
    sources: Mapped[Json] = mapped_column(default=None)


class Lookup(Record):
    """How many of the applications' runs had a plan, or had none for this reason."""

    __tablename__ = "lookups"
    outcome: Mapped[Key]
    runs: Mapped[int]


class Credit(Dated, Record):
    """One edit's effect on one query: the time without it, over the time with it."""

    __tablename__ = "credits"
    query: Mapped[Key]
    edit: Mapped[Key]
    gain: Mapped[float]
    in_winner: Mapped[bool]
    measures: Mapped[Json]
    example: Mapped[Json]


class Lesson(Record):
    """What an edit has done in one kind of situation. The seconds are in stock runs."""

    __tablename__ = "lessons"
    edit: Mapped[Key]
    situation: Mapped[Key]
    helped: Mapped[int] = mapped_column(default=0)
    failed: Mapped[int] = mapped_column(default=0)
    saved: Mapped[float] = mapped_column(default=0.0)
    spent: Mapped[float] = mapped_column(default=0.0)


class Promotion(Dated, Record):
    __tablename__ = "promotions"
    edit: Mapped[Key]
    template: Mapped[Json]


class SessionRecord(Dated, Record):
    """The manifest and latest snapshot of a session, whose log is in `Delta`."""

    __tablename__ = "sessions"
    id: Mapped[Key]
    finished: Mapped[bool]
    manifest: Mapped[Json]
    snapshot: Mapped[Json]


class Delta(Record):
    __tablename__ = "deltas"
    __table_args__ = (sa.Index("ix_deltas_number", "session", "number", unique=True),)
    session: Mapped[Key]
    key: Mapped[Key]
    number: Mapped[int]
    kind: Mapped[str]
    body: Mapped[Json]


class Call(Dated, Record):
    """A request to the model. Until its `outcome` is known, `cost` is the most it could be."""

    __tablename__ = "calls"
    session: Mapped[Key]
    key: Mapped[Key]
    model: Mapped[str]
    tier: Mapped[str]
    request: Mapped[Json]
    reply: Mapped[Json] = mapped_column(default=None)
    outcome: Mapped[str] = mapped_column(default="lost")
    input_tokens: Mapped[int] = mapped_column(default=0)
    cached_tokens: Mapped[int] = mapped_column(default=0)
    output_tokens: Mapped[int] = mapped_column(default=0)
    cost: Mapped[float] = mapped_column(default=0.0)


class Job(Dated, Record):
    """A server's task to tune one query. Its `owner` must renew `lease`, or lose it."""

    __tablename__ = "jobs"
    id: Mapped[Key]
    name: Mapped[str]
    session: Mapped[str]
    status: Mapped[Indexed]
    detail: Mapped[str] = mapped_column(default="")
    owner: Mapped[str] = mapped_column(default="")
    lease: Mapped[float] = mapped_column(default=0.0)
    attempts: Mapped[int] = mapped_column(default=0)
