"""SQL and data as people keep them: read rightly, or refused with the cause."""

import datetime as dt
import gzip
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from datafusion import SessionContext
from datafusion.object_store import AmazonS3
from pyarrow import feather

import planopt
from planopt.engine.lift_query import lift_query
from planopt.engine.lower import lower
from planopt.engine.program import collect
from planopt.engine.source import Source
from planopt.engine.sql_text import statement_words
from planopt.errors import InputError
from planopt.tuning.queries import read_queries
from tests.conftest import free_port, has_plan, program, rows_of, wait_for
from tests.shop import SLOW

CLEAN = "SELECT \"é; x\", 'it''s; -- so'\nFROM t"
ROWS = [{"a": 1, "b": "x, y"}, {"a": 2, "b": "é"}]
TABLE = pa.Table.from_pylist(ROWS)
CSV = 'a,b\n1,"x, y"\n2,é\n'


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n") + ";\r\n",
        f"-- it's; a \"note\n/* another; one's */ {CLEAN} -- the end; isn't it",
        f";;{CLEAN};\n-- nothing more;\n",
        f"/* a /* nested; */ note's */ {CLEAN}",
        CLEAN.replace("SELECT ", "SELECT\u00a0"),
    ],
)
def test_sql_as_people_save_it(text):
    Path("queries/déjà vu").mkdir(parents=True)
    Path("queries/déjà vu/my query.SQL").write_bytes(text.encode())
    Path("queries/._my query.sql").write_bytes(b"\0\5")
    [query] = read_queries([Path("queries")])
    assert query.name == "déjà vu/my query" and statement_words(query.sql) == statement_words(CLEAN)
    ctx = SessionContext()
    ctx.from_pydict({"é; x": [1]}, "t")
    assert ctx.sql(query.sql).to_pylist() == ctx.sql(CLEAN).to_pylist()


DOUBLING = "".join(f", c{n + 1} AS (FROM c{n} UNION ALL FROM c{n})" for n in range(40))


@pytest.mark.parametrize(
    ("sql", "limit"),
    [
        ("SELECT 1 -- " + "x" * 1_000_000, "1,000,000 bytes"),
        ("SELECT " + "(" * 200_000, "100 brackets"),
        ("SELECT a" + " + a" * 200_000, "1,000 operators"),
        ("SELECT a" + "::INT" * 100_000, "1,000 operators"),
        (" UNION ALL ".join(["SELECT 1"] * 20_000), "1,000 joins and branches"),
        ("SELECT 1 FROM t" + " JOIN t ON true" * 20_000, "1,000 joins and branches"),
        (f"WITH c0 AS (FROM t){DOUBLING} FROM c40", "1,000 joins and branches"),
    ],
    ids=range(7),
)
def test_sql_past_a_limit(sql, limit):
    Path("huge.sql").write_text(sql)
    assert f"limit of {limit}" in read_queries([Path("huge.sql")])[0].error


def test_sql_within_the_limits():
    arms = " ".join(f"WHEN a > {n} AND b < -{n} THEN a + 1" for n in range(2_000))
    long = f"SELECT CASE {arms} END FROM t WHERE a IN ({', '.join(['-1'] * 5_000)})"
    Path("long.sql").write_text(";".join([long, *[" UNION ALL ".join(["SELECT 1"] * 900)] * 3]))
    assert [query.error for query in read_queries([Path("long.sql")])] == [None] * 4


def test_several_queries_in_a_file():
    Path("two.sql").write_text(f"{CLEAN};\n{CLEAN}")
    assert [(q.name, q.sql) for q in read_queries([Path("two.sql")])] == [
        ("two:1", CLEAN),
        ("two:2", CLEAN),
    ]


def write(files):
    for name, content in files.items():
        file = Path("my data [1]") / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):
            (feather.write_feather if name.endswith("arrow") else pq.write_table)(content, file)
        elif callable(content):
            content(str(file))
        else:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Source(Path("my data [1]")).open()


