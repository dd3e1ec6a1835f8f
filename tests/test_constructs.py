"""The rarer parts of SQL: each is lifted, or kept as it is while the rest is tuned."""

import random

import pyarrow as pa
import pytest
from datafusion import SessionContext, udf, udtf

import planopt
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import collect
from planopt.errors import Unsupported
from planopt.runtime.attached import AttachedContext
from tests.conftest import rows_of
from tests.forcing import applications, force
from tests.shop import SLOW

COUNTING = "WITH RECURSIVE r AS (SELECT 0 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3)"
SMALL = "(SELECT * FROM shops WHERE shop_id < 9)"
LIFTED = [
    f"SELECT DISTINCT ON (region) region, shop_id AS size FROM {SMALL} ORDER BY region, size DESC",
    f"SELECT DISTINCT ON (size) size, owner FROM {SMALL} ORDER BY size, owner",
    f"SELECT unnest([size, 1]) AS a, unnest(range(0, shop_id)) AS b FROM {SMALL}",
    f"SELECT unnest(named_struct('a', size, 'b.c', owner)) FROM {SMALL}",
    f"SELECT [1, NULL], {{'a': [1.5], 'b': 'x'}}, map {{'k': 1}}, [size]::INT[] FROM {SMALL}",
    f"SELECT count(DISTINCT size) FILTER (WHERE size > 3) OVER (ORDER BY size) FROM {SMALL}",
    f"SELECT lag(nullif(size % 3, 0)) IGNORE NULLS OVER (ORDER BY shop_id) FROM {SMALL}",
    f"SELECT * FROM {SMALL} LEFT JOIN (SELECT * FROM visits WHERE false) ON size = visitor",
    f"SELECT * FROM {SMALL} JOIN (VALUES (1, 'a', [1]), (2, NULL, [])) v(n, s, l) ON n = size",
    f"SELECT size FROM {SMALL} WHERE size = 1 OR EXISTS (SELECT 1 FROM visits WHERE minutes > 88)",
]
KEPT = [
    f"{COUNTING} SELECT n, region FROM r JOIN shops ON size = n",
    f"{COUNTING}, s AS (SELECT n * 2 AS n FROM r) SELECT r.n FROM r, s WHERE r.n = s.n",
    f"SELECT region FROM shops WHERE size IN ({COUNTING} SELECT n FROM r)",
    "SELECT region FROM shops, generate_series(1, 3) g(n) WHERE n = size",
    "SELECT region FROM shops JOIN own_rows(3) o ON o.n = size",
    f"SELECT count(*) FROM (SELECT unnest(unnest([[size], [1, 2]])) FROM {SMALL})",
    "SELECT count(*) FROM shops JOIN (SELECT max(size) AS n FROM shops WHERE now() > DATE"
    " '2000-01-01') ON n = size",
    "SELECT region FROM shops JOIN counted ON n = size",
    "SELECT region FROM shops JOIN over_counted ON n = size",
    "SELECT count(*) FROM shops, generate_series(CURRENT_DATE - 2, current_date, INTERVAL '1 day')",
    f"SELECT n FROM shops JOIN (VALUES {', '.join(f'({n})' for n in range(150))}) v(n) ON n = size",
    """WITH shops AS (SELECT * FROM public.shops WHERE shop_id < 9) SELECT minutes, owners
    FROM (SELECT size, string_agg(owner, ',') AS owners FROM shops GROUP BY 1) o
    JOIN visits ON visitor = size WHERE minutes = 1""",
]


@pytest.fixture
def ctx(ctx):
    rows = SessionContext().from_pydict({"n": [0, 2]}).into_view()
    ctx.register_udtf(udtf(lambda count: rows, "own_rows"))
    ctx.sql(f"CREATE VIEW counted AS {COUNTING} SELECT n FROM r")
    ctx.sql("CREATE VIEW over_counted AS SELECT n FROM counted JOIN shops ON shop_id = n")
    return ctx


@pytest.mark.parametrize("sql", LIFTED + KEPT)
def test_a_stored_plan_gives_stocks_rows(ctx, sql, tuned_runs):
    draft = force(ctx, sql, lambda unedited: unedited)
    assert bool(draft.plan.kept_parts) == (sql in KEPT)
    ours, stock = planopt.attach(ctx).sql(sql).to_arrow_table(), ctx.sql(sql).to_arrow_table()
    assert rows_of(ours) == rows_of(stock) and ours.schema.types == stock.schema.types
    assert len(stock) and tuned_runs == [1]


