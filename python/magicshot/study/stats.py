"""What has been counted for a task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import magicshot as ms


@dataclass(frozen=True, kw_only=True)
class Counts:
    shots: int = 0
    errors: int = 0
    """Kept shots with an observable that is wrong, after decoding if there is a decoder."""
    discards: int = 0
    seconds: float = 0.0
    """Time spent sampling and decoding, summed over the workers."""

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            shots=self.shots + other.shots,
            errors=self.errors + other.errors,
            discards=self.discards + other.discards,
            seconds=self.seconds + other.seconds,
        )

    @property
    def error_rate(self) -> ms.RateEstimate | None:
        """Errors among the kept shots, with a 95% interval; None when no shot was kept."""
        return ms.estimate_rate(self.errors, self.shots - self.discards)

    @property
    def discard_rate(self) -> ms.RateEstimate | None:
        """Discards among all shots, with a 95% interval; None when there are no shots."""
        return ms.estimate_rate(self.discards, self.shots)


@dataclass(frozen=True, kw_only=True)
class TaskStats(Counts):
    """The totals of one task, under the names that sinter gives them."""

    strong_id: str
    decoder: str
    json_metadata: Any

    @classmethod
    def of(cls, counts: Counts, strong_id: str, decoder: str, json_metadata: Any) -> TaskStats:
        return cls(
            shots=counts.shots,
            errors=counts.errors,
            discards=counts.discards,
            seconds=counts.seconds,
            strong_id=strong_id,
            decoder=decoder,
            json_metadata=json_metadata,
        )
