"""Small random tables. Each column's name is its kind, and `j` is a second integer key."""

import datetime as dt
import random
from dataclasses import dataclass
from decimal import Decimal
from math import inf, nan
from pathlib import Path

import deltalake
import lance
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from datafusion import SessionConfig, SessionContext, udf

TABLES = ("a", "b", "c")


@dataclass(frozen=True)
class Kind:
    type: pa.DataType
    sql: str
    plain: list
    hostile: list


def _decimals(*texts):
    return [Decimal(text) for text in texts]


_HOUR, _SPRING = 3_600 * 10**9, int(dt.datetime(2024, 3, 31, tzinfo=dt.UTC).timestamp()) * 10**9
_POINT = pa.struct([("i", pa.int64()), ("f", pa.float64())])
USUAL = {
    "k": Kind(pa.int32(), "INT", [0, 1, 1, 2, 3], [-(2**31), 2**31 - 1]),
    "j": Kind(pa.int32(), "INT", [1, 1, 2, 2, 5], [0, -1]),
    "s": Kind(pa.string(), "VARCHAR", ["x", "y", "y", ""], ["1", "2", "2", "2024-02-29"]),
    "n": Kind(pa.int64(), "BIGINT", [0, 1, 2, -7, 2**40], [2**63 - 1, -(2**63)]),
    "d": Kind(
        pa.decimal128(7, 2),
        "DECIMAL(7, 2)",
        _decimals("0.00", "0.01", "1.50", "-3.33", "99999.99"),
        _decimals("1.45", "-0.05", "-99999.95"),
    ),
    "f": Kind(
        pa.float64(), "DOUBLE", [0.5, 1.25, 3.0, 1024.0], [nan, nan, inf, -inf, 0.0, -0.0, -0.0]
    ),
}
KINDS = USUAL | {
    "w": Kind(
        pa.decimal128(38, 2),
        "DECIMAL(38, 2)",
        _decimals("1.00", "2.25"),
        _decimals("9e35", "-9e35"),
    ),
    "t": Kind(pa.date32(), "DATE", [19_753, 19_782, 19_782], [2_932_896, 2_932_900, -719_162]),
    "z": Kind(
        pa.timestamp("ns", "Europe/Berlin"),
        "TIMESTAMP WITH TIME ZONE",
        [_SPRING - 2 * _HOUR, _SPRING, _SPRING + _HOUR, _SPRING + 22 * _HOUR],
        [2**63 - 1, -1],
    ),
    "b": Kind(pa.binary(), "BYTEA", [b"x", b"y"], [b"\xff"]),
    "x": Kind(
        _POINT,
        "STRUCT<i BIGINT, f DOUBLE>",
        [{"i": 1, "f": 0.5}, {"i": 2}],
        [{"f": nan}, {"f": -0.0}],
    ),
    "l": Kind(pa.list_(pa.int64()), "BIGINT[]", [[1], [2, 1], []], [[None]]),
}
# What a later file may store a column as. None leaves it out.
_DRIFTS = {
    "k": [pa.int64(), pa.float64(), pa.string()],
    "j": [pa.int8(), None],
    "s": [pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string()), "list", None],
    "n": [pa.string(), None],
    "d": [pa.decimal128(9, 3)],
    "f": [pa.float32(), None],
    "z": [pa.timestamp("ns", "UTC")],
}
_VIEW = "SELECT * REPLACE (n - (j - k) AS n) FROM b_files WHERE NOT (j = 5 AND k = 3)"


def _write_sorted(rows, folder):
    folder.mkdir()
    pq.write_table(rows.sort_by("k"), folder / "0.parquet")


def _write_partitioned(rows, folder):
    folder.mkdir()
    pq.write_to_dataset(rows.filter(pc.is_valid(rows["j"])), folder, partition_cols=["j"])


def _write_delta(rows, folder):
    """Delta has only microseconds in UTC, and no year past 9999."""
    z = rows["z"].cast(pa.timestamp("us", "UTC"), safe=False)
    t = pc.min_element_wise(rows["t"], pa.scalar(2_932_896, pa.date32()), skip_nulls=False)
    rows = rows.set_column(rows.column_names.index("z"), "z", z)
    deltalake.write_deltalake(folder, rows.set_column(rows.column_names.index("t"), "t", t))


_WRITERS = {
    "sorted": _write_sorted,
    "partitioned": _write_partitioned,
    "delta": _write_delta,
    "lance": lambda rows, folder: lance.write_dataset(rows, folder),
}
TABLE_KINDS = ("files", "memory", "keyed memory", "dataset", *_WRITERS)


def write_database(folder, seed):
    """One plain file for each table."""
    rng = random.Random(seed)
    folder.mkdir(exist_ok=True)
    for table in TABLES:
        rows = rng.choice((0, 1, 4, 6, 9, 9, 12, 12, 12))
        columns = {
            name: pa.array(rng.choices([*kind.plain, None], k=rows), kind.type)
            for name, kind in USUAL.items()
        }
        pq.write_table(pa.table(columns), folder / f"{table}.parquet", row_group_size=3)


