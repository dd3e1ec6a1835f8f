"""Finds and replaces parts of a statement by its tokens. No dialect but DataFusion's is parsed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from planopt.engine.sql_text import statement_words, tokens_of
from planopt.plan.functions import CLOCK

# The first token of a part, and the one after its last.
Span = tuple[int, int]
QUERY_WORDS = ("select", "with", "from")
# They skip NULLs, so a row that a FILTER drops may as well give one.
_SKIP_NULLS = frozenset(
    {"count", "sum", "avg", "mean", "min", "max", "median", "stddev", "var"}
) | {"bool_and", "bool_or", "stddev_pop", "stddev_samp", "var_pop", "var_samp"}


class Tokens:
    """Of one statement. `words` are in lower case, but for strings and quoted names, which keep
    their opening quote. `closing` gives each opening bracket's partner."""

    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._tokens = [token for token in tokens_of(sql) if sql[token.start] != ";"]
        self.words = statement_words(sql)
        self.closing: dict[int, int] = {}
        opened = []
        for index, word in enumerate(self.words):
            if word == "(":
                opened.append(index)
            elif word == ")" and opened:
                self.closing[opened.pop()] = index

    def __getitem__(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def after(self, index: int) -> int:
        """The next token that is not inside a bracket which opens at `index`."""
        return self.closing.get(index, index) + 1

    def level(self, start: int = 0, end: int | None = None) -> Iterator[int]:
        """The tokens that are inside no further bracket."""
        while start < (len(self.words) if end is None else end):
            yield start
            start = self.after(start)

    def text(self, span: Span | None = None, replaced: Mapping[Span, str] | None = None) -> str:
        """Without comments. Of replaced spans that overlap, the outer one counts."""
        index, end = span or (0, len(self.words))
        starts = {
            first: (last, new)
            for (first, last), new in sorted((replaced or {}).items())
            if last <= end
        }
        parts: list[str] = []
        while index < end:
            token = self._tokens[index]
            if parts and self._tokens[index - 1].end + 1 < token.start:
                parts.append(" ")
            index, part = starts.get(index, (index + 1, self._sql[token.start : token.end + 1]))
            parts.append(part)
        return "".join(parts)

    def clock_calls(self) -> dict[Span, str]:
        """Each as a plan spells it."""
        calls = {}
        for index, word in enumerate(self.words):
            called = (self[index + 1], self[index + 2]) == ("(", ")")
            if word in CLOCK and (called or word.startswith("current_")):
                calls[index, index + 1 + 2 * called] = f"{CLOCK[word]}()"
        return calls


def without_window_filters(sql: str) -> str:
    """The plan's encoding loses a window's FILTER, so move it into the call's argument."""
    if "filter" not in sql.lower():
        return sql
    tokens, replaced = Tokens(sql), dict[Span, str]()
    for start, end in tokens.closing.items():
        if tokens[start - 1] in _SKIP_NULLS and (tokens[end + 1], tokens[end + 3]) == (
            "filter",
            "where",
        ):
            last, first = tokens.after(end + 2), start + 1 + (tokens[start + 1] == "distinct")
            if tokens[last] == "over" and "," not in (tokens[i] for i in tokens.level(first, end)):
                value = "1" if tokens[first] == "*" else tokens.text((first, end), replaced)
                condition = tokens.text((end + 4, last - 1), replaced)
                replaced[first, last] = f"CASE WHEN {condition} THEN {value} END)"
    return tokens.text(replaced=replaced) if replaced else sql
