"""Seeing what runs and why, and carrying plans from tuning to production."""

import json
import logging
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import planopt
from planopt.bench.peers import time_peers
from planopt.engine.source import Source
from planopt.engine.worker import InProcessWorker
from planopt.errors import InputError, RunFailed
from planopt.propose.proposer import Proposal
from planopt.store import Store
from planopt.store.captures import lookups
from planopt.store.records import Winner
from planopt.tuning.queries import Query
from planopt.tuning.tuner import Tuner
from tests import shop as shop_data
from tests.conftest import has_plan, rows_of, wait_for
from tests.shop import QUICK, SLOW


@pytest.fixture
def changed(own_shop):
    """A column that SLOW reads has another type."""
    sizes = pa.array([n % 250 for n in range(500)], pa.int16())
    pq.write_table(shop_data.shops().set_column(2, "size", sizes), own_shop / "shops.parquet")
    return own_shop


def test_why(cli, ctx, shop, tuned, slow_file):
    attached = planopt.attach(ctx)
    assert attached.why(SLOW).startswith("The plan slow would run (proved")
    assert "fitted to" in attached.why(SLOW.replace("2", "$n"), {"n": 1})
    assert "slow would run" in attached.why(f"CREATE TABLE t AS {SLOW}") and not ctx.table_exist(
        "t"
    )
    assert attached.why(QUICK) == "The stock plan would run: no plan is stored for this query."
    assert "no store" in planopt.attach(ctx, "missing.db").why(SLOW)
    with pytest.raises(InputError, match="nowhere"):
        attached.why("SELECT * FROM nowhere")
    cli("plans", "disable", "slow")
    assert "the plan slow is disabled" in cli("why", slow_file, "--data", shop).out


def test_a_stale_plan_is_counted_shown_and_logged_once(cli, ctx, changed, tuned, caplog):
    attached = planopt.attach(Source(changed).open().ctx)
    for sql in (SLOW, SLOW, SLOW, QUICK):
        attached.sql(sql).collect()
        attached.flush()
    [warning] = [r.getMessage() for r in caplog.records if r.levelno == logging.WARNING]
    assert warning.startswith("the plan slow is stale")
    [plan] = cli("plans", "--json").json()
    assert (
        plan["state"] == "stale" and plan["stale"] in warning and plan["stale"] in cli("plans").out
    )
    unchanged = planopt.attach(ctx)
    unchanged.sql(SLOW).collect()
    unchanged.flush()
    assert cli("plans", "--json").json()[0]["state"] == "active"
    assert lookups(Store("planopt.db")) == {"stale": 3, "no plan": 1, "hit": 1}


@pytest.mark.parametrize("command", [("plans", "verify"), ("tune", "slow.sql", "--budget", 2)])
@pytest.mark.parametrize("cause", ["schema", "upgrade"])
def test_check_fails_until_the_plan_is_updated(
    cli, shop, changed, tuned, slow_file, command, cause
):
    cli("plans", "check", "--data", shop)
    data = changed if cause == "schema" else shop
    if cause == "upgrade":
        Store("planopt.db").update(Winner, {"environment": "datafusion 53.0.0, time zone None"})
    assert "stale" in cli("plans", "check", "--data", data, code=1).out
    cli(*command, "--data", data)
    assert [p["state"] for p in cli("plans", "check", "--data", data, "--json").json()] == [
        "active"
    ]


def test_a_folder_of_plans(cli, ctx, shop, changed, tuned, tuned_runs, caplog):
    cli("plans", "export", "plans")
    file = Path("plans/slow.plan.json")
    first = file.read_bytes()
    used = planopt.attach(ctx)
    used.sql(SLOW).collect()
    used.flush()
    cli("plans", "export", "plans")
    assert file.read_bytes() == first and str(shop) not in first.decode()
    Path("planopt.db").unlink()
    file.write_bytes(first.replace(b"\n", b"\r\n"))  # As git may check it out.
    attached = planopt.attach(ctx, "plans")
    assert rows_of(attached.sql(SLOW)) == rows_of(ctx.sql(SLOW)) and tuned_runs == [1, 1]
    attached.flush()
    assert [*Path().glob("*.db"), *Path("plans").iterdir()] == [file] and not caplog.records
    cli("plans", "check", "--store", "plans", "--data", shop)
    cli("plans", "check", "--store", "plans", "--data", changed, code=1)
    assert "plans import" in cli("plans", "disable", "slow", "--store", "plans", code=1).err
    cli("plans", "import", "plans")
    assert cli("plans", "verify", "--data", changed, "--json").json()[0]["status"] == "tuned"
    file.write_text(json.dumps(json.loads(first) | {"state": "disabled"}))
    wait_for(lambda: not has_plan(attached.sql(SLOW)))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace("< 2", "< 3"), "edited or merged"),
        (lambda text: "<<<<<<< HEAD\n" + text, "not a plan"),
        (lambda text: text.replace('"planopt_plan": 1', '"planopt_plan": 2'), "newer planopt"),
    ],
)
def test_a_damaged_plan_file_is_named_and_never_run(cli, ctx, shop, tuned, edit, cause):
    cli("plans", "export", "plans")
    file = Path("plans/slow.plan.json")
    file.write_text(edit(file.read_text()))
    assert not has_plan(planopt.attach(ctx, "plans").sql(SLOW))
    message = cli("plans", "check", "--store", "plans", "--data", shop, code=1).err
    assert cause in message and file.name in message


