"""Lowers a plan to SQL, one CTE for each node, which DataFusion plans as written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from planopt.engine.files import table_sql
from planopt.engine.hazards import (
    false_determinants,
    leaky_aggregates,
    never_grouped,
    null_proof,
    safe_conditions,
    safe_settings,
)
from planopt.engine.program import Program, Statement
from planopt.plan.expr import (
    Call,
    Column,
    Expr,
    Op,
    SortKey,
    Subquery,
    all_of,
    columns_of,
    without_casts,
)
from planopt.plan.failures import top_scans
from planopt.plan.floats import answering_scans, is_pruned_inexactly
from planopt.plan.functions import CLOCK
from planopt.plan.nodes import (
    Aggregate,
    Computing,
    Filter,
    Join,
    Node,
    OneRow,
    Scan,
    Shared,
    Sort,
    Table,
    Union,
    Unnest,
    Window,
)
from planopt.plan.plan import Namer, Plan, Setting
from planopt.plan.printer import Printer, quoted
from planopt.plan.settings import PLAN_ONCE, option_name
from planopt.plan.types import decimal_digits

PUSHDOWN = "datafusion.execution.parquet.pushdown_filters"
JOIN_REORDERING = "datafusion.optimizer.join_reordering"
# It drops rows that another min or max needs, and a rewrite could create that shape.
AGGREGATE_FILTERS = "datafusion.optimizer.enable_aggregate_dynamic_filter_pushdown"
_ALWAYS = {JOIN_REORDERING: False, AGGREGATE_FILTERS: False}
# DataFusion pushes no filter through a join with this one row, and it copies no column.
_FENCE = "(SELECT true AS planopt_open) AS planopt_fence"
# Nor does it push one through a limit.
_NO_LIMIT = f" LIMIT {2**62}"
_OR_FAIL = "CAST(CASE WHEN {} THEN 'true' ELSE 'a scan skipped its filter' END AS BOOLEAN)"


def lower(plan: Plan, keyed: bool = False) -> Program:
    """With `keyed`, for tables that declare keys. `BoundProgram` hides those instead."""
    stages = [node for node in plan.nodes if isinstance(node, Shared)]
    names: dict[Node, str] = {node: f"planopt_stage_{n}" for n, node in enumerate(stages, 1)}
    statements = [Writer(plan, names, keyed).stage(node) for node in stages]
    return program_of(plan, (*statements, Writer(plan, names, keyed).query()))


def program_of(plan: Plan, statements: tuple[Statement, ...]) -> Program:
    return Program(
        statements=statements,
        columns=tuple(name for name, _ in plan.output),
        tables=plan.table_paths,
        functions=tuple(sorted(plan.functions)),
        kept=tuple((part.path, _kept_query(part, plan)) for part in plan.kept_parts),
    )


def _kept_query(part: Table, plan: Plan) -> str:
    columns = ", ".join(map(quoted, sorted(plan.read_columns[part.name]))) or "1"
    return f"SELECT {columns} FROM ({part.query})"


def statement_nodes(top: Iterable[Node]) -> list[Node]:
    """The nodes that one statement runs, children first. It reads stages, but not their inputs."""
    done: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in done:
            for child in () if isinstance(node, Shared) else node.children:
                visit(child)
            done[node] = None

    for node in top:
        visit(node)
    return list(done)


class Writer:
    """Of one statement."""

    def __init__(self, plan: Plan, stages: dict[Node, str], keyed: bool) -> None:
        self._keyed = keyed
        self._plan = plan
        self._stages = stages
        self._names = dict(stages)
        self._pushdown = self._reads_stage = False
        self._settings: dict[str, Setting] = {}
        self._hidden_keys: dict[Node, frozenset[str]] = {}
        self._leaky: frozenset[Node] = frozenset()
        self._answering = {s for node in plan.nodes for s in answering_scans(node)}
        self._top_scans = top_scans(plan)
        self._print = Printer(quoted, self._subquery)

    def stage(self, node: Shared) -> Statement:
        ctes = self._ctes([node.input])
        select = f"SELECT {self._columns(node)} FROM {self._names[node.input]}"
        return self._statement(ctes + select, self._stages[node])

    def query(self) -> Statement:
        root = self._plan.root
        # DataFusion drops an ORDER BY inside a CTE.
        source = root.input if isinstance(root, Sort) else root
        values = [value for _, value in self._plan.output]
        used = [*values, *(root.exprs if isinstance(root, Sort) else ())]
        ctes = self._ctes(
            [*(sub.node for value in used for sub in value.subqueries), source],
            [root] * (root is not source),
        )
        unique = Namer()
        named = [(unique(name), value) for name, value in self._plan.output]
        output = self._list(named)
        rows, order = self._names[source], ""
        if isinstance(root, Sort):
            # In ORDER BY, a name would mean the output column that has it, or be ambiguous.
            taken = {name for name, value in named if value != Column(name)}
            clashing = sorted(taken & columns_of(root.exprs))
            keys = {name: Column(f"planopt_key_{n}") for n, name in enumerate(clashing)}
            if keys:
                copies = self._list((key.name, Column(name)) for name, key in keys.items())
                rows = f"(SELECT *, {copies} FROM {rows}) AS {rows}"
            sort = replace(root, by=tuple(k.map(lambda e: e.substitute(keys)) for k in root.by))
            order = _sort_clauses(sort, self._print)
        return self._statement(f"{ctes}SELECT {output} FROM {rows}{order}", None)

    def _statement(self, sql: str, stage: str | None) -> Statement:
        settings = self._settings
        reusable = bool(settings.pop(PLAN_ONCE, False)) and not self._reads_stage
        options = {option_name(name): value for name, value in settings.items()}
        return Statement(sql, {**options, **_ALWAYS, PUSHDOWN: self._pushdown}, stage, reusable)

    def _ctes(self, top: list[Node], last: Sequence[Node] = ()) -> str:
        """`last` is the statement's own ORDER BY."""
        nodes = self._prepare(top, last)
        unique = Namer(table.path[-1] for table in self._plan.tables.values())
        ctes = []
        for node in nodes:
            self._names[node] = unique("n")
            ctes.append(f"{self._names[node]} AS ({self._select(node)})")
        return "WITH " + ",\n".join(ctes) + "\n" if ctes else ""

    def _prepare(self, top: list[Node], last: Sequence[Node]) -> list[Node]:
        """Finds the hazards of the statement's nodes, and gives those nodes."""
        nodes = [node for node in statement_nodes(top) if not isinstance(node, Shared)]
        self._reads_stage = len(nodes) < len(statement_nodes(top))
        self._settings = safe_settings(dict(self._plan.settings), [*nodes, *last])
        self._hidden_keys = false_determinants([*nodes, *last], self._keyed)
        self._leaky = leaky_aggregates(nodes)
        self._pushdown = any(isinstance(node, Scan) and node.pushdown for node in nodes)
        return nodes

    def _subquery(self, sub: Subquery) -> str:
        return f"(SELECT {self._print.expr(sub.value)} FROM {self._names[sub.node]})"

    def _list(self, values: Iterable[tuple[str, Expr | str]]) -> str:
        items = []
        for name, value in values:
            text = value if isinstance(value, str) else self._print.expr(value)
            items.append(text if value == Column(name) else f"{text} AS {self._print.name(name)}")
        return ", ".join(items) or f"1 AS {quoted(f'planopt_row_{len(self._names)}')}"

    def _columns(self, node: Node, computed: dict[str, Expr | str] | None = None) -> str:
        needed = sorted(self._plan.needed[node])
        return self._list((name, (computed or {}).get(name) or Column(name)) for name in needed)

    def _select(self, node: Node) -> str:
        text = self._print
        source = self._names[node.inputs[0]] if node.inputs else ""
        match node:
            case Scan():
                return self._scan(node)
            case Join():
                return self._join(node)
            case Filter():
                where = self._checked_again(text.condition(safe_conditions(node)))
                return f"SELECT {self._columns(node)} FROM {source} WHERE {where}"
            case Unnest():
                return self._unnest(node, source)
            case Computing():
                return f"SELECT {self._columns(node, dict(node.values))} FROM {source}"
            case Union() if is_values(node):
                return self._values(node)
            case Window() | Aggregate():
                return self._measured(node, source)
            case Sort():
                return f"SELECT {self._columns(node)} FROM {source}{_sort_clauses(node, text)}"
            case Union():
                return " UNION ALL ".join(
                    f"SELECT {self._columns(node, {**node.branch_values(i)})} FROM {self._names[b]}"
                    for i, b in enumerate(node.branches)
                )
        return f"SELECT {self._list(())}"

    def _unnest(self, node: Unnest, source: str) -> str:
        """A list that nothing reads still decides how many rows there are."""
        lists = {name: Call("unnest", (value,)) for name, value in node.values}
        passed = sorted(self._plan.needed[node] - lists.keys())
        columns = self._list([*((name, Column(name)) for name in passed), *lists.items()])
        return f"SELECT {columns} FROM {source}"

    def _values(self, node: Union) -> str:
        rows = zip(*(each for _, each in node.values), strict=True)
        listed = ", ".join(f"({self._print.exprs(row)})" for row in rows)
        names = ", ".join(self._print.name(name) for name, _ in node.values)
        return f"SELECT * FROM (VALUES {listed}) AS listed({names})"

    def _measured(self, node: Window | Aggregate, source: str) -> str:
        """DataFusion names a call without its casts, and refuses two calls of one name."""
        names = Counter(measure.map(without_casts) for _, measure in node.measures)
        computed: dict[Expr, str] = {}

        def column(value: Expr) -> Expr:
            if value is without_casts(value):
                return value
            return Column(computed.setdefault(value, f"planopt_argument_{len(computed)}"))

        calls: dict[str, Expr | str] = {}
        for name, call in node.measures:
            clashes, call = names[call.map(without_casts)] > 1, never_grouped(call, node)
            call = call.map(column) if clashes else call
            calls[name] = self._print.measure(replace(call, order=varying_keys(call.order)))
        if any(measure.distinct for _, measure in node.measures):
            # DataFusion may then add up partial sums, and widen a decimal twice.
            for name, measure in node.measures:
                if measure.name == "sum" and (digits := decimal_digits(node.columns[name])):
                    calls[name] = f"CAST({calls[name]} AS DECIMAL{digits})"
        # A call that the optimizer cannot see through hides what it believes about a key.
        calls |= {key: Call("greatest", (Column(key),)) for key in self._hidden_keys.get(node, ())}
        if computed:
            arguments = self._list((name, value) for value, name in computed.items())
            source = f"(SELECT *, {arguments} FROM {source}) AS {source}"
        group_by = _group_by(node, self._print) if isinstance(node, Aggregate) else ""
        barrier = _NO_LIMIT * (node in self._leaky)
        return f"SELECT {self._columns(node, calls)} FROM {source}{group_by}{barrier}"

    def _scan(self, node: Scan) -> str:
        used = self._plan.needed[node] | columns_of(node.where)
        stored = {name: Column(node.stored_name(name)) for name in used}
        select = f"SELECT {self._columns(node, {**stored})} FROM "
        table = table_sql(node.table.path)
        where = self._print.expr(null_proof(all_of(node.where)).substitute(stored))
        if sort := self._top_scans.get(node):
            keys = tuple(key.map(lambda value: value.substitute(stored)) for key in sort.by)
            first = _sort_clauses(Sort(node, keys, (sort.fetch or 0) + sort.skip), self._print)
            rows = f"SELECT * FROM {table} WHERE {where}{first}"
            return f"{select}({rows}) AS top_rows WHERE {_OR_FAIL.format(where)}"
        # The option covers the whole statement. A fence would change which NaNs are pruned.
        # It would also keep statistics from answering a max, and the clock from pruning old days.
        as_it_is = is_pruned_inexactly(node) or node in self._answering or _reads_clock(node)
        if self._pushdown and not node.pushdown and not as_it_is:
            if not node.where:
                return f"{select}{_FENCE} CROSS JOIN {table}"
            return f"{select}{_FENCE} JOIN {table} ON CASE WHEN planopt_open THEN {where} END"
        return select + table + (f" WHERE {self._checked_again(where)}" if node.where else "")

    def _checked_again(self, where: str) -> str:
        """A scan skips a condition for a file in which the column is a list, and for a row group
        that passes but for its NaNs. DataFusion leaves a test with `random()` above the scan."""
        return f"({where}) AND ((({where}) IS TRUE) OR random() < 0)" if self._pushdown else where

    def _join(self, node: Join) -> str:
        build, probe = self._names[node.build], self._names[node.probe]
        select = f"SELECT {self._columns(node)} FROM {build}"
        if node.type == "not_in":
            ours, theirs = map(self._print.expr, node.keys[node.on[0]])
            select += f" WHERE ({ours}) NOT IN (SELECT {theirs} FROM {probe})"
        elif node.type == "inner" and not node.on:
            select += f" CROSS JOIN {probe}"
        else:
            # A plain `true` would be pushed into a pyarrow dataset, which fails on it.
            on = self._print.condition(safe_conditions(node)) if node.on else "(SELECT true)"
            if node.one_key and len(node.on) > 1:  # DataFusion sees no key inside IS TRUE.
                key, rest = self._print.expr(node.on[0]), self._print.condition(node.on[1:])
                on = f"({key}) AND (({rest}) IS TRUE)"
            select += f" {join_words(node.type)} {probe} ON {on}"
        if node.fence:
            return f"SELECT {self._columns(node)} FROM {_FENCE} CROSS JOIN ({select}) AS fenced"
        return select


