import json
from pathlib import Path

import pytest

from planopt.engine.source import Source
from planopt.errors import InvalidPlan
from planopt.plan.canonical import same_meaning
from planopt.plan.patch import diff
from planopt.propose.model.reply import Suggestion, proposal_of
from planopt.propose.proposer import Proposal
from planopt.propose.routes import route_to
from planopt.store import Store
from planopt.store.records import Call, TrialRecord, Winner
from planopt.tuning.study import Study
from tests.forcing import studying
from tests.messages_server import candidate, reply
from tests.probes import AS_OF, AS_WINDOW, SECRET, write_probes
from tests.test_rules import run_sqllogictest

JOIN = "FROM sales JOIN shops ON shop = shop_id"


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    return write_probes(tmp_path_factory.mktemp("probes"))


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        ("SELECT secret, 1, 2 FROM others", "it may read calibrations, samples"),
        ("SELECT * FROM '{folder}/others.parquet'", "not found"),
        ("DROP TABLE samples", "read-only"),
        ("SELECT 1; SELECT 2", "one query"),
        ("SELECT probe FROM samples", "1 columns, and the query 3"),
        ("SELECT prob, 1, 2 FROM samples", "No field named prob"),
        ("SELECT probe, 1, 2 FROM samples, generate_series(1, 3)", "unnest"),
        ("SELECT 1,\n 2,\n 3 FROM samples WHERE (probe > )", "near `.*probe > "),
        ("-- nothing", "0 statements"),
    ],
)
def test_a_rewrite_that_cannot_be_used_says_why(probes, rewrite, cause):
    ctx = Source(probes).open().ctx.enable_url_table()
    with studying(ctx, AS_OF.replace("> 10", "> 98")) as (study, _):
        with pytest.raises(InvalidPlan, match=cause) as raised:
            study.lift(rewrite.format(folder=probes))
        assert SECRET not in str(raised.value) and str(probes) not in str(raised.value)
    assert ctx.table_exist("samples")


@pytest.mark.parametrize(
    ("sql", "rewrite", "steps"),
    [
        (
            f"SELECT region, sum(amount * 2) AS total {JOIN} GROUP BY region",
            "WITH s AS (SELECT shop AS k, amount * 2 AS twice FROM sales)"
            " SELECT region AS r, sum(twice) FROM shops JOIN s ON k = shop_id GROUP BY 1",
            [],
        ),
        (
            "SELECT a.size FROM shops a JOIN shops b ON a.size = b.shop_id WHERE b.size < 9",
            "SELECT y.size FROM shops x JOIN shops y ON y.size = x.shop_id WHERE x.size < 9",
            [],
        ),
        (
            f"SELECT region, sum(amount) AS total, count(*) AS n {JOIN} GROUP BY region",
            "SELECT region, sum(t), sum(c) FROM shops JOIN (SELECT shop, sum(amount) AS t,"
            " count(*) AS c FROM sales GROUP BY shop) ON shop = shop_id GROUP BY region",
            ["push_aggregate"],
        ),
        (
            "SELECT size FROM shops LEFT JOIN sales ON shop = shop_id WHERE shop IS NULL",
            "SELECT size FROM shops WHERE NOT EXISTS (SELECT 1 FROM sales WHERE shop = shop_id)",
            ["outer_to_anti"],
        ),
    ],
)
def test_a_rewrite_that_steps_reach_is_proved(ctx, sql, rewrite, steps):
    with studying(ctx, sql) as (study, _):
        route = route_to(study.original, study.lift(rewrite))
    assert [name for name in route.rewrites if name != "reorder_joins"] == steps


@pytest.mark.parametrize(
    ("sql", "other"),
    [
        (
            "SELECT coalesce(size, 0) AS s FROM sales LEFT JOIN shops ON shop = shop_id",
            "SELECT s FROM sales LEFT JOIN (SELECT shop_id, coalesce(size, 0) AS s FROM shops)"
            " ON shop = shop_id",
        ),
        (
            "SELECT a.size FROM shops a JOIN shops b ON a.size = b.shop_id",
            "SELECT b.size FROM shops a JOIN shops b ON a.size = b.shop_id",
        ),
        (
            "SELECT r - r AS d FROM (SELECT random() AS r FROM shops)",
            "SELECT r - s FROM (SELECT random() AS r, random() AS s FROM shops)",
        ),
        ("SELECT size FROM shops ORDER BY size", "SELECT size FROM shops"),
        (
            "SELECT min(size) AS a, max(size) AS b FROM shops GROUP BY region",
            "SELECT max(size), min(size) FROM shops GROUP BY region",
        ),
    ],
)
def test_a_different_meaning_is_not_proved(ctx, sql, other):
    with studying(ctx, sql) as (study, _):
        assert not same_meaning(study.original, study.lift(other))


@pytest.mark.parametrize(
    "rewrite",
    [
        "SELECT size FROM shops WHERE random() < 0.2",
        "SELECT size FROM shops WHERE (SELECT random()) < 0.1",
        "SELECT size FROM shops",
    ],
)
def test_a_query_that_draws_lots_takes_only_proved_rewrites(ctx, rewrite):
    with studying(ctx, "SELECT size FROM shops WHERE random() < 0.1") as (study, _):
        proposal = Proposal(diff(study.original, study.lift(rewrite)), "", study.original)
        trial = study.tell("test", proposal)
    assert not trial.candidate and "changes each time" in trial.detail


