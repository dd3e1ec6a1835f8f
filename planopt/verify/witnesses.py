"""Keeps the few rows on which a query gave an answer, for more databases to start from.

Where answers are rare, random rows hardly ever have one and an awkward row as well.
"""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from planopt.verify.counterexample import shrunk
from planopt.verify.sandbox import Database, Sandbox

_MOST_WAITING, _MOST_SOUGHT = 3, 12


@dataclass(frozen=True)
class Witness:
    """At that `instant`, `core` is as little of `whole` as gives an answer."""

    instant: int
    core: Database
    whole: Database


class Witnesses:
    def __init__(
        self, sandbox: Sandbox, has_answer: Callable[[Database], bool], rng: random.Random
    ) -> None:
        self._sandbox = sandbox
        self._has_answer = has_answer
        self._rng = rng
        self._waiting: deque[tuple[int, Database]] = deque(maxlen=_MOST_WAITING)
        self._by_repeats: dict[int, list[Witness]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting or self._by_repeats)

    def add(self, database: Database) -> None:
        self._waiting.append((self._sandbox.instant, database))

    def seek(self, databases: Iterator[Database]) -> None:
        """Adds the first of a few that has an answer. The rewrite, often far slower, is not run."""
        if found := next(filter(self._has_answer, islice(databases, _MOST_SOUGHT)), None):
            self.add(found)

    def pick(self) -> Witness:
        """Those that repeat few values are likelier: random rounds have many of the others."""
        while self._waiting:
            instant, whole = self._waiting.popleft()
            self._sandbox.set_clock(instant)
            core = shrunk(whole, self._has_answer)
            self._by_repeats.setdefault(_repeats(core), []).append(Witness(instant, core, whole))
        counts = sorted(self._by_repeats)
        [chosen] = self._rng.choices(counts, [rank**-2 for rank, _ in enumerate(counts, 1)])
        return self._rng.choice(self._by_repeats[chosen])


def _repeats(database: Database) -> int:
    columns = (column for rows in database.values() for column in zip(*rows, strict=True))
    return sum(len(column) - len({*map(repr, column)}) for column in columns)
