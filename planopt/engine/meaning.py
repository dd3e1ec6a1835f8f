"""The one place that decides what a query means: the plan that it has in the twin context."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pyarrow as pa
from cachetools import LRUCache
from datafusion import DataFrame, LogicalPlan, SessionContext

from planopt.engine.catalog import Catalog, Extras, ViewSource, as_defined, as_planned
from planopt.engine.derivation import Derivation
from planopt.engine.files import TablePath, table_sql
from planopt.engine.kept_parts import with_kept_parts
from planopt.engine.lower import lower
from planopt.engine.origins import fingerprint, functions_fingerprint, same_plan, tables_in
from planopt.engine.program import PARSER_OPTIONS
from planopt.engine.query_text import QueryText, standing_for
from planopt.engine.session import FUNCTION_KINDS, engine_errors, own_functions, session_options
from planopt.engine.sql_text import statement_words
from planopt.engine.twin import Twin
from planopt.errors import Unsupported
from planopt.plan.document import to_document
from planopt.plan.functions import is_bound
from planopt.plan.nodes import Aggregate, Join, Union, Window
from planopt.plan.normal_form import digest
from planopt.plan.plan import Plan
from planopt.plan.volatile import has_unordered_aggregate

_REMEMBERED = 1_000
Asked = QueryText | Derivation


@dataclass(frozen=True)
class Meaning:
    """Queries with one `digest` give the same rows on any data. `schema` is that of those rows,
    which a saved plan does not give. `borrowed` tables must be taken from the stock plan. `sql`
    is the text that stands for a DataFrame. `declared` is a digest of its types alone."""

    plan: Plan
    schema: pa.Schema | None
    digest: str
    borrowed: frozenset[TablePath] = frozenset()
    sql: str = ""
    declared: str = ""


@dataclass
class _Watched:
    """A view or frame keeps its tables and functions. A meaning is right while they are these."""

    tables: dict[TablePath, None] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)

    def fingerprints(self, ctx: SessionContext) -> list[object]:
        names = map(table_sql, self.tables)
        tables = (ctx.table_exist(name) and fingerprint(ctx.table(name)) for name in names)
        return [*tables, functions_fingerprint(ctx, self.functions)]


@dataclass(frozen=True)
class _Found:
    """It stands for as long as its `basis` and the fingerprints are the same."""

    outcome: Meaning | str
    basis: tuple[LogicalPlan, Mapping[str, str], list[Hashable]]
    watched: _Watched
    fingerprints: list[object]


class Meanings:
    """Remembers the meanings of one context's queries. Safe to use from several threads."""

    def __init__(self, ctx: SessionContext) -> None:
        self._ctx = ctx
        self._lock = threading.Lock()
        self._found: LRUCache[Hashable, _Found] = LRUCache(_REMEMBERED)

    def of(self, asked: Asked, stock: DataFrame) -> Meaning:
        """`stock` is the context's frame for it. Raises `Unsupported`, with the reason."""
        ctx, unbound, roots = self._ctx, stock, list[Hashable]()
        if isinstance(asked, Derivation):
            roots = [fingerprint(root.frame) for root in asked.named_roots]
        elif asked.symbolic:
            unbound = QueryText(asked.sql).frame(ctx)
        basis = unbound.logical_plan(), session_options(ctx), roots
        with self._lock:
            found = self._found.get(asked.key)
        if not (
            found and found.basis == basis and found.watched.fingerprints(ctx) == found.fingerprints
        ):
            finder = _Finder(ctx, stock)
            try:
                outcome: Meaning | str = finder.meaning(asked)
            except Unsupported as reason:
                outcome = str(reason)
            found = _Found(outcome, basis, finder.watched, finder.watched.fingerprints(ctx))
            with self._lock:
                self._found[asked.key] = found
        if isinstance(found.outcome, str):
            raise Unsupported(found.outcome)
        return found.outcome


def lifted_whole(ctx: SessionContext, text: QueryText, stock: DataFrame) -> Meaning:
    """With no kept part."""
    return _Finder(ctx, stock).lifted(text, Extras(), whole=True)


