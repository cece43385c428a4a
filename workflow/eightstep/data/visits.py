"""The order of visits, and the table that has every visit of every patient."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from eightstep.data.categories import is_category
from eightstep.data.lineage import Lineage
from eightstep.errors import UserError, listing

_NUMBERED = re.compile(r"(\D*?)((?<![^\s])-)?(\d+(?:\.\d+)?)(\D*)")
"""A hyphen is a minus only after a space, as in `day -7` and unlike `visit-2`."""


def visits_in_order(values: pd.Series, order: Sequence[str] = ()) -> list[Any] | None:
    """By `order` or by number, which labels such as `week 2` and `week 10` have too. None if neither tells."""
    if not is_category(values):
        return sorted(values.dropna().unique()) if values.dtype.kind == "f" else None
    labels = list(values.cat.remove_unused_categories().cat.categories)
    if set(labels) <= set(order):
        return [label for label in order if label in labels]
    parts = [found for label in labels if (found := _NUMBERED.fullmatch(label))]
    numbers = {float((found[2] or "") + found[3]): found[0] for found in parts}
    is_alike = len(numbers) == len(labels) and len({(found[1], found[4]) for found in parts}) == 1
    return [numbers[number] for number in sorted(numbers)] if is_alike else None


def ordered_visits(values: pd.Series, order: Sequence[str]) -> list[Any]:
    if values.dtype.kind == "M":
        raise UserError(f"'{values.name}' is a date. Give each visit's planned number or name.")
    if (found := visits_in_order(values, order)) is None:
        raise UserError(
            f"the order of the visits {listing(values.cat.categories)} is not clear. "
            f"List them from first to last in data.levels, under '{values.name}'."
        )
    return found


def refuse_second_rows(frame: pd.DataFrame, subject: str, visit: str) -> None:
    keys = frame[[subject, visit]].dropna()
    if (again := keys.duplicated()).any():
        first, second, *_ = keys.index[(keys == keys.loc[again.idxmax()]).all(axis=1)]
        raise UserError(
            f"rows {first} and {second} have the same '{subject}' and the same '{visit}'"
            f"{f' (as do {again.sum() - 1:,} more)' * bool(again.sum() > 1)}. Keep one row for each visit. "
            "If the ids start afresh in each site or arm, make them distinct."
        )


def is_fixed_within(values: pd.Series, units: pd.Series) -> bool:
    """Blanks aside."""
    return bool(values.groupby(units, observed=True).nunique().max() <= 1)


def every_visit(
    frame: pd.DataFrame, subject: str, visit: str, visits: Sequence[Any], outcome: str, lineage: Lineage
) -> pd.DataFrame:
    """A row for each, patient after patient. Where one is missed, what is the same for all at that visit takes that
    value, and all else but the outcome keeps the patient's last value, or else takes the next."""
    frame = frame[frame[visit].isin(visits)]
    patients, count = pd.factorize(frame[subject])[0], len(visits)
    places = pd.Index(visits).get_indexer(pd.Index(frame[visit].astype(object)))
    given = frame.set_axis(patients * count + places)
    whole = given.reindex(np.arange((patients.max() + 1) * count))
    patient, place = (pd.Series(own) for own in np.divmod(np.arange(len(whole)), count))

    def filled(values: pd.Series) -> pd.Series:
        if is_fixed_within(values, place) and not is_fixed_within(values, patient):
            return values.fillna(values.groupby(place).transform("first"))
        return values.groupby(patient).ffill().groupby(patient).bfill()

    sources = {str(name): filled(whole[name]) for name in whole if name not in lineage.steps and name != outcome}
    sources |= {subject: filled(whole[subject]), visit: pd.Series(np.tile(visits, len(whole) // count))}
    made = lineage.replay(whole, sources)
    kept = {str(name): whole[name].fillna(made[name]) for name in whole}
    carried = {name: filled(own) if own.hasnans else own for name, own in kept.items() if name != outcome}
    return whole.assign(**carried)
