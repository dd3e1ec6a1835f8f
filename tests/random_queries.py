"""Random queries over three small tables, in the shapes that the rewrites look for."""

import random
import re
from itertools import count

from tests.random_tables import TABLES

# By the kind of their result. A letter in braces is a column of that kind.
VALUES = {
    "k": ["CAST({n} AS INT)", "CAST({s} AS INT)", "TRY_CAST({s} AS INT)", "-{k}", "{k} + {k}"],
    "n": [
        *("10 / {k}", "{n} % {k}", "{n} * {n}", "abs({n})", "CAST({f} AS BIGINT)"),
        *("{n} - ({k} - {n})", "CASE WHEN {k} <> 0 THEN 10 / {k} END", "{n} / nullif({k}, 0)"),
        *("{x}['i']", "{l}[1]", "{l}[{k}]", "CAST(cardinality({l}) AS BIGINT)"),
        *("CAST(date_part('year', {t}) AS BIGINT)", "CAST(date_part('hour', {z}) AS BIGINT)"),
        "CASE {f} WHEN 0.0 THEN 1 ELSE 2 END",
    ],
    "d": [
        *("round({d}, 1)", "round({d}, 1)", "round({d})", "round({d}, -1)", "trunc({d}, 1)"),
        *("{d} / {k}", "{w}", "{w} * {d}", "{w} + {w}", "CAST({w} AS DECIMAL(9, 2))", "ceil({d})"),
    ],
    "f": [
        *("1 / {f}", "-{f}", "{f} * 0", "round({f})", "sqrt({f})", "{f} - {f}", "{x}['f']"),
        *("CAST({d} AS DOUBLE)", "nullif({f}, 0.0)", "greatest({f}, {f})"),
    ],
    "s": [
        *("CAST({f} AS VARCHAR)", "CAST({b} AS VARCHAR)", "CAST({z} AS VARCHAR)"),
        *("substr({s}, 1, {k})", "{s} || {s}", "CAST({t} AS VARCHAR)", "upper({s})"),
    ],
    "t": ["{t} + INTERVAL '1 month'", "CAST({z} AS DATE)", "CAST({s} AS DATE)"],
    "z": ["date_trunc('day', {z})", "{z} AT TIME ZONE 'Asia/Kolkata'", "{z} + INTERVAL '1 day'"],
}
CONDITIONS = [
    *("{f} > 1", "{f} = 0", "{f} <> 0.5", "{f} <= 3", "{f} IN (0, 1.25, 3, 7)", "isnan({f})"),
    *("{f} < CAST('NaN' AS DOUBLE)", "{f} > CAST('-inf' AS DOUBLE)", "{f} >= {f}"),
    *("{t} > DATE '9999-12-31'", "{t} < DATE '9999-12-31' + INTERVAL '2 days'"),
    *("{z} >= TIMESTAMP '2024-03-31 01:30:00'", "{z} < '2024-03-31T12:00:00+05:30'"),
    *("array_has({l}, 1)", "{x} IS NOT NULL", "{s} = 'y'", "{s} <> 'x'", "{s} LIKE '_'"),
    *("{s} IN ('1', '2')", "{k} <> 0", "{k} <> 0 AND 10 / {k} > 2", "NOT ({k} = 1 AND {n} > 0)"),
    *(f"{value} > 0" for kind in "knd" for value in VALUES[kind]),
]
# What an application's queries have. Chance and the clock never decide a row here.
APPLICATION_CONDITIONS = [
    *("{z} < now()", "{z} > now() - INTERVAL '100 years'", "{t} <> current_date", "random() < 2"),
    *("{t} >= current_date - INTERVAL '1 day'", "{k} < date_part('year', now()) - 2000"),
    *("{k} + floor(random()) > 0", "({k} > 1 OR random() > 2)", "array_has([1, 2], {k})"),
    *("{l} = [1]", "{x} = named_struct('i', 1, 'f', 0.5)"),
    *("{k} NOT IN (1, 5, 7, 9)", "{s} NOT IN ('x', 'a', 'b', 'c')", "{k} IN (1, 5, 7, NULL)"),
    *("{k} = 1 AND false", "own({k}) > 0", "fickle({k}) > 0", "cardinality({l} || [{k}]) > 1"),
    *("now() < TIMESTAMP '2000-01-01'", "current_date > DATE '2000-01-01'"),
]
DIRECTIONS = ("", " DESC", " NULLS FIRST", " DESC NULLS LAST")
OTHER_TABLES = [
    "(VALUES (1, 2), (2, NULL), (2, 7), (NULL, 1)) {alias}(k, n)",
    "(SELECT value AS k, value % 2 AS n FROM generate_series(0, 3)) {alias}",
    "(SELECT unnest([1, 2, NULL]) AS k, 5 AS n) {alias}",
    "(SELECT k, n FROM a WHERE 1 = 0) {alias}",
    "(WITH RECURSIVE {alias}r AS (SELECT min(j) AS k FROM a UNION ALL SELECT k + 1 FROM {alias}r"
    " WHERE k < 3) SELECT k, k * 2 AS n FROM {alias}r) {alias}",
    "(SELECT j AS k, CAST(cardinality(array_agg(n)) AS BIGINT) AS n FROM c GROUP BY j) {alias}",
]


