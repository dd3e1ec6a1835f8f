"""Which files a scan reads. A physical plan knows its tables only by them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from datafusion import DataFrame, ExecutionPlan, LogicalPlan, SessionContext

from planopt.engine.wire import Message, chosen, parse
from planopt.plan.normal_form import digest
from planopt.plan.printer import quoted

TablePath = tuple[str, ...]
UNSEEN = "?"
_OWN_LEAVES = (
    "DataSourceExec: partitions=",
    "DataSourceExec: file_groups=",
    "EmptyExec",
    "PlaceholderRowExec",
)


@dataclass(frozen=True)
class FileScan:
    """`files` holds each file's location, size and modification time."""

    store: str
    files: frozenset[tuple[str, int, int]]
    columns: tuple[str, ...]
    declares_order: bool
    partition_columns: frozenset[str]

    @staticmethod
    def of(config: Message) -> FileScan:
        listed = (file for group in config.groups for file in parse("FileGroup", group).files)
        return FileScan(
            config.store,
            frozenset((config.store + file.path, file.size, file.modified) for file in listed),
            tuple(field.name for field in config.schema.fields),
            bool(config.orderings),
            frozenset(config.partition_columns),
        )

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(path for path, _, _ in self.files)


def table_sql(path: TablePath) -> str:
    return ".".join(map(quoted, path))


def all_tables(ctx: SessionContext, kinds: tuple[str, ...]) -> Iterator[TablePath]:
    for catalog in sorted(ctx.catalog_names()):
        for schema in sorted(ctx.catalog(catalog).schema_names() - {"information_schema"}):
            tables = ctx.catalog(catalog).schema(schema)
            default = (catalog, schema) == ("datafusion", "public")
            for name in sorted(tables.table_names()):
                if tables.table(name).kind in kinds:
                    yield (name,) if default else (catalog, schema, name)


@cache
def encoder() -> SessionContext:
    """It writes a Python function's name, and not its pickled code."""
    return SessionContext().with_python_udf_inlining(enabled=False)


def encoded(plan: LogicalPlan) -> bytes | None:
    try:
        return plan.to_bytes(encoder())
    except Exception:  # Only plans on files can be encoded.
        return None


def only_scan(frame: DataFrame) -> FileScan | None:
    """The file scan at the bottom of a one-table plan, if it has one."""
    if not encoded(frame.logical_plan()):
        return None
    plan = next(_leaves(frame.execution_plan()))
    if "file_groups=" not in plan.display():
        return None
    scan = chosen(parse("Plan", plan.to_bytes()))[1]
    return None if isinstance(scan, bytes) else FileScan.of(scan.files)


def is_foreign(table: DataFrame) -> bool:
    """Whether other code than DataFusion's own reads it, as with a pyarrow dataset or Delta."""
    if encoded(table.logical_plan()):
        return False
    leaves = _leaves(table.execution_plan())
    return not all(leaf.display().startswith(_OWN_LEAVES) for leaf in leaves)


def files_digest(
    ctx: SessionContext, tables: Iterable[TablePath], names: SessionContext | None = None
) -> str:
    """Changes when a file that the context would read does. `names` resolves the tables.

    It starts with `UNSEEN` if a table could change without that.
    """
    scans = list(_scans(ctx, tables, names or ctx))
    return UNSEEN * (None in scans) + digest([scan and sorted(scan.files) for scan in scans])


def data_bytes(ctx: SessionContext, tables: Iterable[TablePath]) -> int:
    """Of those that are still registered: a frame outlives that."""
    there = [path for path in tables if ctx.table_exist(table_sql(path))]
    return sum(size for scan in _scans(ctx, there, ctx) if scan for _, size, _ in scan.files)


def _leaves(plan: ExecutionPlan) -> Iterator[ExecutionPlan]:
    for child in (children := plan.children()):
        yield from _leaves(child)
    if not children:
        yield plan


def _scans(
    ctx: SessionContext, tables: Iterable[TablePath], names: SessionContext
) -> Iterator[FileScan | None]:
    for path in sorted(tables):
        plan = names.table(table_sql(path)).logical_plan()
        yield only_scan(ctx.create_dataframe_from_logical_plan(plan))
