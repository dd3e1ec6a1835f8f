"""A DataFrame whose rows come from a stored plan, wherever the stock one can still take over."""

from __future__ import annotations

import inspect
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
from datafusion import DataFrame, RecordBatchStream

from planopt.engine.derivation import Derivation, Root, Step, transformed
from planopt.engine.meaning import Asked
from planopt.engine.program import as_table, register_batches
from planopt.engine.query_text import QueryText
from planopt.engine.session import PARTITIONS, fork, private_context
from planopt.runtime.applied import Applied, Finish, Reader, guarded
from planopt.runtime.comparison import TooLarge
from planopt.runtime.dispatch import Dispatcher
from planopt.runtime.match import Miss
from planopt.runtime.matching import NO_PLAN
from planopt.runtime.streams import HeldStream
from planopt.runtime.writes import new_local_path, write_whole

T = TypeVar("T")
# Of a plan that adds no errors. Most results fit, and so are safe from anything else as well.
_HELD_BYTES = 16 << 20
# They give a frame whose rows follow from their arguments alone.
_TRANSFORMATIONS = (
    *("select", "select_exprs", "__getitem__", "drop", "filter", "alias", "cast", "window"),
    *("with_column", "with_columns", "with_column_renamed", "fill_null", "fill_nan"),
    *("aggregate", "distinct", "distinct_on", "sort", "sort_by", "limit", "head"),
    *("join", "join_on", "union", "union_by_name", "intersect", "except_all", "unnest_columns"),
)
# It arises while a write is planned, so nothing has been written.
_UNKNOWN_COLUMN = re.compile(
    r"(?:DataFusion error: )?(?:Schema error: No field|SchemaError\(FieldNot)"
)


def _terminal(name: str, whole: bool = True) -> Any:
    def method(self: TunedFrame, *args: Any, **kwargs: Any) -> Any:
        def use(frame: DataFrame) -> Any:
            return getattr(frame, name)(*args, **kwargs)

        return self._read(Reader(use, use, whole=whole))

    return method


def _writer(name: str) -> Any:
    signature = inspect.signature(getattr(DataFrame, name))

    def method(self: TunedFrame, *args: Any, **kwargs: Any) -> None:
        arguments = dict(list(signature.bind(self, *args, **kwargs).arguments.items())[1:])

        def write(frame: DataFrame, path: object = arguments["path"]) -> None:
            getattr(frame, name)(**arguments | {"path": path})

        # Options can name columns by their table, which the stored plan's frame does not.
        self._write(write, str(arguments["path"]), arguments.get("write_options") is None)

    return method


def _transformation(name: str) -> Any:
    def method(self: TunedFrame, *args: Any, **kwargs: Any) -> DataFrame:
        frame = transformed(self._stock, name, args, kwargs)
        if self._step is None:
            return frame
        named = {key: _recorded(value) for key, value in kwargs.items()}
        step = Step(self._step, name, tuple(map(_recorded, args)), named)
        return TunedFrame(frame, self._dispatcher, step, instant=self._instant)

    return method


def _recorded(argument: Any) -> Any:
    return (isinstance(argument, TunedFrame) and argument._step) or argument


def _planned(frame: DataFrame) -> DataFrame:
    frame.execution_plan()
    return frame


