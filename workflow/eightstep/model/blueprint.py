"""What a model is built from, beside its settings and its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from eightstep.data.lineage import Lineage
from eightstep.data.mask import Mask


@dataclass(frozen=True)
class Blueprint:
    lineage: Lineage
    mask: Mask
    declared: frozenset[str]
    """The columns in data.levels."""
    measured: frozenset[str]
    """The derived columns that have a unit."""
    person: str | None = None
    """study.id."""
    has_times: bool = False
    """Whether the config asks for risks by some times."""
    outcome_order: tuple[str, ...] = ()
    """The outcome's levels, where data.levels or the file gives them an order."""
    public: frozenset[str] = frozenset()
    """study.public."""
    visit_order: tuple[str, ...] = ()
    """The visits' labels, where data.levels or the file gives them an order."""
    widths: Mapping[str, float] = field(default_factory=dict)
    """By parameter, the factor by which its default prior is widened so as not to overrule the data."""
