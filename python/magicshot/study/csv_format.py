"""sinter's CSV: written as sinter writes it, and read however an editor or spreadsheet saved it."""

from __future__ import annotations

import codecs
import csv
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from magicshot.errors import ArgumentError
from magicshot.study.stats import TaskStats

COLUMNS = (
    "shots",
    "errors",
    "discards",
    "seconds",
    "decoder",
    "strong_id",
    "json_metadata",
    "custom_counts",
)
_PADDED_WIDTHS = (10, 10, 10, 8)
_DELIMITERS = ",;\t"
# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKED_ENCODINGS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)

OUR_ID_PREFIX = "magicshot"
"""Starts the strong_id of every task of `collect`, whose rows always have custom counts."""


@dataclass(frozen=True)
class Row:
    line: int
    stats: TaskStats
    custom_counts: Mapping[str, int]
    cells: Sequence[str]
    """The text of COLUMNS, then of any columns that the user added."""


@dataclass
class Sheet:
    columns: Sequence[str] = COLUMNS
    rows: list[Row] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        return b"".join(map(_line, [self.columns, *(row.cells for row in self.rows)]))


def compact_json(value: Any) -> str:
    """ASCII, so that every locale reads the same names."""
    return json.dumps(value, separators=(",", ":"), sort_keys=True, allow_nan=False)


def format_row(stats: TaskStats, custom_counts: Mapping[str, int]) -> bytes:
    numbers = map(str, (stats.shots, stats.errors, stats.discards))
    texts = map(compact_json, (stats.json_metadata, custom_counts))
    return _line([*numbers, f"{stats.seconds:.3f}", stats.decoder, stats.strong_id, *texts])


def parse_sheet(data: bytes, name: str) -> Sheet:
    """The rows of a file, without a last line that a crash or a full disk cut short."""
    # A file system may leave zeros where the last write should be.
    lines = re.split(r"\r\n|\r|\n", _decode(data).rstrip("\0"))
    numbered = [
        (number, line) for number, line in enumerate(lines, 1) if line.strip(_DELIMITERS + ' "')
    ]
    if not numbered or (len(numbered) == 1 and _line(COLUMNS).startswith(data.rstrip(b"\0"))):
        return Sheet()
    if len(numbered) > 1 and re.fullmatch(r'"?sep=."?', numbered[0][1]):  # a hint for Excel
        del numbered[0]
    (header_number, header), *body = numbered
    try:
        layout = _Layout(header)
    except ValueError as error:
        raise ArgumentError(f"{name}, line {header_number}: {error}") from None

    sheet = Sheet(layout.columns)
    for number, line in body:
        if line.lstrip("\ufeff").strip() == header.strip():  # as `cat` of two files leaves it
            continue
        if number == body[-1][0] and layout.is_torn(line, has_newline=number < len(lines)):
            break
        try:
            sheet.rows.append(layout.row(number, line))
        except ValueError as error:
            raise ArgumentError(f"{name}, line {number}: {error}") from None
    return sheet


