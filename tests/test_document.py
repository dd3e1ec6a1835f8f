"""The validator's errors name the node and the mistake."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import collect
from planopt.errors import InvalidPlan
from planopt.plan.document import to_document
from planopt.plan.expr import Call, Column, Measure, Over
from planopt.plan.nodes import Volatile, Window
from planopt.plan.patch import MAX_OPERATIONS, apply_patch, diff
from planopt.plan.template import Template
from planopt.plan.validate import from_document
from tests.shop import GOOD_PATCH, SLOW


@pytest.fixture
def plan(ctx):
    return lift_query(ctx, SLOW)


def put(path, value):
    return [{"op": "add", "path": path, "value": value}]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (put("/nodes/shops/where", "sise < 2"), r"node 'shops'.*no column 'sise'.*closest: size"),
        (put("/nodes/agg/input", "nowhere"), r"node 'agg'.*no node 'nowhere'"),
        (put("/nodes/agg/input", "agg"), "cycle"),
        (put("/nodes/shops/table", "/etc/passwd"), "does not read '/etc/passwd'"),
        (put("/nodes/shops/where", "size < (SELECT 1 FROM other)"), "not allowed"),
        (put("/nodes/shops/where", "true; DROP TABLE shops"), "one expression"),
        (put("/nodes/shops/where", "random() < 2"), "changes from run to run"),
        (put("/nodes/shops/where", "size <"), "cannot read"),
        (put("/nodes/shops/where", "(" * 5_000 + "1" + ")" * 5_000), "recursion depth"),
        (put("/nodes/shops/colour", "red"), "node 'shops': colour"),
        (put("/nodes/shops/op", "copy_to"), "'op' must be one of"),
        (put("/nodes/agg/by", ["size + 1"]), "must be a column"),
        (put("/settings/time_zone", "+01:00"), "'time_zone' is not allowed"),
        (put("/settings/batch_size", 1), "from 1024"),
        (put("/format", 2), "format"),
        (put("/nodes/x", nested(2_000)), "nested too deeply"),
        ([{"op": "remove", "path": "/nodes/nothing"}], r"operation 1 \(remove /nodes/nothing\)"),
        ([{"op": "copy", "from": "", "path": f"/nodes/n{n}"} for n in range(40)], "bytes"),
        ([{"op": "test", "path": "/format", "value": 1}] * (MAX_OPERATIONS + 1), "at most"),
        ({"op": "add"}, "JSON list"),
    ],
    ids=range(20),
)
def test_error(plan, patch, message):
    with pytest.raises(InvalidPlan, match=message):
        apply_patch(plan, patch, plan.tables)


def test_diff_is_a_patch_between_plans(plan):
    patched = apply_patch(plan, GOOD_PATCH, plan.tables)
    assert patched is not plan
    assert apply_patch(plan, diff(plan, patched), plan.tables) is patched


def test_a_template_matches_other_names(ctx, plan):
    edit = put("/nodes/shops/where", "size + 0 < 2")
    template = Template.of(to_document(plan), diff(plan, apply_patch(plan, edit, plan.tables)))
    other = lift_query(ctx, "SELECT visitor FROM visits WHERE minutes < 5")
    [instance] = template.instances(to_document(other))
    assert instance == [
        {"op": "replace", "path": "/nodes/visits/where", "value": "minutes + 0 < 5"}
    ]
    assert Template.of(to_document(other), instance).key == template.key
    unlike = lift_query(ctx, "SELECT visitor FROM visits WHERE minutes > 5")
    assert not list(template.instances(to_document(unlike)))


def test_the_first_format_still_opens(ctx, plan):
    document = json.loads((Path(__file__).parent / "data" / "plan-format-1.json").read_text())
    stored = from_document(document, plan.tables)
    assert collect(ctx, lower(stored)).to_pylist() == ctx.sql(SLOW).to_pylist()


def test_a_column_that_only_an_unused_window_reads_is_pruned(ctx):
    plan = lift_query(ctx, "SELECT size FROM shops")
    chance = Volatile(plan.root, (("chance", Call("random", ())),))
    call = Measure("sum", (Column("chance"),), over=Over((), (), ""))
    assert replace(plan, root=Window(chance, (("total", call),))).pruned() is plan
