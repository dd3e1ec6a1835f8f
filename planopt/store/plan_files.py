"""Plans as files of text, one for each, that can be reviewed and kept in version control."""

import base64
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from planopt.errors import StoreError
from planopt.store.records import PlanState, QueryRecord, Record, Winner, fields_of

FORMAT, SUFFIX = 1, ".plan.json"
# A reviewer reads these first.
_FIRST = ("name", "state", "level", "summary", "sql", "speedup", "evidence", "steps", "patch")
# They change while a plan stays the same.
_LEFT_OUT = ("changed", "stale")


def plan_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob(f"*{SUFFIX}") if not file.name.startswith("."))


def write_plan_files(folder: Path, plans: Iterable[tuple[Winner, QueryRecord]]) -> list[Path]:
    """The folder then holds just these plans. Files that planopt did not write are left."""
    plans = list(plans)
    stems = Counter(_stem(winner).lower() for winner, _ in plans)
    contents = {}
    for winner, query in plans:
        mark = f"-{winner.query[:8]}" * (stems[_stem(winner).lower()] > 1)
        file = folder / f"{_stem(winner)}{mark}{SUFFIX}"
        # One that was edited or merged is still an export, and is written again.
        if file.exists() and b'"planopt_plan"' not in file.read_bytes():
            raise StoreError(
                f"{file} is not a plan that planopt exported: move it, or use another folder"
            )
        contents[file] = _content(winner, query)
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in contents.items():
        text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        partial = file.with_name(f".{file.name}")  # An application may be reading the folder.
        partial.write_text(text, encoding="utf-8", newline="\n")
        partial.replace(file)
    for file in plan_files(folder):
        if file not in contents and _is_ours(file):
            file.unlink()
    return [*contents]


def read_plan_files(folder: Path) -> list[Record]:
    records: dict[str, tuple[Path, Winner, QueryRecord]] = {}
    for file in plan_files(folder):
        winner, query = _read(file)
        if (other := records.setdefault(winner.query, (file, winner, query))[0]) != file:
            raise StoreError(f"{other} and {file.name} are plans for one query: remove one")
    return [record for _, *pair in records.values() for record in pair]


def _stem(winner: Winner) -> str:
    return re.sub(r"[^\w-]+", "_", winner.name, flags=re.ASCII).strip("_")[:80] or "plan"


def _content(winner: Winner, query: QueryRecord) -> dict[str, Any]:
    fields = {name: value for name, value in fields_of(winner).items() if name not in _LEFT_OUT}
    statements = [{**s, "sql": s["sql"].split("\n")} for s in winner.program["statements"]]
    fields |= {
        "sql": query.sql.split("\n"),
        "saved": query.saved and base64.b64encode(query.saved).decode(),
        "sources": query.sources,
        "schemas": query.schemas,
        "profile": query.profile,
        "program": {**winner.program, "statements": statements},
    }
    content = {"planopt_plan": FORMAT, **{name: fields[name] for name in _FIRST}, **fields}
    return content | {"checksum": _checksum(content)}


def _checksum(content: dict[str, Any]) -> str:
    """An edit or a merge must not make a plan that was never verified. Only `state` is free."""
    fixed = {name: value for name, value in content.items() if name not in ("state", "checksum")}
    return hashlib.sha256(json.dumps(fixed, sort_keys=True).encode()).hexdigest()[:32]


def _is_ours(file: Path) -> bool:
    try:
        _read(file)
    except StoreError:
        return False
    return True


def _read(file: Path) -> tuple[Winner, QueryRecord]:
    try:
        content = json.loads(file.read_bytes())
        version, checksum = content["planopt_plan"], content["checksum"]
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise StoreError(f"{file} is not a plan that planopt exported: {error}") from None
    if version != FORMAT:
        raise StoreError(f"{file} is from a newer planopt: upgrade planopt")
    if checksum != _checksum(content):
        raise StoreError(f"{file} was edited or merged after its export: export it again")
    if content.get("state") not in [*PlanState]:
        raise StoreError(f"the state in {file} must be one of {', '.join(PlanState)}")
    for statement in content["program"]["statements"]:
        statement["sql"] = "\n".join(statement["sql"])
    winner = Winner(**{c.name: content[c.name] for c in Winner.__table__.c if c.name in content})
    shared = {name: content[name] for name in ("name", "document", "schemas", "profile", "sources")}
    saved = content["saved"] and base64.b64decode(content["saved"])
    return winner, QueryRecord(
        key=winner.query, sql="\n".join(content["sql"]), saved=saved, **shared
    )
