"""Runs a tuning session with live progress on standard error, and reports how it ended."""

from __future__ import annotations

import resource
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer
from rich.console import Console
from rich.text import Text

from planopt.cli import views
from planopt.engine.worker import Worker
from planopt.errors import InputError
from planopt.propose.proposer import Trial
from planopt.report.data import Report
from planopt.report.words import duration, interval
from planopt.runtime.accepting import waiting_plans
from planopt.store import Store
from planopt.tuning.queries import Query
from planopt.tuning.request import Options
from planopt.tuning.result import Result, Status
from planopt.tuning.session import Session
from planopt.tuning.study import Study

_INTERRUPTED = 130
_console = Console(stderr=True, soft_wrap=True)


@dataclass
class Outcome:
    session: Session
    worker: Worker
    finished: list[tuple[Query, Result]]

    @property
    def results(self) -> list[Result]:
        return [result for _, result in self.finished]

    def show(self, as_json: bool = False) -> None:
        if as_json:
            views.print_json([result.to_json() for result in self.results])
        else:
            views.print_results(self.results)
        if folder := self.session.request.options.report:
            self.write_report("Tuning report", folder)
        if waiting := waiting_plans(self.session.journal.store):
            print(views.waiting_text(waiting), file=sys.stderr if as_json else sys.stdout)

    def write_report(self, title: str, folder: Path) -> Report:
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        # DuckDB and the drawing libraries are slow to import, and only reports need them.
        from planopt.bench.run import timed_entry
        from planopt.report.write import write_report

        entries = []
        with _console.status("Timing") as status:
            for query, result in self.finished:
                status.update(Text(f"Timing {query.name} beside DuckDB"))
                entries.append(timed_entry(self.worker, self.session.journal.store, query, result))
        command = ("URL" if "://" in word else word for word in sys.argv[1:])  # It may be secret.
        report = Report(title, shlex.join(["planopt", *command]), entries, peak)
        write_report(report, folder)
        _say(f"Wrote {folder / 'report.html'}")
        return report

    def exit(self) -> None:
        for result in self.results:
            if result.status is Status.ERROR:
                print(f"planopt: {result.name}: {result.summary}", file=sys.stderr)
        if self.session.problem:
            raise InputError(f"the model was not used: {self.session.problem}")
        failed = any(result.status is Status.ERROR for result in self.results)
        raise typer.Exit(_INTERRUPTED if self.session.interrupted else int(failed))


def tune_all(worker: Worker, store: Store, queries: Sequence[Query], options: Options) -> Outcome:
    options.check()
    worker.start()  # Tables that cannot be opened are one error, not one for each query.
    return follow(Session.start(store, queries, worker.source, options), worker)


def follow(session: Session, worker: Worker) -> Outcome:
    outcome, total = Outcome(session, worker, session.results()), len(session.request.queries)
    with _console.status("Starting") as status:

        def progress(study: Study, trial: Trial | None) -> None:
            times = f"{duration(study.native_seconds)} → {duration(study.best.seconds)}"
            last = f", trial {len(study.trials)}: {trial.verdict}" if trial else ""
            status.update(Text(f"{study.lifted.query.name}: {times}{last}"))

        try:
            for query, result in session.run(worker, progress, _say):
                outcome.finished.append((query, result))
                said = interval(result.speedup) if result.speedup else result.status
                _say(f"[{len(outcome.finished)}/{total}] {query.name}: {said}")
        except KeyboardInterrupt:
            session.interrupted = True
    if session.request.options.total_budget is None:
        places = {id(query): place for place, query in enumerate(session.request.queries)}
        outcome.finished.sort(key=lambda pair: places[id(pair[0])])
    if session.request.options.model:
        _say(f"The model has cost ${session.journal.cost():.2f} in session {session.journal.id}.")
    if session.interrupted:
        _say("Interrupted. What was found is in the store, and `planopt resume` goes on.")
    return outcome


def _say(text: str) -> None:
    _console.print(Text(text))
