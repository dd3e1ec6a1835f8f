"""Recalls what helped before: from similar plans, from the same joins, and from the playbook."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import networkx as nx
import numpy as np
import sqlalchemy as sa

from planopt.memory.features import Features
from planopt.memory.playbook import HELPS, Playbook
from planopt.memory.shapes import REWRITE
from planopt.store import Store
from planopt.store.records import Credit, Promotion, QueryRecord

_MOST_QUERIES = 2_000
_NEIGHBOURS = 8
_LEAST_OPINIONS = 3


@dataclass(frozen=True)
class Advice:
    """For one plan. `gains` are geometric means over its nearest neighbours that tried an edit.

    `by_join` counts, for each of its joins, the edits that helped other queries with that join.
    `examples` are rewrites that won on its costliest shapes.
    """

    playbook: Playbook = field(default_factory=Playbook)
    gains: Mapping[str, float] = field(default_factory=dict)
    by_join: Mapping[str, Counter[str]] = field(default_factory=dict)
    promoted: Mapping[str, Any] = field(default_factory=dict)
    examples: Sequence[Credit] = ()


class Recall:
    """Loads the latest queries once. The graph links tables, joins, queries and edits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._vectors: dict[str, list[float]] = {}
        self._graph: nx.DiGraph[tuple[str, str]] = nx.DiGraph()
        latest = (
            sa.select(QueryRecord.key).order_by(QueryRecord.created.desc()).limit(_MOST_QUERIES)
        )
        gains: dict[str, dict[str, float]] = defaultdict(dict)
        credits = sa.select(Credit.query, Credit.edit, Credit.gain).where(Credit.query.in_(latest))
        for query, edit, gain in store.rows(credits):
            if not edit.startswith(REWRITE):  # Those are recalled by their shape.
                gains[query][edit] = gain
        for key, features in store.rows(latest.add_columns(QueryRecord.profile)):
            self.add(key, Features(**features), gains[key])

    def add(self, key: str, features: Features, gains: Mapping[str, float]) -> None:
        if not gains:
            return
        self._vectors[key] = features.vector
        for join in features.joins:
            for column in join.split(" = "):
                self._graph.add_edge(("table", column.rpartition(".")[0]), ("join", join))
            self._graph.add_edge(("join", join), ("query", key))
        for edit, gain in gains.items():
            self._graph.add_edge(("query", key), ("edit", edit), gain=gain)

    def advice(self, features: Features) -> Advice:
        return Advice(
            Playbook.load(self._store, features.situations),
            self._neighbours_gains(features.vector),
            {join: self._helped(join) for join in features.joins if ("join", join) in self._graph},
            {rule.edit: rule.template for rule in self._store.find(Promotion)},
            [example for shape in features.shapes[:2] for example in self._best_rewrites(shape)],
        )

    def _best_rewrites(self, shape: str) -> list[Credit]:
        won, edit = Credit.gain >= HELPS, REWRITE + shape
        return self._store.find(Credit, won, order=Credit.gain.desc(), limit=2, edit=edit)

    def _outcomes(self, key: str) -> Iterable[tuple[str, float]]:
        edges = self._graph.out_edges(("query", key), data="gain")
        return ((edit, gain) for _, (_, edit), gain in edges)

    def _helped(self, join: str) -> Counter[str]:
        queries = (key for _, key in self._graph.successors(("join", join)))
        return Counter(e for key in queries for e, gain in self._outcomes(key) if gain >= HELPS)

    def _neighbours_gains(self, vector: list[float]) -> dict[str, float]:
        keys = list(self._vectors)
        if not keys:
            return {}
        distances = np.linalg.norm(np.array([self._vectors[key] for key in keys]) - vector, axis=1)
        logs: dict[str, list[float]] = defaultdict(list)
        for index in np.argsort(distances):
            for edit, gain in self._outcomes(keys[index]):
                if len(logs[edit]) < _NEIGHBOURS:
                    logs[edit].append(math.log(gain))
        known = {edit: each for edit, each in logs.items() if len(each) >= _LEAST_OPINIONS}
        return {edit: math.exp(statistics.fmean(each)) for edit, each in known.items()}
