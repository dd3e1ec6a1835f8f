from pathlib import Path

from datafusion import SessionContext

from planopt.rules import catalogue
from planopt.rules.conditions import learn_condition
from planopt.store import Store
from planopt.store.records import Credit, TrialRecord
from tests.messages_server import candidate, reply
from tests.shop import EITHER, GOOD_PATCH, SLOW


def run_sqllogictest(text):
    """How many queries it checked."""
    ctx, checked = SessionContext(), 0
    for block in text.split("\n\n"):
        header, _, rest = block.partition("\n")
        sql, _, expected = rest.partition("\n----")
        if header.startswith(("statement ok", "query")):
            rows = ctx.sql(sql).to_pylist()
        if header.startswith("query"):
            assert sorted(" ".join(row.values()) for row in rows) == expected.strip().splitlines()
            checked += bool(rows)
    return checked


def write_queries(*names, sql=SLOW):
    for name in names:
        Path(f"{name}.sql").write_text(sql.replace("pairs", name))
    return [f"{name}.sql" for name in names]


def credit(hashed_after, gain, edit="e"):
    before = {"read": 1_000, "hashed": 500, "joined": 100, "grouped": 100}
    measures, example = [before, before | {"hashed": hashed_after}], {"template": None}
    return Credit(
        query="0", edit=edit, gain=gain, in_winner=True, measures=measures, example=example
    )


def test_a_recurring_rewrite_becomes_a_candidate(cli, shop):
    cli("tune", *write_queries("a", "b", "c", sql=EITHER), "--data", shop)
    found = cli("rules", "--json").json()
    [best] = [rule for rule in found if rule["id"] == "split_or_join"]
    assert best["support"] >= 2 and best["gain"] > 2 and best["pattern"] and best["replacement"]
    assert [run_sqllogictest(rule["reproduction"]) for rule in found] == [2] * len(found)
    assert f"`{best['extends']}`" in cli("rules").out
    Store("planopt.db").put(credit(1, 1, "filter_inside_scans"))
    cli("rules", "promote", "filter_inside_scans")
    cli("tune", *write_queries("d"), "--data", shop, "--budget", 0)
    [last] = Store("planopt.db").find(TrialRecord, order=TrialRecord.created.desc(), limit=1)
    assert "filter rows inside scans" in last.reason
    assert "no rule candidate" in cli("rules", "promote", "nothing", code=1).err


def test_a_free_form_edit_is_mined_and_promoted(cli, shop, model):
    model.script = [reply(candidate("small shops first", GOOD_PATCH)), reply()] * 2
    asking = "--proposer", "claude", "--no-builtin", "--base-url", model.url
    cli("tune", *write_queries("a", "b"), "--data", shop, *asking)
    [rule] = cli("rules", "--json").json()
    assert rule["support"] == 2 and "shops" not in rule["pattern"] + rule["replacement"]
    cli("rules", "promote", rule["id"])
    [result] = cli("tune", *write_queries("c"), "--data", shop, "--budget", 0, "--json").json()
    assert result["status"] == "tuned" and "promoted rule" in result["summary"]


def test_a_condition_separates_wins_from_losses():
    condition = learn_condition([credit(10, 2)] * 6 + [credit(450, 1)] * 6)
    assert condition.predicts_win(credit(5, 0)) and not condition.predicts_win(credit(490, 0))
    assert learn_condition([credit(10, 2), credit(10, 1)] * 6) is None


def test_the_rules_to_extend_are_datafusions(ctx):
    steps = " ".join(ctx.sql(f"EXPLAIN VERBOSE {SLOW}").to_pydict()["plan_type"]) + " "
    missing = {
        rule
        for rule in (*catalogue.EXTENDS.values(), catalogue.JOINS)
        if f"after {rule} " not in steps
    }
    assert not missing, steps
