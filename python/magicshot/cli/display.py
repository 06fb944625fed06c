"""What the commands show to a person."""

from __future__ import annotations

import contextlib
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1
_ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def progress_line(
    label: str, rows_on_stdout: bool = False
) -> Iterator[Callable[[float], None] | None]:
    """A `progress` that keeps one line of standard error up to date; None off a terminal."""
    if not _is_terminal(sys.stderr) or (rows_on_stdout and _is_terminal(sys.stdout)):
        yield None
        return
    start = time.monotonic()
    next_draw = start + _QUIET_SECONDS
    drawn = False

    def draw(share_done: float) -> None:
        nonlocal next_draw, drawn
        now = time.monotonic()
        if now < next_draw:
            return
        next_draw, drawn = now + _REDRAW_SECONDS, True
        text = f"{label}: {duration(now - start)}"
        if share_done > 0:
            left = (now - start) * (1 - share_done) / share_done
            text += f", {share_done:.0%} done, about {duration(left)} left"
        print(f"{_ERASE_LINE}{text}", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if drawn:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def duration(seconds: float) -> str:
    units = {"years": 31_557_600, "days": 86_400, "h": 3600, "min": 60, "s": 1}
    return _in_units(seconds, {**units, "ms": 1e-3, "us": 1e-6, "ns": 1e-9})


def size(byte_count: float) -> str:
    return _in_units(byte_count, {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


def _in_units(value: float, units: dict[str, float]) -> str:
    """In the first unit, of those given largest first, that the value reaches."""
    name = next((name for name, unit in units.items() if value >= unit), list(units)[-1])
    scaled = value / units[name]
    return f"{scaled:,.0f} {name}" if scaled >= 10 else f"{scaled:.2g} {name}"


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Two columns: names and values."""
    rows = list(fields)
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:<{width}}  {value}")


def print_json(report: dict[str, Any]) -> None:
    """One object on one line. JSON has no infinity or NaN, so they become null."""

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [finite(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(finite(report)))
