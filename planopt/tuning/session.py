"""One whole tuning command: a queue of queries, checkpointed after each trial."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from datafusion import SessionContext

from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.errors import InputError
from planopt.memory.journal import Journal, summaries
from planopt.store import Store
from planopt.tuning import schedule
from planopt.tuning.budget import MOST_BUDGET
from planopt.tuning.queries import Query
from planopt.tuning.request import Options, Request
from planopt.tuning.result import Result, Status
from planopt.tuning.tuner import Progress, Tuner


class Session:
    """`problem` is why the model was given up, if it was."""

    def __init__(self, journal: Journal, request: Request) -> None:
        self.journal = journal
        self.request = request
        self.interrupted = False
        self.problem: str | None = None

    @staticmethod
    def start(store: Store, queries: Sequence[Query], source: Source, options: Options) -> Session:
        options.check()
        request = Request.of(queries, source, options)
        title = ", ".join(query.name for query in queries[:20])
        return Session(
            Journal.start(store, title, len(queries), request.model_dump_json()), request
        )

    @staticmethod
    def open(store: Store, session_id: str | None = None) -> Session:
        journal = Journal.open(store, session_id)
        return Session(journal, Request.model_validate_json(journal.read("request")))

    def resume(self) -> None:
        request = self.request
        if not (request.data or request.setup or request.context):
            raise InputError("this session's tables came from Python: call planopt.tune again")
        request.options.check()
        self.journal.append(f"resumed/{self.journal.manifest.resumes}", "resumed", None)

    def results(self) -> list[tuple[Query, Result]]:
        """Of the queries that are done."""
        bodies = (self.journal.read(f"{n}/result") for n in sorted(self.journal.state.done))
        return [(self.request.queries[b["query"]], Result.load(b["result"])) for b in bodies]

    def to_json(self) -> dict[str, Any]:
        [summary] = summaries(self.journal.store, id=self.journal.id)
        return summary | {"results": [result.public().to_json() for _, result in self.results()]}

    def run(
        self,
        worker: Worker,
        progress: Progress = lambda study, trial: None,
        notify: Callable[[str], None] = lambda text: None,
        live: SessionContext | None = None,
    ) -> Iterator[tuple[Query, Result]]:
        """Tune the queries that are not done. `notify` hears of the model's faults."""
        journal, options = self.journal, self.request.options
        if options.cluster:
            from planopt.tuning.cluster import run_on_cluster  # Dask is an extra.

            yield from run_on_cluster(journal, self.request, worker.source)
            return
        tuner = Tuner(worker, journal.store, journal, progress, live)
        model = options.model_proposer(journal, notify)
        waiting = self._waiting(worker)
        while waiting and not self.interrupted:
            number, budget = waiting[0].number, options.budget
            query = self.request.queries[number]
            if options.total_budget is not None:
                share = schedule.share(waiting, options.total_budget - journal.manifest.seconds)
                budget = share and min(share, budget or share)
            if budget is None and options.total_budget is not None:
                late = Result(query.name, Status.NO_GAIN, "the total budget ran out before it")
                result = tuner.finish(number, late)
            else:
                proposers = options.proposers(journal.store, query, model)
                result = tuner.tune(query, proposers, budget, options.detailed, number)
            self.interrupted, self.problem = tuner.interrupted, getattr(model, "problem", None)
            del waiting[0]
            yield query, result

    def _waiting(self, worker: Worker) -> list[schedule.Slot]:
        queries, options = self.request.queries, self.request.options
        total = options.total_budget
        # The cost limit may end the calls early, so those with most room are asked about first.
        if total is None and options.model and not options.model.replay and len(queries) > 1:
            total = MOST_BUDGET * len(queries)
        if total is not None and self.journal.read("order") is None:
            self.journal.append("order", "order", schedule.survey(worker, queries, total))
        order = self.journal.read("order") or [[number] for number in range(len(queries))]
        done = set(self.journal.state.done)
        return [schedule.Slot(*slot) for slot in order if slot[0] not in done]
