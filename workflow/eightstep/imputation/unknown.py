"""The designs by which rows with gaps are scored: imputed from their other predictors alone."""

import numpy as np

from eightstep.imputation.chain import Chain
from eightstep.imputation.gaps import Gaps
from eightstep.model.model import Model
from eightstep.model.rows import Rows
from eightstep.runtime.blocks import generator
from eightstep.validation.blind import Blind

FEWEST_VERSIONS, MOST_VERSIONS = 16, 64
MOST_CELLS = 20_000_000
BURN_IN = 10


def blind_designs(model: Model, gaps: Gaps, rows: Rows, seed: int) -> Blind | None:
    if not gaps.imputed:
        return None
    places = np.flatnonzero(np.any([own.codes[own.units] < 0 for own in gaps.imputed], axis=0))
    cells = len(places) * sum(design.shape[1] for design in rows.designs.values())
    count = int(np.clip(MOST_CELLS // cells, FEWEST_VERSIONS, MOST_VERSIONS))
    chain, versions = Chain(model, gaps, generator(seed, "blind"), sees_outcome=False), []
    for sweep in range(BURN_IN + count):
        chain.sweep()
        if sweep >= BURN_IN:
            versions.append(model.with_predictors(rows[places], chain.frame.iloc[places]).designs)
    sharing = min([*(own.units for own in gaps.imputed), *[rows.persons] * bool(model.visits)], key=np.max)
    return Blind(places, {name: np.array([own[name] for own in versions]) for name in rows.designs}, sharing)
