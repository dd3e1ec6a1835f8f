"""Shapes on which DataFusion hangs or goes wrong, unless lowering prevents it."""

import math
from decimal import Decimal

import datafusion
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from datafusion import SessionContext

import planopt
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import PUSHDOWN, lower
from planopt.engine.program import collect
from planopt.engine.readable.writer import Style, readable
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import Unsupported
from planopt.plan.expr import Column, Op
from planopt.plan.nodes import Aggregate, Filter, Join
from planopt.plan.plan import Plan
from planopt.rewrites.steps import Draft
from tests.conftest import rows_of
from tests.forcing import applications, force, pushed_down

ROWS = 200_000
SAME_KEY = "(SELECT c_key FROM b JOIN c ON b_key = c_key)"
GROUPED = "(SELECT c_key FROM c GROUP BY c_key)"
RENAMED = "(SELECT k AS c_key FROM (SELECT b_key AS k FROM b GROUP BY 1))"


def test_joins_finish_when_a_partition_has_nothing_to_build_on(tmp_path):
    tables = {"a": [1] + [-1] * ROWS, "small": [1, 2, 3], "b": range(ROWS), "c": range(ROWS)}
    for name, keys in tables.items():
        pq.write_table(pa.table({f"{name}_key": keys}), tmp_path / f"{name}.parquet")

    def run(host, sql):
        host.ctx.sql("SET datafusion.optimizer.join_reordering = false")
        host.ctx.sql("SET datafusion.optimizer.default_filter_selectivity = 100")
        return collect(host.ctx, lower(lift_query(host.ctx, sql))).to_pylist()

    with Worker(Source(tmp_path)) as worker:
        for partitioned in (SAME_KEY, GROUPED, RENAMED):
            sql = f"""SELECT * FROM (SELECT * FROM a WHERE abs(a_key + 1) = 2) x
                JOIN (SELECT * FROM small JOIN {partitioned} y ON small_key = c_key) z
                ON a_key = c_key"""
            assert worker.call(20, run, sql) == [{"a_key": 1, "c_key": 1, "small_key": 1}]


@pytest.mark.parametrize("key", ["shop", "buyer"])
def test_other_plans_keep_their_join_modes(ctx, key):
    sql = f"SELECT * FROM shops JOIN sales ON shop_id = shop JOIN visits ON visitor = {key}"
    [statement] = lower(lift_query(ctx, sql)).statements
    assert "datafusion.optimizer.repartition_joins" not in statement.options


@pytest.mark.parametrize("other", ["sum(shop_id)", "rank()", "row_number()"])
def test_a_top_n_keeps_the_rows_that_other_calls_read(ctx, other):
    over = "OVER (PARTITION BY region ORDER BY size / 100)"
    calls = f"row_number() {over} AS n, {other} {over} AS other"
    sql = f"SELECT region, other FROM (SELECT region, {calls} FROM shops) WHERE n <= 2"
    program = lower(lift_query(ctx, sql).with_settings({"enable_window_topn": True}))
    assert rows_of(collect(ctx, program)) == rows_of(ctx.sql(sql))
    options = program.statements[0].options
    assert options["datafusion.optimizer.enable_window_topn"] == (other == "row_number()")


def test_a_top_n_on_a_partition_key(ctx):
    sql = """SELECT shop_id FROM
        (SELECT *, rank() OVER (PARTITION BY size ORDER BY size) AS n FROM shops) WHERE n <= 2"""
    program = lower(lift_query(ctx, sql).with_settings({"enable_window_topn": True}))
    assert len(collect(ctx, program)) == 500


@pytest.mark.parametrize("order", ["size", "size, shop_id"])
def test_a_top_n_with_a_partition_key_twice(ctx, order):
    over = f"OVER (PARTITION BY region, region ORDER BY {order})"
    sql = f"SELECT shop_id FROM (SELECT *, rank() {over} AS n FROM shops) WHERE n <= 2"
    program = lower(lift_query(ctx, sql).with_settings({"enable_window_topn": True}))
    assert rows_of(collect(ctx, program)) == rows_of(ctx.sql(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT visitor, region, sum(minutes) {joined} GROUP BY 1, 2 ORDER BY 1, 2 DESC",
        """SELECT visitor, sum(n) FROM (SELECT visitor, region, owner, sum(minutes) AS n {joined}
        GROUP BY 1, 2, 3) GROUP BY visitor, region ORDER BY 1, 2""",
    ],
)
def test_a_pushed_aggregate_costs_no_later_key(ctx, sql):
    sql = sql.format(joined="FROM visits JOIN shops ON visitor = size")
    plan = lift_query(ctx, sql)
    target = next(node for node in plan.nodes if isinstance(node, Aggregate))
    pushed = [Draft(plan).then("push_aggregate", target, below=[side]) for side in (0, 1)]
    for draft in pushed:
        assert collect(ctx, lower(draft.plan)).to_pylist() == ctx.sql(sql).to_pylist()


