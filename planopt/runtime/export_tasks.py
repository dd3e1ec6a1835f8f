"""The steps of exporting that run inside the worker."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from planopt.engine.bindings import Bindings, has_bound_calls
from planopt.engine.files import UNSEEN, files_digest
from planopt.engine.lift_query import lift_saved, with_stock_sides
from planopt.engine.lower import lower
from planopt.engine.program import BoundProgram, Program
from planopt.engine.query_text import QueryText
from planopt.engine.readable.style import style_for
from planopt.engine.session import encode, engine_errors, forget_listings, session_options
from planopt.engine.sql_text import parameter_names, with_parameters
from planopt.engine.sql_tokens import Tokens
from planopt.engine.worker import Host
from planopt.errors import InputError, RunFailed, Unsupported
from planopt.plan.failures import may_add_errors
from planopt.plan.functions import is_bound
from planopt.plan.patch import Patch, diff, patched_plan
from planopt.plan.plan import Plan
from planopt.plan.printer import printable
from planopt.rewrites.steps import replay_where
from planopt.runtime.export import sql_script
from planopt.runtime.match import Match, Miss, steps_of
from planopt.runtime.matching import Matcher
from planopt.runtime.shelf import Stored, read_plans
from planopt.runtime.trimming import Form, trimmed
from planopt.store import Store
from planopt.store.records import QueryRecord, Winner
from planopt.verify.verdict import Level

_REMARKS = {
    Level.PROVED: "Tuned by planopt, and proved to give the query's rows on any data.",
    Level.ACCEPTED: "Tuned by planopt, tested on generated tables, and accepted for any data.",
    Level.TESTED: "Tuned by planopt, and tested, but verified on the present files only.",
}


@dataclass(frozen=True)
class Exported:
    """`winner` is the key of the stored plan, which may have been tuned with other literals.

    `program` and `sql` are None for a proved plan that cannot do without a fallback.
    """

    winner: str
    level: Level
    summary: str
    speedup: Any
    patch: Patch
    program: Program | None = None
    sql: str | None = None


def exported(
    host: Host, store: str, sql: str, saved: bytes | None, timed: bool = False
) -> Exported | None:
    """If `timed`, the plan is run to see which of its settings the script needs."""
    if "matcher" not in host.cache:
        host.cache["store"] = Store(store, create=False)
        plans = partial(_plans, host.cache["store"], {})
        host.cache["matcher"] = Matcher(host.ctx, plans, host.meanings, offline=True)
    matcher: Matcher = host.cache["matcher"]
    forget_listings(host.ctx)
    text = QueryText(sql, _parameters(host, host.cache["store"], sql))
    for reserves in (False, True) if saved is None else (False,):
        if saved is None:
            match = matcher.match(text, frame := text.frame(host.ctx), reserves=reserves)
        else:
            match = matcher.match_saved(saved, lift_saved(host.ctx, saved))
        if isinstance(match, Miss) or match.changed_files(host.ctx, host.ctx):
            continue
        original = match.meaning.plan
        if text.bound and match.group != "parameters":
            raise Unsupported("its plan cannot take parameters: export it with literals")
        if saved is None and not text.bound:
            original = with_stock_sides(host.ctx, original, frame)[0]
        return _exported(host, match, original, Bindings(parameters=text.bound), timed)
    return None


def encoded(host: Host, program: Program) -> bytes:
    if len(program.statements) > 1:
        raise Unsupported("this plan has shared stages, which one physical plan cannot hold")
    if any(map(is_bound, program.functions)):
        raise Unsupported(
            "this plan reads the clock or a parameter, which a physical plan would fix: export SQL"
        )
    if files_digest(host.ctx, program.tables).startswith(UNSEEN):
        raise Unsupported("a physical plan can only read files: export SQL")
    return encode(BoundProgram(host.ctx, program).prepare())


def _plans(store: Store, known: dict[str, tuple[Stored, ...]], outline: str) -> tuple[Stored, ...]:
    if found := read_plans(store, outline, known.pop(outline, ())):
        known[outline] = found
    return found


def _parameters(host: Host, store: Store, sql: str) -> dict[str, pa.Scalar]:
    """A file has no values for its parameters, so they get those that it was tuned with."""
    if not (names := parameter_names(sql)):
        return {}
    winner = store.get(Winner, outline=QueryText(sql).outline)
    tuned = winner and store.get(QueryRecord, key=winner.query)
    if not tuned:
        raise InputError("no plan is stored for this query: tune it with values for its parameters")
    marks = {f"planopt_parameter_{number}": name for number, name in enumerate(names)}
    marked = Tokens(with_parameters(sql, {name: mark for mark, name in marks.items()}))
    texts = dict(_in_place_of(marked, Tokens(tuned.sql), marks))
    values = host.frame("SELECT " + ", ".join(f"{texts[m]} AS {m}" for m in marks)).collect()[0]
    return {name: values[mark][0] for mark, name in marks.items()}


def _in_place_of(ours: Tokens, theirs: Tokens, marks: dict[str, str]) -> Iterator[tuple[str, str]]:
    at = 0
    for index, word in enumerate(ours.words):
        start, at = at, theirs.after(at) if word in marks else at + 1
        if word in marks:
            while theirs[at] and theirs[at] != ours[index + 1]:
                at = theirs.after(at)
            yield word, theirs.text((start, min(at, len(theirs.words))))


def _exported(
    host: Host, match: Match, original: Plan, bindings: Bindings, timed: bool
) -> Exported:
    winner, level = match.winner, Level(match.winner.level)
    plan = (
        match.draft.plan
        if match.draft
        else patched_plan(winner.document, winner.patch, original.tables)
    )
    found = Exported(winner.query, level, winner.summary, winner.speedup, diff(original, plan))
    remarks = [_REMARKS[level]]
    if required := plan.required_columns:
        remarks.append(printable(f"These must stay NOT NULL: {', '.join(required)}."))

    def fits_script(edited: Plan) -> bool:
        """Each statement of a script reads the clock anew."""
        clocks = sum(has_bound_calls(each.sql) for each in lower(edited).statements)
        return clocks <= 1 and (level is not Level.PROVED or not may_add_errors(original, edited))

    if plan.kept_parts or not fits_script(plan):
        steps = steps_of(winner, original)
        if steps is None or plan.kept_parts:
            return found
        plan = replay_where(original, steps, fits_script).plan
        remarks.append(
            "Edits that need a fallback, or one instant for several stages, are left out."
        )
    style = style_for(host.ctx, plan)
    lowered, form = lower(plan, style.keyed), Form.fullest(plan, style, fits_script)
    written = _written(host, plan, form, bindings, fits_script if timed else None)
    if not written and bindings.parameters:
        raise Unsupported("its plan cannot be written with parameters: export it with literals")
    script = sql_script(written or lowered, session_options(host.ctx), remarks)
    return replace(found, program=lowered, sql=script)


def _written(
    host: Host, plan: Plan, form: Form, bindings: Bindings, allowed: Callable[[Plan], bool] | None
) -> Program | None:
    """None if DataFusion does not take the plan in that form. With `allowed`, it is trimmed."""
    if allowed:
        plainest = trimmed(host.ctx, plan, form, bindings, allowed)
        return plainest.program if plainest else None
    with suppress(RunFailed), engine_errors(RunFailed):
        if len(form.program.statements) == 1 and not bindings.parameters:
            BoundProgram(host.ctx, form.program).prepare().optimized_logical_plan()
        return form.program
    return None