def lowered_rows(ctx, sql):
    """The rows of the query's lifted plan, which must be stock DataFusion's."""
    table = collect(ctx, lower(lift_query(ctx, sql)))
    assert rows_of(table) == rows_of(ctx.sql(sql))
    return table.to_pylist()


READ = {
    "pyarrow": {"t.parquet": TABLE},
    "DuckDB": {"t.parquet": lambda path: duckdb.from_arrow(TABLE).to_parquet(path)},
    "Polars": {"t.parquet": lambda path: pl.from_arrow(TABLE).write_parquet(path)},
    "capitals": {"T.PARQUET": TABLE},
    "arrow": {"t.arrow": TABLE},
    "markers": {
        "t/0.snappy.parquet": TABLE,
        "t/_SUCCESS": "",
        "t/.0.parquet.crc": "x",
        ".DS_Store": "x",
    },
    "temporary folder": {"t/0.parquet": TABLE, "t/_temporary/0/1.parquet": TABLE},
    "an empty file too": {"t/0.parquet": TABLE.slice(0, 0), "t/1.parquet": TABLE},
    "other column order": {
        "t/0.parquet": TABLE.slice(0, 1),
        "t/1.parquet": TABLE.slice(1).select([1, 0]),
    },
    "hive": {
        "t/b=x%2C%20y/0.parquet": TABLE.slice(0, 1).drop("b"),
        "t/b=%C3%A9/0.parquet": TABLE.slice(1).drop("b"),
    },
    "json lines": {"t.jsonl": '{"a": 1, "b": "x, y"}\r\n{"b": "é", "a": 2}'},
    "csv": {"t.csv": CSV},
    "csv from a spreadsheet": {"t.csv": "\ufeff" + CSV.replace("\n", "\r\n")},
    "semicolons": {"t.csv": "a;b\n1;x, y\n2;é\n"},
    "empty lines": {"t.csv": "\n" + CSV.replace("\n", "\n\n")},
    "tabs": {"t.tsv": "a\tb\n1\tx, y\n2\té"},
    "commas in a quoted name": {"t.csv": 'a;b;"c, d, e, f"\n1;x, y;0\n2;é;0\n'},
    "gzip": {"t.csv.gz": gzip.compress(CSV.encode())},
}


@pytest.mark.parametrize("files", READ.values(), ids=READ)
def test_a_table_is_read_rightly(files):
    assert lowered_rows(write(files).ctx, "SELECT a, b FROM t WHERE b <> 'z' ORDER BY a") == ROWS


def test_a_long_value_in_a_csv_file(tmp_path):
    (tmp_path / "t.csv").write_text(f"id,body\n1,{'x' * 200_000}\n2,y\n")
    rows = Source(tmp_path).open().frame("SELECT max(length(body)) AS most FROM t").to_pylist()
    assert rows == [{"most": 200_000}]