def test_a_sum_beside_a_distinct_count_keeps_its_type(ctx):
    sql = "SELECT count(DISTINCT coalesce(sale_id, 1)) AS n, sum(amount) AS total FROM sales"
    assert collect(ctx, lower(lift_query(ctx, sql))).equals(ctx.sql(sql).to_arrow_table())


def test_a_condition_stays_above_a_grand_total(ctx):
    sql = """SELECT * FROM (SELECT region, size, count(*) AS n FROM shops GROUP BY ROLLUP
        (region, size)) WHERE size < (SELECT min(minutes) FROM visits)"""
    draft = next(applications(Draft(lift_query(ctx, sql)), "cascade_rollup"))
    assert rows_of(collect(ctx, lower(draft.plan))) == rows_of(ctx.sql(sql))


def test_a_false_condition_on_the_clock_leaves_no_grand_total(ctx):
    with pytest.raises(Unsupported, match="condition on no column"):
        lift_query(ctx, "SELECT count(*) FROM shops HAVING now() < DATE '2000-01-01'")


def test_statistics_answer_only_the_extremes_that_they_do_for_stock(tmp_path):
    (tmp_path / "t").mkdir()
    for number, keys in enumerate(([1, 2], ["10", "3"])):
        pq.write_table(
            pa.table({"k": keys, "f": [1.0, float("nan")]}), tmp_path / f"t/{number}.parquet"
        )
    ctx = SessionContext()
    ctx.sql(
        f"CREATE EXTERNAL TABLE t (k BIGINT, f DOUBLE) STORED AS PARQUET LOCATION '{tmp_path}/t/'"
    )
    sql = "SELECT max(k) OVER () AS most FROM t"
    [draft] = applications(Draft(lift_query(ctx, sql)), "window_to_join")
    assert rows_of(collect(ctx, lower(draft.plan))) == rows_of(ctx.sql(sql))
    sql = "SELECT k FROM t WHERE (SELECT isnan(max(f)) FROM t)"
    plan = lift_query(ctx, sql)
    pushed = Draft(plan).then("filter_inside_scans", scans=[plan.root], fences=[])
    assert rows_of(collect(ctx, lower(pushed.plan))) == rows_of(ctx.sql(sql))


def test_a_sum_of_rounded_decimals_keeps_its_type(ctx):
    sql = """SELECT count(DISTINCT sale_id), sum(ceil(amount)), sum(round(amount)),
        sum(coalesce(shop, 1)) FROM sales"""
    assert collect(ctx, lower(lift_query(ctx, sql))).equals(ctx.sql(sql).to_arrow_table())


def test_an_equality_above_a_null_safe_join_matches_no_null():
    ctx = SessionContext()
    for name in "abc":
        ctx.from_pydict({f"{name}_k": [1, 1], f"{name}_v": [None, 2]}, name)
    sql = """SELECT a_v, b_v FROM a RIGHT JOIN b ON a_k IS NOT DISTINCT FROM b_k
        JOIN c ON c_v = a_v OR c_v = b_v"""
    plan = lift_query(ctx, sql)
    outer = next(node for node in plan.nodes if isinstance(node, Join) and node.type != "inner")
    equal = Plan(Filter(outer, (Op("=", (Column("a_v"), Column("b_v"))),)), plan.output)
    assert collect(ctx, lower(equal)).to_pylist() == [{"a_v": 2, "b_v": 2}]


def test_a_filtered_top_n_reads_its_likeliest_files_first(ctx):
    sql = "SELECT * FROM sales WHERE buyer % 3 = 1 ORDER BY shop DESC, buyer LIMIT 5 OFFSET 2"
    [statement] = lower(pushed_down(Draft(lift_query(ctx, sql))).plan).statements
    ctx.sql(f"SET {PUSHDOWN} = true")
    frame = ctx.sql(statement.sql).select("shop", "buyer")
    assert frame.to_pylist() == ctx.sql(sql).select("shop", "buyer").to_pylist()
    if datafusion.__version__ >= "55":
        assert "sort_order_for_reorder" in frame.execution_plan().display_indent()


