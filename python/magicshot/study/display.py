"""The table of tasks: redrawn on a terminal while a study runs, and printed when it ends."""

from __future__ import annotations

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TextIO

from magicshot.study.stats import TaskStats
from magicshot.study.task import NO_DECODER

_HEADINGS = ("task", "shots", "errors", "kept", "rate", "95% interval")


class Status(NamedTuple):
    stats: TaskStats
    seconds_left: float
    """0 when done; infinite when there is no telling."""


def describe(metadata: Any, decoder: str = NO_DECODER) -> str:
    """Such as "cultivation p=0.001 pymatching", on one line."""
    if isinstance(metadata, Mapping):
        words = [text_of(metadata["name"])] if "name" in metadata else []
        words += [f"{key}={text_of(value)}" for key, value in metadata.items() if key != "name"]
    else:
        words = [] if metadata is None else [text_of(metadata)]
    if decoder != NO_DECODER:
        words.append(decoder)
    return "".join(letter if letter.isprintable() else " " for letter in " ".join(words))


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def summary(stats: Sequence[TaskStats]) -> str:
    return "\n".join(_aligned([_HEADINGS, *map(_cells, stats)]))


class LiveDisplay:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._height = 0

    def draw(self, statuses: Sequence[Status], workers: int) -> None:
        width, height = shutil.get_terminal_size()
        unfinished = sum(status.seconds_left > 0 for status in statuses)
        if len(statuses) > height - 3:
            statuses = sorted(statuses, key=lambda status: status.seconds_left == 0)
        rows = [(*_cells(stats), _duration(left)) for stats, left in statuses[: max(height - 3, 1)]]
        footer = f"tasks left: {unfinished}, workers: {workers or 'none yet, waiting'}"
        lines = [*_aligned([(*_HEADINGS, "left"), *rows], width - 1), footer]
        # A line that wrapped would throw off the count of lines to go back over.
        self._replace([line[: width - 1] for line in lines])

    def close(self) -> None:
        self._replace([])

    def _replace(self, lines: Sequence[str]) -> None:
        back = f"\x1b[{self._height}A" if self._height else ""
        self._terminal.write(f"{back}\r\x1b[J" + "".join(f"{line}\n" for line in lines))
        self._terminal.flush()
        self._height = len(lines)


def _cells(stats: TaskStats) -> tuple[str, ...]:
    rate = stats.error_rate
    return (
        describe(stats.json_metadata, stats.decoder),
        str(stats.shots) if stats.shots < 10**7 else f"{stats.shots:.2e}",
        str(stats.errors) if stats.errors < 10**7 else f"{stats.errors:.2e}",
        f"{100 * (1 - stats.discards / stats.shots):.3g}%" if stats.shots else "-",
        "-" if rate is None else f"{rate.value:.2e}",
        "-" if rate is None else _interval(rate.low, rate.high),
    )


def _interval(low: float, high: float) -> str:
    digits, exponent = f"{high:.2e}".split("e")
    return f"({low / 10.0 ** int(exponent):.2f}..{digits})e{exponent}"


def _duration(seconds: float) -> str:
    if seconds == 0:
        return "done"
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if 2 * length <= seconds < math.inf:
            return f"{seconds / length:.3g} {unit}"
    return "?" if math.isinf(seconds) else f"{math.ceil(seconds)} s"


def _aligned(rows: Sequence[Sequence[str]], most: int | None = None) -> list[str]:
    """Names that would make a line longer than `most` lose their start, which they often share."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    if most is not None:
        name_width = min(name_width, max(most - sum(widths) - 2 * len(widths), 8))
    lines = []
    for name, *cells in rows:
        fitted = name if len(name) <= name_width else ".." + name[2 - name_width :]
        lines.append("  ".join([fitted.ljust(name_width), *map(str.rjust, cells, widths)]))
    return lines