class Relation:
    """A FROM clause, its WHERE conditions, and its columns by kind."""

    def __init__(self, source, columns, where=()):
        self.source, self.columns, self.where = source, columns, list(where)

    def select(self, items, tail=""):
        where = f" WHERE {' AND '.join(self.where)}" if self.where else ""
        return f"SELECT {', '.join(items)} FROM {self.source}{where}{tail}"


class Writer:
    """`shape` draws a query's structure and `detail` its filters, so that twins can differ.

    `hostility` is the chance that a part can fail, or uses floats, dates or nested values.
    `modern` is the chance of the clock, `random()`, `unnest`, a kept part or the like.
    """

    def __init__(self, seed, hostility=0, modern=0):
        self.modern = modern
        self.hostility = hostility
        self.shape = random.Random(seed)
        self.detail = random.Random(seed + 1)
        self.numbers = count()

    def query(self):
        relation = self.relation(self.shape.choice((1, 2, 2, 3)))
        if self.shape.random() < 0.7:
            relation = self.aggregate(relation)
        columns = [name for names in relation.columns.values() for name in names]
        chosen = self.shape.sample(columns, min(len(columns), self.shape.choice((2, 4, 8))))
        return relation.select([f"{name} AS o{index}" for index, name in enumerate(chosen)])

    def relation(self, depth):
        relation = self.operator(depth) if depth else self.table()
        return self.computed(relation) if self.hostile() else relation

    def operator(self, depth):
        if self.is_modern():
            return self.shape.choice([self.unnested] * 2 + [self.latest, self.skipping])(depth - 1)
        make = self.shape.choice(
            [self.join] * 6
            + [self.twins] * 3
            + [self.grouped, self.grouped, self.subquery, self.subquery]
            + [self.union, self.window, self.top, lambda depth: self.table()]
        )
        return make(depth - 1)

    def pick(self, relation, kinds, rng=None):
        return (rng or self.shape).choice([c for k in kinds for c in relation.columns.get(k, ())])

    def hostile(self, rng=None):
        return (rng or self.shape).random() < self.hostility

    def is_modern(self, rng=None):
        return self.modern and (rng or self.shape).random() < self.modern

    def filled(self, relation, templates, rng=None):
        usable = [t for t in templates if all(map(relation.columns.get, re.findall("{(.)}", t)))]
        template = (rng or self.shape).choice(usable or ["{k}"])
        return re.sub("{(.)}", lambda kind: self.pick(relation, kind[1], rng), template)

    def computed(self, relation):
        kind = self.shape.choice([kind for kind in VALUES if relation.columns.get(kind)])
        value = self.filled(relation, [*VALUES[kind], f"{{{kind}}}"])
        values = relation.columns | {kind: [*relation.columns[kind][-1:], value]}
        return self.derived(relation, values, filtered=False)

    def key_kinds(self, *relations):
        """Integers, or the kinds that all of `relations` have and that are harder to compare."""
        kinds = [kind for kind in "fffsdtz" if all(each.columns.get(kind) for each in relations)]
        return self.shape.choice(kinds) if kinds and self.hostile() else "k"

    def condition(self, relation, rng):
        if self.is_modern(rng):
            return f"({self.filled(relation, APPLICATION_CONDITIONS, rng)})"
        if self.hostile(rng):
            return f"({self.filled(relation, CONDITIONS, rng)})"
        column = self.pick(relation, "kn", rng)
        return rng.choice(
            [
                f"{column} {rng.choice(['<', '>', '=', '<>', '>='])} {rng.randint(0, 2)}",
                f"{column} <= {rng.randint(1, 3)}",
                f"{column} IN (1, {rng.randint(2, 5)})",
                f"({column} IS NULL OR {self.pick(relation, 'kn', rng)} > 0)",
            ]
        )

    def table(self):
        alias = f"t{next(self.numbers)}"
        if self.is_modern() and self.shape.random() < 0.6:
            source = self.shape.choice(OTHER_TABLES).format(alias=alias)
            return Relation(source, {"k": [f"{alias}.k"], "n": [f"{alias}.n"]})
        rare = self.shape.sample("wtzbxl", 2) if self.hostility else ()
        rare = [*rare, *self.shape.sample("llxzt", 2)] if self.modern else rare
        columns = {kind: [f"{alias}.{kind}"] for kind in (*"ksndf", *rare)}
        columns["k"].append(f"{alias}.j")
        table = Relation(f"{self.shape.choice(TABLES)} {alias}", columns)
        return self.derived(table, columns) if self.detail.random() < 0.5 else table

    def derived(self, relation, values, tail="", filtered=True):
        if filtered:
            relation.where.append(self.condition(relation, self.detail))
        alias, items, columns = f"t{next(self.numbers)}", [], {}
        for kind, each in values.items():
            for value in each:
                columns.setdefault(kind, []).append(f"{alias}.v{len(items)}")
                items.append(f"{value} AS v{len(items)}")
        return Relation(f"({relation.select(items, tail)}) {alias}", columns)

    def closed(self, relation):
        return self.derived(relation, relation.columns, filtered=False)

    def join(self, depth, sides=None):
        left, right = sides or (self.relation(depth), self.relation(self.shape.randint(0, depth)))
        right = self.closed(right)
        kind = self.shape.choice(["JOIN"] * 7 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "FULL JOIN"])
        equals = self.shape.choice(["="] * 9 + ["IS NOT DISTINCT FROM"])
        kinds = self.key_kinds(left, right)
        key = self.pick(right, kinds)
        on = [f"({self.pick(left, kinds)} {equals} {key})"]
        if self.shape.random() < 0.25:
            on.append(
                f"{self.pick(left, 'k')} {self.shape.choice(['=', '<='])} {self.pick(right, 'k')}"
            )
        elif self.shape.random() < 0.2:
            on = [f"({on[0]} OR {self.pick(left, 'k')} = {self.pick(right, 'k')})"]
        columns = {
            k: left.columns.get(k, []) + right.columns.get(k, [])
            for k in left.columns | right.columns
        }
        if self.hostile():
            on.append(self.condition(Relation("", columns), self.shape))
        joined = Relation(
            f"{left.source} {kind} {right.source} ON {' AND '.join(on)}", columns, left.where
        )
        if kind == "LEFT JOIN" and self.shape.random() < 0.35:
            joined.where.append(f"{key} IS NULL")
            joined.columns = left.columns
        elif self.shape.random() < 0.2:
            joined.where.append(self.condition(joined, self.shape))
        return joined

    def alike(self, depth):
        state = self.shape.getstate()
        first = self.relation(depth)
        self.shape.setstate(state)
        return first, self.relation(depth)

    def twins(self, depth):
        return self.join(depth, self.alike(depth))

    def union(self, depth):
        def branch(relation):
            items = [relation.columns[kind][0] for kind in "kn" if relation.columns.get(kind)]
            return relation.select([f"{items[0]} AS k", f"CAST({items[-1]} AS BIGINT) AS n"])

        alias = f"t{next(self.numbers)}"
        source = f"({' UNION ALL '.join(map(branch, self.alike(depth)))}) {alias}"
        return Relation(source, {"k": [f"{alias}.k"], "n": [f"{alias}.n"]})

    def grouped(self, depth):
        return self.aggregate(self.relation(depth), keyed=True)

    def aggregate(self, relation, keyed=False):
        shape = self.shape
        keys = [self.pick(relation, "k")] if keyed or shape.random() < 0.8 else []
        if keys and shape.random() < 0.6:
            keys = list(
                dict.fromkeys(
                    [*keys, self.pick(relation, self.key_kinds(relation).replace("k", "ks"))]
                )
            )
        values = {kind: [k for k in keys if k in names] for kind, names in relation.columns.items()}
        only_extremes = shape.random() < 0.2
        for _ in range(shape.randint(1, 3)):
            kind, call = self.call(relation, only_extremes)
            values.setdefault(kind, []).append(call)
        if not only_extremes and shape.random() < 0.15:  # One column, summed in two types.
            both = self.pick(relation, "k")
            values.setdefault("f", []).append(f"avg({both})")
            values.setdefault("n", []).append(f"sum({both})")
        group = ", ".join(keys)
        if keys and shape.random() < 0.3:
            group = f"{shape.choice(['ROLLUP', 'ROLLUP', 'CUBE'])} ({group})"
            values.setdefault("n", []).append(f"grouping({shape.choice(keys)})")
        return self.derived(relation, values, f" GROUP BY {group}" if keys else "", filtered=False)

    def call(self, relation, only_extremes):
        shape = self.shape
        kind = shape.choice(
            [kind for kind in "nddfk" + "ff" * self.hostile() if relation.columns.get(kind)]
        )
        value, other = self.pick(relation, kind), self.pick(relation, kind)
        value = self.filled(relation, [*VALUES[kind], value]) if self.hostile() else value
        test = self.condition(relation, shape)
        value = shape.choice(
            [value] * 5
            + [f"{value} + {other}", f"CASE WHEN {test} THEN {value} END"]
            + [f"CASE WHEN {test} THEN {value} ELSE 0 END", f"coalesce({value}, 1)"]
            + [f"{value} * (1 - {other})" if kind == "d" else f"{value} / 2"]
        )
        names = ["min({})", "max({})", "count(DISTINCT {})", "count(DISTINCT {})"]
        names += [] if only_extremes else ["sum({})"] * 4 + ["avg({})", "count({})", "count(*)"] * 2
        name = shape.choice(names)
        call = name.format(value) + (f" FILTER (WHERE {test})" if shape.random() < 0.2 else "")
        if name.startswith("count"):
            return "n", call
        return ("f" if name.startswith("avg") and kind != "d" else kind.replace("k", "n")), call

    def subquery(self, depth):
        outer, inner = (
            self.relation(depth),
            self.closed(self.relation(self.shape.randint(0, depth))),
        )
        kinds = self.key_kinds(outer, inner)
        ours, theirs = self.pick(outer, kinds), self.pick(inner, kinds)
        plain = inner.select([theirs])
        scalar = inner.select([f"max({theirs})"])
        inner.where.append(f"{theirs} = {ours}")
        correlated = inner.select([f"avg({self.pick(inner, 'kn')})"])
        for _ in range(self.shape.choice((0, 1, 1, 2))):
            op = self.shape.choice(["<", "<=", ">", ">=", "<>"])
            kinds = self.key_kinds(outer, inner).replace("k", "kn")
            inner.where.append(f"{self.pick(inner, kinds)} {op} {self.pick(outer, kinds)}")
        exists = f"EXISTS ({inner.select(['1'])})"
        outer.where.append(
            self.shape.choice(
                [
                    *(exists, f"NOT {exists}") * 2,
                    f"({exists} OR {self.pick(outer, 'k')} = 2)",
                    *(f"{ours} IN ({plain})", f"{ours} NOT IN ({plain})"),
                    *(f"{ours} < ({scalar})", f"{self.pick(outer, 'kn')} >= ({correlated})"),
                ]
            )
        )
        return self.closed(outer)

    def window(self, depth):
        relation = self.relation(depth)
        by, of, over = (self.key_kinds(relation) for _ in range(3))
        keys = [
            self.pick(relation, by.replace("k", "ks"))
            for _ in range(self.shape.choice((0, 1, 1, 2)))
        ]
        call = self.shape.choice(["count(*)", "count({})", "sum({})", "max({})", *["rank()"] * 2])
        order = self.pick(relation, over.replace("k", "kn"))
        order = f" ORDER BY {order}{self.shape.choice(DIRECTIONS)}" if call == "rank()" else ""
        partition = f"PARTITION BY {', '.join(keys)}" if keys else ""
        kind = of if of in "fd" and call in ("sum({})", "max({})") else "n"
        call = (
            f"{call.format(self.pick(relation, kind.replace('n', 'kn')))} OVER ({partition}{order})"
        )
        values = relation.columns | {kind: [*relation.columns.get(kind, ()), call]}
        windowed = self.derived(relation, values, filtered=False)
        if order:
            windowed.where.append(
                f"{windowed.columns['n'][-1]} <= {self.detail.choice((0, 1, 1, 2, 2))}"
            )
            windowed.columns["n"].pop()
        return self.closed(windowed)

    def top(self, depth):
        relation = self.relation(self.shape.choice((0, depth)))
        kinds = ["k", self.key_kinds(relation)]
        keys = list(dict.fromkeys(self.pick(relation, kind) for kind in kinds))
        values = {kind: [key for key in keys if key in relation.columns[kind]] for kind in kinds}
        order = (key + self.shape.choice(("", " DESC", " NULLS FIRST")) for key in keys)
        limit = self.shape.choice(("4", "4", "2 OFFSET 3", "40"))
        return self.derived(relation, values, f" ORDER BY {', '.join(order)} LIMIT {limit}")

    def unnested(self, depth):
        relation = self.relation(depth)
        lists = ["{l}", "{l}", "[{k}, {n}]", "range(0, {k} % 3)"]
        items = [
            f"unnest({self.filled(relation, lists)})" for _ in range(self.shape.choice((1, 1, 2)))
        ]
        values = relation.columns | {"k": [*relation.columns["k"], *dict.fromkeys(items)]}
        return self.derived(relation, values, filtered=False)

    def latest(self, depth):
        relation = self.relation(depth)
        key, other = self.pick(relation, "k"), self.pick(relation, "kn")
        alias, order = f"t{next(self.numbers)}", f" ORDER BY {key}, {other} DESC"
        select = relation.select([f"DISTINCT ON ({key}) {key} AS k", f"{other} AS n"], order)
        return Relation(f"({select}) {alias}", {"k": [f"{alias}.k"], "n": [f"{alias}.n"]})

    def skipping(self, depth):
        """Windows that leave rows out, in both directions."""
        relation = self.relation(depth)
        test = self.condition(relation, self.shape)
        calls = [
            f"sum({{k}}) FILTER (WHERE {test}) OVER (PARTITION BY {{k}})",
            f"count(*) FILTER (WHERE {test}) OVER (ORDER BY {{k}} DESC)",
            "first_value({k}) IGNORE NULLS OVER (ORDER BY {k})",
            "last_value({k}) IGNORE NULLS OVER (ORDER BY {k} DESC)",
            "lag({k}) IGNORE NULLS OVER (ORDER BY {k})",
            "lead({k}, 2) OVER (ORDER BY {k} DESC)",
            "max({k}) OVER (ORDER BY {k} RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)",
        ]
        chosen = [self.filled(relation, [call]) for call in self.shape.sample(calls, 2)]
        return self.derived(relation, {"k": relation.columns["k"], "n": chosen}, filtered=False)
