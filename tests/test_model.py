"""The real SDK over HTTP, against a local Messages server with scripted replies."""

import json
import signal
import subprocess
from pathlib import Path
from typing import get_args

import anthropic
import pytest

from planopt.bench.suites import Suite
from planopt.defaults import DEFAULT_MODEL
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import ModelUnavailable
from planopt.propose.model.messages import Messages
from planopt.propose.model.options import PRICES, ModelOptions
from planopt.propose.model.reply import proposal_of, read_reply
from planopt.store import Store
from planopt.store.records import Call, Credit, TrialRecord, Winner
from planopt.tuning.queries import Query, read_queries
from planopt.tuning.request import Options
from planopt.tuning.session import Session
from planopt.tuning.tuner import Tuner
from tests.conftest import PLANOPT, ROOT, wait_for
from tests.messages_server import KEY, candidate, reply
from tests.shop import GOOD_PATCH, SECRET, SLOW

WRONG = candidate("drop the filter", [{"op": "remove", "path": "/nodes/shops/where"}])
INVALID = candidate("a typo", [{"op": "add", "path": "/nodes/shops/where", "value": "sise < 2"}])
LEAKY = candidate(
    "a cast",
    [{"op": "add", "path": "/nodes/shops/where", "value": "size < 2 AND CAST(owner AS INT) > 0"}],
)
GOOD = candidate("join the small shops first", GOOD_PATCH)


@pytest.fixture
def tune(cli, shop, slow_file, model):
    def run(*options, code=0):
        asking = "--proposer", "claude", "--base-url", model.url, "--json"
        return cli("tune", slow_file, "--data", shop, *asking, *options, code=code)

    return run


def test_a_session_of_several_rounds(tune, model, cli, shop, slow_file):
    passenger = {"op": "add", "path": "/settings/enable_page_index", "value": True}
    model.script = [
        reply(WRONG, INVALID, LEAKY),
        reply(INVALID),
        reply(candidate("join the small shops first", [*GOOD_PATCH, passenger])),
    ]
    [result] = tune("--no-builtin").json()
    assert (result["status"], result["level"]) == ("tuned", "proved")
    assert "no column 'sise'" in model.prompt(1) and "Repair" not in model.prompt(2)
    assert "wrong, drop the filter" in model.prompt(2)
    assert '"probe":"visits"' in model.prompt(3)  # The winner is the next round's start.
    first, sent = model.requests[0], json.dumps(model.requests)
    assert first["output_config"]["format"]["type"] == "json_schema"
    assert first["system"][0]["cache_control"]
    assert SECRET not in sent and str(shop) not in sent
    assert KEY.encode() not in Path("planopt.db").read_bytes()
    store = Store("planopt.db")
    assert [call.cost for call in store.find(Call)] == [pytest.approx(0.0144)] * 4
    least, most = store.find(Credit, order=Credit.gain)
    assert [least.example["patch"], most.gain > 2] == [[passenger], True]
    assert cli("memory", "--json").json()["tokens"]["keep"]["cached"] == 8_000

    [session] = cli("sessions", "--json").json()
    cli("plans", "remove", "slow")
    ran = cli(
        "tune", slow_file, "--data", shop, "--no-builtin", "--replay", session["id"], "--json"
    )
    assert ran.json()[0]["summary"] == result["summary"] and len(model.requests) == 4


def test_a_named_rewrite_is_proved_and_serves_other_literals(tune, model):
    misplaced = candidate("no", rewrites=[{"name": "cascade_rollup", "target": "agg"}])
    named = candidate("sum first", rewrites=[{"name": "push_aggregate", "target": "agg"}])
    model.script = [reply(misplaced), reply(named)]
    assert tune("--no-builtin").json()[0]["level"] == "proved"
    assert "cascade_rollup does not fit 'agg'" in model.prompt(1)
    assert "push_aggregate" in str(Store("planopt.db").find(Winner)[0].steps)