class Database:
    """`seed` decides the catalog: whether `a` declares a key, `b` is a view, and the time zone.

    The `calm` tables are those of the day of tuning. The others hold the hostile values.
    `kind` is one of `TABLE_KINDS`, for `c`. The view `b` then reads `c` too.
    """

    def __init__(self, folder: Path, seed, kind="files"):
        self.kind = kind
        rng = random.Random(seed)
        self.folder = folder
        self.keyed, self._viewed = rng.random() < 0.25, rng.random() < 0.3
        self._zone = rng.choice(["+00:00", "Europe/Berlin", "-03:30"])
        for table in TABLES:
            self._write(rng, folder / "calm" / table, [6], 0)
            sizes = rng.choice(([0], [1], [6], [9], [12], [5, 5], [8, 4], [4, 0, 6], [4, 4, 4]))
            self._write(rng, folder / "hostile" / table, sizes, rng.choice((0.15, 0.4)))

    def context(self, data="hostile", keys=True, datasets=True, **options):
        options = {"execution.time_zone": self._zone, "execution.target_partitions": "2", **options}
        ctx = SessionContext(SessionConfig({f"datafusion.{n}": v for n, v in options.items()}))
        columns = ", ".join(f"{name} {kind.sql}" for name, kind in KINDS.items())
        for table in TABLES:
            name = "b_files" if self._viewed and table == "b" else table
            key = ", PRIMARY KEY (k)" if self.keyed and keys and table == "a" else ""
            location = f"STORED AS PARQUET LOCATION '{self.folder / data / table}/'"
            ctx.sql(f"CREATE EXTERNAL TABLE {name} ({columns}{key}) {location}")
        for name, volatility in (("own", "immutable"), ("fickle", "volatile")):
            ctx.register_udf(udf(pc.negate, [pa.int64()], pa.int64(), volatility, name))
        if self.kind != "files":
            kind = "memory" if self.kind == "dataset" and not datasets else self.kind
            self._replace_c(ctx, self.folder / data / "other", keys, kind)
        if self._viewed:
            also = " AND j IN (SELECT j FROM c)" * (self.kind == "dataset")
            also += " UNION ALL SELECT * FROM c WHERE k = 2" * (self.kind == "memory")
            ctx.sql(f"CREATE VIEW b AS {_VIEW}{also}")
        return ctx

    def _replace_c(self, ctx, folder, keys, kind):
        ctx.deregister_table("c")
        rows = pq.read_table(folder.parent / "c" / "0.parquet")
        if not folder.exists():
            _WRITERS.get(self.kind, lambda rows, folder: None)(rows, folder)
        columns = ", ".join(f"{name} {each.sql}" for name, each in KINDS.items())
        external = f"CREATE EXTERNAL TABLE c ({columns}) STORED AS PARQUET LOCATION '{folder}/'"
        match kind:
            case "memory":
                _register(ctx, "c", rows)
            case "keyed memory":
                ctx.sql(f"CREATE TABLE c ({columns}{', PRIMARY KEY (k)' * keys})")
                keyed = rows.set_column(0, "k", pa.array(range(len(rows)), pa.int32()))
                _register(ctx, "c_rows", keyed)
                ctx.sql("INSERT INTO c SELECT * FROM c_rows").collect()
            case "dataset":
                ctx.register_dataset("c", ds.dataset(folder.parent / "c" / "0.parquet"))
            case "delta":
                ctx.register_table("c", deltalake.DeltaTable(folder))
            case "lance":
                ctx.register_table("c", lance.FFILanceTableProvider(lance.dataset(folder)))
            case "sorted":
                ctx.sql(f"{external} WITH ORDER (k ASC NULLS LAST)")
            case "partitioned":
                ctx.sql(f"{external} PARTITIONED BY (j)")

    def _write(self, rng, folder, sizes, hostility):
        folder.mkdir(parents=True)
        pools = {
            name: kind.plain
            + kind.hostile * (rng.random() < hostility * (3 if name in "fs" else 1))
            for name, kind in KINDS.items()
        }
        if rng.random() < 0.3:
            pools["s"] = ["1", "2", "2"]
        keys = iter(rng.sample(range(sum(sizes)), sum(sizes)))
        for number, rows in enumerate(sizes):
            values = {name: rng.choices([*pool, None], k=rows) for name, pool in pools.items()}
            if self.keyed and folder.name == "a":
                values["k"] = [next(keys) for _ in range(rows)]
            columns = {name: pa.array(values[name], kind.type) for name, kind in KINDS.items()}
            for name in _DRIFTS if number else ():
                if rng.random() < 0.2:
                    columns[name] = _drifted(columns[name], rng.choice(_DRIFTS[name]))
            table = pa.table({name: each for name, each in columns.items() if each is not None})
            pq.write_table(table, folder / f"{number}.parquet", row_group_size=rng.choice((3, 99)))


def _register(ctx, name, rows):
    ctx.register_record_batches(
        name, [rows.to_batches() or [pa.RecordBatch.from_pylist([], rows.schema)]]
    )


def _drifted(column, type_):
    if type_ == "list":
        return pa.array([[value] for value in column.to_pylist()], pa.list_(column.type))
    return None if type_ is None else column.cast(type_, safe=False)
