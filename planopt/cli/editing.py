"""The commands for playing the proposer: show, prompt and try."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from planopt.cli import options as opt
from planopt.defaults import DEFAULT_CONTEXT_WINDOW, DEFAULT_MODEL, DEFAULT_STORE
from planopt.errors import InputError

if TYPE_CHECKING:
    from planopt.desk import Desk
    from planopt.tuning.queries import Query


def show(
    file: opt.QueryFile,
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    best: opt.Best = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan document.")] = False,
) -> None:
    """Print a query's plan as a tree with measured facts, or as the document to patch."""
    from planopt.cli import views

    with open_desk(file, data, setup, context, store if best else None) as (desk, query):
        if as_json:
            views.print_document(
                desk.show(query, best).plan.document if best else desk.document(query)
            )
        else:
            views.print_tree(desk.show(query, best))


def prompt(
    file: opt.QueryFile,
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    best: opt.Best = False,
    model: opt.Model = DEFAULT_MODEL,
    context_window: opt.ContextWindow = DEFAULT_CONTEXT_WINDOW,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole request.")] = False,
) -> None:
    """Print what the model would be sent. Nothing is sent. `try` takes a reply to it."""
    from planopt.cli import views
    from planopt.propose.model.options import ModelOptions
    from planopt.propose.model.prompt import request_text

    exists = best or "://" in store or Path(store).exists()
    with open_desk(file, data, setup, context, store if exists else None) as (desk, query):
        request = desk.prompt(query, ModelOptions(model=model, context_window=context_window), best)
    if as_json:
        views.print_json(request)
    else:
        print(request_text(request))


def try_patch(
    file: opt.QueryFile,
    patch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An RFC 6902 JSON Patch, or a reply to `prompt`."),
    ] = None,
    sql: Annotated[Path | None, typer.Option(metavar="FILE", help="The query, rewritten.")] = None,
    data: opt.Data = None,
    setup: opt.Setup = None,
    context: opt.Context = None,
    store: opt.StoreFile = DEFAULT_STORE,
    best: opt.Best = False,
    as_json: opt.AsJson = False,
) -> None:
    """Put one patch or rewrite through all the gates, and keep it if it wins.

    Exits with 1 unless it gives the right rows.
    """
    from rich.console import Console

    from planopt.cli import views
    from planopt.desk import edit_of
    from planopt.engine.sql_text import read_text
    from planopt.plan.patch import MAX_DOCUMENT_BYTES

    try:
        given = json.loads(read_text(patch, MAX_DOCUMENT_BYTES)) if patch else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{patch} is not valid JSON: {error}") from None
    edit = edit_of(given, read_text(sql) if sql else None)
    with (
        Console(stderr=True).status("Running it. A win is then tested, which can take minutes"),
        open_desk(file, data, setup, context, store, create=True) as (desk, query),
    ):
        tried = desk.try_patch(query, edit, best)
    if as_json:
        verdicts = [each.to_json() for each in tried]
        views.print_json(
            verdicts if isinstance(edit, dict) and "candidates" in edit else verdicts[0]
        )
    else:
        for each in tried:
            views.print_verdict(each)
    if not all(each.speedup for each in tried):
        raise typer.Exit(1)


@contextmanager
def open_desk(
    file: Path,
    data: Path | None,
    setup: Path | None,
    context: str | None,
    store: str | None,
    create: bool = False,
) -> Iterator[tuple[Desk, Query]]:
    """Without a `store`, an empty one is used and thrown away."""
    from planopt.desk import Desk
    from planopt.engine.source import Source
    from planopt.engine.worker import Worker
    from planopt.store import Store
    from planopt.tuning.queries import read_query

    query = read_query(file)
    with (
        tempfile.TemporaryDirectory(prefix="planopt-") as scratch,
        Worker(Source(data, setup, context)) as worker,
        Store(store or f"{scratch}/{DEFAULT_STORE}", create or not store) as opened,
    ):
        yield Desk(worker, opened), query
