"""The clock and bound parameters stay symbolic in a stored plan."""

import datetime as dt
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datafusion import SessionConfig, SessionContext

import planopt
from planopt.engine.bindings import Bindings, instant_of
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import BoundProgram, collect
from planopt.plan.nodes import Scan, Shared
from planopt.rewrites.steps import Draft
from planopt.runtime import match
from planopt.runtime.applied import Applied
from planopt.runtime.attached import AttachedContext
from planopt.store import Store
from planopt.store.records import Capture, Usage, Winner
from tests.conftest import rows_of
from tests.forcing import applications, force, joining
from tests.shop import SLOW

DAY = 86_400 * 10**9
CLOCKS = "now(), current_timestamp AS t, current_date, today() AS d, current_time"
TWICE = """SELECT x.at = y.at AS same, x.n + y.n AS n FROM
    (SELECT max(now()) AS at, count(*) AS n FROM sales WHERE shop < 5) x,
    (SELECT max(now()) AS at, count(*) AS n FROM visits) y"""


@pytest.mark.parametrize("zone", [None, "Pacific/Kiritimati", "-11:00"])
def test_the_clock_has_stocks_values_types_and_names(shop, zone):
    ctx = SessionContext(SessionConfig({"datafusion.execution.time_zone": zone} if zone else {}))
    ctx.register_parquet("shops", shop / "shops.parquet")
    sql = f"SELECT {CLOCKS}, date_trunc('day', now()) - INTERVAL '1 day' FROM shops WHERE size = 1"
    stock = ctx.sql(sql)
    ours = collect(ctx, lower(lift_query(ctx, sql)), Bindings(instant_of(stock)))
    assert ours.column_names == stock.schema().names
    assert [c.to_string() for c in ours.columns] == [
        c.to_string() for c in stock.to_arrow_table().columns
    ]
    assert ours.schema.types == stock.schema().types


def test_a_plan_reads_only_the_partitions_of_its_own_day(tmp_path):
    today = dt.datetime.now(dt.UTC).date()
    days = [today + dt.timedelta(n) for n in (-2, -1, 0, 1)]
    pq.write_to_dataset(pa.table({"day": days, "n": [1, 2, 3, 4]}), tmp_path / "t", ["day"])
    ctx = SessionContext()
    ctx.register_parquet("t", tmp_path / "t", [("day", pa.date32())])
    sql = "SELECT n FROM t WHERE day = current_date AND n IN (SELECT n FROM t WHERE day >= today())"
    plan = lift_query(ctx, sql).with_settings({"plan_once": True, "max_passes": 1})
    first = next(node for node in plan.nodes if isinstance(node, Scan))
    program = lower(Draft(plan).then("filter_inside_scans", scans=[first], fences=[]).plan)
    planned = {}
    for later, expected in ((0, [3]), (1, [4]), (2, [])):
        bindings = Bindings(
            int(dt.datetime.combine(today, dt.time(12), dt.UTC).timestamp()) * 10**9 + later * DAY
        )
        frame = BoundProgram(ctx, program, bindings, planned).prepare()
        assert frame.to_pydict()["n"] == expected
        assert str(today + dt.timedelta(later - 1)) not in frame.execution_plan().display_indent()


def test_all_stages_and_all_runs_of_a_frame_see_one_instant(ctx, tuned_runs):
    plan = lift_query(ctx, TWICE)
    staged = plan.rebuild(
        lambda _, n: Shared(n) if any(isinstance(c, Scan) for c in n.inputs) else n
    )
    assert len(lower(staged).statements) == 3
    assert collect(ctx, lower(staged))["same"].to_pylist() == [True]
    sql = "SELECT now() AS at FROM shops WHERE shop_id = 1"
    force(ctx, sql, lambda unedited: unedited)
    attached, before = AttachedContext(ctx, "planopt.db", watch=False), time.time_ns()
    frames = [attached.sql(sql), attached.sql(sql)]
    first, again, second = (frames[n].collect()[0][0][0].value for n in (0, 0, 1))
    assert before < first == again < second < time.time_ns() and len(tuned_runs) == 3


