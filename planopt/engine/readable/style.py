"""What only the engine can say about how a plan may be written."""

from collections.abc import Iterator
from contextlib import suppress

from datafusion import SessionContext

from planopt.engine.bindings import Bindings
from planopt.engine.catalog import declares_keys
from planopt.engine.files import table_sql
from planopt.engine.lower import lower
from planopt.engine.program import BoundProgram
from planopt.engine.readable.writer import Style
from planopt.engine.session import engine_errors
from planopt.errors import PlanoptError, RunFailed
from planopt.plan.expr import Cast, Expr
from planopt.plan.nodes import Node, Scan, provides
from planopt.plan.plan import Plan

_MOST_CASTS = 50


def style_for(ctx: SessionContext, plan: Plan) -> Style:
    keyed = any(declares_keys(ctx.table(table_sql(path))) for path in plan.table_paths)
    casts = [] if plan.kept_parts else list(dict.fromkeys(_casts(plan.without_hints())))
    idle = {(cast, node) for cast, node in casts[:_MOST_CASTS] if _is_idle(ctx, cast, node)}
    needed = {cast for cast, node in casts if (cast, node) not in idle}
    return Style(keyed=keyed, idle=frozenset(cast for cast, _ in idle) - needed)


def _casts(plan: Plan) -> Iterator[tuple[Cast, Node]]:
    """Those by which lifting records the type of a value, each with a node that has its columns."""
    uses = [(node.exprs, [node] if isinstance(node, Scan) else node.inputs) for node in plan.nodes]
    for exprs, sources in [*uses, (tuple(value for _, value in plan.output), [plan.root])]:
        for part in (part for expr in exprs for part in expr.walk()):
            if isinstance(part, Cast) and part.null_on_error and part.columns:
                yield from ((part, source) for source in sources if provides(source, part))


def _is_idle(ctx: SessionContext, cast: Cast, node: Node) -> bool:
    output: tuple[tuple[str, Expr], ...] = (("before", cast.value), ("after", cast))
    with suppress(PlanoptError), engine_errors(RunFailed):
        schema = BoundProgram(ctx, lower(Plan(node, output)), Bindings()).prepare().schema()
        return bool(schema.types[0] == schema.types[1])
    return False
