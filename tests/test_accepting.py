"""A rewrite in SQL, from `try` to production."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from starlette.testclient import TestClient

import planopt
from planopt.engine.source import Source
from planopt.propose.stored import StoredProposer
from planopt.runtime.attached import AttachedContext
from planopt.service.server import create_app
from planopt.store import Store
from planopt.store.records import PLAN_FIELDS, Usage, Winner
from planopt.tuning.ledger import Ledger
from planopt.verify.timing import Speedup
from tests.conftest import PLANOPT, rows_of
from tests.forcing import force, studying
from tests.probes import AS_OF, AS_WINDOW, add_file, samples, write_probes
from tests.test_export import run_script


@pytest.fixture(scope="module")
def tried_once(tmp_path_factory):
    """A store in which the rewrite has beaten a proved plan."""
    folder = tmp_path_factory.mktemp("tried")
    write_probes(folder / "data")
    (folder / "q.sql").write_text(AS_OF)
    (folder / "rewrite.sql").write_text(AS_WINDOW)
    words = [*PLANOPT, "try", "q.sql", "--data", "data", "--sql", "rewrite.sql"]
    ctx = Source(folder / "data").open().ctx
    force(ctx, AS_OF, faster_settings, folder / "planopt.db")
    ran = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    assert "tested, stored" in ran.stdout
    return folder


@pytest.fixture
def tried(tried_once, tmp_path):
    shutil.copytree(tried_once, tmp_path, dirs_exist_ok=True)
    add_file(Path("data"))
    with Store("planopt.db") as store:
        store.update(Winner, {"reserve": None})
    return Source(Path("data")).open().ctx


def faster_settings(draft):
    return draft.then("change_settings", settings={"batch_size": 32_768})


def same_rows(ctx, sql=AS_OF, **values):
    attached = AttachedContext(ctx, "planopt.db", watch=False)
    return rows_of(attached.sql(sql, param_values=values)) == rows_of(
        ctx.sql(sql, param_values=values)
    )


def test_only_an_accepted_plan_runs_on_new_files(cli, tried, tuned_runs):
    assert same_rows(tried) and not tuned_runs
    said = cli("plans", "accept", "q").out
    assert "-- Before" in said and "UNION ALL" in said and "other values for 10" in said
    assert Store("planopt.db").find(Winner)[0].evidence["databases"] >= 2_000
    assert same_rows(tried) and tuned_runs == [1]
    assert "accepted" in cli("why", "q.sql", "--data", "data").out
    cli("plans", "accept", "q", "--undo")
    assert same_rows(tried) and tuned_runs == [1]


def test_it_serves_other_values_of_the_literals_that_were_varied(cli, tried, tuned_runs):
    other = AS_OF.replace("> 10", "> 55")
    cli("plans", "accept", "q")
    assert same_rows(tried, other) and tuned_runs == [1]
    assert same_rows(tried, AS_OF.replace("> 10", "> $least"), least=70) and tuned_runs == [1, 1]
    assert same_rows(tried, AS_OF.replace("> 10", "> 9.5")) and tuned_runs == [1, 1]
    cli("plans", "accept", "q", "--undo")
    assert same_rows(tried, other) and tuned_runs == [1, 1]


def test_another_type_ends_it(cli, tried, tuned_runs):
    cli("plans", "accept", "q")
    shutil.rmtree("data/samples")
    rows = samples(900)
    pq.write_table(rows.set_column(0, "id", rows["id"].cast("double")), "data/samples.parquet")
    ctx = Source(Path("data")).open().ctx
    assert same_rows(ctx) and same_rows(ctx, AS_OF.replace("> 10", "> 5")) and not tuned_runs


def test_tuning_names_it_and_then_keeps_it_accepted(cli, tried):
    assert "planopt plans accept q  # saves" in cli("plans", "verify", "--data", "data").out
    cli("plans", "accept", "q")
    said = cli("tune", "q.sql", "--data", "data", "--budget", 1).out
    assert "accepted" in said and "plans accept" not in said


@pytest.mark.parametrize(
    ("before", "meanwhile", "level", "state"),
    [
        ("accept q", "accept q --undo", "tested", "active"),
        ("enable q", "accept q", "accepted", "active"),
        ("accept q", "disable q", "accepted", "disabled"),
    ],
)
def test_a_decision_made_during_tuning_stands(cli, tried, before, meanwhile, level, state):
    cli("plans", *before.split())
    with studying(tried, AS_OF) as (study, _), Store("planopt.db") as store:
        ledger, [proposal] = Ledger(store, study), StoredProposer(store).propose(study)
        winner = ledger.winner(study.tell("store", proposal).candidate, Speedup.of([(20, 1)]))
        cli("plans", *meanwhile.split())
        assert bool(ledger.keep(winner)) == ("accept" in meanwhile)
        assert [(each.level, each.state) for each in store.find(Winner)] == [(level, state)]


def test_a_proved_plan_in_reserve_runs_meanwhile(cli, tried, tuned_runs):
    force(tried, AS_OF, faster_settings, "proved.db")
    [proved] = Store("proved.db").find(Winner)
    reserve = {name: getattr(proved, name) for name in PLAN_FIELDS}
    Store("planopt.db").update(Winner, {"reserve": reserve})
    assert "(proved," in planopt.attach(tried).why(AS_OF)
    assert same_rows(tried) and same_rows(tried, AS_OF.replace("> 10", "> 12"))
    assert tuned_runs == [1, 1]
    cli("plans", "accept", "q")
    assert "(accepted," in planopt.attach(tried).why(AS_OF)


def test_its_first_run_on_new_data_is_compared_with_stock(cli, tried):
    cli("plans", "accept", "q")
    [winner] = (store := Store("planopt.db")).find(Winner)
    [statement] = winner.program["statements"]
    statement["sql"] = statement["sql"].replace("> 10", "> 11")
    store.update(Winner, {"program": winner.program})
    attached = planopt.attach(tried)
    assert rows_of(attached.sql(AS_OF)) == rows_of(tried.sql(AS_OF))
    assert "quarantined" in attached.why(AS_OF)


def test_it_is_not_compared_again_on_the_same_data(cli, tried, tuned_runs):
    cli("plans", "accept", "q")
    for _ in range(3):
        attached = planopt.attach(tried)
        attached.sql(AS_OF).collect()
        attached._dispatcher.outbox.flush()
    assert Store("planopt.db").find(Usage)[0].comparisons == 1 and tuned_runs == [1, 1]


def test_its_export_is_plain_sql_with_the_parameters_left(cli, tried):
    cli("plans", "accept", "q")
    script = cli("export", "q.sql", "--data", "data").out
    [rows] = run_script(tried, script)
    assert sorted(map(repr, rows)) == rows_of(tried.sql(AS_OF))
    assert "n_2" not in script and "sql_parser" not in script
    Path("q.sql").write_text(AS_OF.replace("> 10", "> $least"))
    assert "level > $least" in cli("export", "q.sql", "--data", "data").out


@pytest.mark.parametrize("token", [None, "secret"])
def test_through_rest_it_needs_the_token(tried, token):
    store = Store("planopt.db")
    client = TestClient(create_app(store, None, None, None, token), "http://127.0.0.1")
    url, headers = (
        f"/v1/plans/{store.find(Winner)[0].query}/accept",
        {"Authorization": "Bearer secret"},
    )
    assert client.post(url).status_code == (401 if token else 403)
    assert client.post(url, headers=headers).status_code == (200 if token else 403)
    assert store.find(Winner)[0].level == ("accepted" if token else "tested")
    client.delete(url, headers=headers)
    assert store.find(Winner)[0].level == "tested"


def test_at_a_terminal_it_asks_first(tried):
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    ran = subprocess.run([*PLANOPT, "plans", "accept", "q"], stdin=theirs, capture_output=True)
    assert ran.returncode == 1 and b"Accept it?" in ran.stdout
    assert Store("planopt.db").find(Winner)[0].level == "tested"


def test_a_proved_plan_needs_no_accepting(cli, tuned):
    before = Store(tuned).find(Winner)
    assert "is proved" in cli("plans", "accept", "slow").out
    assert Store(tuned).find(Winner) == before