def test_the_watcher_compares_at_one_instant(ctx):
    sql = SLOW.replace("SELECT region,", "SELECT now() AS at, region,")
    force(ctx, sql, joining("shops", "sales"))
    Store("planopt.db").put(Usage(query=Store("planopt.db").find(Winner)[0].query, seconds=1e6))
    attached = planopt.attach(ctx)
    for _ in range(3):
        attached.sql(sql).collect()
    attached.flush()
    store = Store("planopt.db")
    assert store.find(Usage)[0].comparisons and store.find(Winner)[0].enabled


def test_a_query_on_the_clock_is_tuned_and_exported(cli, shop, tmp_path):
    sql = SLOW.replace("size < 2", "size < 2 AND day < now()").replace(
        "region,", "now(), region,", 1
    )
    (tmp_path / "q.sql").write_text(sql)
    assert planopt.tune(sql, data=shop, budget=3).status == "tuned"
    assert "now()" in cli("export", "q.sql", "--data", shop).out
    assert "clock" in cli("export", "q.sql", "--data", shop, "--format", "proto", code=1).err


def test_a_script_reads_the_clock_in_one_statement(cli, ctx, shop, tmp_path):
    one = "(SELECT sum(amount) AS a FROM sales WHERE shop = {} AND day < now())"
    sql = f"SELECT x.a, y.a AS b, now() FROM {one.format(1)} x, {one.format(2)} y"
    force(ctx, sql, lambda draft: next(applications(draft, "share_subplans")))
    (tmp_path / "q.sql").write_text(sql)
    script = cli("export", "q.sql", "--data", shop).out
    assert sum("now()" in statement for statement in script.split(";")) == 1


@pytest.mark.parametrize(
    ("condition", "values"),
    [
        ("size < $v", [2, 1, -3, 0]),
        ("size-$v < 0", [-1, 2]),
        ("size < 2 AND day > $v", [dt.date(2020, month, 1) for month in (2, 6, 9)]),
        ("size < 2 AND day > $v", [dt.datetime(2020, month, 1, 5) for month in (2, 6)]),
        ("size < 2 AND region <> $v", ["region 1", "it's", "now()", '"$v"()']),
        ("size < 2 AND amount > $v", [1e-7, 20.5, -0.0]),
        ("array_has($v, size)", [[1, 2], [0], [3, 4, 5]]),
    ],
)
def test_a_new_value_costs_no_replay(ctx, condition, values, tuned_runs, monkeypatch):
    sql = SLOW.replace("size < 2", condition)
    capturing = planopt.attach(ctx, capture=0)
    capturing.sql(sql, param_values={"v": values[0]}).collect()
    capturing.flush()
    [capture] = Store("planopt.db").find(Capture)
    force(ctx, capture.sql, joining("shops", "sales"))
    replays, replay = [], match.replay
    monkeypatch.setattr(match, "replay", lambda *args: replays.append(1) or replay(*args))
    attached = AttachedContext(ctx, "planopt.db", watch=False)
    for value in values:
        ours, stock = (each.sql(sql, param_values={"v": value}) for each in (attached, ctx))
        assert rows_of(ours) == rows_of(stock)
    assert (len(replays), len(tuned_runs)) == (1, len(values))


def test_values_that_a_plan_cannot_leave_open(ctx, tuned_runs):
    sql = "SELECT round(amount, $digits) FROM sales ORDER BY sale_id LIMIT $n"
    force(ctx, sql.replace("$digits", "1").replace("$n", "2"), lambda unedited: unedited)
    attached = AttachedContext(ctx, "planopt.db", watch=False)
    for values in ({"digits": 1, "n": 2}, {"digits": 0, "n": 5}):
        ours, stock = (each.sql(sql, param_values=values) for each in (attached, ctx))
        assert ours.to_arrow_table().equals(stock.to_arrow_table())
    assert tuned_runs == [1, 1]


def test_after_one_slow_run_unselective_values_get_the_stock_plan(ctx, tuned_runs, monkeypatch):
    force(ctx, SLOW, joining("shops", "sales"), times=(2, 1))
    seconds, ran = iter([1, 10, 1]), Applied._ran
    monkeypatch.setattr(Applied, "_ran", lambda applied, _: ran(applied, next(seconds)))
    attached, sql = AttachedContext(ctx, "planopt.db", watch=False), SLOW.replace("< 2", "< $size")
    for size, runs in ((2, 1), (40, 2), (50, 2), (1, 3)):
        attached.sql(sql, param_values={"size": size}).collect()
        assert len(tuned_runs) == runs
