"""Where a task's shots are cut.

The cuts depend on the program alone, never on the clock or the workers. Errors are looked at only
at a cut, and grouped counting runs from one cut to the next, so that every way of running a seeded
study ends with the same totals.
"""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import magicshot as ms
from magicshot.counting import Method

# Modelled seconds on one core: about the most that a kill costs each worker.
_GROUPED_PART_SECONDS = 30.0
_PART_SIZES = [10**exponent for exponent in range(3, 19)]
# The leading digits of the cuts in each decade. Grouped counting gains from few, large parts.
_COARSE = (10, 20, 50, 100)
_FINE = (10, 11, 12, 14, 16, 18, 20, 22, 25, 28, 32, 36, 40, 45, 50, 56, 63, 70, 80, 90, 100)
_FIRST_CUT = 100
_FINE_FROM = 10_000


@dataclass(frozen=True)
class Cuts:
    largest_grouped_part: int | None = None
    """None when shots are sampled one by one."""

    @classmethod
    def for_counting(cls, program: ms.Program, method: Method) -> Cuts:
        if method == "per_shot":
            return cls()
        affordable = bisect.bisect(
            _PART_SIZES,
            _GROUPED_PART_SECONDS,
            key=lambda shots: ms.forecast_count(program, shots, method=method).seconds,
        )
        largest = _PART_SIZES[max(affordable - 1, 0)]
        grouped = ms.forecast_count(program, largest, method=method).method == "grouped"
        return cls(largest if grouped else None)

    @property
    def grouped(self) -> bool:
        return self.largest_grouped_part is not None

    def after(self, shot: int) -> int:
        """The first cut past `shot`."""
        if self.largest_grouped_part is None:
            return _round_number_after(shot, _COARSE if shot < _FINE_FROM else _FINE)
        whole_parts = shot // self.largest_grouped_part + 1
        return min(_round_number_after(shot, _COARSE), whole_parts * self.largest_grouped_part)

    def is_cut(self, shot: int) -> bool:
        return shot == 0 or self.after(shot - 1) == shot


def _round_number_after(shot: int, leading_digits: Sequence[int]) -> int:
    if shot < _FIRST_CUT:
        return _FIRST_CUT
    unit: int = 10 ** (len(str(shot)) - 2)
    return unit * leading_digits[bisect.bisect(leading_digits, shot // unit)]
