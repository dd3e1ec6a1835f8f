"""Wrong rewrites that today's data would not show, and right ones that ties must not sink."""

import pyarrow as pa
import pytest
from datafusion import SessionContext

from planopt.engine.lift_query import lift_query
from planopt.engine.proposed_sql import lift_rewrite
from planopt.engine.session import result_schema
from planopt.verify.other_literals import LiteralTests
from planopt.verify.sandbox import Sandbox
from planopt.verify.testing import compare_on_databases

ANY_TYPES = (
    *(pa.bool_(), pa.int8(), pa.uint64(), pa.float32(), pa.decimal128(3, 3), pa.decimal256(50, 2)),
    *(pa.string_view(), pa.large_string(), pa.binary(), pa.binary(3), pa.date32(), pa.date64()),
    *(pa.time32("s"), pa.time64("ns"), pa.timestamp("ms", "Europe/Oslo"), pa.duration("us")),
    *(
        pa.month_day_nano_interval(),
        pa.dictionary(pa.uint16(), pa.string()),
        pa.list_(pa.int8(), 2),
    ),
    pa.list_(pa.struct([("a", pa.string_view()), ("b", pa.large_list(pa.date32()))])),
    pa.map_(pa.string(), pa.float64()),
)
SCHEMAS = {
    "reads": {"id": pa.int64(), "meter": pa.int64(), "at": pa.timestamp("us"), "wh": pa.float64()},
    "tariffs": {"opens": pa.timestamp("us"), "closes": pa.timestamp("us"), "band": pa.string()},
    "meters": {"serial": pa.int64(), "band": pa.string()},
    "recipes": {"name": pa.string(), "parts": pa.list_(pa.string())},
}
RANGE = "SELECT band, count(*) FROM reads JOIN tariffs ON at >= opens AND at < closes GROUP BY 1"
BUCKETS = """SELECT band, count(*) FROM reads JOIN (
SELECT *, unnest(generate_series(opens::BIGINT / 21600000000, closes::BIGINT / 21600000000)) AS slot
FROM tariffs) ON at::BIGINT / 21600000000 = slot AND at >= opens AND at < closes GROUP BY 1"""
LISTS = "SELECT band, count(*) FROM recipes JOIN tariffs ON array_has(parts, band) GROUP BY 1"
UNNESTED = """SELECT band, count(*) FROM (SELECT unnest(array_distinct(parts)) AS part FROM recipes)
JOIN tariffs ON part = band GROUP BY 1"""
LATEST = "SELECT DISTINCT ON (meter) meter, id, at FROM reads ORDER BY meter, at DESC"
RANKED = """SELECT meter, id, at FROM (SELECT *, row_number() OVER (PARTITION BY meter
ORDER BY at DESC, id) AS n FROM reads) WHERE n = 1 ORDER BY meter"""
BUSY = "SELECT meter, max(id) FROM reads GROUP BY meter HAVING count(*) >= 500"
TOP = "SELECT meter, count(*) AS n FROM reads GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100"
RECENT = "SELECT count(*) FROM reads WHERE at > now() - INTERVAL '3 days'"
HASHED = "SELECT sum(id) FROM reads WHERE md5(meter::TEXT) LIKE 'abcde%'"
FALLS = """SELECT band, count(*) AS n FROM (SELECT meter, wh < lag(wh) OVER
(PARTITION BY meter ORDER BY at) AS fell FROM reads) JOIN meters ON meter = serial
WHERE fell GROUP BY band HAVING count(*) >= 10"""
# Meters without duplicates or ties, but with one NULL time. The rewrite gives them twice.
ODD = """SELECT serial AS odd FROM reads JOIN meters ON meter = serial GROUP BY serial
HAVING count(DISTINCT at) + 1 = count(*) AND count(at) < count(*)"""
TWO_WAYS = f"{FALLS} UNION ALL " + FALLS.replace("reads", f"reads JOIN ({ODD}) ON meter = odd")
RIGHT = {
    "buckets": (RANGE, BUCKETS),
    "unnest": (LISTS, UNNESTED),
    "one of the tied rows": (LATEST, RANKED),
    "another form of a threshold": (BUSY, BUSY.replace(">= 500", "> 499")),
}
WRONG = {
    "a boundary lost": (RANGE, BUCKETS.replace("at < closes", "at <= closes")),
    "the last bucket lost": (RANGE, BUCKETS.replace("generate_series", "range")),
    "a list taken for a set": (LISTS, UNNESTED.replace("array_distinct", "")),
    "all tied rows": (LATEST, RANKED.replace("row_number", "rank").replace(", id)", ")")),
    "NULLs last": (LATEST, RANKED.replace("DESC", "DESC NULLS LAST")),
    "under a high threshold": (BUSY, BUSY.replace("max(id)", "min(id)")),
    "a threshold moved": (BUSY, BUSY.replace(">=", ">")),
    "a guess at the top": (
        TOP,
        TOP.replace("reads", "(SELECT * FROM reads ORDER BY id LIMIT 9999)"),
    ),
    "the clock stopped": (RECENT, RECENT.replace("now()", "TIMESTAMP '2025-06-01'")),
    "behind a rare condition": (HASHED, HASHED.replace("sum(id)", "sum(DISTINCT id)")),
    "one odd row in a rare answer": (FALLS, TWO_WAYS),
    "more values than bits": (
        "SELECT count(DISTINCT band) FROM tariffs",
        "SELECT count(DISTINCT n & 63) FROM (SELECT dense_rank() OVER (ORDER BY band) AS n"
        " FROM tariffs WHERE band IS NOT NULL)",
    ),
    "infinity": (
        "SELECT wh - wh AS d FROM reads",
        "SELECT CASE WHEN wh = wh THEN 0.0 END FROM reads",
    ),
    "the order of a list lost": (
        "SELECT array_agg(id ORDER BY id) AS l FROM reads GROUP BY meter",
        "SELECT array_agg(id) FROM reads GROUP BY meter",
    ),
    "large integers": ("SELECT id FROM reads", "SELECT id::DOUBLE::BIGINT FROM reads"),
}


