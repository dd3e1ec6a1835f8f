"""Stores a chosen plan as a query's winner: small data has no real one, and a search is noisy."""

from contextlib import contextmanager

from planopt.engine.worker import InProcessWorker
from planopt.plan.join_graph import graph_of, join_trees
from planopt.plan.nodes import Scan
from planopt.plan.patch import diff
from planopt.propose.proposer import Candidate, Proposal
from planopt.rewrites import LIBRARY
from planopt.rewrites.steps import Draft
from planopt.store import Store
from planopt.tuning.ledger import Ledger
from planopt.tuning.queries import Query
from planopt.tuning.tuner import Tuner
from planopt.verify.timing import Speedup


@contextmanager
def studying(ctx, sql, location="planopt.db", name="q", budget=None):
    """Gives the study, and a function that stores a candidate of it."""
    with InProcessWorker(ctx) as worker, Store(location) as store:
        study = Tuner(worker, store).study(Query(name, sql), budget)
        ledger = Ledger(store, study)

        def keep(candidate, times=(20, 1)):
            assert not ledger.keep(ledger.winner(candidate, Speedup.of([times])))

        yield study, keep


def force(ctx, sql, edit, location="planopt.db", name="q", times=(20, 1)):
    """`edit` makes a draft from the unedited one. It must pass the gates, but need not be fast."""
    with studying(ctx, sql, location, name) as (study, keep):
        draft = edit(Draft(study.original))
        proposal = Proposal(diff(study.original, draft.plan), "forced", study.original, draft.steps)
        trial = study.tell("test", proposal)
        assert trial.candidate and trial.candidate.level == "proved", trial.detail
        keep(Candidate(draft.plan, "proved", 1, draft.steps, "forced"), times)
    return draft


def applications(draft, name):
    """The rewrite at each node, with each argument that the search would offer."""
    for node in reversed(draft.plan.nodes):
        for arguments in LIBRARY[name].choices(draft.plan, node):
            if (changed := draft.then(name, node, **arguments)) and changed.plan != draft.plan:
                yield changed


def pushed_down(draft):
    scans = [node for node in draft.plan.nodes if isinstance(node, Scan)]
    return draft.then("filter_inside_scans", scans=scans, fences=[])


def joining(*first):
    """An edit that joins the tables named `first`, and then the others."""

    def edit(draft):
        [top] = join_trees(draft.plan)
        names = [relation.node.table.name for relation in graph_of(top).relations]
        order, *rest = [
            *map(names.index, first),
            *(i for i, n in enumerate(names) if n not in first),
        ]
        for index in rest:
            order = [order, index]
        return draft.then("reorder_joins", top, order=order)

    return edit
