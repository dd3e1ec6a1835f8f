import json
import random
import signal
import subprocess
import time
from collections import Counter

import psutil
import pytest

from planopt.errors import InputError, ModelFault
from planopt.memory.features import Features
from planopt.memory.journal import SNAPSHOT_EVERY, Journal
from planopt.memory.pages import Form, Page, PageType, Tier, WorkingMemory
from planopt.memory.playbook import Playbook, learn
from planopt.memory.recall import Recall
from planopt.store import Store
from planopt.store.records import Delta, SessionRecord, TrialRecord, Winner
from tests.conftest import PLANOPT, alive, wait_for
from tests.shop import SLOW


def page(type_, tokens, **options):
    return Page(type_, *("x" * int(count * 2.25 - 1) for count in tokens), **options)


@pytest.mark.parametrize(
    ("plan", "tier", "history"),
    [
        (100, Tier.KEEP, Form.FULL),
        (300, Tier.SUMMARIZE, Form.COMPRESSED),
        (450, Tier.PRUNE, Form.MINIMUM),
        (600, Tier.RESTART, None),
    ],
)
def test_pressure_tiers(plan, tier, history):
    memory = WorkingMemory(context_window=5_000)
    memory.write(
        [page(PageType.PLAN, [plan] * 3), page(PageType.TRIALS, (10, 50, 400), required=False)]
    )
    selection = memory.select()
    assert (selection.tier, selection.forms.get(PageType.TRIALS)) == (tier, history)


def test_upgrades_go_by_value_for_each_token():
    memory = WorkingMemory(context_window=1_000)
    memory.write(
        [page(PageType.GOAL, (10, 150, 150)), page(PageType.EVIDENCE, (10, 150, 150), value=5)]
    )
    assert memory.select().forms == {PageType.GOAL: Form.MINIMUM, PageType.EVIDENCE: Form.FULL}


@pytest.mark.parametrize(
    "bad", [page(PageType.PLAN, (999, 999, 999)), Page(PageType.PLAN, "", "", "")]
)
def test_a_bad_write_replaces_nothing(bad):
    memory, good = WorkingMemory(context_window=1_000), page(PageType.PLAN, (10, 10, 10))
    memory.write([good])
    with pytest.raises(ModelFault):
        memory.write([page(PageType.GOAL, (1, 1, 1)), bad])
    assert memory.pages == {PageType.PLAN: good}


def test_ten_thousand_rounds_never_lose_a_required_page():
    rng, memory, tiers = random.Random(0), WorkingMemory(context_window=5_000), Counter()
    for _ in range(10_000):
        sizes = {type_: sorted(rng.randint(1, 90 * n) for n in (1, 1, 2)) for type_ in PageType}
        memory.write(page(t, sizes[t], required=t < PageType.LESSONS) for t in PageType)
        selection = memory.select()
        assert selection.forms.keys() >= set(PageType) - {PageType.TRIALS, PageType.LESSONS}
        assert sum(memory.pages[t].tokens[f] for t, f in selection.forms.items()) <= 1_000
        tiers[selection.tier] += 1
    assert len(tiers) == len(Tier)


def test_the_log_is_idempotent_and_its_state_survives(location):
    store = Store(location)
    log = Journal.start(store, "é" * 5_000, 10, {"queries": []})
    for number in range(2 * SNAPSHOT_EVERY + 3):
        for _ in range(2):
            log.append(f"t{number}", "trial", {"query": number // 10})
        if number % 10 == 9:
            log.append(f"r{number}", "result", {"query": number // 10})
    again = Journal.open(store)
    assert again.state == log.state and again.state.trials == {"5": ["t50", "t51", "t52"]}
    assert len(json.dumps(store.find(SessionRecord)[0].manifest)) < 2_048
    log.append("next", "trial", {"query": 5})
    with pytest.raises(InputError, match="another process"):
        again.append("other", "trial", {"query": 5})


def test_pruning_keeps_winners(cli, tuned):
    assert "Pruned 0" in cli("sessions", "--prune", 1).out
    [session] = cli("sessions", "--json").json()
    assert "proved" in cli("sessions", session["id"]).out
    assert "Pruned 1" in cli("sessions", "--prune", 0).out
    assert (Store(tuned).count(Delta), Store(tuned).count(Winner)) == (0, 1)


def test_lessons_are_retired_and_arms_ranked(location):
    store = Store(location)
    for _ in range(3):
        learn(store, ["any plan"], {"a": 2, "b": 1.5}, [("a", 0.5, 1), ("b", 0.0, 4)])
    for _ in range(7):
        learn(store, ["any plan"], {"b": 1.0}, [])
    playbook = Playbook.load(store)
    assert [(each.edit, each.helped) for each in playbook.standing()] == [("a", 3)]
    assert playbook.priority("a") > playbook.priority("untried") > playbook.priority("b")


def test_recall_by_likeness_and_by_join():
    recall = Recall(Store("planopt.db"))
    for number in range(10):
        recall.add(f"near{number}", Features([0, 0], [], ["a.x = b.x"]), {"edit": 2})
        recall.add(f"far{number}", Features([9, 9], [], ["c.x = d.x"]), {"edit": 0.5})
    advice = recall.advice(Features([1, 0], [], ["a.x = b.x", "new.x = b.x"]))
    assert advice.gains == {"edit": pytest.approx(2)}
    assert advice.by_join == {"a.x = b.x": {"edit": 10}}


def test_sigkill_loses_and_repeats_no_trial(cli, shop, slow_file, tmp_path):
    store, rng = Store("planopt.db"), random.Random(0)
    (tmp_path / "other.sql").write_text(";".join(SLOW.replace("< 2", f"< {n}") for n in (3, 4, 5)))
    command, finished = ["tune", slow_file, "other.sql", "--data", shop], {}
    for _ in range(3):
        with subprocess.Popen([*PLANOPT, *command]) as process:
            wait_for(lambda known=finished: store.count(TrialRecord) > len(known) + 1)
            time.sleep(rng.random() / 10)
            workers = psutil.Process(process.pid).children()
            process.send_signal(signal.SIGKILL)
        wait_for(lambda: not any(alive(each) for each in workers))  # noqa: B023
        now = {trial.id: trial.created for trial in store.find(TrialRecord)}
        assert finished.items() <= now.items()
        command, finished = ["resume"], now
    assert [result["status"] for result in cli("resume", "--json").json()] == ["tuned"] * 4
    trials = store.find(TrialRecord)
    assert finished.items() <= {trial.id: trial.created for trial in trials}.items()
    assert len({(trial.query, json.dumps(trial.patch)) for trial in trials}) == len(trials)
    assert cli("memory", "--json").json()["recoveries"] == 3
    assert "Every session has finished" in cli("resume").err
