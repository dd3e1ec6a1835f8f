import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from distributed import LocalCluster

from planopt.store import Store
from planopt.store.records import ResultRecord, Winner
from tests.conftest import PLANOPT, wait_for
from tests.shop import SLOW

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}


def test_a_cluster_without_workers_says_so(cli, shop, slow_file, monkeypatch):
    monkeypatch.setattr("planopt.tuning.cluster.WAIT_SECONDS", 0.2)
    with LocalCluster(n_workers=0, protocol="tcp", **LOCAL) as cluster:
        ran = cli("tune", slow_file, "--data", shop, "--cluster", cluster.scheduler_address, code=1)
    assert "has no workers" in ran.err


def test_no_query_is_lost_with_a_worker(shop):
    Path("all.sql").write_text(";".join(SLOW.replace("< 2", f"< {n}") for n in range(2, 7)))
    store = Store("planopt.db")
    with ExitStack() as stack:
        address = stack.enter_context(
            LocalCluster(n_workers=0, protocol="tcp", **LOCAL)
        ).scheduler_address
        start = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--host",
            "127.0.0.1",
        ]
        start += [
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        workers = [stack.enter_context(subprocess.Popen(start)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        words = ["tune", "all.sql", "--data", shop, "--budget", "2", "--cluster", address, "--json"]
        with subprocess.Popen([*PLANOPT, *words], stdout=subprocess.PIPE) as tuning:
            wait_for(lambda: store.count(ResultRecord))
            workers[0].kill()
            results = json.load(tuning.stdout)
    assert sorted(result["name"] for result in results) == [f"all:{n}" for n in range(1, 6)]
    assert store.count(Winner) == sum(result["status"] == "tuned" for result in results) > 0
