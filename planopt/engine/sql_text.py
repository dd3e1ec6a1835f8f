"""SQL as people save it: files of statements, with any comments, spacing and keyword case."""

import re
from collections.abc import Mapping
from pathlib import Path

from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

from planopt.engine.sql_limits import ESCAPED_STRING, MAX_SQL_BYTES, check_limits
from planopt.errors import InputError

_KEEPS_CASE = {
    TokenType.STRING: "'",
    TokenType.NATIONAL_STRING: "n'",
    TokenType.IDENTIFIER: '"',
    TokenType.BYTE_STRING: "e'",
    TokenType.HEREDOC_STRING: "$'",
}
_PARAMETERS = re.compile(
    rf"""--[^\n]*|/\*.*?\*/|{ESCAPED_STRING}|'[^']*'|"[^"]*"|\$(?P<name>\w+)""", re.DOTALL
)
LEADING_COMMENTS = r"(?:\s|--[^\n]*|/\*.*?\*/)*+"
_QUERY = re.compile(
    rf"{LEADING_COMMENTS}(?:\(|(?:select|with|from|values)\b)", re.DOTALL | re.IGNORECASE
)


class _Tokenizer(Tokenizer):
    COMMANDS = set()  # noqa: RUF012  # sqlglot would read the rest of these statements as text.
    IDENTIFIERS = ['"', "`"]  # noqa: RUF012
    BYTE_STRINGS = [("e'", "'"), ("E'", "'")]  # noqa: RUF012
    BYTE_STRING_ESCAPES = ["'", "\\"]  # noqa: RUF012
    HEREDOC_STRINGS = ["$"]  # noqa: RUF012
    HEREDOC_TAG_IS_IDENTIFIER = True
    HEREDOC_STRING_ALTERNATIVE = TokenType.PARAMETER
    SINGLE_TOKENS = {**Tokenizer.SINGLE_TOKENS, "$": TokenType.HEREDOC_STRING}  # noqa: RUF012
    VAR_SINGLE_TOKENS = {"$"}  # noqa: RUF012


def read_text(path: Path, limit: int = MAX_SQL_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit:,} bytes")
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text (UTF-16, perhaps): save it as UTF-8")
    return text


def read_statements(path: Path) -> list[str]:
    return split_statements(read_text(path))


def split_statements(text: str) -> list[str]:
    statements: list[list[Token]] = [[]]
    for token in tokens_of(text):
        if token.token_type == TokenType.SEMICOLON:
            statements.append([])
        else:
            statements[-1].append(token)
    return [text[tokens[0].start : tokens[-1].end + 1] for tokens in statements if tokens]


def statement_words(sql: str) -> tuple[str, ...]:
    """The tokens of a statement, the same whatever its spacing, comments and keyword case."""
    return tuple(
        _KEEPS_CASE[token.token_type] + token.text
        if token.token_type in _KEEPS_CASE
        else token.text.lower()
        for token in tokens_of(sql)
        if token.token_type != TokenType.SEMICOLON
    )


def is_query(sql: str) -> bool:
    return bool(_QUERY.match(sql))


def parameter_names(sql: str) -> list[str]:
    found = (
        part["name"] for part in _PARAMETERS.finditer(sql) if not sql.startswith("$", part.end())
    )
    return [name for name in dict.fromkeys(found) if name]


def with_parameters(sql: str, texts: Mapping[str, str]) -> str:
    """With `texts` in place of its $names."""
    return _PARAMETERS.sub(lambda part: texts.get(part["name"], part[0]), sql) if texts else sql


def tokens_of(text: str) -> list[Token]:
    check_limits(text)
    try:
        return _Tokenizer().tokenize(text)
    except TokenError:
        raise InputError("the SQL has a quote or comment that is never closed") from None
