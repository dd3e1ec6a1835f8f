"""Describes a measured plan so that it can be compared with others. It holds no row values."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from planopt.engine.profile import Profile
from planopt.memory.shapes import shapes_of
from planopt.plan.nodes import Aggregate, Join, Scan, Union, Window
from planopt.plan.plan import Plan
from planopt.verify.lineage import Lineage

ANY_PLAN = "any plan"


@dataclass(frozen=True)
class Features:
    """`situations` are phrases that lessons are filed under. `joins` are pairs of columns.
    Rewrites are filed under `shapes`."""

    vector: list[float]
    situations: list[str]
    joins: list[str]
    shapes: list[str] = field(default_factory=list)

    @staticmethod
    def of(plan: Plan, facts: Profile, floor_share: float) -> Features:
        work = work_of(plan, facts)
        read = work.pop("read") + 1
        shares = {name: (rows + 1) / read for name, rows in work.items()}
        kinds = Counter(type(node) for node in plan.nodes)
        repeats = kinds[Scan] - len(plan.tables)
        counts = (kinds[Join], kinds[Aggregate], kinds[Window], kinds[Union], repeats)
        vector = [*map(math.log1p, counts), *map(math.log10, shares.values())]
        tests = {
            ANY_PLAN: True,
            "five or more joins": kinds[Join] >= 5,
            "no join": not kinds[Join],
            "a table read more than once": repeats > 0,
            "window functions": kinds[Window] > 0,
            "large hash tables": shares["hashed"] > 0.1,
            "many rows grouped": shares["grouped"] > 0.3,
            "joins that drop most rows": kinds[Join] > 0 and shares["joined"] < 0.1,
            "mostly reading files": floor_share > 0.7,
        }
        situations = [phrase for phrase, holds in tests.items() if holds]
        vector += (math.log10(read), 3 * floor_share)
        return Features(vector, situations, _joins(plan), shapes_of(plan, facts))


def work_of(plan: Plan, facts: Profile) -> dict[str, int]:
    """Rows out of files, into hash tables, out of joins, and into aggregates."""
    work = dict.fromkeys(("read", "hashed", "joined", "grouped"), 0)
    for node in (node for node in plan.nodes if node in facts):
        work["read"] += facts[node].read_rows or 0
        work["hashed"] += facts[node].build_rows or 0
        if isinstance(node, Join):
            work["joined"] += facts[node].rows or 0
        elif isinstance(node, Aggregate):
            below = node.input
            while below not in facts and len(below.inputs) == 1:
                below = below.inputs[0]
            rows = facts[below].rows if below in facts else 0
            work["grouped"] += (rows or 0) * max(len(node.sets), 1)
    return work


def _joins(plan: Plan) -> list[str]:
    lineage, found = Lineage(plan), set()
    for join in (node for node in plan.nodes if isinstance(node, Join)):
        for ours, theirs in join.keys.values():
            pairs = ((a, b) for a in lineage.of([ours]) for b in lineage.of([theirs]) if a != b)
            found |= {" = ".join(sorted(map(".".join, pair))) for pair in pairs}
    return sorted(found)
