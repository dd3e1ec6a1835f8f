"""Tables that are no files, and changes to tables that a plan outlives."""

import datetime as dt

import deltalake
import lance
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import planopt
from planopt.engine.files import is_foreign
from planopt.engine.source import Source
from planopt.runtime.attached import AttachedContext
from planopt.store import Store
from planopt.store.records import Winner
from tests import shop as shop_data
from tests.conftest import rows_of
from tests.forcing import force, joining
from tests.shop import SLOW


def delta(rows, folder):
    deltalake.write_deltalake(folder, rows, mode="overwrite")
    return deltalake.DeltaTable(folder)


KINDS = {
    "memory": None,
    "dataset": lambda rows, folder: ds.dataset(rows),
    "delta": delta,
    "delta dataset": lambda rows, folder: delta(rows, folder).to_pyarrow_dataset(),
    "lance": lambda rows, folder: lance.FFILanceTableProvider(
        lance.write_dataset(rows, folder, mode="overwrite")
    ),
}


def replace_shops(ctx, rows, kind="memory"):
    ctx.deregister_table("shops")
    if kind == "memory":
        ctx.from_arrow(rows, "shops")
    else:
        ctx.register_table("shops", KINDS[kind](rows, "shops_table"))


def same_rows(ctx, sql=SLOW):
    return rows_of(AttachedContext(ctx, "planopt.db", watch=False).sql(sql)) == rows_of(
        ctx.sql(sql)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_any_table_is_tuned_and_its_new_rows_are_read(ctx, kind, tuned_runs):
    replace_shops(ctx, shop_data.shops(), kind)
    result = planopt.tune(SLOW, context=ctx, budget=2)
    assert (result.status, result.level) == ("tuned", "proved")
    assert same_rows(ctx)
    replace_shops(ctx, shop_data.shops(252), kind)
    assert same_rows(ctx) and tuned_runs == [1, 1]


@pytest.mark.parametrize(
    "rest",
    [", visits WHERE minutes = 1", "LEFT JOIN (SELECT size AS n FROM shops) ON (SELECT true)"],
)
def test_a_dataset_in_a_join_without_conditions(ctx, rest, tuned_runs):
    replace_shops(ctx, shop_data.shops(3), "dataset")
    sql = f"SELECT sum(size) FROM shops {rest}"
    force(ctx, sql, lambda unedited: unedited)
    assert same_rows(ctx, sql) and tuned_runs == [1]


@pytest.mark.parametrize("kind", ["memory", "dataset"])
def test_a_view_is_foreign_if_any_of_its_tables_is(ctx, kind):
    ctx.from_arrow(shop_data.shops(2), "closed")
    replace_shops(ctx, shop_data.shops(3), kind)
    view = ctx.sql("SELECT size FROM closed UNION ALL SELECT size FROM shops UNION ALL SELECT 1")
    assert is_foreign(view) == (kind == "dataset")


def test_a_tested_plan_never_runs_on_a_table_whose_changes_do_not_show(ctx, tuned_runs):
    replace_shops(ctx, shop_data.shops())
    force(ctx, SLOW, joining("shops", "sales"))
    Store("planopt.db").update(Winner, {"level": "tested"})
    assert same_rows(ctx) and not tuned_runs
    assert "no file" in planopt.attach(ctx).why(SLOW)


@pytest.mark.parametrize(
    "view", ["FROM shops", "FROM shops WHERE size IN (SELECT size FROM shops)"]
)
def test_a_view_keeps_the_table_in_memory_that_it_was_made_with(ctx, view, tuned_runs):
    replace_shops(ctx, shop_data.shops())
    ctx.sql(f"CREATE VIEW open AS SELECT shop_id, region, size {view}")
    sql = SLOW.replace("JOIN shops", "JOIN open")
    force(ctx, sql, lambda unedited: unedited)
    attached = AttachedContext(ctx, "planopt.db", watch=False)
    before = rows_of(attached.sql(sql))
    replace_shops(ctx, shop_data.shops(1))
    assert rows_of(attached.sql(sql)) == rows_of(ctx.sql(sql)) == before
    assert tuned_runs == [1, 1]


def test_data_reads_the_current_rows_of_a_delta_folder(cli, own_shop, slow_file):
    (own_shop / "shops.parquet").unlink()
    for count in (500, 1):
        delta(shop_data.shops(count), own_shop / "shops")
    assert Source(own_shop).open().ctx.table("shops").count() == 1
    delta(pa.table({"k": [1, None, 9]}), own_shop / "keys")
    tables = Source(own_shop).open()
    passing = tables.frame("SELECT k FROM keys WHERE k NOT IN (1, 2, 5, 7)")
    assert passing.to_pydict() == {"k": [9]}
    assert "region 0" in cli("run", slow_file, "--data", own_shop).out


@pytest.mark.parametrize("column", ["floors", "minutes", "total", "buyer"])
@pytest.mark.parametrize("size", [2, 1])
def test_a_column_that_the_query_does_not_read(own_shop, ctx, column, size, tuned_runs):
    sql = SLOW.replace("= buyer", "= sales.buyer")
    force(ctx, sql, joining("shops", "sales"))
    wider = shop_data.shops().add_column(0, column, pa.array(range(500)))
    pq.write_table(wider, own_shop / "shops.parquet")
    assert same_rows(Source(own_shop).open().ctx, sql.replace("< 2", f"< {size}"))
    assert tuned_runs == [1]


def test_a_star_gets_the_new_column_and_keeps_its_plan(own_shop, ctx, tuned_runs):
    sql = "SELECT shops.* FROM sales JOIN shops ON shop_id = shop WHERE sale_id < 9"
    force(ctx, sql, joining("shops", "sales"))
    wider = shop_data.shops().append_column("floors", pa.array(range(500)))
    pq.write_table(wider, own_shop / "shops.parquet")
    assert same_rows(Source(own_shop).open().ctx, sql) and tuned_runs == [1]


@pytest.mark.parametrize(("tuned", "asked"), [("1, 7, 9, 30", "4"), ("4", "1, 7"), ("1, 7", "4")])
@pytest.mark.parametrize("column", ["size", "shop_id"])
def test_a_list_of_one_value(ctx, column, tuned, asked, tuned_runs):
    sql = SLOW.replace("size < 2", column + " IN ({})")
    force(ctx, sql.format(tuned), joining("shops", "sales"))
    assert same_rows(ctx, sql.format(asked)) and tuned_runs == [1]


def test_a_day_with_no_partition_yet(ctx, tmp_path, tuned_runs):
    pq.write_to_dataset(
        shop_data.sales(300).sort_by("day").slice(0, 20), tmp_path / "daily", ["day"]
    )
    ctx.register_parquet("daily", tmp_path / "daily", [("day", pa.date32())])
    first = ctx.sql("SELECT min(day) FROM daily").collect()[0][0][0].as_py()
    sql = "SELECT count(*) FROM daily JOIN shops ON shop_id = shop WHERE day = DATE '{}'"
    for tuned, asked in ((first, dt.date(2031, 1, 1)), (dt.date(2031, 1, 1), first)):
        Store("planopt.db").delete(Winner)
        force(ctx, sql.format(tuned), joining("shops", "daily"))
        assert same_rows(ctx, sql.format(asked))
    assert tuned_runs == [1, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_plan_on_another_librarys_table_needs_the_fallback(ctx, kind):
    replace_shops(ctx, shop_data.shops(), kind)
    sql = "SELECT shop_id, size FROM shops JOIN sales ON shop = shop_id"
    force(ctx, sql, lambda unedited: unedited)
    assert AttachedContext(ctx, "planopt.db").sql(sql)._found.may_fail_alone == (kind != "memory")
