"""Lifts a protobuf physical plan to a plan.

Exchanges and partial aggregates vanish, and projections are folded into the expressions that use
them. So each operator lifts to a `Stream`: a node, and the value of each physical column.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from planopt.engine.files import FileScan
from planopt.engine.lift_expr import ExprLifter
from planopt.engine.lift_value import lift_scalar, lift_type, null_of, typed
from planopt.engine.version import unnest_keeps_nulls
from planopt.engine.wire import Message, chosen, optional, parse
from planopt.errors import InputError, InvalidPlan, Unsupported
from planopt.plan import expr as ex
from planopt.plan import nodes
from planopt.plan.expr import Call, Cast, Column, Expr, Measure, Op, SortKey
from planopt.plan.nodes import Aggregate, Join, Node, Scan, Sort, Table, filtered, projected
from planopt.plan.plan import Namer, Plan, widened
from planopt.plan.printer import PLAIN_NAME
from planopt.plan.properties import is_exact, properties
from planopt.plan.types import decimal_digits, type_of
from planopt.plan.validate import check_plan
from planopt.plan.volatile import Hoister

# Gives a table without its schema.
TableFinder = Callable[[FileScan], Table]

_JOIN_TYPES = (
    *("inner", "left", "right", "full", "left_semi", "left_anti", "right_semi", "right_anti"),
    *("left_mark", "right_mark"),
)
# A join's empty projection means all columns, so this stands for none. A filter lists them all.
_NO_COLUMNS = 2**32 - 1
_UNORDERED = ex.Over((), (), "")
_LARGEST_INLINED = 200
_MOST_VALUES_ROWS = 100
_MERGING_MODES = (1, 2, 5)


@dataclass(frozen=True)
class Stream:
    node: Node
    values: tuple[Expr, ...]
    names: tuple[str, ...]
    order: tuple[SortKey, ...] = ()
    # The order holds within each partition only, and may lack keys that are constant there.
    per_partition: bool = False

    def keeping(self, indexes: Sequence[int]) -> Stream:
        kept = [index for index in indexes if index != _NO_COLUMNS]
        values, names = (tuple(each[i] for i in kept) for each in (self.values, self.names))
        return replace(self, values=values, names=names)  # type: ignore[arg-type]

    def keeping_or_all(self, indexes: Sequence[int]) -> Stream:
        return self.keeping(indexes) if indexes else self

    def limited(self, fetch: int | None, skip: int = 0) -> Stream:
        """A limit pushed into one partition is only ever a hint for the same limit above."""
        fetch = None if fetch is None or fetch < 0 else fetch
        if fetch is None and not skip:
            return self
        node = self.node
        if isinstance(node, Sort) and (node.by == self.order or not self.order):
            left = None if node.fetch is None else max(node.fetch - skip, 0)
            fetch = min((n for n in (fetch, left) if n is not None), default=None)
            return replace(self, node=replace(node, fetch=fetch, skip=node.skip + skip))
        return replace(self, node=Sort(node, self.order, fetch, skip))


def lift(data: bytes, find_table: TableFinder, varying: Collection[str] = ()) -> Plan:
    """`varying` are the user's functions that are not immutable.

    Names are chosen as if each table had only the columns that the plan reads, so that another
    column changes nothing.
    """
    try:
        whole = _Lifter(find_table, varying).plan(data)
        narrow = _Lifter(find_table, varying, whole.read_columns).plan(data)
        check_plan(plan := widened(narrow.pruned(), whole.tables))
        return plan
    except InvalidPlan as error:
        raise Unsupported(str(error)) from None
    except RecursionError:
        raise Unsupported("it is nested too deeply") from None
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"a damaged physical plan: {error}") from None


class _Lifter:
    def __init__(
        self,
        find_table: TableFinder,
        varying: Collection[str],
        read: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._find_table = find_table
        self._read = read
        self._name = Namer()
        self._volatile = Hoister(varying, self._name)
        self._subqueries: list[Expr] = []

    def plan(self, data: bytes) -> Plan:
        stream = self.stream(data)
        root = stream.node
        sorted_already = isinstance(root, Sort) and root.by == stream.order
        if stream.order and not stream.per_partition and not sorted_already:
            root = Sort(root, stream.order)
        plan = Plan(root, tuple(zip(stream.names, stream.values, strict=True)))
        return plan.rebuild(lambda _, node: self._volatile.out_of(node))

    def stream(self, data: bytes) -> Stream:
        kind, op = chosen(parse("Plan", data))
        match kind:
            case "parquet" | "csv" | "json" | "arrow":
                return self._scan(op)
            case "one_row":
                return Stream(nodes.OneRow(), (), ())
            case "empty":
                names, nulls = (
                    zip(*((f.name, null_of(f.type)) for f in op.schema.fields), strict=True)
                    if op.schema.fields
                    else ((), ())
                )
                row = self._computing(Stream(nodes.OneRow(), nulls, names), lambda _: True)
                return replace(row, node=filtered(row.node, [ex.FALSE]))
            case "values":
                return self._values(op)
            case "union" | "interleave":
                return self._union(op)
            case "hash_join" | "merge_join" | "loop_join" | "cross_join":
                return self._join(op)
            case "subqueries":
                return self._with_subqueries(op)
        if isinstance(op, bytes):
            raise Unsupported(f"it uses an operator that cannot be tuned: {kind.replace('_', ' ')}")
        below = self.stream(op.input)
        lift_expr = self._lifter(below.values)
        match kind:
            case "projection":
                values = tuple(map(lift_expr, op.values))
                stream = replace(below, values=values, names=tuple(op.names))
                return self._computing(stream, lambda value: value.size > _LARGEST_INLINED)
            case "filter":
                node, where = self._volatile.over(below.node, [lift_expr(op.condition)])
                stream = replace(below, node=filtered(node, where))
                # Over a partial aggregate, all columns are more than those of its result.
                keeps_all = [*op.projection] == [*range(max(len(op.projection), len(below.values)))]
                return (stream if keeps_all else stream.keeping(op.projection)).limited(
                    optional(op, "fetch")
                )
            case "sort" | "merge":
                return self._sort(op, below)
            case "aggregate":
                return self._aggregate(op, below)
            case "window":
                return self._window(op, below)
            case "unnest":
                return self._unnest(op, below)
            case "global_limit":
                return replace(below, per_partition=False).limited(op.fetch, op.skip)
            case "local_limit":
                return below.limited(op.fetch)
            case "repartition":
                return replace(below, per_partition=True)
            case "coalesce":
                below = replace(below, order=(), per_partition=False)
        return below.limited(optional(op, "fetch"))

    def _lifter(self, values: Sequence[Expr]) -> ExprLifter:
        return ExprLifter(values, self._subqueries, self._volatile)

    def _fresh(self, name: str, fallback: str) -> str:
        return self._name(name if PLAIN_NAME.fullmatch(name) and name[0] != "_" else fallback)

    def _computing(self, stream: Stream, wanted: Callable[[Expr], bool]) -> Stream:
        """Compute the wanted values here, instead of where they are used."""
        node, values = self._volatile.over(stream.node, stream.values)
        stream = replace(stream, node=node, values=values)
        columns: dict[Expr, str] = {}
        for name, value in zip(stream.names, stream.values, strict=True):
            if not isinstance(value, Column) and value not in columns and wanted(value):
                columns[value] = self._fresh(name, "value")
        node = projected(stream.node, {name: value for value, name in columns.items()})
        values = tuple(Column(columns[v]) if v in columns else v for v in stream.values)
        return replace(stream, node=node, values=values)

    def _with_subqueries(self, op: Message) -> Stream:
        streams = [self.stream(data) for data in op.subqueries]
        streams = [self._computing(each, lambda v: bool(v.subqueries)) for each in streams]
        outer = self._subqueries
        self._subqueries = [ex.Subquery(each.node, each.values[0]) for each in streams]
        stream = self.stream(op.input)
        self._subqueries = outer
        return stream

    def _scan(self, op: Message) -> Stream:
        files = op.files
        table, names = (
            self._find_table(FileScan.of(files)),
            tuple(f.name for f in files.schema.fields),
        )
        read = names if self._read is None else self._read.get(table.name, ())
        fields = [field for field in files.schema.fields if field.name in read]
        schema = tuple((field.name, lift_type(field.type)) for field in fields)
        not_null = frozenset(field.name for field in fields if not field.nullable)
        suffix = self._name.suffix(*(field.name for field in fields))
        node: Node = Scan(replace(table, schema=schema, not_null=not_null), suffix)
        stream = Stream(node, tuple(Column(name + suffix) for name in names), names)
        lift_expr = self._lifter(stream.values)
        # Without pushdown the predicate only prunes, and a filter above repeats it.
        if parse("ParquetTableOptions", optional(op, "options") or b"").all.pushdown:
            where = [lift_expr(op.predicate)] if op.predicate else []
            stream = replace(stream, node=filtered(replace(node, pushdown=True), where))  # type: ignore[type-var]
        if files.HasField("values"):
            values = tuple(lift_expr(item.value) for item in files.values.items)
            stream = replace(stream, values=values, names=tuple(i.name for i in files.values.items))
            stream = self._computing(stream, lambda _: False)
        else:
            stream = stream.keeping_or_all(files.projection)
        return stream.limited(files.limit.count if files.HasField("limit") else None)

    def _values(self, op: Message) -> Stream:
        rows = pa.concat_tables(pa.ipc.open_stream(data).read_all() for data in op.partitions)
        if not 0 < len(rows) <= _MOST_VALUES_ROWS:
            raise Unsupported(f"it has VALUES of over {_MOST_VALUES_ROWS} rows")
        values = {
            self._fresh(name, "value"): tuple(map(lift_scalar, rows[name]))
            for name in rows.column_names
        }
        node = nodes.Union((nodes.OneRow(),) * len(rows), tuple(values.items()))
        stream = Stream(node, tuple(map(Column, values)), tuple(rows.column_names))
        return stream.keeping_or_all(op.projection).limited(optional(op, "fetch"))

    def _unnest(self, op: Message, below: Stream) -> Stream:
        depths = {each.index: each.depth for each in op.lists}
        if len(depths) < len(op.lists) or {*depths.values()} - {1} or op.options.handling > 1:
            raise Unsupported("it unnests lists of lists in one step")
        lists: dict[str, Expr] = {}
        values: list[Expr] = []
        fields, rest = op.schema.fields, len(below.values)
        for index, (name, value) in enumerate(zip(below.names, below.values, strict=True)):
            rest -= 1
            if index in depths:
                if unnest_keeps_nulls(op.options):
                    value = Call("coalesce", (value, Call("make_array", (ex.NULL,))))
                lists[element := self._name("element")] = value
                values.append(typed(Column(element), fields[len(values)].type))
            elif index in op.structs:
                while len(fields) - len(values) > rest and (
                    field := fields[len(values)]
                ).name.startswith(f"{name}."):
                    key = ex.string(field.name.removeprefix(f"{name}."))
                    values.append(typed(Call("get_field", (value, key)), field.type))
            else:
                values.append(value)
        names = tuple(field.name for field in fields)
        if len(values) != len(names):
            raise Unsupported("the fields of a struct that it unnests cannot be told apart")
        node = nodes.Unnest(below.node, tuple(lists.items())) if lists else below.node
        return replace(below, node=node, values=tuple(values), names=names)

    def _sort(self, op: Message, below: Stream) -> Stream:
        keys = self._lifter(below.values).sort_keys([parse("Expr", k).sort_key for k in op.keys])
        per_partition = bool(optional(op, "per_partition"))
        node = below.node
        merges = op.DESCRIPTOR.name == "Merge" and below.per_partition
        if merges and isinstance(node, Sort) and node.by == below.order:
            node = replace(node, by=keys)
        stream = replace(below, node=node, order=keys, per_partition=per_partition)
        return stream.limited(op.fetch)

    def _aggregate(self, op: Message, below: Stream) -> Stream:
        if op.mode in _MERGING_MODES:
            final = (*op.key_names, *op.names)
            final = final if len(final) == len(below.names) else below.names
            return Stream(below.node, below.values, final)
        lift_expr = self._lifter(below.values)
        keys = tuple(map(lift_expr, op.keys))
        keyed = self._computing(Stream(below.node, keys, tuple(op.key_names)), lambda _: True)
        by = tuple(value.name for value in keyed.values if isinstance(value, Column))
        values, names = list(keyed.values), list(keyed.names)
        measures: dict[Measure, str] = {}
        sets: tuple[tuple[str, ...], ...] = ()
        if op.has_sets:
            if not by or len(set(by)) < len(by):
                raise Unsupported("its grouping sets have no key, or one key twice")
            rows = (op.nulled[i : i + len(by)] for i in range(0, len(op.nulled), len(by)))
            sets = tuple(
                tuple(k for k, off in zip(by, row, strict=True) if not off) for row in rows
            )
            grouping = Measure("grouping", keyed.values)
            measures[grouping] = self._name("grouping_id")
            bits = len(by) + (max(map(sets.count, sets)) - 1).bit_length()
            width = next((width for width in (8, 16, 32) if bits <= width), 64)
            values.append(Cast(Column(measures[grouping]), f"UInt{width}"))
            names.append("grouping_id")
        for call, where, name in zip(op.calls, op.filters, op.names, strict=True):
            measure = lift_expr.aggregate(call, where.value, name)
            if measure not in measures:
                measures[measure] = self._fresh(name, _measure_name(measure))
            values.append(Column(measures[measure]))
            names.append(name)
        named = tuple((name, measure) for measure, name in measures.items())
        node = Aggregate(keyed.node, tuple(dict.fromkeys(by)), named, sets)
        return Stream(node, tuple(values), tuple(names))

    def _window(self, op: Message, below: Stream) -> Stream:
        calls = map(self._lifter(below.values).window, op.calls)
        named = tuple((self._name(_measure_name(measure)), measure) for measure in calls)
        # DataFusion knows that a count of the rows so far ascends, and drops a sort by it.
        counts = (Column(n) for n, m in named if m.name == "row_number" and m.over == _UNORDERED)
        return replace(
            below,
            order=below.order or tuple(map(SortKey, counts))[:1],
            node=nodes.Window(below.node, named),
            values=(*below.values, *(Column(name) for name, _ in named)),
            names=(*below.names, *(call.display for call in op.calls)),
        )

    def _union(self, op: Message) -> Stream:
        branches = [self.stream(data) for data in op.inputs]
        names = [self._fresh(name, "value") for name in branches[0].names]
        columns = zip(*(branch.values for branch in branches), strict=True)
        node = nodes.Union(
            tuple(branch.node for branch in branches), tuple(zip(names, columns, strict=True))
        )
        return Stream(node, tuple(map(Column, names)), branches[0].names)

    def _join(self, op: Message) -> Stream:
        type_ = _JOIN_TYPES[optional(op, "type") or 0]
        left, right = self.stream(op.left), self.stream(op.right)
        # An outer join pads with NULLs whatever was computed below it.
        if type_ in ("right", "full"):
            left = self._computing(left, _changes_null)
        if type_ in ("left", "full"):
            right = self._computing(right, _changes_null)
        equals = ex.NULL_SAFE_EQUALS if optional(op, "nulls_equal") else "="
        on: list[Expr] = [Op(equals, self._keys(k, left, right)) for k in getattr(op, "on", ())]
        if residual := optional(op, "filter"):
            used = [(left, right)[column.side].values[column.index] for column in residual.columns]
            on.append(self._lifter(used)(residual.condition))
        if optional(op, "null_aware"):
            if type_ != "left_anti" or len(on) != 1:
                raise Unsupported("it has a NOT IN with more than one condition")
            type_ = "not_in"
        if type_.endswith("mark"):
            kept, other = (left, right) if type_ == "left_mark" else (right, left)
            stream = self._mark(kept, other.node, ex.conjuncts(*on), type_ == "left_mark")
        else:
            node = Join(type_, left.node, right.node, ex.conjuncts(*on))
            if type_ == "not_in" and not node.keys:
                raise Unsupported("it has a NOT IN on a constant")
            sides = [left, right]
            if type_.endswith(("semi", "anti", "not_in")):
                sides = [right] if type_.startswith("right") else [left]
            values = tuple(value for side in sides for value in side.values)
            stream = Stream(node, values, tuple(name for side in sides for name in side.names))
        return stream.keeping_or_all(getattr(op, "projection", ())).limited(optional(op, "fetch"))

    def _keys(self, pair: Message, left: Stream, right: Stream) -> tuple[Expr, Expr]:
        keys = self._lifter(left.values)(pair.left), self._lifter(right.values)(pair.right)
        types = map(type_of, keys, (left.node.columns, right.node.columns))
        if len({digits[1] for digits in map(decimal_digits, types) if digits}) > 1:
            raise Unsupported("DataFusion joins its rounded decimal by the wrong scale")
        return keys

    def _mark(self, kept: Stream, other: Node, on: tuple[Expr, ...], builds: bool) -> Stream:
        """SQL cannot ask for a mark join, so it becomes an outer join to the distinct matches."""
        pairs = [nodes.equated(condition, kept.node, other) for condition in on]
        if not all(
            is_exact(Column(name), Join("inner", kept.node, other, on))
            for name in ex.columns_of(on)
        ):
            raise Unsupported("it has an IN or EXISTS on floats inside an expression")
        if on and all(pairs):
            equals, keys = "=", [pair for pair in pairs if pair]
        else:
            names = sorted(name for name in ex.columns_of(on) if name in kept.node.columns)
            if not names:
                count = self._name("matches")
                found = Aggregate(Sort(filtered(other, on), (), 1), (), ((count, ex.COUNT_ROWS),))
                exists = Op(">", (ex.Subquery(found, Column(count)), ex.number(0)))
                return Stream(kept.node, (*kept.values, exists), (*kept.names, "mark"))
            if not properties(kept.node).repeatable:
                raise Unsupported("it has an EXISTS inside an expression, on rows that can vary")
            equals, keys = ex.NULL_SAFE_EQUALS, [(Column(name), Column(name)) for name in names]
            other = Join("left_semi", Aggregate(kept.node, tuple(names)), other, on)
        named = {self._name("matched_key"): theirs for _, theirs in keys}
        mark = self._name("mark")
        matches = Aggregate(projected(other, named), tuple(named))
        on = tuple(Op(equals, (ours, Column(n))) for (ours, _), n in zip(keys, named, strict=True))
        join = Join("left", kept.node, projected(matches, {mark: ex.TRUE}), on)
        values = (*kept.values, Op("IS NOT NULL", (Column(mark),)))
        return Stream(join if builds else join.swapped(), values, (*kept.names, "mark"))


def _changes_null(value: Expr) -> bool:
    return _changes_null(value.value) if isinstance(value, Cast) else not isinstance(value, Column)


def _measure_name(measure: Measure) -> str:
    columns = ex.columns_of(measure.args)
    name = f"{measure.name}_{min(columns)}" if len(columns) == 1 else measure.name
    return name if PLAIN_NAME.fullmatch(name) and len(name) < 30 else measure.name