def context_of(schemas):
    ctx = SessionContext()
    for name, columns in schemas.items():
        ctx.register_record_batches(name, [[pa.RecordBatch.from_pylist([], pa.schema(columns))]])
    return ctx


def plans_of(ctx, sql, rewrite):
    plan = lift_query(ctx, sql)
    return plan, lift_rewrite(ctx, sql, plan, result_schema(ctx, ctx.sql(sql)), rewrite)


def tally_of(sql, rewrite, databases, schemas=SCHEMAS):
    ctx = context_of(schemas)
    with Sandbox(ctx, plans := plans_of(ctx, sql, rewrite)) as sandbox:
        return compare_on_databases(sandbox, *plans, databases, seconds=600)


@pytest.mark.parametrize(("sql", "rewrite"), RIGHT.values(), ids=RIGHT)
def test_a_right_rewrite_passes(sql, rewrite):
    tally = tally_of(sql, rewrite, 150)
    assert tally.counterexample is None and tally.with_rows > 30


@pytest.mark.parametrize(("sql", "rewrite"), WRONG.values(), ids=WRONG)
def test_a_wrong_rewrite_has_a_counterexample(sql, rewrite):
    assert "This gives" in tally_of(sql, rewrite, 2_000).counterexample.text


def test_a_counterexample_is_as_small_as_can_be():
    lines = tally_of(*WRONG["a boundary lost"], 2_000).counterexample.text.splitlines()
    assert [line.count("('") for line in lines[1:]] == [1, 1, 0, 1]


@pytest.mark.parametrize("type_", ANY_TYPES, ids=str)
def test_every_type_gets_values_and_nulls(type_):
    schemas, sql = {"t": {"k": pa.int8(), "v": type_}}, "SELECT k, v FROM t WHERE k > 1"
    for lost in ("v IS NULL", "v IS NOT NULL"):
        found = tally_of(sql, f"{sql} AND {lost}", 500, schemas).counterexample
        assert found and not found.fails


@pytest.mark.parametrize(
    ("rewrite", "free"),
    [
        ("id > 5 AND meter < 9 AND id IS NOT NULL", ["5", "9"]),
        ("id > 5 AND meter < 9 AND id + 0 >= 6", ["9"]),
        ("id > 5 AND meter < 9 AND sqrt(abs(id::DOUBLE)) > 2.0", ["9"]),
    ],
)
def test_a_literal_that_the_rewrite_builds_on_is_not_free(rewrite, free):
    ctx, select = context_of(SCHEMAS), "SELECT id FROM reads WHERE "
    plans = plans_of(ctx, f"{select}id > 5 AND meter < 9", select + rewrite)
    with Sandbox(ctx, plans) as sandbox:
        slots = LiteralTests(sandbox, *plans, seconds=600).free_slots()
    assert sorted(slot.value.sql for slot in slots) == free
