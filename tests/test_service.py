import base64
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datafusion import udf
from prometheus_client import CollectorRegistry
from starlette.responses import Response
from starlette.testclient import TestClient

from planopt.engine.source import Source
from planopt.service import guard, jobs
from planopt.store import Store
from planopt.store.records import Delta, Job, SessionRecord, TrialRecord, Winner
from planopt.tuning.queries import Query
from planopt.tuning.request import Options
from tests.conftest import wait_for
from tests.serving import serve
from tests.shop import GOOD_PATCH, SECRET, SLOW
from tests.test_export import run_script


@pytest.fixture(scope="module")
def server(shop, tmp_path_factory):
    store = tmp_path_factory.mktemp("server") / "store.db"
    with serve(shop, store, "--budget", 2) as client:
        client.store = store
        yield client


def suggest(server, sql):
    return server.post("/v1/suggestions", json={"sql": sql})


def settled(server, **body):
    response = server.post("/v1/suggestions", json=body)
    if response.status_code == 202:
        events = server.get(response.json()["events"]).text
        assert '"status":"done"' in events.split("\n\n")[-2], events
    return server.post("/v1/suggestions", json=body).json()


def assert_problem(response, status, cause):
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert cause in response.json()["detail"] and SECRET not in response.text


def test_a_query_becomes_one_job_and_then_a_suggestion(server, ctx):
    with ThreadPoolExecutor(4) as pool:
        first = list(pool.map(lambda n: suggest(server, SLOW + " " * n), range(4)))
    assert {(r.status_code, r.json()["session"]) for r in first} == {
        (202, first[0].json()["session"])
    }
    assert "event: trial" in server.get(first[0].json()["events"]).text
    verdict = suggest(server, SLOW).json()
    assert verdict["level"] == "proved" and verdict["speedup"]["low"] > 1 and verdict["patch"]
    assert run_script(ctx, verdict["sql"]) == [ctx.sql(SLOW).to_pylist()]
    other = SLOW.replace("< 2", "< 4")
    replayed = suggest(server, other).json()
    assert replayed["replayed"] and run_script(ctx, replayed["sql"]) == [ctx.sql(other).to_pylist()]
    assert server.get(f"/v1/plans/{verdict['key']}").json()["sql"] == SLOW
    session = server.get(f"/v1/sessions/{first[0].json()['session']}").json()
    assert session["results"][0]["status"] == "tuned"
    assert "<svg" in server.get("/v1/reports?format=html").text
    assert 'planopt_jobs{status="done"}' in server.get("/metrics").text
    Store(server.store).update(Winner, {"state": "disabled"})
    wait_for(lambda: "disabled" in suggest(server, SLOW).json()["reason"])
    Store(server.store).update(Winner, {"state": "active"})


def test_nothing_faster_is_a_verdict_too(server):
    verdict = settled(server, sql="SELECT * FROM range(3)")
    assert (verdict["status"], verdict["patch"]) == ("unsupported", [])
    page = server.get("/v1/jobs?limit=1").json()
    assert len(page["items"]) == 1 and page["next_offset"] == (1 if page["total"] > 1 else None)


def test_documents_and_ones_own_patch(server):
    sql = SLOW.replace("pairs", "matches")
    shown = server.post("/v1/documents", json={"sql": sql}).json()
    assert shown["facts"]["shops"]["rows"] == 4 and "shops" in shown["document"]["nodes"]
    [tried] = server.post("/v1/trials", json={"sql": sql, "patch": GOOD_PATCH}).json()
    assert tried["stored"] and suggest(server, sql).status_code == 200


def test_a_saved_plan(server, ctx):
    data = ctx.sql(SLOW).execution_plan().to_bytes()
    assert settled(server, plan=base64.b64encode(data).decode())["status"] == "tuned"


def test_a_job_is_cancelled(server):
    endless = "SELECT sum(a.buyer % (b.buyer + c.minutes)) FROM sales a, sales b, visits c"
    url = suggest(server, endless).json()["url"]
    wait_for(lambda: server.get(url).json()["status"] == "running")
    assert server.delete(url).json()["status"] == "cancelled"
    assert settled(server, sql="SELECT * FROM range(4)")["status"] == "unsupported"


def test_errors_quote_no_row(server):
    sql = "SELECT CAST(owner AS INT) FROM shops"
    assert_problem(server.post("/v1/documents", json={"sql": sql}), 422, "failed while running")
    job = suggest(server, sql).json()
    assert '"status":"failed"' in server.get(job["events"]).text
    for path in (job["events"], f"/v1/sessions/{job['session']}", "/v1/reports", "/v1/memory"):
        assert SECRET not in server.get(path).text


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC", "syntax error"),
        ("DROP TABLE shops", "read-only"),
        ("SELECT 1 INTO made", "read-only"),
        ("INSERT INTO sales SELECT * FROM sales", "read-only"),
        ("COPY shops TO '{folder}/copy.csv'", "read-only"),
        ("SET datafusion.execution.batch_size = 1", "read-only"),
        ("CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{folder}/own.csv'", "read-only"),
        ("SELECT * FROM '{folder}/own.csv'", "not found"),
        ("SELECT * FROM 'file://{folder}/own.csv'", "not found"),
        ("SELECT 1; SELECT 2", "one SQL statement"),
        ("SELECT " + "(" * 5_000 + "1" + ")" * 5_000, "nest"),
        ("SELECT '" + "x" * 1_000_000 + "'", "at most"),
    ],
    ids=lambda value: value[:20],
)
def test_sql_is_refused_at_once(server, tmp_path, sql, cause):
    (tmp_path / "own.csv").write_text("a\n1\n")
    assert_problem(suggest(server, sql.replace("{folder}", str(tmp_path))), 422, cause)
    assert not (tmp_path / "copy.csv").exists()


