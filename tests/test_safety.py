"""Derived properties, and what the one place that applies a step does with them."""

import pytest
from datafusion import SessionContext

from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import collect, table_of
from planopt.engine.session import fork
from planopt.errors import RewriteFault, Unsupported
from planopt.plan.canonical import same_meaning
from planopt.plan.functions import CLOCK, Varies, function
from planopt.plan.nodes import Shared
from planopt.plan.properties import cannot_fail
from planopt.rewrites.rewrite import Rewrite
from planopt.rewrites.safety import apply_rewrite
from planopt.rewrites.steps import Draft, replay
from tests.forcing import applications
from tests.random_tables import Database


@pytest.fixture
def ctx(tmp_path):
    return Database(tmp_path / "data", 0).context("calm")


@pytest.mark.parametrize(
    ("value", "safe"),
    [
        ("n * n + k", True),
        ("d * d", True),
        ("k / 2", True),
        ("1 / f", True),
        ("TRY_CAST(s AS INT)", True),
        ("upper(s)", True),
        ("w * d", False),
        ("w + w", False),
        ("CAST(b AS VARCHAR)", False),
        ("CAST(n AS INT)", False),
        ("CAST(s AS DATE)", False),
        ("10 / k", False),
        ("n / -1", False),
        ("abs(n)", False),
        ("t + INTERVAL '1 month'", False),
        ("factorial(n)", False),
    ],
)
def test_what_can_fail(ctx, value, safe):
    plan = lift_query(ctx, f"SELECT {value} FROM c")
    assert cannot_fail(plan.output[0][1], plan.root) == safe


def test_each_function_that_varies_is_known_to():
    ctx = SessionContext()
    routines = fork(ctx, {"datafusion.catalog.information_schema": True}).sql(
        "SELECT DISTINCT routine_name FROM information_schema.routines WHERE NOT is_deterministic"
    )
    names = routines.to_pydict()["routine_name"]
    assert "random" in names
    assert [
        name for name in names if function(name).varies is Varies.NEVER and name not in CLOCK
    ] == []


def test_a_stage_of_row_numbers_cannot_be_unshared(ctx):
    sql = "SELECT a.s, a.t, sum(c.n) FROM a JOIN c ON a.j = c.j GROUP BY a.s, a.t"
    numbered = next(applications(Draft(lift_query(ctx, sql)), "number_group_keys")).plan
    unshared = numbered.rebuild(lambda _, node: node.input if isinstance(node, Shared) else node)
    assert unshared != numbered and not same_meaning(numbered, unshared)


def test_a_bug_in_a_rewrite_is_no_failed_guard(ctx):
    def broken(plan, node):
        return plan.nodes[99]

    plan = lift_query(ctx, "SELECT k FROM c")
    with pytest.raises(RewriteFault, match="broken"):
        apply_rewrite(Rewrite(broken, ""), plan, plan.root, {})


def test_steps_find_their_nodes_after_an_edit_elsewhere(ctx):
    sql = """SELECT k FROM c {} UNION ALL
        SELECT max(a.k) FROM a JOIN b ON a.j = b.j GROUP BY b.s"""
    draft = next(applications(Draft(lift_query(ctx, sql.format(""))), "push_aggregate"))
    assert replay(lift_query(ctx, sql.format("GROUP BY k")), draft.steps).steps == draft.steps


@pytest.mark.parametrize(
    "value",
    [
        "CASE -f * 0 WHEN 0.0 THEN 'zero' ELSE 'other' END",
        "t < DATE '9999-12-31' + INTERVAL '2 days'",
        "round(d, 1)",
        "round(d, 1) > 0",
        "round(d, -1) + trunc(d, 1)",
        "z AT TIME ZONE 'Asia/Kolkata'",
    ],
)
def test_the_round_trip_keeps_values_and_types(ctx, value):
    sql = f"SELECT {value} AS v FROM c"
    assert collect(ctx, lower(lift_query(ctx, sql))).equals(table_of(ctx, ctx.sql(sql)))


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT k, input_file_name() FROM c", "changes from run to run|Invalid function"),
        ("SELECT k FROM c LIMIT 4294967297", "LIMIT"),
    ],
)
def test_what_a_plan_would_freeze_is_left_alone(ctx, sql, reason):
    with pytest.raises(Unsupported, match=reason):
        lift_query(ctx, sql)


def test_statistics_do_not_answer_for_tomorrow(ctx):
    plan = lift_query(ctx, "SELECT count(*), max(j) FROM c")
    assert plan.table_paths == (("c",),)