def _line(cells: Sequence[str]) -> bytes:
    padded = [cell.rjust(width) for cell, width in zip(cells, _PADDED_WIDTHS, strict=False)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([*padded, *cells[len(padded) :]])
    return text.getvalue().encode()


def _decode(data: bytes) -> str:
    for marks, encoding in _MARKED_ENCODINGS:
        if data.startswith(marks):
            return data.decode(encoding, errors="replace")
    if data[:2].count(0) == 1:  # UTF-16 with no mark: the header is ASCII
        return data.decode("utf-16-le" if data[0] else "utf-16-be", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


class _Layout:
    """The delimiter and the order of columns that a header announces."""

    def __init__(self, header: str) -> None:
        self._delimiter = max(_DELIMITERS, key=header.strip().count)
        names = [name.strip().strip('"').strip() for name in header.split(self._delimiter)]
        while names and not names[-1]:
            names.pop()
        lowered = [name.lower().replace(" ", "_") for name in names]
        # Files from early versions of sinter have no custom counts.
        if missing := [name for name in COLUMNS[:-1] if name not in lowered]:
            raise ValueError(
                f"{header.strip()[:60]!r} is not the header of a results file: it lacks the "
                f"column {missing[0]!r}. The first line must be {','.join(COLUMNS)}"
            )
        if repeated := [name for name in COLUMNS if lowered.count(name) > 1]:
            raise ValueError(f"the column {repeated[0]!r} stands twice; remove one of them")
        added = [place for place, name in enumerate(lowered) if name not in COLUMNS]
        self._places = [lowered.index(name) if name in lowered else None for name in COLUMNS]
        self._added = added
        self._needed = 1 + max(place for place in self._places if place is not None)
        self._width = len(names)
        self.columns = (*COLUMNS, *(names[place] for place in added))

    def is_torn(self, line: str, has_newline: bool) -> bool:
        if line.count('"') % 2:
            return True
        fields = self._split(line)
        if len(fields) < self._needed:
            return True
        cells = dict(zip(COLUMNS, self._cells(fields), strict=False))
        if counts := cells["custom_counts"]:
            return counts.startswith("{") and not counts.endswith("}")
        return not has_newline and cells["strong_id"].startswith(OUR_ID_PREFIX)

    def row(self, number: int, line: str) -> Row:
        fields = self._split(line)
        if len(fields) < self._needed or line.count('"') % 2:
            raise ValueError("the row is cut short; complete it or delete it")
        if any(fields[self._width :]):
            raise ValueError(
                f"the row has {len(fields)} fields and the header {self._width}; a decimal comma "
                "or a thousands separator would do that (write 1.5 and 1000)"
            )
        cells = self._cells(fields)
        shots, errors, discards = map(_count, COLUMNS[:3], cells)
        if errors + discards > shots:
            raise ValueError(f"{errors} errors and {discards} discards exceed {shots} shots")
        # With another delimiter, a comma in the seconds can only be a decimal one.
        cells[:4] = str(shots), str(errors), str(discards), cells[3].replace(",", ".")
        stats = TaskStats(
            shots=shots,
            errors=errors,
            discards=discards,
            seconds=_seconds(cells[3]),
            decoder=cells[4],
            strong_id=cells[5],
            json_metadata=_json("json_metadata", cells[6]),
        )
        custom_counts = _json("custom_counts", cells[7] or "{}")
        if not isinstance(custom_counts, dict):
            raise ValueError(f"custom_counts must be a JSON object, not {cells[7][:60]!r}")
        return Row(number, stats, custom_counts, cells)

    def _split(self, line: str) -> list[str]:
        # The csv module limits the size of a field, and a combined row can pass that limit.
        pattern = rf'(?:^|{self._delimiter}) *(?:"((?:[^"]|"")*)" *|([^{self._delimiter}]*))'
        return [
            (quoted.replace('""', '"') or bare).strip()
            for quoted, bare in re.findall(pattern, line)
        ]

    def _cells(self, fields: Sequence[str]) -> list[str]:
        known = ["" if place is None else fields[place] for place in self._places]
        return known + [fields[place] for place in self._added if place < len(fields)]


def _count(column: str, text: str) -> int:
    if re.fullmatch(r"[0-9]+(\.0{1,2})?", text):
        return int(text.partition(".")[0])
    if re.fullmatch(r"[0-9.,]+[eE]\+?[0-9]+", text):
        cause = "a spreadsheet may have rounded it; go back to a copy with every digit"
    else:
        cause = "write it in digits alone, with no sign, decimal comma or thousands separator"
    raise ValueError(f"{column} is {text!r}, which is not an exact count: {cause}")


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"seconds is {text!r}; write a number such as 1.5")


def _json(column: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        raise ValueError(
            f"{column} is {text[:60]!r}, which is not JSON; look for a decimal comma, or quotes "
            "that an editor changed"
        ) from None