def test_a_top_n_gives_way_when_its_scan_skips_the_filter(tmp_path, tuned_runs, caplog):
    def context():
        ctx = SessionContext()
        ctx.sql(
            f"CREATE EXTERNAL TABLE t (n BIGINT, s VARCHAR) STORED AS PARQUET LOCATION '{folder}/'"
        )
        return ctx

    (folder := tmp_path / "t").mkdir()
    pq.write_table(pa.table({"n": [1, 2], "s": ["a", "b"]}), folder / "0.parquet")
    sql = "SELECT n FROM t WHERE s LIKE '%a%' ORDER BY n DESC LIMIT 1"
    force(context(), sql, pushed_down)
    assert planopt.attach(context()).sql(sql).to_pylist() == [{"n": 1}] and tuned_runs == [1]
    pq.write_table(pa.table({"n": [3], "s": [["b"]]}), folder / "1.parquet")
    assert planopt.attach(context()).sql(sql).to_pylist() == [{"n": 1}]
    assert "a stored plan failed" in caplog.text


def test_an_ordered_aggregate_may_repeat_a_key(ctx):
    sql = "SELECT region, first_value(size ORDER BY size{}) AS least FROM shops GROUP BY 1"
    rows = collect(ctx, lower(lift_query(ctx, sql.format(", size DESC"))))
    assert rows_of(rows) == rows_of(ctx.sql(sql.format("")))


@pytest.mark.parametrize(
    ("test", "kept"),
    [("k NOT IN {}", [3]), ("n = 1 OR k NOT IN {}", [1, 3]), ("(k IN {}) IS NULL", [2])],
)
def test_a_list_in_a_dataset_knows_nulls(test, kept):
    ctx = SessionContext()
    ctx.register_dataset("t", ds.dataset(pa.table({"k": [1, None, 9], "n": [1, 2, 3]})))
    plan = lift_query(ctx, f"SELECT n FROM t WHERE {test.format('(1, 2, 3, 4)')} ORDER BY n")
    assert collect(ctx, lower(plan))["n"].to_pylist() == kept


@pytest.mark.parametrize("value", ["f", "f / 2", "f / 2.0"])
def test_distinct_floats_have_as_many_zeros_as_in_stock(value):
    ctx = SessionContext()
    ctx.from_pydict({"f": [0.0, -0.0]}, "t")
    sql = f"SELECT count(DISTINCT {value}) AS n FROM t"
    assert collect(ctx, lower(lift_query(ctx, sql))).to_pylist() == ctx.sql(sql).to_pylist()


@pytest.mark.parametrize("values", [[0.0, math.nan], [math.nan, 0.0]])
def test_a_max_beside_a_distinct_call_sees_nan_as_in_stock(values):
    ctx = SessionContext()
    ctx.from_pydict({"f": values, "k": [1, 1]}, "t")
    sql = "SELECT count(DISTINCT k) AS n, max(f + 0) AS most FROM t"
    assert math.isnan(ctx.sql(sql).to_pylist()[0]["most"])
    assert math.isnan(collect(ctx, lower(lift_query(ctx, sql)))["most"][0].as_py())


def test_a_join_by_the_wrong_scale_is_left_alone():
    ctx = SessionContext()
    ctx.from_pydict({"d": [Decimal("1.50")]}, "t")
    with pytest.raises(Unsupported, match="wrong scale"):
        lift_query(ctx, "SELECT 1 FROM (SELECT round(d, 1) AS r FROM t) JOIN t ON r = d")


@pytest.mark.parametrize("value", ["b.k", "b.k + 1"])
@pytest.mark.parametrize("staged", [False, True])
def test_readable_sql_keeps_a_condition_on_its_side_of_a_join(value, staged):
    ctx = SessionContext()
    ctx.from_pydict({"k": [None, 1, 1, 2], "j": [2, None, 2, 1], "n": [0, 1, 0, 7]}, "t")
    sql = f"""SELECT x FROM (SELECT * FROM t WHERE j <= 2) a
        RIGHT JOIN (SELECT {value} AS x, j AS y FROM t b WHERE n = 1) b ON a.j = y
        WHERE a.k IS NULL"""
    draft = Draft(lift_query(ctx, sql))
    draft = next(applications(draft, "share_subplans")) if staged else draft
    rows = collect(ctx, readable(draft.plan, Style(pinned=True)))
    assert rows.to_pylist() == [{"x": 1 + ("+" in value)}]
