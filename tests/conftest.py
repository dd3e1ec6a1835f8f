import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
import psycopg
import pytest

import planopt
from planopt.cli import main
from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.runtime.applied import Applied
from planopt.tuning.trust import Trust
from tests import shop as shop_data
from tests.messages_server import KEY, MessagesServer

ROOT = Path(__file__).parents[1]
PLANOPT = [sys.executable, "-m", "planopt"]


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="Rewrite the expected text files.")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return shop_data.write_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def own_shop(shop, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(shop, tmp_path / "shop")


@pytest.fixture
def ctx(shop):
    return Source(shop).open().ctx


@pytest.fixture(scope="session")
def worker(shop):
    with Worker(Source(shop, folder=shop)) as started:
        yield started


@pytest.fixture
def slow_file(tmp_path):
    (tmp_path / "slow.sql").write_text(shop_data.SLOW)
    return tmp_path / "slow.sql"


@pytest.fixture(scope="session")
def tuned_once(shop, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "tuned.db"
    result = planopt.tune(shop_data.SLOW, data=shop, store=store, name="slow")
    assert (result.status, result.level) == ("tuned", "proved")
    return store


@pytest.fixture
def tuned(tuned_once, tmp_path):
    """The default store of the test's folder, with a proved winner for SLOW."""
    return shutil.copy(tuned_once, tmp_path / "planopt.db")


@pytest.fixture
def tuned_runs(monkeypatch):
    """Grows by one whenever a stored plan gives the rows. A fallback would hide that it did not."""
    runs, read = [], Applied.read

    def counting(self, stock, reader):
        def tuned(frame):
            result = reader.tuned(frame)
            runs.append(1)
            return result

        return read(self, stock, replace(reader, tuned=tuned))

    monkeypatch.setattr(Applied, "read", counting)
    return runs


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with MessagesServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def few_databases(monkeypatch):
    """For tests of what follows the gates: each stage of testing stops early."""
    run = Trust._run

    def shortened(self, tested, databases):
        asked = tested.asked + databases
        run(self, tested, min(databases, 60))
        tested.asked = asked

    monkeypatch.setattr(Trust, "_run", shortened)


@dataclass
class Ran:
    code: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()

    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capfdbinary):
    """Runs a command in this process. An exception that would print a traceback fails the test."""

    def run(*words, code=0):
        capfdbinary.readouterr()
        monkeypatch.setattr(sys, "argv", ["planopt", *map(str, words)])
        with pytest.raises(SystemExit) as exited:
            main()
        out, err = capfdbinary.readouterr()
        status = exited.value.code
        ran = Ran(1, out, err.decode() + status) if isinstance(status, str) else None
        ran = ran or Ran(status or 0, out, err.decode())
        assert code is None or ran.code == code, ran
        return ran

    return run


def has_plan(frame):
    return frame._plan is not None


def rows_of(frame):
    return sorted(map(repr, frame.to_pylist()))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.03)
    return found


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def program(name, *folders):
    """A program that `.ci/run` installs. Elsewhere, tests that need it are skipped."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@pytest.fixture(scope="session")
def postgres_server():
    control = program("pg_ctl", *Path("/usr/lib/postgresql").glob("*/bin"))
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*words):
            command = [control, "-s", "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-o", "-U planopt -A trust -E UTF8 --no-sync")
        run("start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        yield f"postgresql://planopt@127.0.0.1:{port}"
        run("stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "store.db")
    server, name = request.getfixturevalue("postgres_server"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program("chromium"), args=quiet)
        yield launched
        launched.close()
