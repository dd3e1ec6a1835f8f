"""Works out how a table's CSV files are written, and refuses those that would be misread."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from datafusion import CsvReadOptions

from planopt.errors import InputError

_SAMPLE_BYTES = 1 << 20
# DataFusion's own 1,000 often miss a column's first fraction, or its first "NA".
_TYPED_ROWS = 50_000
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_SNIFF = """SELECT Delimiter, SkipRows FROM sniff_csv(
    ?, header = true, quote = '"', escape = '"', comment = '', all_varchar = true)"""


def csv_options(files: Sequence[Path]) -> CsvReadOptions:
    csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_BYTES))
    separator, header, broken = "", None, False
    for file in files:
        text = _sample(file)
        try:
            _check_lines(text)
            separator = separator or _separator(text)
            names, *rows = filter(None, csv.reader(io.StringIO(text), delimiter=separator))
            _check_rows(names, rows)
        except (InputError, csv.Error) as error:
            raise InputError(f"{file.name}: {error}") from None
        # DataFusion matches a CSV file's columns by position.
        if names != (header := header or names):
            raise InputError(f"{file.name} has other columns than {files[0].name}")
        # Reading a file in parallel would split it inside such a value.
        broken = broken or any("\n" in value for row in (names, *rows) for value in row)
    return CsvReadOptions(
        delimiter=separator, newlines_in_values=broken, schema_infer_max_records=_TYPED_ROWS
    )


def _sample(file: Path) -> str:
    """Its first whole rows."""
    with pa.input_stream(file) as stream:
        data = stream.read(_SAMPLE_BYTES)
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text: save it as UTF-8") from None
    if not text.strip():
        raise InputError(f"{file.name} has no header")
    text = re.sub(r"\r\n?", "\n", text)
    if len(data) < _SAMPLE_BYTES:
        return text
    return text[: max((m.end() for m in re.finditer(r'"[^"]*"?|(\n)', text) if m[1]), default=None)]


def _check_lines(text: str) -> None:
    if marker := re.match(r'"?sep=.', text, re.IGNORECASE):
        raise InputError(f"its first line, {marker[0]}, is not its header: remove that line")
    if re.search(r"^\t* [ \t]*$", re.sub(r'"[^"]*"', '""', text), re.MULTILINE):
        raise InputError("it has a line of nothing but spaces: remove that line")


def _separator(text: str) -> str:
    import duckdb  # Slow to import, and most tables are not CSV.

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as sample, duckdb.connect() as duck:
        sample.write(text.lstrip("\n"))
        sample.flush()
        try:
            [(separator, skipped)] = duck.execute(_SNIFF, [sample.name]).fetchall()
        except duckdb.Error:
            raise InputError("its rows have different numbers of fields") from None
    if skipped:
        raise InputError(
            "its first line has fewer fields than its rows: remove any title above the header,"
            " and write decimal commas as points"
        )
    return str(separator)


def _check_rows(names: list[str], rows: list[list[str]]) -> None:
    columns = [
        [value.strip() for value in column if value.strip()] for column in zip(*rows, strict=False)
    ]
    padded = len(names) > 1 and not any(names[1:])
    # Under a title, the header is the only text in each column of numbers.
    numeric = [values for values in columns if _are_numbers(values[1:])]
    if padded or (
        numeric
        and not any(map(_are_numbers, numeric))
        and len({*rows[0]} - {""}) == len(names)
        and len(rows) > 2
    ):
        raise InputError(
            "its first line looks like a title: remove what is above the header,"
            " or the text in the first row of its columns of numbers"
        )
    for name, values in zip(names, columns, strict=False):
        if _are_numbers(values) and any("," in value for value in values):
            raise InputError(
                f"the numbers in column {name} have decimal commas or thousands separators,"
                " and would be read as text: write them as 1234.5"
            )


def _are_numbers(values: list[str]) -> bool:
    return bool(values) and all(map(_NUMBER.fullmatch, values))