def test_export_removes_only_its_own_old_files(cli, tuned):
    cli("plans", "export", "plans")
    Path("plans/notes.plan.json").write_text("{}")
    cli("plans", "remove", "slow")
    cli("plans", "export", "plans")
    assert [file.name for file in Path("plans").iterdir()] == ["notes.plan.json"]


def test_export_writes_over_no_file_of_the_users(cli, tuned):
    (file := Path("slow.plan.json")).write_text("{}")
    assert "slow.plan.json is not a plan" in cli("plans", "export", ".", code=1).err
    assert file.read_text() == "{}"


def test_the_workload_keeps_its_names_and_one_plan_for_each(cli, ctx, shop):
    attached, names = planopt.attach(ctx, capture=0), []
    for size in (2, 3):
        for sql in (SLOW.replace("2", str(size)), "SELECT * FROM range(3)"):
            attached.sql(sql).collect()
        attached.flush()
        names.append([query["name"] for query in cli("workload", "--json").json()])
        cli("tune", "--data", shop, "--budget", 2)
    slow, other = cli("workload", "--json").json()
    assert (
        names[0] == names[1] and [p["name"] for p in cli("plans", "--json").json()] == names[0][:1]
    )
    assert (slow["state"], slow["runs"], other["state"]) == ("active", 2, "unsupported")
    assert slow["gain"] > 1 <= slow["room"] and slow["name"] in cli("workload").out


def test_version(cli):
    assert cli("--version").out.startswith("planopt 0.")


class Failing:
    name = "test"

    def propose(self, state):
        for divisor in (1, 2):
            where = f"size < 2 AND 1 / (size - size) = {divisor}"
            patch = [{"op": "replace", "path": "/nodes/shops/where", "value": where}]
            yield Proposal(patch, "", state.original)


@pytest.mark.parametrize(
    ("proposers", "budget", "verdict"),
    [
        (
            [Failing()],
            60,
            "every trial failed (2 trials): it fails: Arrow error: Divide by zero error",
        ),
        ([], 0, "the budget of 0 s ran out after 0 trials"),
        ([], 60, "nothing faster was found in 0 trials"),
    ],
)
def test_verdicts_claim_only_what_the_trials_show(worker, proposers, budget, verdict):
    result = Tuner(worker, Store("planopt.db")).tune(Query("q", SLOW), proposers, budget)
    assert result.summary.startswith(verdict)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("CAST(owner AS INT)", "a failed cast"),
        ("1 % (size - size)", "a division by zero"),
        ("abs(size - 9223372036854775807 - 1)", "an overflow"),
        ("(SELECT owner FROM shops)", "a scalar subquery with several rows"),
        ("regexp_like('a', owner || '(')", "a bad regular expression"),
    ],
)
def test_an_error_names_its_kind_and_no_row(worker, value, kind):
    with pytest.raises(RunFailed) as raised:
        worker.call(20, lambda host: host.ctx.sql(f"SELECT {value} FROM shops").collect())
    assert raised.value.public == f"it failed while running: {kind}"


def test_a_report_has_duckdb_on_views_and_the_floor_of_a_query_left_alone(cli, shop):
    Path("setup.sql").write_text("CREATE VIEW small AS SELECT * FROM shops WHERE size < 2")
    Path("queries").mkdir()
    Path("queries/view.sql").write_text(
        SLOW.replace("shops", "small").replace("< 2", "< 9 AND day < now()")
    )
    Path("queries/alone.sql").write_text(SLOW + " LIMIT 4294967297")
    cli("bench", "queries", "--data", shop, "--setup", "setup.sql", "--budget", 2, "--out", "out")
    alone, view = json.loads(Path("out/report.json").read_text())["queries"]
    assert view["status"] == "tuned" and view["timing"]["duckdb_agrees"]
    assert alone["status"] == "unsupported" and alone["floor_seconds"] < alone["timing"]["stock"]


@pytest.mark.parametrize(("size", "same"), [(2, True), (3, False)])
def test_a_report_compares_rows_that_chance_decides(ctx, size, same):
    sql = "SELECT shop_id, random() AS chance FROM shops WHERE size < 2"
    patch = [{"op": "replace", "path": "/nodes/shops/where", "value": f"size < {size}"}]
    with InProcessWorker(ctx) as worker:
        assert worker.call(20, time_peers, sql, "planopt.db", patch, 100).same_rows is same
