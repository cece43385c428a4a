"""Imputing and fitting, batch by batch. The numbers are the same whether batches are jobs of their own or not."""

from collections.abc import Sequence

import pandas as pd

from eightstep.config import Sampler
from eightstep.engine.fitting import Fit, fit_model
from eightstep.engine.pooling import Batch, fit_batch, pooled_fit
from eightstep.imputation.chain import impute
from eightstep.imputation.gaps import Completion, Gaps
from eightstep.model.model import Model
from eightstep.runtime.blocks import generator
from eightstep.tasks.outline import imputation_batches, imputations_in


def imputed_batch(model: Model, gaps: Gaps, batch: int, seed: int) -> list[Completion]:
    return impute(model, gaps, len(imputations_in(batch, gaps.imputations)), generator(seed, "impute", batch))


def fitted_batch(
    model: Model,
    frame: pd.DataFrame,
    gaps: Gaps,
    batch: int,
    completions: Sequence[Completion],
    sampler: Sampler,
    threads: int,
) -> Batch:
    rows, first = model.rows(frame), imputations_in(batch, gaps.imputations).start
    tables = (model.with_predictors(rows, gaps.filled(own)) for own in completions)
    return fit_batch(model, tables, first, gaps.imputations, sampler, threads)


def fit_whole(
    model: Model,
    frame: pd.DataFrame,
    gaps: Gaps | None,
    sampler: Sampler,
    threads: int,
    completions: Sequence[Completion] = (),
) -> Fit:
    """In one job, with or without gaps. It imputes them, unless it is given the imputations."""
    if not gaps:
        return fit_model(model, model.rows(frame), sampler, threads)
    batches = range(imputation_batches(gaps.imputations))
    completions = completions or [own for batch in batches for own in imputed_batch(model, gaps, batch, sampler.seed)]
    parts = ([completions[number] for number in imputations_in(batch, gaps.imputations)] for batch in batches)
    return pooled_fit(
        [fitted_batch(model, frame, gaps, batch, own, sampler, threads) for batch, own in enumerate(parts)], completions
    )