class Marker:
    """Unpickling one makes a file."""

    def __init__(self, path):
        self.path = path

    def __call__(self, values):
        return values

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_saved_plan_reaches_no_other_file_or_object(server, ctx, tmp_path):
    def post(frame, *encoder):
        plan = base64.b64encode(frame.execution_plan().to_bytes(*encoder)).decode()
        return server.post("/v1/documents", json={"plan": plan})

    pq.write_table(pa.table({"a": [1]}), tmp_path / "other.parquet")
    assert_problem(post(ctx.read_parquet(tmp_path / "other.parquet")), 422, "not exactly one of")
    ctx.register_udf(
        udf(Marker(tmp_path / "unpickled"), [pa.int64()], pa.int64(), "immutable", "mark")
    )
    assert post(ctx.sql("SELECT mark(size) FROM shops"), ctx).status_code == 422
    assert not (tmp_path / "unpickled").exists()


def test_requests_are_refused(server):
    assert_problem(server.get("/v1/plans", headers={"Host": "elsewhere.test"}), 403, "Host")
    for origin in ("http://elsewhere.test", "null"):
        assert_problem(server.get("/v1/plans", headers={"Origin": origin}), 403, "other sites")
    huge = b" " * (guard.MAX_BODY_BYTES + 1)
    for content in (huge, iter([huge])):
        assert_problem(server.post("/v1/suggestions", content=content), 413, "at most")
    deep = '{"sql": "SELECT 1", "patch": ' + "[" * 100_000 + "]" * 100_000 + "}"
    as_json = {"content-type": "application/json"}
    assert server.post("/v1/trials", content=deep, headers=as_json).status_code in (400, 422)
    assert_problem(server.post("/v1/suggestions", json={}), 422, "either")
    assert_problem(server.get("/v1/jobs/abc"), 404, "nothing")


def test_a_rewrite_in_sql_is_tried(server):
    body = {"sql": SLOW, "rewrite": SLOW.replace("< 2", "<= 2")}
    [tried] = server.post("/v1/trials", json=body).json()
    assert tried["verdict"] == "wrong" and "counterexample" in tried["detail"]
    assert_problem(server.post("/v1/trials", json={"sql": SLOW}), 422, "either a patch or")


def guarded(token=None):
    app = guard.Guard(Response("ok"), token, CollectorRegistry())
    return TestClient(app, base_url="http://127.0.0.1")


def test_the_token():
    client = guarded("s3cret")
    assert_problem(client.get("/v1/plans"), 401, "token")
    assert_problem(client.get("/metrics", headers={"Authorization": "Bearer other"}), 401, "token")
    assert client.get("/v1/plans", headers={"Authorization": "Bearer s3cret"}).text == "ok"


def test_the_rate_limit(monkeypatch):
    monkeypatch.setattr(guard, "REQUESTS_PER_SECOND", 1)
    client = guarded()
    assert 429 in {client.get("/").status_code for _ in range(5)}


def test_the_queue_limit_and_leases(location, shop, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_QUEUED", 1)
    store, rest = Store(location), (Query("q", SLOW), Source(shop), Options())
    assert jobs.submit(store, "a", *rest).session == jobs.submit(store, "a", *rest).session
    with pytest.raises(jobs.TooBusy):
        jobs.submit(store, "b", *rest)
    first = jobs.claim(store, "first")
    assert jobs.claim(store, "second") is None
    store.update(Job, {"lease": 0})
    assert jobs.claim(store, "second").attempts == 2 and not jobs.renew(store, first)


def test_a_context_that_reads_paths_is_refused(cli):
    Path("paths.py").write_text(
        "import datafusion\nmake = datafusion.SessionContext().enable_url_table\n"
    )
    assert "enable_url_table" in cli("serve", "--context", "paths:make", code=1).err


def test_a_killed_servers_jobs_finish_exactly_once(location, shop):
    with ExitStack() as stack:
        doomed = stack.enter_context(serve(shop, location, "--budget", 0))
        store = Store(location)
        for number in range(20):
            assert (
                suggest(doomed, f"SELECT max(size + 1) AS m{number} FROM shops").status_code == 202
            )
        wait_for(lambda: store.count(TrialRecord))
        doomed.process.send_signal(signal.SIGKILL)
        assert store.count(Job, status="done") < 20
        for _ in range(2 if "postgresql" in location else 1):
            stack.enter_context(serve(shop, location, "--budget", 0))
        wait_for(lambda: store.count(Job, status="done") == 20, 200)
    assert store.count(Delta, Delta.kind == "result") == store.count(SessionRecord) == 20


def test_schemathesis_finds_no_server_error(server):
    command = [
        Path(sys.executable).parent / "schemathesis",
        "run",
        f"{server.base_url}/openapi.json",
    ]
    command += ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "15"]
    ran = subprocess.run(
        [*command, "--phases", "examples,coverage,fuzzing"], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout
