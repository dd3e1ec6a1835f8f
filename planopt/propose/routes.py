"""Looks for a few library steps that lead to what a proposal means, and so prove it."""

from __future__ import annotations

import heapq
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import count

from planopt.plan.canonical import same_meaning
from planopt.plan.join_graph import Order, graph_of, join_trees
from planopt.plan.nodes import Computing, Filter, Join, Node, Scan
from planopt.plan.normal_form import normal_form
from planopt.plan.plan import Plan
from planopt.plan.sides import sources
from planopt.propose.drafts import attempt
from planopt.rewrites import STRUCTURAL
from planopt.rewrites.steps import Draft

_MOST_STEPS, _MOST_DRAFTS, _SECONDS = 3, 400, 2.0


def route_to(original: Plan, plan: Plan) -> Draft | None:
    """The draft also has the join order, flags and settings of `plan`, as far as steps can."""
    wanted, numbers, deadline = _operators(plan), count(), time.process_time() + _SECONDS
    waiting: list[tuple[int, int, int, Draft]] = [(0, 0, 0, Draft(original))]
    seen = {normal_form(original)}
    if same_meaning(original, plan):
        return _laid_out(Draft(original), plan)
    while waiting:
        for draft in _successors(heapq.heappop(waiting)[-1]):
            if len(seen) > _MOST_DRAFTS or time.process_time() > deadline:
                return None
            if (form := normal_form(draft.plan)) not in seen:
                seen.add(form)
                own = _operators(draft.plan)
                distance = ((own - wanted) + (wanted - own)).total()
                if not distance and same_meaning(draft.plan, plan):
                    return _laid_out(draft, plan)
                if len(draft.steps) < _MOST_STEPS:
                    heapq.heappush(waiting, (distance, len(draft.steps), next(numbers), draft))
    return None


def _successors(draft: Draft) -> Iterator[Draft]:
    for rewrite in STRUCTURAL:
        for node in reversed(draft.plan.nodes):
            for arguments in rewrite.choices(draft.plan, node):
                if changed := attempt(draft, rewrite.name, node, **arguments):
                    yield changed


def _operators(plan: Plan) -> Counter[Hashable]:
    """What plans of one meaning have in common, and is quick to count."""
    plain, found = plan.without_hints(), Counter[Hashable]()
    for node, runs in plain.runs.items():
        if isinstance(node, Join):
            found[node.type.replace("right", "left").replace("not_in", "left_anti")] += runs
        elif not isinstance(node, Computing | Filter):
            found[node.table.path if isinstance(node, Scan) else type(node)] += runs
    return found


def _laid_out(draft: Draft, model: Plan) -> Draft:
    """The guards hold whatever is asked for, so parts are only told apart by their scans."""
    orders = {sources(top): _order(top) for top in join_trees(model)}
    for index in range(len(join_trees(draft.plan))):
        top = join_trees(draft.plan)[index:][:1]
        if top and (wanted := orders.get(sources(top[0]))):
            relations = [sources(relation.node) for relation in graph_of(top[0]).relations]
            if order := _numbered(wanted, relations):
                draft = attempt(draft, "reorder_joins", top[0], order=order) or draft
    pushed = {sources(n) for n in model.nodes if isinstance(n, Scan) and n.pushdown}
    fenced = {sources(n) for n in model.nodes if isinstance(n, Join) and n.fence}
    if pushed:
        scans = [n for n in draft.plan.nodes if isinstance(n, Scan) and sources(n) in pushed]
        fences = [n for n in draft.plan.nodes if isinstance(n, Join) and sources(n) in fenced]
        draft = attempt(draft, "filter_inside_scans", scans=scans, fences=fences) or draft
    return attempt(draft, "change_settings", settings=dict(model.settings)) or draft


def _order(top: Node) -> object:
    graph = graph_of(top)

    def named(order: Order) -> object:
        if isinstance(order, int):
            return sources(graph.relations[order].node)
        return [named(side) for side in order]

    assert graph.written_order is not None
    return named(graph.written_order)


def _numbered(order: object, relations: list[Hashable]) -> Order | None:
    """It uses up `relations`."""
    if isinstance(order, list):
        sides = [_numbered(side, relations) for side in order]
        return None if None in sides else sides  # type: ignore[return-value]
    if order not in relations:
        return None
    relations[index := relations.index(order)] = None
    return index
