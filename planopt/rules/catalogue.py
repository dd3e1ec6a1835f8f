"""Each kind of edit as a rule: its pattern, its replacement, and its home in DataFusion."""

import inspect
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from planopt.memory.shapes import REWRITE, SHAPES
from planopt.plan.document import Document
from planopt.plan.patch import patched_document
from planopt.propose.recipes import TWEAKS
from planopt.rewrites import LIBRARY
from planopt.store.records import Credit

# By the names that EXPLAIN VERBOSE prints.
EXTENDS = {
    "share_subplans": "common_sub_expression_eliminate",
    "push_aggregate": "optimize_projections",
    "aggregate_twice": "single_distinct_aggregation_to_group_by",
    "cascade_rollup": "single_distinct_aggregation_to_group_by",
    "reduce_by_semi_join": "push_down_filter",
    "number_group_keys": "eliminate_group_by_constant",
    "join_to_semi": "eliminate_join",
    "deduplicate_keys": "decorrelate_predicate_subquery",
    "outer_to_anti": "eliminate_outer_join",
    "outer_to_inner": "eliminate_outer_join",
    "split_or_join": "extract_equijoin_predicate",
    "split_distinct": "single_distinct_aggregation_to_group_by",
    "window_to_join": "optimize_projections",
    "postpone_conditions": "push_down_filter",
    "hash_one_key": "extract_equijoin_predicate",
    "order_conditions": "simplify_expressions",
    "filter_inside_scans": "FilterPushdown",
    "no_key_filters": "FilterPushdown(Post)",
    "no_round_robin": "EnsureRequirements",
    "more_partitions": "EnsureRequirements",
    "partition_many_groups": "EnsureRequirements",
    "partition_millions_of_groups": "EnsureRequirements",
    "large_batches": "EnsureRequirements",
    "window_top_n": "WindowTopN",
    "skip_partial_aggregates": "CombinePartialFinalAggregate",
    "cheaper_planning": "simplify_expressions",
}
JOINS = "join_selection"
_BY_FIELD = {
    "pushdown": "FilterPushdown",
    "where": "push_down_filter",
    "aggs": "optimize_projections",
}
_BY_SHAPE = {
    **dict.fromkeys(
        ("as_of_lookup", "range_join", "keyed_range_join", "membership_join"),
        "extract_equijoin_predicate",
    ),
    **dict.fromkeys(
        ("distinct_count", "fan_out", "percentile", "ordered_aggregate"),
        "single_distinct_aggregation_to_group_by",
    ),
    **dict.fromkeys(("computed_key", "large_aggregate"), "eliminate_group_by_constant"),
    **dict.fromkeys(
        ("running_window", "aggregate_of_join", "unnested_rows"), "optimize_projections"
    ),
    "first_in_group": "WindowTopN",
    "top_of_joins": "push_down_limit",
    "anti_join": "decorrelate_predicate_subquery",
}
_OPERATORS = {
    "aggregate": "a further GROUP BY",
    "window": "a window",
    "union": "a UNION ALL",
    "unnest": "an unnest",
    "sort": "an earlier top-N",
    "hash_join": "a further join on keys",
}


@dataclass(frozen=True)
class Form:
    title: str
    pattern: str
    replacement: str
    guard: str
    extends: str


def form_of(edit: str, wins: Sequence[Credit]) -> Form:
    extends, guard = EXTENDS.get(edit, JOINS), "No guard is known: it was verified query by query."
    if edit.startswith(REWRITE):
        name = edit.removeprefix(REWRITE)
        shape, extends = SHAPES[name], _BY_SHAPE.get(name, JOINS)
        return Form(shape.title, shape.pattern, _brought_in(wins), guard, extends)
    if template := wins[0].example["template"]:
        pattern, replacement = (json.dumps(template[part]) for part in ("pattern", "replacement"))
        extends = next((rule for field, rule in _BY_FIELD.items() if field in replacement), JOINS)
        return Form("a free-form edit", pattern, replacement, guard, extends)
    if tweak := TWEAKS.get(edit):
        settings = ", ".join(f"{k} = {json.dumps(v)}" for k, v in tweak.settings.items())
        kinds = " or ".join(kind.__name__.lower() for kind in tweak.operators)
        pattern = f"a plan with any {kinds}" + (f" of {tweak.rows:,} rows" if tweak.rows else "")
        return Form(edit.replace("_", " "), pattern, settings, "It changes no result.", extends)
    _, examples, *safety = (inspect.getdoc(LIBRARY[edit].apply) or "").split("\n\n")
    first = examples.replace("\n ", " ").split("\n")[0]
    pattern, _, replacement = (" ".join(part.split()) for part in first.partition("→"))
    return Form(
        LIBRARY[edit].summary, pattern, replacement, " ".join(" ".join(safety).split()), extends
    )


def _brought_in(wins: Sequence[Credit]) -> str:
    """The operators that at least half of them have more of."""
    gained = Counter[str]()
    for example in (win.example for win in wins):
        after = patched_document(example["document"], example["patch"])
        gained.update(
            _operators(after) - _operators(example["document"]) & Counter(_OPERATORS.keys())
        )
    usual = [words for name, words in _OPERATORS.items() if 2 * gained[name] >= len(wins)]
    return (
        f"a plan with {', '.join(usual) or 'the same operators in other places'}, as in the example"
    )


def _operators(document: Document) -> Counter[str]:
    return Counter(node["op"] for node in document["nodes"].values())
