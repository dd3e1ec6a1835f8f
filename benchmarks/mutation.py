"""Puts mutants of a store's rewrites through the gates, and prints those that pass.

    python -m benchmarks.mutation STORE DATA [MUTANTS]

A mutant that passes is either as right as its rewrite, or a fault of the gates: read each one.
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from planopt.engine.source import Source
from planopt.engine.worker import Worker
from planopt.memory.shapes import REWRITE
from planopt.plan.patch import diff, patched_plan
from planopt.propose.proposer import Proposal
from planopt.store import Store
from planopt.store.records import Credit
from planopt.tuning.queries import stored_query
from planopt.tuning.trust import MANY_DATABASES
from planopt.tuning.tuner import Tuner
from planopt.verify.verdict import Refused
from tests.mutants import mutants


def outcome(study, mutant):
    trial = study.tell("mutation", Proposal(diff(study.original, mutant), "", study.original))
    detail = trial.detail
    if trial.candidate and trial.candidate.structure:
        try:
            study.trust.test(mutant, MANY_DATABASES)
        except Refused as refusal:
            detail = str(refusal)
    if not detail:
        return "passed"
    return "refused with a counterexample" if "counterexample" in detail else f"{trial.verdict}"


def main(location, data, wanted):
    store, rng, counts = Store(location, create=False), random.Random(0), Counter()
    wins = store.find(Credit, Credit.edit.startswith(REWRITE), order=Credit.query)
    with Worker(Source(data)) as worker, tempfile.TemporaryDirectory() as folder:
        tuner = Tuner(worker, Store(f"{folder}/empty.db"))
        for left, win in zip(range(len(wins), 0, -1), wins, strict=True):
            study = tuner.study(query := stored_query(store, win.query))
            document, patch = win.example["document"], win.example["patch"]
            rewrite = patched_plan(document, patch, study.original.tables)
            found = list(mutants(rewrite))
            share = min(-((counts.total() - wanted) // left), len(found))
            for kind, mutant in rng.sample(found, share):
                counts[kind, result := outcome(study, mutant)] += 1
                if result != "refused with a counterexample":
                    print(query.name, kind, result, json.dumps(diff(rewrite, mutant)), sep="; ")
            print(f"{query.name}: {counts.total()} so far", flush=True)
    for (kind, result), count in sorted(counts.items()):
        print(f"{count:4} {kind}: {result}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int((sys.argv[3:] or [300])[0]))
