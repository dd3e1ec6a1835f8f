"""A plan is stored, its world changes, and `attach` must still answer as stock DataFusion does.

The cases are model-written. Each applies the rewrite that it is about, and says whether the stored
plan then runs or gives way.
"""

from decimal import Decimal
from math import nan
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from datafusion import RuntimeEnvBuilder, SessionConfig, SessionContext, udf

import planopt
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import collect
from planopt.engine.snapshot import Snapshot
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import RunFailed, Unsupported
from planopt.plan.join_graph import graph_of, join_trees
from planopt.plan.nodes import Scan
from planopt.rewrites.steps import Draft
from tests.conftest import rows_of
from tests.forcing import applications, force, joining, pushed_down

SMALL_FIRST = "{} JOIN visits ON visitor = buyer JOIN shops ON shop_id = shop WHERE size < 2"


def put(table, part=0, **columns):
    Path("data", table).mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), f"data/{table}/{part}.parquet")


def context(*statements, ctx=None):
    """`statements` may declare a table. Each other folder is registered as it is."""
    ctx = ctx or SessionContext()
    for folder in Path("data").iterdir():
        if not any(f"TABLE {folder.name} " in statement for statement in statements):
            ctx.register_parquet(folder.name, folder)
    for statement in statements:
        ctx.sql(statement)
    return ctx


def declared(table, columns):
    return f"CREATE EXTERNAL TABLE {table} ({columns}) STORED AS PARQUET LOCATION 'data/{table}/'"


def written(frame):
    path = Path(f"rows{len(list(Path().glob('rows*')))}.parquet")
    frame.write_parquet(path)
    return pq.read_table(path).to_pylist()


READERS = (
    lambda frame: frame.to_pylist(),
    lambda frame: [row for batch in frame for row in batch.to_pyarrow().to_pylist()],
    lambda frame: frame.cache().distinct().to_pylist(),
    written,
)


@pytest.fixture
def ran(tuned_runs):
    """Compares each way of reading with stock, and says whether the stored plan gave the rows."""

    def compare(ctx, sql):
        tuned_runs.clear()
        for read in READERS:
            ours, stock = read(planopt.attach(ctx).sql(sql)), read(ctx.sql(sql))
            assert sorted(map(repr, ours)) == sorted(map(repr, stock))
        assert len(tuned_runs) in (0, len(READERS))
        return bool(tuned_runs)

    return compare


@pytest.fixture
def small_shop():
    sold = range(60)
    amounts = {"price": [50 + n for n in sold], "discount": [5] * 60, "refund": [2] * 60}
    put("sales", shop=[n % 5 for n in sold], buyer=[n % 4 for n in sold], **amounts)
    put("visits", visitor=[0, 1, 1, 2])
    put("shops", shop_id=range(5), size=range(5))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "price - discount - refund AS net FROM sales",
            "price - (discount - refund) AS net FROM sales",
        ),
        (
            "price AS net FROM sales WHERE NOT shop = 1 AND buyer = 1",
            "price AS net FROM sales WHERE NOT (shop = 1 AND buyer = 1)",
        ),
    ],
)
def test_a_view_gains_brackets(small_shop, ran, before, after):
    sql = f"SELECT sum(net) AS net FROM {SMALL_FIRST.format('v')}"
    old, new = (context(f"CREATE VIEW v AS SELECT shop, buyer, {each}") for each in (before, after))
    force(old, sql, joining("shops", "sales"))
    assert ran(old, sql) and not ran(new, sql)


def test_a_view_keeps_the_table_that_it_was_made_with(small_shop, ran):
    sql = f"SELECT sum(price) AS net FROM {SMALL_FIRST.format('v')}"
    ctx = context("CREATE VIEW v AS SELECT * FROM sales WHERE price > 0")
    force(ctx, sql, joining("shops", "sales"))
    attached = planopt.attach(ctx)
    assert ran(ctx, sql) and attached.sql(sql).collect()
    pq.write_table(ctx.table("sales").to_arrow_table().slice(0, 9), "other.parquet")
    ctx.deregister_table("sales")
    ctx.register_parquet("sales", "other.parquet")
    assert not ran(ctx, sql) and rows_of(attached.sql(sql)) == rows_of(ctx.sql(sql))


