"""A few values for the columns of one domain: close enough to tie, and around its constants."""

from __future__ import annotations

import datetime as dt
import math
import random
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

import pyarrow as pa

from planopt.engine.session import is_text

SECOND = 10**9
DAY = 86_400 * SECOND
_UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_TIME_STEPS = (SECOND, 60 * SECOND, 1_800 * SECOND, 6 * 3_600 * SECOND, DAY, DAY, DAY, 7 * DAY)
# The ends of years and months, a leap day, changes of summer time, and the epoch.
DAYS = tuple(
    (dt.date.fromisoformat(day) - dt.date(1970, 1, 1)).days * DAY
    for day in (
        *("2024-01-01", "2024-02-29", "2024-03-10", "2025-06-01", "2025-10-26", "2026-01-31"),
        *("2001-09-09", "2038-01-19", "1970-01-01"),
    )
)
_NUMBERS = (0, 0, 1, 2, 3, 10, 99, -2)
_LARGE_NUMBERS = (-1_000, 10**6 + 1, 2**31 - 1, 2**32, 10**12, 2**53 + 1)
_WORDS = (
    ("a", "b", "c", "d", "e", "f", "g", "h"),
    ("a", "A", "", "ab", "b", " a", "a b", "é"),
    ("1", "2", "10", "9", "-1", "0", "01", "100"),
    ("a,b", "b|a", "a b c", "a@b.c", "https://www.a.b/c/d?e=f", "http://b.c", "/a/b", "a-b_c.d"),
)
_ODD_FLOATS = (math.nan, math.inf, -math.inf, -0.0)
_MOST_ANCHORS, _LONGEST_TEXT, _SCATTER = 6, 2_000, 40


