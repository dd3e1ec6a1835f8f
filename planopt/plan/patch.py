"""RFC 6902 JSON Patch: the only way in which a plan is edited."""

import copy
import json
from collections.abc import Mapping
from typing import Any

import jsonpatch
import jsonpointer

from planopt.errors import InvalidPlan
from planopt.plan.document import Document, to_document
from planopt.plan.nodes import Table
from planopt.plan.plan import Plan
from planopt.plan.validate import from_document, json_bytes

Patch = list[dict[str, Any]]
MAX_OPERATIONS = 10_000
MAX_DEPTH = 20
MAX_DOCUMENT_BYTES = 4_000_000


def apply_patch(plan: Plan, patch: Any, tables: Mapping[str, Table]) -> Plan:
    return patched_plan(to_document(plan), patch, tables)


def patched_plan(document: Document, patch: Any, tables: Mapping[str, Table]) -> Plan:
    return from_document(patched_document(document, patch), tables)


def patched_document(document: Document, patch: Any) -> Document:
    if not isinstance(patch, list) or not all(isinstance(step, dict) for step in patch):
        raise InvalidPlan("a patch is a JSON list of objects, each with 'op' and 'path'")
    if len(patch) > MAX_OPERATIONS:
        raise InvalidPlan(f"a patch has at most {MAX_OPERATIONS} operations")
    if _depth(patch) > MAX_DEPTH:
        raise InvalidPlan(f"the patch is nested too deeply: the limit is {MAX_DEPTH} levels")
    document = copy.deepcopy(document)
    size = json_bytes([document, patch])
    for index, step in enumerate(patch, 1):
        try:
            if step.get("op") == "copy":  # Repeated copies double a document each time.
                size += len(json.dumps(jsonpointer.resolve_pointer(document, step["from"])))
            if size > MAX_DOCUMENT_BYTES:
                raise InvalidPlan(f"the patched document is over {MAX_DOCUMENT_BYTES} bytes")
            document = jsonpatch.apply_patch(document, [copy.deepcopy(step)], in_place=True)
        except (
            jsonpatch.JsonPatchException,
            jsonpointer.JsonPointerException,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            where = f"operation {index} ({step.get('op')} {step.get('path')})"
            raise InvalidPlan(f"{where}: {str(error).split(' in {')[0][:200]}") from None
    return document


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [
            item for each in level for item in (each.values() if isinstance(each, dict) else each)
        ]
        depth += 1
    return depth


def diff(before: Plan, after: Plan) -> Patch:
    """A patch that replaces whole fields, which reads better than the shortest one."""
    return _diff(to_document(before), to_document(after), [])


def _diff(before: Document, after: Document, path: list[str]) -> Patch:
    def pointer(key: str) -> str:
        return str(jsonpointer.JsonPointer.from_parts([*path, key]).path)

    patch: Patch = [{"op": "remove", "path": pointer(key)} for key in before if key not in after]
    for key, value in after.items():
        if key not in before:
            patch.append({"op": "add", "path": pointer(key), "value": value})
        elif json.dumps(before[key]) == json.dumps(value):
            continue
        elif isinstance(value, dict) and len(path) < 2:
            patch += _diff(before[key], value, [*path, key])
        else:
            patch.append({"op": "replace", "path": pointer(key), "value": value})
    return patch
