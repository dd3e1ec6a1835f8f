"""Each fault of stock DataFusion that planopt works around is still there.

When one of these fails on a new version, its workaround can go. `test_hazards.py` tests those.
"""

import math
from decimal import Decimal

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from datafusion import ExecutionPlan, SessionConfig, SessionContext

from planopt.engine.session import encode
from planopt.engine.source import Source
from planopt.engine.version import KEY_FILTERS_DROP_NULLS, MAJOR, MISPLACES_KEYS
from planopt.engine.worker import Worker
from planopt.errors import RunTimedOut
from tests.conftest import rows_of

PUSHDOWN = {"execution.parquet.pushdown_filters": "true"}
AS_WRITTEN = {"optimizer.join_reordering": "false"}
TOP_N = {"optimizer.enable_window_topn": "true"}


def context(options=None, **tables):
    ctx = SessionContext(SessionConfig({f"datafusion.{n}": v for n, v in (options or {}).items()}))
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), f"{name}.parquet", row_group_size=2)
        ctx.register_parquet(name, f"{name}.parquet")
    return ctx


def count(ctx, sql):
    return len(ctx.sql(sql).to_pylist())


def test_a_key_filter_tells_the_zeros_apart():
    tables = {"a": {"f": [0.0, 5.0]}, "b": {"f": [-0.0, 1.0]}}
    counts = [
        count(context(AS_WRITTEN | o, **tables), "SELECT 1 FROM a JOIN b USING (f)")
        for o in ({}, PUSHDOWN)
    ]
    assert counts == ([1, 0] if MAJOR >= 55 else [0, 0])  # Before, so did the join itself.


def test_a_key_filter_drops_nulls():
    ctx = context(AS_WRITTEN | PUSHDOWN, a={"k": [1, None]}, b={"k": [1, None]})
    sql = "SELECT 1 FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k"
    assert count(ctx, sql) == (1 if KEY_FILTERS_DROP_NULLS else 2)


def test_an_equality_becomes_a_null_safe_key():
    ctx = context(a={"k": [1, 1], "v": [None, 2]}, b={"k": [1, 1], "w": [None, 2]})
    sql = "SELECT 1 FROM a RIGHT JOIN b ON (a.k IS NOT DISTINCT FROM b.k) WHERE v = w"
    assert count(ctx, sql) == 2


def test_an_ordered_aggregate_fails_on_a_repeated_key():
    with pytest.raises(Exception, match="column types must match"):
        count(
            context(t={"k": [1, 2]}), "SELECT array_agg(k ORDER BY k, k DESC) FROM t GROUP BY k % 2"
        )


def test_a_dataset_lets_nulls_pass_not_in():
    ctx = context()
    ctx.register_dataset("t", ds.dataset(pa.table({"k": [1, None]})))
    assert count(ctx, "SELECT k FROM t WHERE k NOT IN (1, 2, 3, 4)") == 1


def test_a_rounded_decimal_is_joined_by_its_digits():
    ctx = context(t={"d": [Decimal("1.50")]})
    sql = "SELECT 1 FROM (SELECT round(d, 1) AS r FROM (SELECT d FROM t)) JOIN t ON r = d"
    assert count(ctx, sql) == 0


def test_statistics_leave_nan_out():
    ctx = context(t={"f": [1.0, math.nan, 0.5, math.nan]})
    assert (
        count(ctx, "SELECT 1 FROM t WHERE f > 2"),
        ctx.sql("SELECT max(f) AS m FROM t").to_pydict(),
    ) == (0, {"m": [1.0]})
    assert count(ctx, "SELECT 1 FROM t WHERE f + 0 * random() > 2") == 2


def test_the_filter_of_one_extreme_drops_the_rows_of_another(tmp_path):
    (tmp_path / "t").mkdir()
    for number in (1, 2):
        pq.write_table(pa.table({"a": [number]}), tmp_path / f"t/{number}.parquet")
    ctx = context({"execution.target_partitions": "2", **PUSHDOWN})
    ctx.register_parquet("t", tmp_path / "t")
    frame = ctx.sql("SELECT min(a), max(a + 1) FROM t WHERE a > 0")
    frame.collect()
    assert "DynamicFilter [ a@0 < 1 ]" in frame.execution_plan().display_indent()


