"""What `planopt memory` shows: lessons, token use, faults, recoveries, cost and failures."""

import re
from collections import Counter
from typing import Any

import sqlalchemy as sa

from planopt.memory.playbook import Playbook, lesson_text, retired
from planopt.store import Store
from planopt.store.records import Call, Delta, ResultRecord, TrialRecord

_FAILURES = ("invalid", "failed", "timed out", "wrong")
_MOST_LISTED = 20


def health(store: Store) -> dict[str, Any]:
    playbook = Playbook.load(store)
    totals = (Call.input_tokens, Call.cached_tokens, Call.output_tokens, Call.cost)
    by_tier = sa.select(Call.tier, sa.func.count(), *map(sa.func.sum, totals)).group_by(Call.tier)
    tiers = {
        tier: {"calls": calls, "input": int(read), "cached": int(cached), "output": int(out)}
        | {"cost": cost}
        for tier, calls, read, cached, out, cost in store.rows(by_tier)
    }
    outcomes = store.rows(sa.select(Call.outcome, sa.func.count()).group_by(Call.outcome))
    return {
        "lessons": [lesson_text(lesson) for lesson in playbook.standing()[:_MOST_LISTED]],
        "retired_lessons": sum(retired(lesson) for lesson in playbook.lessons if lesson.helped),
        "tokens": tiers,
        "cost": sum(tier["cost"] for tier in tiers.values()),
        "faults": {outcome: count for outcome, count in outcomes if outcome != "ok"},
        "recoveries": store.count(Delta, Delta.kind == "resumed"),
        "to_improve": _recurring_failures(store),
    }


def _recurring_failures(store: Store) -> list[dict[str, Any]]:
    cause = (TrialRecord.verdict, TrialRecord.detail)
    failed = sa.select(*cause, sa.func.count()).where(cause[0].in_(_FAILURES)).group_by(*cause)
    declined = store.find(ResultRecord, status="unsupported")
    counts: Counter[tuple[str, str]] = Counter()
    for kind, detail, count in (
        *store.rows(failed),
        *((record.status, record.result["summary"], 1) for record in declined),
    ):
        first = detail.partition("\n")[0]  # A counterexample's rows follow.
        counts[kind, re.sub(r"'[^']*'|\d[\d.,]*| \(closest.*", "_", first)[:120]] += count
    ranked = counts.most_common(_MOST_LISTED)
    return [{"count": count, "kind": kind, "cause": text} for (kind, text), count in ranked]
