"""What the cost model chooses, from counts alone: no test here depends on a timing."""

import pytest

from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.profile import Facts
from planopt.engine.program import collect
from planopt.plan.join_graph import join_trees
from planopt.plan.nodes import Scan
from planopt.propose.cardinality import Cardinality
from planopt.propose.cost import CostModel
from planopt.propose.drafts import DraftSearch
from planopt.propose.statistics import Statistics
from planopt.rewrites.steps import Draft
from tests.forcing import applications
from tests.shop import EITHER

TWICE = """SELECT day FROM sales JOIN shops a ON a.shop_id = shop JOIN shops b ON b.shop_id = buyer
WHERE a.size < 5 AND b.size > 20"""


@pytest.fixture
def estimate(ctx):
    return Cardinality(Statistics(lambda plan: collect(ctx, lower(plan)).to_pylist()[0]), {})


@pytest.mark.parametrize(
    ("rewrite", "sql"),
    [
        ("split_or_join", EITHER),
        ("deduplicate_keys", "SELECT day FROM sales WHERE buyer IN (SELECT visitor FROM visits)"),
        ("window_to_join", "SELECT amount / sum(amount) OVER (PARTITION BY buyer) FROM sales"),
        (
            "split_distinct",
            "SELECT count(DISTINCT day), count(DISTINCT amount) FROM sales GROUP BY buyer, shop",
        ),
        (
            None,
            "SELECT region FROM shops JOIN visits ON visitor = shop_id + 390",
        ),
    ],
)
def test_the_cheapest_draft(ctx, estimate, rewrite, sql):
    search = DraftSearch(CostModel(estimate))
    best = search.beam(search.reordered(Draft(lift_query(ctx, sql))), 60)[0]
    assert set(best.rewrites) - {"reorder_joins"} == ({rewrite} - {None})


def with_shared_shops(plan):
    first, second = (n for n in plan.nodes if isinstance(n, Scan) and n.where)
    return Draft(plan).then("share_subplans", first, others=[second]).plan


def test_sharing_a_scan_changes_no_estimate(ctx, estimate):
    plan = lift_query(ctx, TWICE)
    rows = [estimate.rows(join_trees(each)[0]) for each in (plan, with_shared_shops(plan))]
    assert rows == pytest.approx([ctx.sql(TWICE).count()] * 2, rel=0.1)


def test_a_measured_surprise_outlasts_a_rewrite(ctx, estimate):
    plan = lift_query(ctx, TWICE)
    [top] = join_trees(plan)
    rows = estimate.rows(top) * 100
    assert estimate.learn({top: Facts(rows)})
    assert estimate.rows(join_trees(with_shared_shops(plan))[0]) == pytest.approx(rows)


def test_outranked_rows_are_dropped_once(ctx):
    rank = "row_number() OVER (PARTITION BY shop ORDER BY buyer)"
    plan = lift_query(ctx, f"SELECT * FROM (SELECT *, {rank} AS n FROM sales) WHERE n = 1")
    once = next(applications(Draft(plan), "drop_outranked_rows"))
    assert not any(applications(once, "drop_outranked_rows"))
