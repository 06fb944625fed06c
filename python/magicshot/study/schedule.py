"""One task's way through its shots: which part comes next, and which results count."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from magicshot._arguments import MAX_SHOTS
from magicshot.study.cuts import Cuts
from magicshot.study.parts import Part, Recipe
from magicshot.study.stats import Counts
from magicshot.study.stopping import StopRule

_FIRST_PART_SHOTS = 16
_GROWTH = 16
# How far past its total a task that has seen no error yet may run ahead.
_BLIND_LOOKAHEAD = 10


class Unsaved(NamedTuple):
    first_shot: int
    counts: Counts


class Schedule:
    """Hands out consecutive parts, and accepts their results in the same order.

    What counts is thus always the shots from 0 up to some point, whichever worker was quick. If
    quick parts could count first, a stopping rule would favour whatever makes shots quick.
    """

    def __init__(
        self,
        recipe: Recipe,
        rule: StopRule,
        find_cuts: Callable[[], Cuts],
        seed: int,
        earlier: Counts,
        first_shot: int,
    ) -> None:
        self._recipe = recipe
        self._rule = rule
        self._find_cuts = find_cuts
        self._seed = seed
        self._first_shot = first_shot
        allowed = MAX_SHOTS if rule.max_shots is None else rule.max_shots
        self._last_end = first_shot + allowed - earlier.shots
        self._handed_out = first_shot
        self._early_results: dict[int, Counts] = {}
        self._part_shots: dict[str, float] = {}
        # One value, so that an interrupt cannot fall between two halves of an update.
        self._unsaved = Unsaved(first_shot, Counts())
        self._saved = earlier
        self.running = 0
        """Parts handed out whose results have not come back."""

    @functools.cached_property
    def _cuts(self) -> Cuts:
        return self._find_cuts()

    @property
    def total(self) -> Counts:
        return self._saved + self._unsaved.counts

    @property
    def new_shots(self) -> int:
        """Those accepted since the run began."""
        return self._accepted_end - self._first_shot

    @property
    def is_done(self) -> bool:
        total = self.total
        if self._rule.is_out_of_budget(total) or self._accepted_end >= self._last_end:
            return True
        return self._rule.is_satisfied(total) and self._cuts.is_cut(self._accepted_end)

    @property
    def shots_left(self) -> float:
        """An estimate; infinite when there is no telling."""
        if self.is_done:
            return 0
        total = self.total
        to_next_cut = min(self._cuts.after(self._accepted_end), self._last_end) - self._accepted_end
        expected = self._rule.expected_shots(total) - total.shots
        return max(expected, to_next_cut) if self._rule.watches_errors else expected

    def next_part(self, device: str, workers: int) -> Part | None:
        """None when no more shots are wanted until results come back."""
        start = self._handed_out
        # Results that wait behind a slow part would be lost in a kill, so they are few.
        if self.is_done or len(self._early_results) > 4 * workers or start >= self._horizon():
            return None
        end = self._last_end
        if self._cuts.grouped or self._rule.watches_errors:
            end = min(end, self._cuts.after(start))
        if not self._cuts.grouped:
            size = self._part_shots.get(device, _FIRST_PART_SHOTS)
            # Parts shrink towards the end, so that the workers finish together.
            share = max((self._last_end - start) / workers, size / _GROWTH)
            end = min(end, start + math.ceil(min(size, share)))
        self._handed_out = end
        self.running += 1
        return Part(self._recipe, self._seed, start, end - start, self._cuts.grouped, device)

    def accept(self, part: Part, counts: Counts, ideal_seconds: float) -> None:
        """Takes the result of a part; later ones on its device aim to last `ideal_seconds`."""
        self.running -= 1
        ideal = part.shots * min(ideal_seconds / max(counts.seconds, 1e-9), _GROWTH)
        if counts.seconds < ideal_seconds:  # a part that ended early at a cut proves little
            ideal = max(ideal, self._part_shots.get(part.device, 0))
        self._part_shots[part.device] = ideal

        self._early_results[part.first_shot] = counts
        while self._accepted_end in self._early_results and not self.is_done:
            first_shot, unsaved = self._unsaved
            following = self._early_results.pop(self._accepted_end)
            self._unsaved = Unsaved(first_shot, unsaved + following)

    def take_unsaved(self) -> Unsaved:
        """The shots accepted since the last call. Each is given out at most once."""
        taken, total = self._unsaved, self.total
        self._unsaved = Unsaved(self._accepted_end, Counts())
        self._saved = total
        return taken

    @property
    def _accepted_end(self) -> int:
        return self._unsaved.first_shot + self._unsaved.counts.shots

    def _horizon(self) -> int:
        """Shots past this one may prove not to be needed, and are not begun yet."""
        ahead = self.shots_left
        if self._rule.watches_errors and self.total.errors == 0:
            ahead = min(ahead, _BLIND_LOOKAHEAD * self.total.shots)
        return min(self._accepted_end + max(math.ceil(min(ahead, MAX_SHOTS)), 1), self._last_end)
