"""What the coordinator needs of its workers, and the simplest such thing: this process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from magicshot.errors import Error
from magicshot.study.parts import Part, Workbench
from magicshot.study.stats import Counts

MAX_ATTEMPTS = 5
"""A part that has seen this many workers die is taken to be the cause."""


class WorkerError(Error, RuntimeError):
    """The workers cannot finish a part."""

    @classmethod
    def kept_dying(cls, part: Part) -> WorkerError:
        return cls(
            f"workers died {MAX_ATTEMPTS} times in a row on the {part.shots} shots from shot "
            f"{part.first_shot}; they may have run out of memory, or the decoder may have crashed"
        )


class Runner(Protocol):
    """Runs parts, each until it has a result, on another worker if the first one dies."""

    @property
    def workers(self) -> int:
        """How many parts can run at once just now."""

    def idle_devices(self) -> Sequence[str]:
        """The device of each part that could be submitted now."""

    def submit(self, part: Part) -> None: ...

    def results(self, timeout: float) -> list[tuple[Part, Counts]]:
        """Waits until some parts are done, or for about `timeout`. Raises what a part raised."""

    def close(self) -> None:
        """Abandons the parts that are still running."""


class InlineRunner:
    """One part at a time, on the calling thread and the engine's own threads."""

    workers = 1

    def __init__(self, device: str, threads: int | None) -> None:
        self._device = device
        self._workbench = Workbench(threads)
        self._part: Part | None = None

    def idle_devices(self) -> Sequence[str]:
        return [self._device] if self._part is None else []

    def submit(self, part: Part) -> None:
        self._part = part

    def results(self, timeout: float) -> list[tuple[Part, Counts]]:
        part, self._part = self._part, None
        return [] if part is None else [(part, self._workbench.run(part))]

    def close(self) -> None:
        self._part = None
