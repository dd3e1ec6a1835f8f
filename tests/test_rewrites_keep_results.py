"""Applies every rewrite to random queries on hostile tables, and compares with stock DataFusion.

PLANOPT_CASES and PLANOPT_SEED choose a longer or another run.
"""

import os
import random
import re
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from datafusion import lit

from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.meaning import Meanings
from planopt.engine.program import BoundProgram, as_table, collect
from planopt.engine.readable.style import style_for
from planopt.engine.readable.writer import readable
from planopt.errors import RunFailed, Unsupported
from planopt.plan.canonical import same_meaning
from planopt.plan.document import to_document
from planopt.plan.failures import may_add_errors, top_scans
from planopt.plan.validate import from_document
from planopt.propose.proposer import Candidate
from planopt.rewrites import LIBRARY
from planopt.rewrites.steps import Draft, replay, steps_from_json, steps_to_json
from planopt.runtime.attached import AttachedContext
from planopt.runtime.trimming import Form
from tests.forcing import studying
from tests.mutants import mutants
from tests.oracle import Oracle, outcome
from tests.random_queries import Writer
from tests.random_steps import rewritten
from tests.random_tables import TABLE_KINDS, Database

CASES = int(os.environ.get("PLANOPT_CASES", "1500"))
SEED = int(os.environ.get("PLANOPT_SEED", "0"))
CONSTRUCTS = (
    *("now()", "current_date", "random()", "fickle(", "unnest(", "VALUES", "generate_series"),
    *("RECURSIVE", "1 = 0", "array_agg", "DISTINCT ON", "IGNORE NULLS", ") OVER (ORDER"),
)
KINDS = ("files",) * 3 + TABLE_KINDS
QUERIES_PER_DATABASE, ATTACHED_SHARE = 10, 0.15


def written(frame, existing):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        if existing:
            path.touch()
        frame.write_parquet(path)
        return pq.read_table(path).to_batches()


READERS = {
    "collect": lambda frame: frame.collect(),
    "stream": lambda frame: [batch.to_pyarrow() for batch in frame.execute_stream()],
    "cache": lambda frame: frame.cache().collect(),
    "new file": lambda frame: written(frame, False),
    "old file": lambda frame: written(frame, True),
}
JOBS = {
    "create": "CREATE OR REPLACE TABLE written AS {sql}",
    "insert": "INSERT INTO written {sql}",
    "copy to a file": "COPY ({sql}) TO '{path}' STORED AS PARQUET",
}


COVERED = {
    *LIBRARY,
    *CONSTRUCTS,
    *KINDS,
    *READERS,
    *JOBS,
    "with_parameters",
    "as_frame",
    "top scan",
}


def written_by(statement, sql, schema, plain, ctx):
    plain.deregister_table("written")
    plain.register_record_batches("written", [[pa.RecordBatch.from_pylist([], nullable(schema))]])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        ctx.sql(statement.format(sql=sql, path=path)).collect()
        return (
            pq.read_table(path).to_batches() if path.exists() else plain.table("written").collect()
        )


def as_text(ctx, sql):
    return ctx.sql(sql)


def with_parameters(ctx, sql):
    values = {}

    def parameter(number):
        values[name := f"p{len(values)}"] = int(number[0])
        return f"${name}"

    return ctx.sql(re.sub(r"(?<=[<>=] )\d\b(?!\.)", parameter, sql), param_values=values)


def as_frame(ctx, sql):
    frame = ctx.sql(sql)
    return frame.select(*frame.schema().names).filter(lit(True))


def captured(ctx, sql, store):
    frame = as_frame(AttachedContext(ctx, store), sql)
    return Meanings(ctx).of(frame._asked, frame).sql