class Pool:
    """`spread` is about how many values it has. `wild` adds some that are far from the others."""

    def __init__(
        self,
        rng: random.Random,
        constants: Iterable[pa.Scalar],
        spread: int,
        wild: bool,
        ranged: bool,
    ) -> None:
        self._rng = rng
        self._constants = [leaf for constant in constants for leaf in _leaves(constant)]
        self._spread = spread
        self._wild = wild
        self._ranged = ranged
        self.values = cache(self._values)

    def _values(self, type_: pa.DataType) -> list[Any]:
        """None of them is NULL, unless the type has no other."""
        found = [value for value in self._candidates(type_) if _fits(value, type_)]
        return found or [value for value in (0, 1, None) if _fits(value, type_)][:2]

    def _candidates(self, type_: pa.DataType) -> Sequence[Any]:
        kinds = pa.types
        if kinds.is_dictionary(type_):
            return self.values(type_.value_type)
        if kinds.is_nested(type_):
            return [self._nested(type_) for _ in range(self._spread + 3)]
        if kinds.is_boolean(type_):
            return [True, False]
        if _is_number(type_):
            return self._numbers_as(type_)
        if kinds.is_interval(type_):
            return [(0, 0, 0), (0, 1, 0), (1, 0, 0), (0, 30, 0), (0, 0, DAY), (0, -1, 1)]
        if kinds.is_temporal(type_):
            return self._times_as(type_)
        if kinds.is_fixed_size_binary(type_):
            return [bytes([byte]) * type_.byte_width for byte in (0, 97, 255)]
        if "binary" in str(type_):
            return [*(text.encode() for text in self._texts), *[b"\xff\x00"] * self._wild]
        return self._texts if is_text(type_) else []

    def _nested(self, type_: pa.DataType) -> Any:
        def value(field: pa.Field) -> Any:
            missing = field.nullable and self._rng.random() < 0.1
            return None if missing else self._rng.choice(self.values(field.type))

        if pa.types.is_struct(type_):
            return {field.name: value(field) for field in type_}
        size = getattr(type_, "list_size", self._rng.choice((0, 1, 2, 2, 3, 4)))
        if pa.types.is_map(type_):
            return [*{value(type_.key_field): value(type_.item_field) for _ in range(size)}.items()]
        return [value(type_.field(0)) for _ in range(size)]

    def _numbers_as(self, type_: pa.DataType) -> list[Any]:
        if pa.types.is_floating(type_):
            # Sums of these are exact, whatever the order of their terms.
            near = [round(n * 64) / 64 + nudge / 4 for n, nudge in self._numbers if abs(n) < 1e10]
            odd = self._rng.sample(_ODD_FLOATS, 2) if self._wild else []
            return [*near, *odd, *(float(n) for n, nudge in self._numbers[-1:] if not nudge)]
        if pa.types.is_integer(type_):
            return [math.floor(number) + nudge for number, nudge in self._numbers]
        units = (math.floor(n.scaleb(type_.scale)) + nudge for n, nudge in self._numbers)
        return [Decimal(f"{count}E{-type_.scale}") for count in units]

    def _times_as(self, type_: pa.DataType) -> list[int]:
        is_date = pa.types.is_date(type_)
        unit = DAY if is_date else _UNITS[type_.unit]
        points = self._times
        if pa.types.is_duration(type_):
            points = [(time - points[0][0], nudge) for time, nudge in points]
        ticks = [time // unit + nudge for time, nudge in points]
        if pa.types.is_time(type_):
            return [tick % (DAY // unit) for tick in ticks]
        return [tick * 86_400_000 for tick in ticks] if type_ == pa.date64() else ticks

    @cached_property
    def _numbers(self) -> list[tuple[Decimal, int]]:
        anchors, choice = self._constants_of(_is_number, _decimal), self._rng.choice
        centre = choice(anchors if anchors and self._rng.random() < 0.6 else _NUMBERS)
        steps = [abs(anchor) / parts for anchor in anchors if anchor for parts in (1, 2)]
        step = choice(steps if steps and self._rng.random() < 0.5 else (1, 1, 1, 2, 10))
        if self._wild and self._ranged:
            centre = choice(_LARGE_NUMBERS)
        far = self._rng.sample(_LARGE_NUMBERS, 2) if self._wild and not self._ranged else []
        points = [*((n, 0) for n in far), *self._points(centre, step, anchors)]
        return [(Decimal(number), nudge) for number, nudge in points]

    @cached_property
    def _times(self) -> list[tuple[int, int]]:
        choice = self._rng.choice
        anchors = self._constants_of(_is_instant, _nanoseconds)
        numbers = [int(n) for n in self._constants_of(_is_number, _decimal)]
        anchors += (int((year - 1970) * 365.25) * DAY for year in numbers if 1900 < year < 2200)
        lengths = [abs(n) for n in self._constants_of(_is_length, _nanoseconds) if n]
        # A number that meets a time counts some unit of it.
        counted = (abs(n) * unit for n in numbers for unit in (*_UNITS.values(), 60 * SECOND, DAY))
        lengths += (length for length in counted if SECOND <= length <= 400 * DAY)
        usual = (*_TIME_STEPS, 31 * DAY, *[365 * DAY] * (not self._ranged))
        step = (
            choice(lengths) // choice((1, 1, 2))
            if lengths and self._rng.random() < 0.5
            else choice(usual)
        )
        centre = choice(anchors if anchors and self._rng.random() < 0.8 else DAYS)
        return self._points(centre, step, anchors)

    def _points(self, centre: Any, step: Any, anchors: Sequence[Any]) -> list[tuple[Any, int]]:
        """Each is a value, and how many of a column's smallest units to add to it."""
        rng, first = self._rng, -self._rng.randrange(self._spread)
        # Mostly neighbours. Scattered ones reach other weekdays, months and remainders.
        places = (
            rng.sample(range(max(_SCATTER, self._spread)), self._spread)
            if rng.random() < 0.2
            else range(self._spread)
        )
        grid = [(centre + step * (first + n), 0) for n in places]
        nudged = [(value, rng.choice((-1, 1))) for value, _ in grid if rng.random() < 0.3]
        chosen = rng.sample(anchors, min(len(anchors), rng.randint(0, _MOST_ANCHORS)))
        return [*grid, *nudged, *((anchor, rng.choice((0, 0, -1, 1))) for anchor in chosen)]

    @cached_property
    def _texts(self) -> list[str]:
        rng = self._rng
        anchors = self._constants_of(is_text, lambda text: text.as_py())
        words = rng.choice(_WORDS if anchors or self._wild else _WORDS[:1] * 2 + _WORDS)
        texts = rng.sample(words, min(self._spread, len(words)))
        texts += (f"{words[0]}{n}" for n in range(self._spread - len(words)))
        for anchor in rng.sample(anchors, min(len(anchors), _MOST_ANCHORS)):
            bare = anchor.replace("%", "").replace("_", "x") if "%" in anchor else anchor
            word, other = rng.choice(words), rng.choice(anchors).replace("%", "")
            forms = (
                *(anchor.replace("%", word), bare + word, word + bare + word, bare + other),
                *(bare.upper(), f" {bare} ", " ".join(re.findall(r"[a-zA-Z]{2,}", anchor))),
            )
            texts += (bare, bare, rng.choice(forms))
        lengths = (int(n) for n in self._constants_of(_is_number, _decimal))
        return [*texts, *("x" * (n + rng.randint(-1, 1)) for n in lengths if 0 < n < _LONGEST_TEXT)]

    def _constants_of(
        self, kind: Callable[[pa.DataType], bool], value: Callable[[pa.Scalar], Any]
    ) -> list[Any]:
        found = (value(constant) for constant in self._constants if kind(constant.type))
        return [each for each in dict.fromkeys(found) if each is not None]


def _leaves(constant: pa.Scalar) -> list[pa.Scalar]:
    if not constant.is_valid:
        return []
    if isinstance(constant, pa.DictionaryScalar):
        return _leaves(constant.value)
    if isinstance(constant, pa.ListScalar):
        return [leaf for item in constant.values for leaf in _leaves(item)]
    return [constant]


def _fits(value: Any, type_: pa.DataType) -> bool:
    with suppress(pa.ArrowException, OverflowError, TypeError):
        return pa.types.is_dictionary(type_) or pa.scalar(value, type_) is not None
    return False


def _is_number(type_: pa.DataType) -> bool:
    return any(f(type_) for f in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def _is_instant(type_: pa.DataType) -> bool:
    return pa.types.is_temporal(type_) and not _is_length(type_)


def _is_length(type_: pa.DataType) -> bool:
    return bool(pa.types.is_interval(type_) or pa.types.is_duration(type_))


def _decimal(constant: pa.Scalar) -> Decimal | None:
    number = Decimal(str(constant.as_py()))
    return number if number.is_finite() and abs(number) < 10**25 else None


def _nanoseconds(constant: pa.Scalar) -> int:
    if pa.types.is_interval(constant.type):
        months, days, nanoseconds = constant.as_py()
        return int((months * 30 + days) * DAY + nanoseconds)
    if pa.types.is_date(constant.type):
        return int(constant.cast(pa.date32()).value * DAY)
    return int(constant.value * _UNITS[constant.type.unit])
