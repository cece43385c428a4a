"""One comparison of two scenarios."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Question:
    """The predictor moves by `step` from each row's own value, doubles, or else goes from `start` to `end`.

    `at` is set in every row; `within` keeps the rows that already have those values.
    """

    name: str
    predictor: str
    step: float | None = None
    doubles: bool = False
    start: Any = None
    end: Any = None
    at: Mapping[str, Any] = field(default_factory=dict)
    within: Mapping[str, Any] = field(default_factory=dict)
    above: float | None = None
    below: float | None = None
    is_contrast: bool = False
    stand_ins: Mapping[tuple[str, Any], str] = field(default_factory=dict, compare=False)
    """For those of its values that may not be shown."""
    context: Context = field(default_factory=lambda: Context(), compare=False)

    def ends(self, values: Any) -> tuple[Any, Any]:
        """The predictor in the two scenarios, given its values in the rows."""
        if self.step or self.doubles:
            return values, values + self.step if self.step else 2 * values
        return self.start, self.end

    def shown(self, name: str, value: Any) -> str:
        return self.stand_ins.get((name, value)) or (value if isinstance(value, str) else f"{value:.12g}")

    @property
    def values(self) -> tuple[str, str]:
        """The predictor in the two scenarios, in words."""
        if self.step or self.doubles:
            return "own value", f"own value + {self.step:g}" if self.step else "own value × 2"
        return self.shown(self.predictor, self.start), self.shown(self.predictor, self.end)

    @property
    def change(self) -> str:
        if self.step or self.doubles:
            return f"+{self.step:g}" if self.step else "doubling"
        start, end = self.values
        return f"{end} vs {start}" if isinstance(self.end, str) else f"{start} to {end}"

    @property
    def condition(self) -> str:
        return self.condition_on([*self.within, *self.at])

    def condition_on(self, names: Iterable[str]) -> str:
        values = {**self.within, **self.at}
        return ", ".join(f"{name} = {self.shown(name, values[name])}" for name in names)

    @property
    def label(self) -> str:
        subject = self.name if self.is_contrast else f"{self.predictor} {self.change}"
        return f"{subject} ({self.condition})" if self.condition and not self.is_contrast else subject


@dataclass(frozen=True)
class Context:
    """What one model makes of a question, which its sentences must own up to."""

    held: tuple[str, ...] = ()
    moving: tuple[str, ...] = ()
    """The model's columns that are made from the predictor."""
    varies_with: tuple[str, ...] = ()
    """The variables, averaged over, on which the change in the linear predictor depends."""
    same_for_all: tuple[str, ...] = ()
    """Those in `at` on which the model does not let it depend."""
    thresholds: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    """The sets of the predictor's values that the model cannot tell from the two that are compared."""
    is_curved: bool = False
    share_beyond: float = 0.0
    """Of the people, whom a step or doubling takes past the data."""
    beyond_data: tuple[str, ...] = ()
    impossible_rows: int = 0
    """Left out of the average, because one of the scenarios cannot be computed for them."""