def join_words(type_: str) -> str:
    return "JOIN" if type_ == "inner" else type_.replace("_", " ").upper() + " JOIN"


def _reads_clock(scan: Scan) -> bool:
    parts = (part for condition in scan.where for part in condition.walk())
    return any(isinstance(part, Call) and part.name in CLOCK for part in parts)


def is_values(node: Union) -> bool:
    """DataFusion evaluates VALUES while it plans, where an error or a subquery has no place."""
    calls = any(isinstance(part, Call | Subquery | Op) for e in node.exprs for part in e.walk())
    return bool(node.values) and not calls and all(isinstance(b, OneRow) for b in node.branches)


def _group_by(node: Aggregate, text: Printer) -> str:
    if node.sets:
        sets = ", ".join(f"({', '.join(map(text.name, keys))})" for keys in node.sets)
        return f" GROUP BY GROUPING SETS ({sets})"
    return f" GROUP BY {', '.join(map(text.name, node.by))}" if node.by else ""


def varying_keys(keys: Iterable[SortKey]) -> tuple[SortKey, ...]:
    """SQL reads a constant as a position, and an ordered aggregate fails on a repeated key."""
    first: dict[Expr, SortKey] = {}
    for key in keys:
        first.setdefault(key.value, key)
    return tuple(key for key in first.values() if key.value.columns)


def _sort_clauses(node: Sort, text: Printer) -> str:
    order = f" {text.order_by(keys)}" if (keys := varying_keys(node.by)) else ""
    fetch = f" LIMIT {node.fetch}" if node.fetch is not None else ""
    return order + fetch + (f" OFFSET {node.skip}" if node.skip else "")