class Case:
    """One query on one database. `tally` counts the outcomes, and the rewrites that were right."""

    def __init__(self, database, ctx, seed, tally, tuned_runs):
        self.database, self.ctx, self.seed = database, ctx, seed
        self.tally, self.tuned_runs = tally, tuned_runs
        self.rng = random.Random(seed)
        self.problems = []

    def check(self):
        try:
            hostility, modern = map(self.rng.choice, ((0, 0.15, 0.3, 0.45), (0, 0.15, 0.3)))
            self.sql = Writer(self.seed, hostility, modern).query()
            self.plan = lift_query(self.ctx, self.sql)
        except (IndexError, KeyError, Unsupported):
            return  # The query is not one that DataFusion plans, or that planopt tunes.
        if self.database.kind == "lance" and filters_lance_by_floats(self.ctx, self.sql):
            return
        self.oracle = Oracle(self.database, self.ctx, self.sql, self.plan)
        if isinstance(self.oracle.stock, RunFailed):
            self.tally["stock raises"] += 1
            return
        draft = Draft(self.plan)
        if self.is_right(draft):
            for _ in range(3):  # Rewrites compose, so go on from one of the results.
                right = [each for each in rewritten(draft, self.rng) if self.is_right(each)]
                self.tally.update(each.steps[-1].rewrite for each in right)
                self.tally.update(features(self.sql, self.plan, self.database) * len(right))
                self.tally.update("top scan" for each in right if top_scans(each.plan))
                draft = next(iter(right), draft)
            self.check_readable(draft)
            self.check_proofs()
        if self.rng.random() < ATTACHED_SHARE:
            self.check_attached(draft)

    def is_right(self, draft):
        assert from_document(to_document(draft.plan), self.plan.tables) == draft.plan, self.sql
        rows = self.oracle.run(draft.plan)
        if not isinstance(rows, RunFailed):
            return self.agrees(draft, rows)
        foreseen = self.plan.kept_parts or may_add_errors(self.plan, draft.plan)
        foreseen = foreseen or BoundProgram(self.ctx, lower(draft.plan)).reads_foreign_tables()
        if foreseen or self.oracle.could_raise() or self.oracle.always_breaks(draft.plan, rows):
            self.tally["needs the fallback"] += 1
            return not self.problems and self.rng.random() < 0.3 and self.check_attached(draft)
        self.problems.append((self.seed, draft.rewrites, f"a new error: {rows}", self.sql))
        return False

    def check_readable(self, draft):
        """As an exported script has it. Where that fails, the export has the lowered SQL."""
        style = style_for(self.ctx, draft.plan)
        form = Form.fullest(draft.plan, style, lambda plan: not may_add_errors(draft.plan, plan))
        program = readable(form.plan, replace(style, pinned=self.seed % 4 == 0))
        rows = outcome(lambda: collect(self.ctx, program))
        if isinstance(rows, RunFailed):
            self.tally["not readable"] += not isinstance(self.oracle.run(form.plan), RunFailed)
        else:
            self.tally["readable"] += self.agrees(draft, rows, "readable: ")

    def check_proofs(self):
        """A mutant that is proved to mean the same must give the same rows."""
        found = [plan for _, plan in mutants(self.plan)]
        for plan in random.Random(self.seed).sample(found, min(len(found), 3)):
            if same_meaning(self.plan, plan) and not isinstance(
                rows := self.oracle.run(plan), RunFailed
            ):
                self.agrees(Draft(plan), rows, "a proved mutant: ")

    def agrees(self, draft, rows, way=""):
        comparison = self.oracle.compare(rows)
        if comparison.difference and comparison.certain:
            self.problems.append((self.seed, draft.rewrites, way + comparison.difference, self.sql))
        self.tally["has several answers"] += not comparison.certain
        return not comparison.difference

    def check_attached(self, draft):
        """Stores the steps on the calm tables, and reads the hostile ones in every way."""
        store, calm = self.database.folder / "store.db", self.database.context("calm")
        asked = self.rng.choice([as_text, as_text, with_parameters, as_frame])
        try:
            sql = self.sql if asked is not as_frame else captured(calm, self.sql, store)
            with studying(calm, sql, store) as (study, keep):
                again = replay(study.original, self.sides() + draft.steps)
                again = again or Draft(study.original)
                keep(Candidate(again.plan, "proved", 1, again.steps))
        except (RunFailed, Unsupported):
            return
        attached = AttachedContext(self.ctx, store, watch=False)
        schema = self.oracle.stock.schema
        ways = {
            way: lambda ctx, read=read: read(asked(ctx, self.sql)) for way, read in READERS.items()
        }
        for way, statement in JOBS.items() if asked is as_text else ():
            ways[way] = partial(written_by, statement, self.sql, schema, self.ctx)
        for way, read in ways.items():
            self.tuned_runs.clear()
            batches = outcome(partial(read, attached))
            self.tally.update([asked.__name__, way] if self.tuned_runs else ["fell back"])
            if not isinstance(batches, RunFailed):
                rows = as_table(batches) if batches else pa.Table.from_batches([], schema)
                rows = rows.cast(nullable(schema)) if "file" in way else rows
                self.agrees(draft, rows, f"{asked.__name__}, {way}: ")
            elif not (way == "old file" and self.oracle.has_unreadable_file):
                stock = outcome(partial(read, self.ctx))
                if not isinstance(stock, RunFailed) and not self.oracle.could_raise():
                    self.problems.append((self.seed, draft.rewrites, f"{way}: {batches}", self.sql))

    def sides(self):
        return steps_from_json(steps_to_json(self.plan, ()), self.plan)


def filters_lance_by_floats(ctx, sql):
    """For some such filters, stock DataFusion with Lance aborts the whole process."""
    shown = outcome(lambda: ctx.sql(sql).optimized_logical_plan().display_indent())
    return re.search(r"TableScan: c .*filters=.*(c\.[fx]\b|Float)", str(shown))


def features(sql, plan, database):
    found = [word for word in CONSTRUCTS if word in sql]
    return found + [database.kind] * ("c" in plan.tables)


def nullable(schema):
    return pa.schema(field.with_nullable(True) for field in schema)


def cases(folder, first_seed, tally, tuned_runs):
    for number in count(first_seed):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            database = Database(Path(own), number, KINDS[number % len(KINDS)])
            ctx = database.context()
            for index in range(QUERIES_PER_DATABASE):
                yield Case(database, ctx, number * 100 + index * 2, tally, tuned_runs)


def test_rewrites_keep_results(tmp_path, tuned_runs):
    tally, problems = Counter(), []
    for case in cases(tmp_path, SEED * 100_000, tally, tuned_runs):
        case.check()
        problems += case.problems[:1]
        if case.problems:  # A long run need not end before they are looked into.
            print(case.problems[0], flush=True)
        done = sum(tally[name] for name in LIBRARY)
        if done >= CASES * (3 if COVERED - tally.keys() else 1):
            break
    print(dict(tally))
    assert not problems, "\n".join(map(str, sorted(problems, key=lambda p: len(p[-1]))[:8]))
    assert COVERED - tally.keys() == set()
    assert tally["readable"] > 50 * tally["not readable"]
    assert tally["as_text"] > tally["fell back"]