@pytest.mark.parametrize(
    "sql", [f"{COUNTING} SELECT * FROM r", "SELECT * FROM range(3) ORDER BY 1"]
)
def test_with_nothing_outside_its_kept_parts_a_query_is_left_alone(ctx, sql):
    with pytest.raises(Unsupported, match=r"recursive CTE|table function"):
        lift_query(ctx, sql)


def test_a_kept_part_follows_its_parameters(ctx, tuned_runs):
    sql = KEPT[0].replace("n < 3", "n < $most")
    force(ctx, sql.replace("$most", "2"), lambda unedited: unedited)
    attached = AttachedContext(ctx, "planopt.db", watch=False)
    for most in (2, 5, 0):
        ours, stock = (each.sql(sql, param_values={"most": most}) for each in (attached, ctx))
        assert rows_of(ours) == rows_of(stock)
    assert len(tuned_runs) == 3


@pytest.mark.parametrize(
    "sql",
    [
        f"{COUNTING} {SLOW.replace('size < 2', 'size IN (SELECT n FROM r WHERE n < 2)')}",
        SLOW.replace("size < 2", "size < 2 AND random() < 0.5"),
        SLOW.replace("count(*) AS pairs", "uuid() AS id, random() AS pick"),
        SLOW.replace("count(*) AS pairs", "first_value(minutes) AS any"),
        SLOW.replace("shops", "(SELECT shop_id, region, unnest([size, 9]) AS size FROM shops) s"),
    ],
)
def test_the_rest_is_tuned(shop, sql):
    result = planopt.tune(sql, data=shop, budget=4)
    assert (result.status, result.level) == ("tuned", "proved"), result.summary


def test_random_is_called_once_for_each_row_and_each_call(ctx):
    sql = """SELECT r = r AS same, r < 0.5 AS kept, random() <> random() AS differ
        FROM (SELECT random() AS r, shop FROM sales) JOIN shops ON shop_id = shop WHERE r < 0.5"""
    rows = collect(ctx, lower(lift_query(ctx, sql)))
    assert {*map(tuple, map(dict.values, rows.to_pylist()))} == {(True, True, True)}
    assert 0.45 < len(rows) / ctx.sql(sql.replace("0.5", "2")).count() < 0.55


@pytest.fixture
def tossing(ctx):
    def toss(values):
        return pa.array([random.random() for _ in values])

    ctx.register_udf(udf(toss, [pa.int64()], pa.float64(), "volatile", "toss"))
    ctx.from_arrow(pa.table({"n": range(40_000)}), "numbers")
    return ctx


@pytest.mark.parametrize(
    ("select", "share"),
    [
        ("count(*) FROM numbers WHERE random() < 0.5 AND random() < 0.5", 0.25),
        ("count(*) FROM numbers WHERE random() < 0.5 OR random() < 0.5", 0.75),
        ("count(*) FILTER (WHERE random() < 0.5 AND random() < 0.5) FROM numbers", 0.25),
        ("sum(CASE CAST(random() * 2 AS INT) WHEN 0 THEN 1 WHEN 1 THEN 1 END) FROM numbers", 1),
        ("sum(CASE floor(random() * 2) WHEN 0 THEN 1 WHEN 1 THEN 1 END) FROM numbers", 1),
        ("sum(CASE 0 WHEN CAST(random() * 2 AS INT) THEN 1 END) FROM numbers", 0.5),
        ("sum(toss(n) * toss(n)) FROM numbers", 0.25),
        ("count(*) FROM (SELECT n FROM numbers WHERE toss(n) < 0.5 AND toss(n) < 0.5)", 0.25),
        ("count(*) FROM (SELECT n FROM numbers WHERE toss(n) < 0.5 OR toss(n) < 0.5)", 0.75),
        (
            "count(c) FROM (SELECT CASE CAST(toss(n) * 2 AS INT) WHEN 0 THEN 1 WHEN 1 THEN 1 END"
            " AS c FROM numbers)",
            1,
        ),
    ],
)
def test_alike_calls_stay_as_many_as_they_were(tossing, select, share):
    rows = collect(tossing, lower(lift_query(tossing, f"SELECT {select}")))
    assert rows[0][0].as_py() / 40_000 == pytest.approx(share, abs=0.03)


def test_a_semi_join_passes_an_unnest(ctx):
    ctx.from_arrow(pa.table({"id": [1, 2, 300], "tags": [["a", "b"], None, ["c"]]}), "tagged")
    sql = f"SELECT tag FROM (SELECT id, unnest(tags) AS tag FROM tagged) JOIN {SMALL} ON size = id"
    draft = force(ctx, sql, lambda draft: next(applications(draft, "reduce_by_semi_join")))
    assert sorted(collect(ctx, lower(draft.plan))["tag"].to_pylist()) == ["a", "b"]
