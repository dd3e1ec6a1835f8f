"""Groups the credited edits of all queries into rule candidates."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import jinja2

from planopt.errors import InputError, PlanoptError
from planopt.memory.playbook import HELPS
from planopt.rules.catalogue import form_of
from planopt.rules.conditions import learn_condition
from planopt.rules.reproduction import reproduction
from planopt.store import Store
from planopt.store.records import Credit, Promotion, QueryRecord

_LEAST_SUPPORT = 2
_MOST_CREDITS = 20_000


@dataclass(frozen=True)
class RuleCandidate:
    """`support` counts the winners that are a tenth slower without it. `gain` is their geometric
    mean, and `worst` the lowest over all `tried` queries. `held_out` is how many wins a condition
    learned from half of the queries predicted on the other half, and how many came true.

    One that is `new` is in neither DataFusion nor planopt's library. Its `examples` have the SQL
    before and after, and the reason that was given.
    """

    id: str
    title: str
    pattern: str
    replacement: str
    guard: str
    extends: str
    support: int
    tried: int
    gain: float
    worst: float
    conditions: list[str] | None
    condition_wins: tuple[int, int] | None
    held_out: tuple[int, int]
    promoted: bool
    reproduction: str | None
    new: bool
    examples: list[dict[str, str]]


def mine(store: Store, reproductions: bool = True) -> list[RuleCandidate]:
    by_edit: dict[str, list[Credit]] = {}
    for credit in store.find(Credit, order=Credit.created.desc(), limit=_MOST_CREDITS):
        by_edit.setdefault(credit.edit, []).append(credit)
    promoted = {rule.edit for rule in store.find(Promotion)}
    candidates = []
    for edit, credits in by_edit.items():
        wins = [credit for credit in credits if credit.in_winner and credit.gain >= HELPS]
        if len(wins) < _LEAST_SUPPORT:
            continue
        condition = learn_condition(credits)
        candidates.append(
            RuleCandidate(
                id=_rule_id(edit),
                **asdict(form_of(edit, wins)),
                support=len(wins),
                tried=len(credits),
                gain=statistics.geometric_mean(credit.gain for credit in wins),
                worst=min(credit.gain for credit in credits),
                conditions=[*map(str, condition.thresholds)] if condition else None,
                condition_wins=(condition.covered, condition.wins) if condition else None,
                held_out=_held_out(credits),
                promoted=edit in promoted,
                reproduction=_smallest_reproduction(store, wins) if reproductions else None,
                new=bool(wins[0].example["template"]),
                examples=sorted(
                    filter(None, (w.example.get("sql") for w in wins)), key=lambda e: len(str(e))
                )[:1],
            )
        )
    return sorted(candidates, key=lambda each: (not each.new, -each.support * (each.gain - 1)))


def promote(store: Store, rule_id: str, promoted: bool = True) -> None:
    edit = rule_id.replace("-", " ")
    credits = store.find(Credit, limit=1, edit=edit) if edit.isprintable() else []
    if not credits:
        raise InputError(f"there is no rule candidate {rule_id!r}: `planopt rules` lists them")
    if promoted:
        store.put(Promotion(edit=edit, template=credits[0].example["template"]))
    else:
        store.delete(Promotion, edit=edit)


def as_markdown(candidates: Sequence[RuleCandidate]) -> str:
    loader = jinja2.PackageLoader("planopt.rules", "")
    templates = jinja2.Environment(
        loader=loader, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("candidates.md").render(candidates=candidates)


def as_json(candidates: Sequence[RuleCandidate]) -> list[dict[str, Any]]:
    return [*map(asdict, candidates)]


def _rule_id(edit: str) -> str:
    return edit.replace(" ", "-")


def _held_out(credits: Sequence[Credit]) -> tuple[int, int]:
    """A query's key is a hash, so its last digit splits the queries at random."""
    halves = [[c for c in credits if int(c.query[-1], 16) % 2 == half] for half in (0, 1)]
    condition = learn_condition(halves[0])
    predicted = [credit for credit in halves[1] if condition and condition.predicts_win(credit)]
    return len(predicted), sum(credit.gain >= HELPS for credit in predicted)


def _smallest_reproduction(store: Store, wins: Sequence[Credit]) -> str | None:
    for credit in sorted(wins, key=lambda credit: len(str(credit.example)))[:3]:
        if query := store.get(QueryRecord, key=credit.query):
            try:
                return reproduction(credit.example, query.schemas)
            except PlanoptError:
                continue
    return None
