import pytest

from planopt.plan.document import to_document
from planopt.propose.proposer import Proposal
from planopt.tuning import tasks
from planopt.tuning.queries import Query
from planopt.tuning.study import Study
from tests.shop import GOOD_PATCH, SECRET, SLOW

JOIN = "FROM sales JOIN shops ON shop = shop_id"


def edit(kind, field, change):
    """A patch to one field of the first node of this kind that has it."""

    def patch(document):
        name, node = next(
            (k, n) for k, n in document["nodes"].items() if n["op"] == kind and field in n
        )
        value = change(node[field])
        if value is None:
            return [{"op": "remove", "path": f"/nodes/{name}/{field}"}]
        return [{"op": "replace", "path": f"/nodes/{name}/{field}", "value": value}]

    return patch


def without_aggregate(document):
    return [{"op": "replace", "path": "/root", "value": document["nodes"]["agg"]["input"]}]


DROP_FILTER = edit("scan", "where", lambda _: None)
WRONG = {
    "dropped filter": (f"SELECT count(*) {JOIN} WHERE size < 9", DROP_FILTER),
    "dropped filter that all rows pass": (
        f"SELECT sum(amount) {JOIN} WHERE size % 300 >= 0",
        DROP_FILTER,
    ),
    "widened filter that no row shows": (
        "SELECT sum(amount) FROM sales WHERE buyer < 1000",
        edit("scan", "where", lambda _: "buyer <= 1000"),
    ),
    "filter swapped for one that all rows pass too": (
        "SELECT sum(amount) FROM sales WHERE day > DATE '2001-01-01'",
        edit("scan", "where", lambda _: "sale_id IS NOT NULL"),
    ),
    "dropped join key": (
        f"SELECT count(*) {JOIN} AND buyer = size",
        edit("hash_join", "on", lambda on: on[:1]),
    ),
    "outer to inner": (
        "SELECT count(*), count(region) FROM sales LEFT JOIN shops ON shop = shop_id",
        edit("hash_join", "type", lambda _: "inner"),
    ),
    "outer to inner where all rows match": (
        "SELECT count(*), count(amount) FROM shops LEFT JOIN sales ON shop = shop_id",
        edit("hash_join", "type", lambda _: "inner"),
    ),
    "lost DISTINCT": ("SELECT DISTINCT region FROM shops", without_aggregate),
    "lost DISTINCT of unique values": ("SELECT DISTINCT shop_id FROM shops", without_aggregate),
    "lost DISTINCT in a call": (
        "SELECT count(DISTINCT shop_id), avg(size) FROM shops",
        edit("aggregate", "aggs", lambda a: {k: v.replace("DISTINCT ", "") for k, v in a.items()}),
    ),
    "lost LIMIT": (
        "SELECT shop_id FROM shops ORDER BY 1 LIMIT 5",
        edit("sort", "fetch", lambda _: None),
    ),
    "lost LIMIT above all rows": (
        "SELECT shop_id FROM shops ORDER BY 1 LIMIT 5000",
        edit("sort", "fetch", lambda _: None),
    ),
    "lost sort key": (
        "SELECT region, size FROM shops ORDER BY region, size DESC",
        edit("sort", "by", lambda by: by[:1]),
    ),
    "other sort key with the same order today": (
        "SELECT shop_id, size FROM shops WHERE shop_id < 200 ORDER BY size",
        edit("sort", "by", lambda _: ["shop_id"]),
    ),
}


def trial_of(worker, sql, patch):
    study = Study(worker, worker.call(None, tasks.lift, Query("q", sql)))
    patch = patch(to_document(study.original)) if callable(patch) else patch
    return study.tell("test", Proposal(patch, "", study.original))


@pytest.mark.parametrize(("sql", "patch"), WRONG.values(), ids=WRONG)
def test_wrong_patch_is_rejected(worker, sql, patch):
    trial = trial_of(worker, sql, patch)
    assert trial.verdict == "wrong", trial.detail


def test_a_join_order_by_hand_is_proved(worker):
    trial = trial_of(worker, SLOW, GOOD_PATCH)
    assert (trial.verdict, trial.candidate.level) == ("faster", "proved")


def test_an_equal_condition_is_only_tested(worker, few_databases):
    patch = edit("scan", "where", lambda _: "size <= 8")
    assert (
        trial_of(worker, f"SELECT count(*) {JOIN} WHERE size < 9", patch).candidate.level
        == "tested"
    )


def test_an_error_from_running_quotes_no_row(worker):
    patch = edit("scan", "where", lambda where: f"{where} AND CAST(concat(owner, 'x') AS INT) > 0")
    trial = trial_of(worker, "SELECT region FROM shops WHERE size < 9", patch)
    assert trial.verdict == "failed" and "Cannot cast string" in trial.detail
    assert SECRET not in trial.detail


def test_an_error_that_only_real_rows_cause_is_not_quoted(worker):
    cast = "CASE WHEN md5(owner) LIKE '6d0438b9%' THEN CAST(owner AS INT) > 0 ELSE true END"
    patch = edit("scan", "where", lambda where: f"{where} AND {cast}")
    trial = trial_of(worker, "SELECT region FROM shops WHERE size < 999", patch)
    assert (trial.verdict, trial.detail) == ("failed", "it failed while running: a failed cast")
