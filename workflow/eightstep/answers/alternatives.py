"""The primary answer under other analyses."""

import math
from dataclasses import dataclass, field

from eightstep.answers.departures import Tipping, thresholds_of
from eightstep.answers.effects import Effect

MOVING_SHIFT = 0.5
"""In posterior sds."""
MAIN_ANALYSIS, JUMP = "main analysis", "jump to reference"
MISSING, PRIORS, CANDIDATE, ADVICE = "missing data", "priors", "candidate", "advice"


@dataclass(frozen=True)
class Alternative:
    kind: str
    label: str
    rows: int
    effects: list[Effect] = field(default_factory=list)
    fault: str = ""
    """Why there are no effects, as a clause."""

    def like(self, effect: Effect) -> Effect | None:
        return next((own for own in self.effects if own.key == effect.key), None)


@dataclass(frozen=True)
class Robustness:
    effects: list[Effect]
    """The primary question's, on each scale."""
    rows: int
    alternatives: list[Alternative]
    tipping: list[Tipping]
    no_tipping: str
    """Why there is none, although outcomes are missing."""

    @property
    def main(self) -> Effect:
        """On a scale that most alternatives have: that of the margin if there is one, and else the first."""

        def merit(own: Effect) -> tuple[int, bool]:
            return sum(bool(other.like(own)) for other in self.alternatives), not math.isnan(own.p_margin)

        return max(self.effects, key=merit)

    @property
    def difference(self) -> Effect:
        """What the tipping points are of."""
        return next(own for own in self.effects if own.scale == "difference" and not own.level)

    @property
    def answered(self) -> list[tuple[Alternative, Effect]]:
        main = self.main
        return [(own, effect) for own in self.alternatives if (effect := own.like(main))]

    @property
    def thresholds(self) -> list[float]:
        main = self.main
        return thresholds_of(main.question) if main.scale == "difference" else [main.no_effect]

    def shifts(self, other: Effect) -> bool:
        return abs(self.main.shift_to(other)) >= MOVING_SHIFT

    def crosses(self, other: Effect) -> bool:
        """Whether its interval lies otherwise to no effect, or to the contrast's margin."""
        first, second = ([(own.low > at, own.high < at) for at in self.thresholds] for own in (self.main, other))
        return first != second