def test_a_primary_key_is_dropped(small_shop, ran):
    inner = "(SELECT sales.* FROM sales LEFT JOIN shops k ON k.shop_id = shop) x"
    sql = f"SELECT count(*) AS n FROM {SMALL_FIRST.format(inner)}"
    keyed = context(declared("shops", "shop_id BIGINT, size BIGINT, PRIMARY KEY (shop_id)"))
    force(keyed, sql, lambda draft: next(applications(draft, "push_aggregate")))
    assert ran(keyed, sql)
    put("shops", 1, shop_id=[0, 1], size=[0, 1])
    assert ran(context(declared("shops", "shop_id BIGINT, size BIGINT")), sql)


def test_a_query_that_needs_a_key_is_left_alone(small_shop):
    ctx = context(declared("shops", "shop_id BIGINT, size BIGINT, PRIMARY KEY (shop_id)"))
    with pytest.raises(Unsupported, match="declares a key"):
        lift_query(ctx, "SELECT shop_id, size, count(*) FROM shops GROUP BY shop_id")


def test_a_function_is_redefined(small_shop, ran):
    def taxed(percent):
        ctx, types = context(), ([pa.int64()], pa.int64())
        ctx.register_udf(udf(lambda x: pc.multiply(x, percent), *types, "immutable", "taxed"))
        return ctx

    sql = f"SELECT count(*) AS n FROM {SMALL_FIRST.format('sales')} AND taxed(price) > taxed(80)"
    force(taxed(110), sql, joining("shops", "sales"))
    assert ran(taxed(120), sql)


def test_a_filter_that_keeps_no_column(ran):
    put("sales", coupon=[1, 2, 3], c=[1, 1, 2])
    put("customers", cid=[1, 2])
    put("flags", id=[1, 2, 3])
    sql = """SELECT count(coupon) AS used FROM flags,
        (SELECT coupon FROM sales JOIN customers ON c = cid) s WHERE flags.id = 3"""
    force(context(), sql, joining("customers", "sales"))
    put("sales", coupon=[1, None, None], c=[1, 1, 2])
    assert ran(context(), sql)


def test_a_negative_zero_in_a_join_key(ran):
    put("readings", band=[0.0, 1.0, 7.0] * 9)
    put("bands", centre=[0.0, 1.0, 2.0], tag=[1, 2, 9])
    sql = "SELECT count(*) AS n FROM readings JOIN bands ON centre = band WHERE tag < 5"
    force(context(), sql, pushed_down)
    put("readings", band=[-0.0, 0.0, 1.0, 7.0] * 9)
    assert ran(context(), sql)


@pytest.mark.parametrize(("zero", "splits"), [(0, True), (0.0, False)])
def test_a_negative_zero_counted_distinct(ran, zero, splits):
    put("t", delta=[zero, zero + 1], u=[1, 2], g=[1, 1])
    sql = "SELECT g, count(DISTINCT delta) AS a, count(DISTINCT u) AS b FROM t GROUP BY g"
    unedited = Draft(lift_query(context(), sql))
    assert any(applications(unedited, "split_distinct")) == splits
    force(context(), sql, lambda draft: next(applications(draft, "split_distinct"), draft))
    put("t", delta=[zero, -zero, zero + 1], u=[1, 2, 3], g=[1, 1, 1])
    assert ran(context(), sql)


@pytest.mark.parametrize(("odd", "pushes"), [(7, True), (nan, False)])
def test_a_nan_under_max(ran, odd, pushes):
    kind = type(odd)
    put("readings", sensor=[1, 2], temp=[kind(5), kind(9)])
    put("alerts", source=[1, 1, 2])
    sql = """SELECT min(temp) AS lo, max(temp) AS hi, count(*) AS n
        FROM readings JOIN alerts ON sensor = source"""

    def pushed(draft):
        return draft.then("push_aggregate", draft.plan.root, below=[readings(draft)])

    def readings(draft):
        relations = graph_of(join_trees(draft.plan)[0]).relations
        return [relation.node.table.name for relation in relations].index("readings")

    assert bool(pushed(Draft(lift_query(context(), sql)))) == pushes
    force(context(), sql, lambda draft: pushed(draft) or draft)
    put("readings", 1, sensor=[1, 1, 1], temp=[kind(-40), odd, kind(3)])
    assert ran(context(), sql)


def test_a_rounded_decimal_in_a_stage(ran):
    def prices(*cents):
        return pa.array([Decimal(each).scaleb(-2) for each in cents], pa.decimal128(9, 2))

    put("t", price=prices(501, 504, 749, 751, 750, 1_234))
    put("bans", banned=prices(90_000))
    sql = """WITH e AS (SELECT round(price, 1) AS p, count(*) AS n FROM t GROUP BY 1)
        SELECT p FROM e WHERE p NOT IN (SELECT round(banned, 1) FROM bans)
        AND n > (SELECT min(n) FROM e)"""
    force(context(), sql, lambda draft: next(applications(draft, "share_subplans")))
    put("bans", 1, banned=prices(500))
    assert ran(context(), sql)


