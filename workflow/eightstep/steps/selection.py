"""What step 1 tells of the primary model's rows: which were lost or imputed, and the pattern of their gaps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from eightstep.config import Config
from eightstep.data.rows import Selection, describe_selection, gap_patterns, lost_to_blanks, missing_counts
from eightstep.data.table import Table
from eightstep.steps.candidates import Prepared
from eightstep.steps.needs import Needs


def selection_of(config: Config, need: Needs, own: Prepared, frame: pd.DataFrame, whole: Table) -> Selection:
    """`frame` has the model's columns as they may be shown."""
    missed = frame[own.model.outcome].isna().to_numpy() if own.model.visits else np.zeros(len(frame), bool)
    unjudged, filled = lost_to_blanks(whole, frame.index), []
    if config.impute and not need.program:  # Their blanks cost no row.
        filled = [name for name in frame if need.reach.lineage.sources(name) <= set(need.reach.imputable)]
    found = describe_selection(
        frame, own.kept, len(whole.grid.cells), unjudged, own.blueprint.mask.columns, missed, filled
    )
    if own.gaps:
        imputed = missing_counts(frame[own.kept])
        return replace(found, imputed_rows=int(own.gaps.incomplete.sum()), imputed=imputed)
    return replace(found, imputable=int(np.sum(need.rows(imputes=True) & ~own.kept)) if found.incomplete else 0)


def patterns_of(own: Prepared, frame: pd.DataFrame) -> tuple[pd.Series, str] | None:
    blank, term = frame.isna(), own.model.visits
    if term:
        subject, visit = frame[term.written.subject], frame[term.written.visit]
        seen = {
            f"{term.written.visit} {label}": (visit == level) & ~blank[own.model.outcome]
            for label, level in zip(term.labels, term.levels, strict=True)
        }
        others = blank.drop(columns=own.model.outcome) & ~blank[[own.model.outcome]].to_numpy()
        blank = (~pd.DataFrame(seen).groupby(subject).any()).join(others.groupby(subject).any())
    return (gap_patterns(blank), "patients" if term else "rows") if blank.any(axis=None) else None
