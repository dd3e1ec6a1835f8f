"""Small helpers on a DataFusion context that leave the user's context as it was."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from types import MappingProxyType

import pyarrow as pa
from datafusion import DataFrame, LogicalPlan, SessionConfig, SessionContext, SQLOptions

from planopt.engine.files import TablePath, encoder, table_sql
from planopt.errors import InputError, PlanoptError, Unsupported

PARTITIONS = "datafusion.execution.target_partitions"
TIME_ZONE = "datafusion.execution.time_zone"
MEMORY_LIMIT = "datafusion.runtime.memory_limit"
READ_ONLY = SQLOptions().with_allow_ddl(False).with_allow_dml(False).with_allow_statements(False)
_options_read: ContextVar[dict[SessionContext, Mapping[str, str]]] = ContextVar("options")


@dataclass(frozen=True)
class FunctionKind:
    """`word` is the kind in the names of a context's methods."""

    word: str

    def names(self, ctx: SessionContext) -> list[str]:
        return list(getattr(ctx, f"{self.word}s")())

    def copy(self, name: str, source: SessionContext, target: SessionContext) -> None:
        getattr(target, f"register_{self.word}")(getattr(source, self.word)(name))


SCALAR = FunctionKind("udf")
FUNCTION_KINDS = (SCALAR, FunctionKind("udaf"), FunctionKind("udwf"))


def fork(ctx: SessionContext, options: Mapping[str, object]) -> SessionContext:
    """Shares the object stores, caches and memory pool of `ctx`, but has its own settings.

    A fork reads file paths in SQL, and its DDL reaches `ctx`. Give it only logical plans.
    """
    if not _forks_have_own_settings():
        raise Unsupported("this version of DataFusion cannot copy a session: planopt needs to")
    forked = ctx.enable_url_table()
    for name, value in options.items():
        forked.sql(set_statement(name, value))
    return forked


@cache
def _forks_have_own_settings() -> bool:
    """DataFusion does not promise that, so try it on a context that is nobody's."""
    ctx = SessionContext()
    before = _options_now(ctx)
    ctx.enable_url_table().sql(set_statement(PARTITIONS, int(before[PARTITIONS]) + 1))
    return _options_now(ctx) == before


def private_context(ctx: SessionContext, options: Mapping[str, object]) -> SessionContext:
    """The settings of `ctx` and `options`, with no tables and only DataFusion's own functions."""
    config = ctx.copied_config().with_create_default_catalog_and_schema(True)
    for name, value in options.items():
        config = config.set(name, str(value).lower())
    return SessionContext(config.with_information_schema(False))


def set_statement(name: str, value: object) -> str:
    return f"SET {name} = '{str(value).lower()}'"


def session_options(ctx: SessionContext) -> Mapping[str, str]:
    """Those that have a value, with the limits of its runtime."""
    read = _options_read.get({})
    if ctx not in read:
        read[ctx] = _options_now(ctx)
    return read[ctx]


def _options_now(ctx: SessionContext) -> Mapping[str, str]:
    [settings] = ctx.create_dataframe_from_logical_plan(_settings_query()).collect()
    return _options_in(settings.serialize().to_pybytes())


@contextmanager
def options_read_once() -> Iterator[None]:
    """For work that changes none. Reading them costs a third of a millisecond."""
    token = _options_read.set({})
    try:
        yield
    finally:
        _options_read.reset(token)


@cache
def _settings_query() -> LogicalPlan:
    """It reads the settings of whichever context runs it."""
    listing = SessionContext(SessionConfig().with_information_schema(True))
    return listing.sql("SELECT name, value FROM information_schema.df_settings").logical_plan()


@lru_cache(maxsize=32)
def _options_in(batch: bytes) -> Mapping[str, str]:
    schema = pa.schema([("name", pa.string()), ("value", pa.string())])
    rows = pa.ipc.read_record_batch(pa.py_buffer(batch), schema).to_pylist()
    return MappingProxyType({row["name"]: row["value"] for row in rows if row["value"]})


def own_functions(ctx: SessionContext) -> list[tuple[FunctionKind, str]]:
    """Not those that replace one of DataFusion's: a rewrite may bring in a call to that name."""
    return [(k, n) for k in FUNCTION_KINDS for n in k.names(ctx) if n not in builtin_functions()]


@cache
def builtin_functions() -> frozenset[str]:
    plain = SessionContext()
    return frozenset(name for kind in FUNCTION_KINDS for name in kind.names(plain))


def is_text(type_: pa.DataType) -> bool:
    return type_ in (pa.string(), pa.large_string(), pa.string_view())


def result_schema(ctx: SessionContext, frame: DataFrame) -> pa.Schema:
    """Until it is optimized, a frame's schema can have other types than its rows would."""
    return ctx.create_dataframe_from_logical_plan(frame.optimized_logical_plan()).schema()


def encode(frame: DataFrame) -> bytes:
    return frame.execution_plan().to_bytes(encoder())


def forget_listings(ctx: SessionContext) -> None:
    """A context keeps a folder's list of files for ever. Only for planopt's own contexts."""
    ctx.sql("SET datafusion.runtime.list_files_cache_limit = '0K'")
    ctx.sql("RESET datafusion.runtime.list_files_cache_limit")


def create_schemas(ctx: SessionContext, table: TablePath) -> None:
    if len(table) == 3:
        ctx.sql(f"CREATE DATABASE IF NOT EXISTS {table_sql(table[:1])}")
    if len(table) > 1:
        ctx.sql(f"CREATE SCHEMA IF NOT EXISTS {table_sql(table[:-1])}")


def read_only_frame(ctx: SessionContext, sql: str) -> DataFrame:
    with engine_errors(InputError):
        try:
            frame = ctx.sql(sql, READ_ONLY)
        except Exception as error:
            if refused := re.search(r"(?:DDL|DML|Statement) not supported: .*", str(error)):
                raise InputError(f"only read-only queries are run ({refused[0]})") from None
            raise
    if frame.logical_plan().display().startswith(("Explain", "Analyze", "DescribeTable")):
        raise InputError("only read-only queries are run: leave out EXPLAIN or DESCRIBE")
    return frame


@contextmanager
def engine_errors(kind: type[PlanoptError]) -> Iterator[None]:
    """DataFusion raises plain exceptions, and its panics are not even that."""
    try:
        yield
    except (PlanoptError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        text = str(error).removeprefix("DataFusion error: ").split("\nValid fields")[0]
        raise kind(" ".join(text.split())[:500]) from error