@pytest.mark.parametrize(
    "calls",
    [
        "row_number() OVER (PARTITION BY k, k ORDER BY a, b) AS n",
        "row_number() OVER {0} AS n, sum(b) OVER {0} AS s".format("(PARTITION BY k ORDER BY a)"),
    ],
)
def test_a_top_n_changes_rows(calls):
    table = {"k": [1, 1, 1, 1], "a": [1, 1, 2, 2], "b": [5, 5, 6, 7]}
    sql = f"SELECT * FROM (SELECT *, {calls} FROM t) WHERE n <= 1"
    assert rows_of(context(TOP_N, t=table).sql(sql)) != rows_of(context(t=table).sql(sql))


def test_a_lower_aggregates_key_is_trusted_after_a_join():
    ctx = context(a={"k": [1]}, b={"k": [1, 1], "v": [1, 2]})
    joined = "(SELECT k, count(*) AS n FROM a GROUP BY k) x JOIN b ON x.k = b.k"
    inner = f"SELECT x.k, v, sum(n) AS n FROM {joined} GROUP BY x.k, v"
    shown = (
        ctx.sql(f"SELECT k, v FROM ({inner}) ORDER BY k, v")
        .optimized_logical_plan()
        .display_indent()
    )
    assert "v ASC" not in shown


def test_keys_are_misplaced_after_a_computed_column():
    ctx = context(t={"b": [1, 2]})
    sql = "SELECT b, n FROM (SELECT count(*) AS n, b FROM t GROUP BY b) ORDER BY n, b"
    assert ("b ASC" not in ctx.sql(sql).optimized_logical_plan().display_indent()) == MISPLACES_KEYS


def test_a_condition_without_columns_is_pushed_below_a_grand_total():
    sql = "SELECT * FROM (SELECT count(*) FROM t) WHERE (SELECT max(k) FROM t) > 5"
    assert count(context(t={"k": [1]}), sql) == 1


def test_a_sum_beside_a_distinct_count_is_widened_twice():
    frame = context(t={"k": [1], "d": pa.array([1], pa.decimal128(7, 0))}).sql(
        "SELECT count(DISTINCT k), sum(d) FROM t"
    )
    assert frame.collect()[0].schema[1].type != frame.schema()[1].type


def test_the_encoding_loses_a_windows_filter_and_a_large_offset():
    ctx = context(t={"k": [1, 2]})

    def decoded(sql):
        plan = ExecutionPlan.from_bytes(ctx, encode(ctx.sql(sql)))
        return [
            value for batch in ctx.execute(plan, 0) for value in batch.to_pyarrow()[0].to_pylist()
        ]

    assert decoded("SELECT sum(k) FILTER (WHERE k > 1) OVER () FROM t") == [3, 3]
    assert decoded(f"SELECT k FROM t OFFSET {2**32 + 1}") == [2]


def test_joins_hang_when_a_partition_has_nothing_to_build_on(tmp_path):
    rows = 200_000
    tables = {"a": [1] + [-1] * rows, "small": [1, 2, 3], "b": range(rows), "c": range(rows)}
    for name, keys in tables.items():
        pq.write_table(pa.table({f"{name}_key": keys}), tmp_path / f"{name}.parquet")

    def run(host):
        host.ctx.sql("SET datafusion.optimizer.join_reordering = false")
        host.ctx.sql("SET datafusion.optimizer.default_filter_selectivity = 100")
        host.ctx.sql("SET datafusion.execution.target_partitions = 2")
        host.ctx.sql("""SELECT * FROM (SELECT * FROM a WHERE abs(a_key + 1) = 2) x
            JOIN (SELECT * FROM small JOIN (SELECT c_key FROM b JOIN c ON b_key = c_key) y
            ON small_key = c_key) z ON a_key = c_key""").collect()

    with Worker(Source(tmp_path)) as worker, pytest.raises(RunTimedOut):
        worker.call(4, run)


def test_a_condition_above_a_join_goes_to_another_column_of_its_name():
    ctx = context(AS_WRITTEN, t={"k": [1, 2], "j": [3, 4], "n": [5, 6]})
    sql = "SELECT b.k FROM t a RIGHT JOIN t b ON a.j = b.n WHERE a.k IS NULL AND b.n < 6"
    assert count(ctx, sql) == 0
