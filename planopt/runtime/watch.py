"""Watches a stored plan's times, rows and failures, and stops one that does badly."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from enum import Enum, auto

from cachetools import LRUCache

from planopt.runtime.match import Match
from planopt.runtime.outbox import Outbox
from planopt.store.records import PlanState, Usage, Variant, Withheld, fields_of
from planopt.verify.verdict import Level

log = logging.getLogger("planopt")
# Under 2%, because the cost of a stock run is only known afterwards.
SAMPLING_SHARE = 0.015
PROBATION_SHARE, PROBATION_COMPARISONS, ADVANCED_COMPARISONS = 0.1, 20, 3
MOST_FAILURES = 3
_KEPT_TIMES = 3
_SLOWER, _FAR_SLOWER = 0.95, 0.5
_COUNTS = ("runs", "seconds", "saved_seconds", "sampling_seconds", "comparisons", "failures")


class Choice(Enum):
    TUNED = auto()
    STOCK = auto()
    SAMPLE = auto()  # The stock plan, for its time.
    COMPARE = auto()  # Both plans, for their rows and times.


class Watcher:
    """A variant's `stock` holds, for each sample, its seconds, its ratio to the tuned time, and
    the bytes of the files. `data_bytes` measures those for a match."""

    def __init__(self, outbox: Outbox, data_bytes: Callable[[Match], int]) -> None:
        self._outbox = outbox
        self._data_bytes = data_bytes
        self._lock = threading.Lock()
        self._sightings: LRUCache[str, int] = LRUCache(10_000)

    def variant(self, match: Match) -> Variant:
        """Literals that keep coming are watched by themselves, and the others by their group."""
        key, variants = match.meaning.digest, match.stored.variants
        with self._lock:
            count = self._sightings[key] = self._sightings.get(key, 0) + 1
            if match.group is None:
                key = match.winner.query
            elif count <= _KEPT_TIMES and key not in variants:
                key = match.group
            if key not in variants:
                variants[key] = Variant(query=match.winner.query, meaning=key)
            return variants[key]

    def choice(self, match: Match, variant: Variant) -> Choice:
        pinned, usage = match.winner.state == PlanState.PINNED, match.stored.usage
        if match.winner.level == Level.ACCEPTED and self._is_on_probation(match, variant):
            return Choice.COMPARE
        if not variant.tuned:
            return Choice.TUNED
        tuned, (seconds, ratio, then) = min(variant.tuned), _last_sample(match, variant)
        credit = usage.seconds * SAMPLING_SHARE - usage.sampling_seconds
        if credit >= tuned * max(ratio, 1):
            return Choice.COMPARE
        if pinned or len(variant.tuned) < _needed(seconds / tuned):
            return Choice.TUNED
        # Slower than stock was, and not because there is more data: a sample should cost nothing.
        lost = credit >= 0 and tuned > seconds and tuned > seconds * self._data_bytes(match) / then
        return Choice.SAMPLE if lost or ratio < _SLOWER else Choice.TUNED

    def ran(self, match: Match, variant: Variant, seconds: float) -> None:
        saved = seconds * (_last_sample(match, variant)[1] - 1)
        with self._lock:
            variant.tuned, variant.failures = [*variant.tuned, seconds][-_KEPT_TIMES:], 0
            self._record(match, variant, runs=1, seconds=seconds, saved_seconds=saved)

    def sampled(self, match: Match, variant: Variant, seconds: float) -> None:
        stored_bytes = self._data_bytes(match)
        with self._lock:
            tuned = min(variant.tuned, default=seconds)
            self._add_sample(match, variant, [seconds, seconds / tuned, stored_bytes])
            # A sample that cost nothing is charged a little, or every run would be one.
            cost = max(seconds - tuned, seconds * 0.3)
            self._record(match, variant, runs=1, seconds=seconds, sampling_seconds=cost)

    def compared(self, match: Match, variant: Variant, stock: float, tuned: float) -> None:
        stored_bytes = self._data_bytes(match)
        with self._lock:
            self._add_sample(match, variant, [stock, stock / tuned, stored_bytes])
            self._record(match, variant, comparisons=1)

    def charge(self, match: Match, variant: Variant, seconds: float) -> None:
        """For a comparison. It may be negative, to settle an amount that was held for one."""
        with self._lock:
            self._record(match, variant, sampling_seconds=seconds)

    def expected_cost(self, match: Match, variant: Variant) -> float:
        seconds, ratio, _ = _last_sample(match, variant)
        return float(min(variant.tuned) * max(ratio, 1) if variant.tuned else seconds)

    def failed(self, match: Match, variant: Variant, cause: str) -> None:
        """It failed where the stock plan did not."""
        with self._lock:
            variant.failures += 1
            self._record(match, variant, failures=1)
        if variant.failures == MOST_FAILURES:
            log.warning("the plan for %s keeps failing, and is set aside", match.winner.name)
            if match.group is None:
                self._outbox.withhold(match.winner, Withheld.FAILING, cause)

    def differed(self, match: Match, difference: str) -> None:
        name = match.winner.name
        log.error("the plan for %s is quarantined: beside the stock plan, %s", name, difference)
        self._outbox.withhold(match.winner, Withheld.QUARANTINED, difference)

    def _is_on_probation(self, match: Match, variant: Variant) -> bool:
        """An accepted plan gets a larger share at first, and an advance for new data."""
        usage, speedup = match.stored.usage, match.winner.speedup
        if usage.comparisons >= PROBATION_COMPARISONS:
            return False
        stock = speedup["before_seconds"]
        credit = usage.seconds * PROBATION_SHARE - usage.sampling_seconds
        if credit >= stock or not self._outbox.is_kept:
            return bool(credit >= stock)
        if credit + stock * ADVANCED_COMPARISONS < stock / 2:
            return False
        other_literals = match.group is not None and not variant.stock
        return other_literals or self._data_bytes(match) != _last_sample(match, variant)[2]

    def _add_sample(self, match: Match, variant: Variant, sample: list[float]) -> None:
        variant.stock = [*variant.stock, sample][-_KEPT_TIMES:]
        if sample[1] >= _SLOWER or match.winner.state == PlanState.PINNED:
            return
        ratios = [ratio for _, ratio, _ in variant.stock]
        needed = _needed(max(ratios[-2:]))
        if len(ratios) >= needed and max(ratios[-needed:]) < _SLOWER:
            variant.demoted = True
            log.warning("the plan for %s is demoted: stock is now faster", match.winner.name)
        else:  # A busy spell must not count against it twice: it gets another run first.
            variant.tuned = variant.tuned[-(_needed(sample[1]) - 1) :]

    def _record(self, match: Match, variant: Variant, **counts: float) -> None:
        usage = match.stored.usage
        usage.comparisons += int(counts.get("comparisons", 0))
        usage.seconds += counts.get("seconds", 0)
        usage.sampling_seconds += counts.get("sampling_seconds", 0)
        self._outbox.send(Usage(query=variant.query, **counts), _COUNTS)  # type: ignore[arg-type]
        self._outbox.send(Variant(**fields_of(variant)))


def set_aside(match: Match, variant: Variant) -> str | None:
    """The state that keeps the plan from running with these literals."""
    if not match.winner.enabled:
        return match.winner.withheld or match.winner.state
    if variant.failures >= MOST_FAILURES:
        return Withheld.FAILING
    return PlanState.DEMOTED if variant.demoted else None


def _needed(ratio: float) -> int:
    """How many times in a row a loss must show."""
    return 2 if ratio < _FAR_SLOWER else _KEPT_TIMES


def _last_sample(match: Match, variant: Variant) -> list[float]:
    speedup = match.winner.speedup
    verified = [speedup["before_seconds"], speedup["ratio"], max(match.winner.data_bytes, 1)]
    return variant.stock[-1] if variant.stock else verified
