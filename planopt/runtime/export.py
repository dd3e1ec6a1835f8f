"""A stored plan as a plain SQL script, for DataFusion without planopt."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from planopt.engine.program import PARSER_OPTIONS, Program
from planopt.engine.resources import Limits
from planopt.engine.session import set_statement
from planopt.engine.sql_text import statement_words
from planopt.errors import Unsupported
from planopt.plan.expr import string

_RECURSION_LIMIT, _SHALLOW = "datafusion.sql_parser.recursion_limit", 12
_QUOTED = re.compile(r"""(VARCHAR )?'((?:[^']|'')*)'|"(?:[^"]|"")*\"""")
# A script is split at semicolons, and its comments are dropped by lines.
_AWKWARD = re.compile(r"([;\r\n])")


def sql_script(program: Program, current: Mapping[str, str], remarks: Iterable[str]) -> str:
    """`current` are the session's settings, which the script assumes, and puts back."""
    lines = [f"-- {remark}" for remark in remarks]
    if len(set(program.columns)) < len(program.columns):
        lines.append("-- Output columns that share a name get a number after it.")
    lines += (f"{sql};" for sql, _ in script_statements(program, current))
    return "\n".join(lines) + "\n"


def script_statements(program: Program, current: Mapping[str, str]) -> Iterator[tuple[str, bool]]:
    """Each statement, and whether it is the query. None keeps an option of an earlier one."""
    changed: dict[str, str] = {}
    for statement in program.statements:
        options = {name: current[name] for name in changed} | PARSER_OPTIONS
        if _depth(statement.sql) < _SHALLOW:
            del options[_RECURSION_LIMIT]
        for name, value in (options | statement.options_within(Limits.of(current))).items():
            now = changed.get(name) or set_statement(name, current.get(name))
            if now != (sql := set_statement(name, value)):
                changed[name] = sql
                yield sql, False
        create = f"CREATE OR REPLACE TABLE {statement.stage} AS\n" if statement.stage else ""
        yield create + _QUOTED.sub(_harmless, statement.sql), not statement.stage
    yield from ((f"DROP TABLE {each.stage}", False) for each in program.statements if each.stage)
    yield from ((f"SET {name} = {string(current[name]).sql}", False) for name in changed)


def _depth(sql: str) -> int:
    steps = ((word in ("(", "case")) - (word in (")", "end")) for word in statement_words(sql))
    return max(accumulate(steps))


def _harmless(quoted: re.Match[str]) -> str:
    if not _AWKWARD.search(quoted[0]):
        return quoted[0]
    if quoted[2] is None:
        raise Unsupported(f"a script cannot hold the name {quoted[0]!r}")
    parts = _AWKWARD.split(quoted[2])
    joined = ", ".join(f"chr({ord(p)})" if _AWKWARD.fullmatch(p) else f"'{p}'" for p in parts)
    return f"arrow_cast(concat({joined}), '{'Utf8View' if quoted[1] else 'Utf8'}')"