@pytest.fixture
def risky_division():
    """Stock drops the sales with no quantity in its first join, and the stored plan does not."""
    put("sales", kind=[1, 2] * 20, qty=[1, 2] * 20, shop=[0, 1] * 20)
    put("kinds", kind_id=[1, 2], min_qty=[1, 1])
    put("shops", shop_id=[0, 1], rent=[100, 100])
    sql = """SELECT shop, qty FROM sales JOIN kinds ON kind_id = kind AND qty >= min_qty
        JOIN shops ON shop_id = shop AND rent / qty > 10"""
    force(context(), sql, joining("shops", "sales"))
    return sql


def test_a_division_moved_before_its_guard(risky_division, ran, caplog):
    assert ran(context(), risky_division)
    put("sales", 1, kind=[1], qty=[0], shop=[0])
    assert not ran(context(), risky_division) and "Divide by zero" in caplog.text
    assert not list(Path().glob(".planopt*"))


def test_a_write_that_cannot_fall_back_gets_no_new_error(risky_division, tuned_runs):
    put("sales", 1, kind=[1], qty=[0], shop=[0])
    Path("out").mkdir()
    Path("out/mine.txt").write_text("not planopt's")
    planopt.attach(context()).sql(risky_division).write_parquet("out/")
    [file] = Path("out").glob("*.parquet")
    assert len(pq.read_table(file)) == 40 and Path("out/mine.txt").exists() and not tuned_runs


def test_an_exported_script_gets_no_new_error(risky_division, cli):
    Path("q.sql").write_text(risky_division)
    script = cli("export", "q.sql", "--data", "data").out
    put("sales", 1, kind=[1], qty=[0], shop=[0])
    ctx = context()
    text = "\n".join(line for line in script.splitlines() if not line.startswith("--"))
    assert sum(len(ctx.sql(sql).to_pylist()) for sql in text.split(";")[:-1]) == 40


def test_a_column_is_retyped_in_one_file(ran):
    put("badges", metal=["tin", "zinc"], owner=["a", "b"])
    table = declared("badges", "metal VARCHAR, owner VARCHAR")
    sql = "SELECT count(*) AS n, max(owner) AS last FROM badges WHERE metal = 'tin'"
    force(context(table), sql, pushed_down)
    put("badges", 1, metal=[["gold"]] * 3, owner=["z"] * 3)
    assert ran(context(table), sql)


def limited(megabytes):
    runtime = RuntimeEnvBuilder().with_fair_spill_pool(megabytes << 20)
    return context(ctx=SessionContext(SessionConfig(), runtime))


@pytest.fixture
def large_join():
    keys = pa.array(range(2_000_000))
    put("a", k=keys, g=pc.bit_wise_and(keys, 7))
    put("b", k2=range(9), v=range(9))
    return "SELECT g, sum(v) AS s FROM a JOIN b ON k = k2 GROUP BY g"


def test_a_plan_that_needs_more_memory_than_the_application_allows(large_join, ran, caplog):
    force(context(), large_join, joining("a", "b"))
    assert ran(limited(1_000), large_join)
    assert not ran(limited(20), large_join) and "Resources exhausted" in caplog.text


def test_tuning_has_the_applications_memory_limit_and_a_spill_never_hangs(large_join):
    program = lower(joining("a", "b")(Draft(lift_query(context(), large_join))).plan)
    with Worker(Source(context=Snapshot.of(limited(20)))) as copy:
        for _ in range(60):  # With DataFusion's own settings, about one run in ten hangs.
            with pytest.raises(RunFailed, match="Resources exhausted"):
                copy.call(30, lambda host: collect(host.ctx, program))


def test_stages_stay_within_the_applications_memory_limit(large_join, ran, caplog):
    sql = "SELECT (SELECT max(k) FROM a WHERE g < 7) AS x, (SELECT min(k) FROM a WHERE g > 0) AS y"

    def shared(draft):
        first, second = (node for node in draft.plan.nodes if isinstance(node, Scan))
        return draft.then("share_subplans", first, others=[second])

    force(context(), sql, shared)
    assert ran(limited(1_000), sql)
    assert not ran(limited(20), sql) and "stages need over 10 MB" in caplog.text
