"""Takes each part out of a free-form winner, to show what that part earns."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx

from planopt.plan.document import to_document
from planopt.plan.patch import Patch, diff
from planopt.plan.plan import Plan
from planopt.plan.template import Template
from planopt.propose.proposer import Candidate, Proposal, SearchState
from planopt.verify.verdict import Verdict

FREE_FORM = "patch "
_FLAGS = ("pushdown", "fence", "one_key", "shared")
_LINKS = ("input", "build", "probe")


class AblationProposer:
    name = "ablation"

    def propose(self, state: SearchState) -> Iterator[Proposal]:
        best, base = state.best, library_base(state)
        varied = any(
            t.proposal.origin and t.candidate is not None and t.candidate.plan is best.plan
            for t in state.trials
        )
        if best.steps is not None or varied:  # The search has taken its parts out.
            return
        parts = free_form_parts(base.plan, best.plan)
        for left_out in parts if len(parts) > 1 else ():
            kept = {name: part for name, part in parts.items() if name != left_out}
            patch = [operation for part in kept.values() for operation in part]
            edits = None if base.edits is None else base.edits.union(kept)
            if state.has_time():
                yield Proposal(patch, best.reason, base.plan, edits=edits)


def library_base(state: SearchState) -> Candidate:
    """The last leader that library rewrites alone made."""
    leaders = [t.candidate for t in state.trials if t.candidate and t.verdict is Verdict.FASTER]
    stock = Candidate(state.original, state.best.level, state.native_seconds, ())
    return next((leader for leader in reversed(leaders) if leader.steps is not None), stock)


def free_form_parts(base: Plan, plan: Plan) -> dict[str, Patch]:
    """The patch between them in parts, by the name of their structure.

    A setting or a flag is a part by itself. Other operations belong together where their nodes
    are neighbours, before or after.
    """
    patch, documents = diff(base, plan), (to_document(base), to_document(plan))
    graph: nx.Graph[int | str] = nx.empty_graph(len(patch))
    for index, operation in enumerate(patch):
        _, section, node_id, field, *_ = (operation["path"] + "//").split("/")
        if section == "settings" or field in _FLAGS:
            continue
        for document in documents:
            node_id = node_id if section == "nodes" else document["root"]
            node = document["nodes"].get(node_id, {})
            linked = (node_id, *node.get("inputs", ()), *filter(None, map(node.get, _LINKS)))
            graph.add_edges_from((index, name) for name in linked)
    parts: dict[str, Patch] = {}
    for component in nx.connected_components(graph):
        part = [operation for index, operation in enumerate(patch) if index in component]
        parts.setdefault(FREE_FORM + Template.of(documents[0], part).key, []).extend(part)
    return parts