REFUSED = {
    "csv columns differ": ({"t/0.csv": "a,b\n1,2\n", "t/1.csv": "b,a\n1,2\n"}, "other columns"),
    "types differ": (
        {"t/0.parquet": TABLE, "t/1.parquet": TABLE.rename_columns(["b", "a"])},
        "merge",
    ),
    "formats differ": ({"t/0.parquet": TABLE, "t/1.csv": CSV}, "differ in extension"),
    "hidden data file": ({"t/0.parquet": TABLE, "t/.1.parquet": TABLE}, "hidden file"),
    "plain subfolders": ({"t/2020/0.parquet": TABLE}, "column=value"),
    "null partition": ({"t/c=__HIVE_DEFAULT_PARTITION__/0.parquet": TABLE}, "NULL"),
    "delta": ({"t/0.parquet": TABLE, "t/_delta_log/0.json": "{}"}, "(?i)delta|log"),
    "decimal commas": (
        {"t.csv": "id;amount\n1;12,50\n2;1300,25\n3;99,99\n"},
        "amount have decimal",
    ),
    "quoted decimal commas": ({"t.csv": 'id,amount\n1,"12,50"\n2,7\n'}, "decimal commas"),
    "one column of decimal commas": (
        {"t.csv": "amount\n12,50\n1300,25\n99,99\n"},
        "decimal commas",
    ),
    "thousands": ({"t.csv": 'id,amount\n1,"1,300.25"\n2,99.99\n'}, "thousands"),
    "decimal commas later": ({"t/0.csv": "a;b\n1;2\n", "t/1.csv": "a;b\n1;2,5\n"}, "1.csv"),
    "title": ({"t.csv": "Sales in May\n" + CSV}, "title"),
    "title and gap": ({"t.csv": "Sales in May\n\na;b;c\n1;2;3\n4;5;6\n"}, "title"),
    "padded title": ({"t.csv": "Sales in May,\n" + CSV}, "title"),
    "title of one column": ({"t.csv": "Sales\namount\n12\n1300\n99\n"}, "title"),
    "title with a comma": ({"t.csv": "Sales, May\nid,amount\n1,12\n2,1300\n3,99\n"}, "title"),
    "sep line": ({"t.csv": "sep=;\r\na;b\r\n1;2\r\n"}, "sep=;"),
    "line of spaces": ({"t.csv": "a\n12\n   \n1300\n"}, "spaces"),
    "last line of spaces": ({"t.csv": CSV + " \t "}, "spaces"),
    "two files, one name": ({"t.csv": CSV, "t.parquet": TABLE}, "have its name"),
    "no files": ({"t/_SUCCESS": ""}, "holds no"),
    "truncated": ({"t.parquet": b"PAR1 cut short"}, "(?i)parquet"),
    "empty csv": ({"t.csv": ""}, "no header"),
    "utf-16 csv": ({"t.csv": CSV.encode("utf-16")}, "UTF-8"),
    "latin-1 csv": ({"t.csv": CSV.encode("latin-1")}, "UTF-8"),
    "json array": ({"t.json": '[{"a": 1}]'}, "(?i)json"),
}


@pytest.mark.parametrize(("files", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_table_is_refused_with_the_cause(files, cause):
    tables = write(files | {"other.parquet": TABLE})
    assert tables.frame("SELECT * FROM other").count() == 2
    with pytest.raises(InputError, match="cannot read the table t: ") as error:
        tables.frame("SELECT * FROM t")
    error.match(cause)


def test_line_breaks_in_a_large_csv():
    ctx = write({"t.csv": "a,b\n" + '1,"x\n2,y\n2,y\n2,y"\n' * 700_001}).ctx
    assert ctx.sql("SELECT sum(a) AS total FROM t").to_pydict() == {"total": [700_001]}


def test_a_csv_column_that_stops_being_whole_numbers():
    ctx = write({"t.csv": "a,b\n" + "1,1\n" * 5_000 + "0.5,NA\n"}).ctx
    sql = "SELECT sum(a) AS a, sum(TRY_CAST(b AS INT)) AS b FROM t"
    assert ctx.sql(sql).to_pylist() == [{"a": 5_000.5, "b": 5_000}]


def test_missing_columns_empty_tables_and_many_files():
    files = {f"many/day={n % 9}/{n}.parquet": TABLE for n in range(1_500)}
    files |= {
        "t/0.parquet": TABLE,
        "t/1.parquet": TABLE.drop("b"),
        "none.parquet": TABLE.slice(0, 0),
    }
    ctx = write(files).ctx
    sql = "SELECT count(*) AS n, count(t.b) AS b FROM t JOIN many USING (a) WHERE day = '3'"
    assert lowered_rows(ctx, sql) == [{"n": 668, "b": 334}]
    assert len(lowered_rows(ctx, "SELECT t.a FROM t LEFT JOIN none USING (a)")) == 4


def test_odd_names_in_schemas_and_catalogs():
    odd = pa.table(
        {"Order": [1, 2], "order": [2, 2], 'say "x"': ["p", "q"], "a.b c": [0.5, 1.5], "ü": [1, 1]}
    )
    write({"Select Me.parquet": odd})
    file = Path("my data [1]/Select Me.parquet").absolute().as_uri()
    Path("setup.sql").write_text(
        f"""CREATE DATABASE "Lake"; CREATE SCHEMA "Lake"."from"; CREATE SCHEMA raw;
        CREATE EXTERNAL TABLE "Lake"."from"."T" STORED AS PARQUET LOCATION '{file}';"""
    )
    ctx = Source(setup=Path("setup.sql")).open().ctx
    sql = '''SELECT x."say ""x""", sum(y."a.b c") AS "Group By", max(y."ü")
        FROM "Lake"."from"."T" x JOIN "Lake"."from"."T" y ON x."Order" = y."order" GROUP BY 1'''
    assert len(lowered_rows(ctx, sql)) == 1
    assert ctx.catalog("Lake").schema("from").table_names() == {"T"}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT kind, count(*), max(at) FROM t WHERE kind IN ('u', 'v', 'w', 'z') GROUP BY kind",
        "SELECT date_trunc('day', at), sum(cost) FROM t WHERE at > '2020-01-02' GROUP BY 1",
        "SELECT x.point['x'], y.tags FROM t x JOIN t y USING (kind) WHERE array_has(y.tags, 1)",
        "SELECT point, tags[1], at - INTERVAL '1 day' FROM t WHERE point['x'] > 1",
    ],
)
def test_nested_dictionary_and_zoned_types(sql):
    moments = [dt.datetime(2020, 1, day, 23, tzinfo=dt.UTC) for day in (1, 2)]
    table = {
        "kind": pa.array(["u", "v"]).dictionary_encode(),
        "at": pa.array(moments, pa.timestamp("us", "Europe/Paris")),
        "point": [{"x": 1}, {"x": 2}],
        "tags": [[1, 2], []],
        "cost": [Decimal("1.5"), None],
    }
    assert lowered_rows(write({"t.parquet": pa.table(table)}).ctx, sql)


