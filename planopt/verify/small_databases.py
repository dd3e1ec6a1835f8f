"""Generates databases that are small, but awkward for one query.

They come in rounds. A round has a few values for each domain, so its databases are full of ties,
duplicates and overlapping ranges. Random rows would rarely survive a query's filters, so most are
put together to pass them, and some to miss one. A tidy round is like real data instead: it has
keys, more values, and no NULLs.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import networkx as nx
import pyarrow as pa

from planopt.errors import RunFailed
from planopt.plan.expr import Call, Expr, all_of
from planopt.plan.nodes import Scan
from planopt.plan.plan import Plan
from planopt.verify.domains import Domain, domains_of
from planopt.verify.pools import Pool
from planopt.verify.sandbox import Database, Row, Sandbox

_CANDIDATE_ROWS = 100
# The rows of a join of all tables, if every key is the same.
_MOST_JOINED_ROWS, _MOST_ROWS = 20_000, 40
_SPREADS, _KEY_SPREADS = (1, 2, 2, 3, 3, 4, 6, 12), (1, 1, 2, 2, 2, 3, 3, 6)
_NULL_SHARES = (0, 0, 0.05, 0.1, 0.3)
_TIDY_SHARE, _LONG_SHARE, _LONG_ROWS = 0.25, 0.15, 70
_ODDITIES = (1, 2, 3, 4, 6, 8)


class Generator:
    """For the first of `plans`, and the constants of all. `passed` are the conditions of scans
    that some row has met so far, with the names of stored columns."""

    def __init__(self, sandbox: Sandbox, plans: Sequence[Plan], rng: random.Random) -> None:
        self.passed: set[tuple[str, Expr]] = set()
        self._sandbox = sandbox
        self._rng = rng
        self._reads_clock = any(plan.reads_clock for plan in plans)
        scans = [node for node in plans[0].nodes if isinstance(node, Scan)]
        self._scans = [scan.with_suffix("") for scan in scans if scan.table.name in sandbox.schemas]
        schemas = sandbox.schemas | {name: rows.schema for name, rows in sandbox.fixed.items()}
        columns = [(table, name) for table, schema in schemas.items() for name in schema.names]
        self._domains = domains_of(plans, columns)
        # A rewrite's own constants often mark the limits of its usual way.
        self._tidy_domains = domains_of(plans[:1], columns)
        self._most_rows = min(
            max(round(_MOST_JOINED_ROWS ** (1 / (len(scans) or 1))), 3), _MOST_ROWS
        )
        self._value = lru_cache(maxsize=4096)(self._evaluated)

    def round(self, tidy: bool = False) -> Iterator[Database]:
        """It never ends."""
        rng, tidy = self._rng, tidy or self._rng.random() < _TIDY_SHARE
        candidates = self._candidates(tidy)
        makers = [(scan.table.name, self._choices(scan, candidates)) for scan in self._scans]
        while True:
            most = rng.choice((1, 2, 3, 5, self._most_rows // 2, self._most_rows, self._most_rows))
            most = min(most, self._most_rows)
            database: Database = {name: [] for name in candidates}
            for name, choices in makers:
                rows = database[name]
                for _ in range(rng.randint(1, most) if len(rows) < most else 1):
                    twin = rows and rng.random() < 0.08
                    rows.append(rng.choice(rows) if twin else self._row(candidates[name], choices))
            if tidy:
                database = {name: self._keyed(rows) for name, rows in database.items()}
            elif database and rng.random() < 0.08:
                database[rng.choice(sorted(database))] = []
            yield database

    def near(self, core: Database, whole: Database) -> Iterator[Database]:
        """`core` with rows copied or changed, with values from `whole`, new ones or NULLs."""
        rng, fresh = self._rng, self._candidates(tidy=self._rng.random() < 0.5)
        while True:
            database = {name: list(rows) for name, rows in core.items()}
            for name in rng.choices(sorted(core), k=rng.choice(_ODDITIES)):
                rows, schema = database[name], self._sandbox.schemas[name]
                row = list(rows[place := rng.randrange(len(rows))] if rows else fresh[name][0])
                for index in rng.sample(range(len(row)), rng.randint(0, len(row))):
                    donor = rng.choice(rng.choice((whole[name] or fresh[name], fresh[name])))
                    is_null = schema.field(index).nullable and rng.random() < 0.3
                    row[index] = None if is_null else donor[index]
                if rows and rng.random() < 0.2:
                    del rows[place]
                rows.insert(rng.randint(0, len(rows)), tuple(row))
            yield self._lengthened(core) if rng.random() < _LONG_SHARE else database

    def _lengthened(self, core: Database) -> Database:
        """One row is copied with so many values in one column that a mask of 64 bits overflows."""
        rng, name = self._rng, self._rng.choice(sorted(core))
        schema, scans = self._sandbox.schemas[name], [scan.table.name for scan in self._scans]
        index = rng.randrange(len(schema))
        values = Pool(rng, (), _LONG_ROWS, wild=False, ranged=True).values(schema.types[index])
        most = round(_MOST_JOINED_ROWS ** (1 / (scans.count(name) or 1)))
        copies = [
            (*row[:index], value, *row[index + 1 :])
            for row in core[name][:1]
            for value in values[: min(most, _LONG_ROWS)]
            if value is not None
        ]
        return core | {name: core[name] + copies}

    def _keyed(self, rows: list[Row]) -> list[Row]:
        """Without repeats in some column."""
        index = self._rng.randrange(len(rows[0])) if rows else 0
        return list({repr(row[index]): row for row in rows}.values())

    def _row(self, candidates: list[Row], choices: list[tuple[list[int], list[Row]]]) -> Row:
        rng = self._rng
        row = list(rng.choice(candidates))
        missed = rng.randrange(len(choices)) if choices and rng.random() < 0.25 else None
        for number, (indexes, passing) in enumerate(choices):
            if number != missed:
                source = rng.choice(passing)
                for index in indexes:
                    row[index] = source[index]
        return tuple(row)

    def _candidates(self, tidy: bool) -> Database:
        rng, wild = self._rng, self._rng.random() < 0.2 and not tidy
        domains = self._tidy_domains if tidy else self._domains
        pools = {domain: self._pool(domain, wild, tidy) for domain in domains.values()}
        nulls, candidates = 0 if tidy else rng.choice(_NULL_SHARES), {}
        for table, schema in self._sandbox.schemas.items():
            columns = []
            for field in schema:
                values = pools[domains[table, field.name]].values(field.type)
                share = nulls * field.nullable
                weights = [(1 - share) / len(values)] * len(values) + [share]
                columns.append(rng.choices([*values, None], weights, k=_CANDIDATE_ROWS))
            candidates[table] = list(zip(*columns, strict=True))
        return candidates

    def _pool(self, domain: Domain, wild: bool, tidy: bool) -> Pool:
        rng, sandbox = self._rng, self._sandbox
        exprs = [*domain.constants, *[Call("now", ())] * self._reads_clock]
        values = (self._value(expr, sandbox.instant * self._reads_clock) for expr in exprs)
        constants = [value for value in values if value is not None]
        for table, name in domain.columns:
            if len(rows := sandbox.fixed.get(table, ())):
                constants += (rows[name][n] for n in (0, -1, rng.randrange(len(rows))))
        is_key = len(domain.columns) > 1 and not domain.ranged
        spread = rng.choice(_KEY_SPREADS if is_key else _SPREADS[-2:] if tidy else _SPREADS)
        return Pool(rng, constants, spread, wild and rng.random() < 0.5, domain.ranged)

    def _evaluated(self, constant: Expr, instant: int) -> pa.Scalar | None:
        with suppress(RunFailed):
            return self._sandbox.evaluate([constant])[0][0]
        return None

    def _choices(self, scan: Scan, candidates: Database) -> list[tuple[list[int], list[Row]]]:
        """For conditions that share no column: their columns, and the rows that pass them."""
        name, linked = scan.table.name, nx.utils.UnionFind()
        where = [c for c in scan.where if c.columns and not c.subqueries]
        for condition in where:
            linked.union(*condition.columns)
        groups = {
            tuple(sorted(names)): [condition for condition in where if condition.columns <= names]
            for names in sorted(linked.to_sets(), key=min)
        }
        if not groups:
            return []
        self._sandbox.load({name: candidates[name]})
        try:
            outcome = self._sandbox.evaluate(map(all_of, groups.values()), Scan(scan.table))
        except RunFailed:
            return []
        choices, schema = [], self._sandbox.schemas[name]
        for (names, conditions), passed in zip(groups.items(), outcome.columns, strict=True):
            pairs = zip(candidates[name], passed.to_pylist(), strict=True)
            if rows := [row for row, passes in pairs if passes]:
                choices.append(([*map(schema.get_field_index, names)], rows))
                self.passed.update((name, condition) for condition in conditions)
        return choices