class _Finder:
    def __init__(self, ctx: SessionContext, stock: DataFrame) -> None:
        self.watched = _Watched()
        self._ctx = ctx
        self._stock = stock
        self._views: dict[TablePath, None] = {}

    def meaning(self, asked: Asked) -> Meaning:
        if isinstance(asked, Derivation):
            return self._of_frame(asked)
        try:
            whole = self.lifted(asked, Extras(), whole=True)
        except Unsupported as reason:
            if parted := self._in_parts(asked):
                return parted
            raise reason from None
        return (has_unordered_aggregate(whole.plan) and self._in_parts(asked)) or whole

    def _in_parts(self, text: QueryText) -> Meaning | None:
        def lifts(part: QueryText, extras: Extras) -> bool:
            with suppress(Unsupported):
                return not has_unordered_aggregate(self.lifted(part, extras).plan)
            return False

        with suppress(Unsupported), engine_errors(Unsupported):
            if text.frame(self._ctx).logical_plan() == self._stock.logical_plan():
                rest, extras = with_kept_parts(self._ctx, text, [*self._views], lifts)
                found = self._named(self.lifted(rest, extras)) if extras.kept else None
                return found if found and _has_more_than_parts(found.plan) else None
        return None

    def _of_frame(self, derivation: Derivation) -> Meaning:
        """A frame is tuned as SQL, so it means what that SQL does."""
        options = session_options(self._ctx)
        if any(options[n].lower() != v for n, v in PARSER_OPTIONS.items() if "limit" not in n):
            raise Unsupported("a DataFrame is tuned as SQL, which takes the usual parser options")
        extras = Extras(derivation.source_frames)
        first = self.lifted(derivation, extras, whole=True)
        sql = lower(first.plan).statements[-1].sql
        sql = standing_for(sql, derivation.outline, derivation.words)
        return replace(self.lifted(QueryText(sql), extras), borrowed=first.borrowed, sql=sql)

    def lifted(self, asked: Asked, extras: Extras, whole: bool = False) -> Meaning:
        """Only the `whole` query can be held against the stock frame."""
        reasons: list[Unsupported] = []
        for view_source in (as_defined, as_planned):
            try:
                with engine_errors(Unsupported):
                    meaning = self._with_views(asked, extras, whole, view_source)
                    return self._named(meaning) if whole else meaning
            except Unsupported as reason:
                reasons.append(reason)
            if not self._views:
                break
        raise reasons[0]

    def _with_views(self, asked: Asked, extras: Extras, whole: bool, views: ViewSource) -> Meaning:
        catalog, made = Catalog(self._ctx, views, extras), list[tuple[DataFrame, DataFrame]]()
        try:
            copy = catalog.frame(asked.frame)
        finally:
            self._views |= dict.fromkeys(catalog.seen_views)
        if isinstance(asked, Derivation):
            made = [(root.frame, catalog.frame(root.again)) for root in asked.named_roots]
            for path in extras.frames:
                catalog.copy(path)
        if catalog.views or made:
            self.watched.tables |= dict.fromkeys((*catalog.tables, *catalog.views))
            shown = self._stock.logical_plan().display_indent()
            self.watched.functions.update(n for _, n in own_functions(self._ctx) if n in shown)
        if isinstance(asked, Derivation):
            twin = Twin(catalog, asked.shown)
            plan, schema = twin.lift(asked.frame_by_names)
        else:
            twin = Twin(catalog, asked.sql)
            plan, schema = twin.lift_text(asked)
        borrowed = frozenset(catalog.borrowed(made) - extras.frames.keys())
        tables_in(self._ctx, self._stock, borrowed)
        if not (same_plan(copy, self._stock) if whole else self._calls_builtins(catalog, asked)):
            raise Unsupported(
                "it calls a function of yours that has the name of one of DataFusion's"
            )
        types, named = [*map(str, schema.types)], (f for f in plan.functions if not is_bound(f))
        form = to_document(plan), twin.declarations(plan, plan.functions), types
        declared = digest((twin.declarations(plan, named), types))
        return Meaning(plan, schema, digest(form), borrowed, declared=declared)

    def _calls_builtins(self, catalog: Catalog, text: Asked) -> bool:
        """Whether the user's function of each name gives the same plan. It spoils the mirror."""
        assert isinstance(text, QueryText)
        plan, words = text.frame(catalog.mirror).logical_plan(), statement_words(text.sql)
        for kind in FUNCTION_KINDS:
            for name in {word.lstrip('"') for word in words}.intersection(kind.names(self._ctx)):
                kind.copy(name, self._ctx, catalog.mirror)
                if text.frame(catalog.mirror).logical_plan() != plan:
                    return False
        return True

    def _named(self, meaning: Meaning) -> Meaning:
        """The twin's stand-ins show in the names of columns that have no alias."""
        values = (value for _, value in meaning.plan.output)
        output = tuple(zip(self._stock.schema().names, values, strict=True))
        if output == meaning.plan.output:
            return meaning
        renamed = digest((meaning.digest, self._stock.schema().names))
        return replace(meaning, plan=replace(meaning.plan, output=output), digest=renamed)


def _has_more_than_parts(plan: Plan) -> bool:
    return bool(plan.table_paths) or any(
        isinstance(n, Join | Aggregate | Window | Union) for n in plan.nodes
    )
