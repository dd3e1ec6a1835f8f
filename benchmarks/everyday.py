"""The everyday queries: tuned by the search, then with recorded replies, and timed on new files.

    python benchmarks/everyday.py FOLDER [first|second]

It makes the data and two stores in FOLDER. What is there already is not made again.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import duckdb

import planopt
from planopt.engine.source import Source
from planopt.plan.nodes import OneRow
from planopt.plan.plan import Plan
from planopt.runtime.accepting import waiting_plans
from planopt.store import Store
from planopt.verify.results import Expected

EVERYDAY = Path(__file__).resolve().parents[1] / "workloads" / "everyday"
STORES = {"search": "search.db", "with replies": "replies.db"}
LEAST_ROUNDS, MOST_ROUNDS, SECONDS = 3, 9, 6


def command(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, stdin=subprocess.DEVNULL)


def prepare(queries):
    tune = "-m", "planopt", "tune", queries, "--data", "data", "--store"
    if not Path("data").exists():
        command(EVERYDAY / "make_data.py", "data")
    if not Path("search.db").exists():
        command(*tune, "search.db")
    if not Path("replies.db").exists():
        shutil.copy("search.db", "replies.db")
        command(*tune, "replies.db", "--no-builtin", "--replay", EVERYDAY / "replies")
    for plan in waiting_plans(Store("replies.db")):
        command("-m", "planopt", "plans", "accept", plan.key, "--store", "replies.db")
    if not any(Path("data").glob("*/part-1.parquet")):
        command(EVERYDAY / "make_data.py", "data", "--more")


def medians(runs):
    times, names = {name: [] for name in runs}, list(runs)
    for turn in range(MOST_ROUNDS):
        if turn >= LEAST_ROUNDS and sum(map(sum, times.values())) > SECONDS:
            break
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            started = time.perf_counter()
            runs[name]()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(each) for name, each in times.items()}


def measure(queries):
    ctx, peer = Source(Path("data")).open().ctx, duckdb.connect()
    for table in Path("data").iterdir():
        peer.sql(f"CREATE VIEW {table.name} AS FROM '{table}/*.parquet'")
    contexts = {"stock": ctx} | {name: planopt.attach(ctx, file) for name, file in STORES.items()}
    ratios = {name: [] for name in (*STORES, "DuckDB")}
    print(f"{'':34}{'stock':>8}", *(f"{name:>13}" for name in ratios))
    for file in sorted(queries.glob("*.sql")):
        sql = file.read_text()
        stock, *ours = (each.sql(sql).to_arrow_table() for each in contexts.values())
        wrong = any(map(Expected(stock, Plan(OneRow(), ()), None).difference, ours))
        # A query without a plan runs as stock does, so noise is not counted for or against it.
        whys = {name: contexts[name].why(sql) for name in STORES}
        tuned = ["stock", *(name for name, why in whys.items() if why.startswith("The plan"))]
        runs = {name: lambda c=contexts[name], sql=sql: c.sql(sql).collect() for name in tuned}
        seconds = medians(runs | {"DuckDB": lambda sql=sql: peer.sql(sql).to_arrow_table()})
        for name, each in ratios.items():
            each.append(seconds["stock"] / seconds.get(name, seconds["stock"]))
        figures = (f"{each[-1]:12.2f}x" for each in ratios.values())
        notes = "accepted" * ("(accepted" in whys["with replies"]), "OTHER ROWS" * wrong
        print(f"{file.stem:34}{seconds['stock'] * 1000:5.0f} ms", *figures, *notes, flush=True)
    print(
        f"{'geometric mean':42}",
        *(f"{statistics.geometric_mean(r):12.2f}x" for r in ratios.values()),
    )


if __name__ == "__main__":
    half = EVERYDAY / (sys.argv[2:] or ["first"])[0]
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    prepare(half)
    measure(half)
