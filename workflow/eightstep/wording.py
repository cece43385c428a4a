"""Numbers and lists as they are written in sentences."""

import math
from collections.abc import Iterable


def to_precision(value: float, error: float) -> str:
    """The value with only the digits that its error supports."""
    if not (math.isfinite(value) and math.isfinite(error) and error > 0):
        return significant(value)
    decimals = math.floor(-math.log10(error))
    size = max(abs(value), error)
    if size >= 1e9 or size < 1e-4:
        digits = min(max(decimals + math.floor(math.log10(size)), 1), 15)
        return f"{value:.{digits}e}".replace("-", "−")
    decimals = min(decimals, 12)
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", "−")


def error_within(value: float, error: float, low: float, median: float, high: float) -> float:
    """How finely a number of a posterior is worth writing. A long tail must not round away the other end."""
    short, long = sorted([median - low, high - median])
    return min(error, short / 20, abs(value) / 100 if long > 2 * short else math.inf)


def significant(value: float, digits: int = 3) -> str:
    """A value that has no Monte Carlo error; the digits before the point are all kept."""
    if math.isnan(value):
        return "–"
    whole = 10 ** (digits - 1) <= abs(value) < 1e9
    return (f"{value:,.0f}" if whole else f"{value:z.{digits}g}").replace("-", "−")


def probability(value: float) -> str:
    """Draws never show certainty, so the ends are open."""
    if value > 0.999:
        return "over 99.9%"
    if value < 0.001:
        return "under 0.1%"
    return f"{value:.0%}" if 0.015 < value < 0.985 else f"{value:.1%}"


def joined(words: Iterable[str], most: int = 8, last: str = "and") -> str:
    items = list(words)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else 'people' if noun == 'person' else noun + 's'}"
