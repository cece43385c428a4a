"""A meta-analysis: each study's effect, that of the average study, how they vary, and what a new study would have."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from eightstep.answers.predictors import distinct_values
from eightstep.answers.question import Question
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import INTERVAL, Array
from eightstep.data.categories import as_labels, to_category
from eightstep.data.identifiers import is_named_like_cluster
from eightstep.data.names import STUDY, has_word
from eightstep.engine.convergence import monte_carlo_error
from eightstep.engine.nuts import Settings
from eightstep.model.links import IDENTITY, LOG, LOGIT, Link
from eightstep.model.model import Model
from eightstep.model.rows import Draws, Rows

COLUMNS = ["quantity", "at", "study", "estimate", "se", "mean", "mcse_mean", "sd", "q2.5", "q50", "q97.5", "p_increase"]
MOST_SUBGROUPS = 8
AVERAGE, HETEROGENEITY, I_SQUARED, NEW_STUDY = "average_study", "heterogeneity_sd", "i_squared", "new_study"


@dataclass(frozen=True)
class Synthesis:
    """Its numbers are on the scale of the linear predictor."""

    overall: pd.DataFrame
    """By quantity."""
    subgroups: dict[str, pd.DataFrame]
    """The same with all studies set to each level of `by`, so that only that moderator tells the levels apart."""
    by: str | None
    """The first moderator that has a few levels."""
    studies: pd.DataFrame
    """`study` is empty where labels are private, and `at` is the study's own subgroup."""
    units: tuple[str, int]
    """The coarsest column that groups the estimates, if any, and into how many."""
    shown_through: Link
    arms: Question | None
    moderators: list[str]
    """Those whose effects are averaged over all studies."""

    @property
    def leading(self) -> dict[str, pd.DataFrame]:
        """An average over unlike subgroups would answer nothing."""
        return self.subgroups or {"": self.overall}

    @property
    def varies(self) -> bool:
        return HETEROGENEITY in self.overall.index

    @property
    def table(self) -> pd.DataFrame:
        named = self.studies[self.studies["study"] != ""].assign(quantity="study")
        parts = ({"": self.overall} | self.subgroups).items()
        return pd.concat([*(own.reset_index(names="quantity").assign(at=at) for at, own in parts), named]).reindex(
            columns=COLUMNS
        )


@dataclass(frozen=True)
class _Entries:
    """One for each estimate. Its true value is the linear predictor of its row, less that of any control arm."""

    places: Array
    rows: Rows
    estimates: Array
    errors: Array
    shown_through: Link
    arms: Question | None = None
    controls: Rows | None = None


def _study_column(scenarios: Scenarios) -> str | None:
    """The finest that is public or named like a study. Sites are no studies, unless there are standard errors."""
    model, frame = scenarios.model, scenarios.frame
    names = [name for name in frame if name in scenarios.blueprint.public and frame[name].notna().all()]
    names = [name for name in names if model.response.se or has_word(name, STUDY) or not is_named_like_cluster(name)]
    names = names or [name for name in model.group_columns if model.response.se or has_word(name, STUDY)]
    return max(map(str, names), key=lambda name: frame[name].nunique(), default=None)


def _entries(scenarios: Scenarios, rows: Rows, study: str | None) -> _Entries | None:
    model, frame, every = scenarios.model, scenarios.frame, np.arange(len(rows))
    if model.response.se:
        return _Entries(every, rows, rows.y, frame[model.response.se].to_numpy(), IDENTITY)
    has_rates = model.family.link == LOG and model.discrete and model.offsets and not model.family.zero_part
    if not study or not (has_rates or model.trials):
        return None
    rows, offset = (
        replace(rows, designs=dict(rows.designs) | {own.name: np.zeros((len(rows), 1)) for own in model.offsets}),
        model.offset(rows),
    )
    studies = pd.factorize(frame[study])[0]
    if studies.max() + 1 == len(rows) and model.trials:
        return _Entries(
            every, rows, *_observed(model, rows, offset, (rows.y == 0) | (rows.y == rows.trials)), model.family.link
        )
    for arm in (name for name in model.fixed_columns if frame[name].nunique() == 2):
        levels, places = to_category(frame[arm]).cat, np.full((2, studies.max() + 1), -1)
        places[levels.codes, studies] = every
        if (places >= 0).sum() < len(rows) or (is_whole := (places >= 0).all(axis=0)).sum() < 2:
            continue
        first, second = places[:, is_whole]
        at_end = np.isin(studies, studies[model.family.sides(rows.y, rows.trials) != 0])
        values, errors = _observed(model, rows, offset, at_end)
        start, end = (scenarios.blueprint.mask.stand_in(arm, level) or level for level in levels.categories)
        estimates, arms = values[second] - values[first], Question(arm, arm, start=start, end=end)
        through = LOG if model.family.link in (LOG, LOGIT) else IDENTITY
        errors = np.hypot(errors[first], errors[second])
        return _Entries(second, rows[second], estimates, errors, through, arms, rows[first])
    return None


