"""Reads a model's reply into proposals. Nothing in it is trusted to fit the schema."""

from __future__ import annotations

import json
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from planopt.errors import InvalidPlan, ModelFault
from planopt.plan.canonical import same_meaning
from planopt.plan.document import node_ids
from planopt.plan.nodes import Node
from planopt.plan.patch import Patch, apply_patch, diff
from planopt.plan.plan import Plan
from planopt.plan.printer import printable
from planopt.plan.properties import leaves_a_choice
from planopt.propose.cardinality import Cardinality
from planopt.propose.cost import CostModel
from planopt.propose.drafts import DraftSearch, attempt
from planopt.propose.proposer import Candidate, Proposal, SearchState
from planopt.propose.statistics import Statistics
from planopt.rewrites import STRUCTURAL, share_subplans
from planopt.rewrites.steps import Draft

MOST_CANDIDATES = 6
NAMED_REWRITES = {
    **{rewrite.name: f"{rewrite.summary}, at {rewrite.target}" for rewrite in STRUCTURAL},
    "reorder_joins": "the cheapest order and build sides of all joins, at any node",
}
_REASON_LENGTH = 200


def _object(**properties: Any) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _list_of(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": _object(**properties)}


_TEXT = {"type": "string"}
# Structured output has no open objects, so an operation's value travels as a JSON string.
SCHEMA = _object(
    candidates=_list_of(
        reason=_TEXT,
        sql=_TEXT,
        rewrites=_list_of(name={**_TEXT, "enum": list(NAMED_REWRITES)}, target=_TEXT),
        patch=_list_of(
            op={**_TEXT, "enum": ["add", "remove", "replace", "move", "copy"]},
            path=_TEXT,
            value=_TEXT,
            **{"from": _TEXT},
        ),
    )
)


class NamedRewrite(BaseModel):
    name: str
    target: str = ""


class Suggestion(BaseModel):
    reason: str = ""
    sql: str = ""
    rewrites: list[NamedRewrite] = Field(default=[], max_length=20)
    patch: list[dict[str, Any]] = []


class Reply(BaseModel):
    candidates: list[Suggestion]


def read_reply(text: str) -> list[Suggestion]:
    """A server without structured output may wrap the JSON in prose or a code fence."""
    try:
        reply = Reply.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        raise ModelFault(f"malformed reply ({error.errors()[0]['msg'][:100]})") from None
    return reply.candidates[:MOST_CANDIDATES]


def proposal_of(suggestion: Suggestion, state: SearchState, base: Candidate) -> Proposal:
    reason = " ".join(printable(suggestion.reason).split())[:_REASON_LENGTH] or "no reason given"
    if suggestion.sql.strip():
        return _from_sql(suggestion, state, reason)
    if base.reason:
        reason = f"{base.reason}; {reason}"
    try:
        patch = _decoded(suggestion.patch)
        if not suggestion.rewrites:
            return Proposal(patch, reason, base.plan)
        draft = _rewritten(state, base, patch, suggestion.rewrites)
    except InvalidPlan as error:
        return Proposal(suggestion.patch, reason, base.plan, error=str(error))
    if patch or base.steps is None:
        return Proposal(diff(base.plan, draft.plan), reason, base.plan)
    edits = None if base.edits is None else base.edits.union(draft.rewrites)
    return Proposal(diff(base.plan, draft.plan), reason, base.plan, base.steps + draft.steps, edits)


def _from_sql(suggestion: Suggestion, state: SearchState, reason: str) -> Proposal:
    original, sql = state.original, suggestion.sql
    try:
        if suggestion.patch or suggestion.rewrites:
            raise InvalidPlan("a candidate with 'sql' takes no 'patch' or 'rewrites'")
        return Proposal(
            diff(original, _with_one_choice(original, state.lift(sql))), reason, original, sql=sql
        )
    except InvalidPlan as error:
        return Proposal([], reason, original, error=str(error), sql=sql)


def _with_one_choice(original: Plan, plan: Plan) -> Plan:
    """DataFusion runs a CTE again for each reader. One that breaks ties must run only once."""
    if same_meaning(original, plan):
        return plan
    for node in filter(leaves_a_choice, reversed(plan.nodes)):
        for arguments in share_subplans.choices(plan, node) if node in plan.parents else ():
            plan = (attempt(Draft(plan), "share_subplans", node, **arguments) or Draft(plan)).plan
    return plan


def _decoded(operations: list[dict[str, Any]]) -> Patch:
    patch = []
    for number, operation in enumerate(operations, 1):
        unused = ("value",) if operation.get("op") in ("remove", "move", "copy") else ("from",)
        step = {field: value for field, value in operation.items() if field not in unused}
        if isinstance(value := step.get("value"), str):
            try:
                step["value"] = json.loads(value)
            except (ValueError, RecursionError) as error:
                if value.lstrip().startswith(("{", "[")):  # Anything else is meant as text.
                    raise InvalidPlan(
                        f"operation {number}: its value is not JSON: {error}"
                    ) from None
        patch.append(step)
    return patch


def _rewritten(
    state: SearchState, base: Candidate, patch: Patch, rewrites: list[NamedRewrite]
) -> Draft:
    estimate = Cardinality(Statistics(state.probe), state.facts(state.original))
    search = DraftSearch(CostModel(estimate))
    draft = Draft(apply_patch(base.plan, patch, state.original.tables))
    for rewrite in rewrites:
        if rewrite.name not in NAMED_REWRITES:
            raise InvalidPlan(
                f"no rewrite is called {rewrite.name!r}: use {', '.join(NAMED_REWRITES)}"
            )
        if rewrite.name == "reorder_joins":
            draft = search.reordered(draft)
            continue
        nodes: dict[str, Node] = {name: n for n, name in reversed(node_ids(draft.plan).items())}
        if rewrite.target not in nodes:
            raise InvalidPlan(f"{rewrite.name}: there is no node {rewrite.target!r}")
        moves = search.moves_at(draft, rewrite.name, nodes[rewrite.target])
        best = min(moves, key=lambda move: move.cost, default=None)
        if best is None:
            raise InvalidPlan(
                f"{rewrite.name} does not fit {rewrite.target!r}, or is not safe there"
            )
        draft = best.draft
    return draft
