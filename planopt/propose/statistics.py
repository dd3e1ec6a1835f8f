"""Counts measured on the user's tables: rows, distinct keys, and how often two keys match."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from planopt.plan import expr as ex
from planopt.plan.expr import Cast, Column, Expr, Measure, Op
from planopt.plan.nodes import Aggregate, Join, Node, Scan, filtered, projected
from planopt.plan.plan import Plan
from planopt.plan.types import SIGNED, STRINGS, type_of

Probe = Callable[[Plan], Mapping[str, Any] | None]

_SMALL_ROWS = 300_000
# Primes, so that sampling keys by remainder does not follow a pattern in the keys.
_SAMPLING_RATES = (1, 7, 31, 127, 509, 2039, 8191)
_UNKNOWN_ROWS = 1_000_000
_SETTINGS = {"repartition_joins": False}


@dataclass(frozen=True)
class Keys:
    """Values computed from a scan. Its suffix is dropped, so that equal scans share counts."""

    scan: Scan
    values: tuple[Expr, ...]

    @staticmethod
    def of(scan: Scan, value: Expr) -> Keys:
        stored = value.substitute({n: Column(scan.stored_name(n)) for n in value.columns})
        return Keys(_plain(scan), (stored,))


@lru_cache(maxsize=4096)
def _plain(scan: Scan) -> Scan:
    where = sorted(scan.with_suffix("").where, key=lambda condition: sorted(condition.columns))
    return Scan(scan.table, where=tuple(where))


class Statistics:
    """`probe` may decline, when time is short. Each count then falls back to a guess."""

    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._known: dict[object, float | None] = {}

    def rows(self, scan: Scan) -> float:
        rows = self._measure(_plain(scan), lambda: (_plain(scan), ex.COUNT_ROWS))
        if rows is not None:
            return max(rows, 0.5)
        return self.table_rows(scan) * 0.2 if scan.where else _UNKNOWN_ROWS

    def table_rows(self, scan: Scan) -> float:
        return self.rows(Scan(scan.table))

    def distinct(self, keys: Keys) -> float:
        rows, count = self.rows(keys.scan), self.counted_distinct(keys)
        return max(min(rows if count is None else count, rows), 1)

    def counted_distinct(self, keys: Keys) -> float | None:
        rows = self.rows(keys.scan)
        if rows <= _SMALL_ROWS:
            count = self._measure(keys, lambda: (_grouped(keys, "key"), ex.COUNT_ROWS))
        elif len(keys.values) > 1:
            count = 1.0
            for value in keys.values:
                count *= self.distinct(Keys(keys.scan, (value,)))
        else:  # The whole table's count serves every filter on it.
            whole, value = Scan(keys.scan.table), keys.values[0]
            if type_of(value, whole.columns) not in (*SIGNED, *STRINGS):
                value = Cast(
                    value, "Int32" if type_of(value, whole.columns) == "Date32" else "Utf8"
                )
            call = Measure("approx_distinct", (value,))
            count = self._measure((whole, value), lambda: (whole, call))
        return count

    def match_rate(self, first: Keys, second: Keys) -> float:
        """The chance that a random row of one has the same keys as a random row of the other."""
        small, large = sorted((first, second), key=lambda keys: self.rows(keys.scan))
        pairs = self.rows(small.scan) * self.rows(large.scan)
        if first != second:
            rate, sampled = self._sampling(small)
            matches = self._measure((small, large), lambda: _matches(small, large, rate, sampled))
            if matches is not None:
                return max(matches * rate, 0.5) / pairs
        return 1 / max(self.distinct(first), self.distinct(second))

    def _sampling(self, keys: Keys) -> tuple[int, int]:
        """To keep one key in how many, and which key."""
        whole = [i for i, v in enumerate(keys.values) if type_of(v, keys.scan.columns) in SIGNED]
        if self.rows(keys.scan) <= _SMALL_ROWS or not whole:
            return 1, 0
        counts = {i: self.distinct(Keys(keys.scan, (keys.values[i],))) for i in whole}
        index = max(counts, key=counts.__getitem__)
        return max(r for r in _SAMPLING_RATES if r == 1 or counts[index] / r >= 2_000), index

    def _measure(self, key: object, query: Callable[[], tuple[Node, Measure]]) -> float | None:
        if key not in self._known:
            source, call = query()
            plan = Plan(Aggregate(source, (), (("n", call),)), (("n", Column("n")),))
            row = self._probe(plan.with_settings(_SETTINGS))
            self._known[key] = None if row is None else float(row["n"] or 0)
        return self._known[key]


def _keyed(keys: Keys, prefix: str) -> tuple[Node, tuple[str, ...]]:
    values = {f"planopt_{prefix}_{i}": value for i, value in enumerate(keys.values)}
    return projected(keys.scan, values), tuple(values)


def _grouped(keys: Keys, prefix: str) -> Aggregate:
    return Aggregate(*_keyed(keys, prefix))


def _matches(small: Keys, large: Keys, rate: int, sampled: int) -> tuple[Node, Measure]:
    """Grouping the smaller side first keeps a many-to-many join from exploding."""
    sides = []
    for keys, prefix in ((small, "key"), (large, "other")):
        node, names = _keyed(keys, prefix)
        remainder = Op("%", (Column(names[sampled]), ex.number(rate)))
        sides.append((filtered(node, [Op("=", (remainder, ex.number(0)))] * (rate > 1)), names))
    (build, ours), (probe, theirs) = sides
    counted = Aggregate(build, ours, (("planopt_rows", ex.COUNT_ROWS),))
    on = tuple(Op("=", (Column(a), Column(b))) for a, b in zip(ours, theirs, strict=True))
    return Join("inner", counted, probe, on), Measure("sum", (Column("planopt_rows"),))