def _observed(model: Model, rows: Rows, offset: Array, at_end: Array) -> tuple[Array, Array]:
    """On the link's scale, with their errors. Only to draw them, a study with an empty cell gets a half in each."""
    events, others = rows.y + at_end / 2, rows.trials - rows.y + at_end / 2
    if model.trials:
        link, share = model.family.probability_link, events / (events + others)
        values = link.forward(share)
        return values - offset, np.sqrt(share * (1 - share) / (events + others)) / np.exp(link.log_pdf(values))
    return np.log(events) - offset, events**-0.5


def _summary(values: Array, settings: Settings) -> dict[str, float]:
    low, median, high = np.quantile(values, [INTERVAL[0], 0.5, INTERVAL[1]])
    error = float(monte_carlo_error(values.reshape(settings.chains, -1), settings.imputations))
    found = values.mean(), error, values.std(ddof=1), low, median, high, np.mean(values > 0)
    return dict(zip(COLUMNS[5:], map(float, found), strict=True))


def _true_values(model: Model, entries: _Entries, draws: Draws, are_new: bool) -> Array:
    first, *less = (
        model.values(own.in_new_groups() if are_new else own, draws).eta
        for own in (entries.rows, entries.controls)
        if own
    )
    return first - sum(less)


def _variances(model: Model, entries: _Entries, draws: Draws) -> Array:
    """Of new studies' true values. Two arms share the effects of a group that they are both in, and no others."""
    total, rows, controls = np.zeros((len(entries.rows), len(draws))), entries.rows, entries.controls
    for group in model.groups:
        apart = sum(group.unseen_variance(own.in_new_groups(), draws) for own in (rows, controls) if own)
        if controls:
            change = replace(rows, designs={group.name: rows.designs[group.name] - controls.designs[group.name]})
            is_shared = rows.members[group.name] == controls.members[group.name]
            apart = np.where(is_shared[:, None], group.unseen_variance(change.in_new_groups(), draws), apart)
        total += apart
    return total


def _pooled(model: Model, entries: _Entries, draws: Draws, errors: Array, settings: Settings) -> pd.DataFrame:
    average = _true_values(model, entries, draws, are_new=True).mean(axis=0)
    variance, weights = _variances(model, entries, draws).mean(axis=0), errors**-2.0
    found = {AVERAGE: _summary(average, settings)}
    if variance.any():
        pairs = weights.sum() ** 2 - weights @ weights
        # Higgins and Thompson's typical sampling variance.
        typical = (len(weights) - 1) * weights.sum() / pairs if len(weights) > 1 else errors[0] ** 2
        spread = {HETEROGENEITY: np.sqrt(variance), I_SQUARED: variance / (variance + typical)}
        found |= {name: _summary(own, settings) | {"p_increase": np.nan} for name, own in spread.items()}
        others = average[:, None] + np.outer(np.sqrt(variance), ndtri((np.arange(200) + 0.5) / 200))
        found[NEW_STUDY] = _summary(others, settings) | {"mcse_mean": found[AVERAGE]["mcse_mean"]}
    return pd.DataFrame(found).T


def synthesise(scenarios: Scenarios, rows: Rows, draws: Draws, settings: Settings) -> Synthesis | None:
    """None for any other analysis."""
    model, blueprint, study = scenarios.model, scenarios.blueprint, _study_column(scenarios)
    if not model.terms or not (entries := _entries(scenarios, rows, study)):
        return None
    frame = blueprint.mask.frame(scenarios.frame).iloc[entries.places]
    moderators = sorted(scenarios.shape(entries.arms.predictor).partners) if entries.arms else model.fixed_columns
    by = next((name for name in moderators if name != study and _has_few_levels(scenarios, name)), None)
    subgroups, at = {}, np.full(len(frame), "", object)
    for level, own in to_category(frame[by]).groupby(to_category(frame[by])).indices.items() if by else ():
        value = scenarios.frame[by].iloc[entries.places[own[0]]]
        at_level = model.with_predictors(rows, scenarios.set(scenarios.frame, {str(by): value}))
        alike = _entries(scenarios, at_level, study)
        assert alike
        at[own] = label = f"{by} = {level}"
        subgroups[label] = _pooled(model, alike, draws, entries.errors[own], settings)
    true = pd.DataFrame([_summary(own, settings) for own in _true_values(model, entries, draws, are_new=False)])
    sizes = {name: frame[name].nunique() for name in model.group_columns if model.response.se}
    labels = as_labels(frame[study]).to_numpy() if study in blueprint.public else ""
    return Synthesis(
        _pooled(model, entries, draws, entries.errors, settings),
        subgroups,
        by,
        true.assign(at=at, study=labels, estimate=entries.estimates, se=entries.errors),
        min(sizes.items(), key=lambda pair: pair[1], default=("", len(frame))),
        entries.shown_through,
        entries.arms,
        [name for name in moderators if name != by],
    )


def _has_few_levels(scenarios: Scenarios, name: str) -> bool:
    levels = distinct_values(scenarios, name) or []
    if not (0 < len(levels) <= MOST_SUBGROUPS and scenarios.lever(name)) or name in scenarios.blueprint.mask.columns:
        return False
    return all(scenarios.possible(scenarios.set(scenarios.frame, {name: level}), [name]).all() for level in levels)
