"""Says whether an outcome is one that stock DataFusion could give for a query."""

from functools import cached_property

from planopt.engine.files import table_sql
from planopt.engine.lower import lower
from planopt.engine.program import collect, table_of
from planopt.engine.session import engine_errors
from planopt.errors import RunFailed
from planopt.plan.floats import is_pruned_inexactly
from planopt.plan.nodes import Scan
from planopt.verify.leeway import Comparison, with_leeway
from planopt.verify.results import Expected

# These only save work. Where stock's rows or errors depend on them, it has either outcome.
NO_KEY_FILTERS = {"optimizer.enable_dynamic_filter_pushdown": "false"}
NO_STATISTICS = {"execution.collect_statistics": "false"}
SIDES_AS_WRITTEN = {"optimizer.join_reordering": "false"}
# Above a join, stock can prune one table by a condition on another's column of the same name.
NO_PRUNING = {"execution.parquet.pruning": "false", "execution.parquet.enable_page_index": "false"}
# Reading a struct's field early, stock can lose a computed column that is named like a stored one.
FIELDS_LATE = {"optimizer.enable_leaf_expression_pushdown": "false"}
# A pyarrow dataset lets NULLs pass a long NOT IN. The same rows in memory do not.
NO_DATASETS = {"datasets": False}


def outcome(run):
    """The rows, or the error."""
    try:
        with engine_errors(RunFailed):
            return run()
    except RunFailed as error:
        return error


class Oracle:
    def __init__(self, database, ctx, sql, plan):
        self._database, self._ctx, self._sql, self._plan = database, ctx, sql, plan
        self.stock = self._stock(ctx)

    def run(self, plan):
        return outcome(lambda: collect(self._ctx, lower(plan)))

    def compare(self, rows):
        first = self._compare(self.stock, rows)
        if not first.difference:
            return first
        answers = [each for each in self._others if not isinstance(each, RunFailed)]
        if not self.stock.num_rows:  # Its frame can state other types than its optimized plan.
            answers.append(self._ctx.sql(self._sql).to_arrow_table())
        others = (self._compare(each, rows) for each in answers)
        return next((each for each in others if not each.difference), first)

    def always_breaks(self, plan, error):
        """DataFusion itself breaks on a few plans, whatever the rows. Tuning stores none."""
        own_fault = str(error).startswith(("Optimizer rule", "SanityCheckPlan", "Internal error"))
        calm = own_fault and outcome(lambda: collect(self._database.context("calm"), lower(plan)))
        return str(calm) == str(error)

    def could_raise(self):
        return self.has_unreadable_file or any(isinstance(e, RunFailed) for e in self._others)

    @cached_property
    def has_unreadable_file(self):
        tables = (self._ctx.table(table_sql(path)) for path in self._plan.table_paths)
        return any(isinstance(outcome(table.collect), RunFailed) for table in tables)

    def _stock(self, ctx):
        return outcome(lambda: table_of(ctx, ctx.sql(self._sql)))

    @cached_property
    def _others(self):
        variants = [NO_KEY_FILTERS, NO_KEY_FILTERS | SIDES_AS_WRITTEN, NO_STATISTICS, FIELDS_LATE]
        if not any(isinstance(n, Scan) and is_pruned_inexactly(n) for n in self._plan.nodes):
            variants.append(NO_PRUNING | NO_STATISTICS)
        if self._database.kind == "dataset":
            variants.append(NO_DATASETS)
        return [self._stock(self._database.context(keys=False, **each)) for each in variants]

    def _compare(self, stock, rows):
        expected = Expected(stock, self._plan, lambda plan: collect(self._ctx, lower(plan)))
        found = outcome(lambda: with_leeway(expected, rows))
        return Comparison(f"cannot compare: {found}") if isinstance(found, RunFailed) else found
