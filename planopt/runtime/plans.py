"""Lists and manages the stored plans."""

from typing import Any

from planopt.errors import InputError
from planopt.store import Store
from planopt.store.records import PlanState, QueryRecord, ResultRecord, Usage, Variant, Winner

ID_LENGTH = 8


def list_plans(store: Store) -> list[dict[str, Any]]:
    """Those that have saved most come first, then those that save most in one run."""
    usage = {each.query: each for each in store.find(Usage)}
    demoted = {
        each.query for each in store.find(Variant, Variant.query == Variant.meaning, demoted=True)
    }
    columns = ("query", "name", "state", "withheld", "stale", "level", "summary", "speedup")
    plans = [
        {
            "id": key[:ID_LENGTH],
            "key": key,
            "name": name,
            "state": shown_state(state, withheld, stale, key in demoted),
            "stale": stale or None,
            "level": level,
            "summary": summary,
            "speedup": speedup,
            "runs": usage[key].runs if key in usage else 0,
            "saved_seconds": usage[key].saved_seconds if key in usage else 0.0,
            "saving_per_run": speedup["before_seconds"] - speedup["after_seconds"],
        }
        for key, name, state, withheld, stale, level, summary, speedup in store.rows(
            Winner.__table__.select().with_only_columns(*(Winner.__table__.c[c] for c in columns))
        )
    ]
    plans.sort(key=lambda plan: (-plan["saved_seconds"], -plan["saving_per_run"]))
    return plans


def describe_plan(store: Store, winner: Winner) -> dict[str, Any]:
    [query] = store.find(QueryRecord, key=winner.query)
    usage = store.get(Usage, query=winner.query) or Usage(query=winner.query)
    shown = ("name", "state", "level", "summary", "speedup", "environment", "created", "patch")
    own = {name: getattr(winner, name) for name in shown}
    own |= {"state": shown_state(winner.state, winner.withheld, winner.stale)}
    own |= {"note": winner.note, "stale": winner.stale or None}
    own["evidence"] = winner.evidence and {
        k: v for k, v in winner.evidence.items() if k != "family"
    }
    own["reserve"] = winner.reserve and {
        k: winner.reserve[k] for k in ("level", "summary", "speedup")
    }
    counts = {n: getattr(usage, n) for n in ("runs", "saved_seconds", "comparisons", "failures")}
    return {"key": winner.query, "sql": query.sql, **counts, **own}


def stored_plans(store: Store) -> list[tuple[Winner, QueryRecord]]:
    winners = store.find(Winner, order=Winner.name)
    return [(winner, *store.find(QueryRecord, key=winner.query)) for winner in winners]  # type: ignore[misc]


def find_plan(store: Store, name: str) -> Winner:
    """By its query's name, or the start of its id."""
    found = store.find(Winner, name=name, limit=2)
    if not found and name:
        found = store.find(Winner, Winner.query.startswith(name, autoescape=True), limit=2)
    if len(found) != 1:
        raise InputError(f"{'several plans are' if found else 'no plan is'} called {name!r}")
    return found[0]


def set_state(store: Store, winner: Winner, state: PlanState) -> None:
    """Only enabling a plan lifts a quarantine."""
    released = {"withheld": None, "note": ""} if state is PlanState.ACTIVE else {}
    with store.transaction():
        store.delete(Variant, query=winner.query)  # First, as an application's writes lock them.
        store.update(Winner, {"state": state, **released}, query=winner.query)


def remove_plan(store: Store, winner: Winner) -> None:
    with store.transaction():
        for kind in (ResultRecord, Usage, Variant, Winner):
            store.delete(kind, query=winner.query)


def shown_state(state: str, withheld: str | None, stale: str = "", demoted: bool = False) -> str:
    if state == PlanState.DISABLED:
        return state
    return (
        withheld
        or (stale and "stale")
        or (PlanState.DEMOTED if demoted and state == PlanState.ACTIVE else state)
    )
