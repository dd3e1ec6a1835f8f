"""`planopt plans`: the stored plans, and what can be done with them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from planopt.cli import options as opt
from planopt.cli.tuning import reverify
from planopt.defaults import DEFAULT_STORE
from planopt.errors import InputError

Name = Annotated[str, typer.Argument(metavar="PLAN", help="A query's name, or a plan's id.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR")]
app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def plans(
    command: typer.Context, store: opt.StoreFile = DEFAULT_STORE, as_json: opt.AsJson = False
) -> None:
    """List and manage the stored plans."""
    opt.pass_down(command, store=store, as_json=as_json)
    if not command.invoked_subcommand:
        list_(store, as_json)


@app.command("list")
def list_(store: opt.StoreFile = DEFAULT_STORE, as_json: opt.AsJson = False) -> None:
    """List the plans, with the time that each has saved."""
    from planopt.cli import views
    from planopt.runtime.plans import list_plans
    from planopt.store import Store
    from planopt.store.captures import lookups

    with Store(store, create=False) as opened:
        (views.print_json if as_json else views.print_plans)(list_plans(opened))
        if not as_json:
            views.print_lookups(lookups(opened))


@app.command()
def show(name: Name, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Print a plan's query, figures and patch, as JSON."""
    from planopt.cli import views
    from planopt.runtime.plans import describe_plan, find_plan
    from planopt.store import Store

    with Store(store, create=False) as opened:
        views.print_json(describe_plan(opened, find_plan(opened, name)))


@app.command()
def accept(
    name: Name,
    store: opt.StoreFile = DEFAULT_STORE,
    undo: Annotated[bool, typer.Option("--undo", help="Make it a tested plan again.")] = False,
) -> None:
    """Read a tested plan, and let it run on any data. At a terminal, it asks first."""
    from planopt.cli import views
    from planopt.runtime import accepting
    from planopt.runtime.plans import describe_plan, find_plan
    from planopt.store import Store

    with Store(store, create=False) as opened:
        winner = find_plan(opened, name)
        if winner.level != "proved" and not undo:
            sql = describe_plan(opened, winner)["sql"]
            views.print_review(winner, sql, accepting.evidence_of(winner))
            if winner.level == "tested" and sys.stdin and sys.stdin.isatty():
                typer.confirm("Accept it?", abort=True)
        level = (accepting.take_back if undo else accepting.accept)(opened, winner)
    views.print_lines(f"The plan for {winner.name} is {level}.")


@app.command()
def disable(name: Name, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Run the stock plan instead, even after tuning again."""
    _change(store, name, "disabled")


@app.command()
def enable(name: Name, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Undo disable, pin, a demotion or a quarantine."""
    _change(store, name, "active")


@app.command()
def pin(name: Name, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Keep a plan from being demoted or replaced."""
    _change(store, name, "pinned")


@app.command()
def remove(name: Name, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Delete a plan."""
    _change(store, name, "removed")


@app.command()
def verify(
    names: Annotated[list[str] | None, typer.Argument(metavar="[PLAN...]")] = None,
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    as_json: opt.AsJson = False,
) -> None:
    """Put plans through the gates again, by default all. One that no longer wins is demoted."""
    reverify(names, 0, data, setup, context, store, None, as_json)


@app.command()
def check(
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    as_json: opt.AsJson = False,
) -> None:
    """Exit with 1 if a plan that is not disabled has stopped applying. No query is run."""
    from planopt.cli import views
    from planopt.engine.source import Source
    from planopt.runtime.checking import check_plans
    from planopt.store import Store

    with Store(store, create=False) as opened:
        checked = check_plans(Source(data, setup, context).open(), opened)
    if as_json:
        views.print_json(checked)
    else:
        rows = ((c["name"], c["state"], c["cause"]) for c in checked)
        views.print_table(("query", "state", "cause"), rows)
    if stopped := sum(each["stopped"] for each in checked):
        raise InputError(f"{stopped} of {len(checked)} plans have stopped applying")


@app.command()
def export(folder: Folder, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Write one file of text for each plan. `attach` and --store read such a folder."""
    from planopt.runtime.plans import stored_plans
    from planopt.store import Store
    from planopt.store.plan_files import write_plan_files

    with Store(store, create=False) as opened:
        written = write_plan_files(folder, stored_plans(opened))
    print(f"{folder} holds {len(written)} plans.")


@app.command("import")
def import_(folder: Folder, store: opt.StoreFile = DEFAULT_STORE) -> None:
    """Copy the plans of an exported folder into the store, to verify or tune them again."""
    from planopt.store import Store
    from planopt.store.plan_files import read_plan_files

    if not (records := read_plan_files(folder)):
        raise InputError(f"{folder} has no exported plans")
    with Store(store) as opened, opened.transaction():
        for record in records:
            opened.put(record)
    print(f"{len(records) // 2} plans were copied.")


def _change(store: str, name: str, state: str) -> None:
    from planopt.runtime.plans import find_plan, remove_plan, set_state
    from planopt.store import Store
    from planopt.store.records import PlanState

    with Store(store, create=False) as opened:
        winner = find_plan(opened, name)
        if state == "removed":
            remove_plan(opened, winner)
        else:
            set_state(opened, winner, PlanState(state))
    print(f"The plan for {winner.name} is {state}.")
