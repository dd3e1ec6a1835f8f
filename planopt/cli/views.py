"""What the commands print. Text from users goes through `Text`, so that it is never markup."""

from __future__ import annotations

import datetime as dt
import json
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from planopt.plan.printer import printable
from planopt.report import words

if TYPE_CHECKING:
    from planopt.desk import Shown, Tried
    from planopt.report.data import Report
    from planopt.runtime.accepting import Waiting
    from planopt.store.records import Winner
    from planopt.tuning.result import Result
    from planopt.verify.verdict import Evidence

_PIPED_WIDTH = 120
_FEW_WITH_ROWS = 100


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], right: range = range(0)
) -> None:
    """The columns `right` hold figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        figures = index in right
        table.add_column(
            Text(header), justify="right" if figures else "left", no_wrap=figures, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    _console().print(table)


def print_results(results: Sequence[Result]) -> None:
    def row(result: Result) -> tuple[object, ...]:
        if result.status == "error":
            return result.name, "", "", "", "", "error"
        speedup, before = result.speedup, result.native_seconds
        times = map(words.duration, (before, speedup.after_seconds if speedup else before))
        return result.name, *times, words.interval(speedup), result.level, result.summary

    headers = ("query", "before", "after", "speedup (95%)", "level", "what changed")
    print_table(headers, map(row, results), range(1, 4))


def print_figures(report: Report) -> None:
    rows = [
        (
            words.SIDES[side],
            *map(words.ratio, (f.geometric_mean, f.median, f.total, f.worst)),
            f"{f.at_least_double} of {f.queries}",
        )
        for side, f in report.figures().items()
    ]
    headers = ("speedup over stock", "geometric mean", "median", "total", "worst", "2x or more")
    print_table(headers, rows, range(1, 6))


def print_verdict(tried: Tried) -> None:
    if speedup := tried.speedup:
        times = " → ".join(map(words.duration, (speedup.before_seconds, speedup.after_seconds)))
        kept = ", stored" if tried.stored else f"; {tried.detail}" * bool(tried.detail)
        print(f"{tried.verdict}: {words.interval(speedup)}, {times}, {tried.level}{kept}")
        print_lines("".join(f"  {spot}\n" for spot in tried.hot_spots))
    else:
        print_lines(f"{tried.verdict}: {tried.detail}")


def print_lines(text: str) -> None:
    print(*map(printable, text.splitlines()), sep="\n")


def print_review(winner: Winner, sql: str, evidence: Evidence) -> None:
    """What a person needs in order to accept a plan."""
    from planopt.verify.timing import Speedup  # Slow to import, which `plans` must not be.

    speedup = Speedup(**winner.speedup)
    times = " → ".join(map(words.duration, (speedup.before_seconds, speedup.after_seconds)))
    print_lines(f"-- Before\n{sql.strip()}\n\n-- After\n{evidence.sql}\n\n-- Evidence")
    print(printable(f"Said to be: {winner.summary}"))
    print(f"Speedup: {words.interval(speedup)}, {times}, with the same rows on your data.")
    print(
        f"Same rows on {evidence.databases:,} generated databases, of which the query found rows"
        f" in {evidence.with_rows:,}."
    )
    if evidence.with_rows < _FEW_WITH_ROWS:
        print("That is too few to show much: read it with care.")
    if evidence.literals:
        varied = printable(", ".join(evidence.literals))
        print(f"Also on {evidence.literal_databases:,} with other values for {varied}.")
    others = ", and with any values for those" * bool(evidence.literals)
    print(f"It is not proved. Once accepted, it runs on any data{others}.")


def waiting_text(plans: Sequence[Waiting]) -> str:
    head = "These plans run only until the files change, unless you read and accept them:"
    lines = (
        f"  planopt plans accept {shlex.quote(printable(plan.name))}"
        f"  # saves {words.duration(plan.saving)} a run"
        for plan in plans
    )
    return "\n".join([head, *lines])


def print_plans(plans: list[dict[str, Any]]) -> None:
    def row(plan: dict[str, Any]) -> tuple[object, ...]:
        figures = (
            words.ratio(plan["speedup"]["ratio"]),
            plan["runs"],
            words.duration(plan["saved_seconds"]),
        )
        return plan["id"], plan["name"], plan["state"], plan["level"], *figures

    headers = ("id", "query", "state", "level", "speedup", "runs", "time saved")
    print_table(headers, map(row, plans), range(4, 7))
    for plan in plans:
        if plan["state"] == "stale":
            print(printable(f"{plan['name']} is stale: {plan['stale']}."))


def print_workload(queries: list[dict[str, Any]]) -> None:
    def row(query: dict[str, Any]) -> tuple[object, ...]:
        ratios = (query[name] and words.ratio(query[name]) for name in ("gain", "room"))
        return (
            query["name"],
            query["state"],
            query["runs"],
            words.duration(query["seconds"]),
            *ratios,
        )

    print_table(
        ("query", "state", "runs", "total time", "gain", "room"), map(row, queries), range(2, 6)
    )


def print_lookups(counts: dict[str, int]) -> None:
    if counts:
        misses = ", ".join(
            f"{runs:,} {reason}" for reason, runs in counts.items() if reason != "hit"
        )
        print(f"Hits: {counts.get('hit', 0):,}. Misses: {misses or 'none'}.")


def print_sessions(sessions: list[dict[str, Any]]) -> None:
    rows = [
        (
            s["id"],
            f"{dt.datetime.fromtimestamp(s['created']):%Y-%m-%d %H:%M}",
            "finished" if s["finished"] else "unfinished",
            *(f"{s['done']} of {s['queries']}", s["trials"], f"${s['cost']:.2f}", s["title"]),
        )
        for s in sessions
    ]
    print_table(("id", "started", "state", "done", "trials", "cost", "queries"), rows, range(3, 6))


def print_health(health: dict[str, Any]) -> None:
    print_table(["lessons"], [[text] for text in health["lessons"] or ["None yet."]])
    print(f"{health['retired_lessons']} lessons are retired.\n")
    tiers = [
        (tier, t["calls"], t["input"], t["cached"], t["output"], f"${t['cost']:.2f}")
        for tier, t in health["tokens"].items()
    ]
    print_table(("tier", "calls", "input tokens", "cached", "output", "cost"), tiers, range(1, 6))
    faults = ", ".join(f"{count} {fault}" for fault, count in health["faults"].items()) or "none"
    print(f"Cost: ${health['cost']:.2f}. Faults: {faults}. Recoveries: {health['recoveries']}.\n")
    print_table(("count", "kind", "to improve"), [[*f.values()] for f in health["to_improve"]])


def print_document(document: dict[str, Any]) -> None:
    """One node to a line."""
    nodes = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in document["nodes"].items())
    fields = {key: json.dumps(value) for key, value in document.items()} | {
        "nodes": f"{{\n{nodes}}}"
    }
    print("{" + ",\n ".join(f'"{key}": {value}' for key, value in fields.items()) + "}")


def print_tree(measured: Shown) -> None:
    plan = measured.plan
    nodes, shown = plan.document["nodes"], set()

    def add(parent: Tree, node_id: str) -> None:
        node = nodes[node_id]
        label = Text.assemble((node_id, "bold"), " ", words.node_title(node))
        if node_id in shown:
            parent.add(label + " (as above)")
            return
        shown.add(node_id)
        label += f" {words.node_detail(node)}"
        if facts := words.facts_line(plan.facts.get(node_id, {})):
            label += Text(f"\n{facts}", "cyan")
        branch = parent.add(label)
        for child in words.node_inputs(node, nodes):
            add(branch, child)

    output = plan.document["output"]
    tree = Tree(Text(f"output {', '.join(output)}"))
    for top in (plan.document["root"], *words.subqueries_in(output, nodes)):
        add(tree, top)
    _console().print(tree)
    run, least = map(words.duration, (measured.seconds, measured.floor_seconds))
    print(f"One run took {run}; the scan floor is {least}.")


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
