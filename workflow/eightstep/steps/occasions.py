"""Finding the patients and visits of a model that need not name them, so that step 7 can check it over them."""

from collections.abc import Iterator

import pandas as pd

from eightstep.checks.visits import Occasions
from eightstep.config import Config
from eightstep.data.categories import as_labels
from eightstep.data.names import TIME, has_word
from eightstep.data.table import Table
from eightstep.data.visits import visits_in_order
from eightstep.limits import MAX_VISITS
from eightstep.model.model import Model
from eightstep.steps.candidates import Prepared


def _options(config: Config, model: Model, variables: list[str]) -> Iterator[tuple[str, str]]:
    declared = [model.visits.written] if model.visits else [own.repeated for own in config.models.values()]
    yield from ((own.subject, own.visit) for own in declared if own)
    subjects = [config.study.id, *(group.label for group in model.groups[::-1] if len(group.written.factors) == 1)]
    times = [config.data.stack.names] if config.data.stack else []
    times += [name for name in variables if has_word(name, TIME) and name != model.outcome]
    yield from ((subject, time) for subject in subjects if subject for time in times if time != subject)


def occasions_of(config: Config, own: Prepared, table: Table) -> Occasions | None:
    model = own.model
    if not model.terms or model.is_censored or not (model.response.is_amount or model.thresholds):
        return None
    for subject, visit in _options(config, model, own.variables):
        frame = table.frame([subject, visit])[own.kept] if visit in table.names else None
        if (
            frame is None
            or frame[subject].is_unique
            or frame.isna().any(axis=None)
            or frame[visit].nunique() > MAX_VISITS
        ):
            continue
        if not frame.duplicated().any() and (levels := visits_in_order(frame[visit], table.order_of(visit))):
            places = pd.Index(levels).get_indexer(pd.Index(frame[visit].astype(object)))
            labels = [own.blueprint.mask.stand_in(visit, label) or label for label in as_labels(pd.Series(levels))]
            return Occasions(subject, visit, labels, pd.factorize(frame[subject])[0], places)
    return None
