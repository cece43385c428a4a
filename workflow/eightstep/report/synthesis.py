"""A meta-analysis in words."""

import pandas as pd

from eightstep.answers.synthesis import AVERAGE, HETEROGENEITY, I_SQUARED, NEW_STUDY
from eightstep.data.names import STUDY, has_word
from eightstep.model.links import IDENTITY, LOG, Link
from eightstep.report.results import ModelResults
from eightstep.units import Units
from eightstep.wording import joined, probability, to_precision

FEW_STUDIES = 5


def written(found: pd.DataFrame, quantity: str, through: Link = IDENTITY, factor: float = 1) -> tuple[str, str]:
    """The median and the interval."""
    row = found.loc[quantity]
    median, low, high = (factor * through.inverse(row[name]) for name in ("q50", "q2.5", "q97.5"))
    error = min(median - low, high - median) / 50 if quantity != I_SQUARED else 1
    is_positive = low > 0 and quantity != I_SQUARED and (through != IDENTITY or quantity == HETEROGENEITY)
    median, low, high = (
        to_precision(own, min(error, own / 10) if is_positive else error) for own in (median, low, high)
    )
    return median, f"{low} to {high}"


def _is_logged(own: ModelResults) -> bool:
    step = own.lineage.steps.get(own.model.outcome)
    return bool(step and step.node.is_call("log")) or has_word(own.model.outcome, "(?:log|ln)(?:or|rr|hr|irr)?")


def sentences(own: ModelResults, units: Units) -> list[str]:
    """The lead comes first."""
    found, model = own.synthesis, own.model
    assert found
    through, name, count = found.shown_through, units.of_synthesis(model, found), len(found.studies)
    factor, sign = (100, "%") if through.is_probability else (1, "")

    def each(text: str, quantity: str, through: Link = IDENTITY, factor: float = 1) -> str:
        """`text` has a place for the median, and one for the interval."""
        parts = {at: text.format(*written(table, quantity, through, factor)) for at, table in found.leading.items()}
        alike = set(parts.values())
        return alike.pop() if len(alike) == 1 else joined(f"{own} where {at}" for at, own in parts.items())

    def direction(quantity: str) -> str:
        above = found.overall.at[quantity, "p_increase"]
        side = f"{'above' if above >= 0.5 else 'below'} {through.inverse(0.0):g}"
        is_telling = not (through.is_probability or found.subgroups)
        return f"The probability that it is {side} is {probability(max(above, 1 - above))}." * is_telling

    column, distinct = found.units
    kind = "studies" if count == distinct or has_word(column, STUDY) else f"groups of {column}"
    studies = f"{count:,} estimates from " * (count > distinct) + f"{distinct:,} {kind}"
    at = f", with the effect of {joined(found.moderators)} averaged over all studies," * bool(found.moderators)
    subject = f"the {name} in the average study" if found.varies else f"the pooled {name}"
    lines = [
        f"Across {studies}, {subject}{at} is {each('{}' + sign + ' (95% interval {})', AVERAGE, through, factor)}.",
        direction(AVERAGE),
        f"Its exponential is {each('{} ({})', AVERAGE, LOG)}." if through == IDENTITY and _is_logged(own) else "",
    ]
    if found.varies:
        explaining = [*filter(None, [found.by]), *found.moderators]
        left = f"Beyond {joined(explaining)}, the" if explaining else "The"
        scale = f" on the {through.name} scale" * (through != IDENTITY)
        lines += [
            f"{left} studies' true values vary{scale} with an sd of {each('{} ({})', HETEROGENEITY)}, "
            f"and I² is {each('{}% ({})', I_SQUARED, factor=100)}.",
            f"The true value in a new study{at} has a 95% interval of "
            f"{each('{1}' + sign, NEW_STUDY, through, factor)}.",
            direction(NEW_STUDY),
            "With so few studies, that sd and both intervals lean on its prior." * (distinct < FEW_STUDIES),
        ]
    for dispersion in model.constants:
        lines.append(
            f"The variation that {dispersion.name} allows between rows is in no sd or interval for a new study."
        )
    if not (found.varies or model.constants):
        lines.append("This model assumes that no heterogeneity is left, so it says nothing of a new study.")
    return [*filter(None, lines), "These are posterior medians."]