class TunedFrame(DataFrame):
    """Methods that produce rows run the stored plan. Transformations build on the stock frame,
    and are recorded in `step`. A frame of SQL `text` finds its plan at once, any other when it
    runs. As in DataFusion, a frame has the `instant` of the one that it was built from."""

    def __init__(
        self,
        stock: DataFrame,
        dispatcher: Dispatcher,
        step: Root | Step | None,
        text: QueryText | None = None,
        found: Applied | Miss | None = None,
        instant: int | None = None,
    ) -> None:
        super().__init__(stock.df)
        self._stock = stock
        self._dispatcher = dispatcher
        self._step = step
        self._instant = instant or time.time_ns()
        if text:
            self._asked = text
            found = dispatcher.find(text, stock, self._instant)
        if found:
            self._found = found

    def why(self) -> str:
        """Which plan it would run, or why it has none."""
        asked, find = self._asked, self._dispatcher.find
        return self._dispatcher.why(
            find(asked, self._stock, self._instant, True) if asked else self._found
        )

    @cached_property
    def _asked(self) -> Asked | None:
        with guarded("a DataFrame is not matched"):
            return Derivation(self._step, self._stock) if self._step else None
        return None

    @cached_property
    def _found(self) -> Applied | Miss:
        asked = self._asked
        return self._dispatcher.find(asked, self._stock, self._instant) if asked else NO_PLAN

    @property
    def _plan(self) -> Applied | None:
        return self._found if isinstance(self._found, Applied) else None

    def collect(self) -> list[pa.RecordBatch]:
        return self._read(Reader(DataFrame.collect, self._like_stock, HeldStream.batches), True)

    def to_arrow_table(self) -> pa.Table:
        if not self._plan:
            return self._read(Reader(DataFrame.to_arrow_table, DataFrame.to_arrow_table))
        batches = self.collect()
        return as_table(batches) if batches else pa.Table.from_batches([], self._stock.schema())

    def to_pandas(self) -> Any:
        return self.to_arrow_table().to_pandas()

    def to_pylist(self) -> list[dict[str, Any]]:
        return list(self.to_arrow_table().to_pylist())

    def to_pydict(self) -> dict[str, list[Any]]:
        return dict(self.to_arrow_table().to_pydict())

    def execute_stream(self) -> RecordBatchStream:
        plan = self._plan
        usable = not (plan and plan.match.too_large and plan.may_fail_alone)
        reader = Reader(lambda frame: HeldStream(frame, 0), self._held_back, lambda held: held)
        stream, finish = self._begin(reader, usable)
        stream.finish = finish
        return stream

    def execute_stream_partitioned(self) -> list[RecordBatchStream]:
        """A stored plan gives one stream, which can be held back as a whole."""
        if self._plan:
            return [self.execute_stream()]
        streams = DataFrame.execute_stream_partitioned
        return self._read(Reader(streams, streams, whole=False))

    def write_table(self, table_name: str, write_options: Any = None) -> None:
        self._write_once(lambda frame: frame.write_table(table_name, write_options))

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        schema = self._stock.schema()
        columns = (batch.to_pyarrow().columns for batch in self.execute_stream())
        batches = (pa.RecordBatch.from_arrays(each, schema=schema) for each in columns)
        reader = pa.RecordBatchReader.from_batches(schema, batches)
        return reader.__arrow_c_stream__(requested_schema)

    def cache(self) -> DataFrame:
        def cached(frame: DataFrame) -> DataFrame:
            """With the application's options, and not the stored plan's."""
            assert self._plan
            rows = frame.cache().logical_plan()
            return self._plan.bound.ctx.create_dataframe_from_logical_plan(rows)

        return self._read(Reader(DataFrame.cache, cached))

    collect_partitioned = _terminal("collect_partitioned")
    to_polars = _terminal("to_polars")
    collect_column = _terminal("collect_column", whole=False)
    count = _terminal("count", whole=False)
    show = _terminal("show", whole=False)
    write_csv = _writer("write_csv")
    write_json = _writer("write_json")
    write_parquet = _writer("write_parquet")
    write_parquet_with_options = _writer("write_parquet_with_options")

    def _like_stock(self, frame: DataFrame) -> list[pa.RecordBatch]:
        if not (batches := frame.collect()):
            return batches
        pairs = zip(self._stock.schema(), batches[0].schema, strict=True)
        schema = pa.schema(field.with_type(ours.type) for field, ours in pairs)
        return [pa.RecordBatch.from_arrays(batch.columns, schema=schema) for batch in batches]

    def _held_back(self, frame: DataFrame) -> HeldStream:
        assert self._plan
        whole, room = self._plan.may_fail_alone, self._plan.room
        stream = HeldStream(frame, room if whole else min(room, _HELD_BYTES))
        if whole and not stream.whole:
            raise TooLarge
        return stream

    def _write(self, write: Callable[..., None], target: str, plain: bool) -> None:
        if self._plan and (path := new_local_path(target)):

            def whole(frame: DataFrame) -> None:
                write_whole(path, target, lambda name: write(frame, name))

            self._read(Reader(write, whole, blamed=plain))
        else:
            self._write_once(write)

    def _write_once(self, write: Callable[[DataFrame], None]) -> None:
        """Once writing has begun there is no falling back: it could leave rows twice."""
        plan = self._plan
        held = bool(plan and plan.may_fail_alone)
        usable = not (plan and held and plan.match.too_large)
        reader = Reader(lambda frame: frame, self._in_memory if held else _planned)
        frame, finish = self._begin(reader, usable)
        try:
            write(frame)
        except Exception as error:
            if frame is self._stock or not _UNKNOWN_COLUMN.match(str(error)):
                raise
            write(self._stock)
        finish(0)

    def _in_memory(self, frame: DataFrame) -> DataFrame:
        plan = self._plan
        assert plan
        rows, names = (
            plan.table_of(plan.held(frame), self._stock),
            private_context(plan.bound.ctx, {}),
        )
        register_batches(names, "held", rows.to_batches(), rows.schema, plan.partitions)
        ctx = fork(plan.bound.ctx, {PARTITIONS: plan.partitions})
        return ctx.create_dataframe_from_logical_plan(names.table("held").logical_plan())

    def _read(self, reader: Reader[T], renames: bool = False) -> T:
        result, finish = self._begin(reader, renames=renames)
        finish(0)
        return result

    def _begin(
        self, reader: Reader[T], usable: bool = True, renames: bool = False
    ) -> tuple[T, Finish]:
        plan, started = self._plan, time.perf_counter()
        if plan and usable and (renames or self._has_stock_names(plan)):
            result, report = plan.read(self._stock, reader)
        else:
            self._dispatcher.count(plan.unsafe if plan else self._found)  # type: ignore[arg-type]
            result, report = reader.stock(self._stock), lambda idle: None

        def finish(idle: float) -> None:
            seconds = time.perf_counter() - started - idle
            report(idle)
            if reader.whole and self._asked:
                self._dispatcher.record(self._asked, self._stock, seconds)

        return result, finish

    def _has_stock_names(self, plan: Applied) -> bool:
        """A lowered frame cannot repeat a column's name."""
        columns = plan.match.program.columns
        return list(dict.fromkeys(columns)) == list(self._stock.schema().names)


for _name in _TRANSFORMATIONS:
    setattr(TunedFrame, _name, _transformation(_name))
