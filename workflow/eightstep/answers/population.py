"""The people that answers are about, where some of them have no outcome."""

import numpy as np
import pandas as pd

from eightstep.answers.scenarios import Scenarios
from eightstep.data.categories import is_category
from eightstep.data.visits import every_visit


def with_absent(fitted: Scenarios, absent: pd.DataFrame) -> Scenarios:
    """With the rows that the fit lacks, as far as the model can predict them. Their outcome is blank.

    With `repeated` there is a row for every visit of every patient.
    """
    model, frame = fitted.model, fitted.frame
    labels = [*model.group_columns, *([model.visits.written.subject] if model.visits else [])]
    whole = pd.concat([frame, absent[list(frame)]], ignore_index=True)
    for name in (name for name in frame if is_category(frame[name]) and not is_category(whole[name])):
        whole[name] = whole[name].astype("category")
        if name not in labels:
            whole[name] = whole[name].cat.set_categories(frame[name].cat.categories)
    whole[model.outcome] = whole[model.outcome].where(whole.index < len(frame))
    patients = np.arange(len(whole))
    if term := model.visits:
        whole = every_visit(whole, term.written.subject, term.written.visit, term.levels, model.outcome, fitted.lineage)
        patients = np.arange(len(whole)) // len(term.levels)
    possible = fitted.possible(whole, fitted.lineage.sources(*model.inputs))
    return Scenarios(model, whole[~np.isin(patients, patients[~possible])].reset_index(drop=True), fitted.blueprint)
