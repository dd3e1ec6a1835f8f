"""A prompt's parts as typed pages, and which form of each fits a token budget."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from planopt.errors import ModelFault, NoMoreRounds

CONTEXT_SHARE = 0.2
# Counting needs the network. Plans and SQL take more tokens than prose, so this errs high.
_BYTES_PER_TOKEN = 2.25


class PageType(IntEnum):
    """In the order of the prompt, which puts what changes least first, for the cache."""

    CONSTRAINTS = 0
    WORKLOAD = 1
    QUERY = 2
    EXAMPLES = 3
    GOAL = 4
    PLAN = 5
    EVIDENCE = 6
    LEADERS = 7
    LESSONS = 8
    TRIALS = 9


class Form(IntEnum):
    MINIMUM = 0
    COMPRESSED = 1
    FULL = 2


class Tier(StrEnum):
    """By the share of the budget that all pages would take in full."""

    KEEP = "keep"  # Under 60%.
    SUMMARIZE = "summarize"  # Under 80%: history is compressed.
    PRUNE = "prune"  # Under 90%: history is cut to its minimum.
    RESTART = "restart"  # Only what the session's state gives: no history that is not required.


_HISTORY = (PageType.TRIALS, PageType.LESSONS)
_HISTORY_FORM = {Tier.KEEP: Form.FULL, Tier.SUMMARIZE: Form.COMPRESSED}


def count_tokens(text: str) -> int:
    return int(len(text.encode()) / _BYTES_PER_TOKEN) + 1


@dataclass
class Page:
    """`value` is what its full form is worth, beyond its minimum."""

    type: PageType
    minimum: str
    compressed: str
    full: str
    value: float = 1.0
    required: bool = True
    tokens: tuple[int, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = tuple(count_tokens(self.text(form)) for form in Form)

    def text(self, form: Form) -> str:
        return (self.minimum, self.compressed, self.full)[form]


@dataclass(frozen=True)
class Selection:
    forms: dict[PageType, Form]
    tier: Tier
    tokens: int


class WorkingMemory:
    """The pages of the next prompt, one of each type."""

    def __init__(self, context_window: int) -> None:
        self.budget = int(context_window * CONTEXT_SHARE)
        self.pages: dict[PageType, Page] = {}
        self._upgrades: list[tuple[float, PageType, Form, int]] = []

    def write(self, pages: Iterable[Page]) -> None:
        """Replace pages of the same types. If the result is not valid, nothing changes."""
        merged = self.pages | {page.type: page for page in pages}
        required = [page for page in merged.values() if page.required]
        if empty := [page.type.name.lower() for page in required if not page.minimum.strip()]:
            raise ModelFault(f"the required {empty[0]} page is empty")
        if (least := sum(page.tokens[Form.MINIMUM] for page in required)) > self.budget:
            raise NoMoreRounds(
                f"the shortest prompt takes {least:,} tokens, over the budget of {self.budget:,}"
            )
        self.pages = merged
        steps = (
            (page, form, page.tokens[form] - (page.tokens[form - 1] if form else 0))
            for page in merged.values()
            for form in Form
            if form or not page.required
        )
        # A page's later forms count half as much, and never rank above its earlier ones.
        ranked = ((p.value / 2**form / p.tokens[form], p.type, form, n) for p, form, n in steps)
        self._upgrades = sorted(ranked, key=lambda upgrade: -upgrade[0])

    def select(self) -> Selection:
        """Every required minimum first, then upgrades by value for each token."""
        pages = self.pages.values()
        tier = _tier(sum(page.tokens[Form.FULL] for page in pages) / self.budget)
        forms = {page.type: Form.MINIMUM for page in pages if page.required}
        used = sum(page.tokens[Form.MINIMUM] for page in pages if page.required)
        longest = -1 if tier is Tier.RESTART else _HISTORY_FORM.get(tier, Form.MINIMUM)
        for _, type_, form, extra in self._upgrades:
            allowed = form <= longest or type_ not in _HISTORY
            if allowed and forms.get(type_, -1) == form - 1 and used + extra <= self.budget:
                forms[type_] = form
                used += extra
        return Selection(forms, tier, used)

    def texts(self, selection: Selection) -> list[str]:
        found = (self.pages[type_].text(form) for type_, form in sorted(selection.forms.items()))
        return [text for text in found if text]


def _tier(pressure: float) -> Tier:
    if pressure < 0.8:
        return Tier.KEEP if pressure < 0.6 else Tier.SUMMARIZE
    return Tier.PRUNE if pressure < 0.9 else Tier.RESTART