def test_the_model_starts_from_the_search_even_with_no_budget_left(tune, model):
    tune("--budget", 0)
    assert "batch_size" in model.prompt(0)


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([{"status": 529}] * 3, "overloaded"),
        ([{"status": 429}] * 3, "rate limited"),
        ([{"status": 400}], "API error 400"),
        ([{"sleep": 1}] * 3, "timed out"),
        ([{"stop": "refusal"}], "refused"),
        ([{"text": '{"candidates": [', "stop": "max_tokens"}], "truncated"),
        ([reply(GOOD) | {"cut": 5}], "truncated"),
        ([{"cut": 0}], "malformed"),
        ([reply(GOOD) | {"stop": "schema_enforcement_failed"}], "malformed"),
        ([{"text": "I would reorder the joins."}], "malformed"),
        ([{"text": '{"candidates": [{"patch": 7}]}'}], "malformed"),
    ],
)
def test_a_fault_costs_that_round_only(model, worker, steps, fault):
    model.script, said = [*steps, reply(GOOD)], []
    asked = ModelOptions(base_url=model.url, timeout=0.3 if fault == "timed out" else 30)
    with Store("planopt.db") as store:
        options = Options(builtin=False, model=asked)
        session = Session.start(store, [Query("slow", SLOW)], worker.source, options)
        [(_, result)] = session.run(worker, notify=said.append)
    assert result.status == "tuned" and session.problem is None
    assert fault in said[0] and KEY not in said[0]


def test_a_rejection_keeps_the_built_in_result(tune, model, slow_file):
    model.script = [{"status": 400, "message": "Your credit balance is too low to access the API."}]
    ran = tune(slow_file, "--budget", 1, code=1)
    assert "no credit" in ran.err and len(model.requests) == 1
    assert [result["status"] for result in ran.json()] == ["tuned", "tuned"]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"status": 401}, "key was rejected"),
        ({"status": 404}, "no such model"),
        ({"status": 400, "message": "You have reached your specified API usage limits."}, "spend"),
        ({"status": 429, "message": "You have reached your API usage limits: ..."}, "spend"),
    ],
)
def test_a_rejection_ends_the_models_part(model, step, cause):
    model.script = [step] * 3
    options, body = ModelOptions(base_url=model.url), {"max_tokens": 9, "messages": []}
    with Store("planopt.db") as store, pytest.raises(ModelUnavailable, match=cause) as raised:
        Messages(options, store, "s").send("k", body | {"model": options.model}, "keep", None, "q")
    assert KEY not in str(raised.value)


def test_the_priced_models_are_the_sdks():
    assert {DEFAULT_MODEL} <= PRICES.keys() <= {*get_args(get_args(anthropic.types.Model)[0])}


def test_a_key_is_not_consent(cli, shop, slow_file, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    cli("tune", slow_file, "--data", shop, "--budget", 1)
    printed = cli("prompt", slow_file, "--data", shop).out
    assert "# Plan" in printed and SECRET not in printed and model.requests == []


def test_a_prompt_that_cannot_fit_is_not_cut(tune, model):
    assert "over the budget of 400" in tune("--no-builtin", "--context-window", 2_000).err
    assert model.requests == []


def test_a_resume_repeats_no_call_and_keeps_the_cost_limit(cli, shop, slow_file, model):
    model.script = [reply(GOOD), {"sleep": 5}]
    asking = "--proposer", "claude", "--no-builtin", "--base-url", model.url, "--max-cost", "0.2"
    with subprocess.Popen([*PLANOPT, "tune", slow_file, "--data", shop, *asking]) as process:
        wait_for(lambda: len(model.requests) == 2)
        process.send_signal(signal.SIGKILL)
    ran = cli("resume", "--json")
    assert ran.json()[0]["status"] == "tuned" and "cost limit" in ran.err
    store = Store("planopt.db")
    assert len(model.requests) == 2 and store.count(TrialRecord) == 1
    assert 0.15 < sum(call.cost for call in store.find(Call)) <= 0.2


def test_model_written_replies_to_the_printed_prompts_are_valid():
    """Each was written from `planopt prompt` alone, for a demo or TPC-H query at scale 0.1."""
    suite, replies = Suite.named("tpch"), sorted((ROOT / "tests/data/replies").iterdir())
    suite.write_data(0.1, Path("data"))
    queries = {q.name: q for q in read_queries([ROOT / "workloads/demo", suite.query_folder()])}
    with Worker(Source(Path("data"))) as worker, Store("planopt.db") as store:
        for file in replies:
            study = Tuner(worker, store).study(queries[file.stem])
            [suggestion] = read_reply(file.read_text())
            trial = study.tell("test", proposal_of(suggestion, study, study.best))
            assert trial.candidate, (file.name, trial.detail)
    assert len(replies) >= 9
