"""The lake's application: captured, tuned, and then timed after a new partition and a new column.

    python benchmarks/next_day.py FOLDER

It makes the data and the store in FOLDER. If the store is there already, it only times.
"""

import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import planopt
from planopt.engine.write_statement import write_in
from planopt.plan.nodes import OneRow
from planopt.plan.plan import Plan
from planopt.verify.results import Expected

LAKE = Path(__file__).resolve().parents[1] / "workloads" / "lake"
sys.path.insert(0, str(LAKE))
import frames  # noqa: E402
import lake  # noqa: E402

# At least this many pairs of runs, and this many seconds: short queries are the noisiest.
ROUNDS, SECONDS = 11, 5
QUERIES = {file.stem: file.read_text() for file in sorted((LAKE / "queries").glob("*.sql"))}
SUITES = {
    "SQL": {name: partial(lambda sql, ctx: ctx.sql(sql), sql) for name, sql in QUERIES.items()},
    "DataFrame": {make.__name__: make for make in frames.FRAMES},
}


def command(*words):
    subprocess.run(
        [sys.executable, *map(str, words)], check=True, env=os.environ | {"PYTHONPATH": str(LAKE)}
    )


def first_day():
    command(LAKE / "lake.py")
    attached = planopt.attach(lake.context(), capture=0)
    for suite in SUITES.values():
        for make in suite.values():
            make(attached).collect()
    attached.flush()
    command("-m", "planopt", "tune", "--context", "lake:context")
    command(LAKE / "lake.py", "--day", 1)


def rows(ctx, make, name):
    """What the query gives, or what the statement has written."""
    ctx.sql(f"CREATE OR REPLACE TABLE fct_daily ({lake.DAILY})")
    table = pa.Table.from_batches(make(ctx).collect() or [pa.record_batch([], names=[])])
    if write := write_in(QUERIES[name]):
        return (
            pq.read_table("out/strategic.parquet")
            if write.kind == "copy"
            else ctx.table("fct_daily").to_arrow_table()
        )
    return table


def compared(ctx, attached, make, name):
    """The clock can move between two runs, and sketches vary by themselves."""
    for _ in range(5):
        stock, ours = (rows(each, make, name) for each in (ctx, attached))
        if not Expected(stock, Plan(OneRow(), ()), None).difference(ours):
            return "equal rows"
    again = Expected(stock, Plan(OneRow(), ()), None).difference(rows(ctx, make, name))
    return "stock differs from itself" if again else "OTHER ROWS"


def speedup(ctx, attached, make):
    times = {ctx: [], attached: []}
    while len(times[ctx]) < ROUNDS or sum(map(sum, times.values())) < SECONDS:
        for each in list(times)[:: (-1) ** len(times[ctx])]:
            started = time.perf_counter()
            make(each).collect()
            times[each].append(time.perf_counter() - started)
    stock, ours = map(statistics.median, times.values())
    return stock, stock / ours


def next_day():
    ctx = lake.context()
    attached = planopt.attach(ctx)
    for title, suite in SUITES.items():
        ratios = []
        for name, make in suite.items():
            why = attached.why(QUERIES[name] if title == "SQL" else make(attached))
            outcome, (seconds, ratio) = (
                compared(ctx, attached, make, name),
                speedup(ctx, attached, make),
            )
            ratios.append(ratio)
            print(f"{name:24} {seconds * 1000:5.0f} ms {ratio:5.2f}x  {outcome}  {why[:70]}")
        print(f"{title}: {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x\n")
    attached.flush()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    os.chdir(sys.argv[1])
    if not Path("planopt.db").exists():
        first_day()
    next_day()