def test_a_proved_rewrite_is_stored_with_its_steps(cli, shop, slow_file):
    Path("rewrite.sql").write_text(
        "\ufeffSET datafusion.execution.batch_size = 9;\r\n"
        "SELECT region, count(*), sum(amount) FROM shops JOIN sales ON shop_id = shop"
        " JOIN visits ON visitor = buyer WHERE size < 2 GROUP BY 1 ORDER BY 1; -- done"
    )
    assert "proved, stored" in cli("try", slow_file, "--data", shop, "--sql", "rewrite.sql").out
    assert "reorder_joins" in str(Store("planopt.db").find(Winner)[0].steps)
    assert "either a patch or" in cli("try", slow_file, "--data", shop, code=1).err


def test_a_cte_that_breaks_ties_runs_once(ctx, few_databases):
    rewrite = """WITH n AS (SELECT *, row_number() OVER () AS id FROM shops)
    SELECT a.region, b.size FROM n a JOIN n b USING (id)"""
    with studying(ctx, "SELECT region, size FROM shops") as (study, _):
        twice = Proposal(diff(study.original, study.lift(rewrite)), "", study.original)
        assert "counterexample" in study.tell("test", twice).detail
        once = proposal_of(Suggestion(sql=rewrite), study, study.best)
        assert study.tell("test", once).candidate.level == "tested"


def test_a_rewrite_may_use_the_querys_views_and_kept_parts(ctx):
    ctx.sql("CREATE VIEW small AS SELECT * /* hidden */ FROM shops WHERE size < 9")
    series = "generate_series(1, 5) AS t(n)"
    with studying(ctx, f"SELECT n, region FROM small JOIN {series} ON n = size") as (study, _):
        assert "CREATE VIEW" in study.sql and "hidden" not in study.sql
        rewrite = (
            f"WITH s AS (SELECT * FROM small) SELECT n, region FROM {series}, s WHERE size = n"
        )
        assert same_meaning(study.original, study.lift(rewrite))
        assert same_meaning(study.original, study.lift(study.readable(study.original)))
        with pytest.raises(InvalidPlan, match="the query lacks"):
            study.lift(rewrite.replace("5", "6"))


def test_the_model_learns_from_a_counterexample_and_the_next_query_from_its_win(
    cli, probes, model, few_databases, monkeypatch
):
    monkeypatch.setattr("planopt.propose.turns._LEAST_SECONDS", 60)  # However slow the machine is.
    Path("a.sql").write_text(AS_OF)
    Path("b.sql").write_text(AS_OF.replace("> 10", "> 20"))
    wrong = candidate("no ties", sql=AS_WINDOW.replace("tick, side)", "tick, side DESC)"))
    right, again = (
        candidate("a window", sql=AS_WINDOW.replace("> 10", n)) for n in ("> 10", "> 20")
    )
    model.script = [reply(wrong), reply(right), reply(), reply(again)]
    asking = "--data", probes, "--proposer", "claude", "--base-url", model.url, "--no-builtin"
    assert "plans accept a" in cli("tune", "a.sql", *asking).out
    assert "max(c.tick) AS last" in model.prompt(0)
    assert "smallest counterexample" in model.prompt(1) and "side DESC" in model.prompt(1)
    assert "# The best rewrites so far" in model.prompt(2)
    assert Store("planopt.db").count(TrialRecord, reason="a window") > 2  # The search's turn.
    model.script, asked = [reply(again)], len(model.requests)
    cli("tune", "b.sql", *asking)
    assert "On an as-of lookup" in model.prompt(asked) and "UNION ALL" in model.prompt(asked)
    sent = json.dumps(model.requests)
    assert "secret" not in sent and SECRET not in sent and str(probes) not in sent
    first, *_ = cli("rules", "--json").json()
    assert (first["id"], first["new"], first["support"]) == ("rewrite-as_of_lookup", True, 2)
    assert "a window" in first["replacement"] and run_sqllogictest(first["reproduction"]) == 2
    assert "Neither DataFusion" in cli("rules").out


def test_a_folder_of_replies_stands_in_for_the_model(cli, probes, few_databases):
    Path("a.sql").write_text(AS_OF)
    Path("replies").mkdir()
    Path("replies/a.1.json").write_text(reply(candidate("a window", sql=AS_WINDOW))["text"])
    words = "tune", "a.sql", "--data", probes, "--no-builtin", "--replay", "replies", "--json"
    [result] = cli(*words).json()
    assert (result["level"], result["summary"]) == ("tested", "a window")
    assert {(c.model, c.cost) for c in Store("planopt.db").find(Call)} == {("recorded reply", 0)}


def test_the_model_hears_first_of_the_query_with_most_room(cli, probes, model):
    Path("a.sql").write_text(AS_OF.replace("> 10", "> 95"))
    Path("b.sql").write_text(AS_OF)
    asking = "--proposer", "claude", "--base-url", model.url, "--no-builtin", "--json"
    results = cli("tune", "a.sql", "b.sql", "--data", probes, *asking).json()
    assert "level > 10" in model.prompt(0) and [each["name"] for each in results] == ["a", "b"]


def test_it_is_not_asked_about_a_query_at_its_floor(cli, probes, model, monkeypatch):
    monkeypatch.setattr(Study, "floor_seconds", Study.native_seconds)
    monkeypatch.setattr(Study, "facts", lambda *_: {})
    Path("a.sql").write_text(AS_OF)
    asking = "--proposer", "claude", "--base-url", model.url, "--no-builtin"
    assert "at its scan floor" in cli("tune", "a.sql", "--data", probes, *asking).err
    assert model.requests == []