@pytest.fixture(scope="module")
def s3(shop, tmp_path_factory):
    """Builds a context on the shop's tables in a real S3-compatible server."""
    names = ("master", "volume", "filer", "s3")
    ports = {f"{name}.port{kind}": free_port() for name in names for kind in ("", ".grpc")}
    command = [program("weed"), "server", "-s3", f"-dir={tmp_path_factory.mktemp('s3')}"]
    command += [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]
    command += [f"-{name}={port}" for name, port in ports.items()]
    keys, endpoint = ("test", "test-secret"), f"http://127.0.0.1:{ports['s3.port']}"
    secrets = {"AWS_ACCESS_KEY_ID": keys[0], "AWS_SECRET_ACCESS_KEY": keys[1]}

    def upload():
        remote = pyarrow.fs.S3FileSystem(
            access_key=keys[0],
            secret_key=keys[1],
            region="us-east-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        try:
            remote.create_dir("shop/sales")
            pyarrow.fs.copy_files(str(shop), "shop", destination_filesystem=remote)
        except OSError:
            return False
        return True

    def context():
        ctx = SessionContext()
        store = AmazonS3("shop", "us-east-1", *keys, endpoint=endpoint, allow_http=True)
        ctx.register_object_store("s3://", store)
        for path in ("sales/", "shops.parquet", "visits.parquet"):
            ctx.register_parquet(Path(path).stem, f"s3://shop/{path}")
        return ctx

    with subprocess.Popen(command, env=secrets, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(upload)
            yield context
        finally:
            server.kill()


@pytest.mark.parametrize("live", [False, True], ids=["function", "live context"])
def test_tables_in_an_object_store(s3, live, caplog):
    ctx = s3()
    assert planopt.tune(SLOW, context=ctx if live else s3, budget=3).status == "tuned"
    frame = planopt.attach(ctx).sql(SLOW)
    assert has_plan(frame) and frame.to_pylist() == ctx.sql(SLOW).to_pylist()
    assert "stock plan" not in caplog.text
