"""Finds the literals of a query for which its rewrite stays right when both get other values."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import pyarrow as pa

from planopt.engine.lift_value import lift_scalar
from planopt.errors import RunFailed, Unsupported
from planopt.plan.expr import NULL, Cast, Expr
from planopt.plan.literals import Blanked, Family
from planopt.plan.plan import Plan
from planopt.plan.types import type_of
from planopt.verify.lineage import Lineage, Stored
from planopt.verify.pools import DAY
from planopt.verify.sandbox import Sandbox
from planopt.verify.testing import Tally, compare_on_databases

_MOST_LITERALS, _DATABASES_PER_VALUE, _LEAST_WITH_ROWS = 8, 14, 10
_DAYS = (1, -1, 45, -45, 800, -7_000)
_INTERVALS = ((0, 0, 0), (0, 0, DAY // 24), (0, 1, 0), (1, 0, 0), (0, -2, 0), (0, 400, 0))


@dataclass(eq=False)
class Slot:
    """One literal, with its sites in the query and in the rewrite."""

    value: Expr
    columns: frozenset[Stored]
    sites: tuple[list[int], list[int]] = field(default_factory=lambda: ([], []))


class LiteralTests:
    def __init__(self, sandbox: Sandbox, query: Plan, rewrite: Plan, seconds: float) -> None:
        self.tally = Tally()
        self._sandbox = sandbox
        self._plans = query, rewrite
        self._blanked = Blanked.of(query), Blanked.of(rewrite)
        self._deadline = time.monotonic() + seconds

    def free_slots(self) -> list[Slot]:
        slots = self._slots()[:_MOST_LITERALS]
        others = {slot: [*self._other_values(slot, slots)] for slot in slots}
        free = [slot for slot in slots if self._holds([{slot: value} for value in others[slot]])]
        # Two may hold only while they differ, or keep their order.
        while len(free) > 1 and not self._holds([*_together(free, others)], 0):
            free.pop()
        return free

    def family(self, free: Sequence[Slot], declared: str) -> Family:
        ours, theirs = (
            {site: blank for blank, slot in enumerate(free) for site in slot.sites[side]}
            for side in (0, 1)
        )
        return Family.of(self._blanked[0], declared, self._blanked[1], ours, theirs)

    def _holds(self, each: Sequence[Mapping[Slot, Expr]], least: int = _LEAST_WITH_ROWS) -> bool:
        before = self.tally.with_rows
        for seed, values in enumerate(each):
            query, rewrite = (
                blanked.filled({n: new for slot, new in values.items() for n in slot.sites[side]})
                for side, blanked in enumerate(self._blanked)
            )
            left = self._deadline - time.monotonic()
            tally = compare_on_databases(
                self._sandbox, query, rewrite, _DATABASES_PER_VALUE, left, seed
            )
            if tally.counterexample or time.monotonic() > self._deadline:
                return False
            self.tally.databases += tally.databases
            self.tally.with_rows += tally.with_rows
        return bool(each) and self.tally.with_rows - before >= least

    def _slots(self) -> list[Slot]:
        """Not those on counts of rows: small tables cannot show what large ones would do."""
        slots: dict[object, Slot] = {}
        ours, theirs = map(Lineage, self._plans)
        for number, site in enumerate(self._blanked[0].sites):
            if (columns := frozenset(ours.of([site.test]))) and not ours.tallies_rows(site.test):
                slot = slots.setdefault((site.value, columns), Slot(site.value, columns))
                slot.sites[0].append(number)
        own, derived = {site.value for site in self._blanked[0].sites}, set[Slot]()
        for number, site in enumerate(self._blanked[1].sites):
            columns = frozenset(theirs.of([site.test]))
            near = [slot for slot in slots.values() if slot.columns & columns]
            if site.value not in own:  # It may have been worked out from one of the query's.
                derived.update(s for s in near if type_of(s.value, {}) == type_of(site.value, {}))
            elif columns and not theirs.tallies_rows(site.test):
                same = (slot for slot in (*near, *slots.values()) if slot.value is site.value)
                if found := next(same, None):
                    found.sites[1].append(number)
        usable = (slot for slot in slots.values() if slot.sites[1] and slot not in derived)
        # Dates change from run to run more often than anything else.
        return sorted(usable, key=lambda s: not str(type_of(s.value, {})).startswith(("Da", "Ti")))

    def _other_values(self, slot: Slot, slots: Sequence[Slot]) -> Iterator[Expr]:
        type_ = type_of(slot.value, {}) or ""
        try:
            scalar = self._sandbox.evaluate([slot.value])[0][0]
        except RunFailed:
            return
        if not (values := _others(scalar)):
            return
        for value in values:
            with suppress(pa.ArrowException, OverflowError, Unsupported):
                yield lift_scalar(pa.scalar(value, scalar.type))
        alike = (other.value for other in slots if type_of(other.value, {}) == type_)
        yield from [value for value in alike if value is not slot.value][:2]
        yield Cast(NULL, type_)


def _together(
    slots: Sequence[Slot], values: Mapping[Slot, list[Expr]]
) -> Iterator[dict[Slot, Expr]]:
    """In even turns they all move the same way."""
    for turn in range(6):
        places = (turn + place * (turn % 2) for place in range(len(slots)))
        yield {s: values[s][n % len(values[s])] for s, n in zip(slots, places, strict=True)}


def _others(scalar: pa.Scalar) -> list[Any]:
    type_ = scalar.type
    if pa.types.is_date32(type_):
        return [scalar.value + days for days in _DAYS]
    if pa.types.is_timestamp(type_):
        day = pa.scalar(86_400, pa.duration("s")).cast(pa.duration(type_.unit)).value
        return [scalar.value + 1, scalar.value - day // 7, *(scalar.value + n * day for n in _DAYS)]
    value = (
        scalar.as_py() if pa.types.is_interval(type_) or not pa.types.is_temporal(type_) else None
    )
    if isinstance(value, pa.MonthDayNano):
        return [tuple(part * 10 for part in value), *_INTERVALS]
    if isinstance(value, str):
        return ["", "a", value.upper(), f"{value}z", "%", f"%{value[:2]}_"]
    if value is not None and type(value) in (int, float, Decimal):
        return [value + 1, value - 1, value * 0, -abs(value) - 3, value * 10 + 7, value * 1000 + 1]
    return []
