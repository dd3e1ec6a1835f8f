"""The worker's steps for rewrites that no library step made: lifting, showing and testing them.

The tests are slow to import, and a worker's restart must be quick.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from planopt.engine.proposed_sql import lift_rewrite, shown_sql
from planopt.engine.query_text import stands_for_line
from planopt.engine.readable.select import Plainly
from planopt.engine.readable.style import style_for
from planopt.engine.readable.writer import as_one_query
from planopt.engine.session import result_schema
from planopt.engine.worker import Host
from planopt.plan.plan import Plan
from planopt.tuning.tasks import Lifted
from planopt.verify.verdict import Evidence

if TYPE_CHECKING:
    from planopt.verify.testing import Tally


def lift(host: Host, lifted: Lifted, rewrite: str) -> Plan:
    schema = result_schema(host.ctx, host.frame(lifted.query.sql))
    return lift_rewrite(host.ctx, lifted.query.sql, lifted.plan, schema, rewrite)


def query_sql(host: Host, lifted: Lifted) -> str:
    if lifted.query.saved is not None or stands_for_line(lifted.query.sql):
        return readable(host, lifted.plan)  # Nobody wrote its text.
    return shown_sql(host.ctx, lifted.query.sql, lifted.plan)


def readable(host: Host, plan: Plan) -> str:
    return as_one_query(plan, style_for(host.ctx, plan))


def compare(
    host: Host, original: Plan, plan: Plan, databases: int, seconds: float, seed: int
) -> Tally:
    from planopt.verify.sandbox import Sandbox
    from planopt.verify.testing import compare_on_databases

    with Sandbox(host.ctx, [original, plan]) as sandbox:
        return compare_on_databases(sandbox, original, plan, databases, seconds, seed)


def with_other_literals(
    host: Host, lifted: Lifted, plan: Plan, evidence: Evidence, seconds: float
) -> Evidence:
    from planopt.verify.other_literals import LiteralTests
    from planopt.verify.sandbox import Sandbox

    if lifted.query.saved is not None:
        return evidence
    with Sandbox(host.ctx, [lifted.written, plan]) as sandbox:
        tests = LiteralTests(sandbox, lifted.written, plan, seconds)
        free = tests.free_slots()
    return replace(
        evidence,
        literals=[Plainly(str, repr).expr(slot.value) for slot in free],
        literal_databases=tests.tally.databases,
        family=asdict(tests.family(free, lifted.declared)) if free else None,
    )
