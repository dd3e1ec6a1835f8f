"""The rewrite library. Each rewrite keeps a plan's meaning on any data with the same schema."""

from planopt.rewrites import (
    aggregate_twice,
    cascade_rollup,
    change_settings,
    deduplicate_keys,
    drop_outranked_rows,
    filter_inside_scans,
    hash_one_key,
    join_to_semi,
    number_group_keys,
    order_conditions,
    outer_to_anti,
    outer_to_inner,
    postpone_conditions,
    push_aggregate,
    reduce_by_semi_join,
    reorder_joins,
    restore_join_sides,
    share_subplans,
    split_distinct,
    split_or_join,
    window_to_join,
)
from planopt.rewrites.rewrite import Rewrite, with_and_without_stage

_AGGREGATE, _JOINS = "an aggregate", "the top of a tree of joins"
# The search costs each of these at every node.
STRUCTURAL = (
    Rewrite(
        share_subplans.share_subplans,
        "compute repeated work once",
        "the first of the alike nodes",
        share_subplans.choices,
        may_add_errors=True,
    ),
    Rewrite(
        push_aggregate.push_aggregate,
        "aggregate before joining",
        _AGGREGATE,
        push_aggregate.choices,
        may_add_errors=True,
    ),
    Rewrite(
        aggregate_twice.aggregate_twice,
        "aggregate in two steps",
        _AGGREGATE,
        aggregate_twice.choices,
        may_add_errors=True,
    ),
    Rewrite(
        cascade_rollup.cascade_rollup, "roll up from finer groups", _AGGREGATE, may_add_errors=True
    ),
    Rewrite(
        reduce_by_semi_join.reduce_by_semi_join,
        "drop unmatched keys early",
        _JOINS,
        reduce_by_semi_join.choices,
        may_add_errors=True,
    ),
    Rewrite(
        number_group_keys.number_group_keys,
        "group by narrow keys",
        _AGGREGATE,
        number_group_keys.choices,
    ),
    Rewrite(
        join_to_semi.join_to_semi,
        "test for a match only",
        _JOINS,
        join_to_semi.choices,
        may_add_errors=True,
    ),
    Rewrite(
        deduplicate_keys.deduplicate_keys, "look each key up once", _JOINS, deduplicate_keys.choices
    ),
    Rewrite(outer_to_anti.outer_to_anti, "use an anti join", _JOINS),
    Rewrite(outer_to_inner.outer_to_inner, "use an inner join", _JOINS, may_add_errors=True),
    Rewrite(split_or_join.split_or_join, "join once for each OR", _JOINS, split_or_join.choices),
    Rewrite(
        split_distinct.split_distinct,
        "count distinct values by grouping",
        _AGGREGATE,
        with_and_without_stage,
    ),
    Rewrite(
        drop_outranked_rows.drop_outranked_rows,
        "sort only the rows that can be first",
        "a window",
        drop_outranked_rows.choices,
        may_add_errors=True,
    ),
    Rewrite(
        window_to_join.window_to_join,
        "aggregate instead of a window",
        "a window",
        with_and_without_stage,
    ),
)
# The arguments of these come from measurements.
PHYSICAL = (
    Rewrite(reorder_joins.reorder_joins, "reorder joins", may_add_errors=True),
    Rewrite(order_conditions.order_conditions, "test cheap conditions first", optional=True),
    Rewrite(
        postpone_conditions.postpone_conditions, "test costly conditions after joins", optional=True
    ),
    Rewrite(hash_one_key.hash_one_key, "hash one key only", optional=True, fragile=True),
    Rewrite(
        filter_inside_scans.filter_inside_scans, "filter rows inside scans", may_add_errors=True
    ),
    Rewrite(change_settings.change_settings, "change engine settings", may_add_errors=True),
    Rewrite(restore_join_sides.restore_join_sides, "", may_add_errors=True),
)
LIBRARY = {rewrite.name: rewrite for rewrite in (*STRUCTURAL, *PHYSICAL)}
