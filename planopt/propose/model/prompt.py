"""Turns a study into pages, and pages into a request. No row value or file path goes in."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

from planopt.engine.profile import Profile
from planopt.engine.resources import cores
from planopt.engine.version import VERSION
from planopt.memory.pages import Page, PageType, Selection, WorkingMemory
from planopt.memory.playbook import HELPS, lesson_text
from planopt.memory.shapes import REWRITE, SHAPES
from planopt.plan.document import node_ids, to_document
from planopt.plan.expr import Column, Expr
from planopt.plan.nodes import Aggregate, Join, Node, Scan
from planopt.plan.parser import document_name
from planopt.plan.plan import Plan
from planopt.plan.settings import OPTIONS
from planopt.plan.types import NESTED
from planopt.propose.model.options import ModelOptions
from planopt.propose.model.reply import NAMED_REWRITES, SCHEMA
from planopt.propose.proposer import Candidate, SearchState, Trial
from planopt.propose.recipes import TWEAKS
from planopt.propose.statistics import Keys, Statistics
from planopt.propose.turns import best_of
from planopt.verify.lineage import Lineage
from planopt.verify.verdict import Verdict

MOST_OUTPUT_TOKENS = 16_000
_CACHED = {"cache_control": {"type": "ephemeral"}}
_RECENT_TRIALS, _HOT_SPOTS = 12, 4


def request_for(
    options: ModelOptions, state: SearchState, base: Candidate, to_repair: Sequence[str] = ()
) -> tuple[dict[str, Any], Selection]:
    """The body of a Messages request. `to_repair` are candidates with their errors."""
    memory = WorkingMemory(options.context_window)
    memory.write(
        [
            constraints_page(),
            _workload_page(state),
            _optional_page(PageType.QUERY, "# Query", [state.sql], 100),
            _examples_page(state),
            _leaders_page(state, base),
            _goal_page(state),
            _plan_page(base.plan),
            _evidence_page(state, base.plan),
            _lessons_page(state),
            trials_page(state.trials, to_repair),
        ]
    )
    selection = memory.select()
    system, workload, *rest = memory.texts(selection)
    content = [{"type": "text", "text": workload, **_CACHED}]
    content.append({"type": "text", "text": "\n\n".join(rest)})
    request = {
        "model": options.model,
        "max_tokens": min(MOST_OUTPUT_TOKENS, options.context_window // 2),
        "system": [{"type": "text", "text": system, **_CACHED}],
        "messages": [{"role": "user", "content": content}],
        "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
    }
    if "-4-5" not in options.model:  # Those models have no adaptive thinking.
        request["thinking"] = {"type": "adaptive"}
    return request, selection


def request_text(request: dict[str, Any]) -> str:
    blocks = [*request["system"], *request["messages"][0]["content"]]
    return "\n\n".join(block["text"] for block in blocks)


@cache
def constraints_page() -> Page:
    core, extra = (files(__package__) / "instructions.md").read_text("utf-8").split("---\n")
    rewrites = "\n".join(f"- {name}: {where}" for name, where in NAMED_REWRITES.items())
    usual = {name: tweak.settings for name, tweak in TWEAKS.items() if tweak.usual}
    others = (name for name in OPTIONS if not any(name in each for each in usual.values()))
    extra = extra.strip().format(
        rewrites=rewrites,
        usual="\n".join(f"- {name}: {json.dumps(each)}" for name, each in usual.items()),
        settings=", ".join(others),
    )
    shorter = f"{core}\n{extra.partition('# Settings')[0]}"
    return Page(PageType.CONSTRAINTS, core, shorter, f"{core}\n{extra}", value=8)


def trials_page(trials: Sequence[Trial], to_repair: Sequence[str] = ()) -> Page:
    def line(trial: Trial) -> str:
        took = f" ({_ms(trial.candidate.seconds)})" if trial.candidate else ""
        why = f": {trial.detail}" if trial.detail else ""
        sql = f"\nIts SQL: {trial.proposal.sql}" if trial.proposal.sql else ""
        said = trial.proposal.arm or trial.proposal.reason[:150]
        return f"- {trial.verdict}{took}, {said}{why}{sql}"

    repair = "\n".join(["# Repair these candidates, and send only them", *to_repair])
    tail = [repair] if to_repair else []
    counts = Counter(trial.verdict for trial in trials)
    head = ["# Tried\n" + ", ".join(f"{n} {v}" for v, n in counts.items())] if trials else []
    own = (t for t in trials if t.proposer != "builtin" or t.verdict is Verdict.FASTER)
    notable = [best_of(each) for _, each in groupby(own, lambda t: t.proposal.origin or id(t))]
    forms = (notable[:0], notable[-3:], notable[-_RECENT_TRIALS:])
    texts = ["\n".join([*head, *map(line, shown), *tail]) for shown in forms]
    return Page(PageType.TRIALS, texts[0], texts[1], texts[2], value=3, required=bool(to_repair))


def hot_spots(plan: Plan, facts: Profile) -> list[str]:
    """In words that make sense without the plan document."""
    ids, nodes = node_ids(plan), to_document(plan)["nodes"]
    hottest = sorted((node for node in ids if node in facts), key=lambda node: -facts[node].ms)

    def spot(node: Node) -> str:
        fields = nodes[ids[node]]
        about = next(
            (fields[f] for f in ("table", "on", "by", "columns", "aggs") if f in fields), ""
        )
        text = about if isinstance(about, str) else ", ".join(about)
        return f"{fields['op']} {text[:80]}: {facts[node].ms:.0f} ms, {facts[node].rows or 0} rows"

    return [*map(spot, hottest[:_HOT_SPOTS])]


def _workload_page(state: SearchState) -> Page:
    """Tables, their sizes, and how many values their keys have."""
    plan, statistics = state.original, Statistics(state.probe)
    keys = Lineage(plan).of(key for node in plan.nodes for key in _keys(node))
    sizes, schemas, counted = [], [], []
    for name, table in plan.tables.items():
        rows = statistics.table_rows(Scan(table))
        sizes.append(f"{name}: {rows:.0f} rows")
        typed, counts = [], []
        for column, type_ in (each for each in table.schema if each[0] in plan.read_columns[name]):
            typed.append(
                f"{document_name(column)} {_short(type_)}{' NOT NULL' * (column in table.not_null)}"
            )
            count = None
            if (name, column) in keys and type_ not in NESTED:
                count = statistics.counted_distinct(Keys(Scan(table), (Column(column),)))
            counts.append(f" ({min(count, rows):.0f})" if count else "")
        schemas.append(f"{sizes[-1]}; {', '.join(typed)}")
        counted.append(f"{sizes[-1]}; {', '.join(map(str.__add__, typed, counts))}")
    head = "# Tables, with the columns in use"
    more = f"{head} (and about how many distinct values they have today)"
    forms = ([head, *sizes], [head, *schemas], [more, *counted])
    minimum, compressed, full = ("\n".join(lines) for lines in forms)
    return Page(PageType.WORKLOAD, minimum, compressed, full, value=4)


def _keys(node: Node) -> list[Expr]:
    """What it joins, groups or partitions by, or counts the values of."""
    if isinstance(node, Join):
        return list(node.on)
    calls = [call for _, call in getattr(node, "measures", ())]
    keys = [
        key
        for call in calls
        for key in (call.over.partition if call.over else call.args * call.distinct)
    ]
    return [*keys, *map(Column, node.by)] if isinstance(node, Aggregate) else keys


def _examples_page(state: SearchState) -> Page:
    shown = [
        f"On {SHAPES[credit.edit.removeprefix(REWRITE)].title}, {credit.gain:.1f}x:"
        + " {reason}\nBefore: {before}\nAfter: {after}".format(**credit.example["sql"])
        for credit in state.advice.examples
    ]
    return _optional_page(PageType.EXAMPLES, "# Rewrites that won on like queries", shown, 20)


def _leaders_page(state: SearchState, base: Candidate) -> Page:
    shown = [
        f"{_ms(leader.seconds)}, {leader.reason}:\n"
        f"{state.readable(leader.structure or leader.plan)}\n"
        f"Hot spots: {'; '.join(hot_spots(leader.plan, state.facts(leader.plan)))}"
        for leader in state.leaders
        if leader.structure or leader.plan not in (base.plan, state.original)
    ]
    return _optional_page(PageType.LEADERS, "# The best rewrites so far", shown, 20)


def _optional_page(type_: PageType, head: str, entries: list[str], value: float) -> Page:
    texts = ["\n".join([head, *entries[:count]]) if entries else "" for count in (1, 2, 3)]
    return Page(type_, texts[0], texts[1], texts[2], value, required=False)


def _goal_page(state: SearchState) -> Page:
    minimum = f"# Goal\nBeat {_ms(state.best.seconds)}."
    compressed = f"{minimum} Reading all of its columns takes {_ms(state.floor_seconds)}."
    stock = f"Stock DataFusion {VERSION} takes {_ms(state.native_seconds)} on {cores()} cores."
    full = f"{compressed} {stock}"
    return Page(PageType.GOAL, minimum, compressed, full)


def _plan_page(plan: Plan) -> Page:
    """No node can be left out of a plan that is to be patched, so only the layout differs."""
    document = to_document(plan)
    compact = f"# Plan\n{json.dumps(document, separators=(',', ':'), ensure_ascii=False)}"
    return Page(PageType.PLAN, compact, compact, compact.replace('},"', '},\n"'), value=0.1)


def _evidence_page(state: SearchState, plan: Plan) -> Page:
    ids, facts = node_ids(plan), state.facts(plan)
    lines = []
    for node, fact in sorted(facts.items(), key=lambda item: -item[1].ms):
        parts = [f"{fact.ms:.0f} ms", f"{fact.rows or 0} rows"]
        if fact.read_rows not in (None, fact.rows):
            parts.append(f"of {fact.read_rows} read")
        if fact.build_rows and fact.build_rows >= 1000:
            parts.append(f"{fact.build_rows} hashed ({fact.mode})")
        lines += [f"{ids[node]}: {', '.join(parts)}"] if node in ids else []
    head = "# Measured, hot spots first"
    minimum, compressed, full = ("\n".join([head, *lines[:count]]) for count in (3, 10, 60))
    return Page(PageType.EVIDENCE, minimum, compressed, full, value=6)


def _lessons_page(state: SearchState) -> Page:
    """Only about what the model can ask for by name. Settings and join orders are the search's."""
    advice, named = state.advice, NAMED_REWRITES.keys() - {"reorder_joins"}
    gains = ((gain, edit) for edit, gain in advice.gains.items() if edit in named)
    similar = sorted((each for each in gains if each[0] >= HELPS), reverse=True)
    lines = [f"On similar plans, {edit} gave {gain:.1f}x." for gain, edit in similar[:3]]
    by_join = sum(advice.by_join.values(), Counter[str]()).most_common()
    helped = [edit for edit, _ in by_join if edit in named][:3]
    lines += [f"On the same joins, {', '.join(helped)} helped."] if helped else []
    lines += [lesson_text(each) for each in advice.playbook.standing() if each.edit in named][:4]
    texts = ["\n".join(["# Lessons", *lines[:count]]) if lines else "" for count in (1, 4, 8)]
    return Page(PageType.LESSONS, texts[0], texts[1], texts[2], value=2, required=False)


def _short(type_: str) -> str:
    return type_.replace("Decimal128", "DECIMAL").replace(", ", ",").replace("Utf8View", "text")


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"
