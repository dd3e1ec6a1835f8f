"""The words for how far a plan is trusted, and for how a trial ended."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Level(StrEnum):
    PROVED = "proved"  # Equivalent on any data with the same schema.
    TESTED = "tested"  # Equal rows on these files, and on generated small databases.
    ACCEPTED = "accepted"  # Tested, and a person has read it and said that it holds on any data.


@dataclass(frozen=True)
class Evidence:
    """What speaks for a plan that is not proved. `sql` is the plan, for reading.

    It gave the query's rows on `databases`, of which `with_rows` gave the query something to say.
    It also did with other values for `literals`; `family` makes it for those.
    """

    sql: str
    databases: int
    with_rows: int
    literals: list[str] = field(default_factory=list)
    literal_databases: int = 0
    family: dict[str, Any] | None = None


class Verdict(StrEnum):
    INVALID = "invalid"
    REPEATED = "repeated"
    FAILED = "failed"
    TIMED_OUT = "timed out"
    WRONG = "wrong"
    NOT_FASTER = "not faster"
    FASTER = "faster"


class Refused(Exception):
    def __init__(self, verdict: Verdict, detail: str) -> None:
        super().__init__(detail)
        self.verdict = verdict
