"""Checks across candidates, and of config keys that must name something in one of them."""

from collections.abc import Mapping

import pandas as pd

from eightstep.config import Candidate, Config, Priors
from eightstep.data.grid import unknown_column
from eightstep.errors import UserError, listing, located, suggestion
from eightstep.limits import MAX_DRAWS, MAX_STORED_VALUES
from eightstep.model.building import rebuilt
from eightstep.model.families import CONSTANTS
from eightstep.model.formula import Formula
from eightstep.model.model import Model
from eightstep.steps.candidates import Prepared


def common_outcome(formulas: Mapping[str, Formula]) -> str:
    outcomes = {formula.outcome: name for name, formula in formulas.items()}
    if not outcomes:
        raise UserError("models: no model names the outcome. Beside 'stan', add a formula such as 'y ~ 1'.")
    if len(outcomes) > 1:
        described = " and ".join(f"'{outcome}' ({name})" for outcome, name in outcomes.items())
        raise UserError(
            f"models: candidates with different outcomes cannot be compared: {described}. Use one config for each."
        )
    return next(iter(outcomes))


def common_frequency(candidates: Mapping[str, Candidate]) -> str | None:
    columns = {own.frequency: name for name, own in candidates.items()}
    if len(columns) > 1:
        first, second, *_ = columns.values()
        raise UserError(
            f"models: '{first}' and '{second}' differ in `frequency`, so they are of different cases. "
            "Give every candidate the same."
        )
    return next(iter(columns))


def check_comparable(config: Config, frame: pd.DataFrame) -> None:
    if config.compare.group and frame[config.compare.group].nunique() < 2:
        raise UserError(f"compare.group: '{config.compare.group}' has only one group, so none can be held out")


def check_draws(models: Mapping[str, Prepared]) -> None:
    for name, prepared in models.items():
        size = prepared.size()
        most = min(MAX_DRAWS, MAX_STORED_VALUES // size.stored_values)
        if size.chains * size.draws > most:
            raise UserError(
                f"models.{name}: {size.chains:,} chains of {size.draws:,} draws are over the limit of {most:,} draws "
                "in all for a model of this size. Lower sampler.draws or sampler.chains."
            )


def prior_sections(config: Config) -> dict[str, Priors]:
    """By their places in the config."""
    alternatives = {f"prior_alternatives.{name}": own for name, own in config.prior_alternatives.items()}
    return (
        {"priors": config.priors}
        | alternatives
        | {f"models.{name}.priors": own.priors for name, own in config.models.items()}
    )


def check_prior_keys(config: Config) -> None:
    known = [*Priors.model_fields, *CONSTANTS]
    for place, priors in prior_sections(config).items():
        for key in sorted(priors.model_fields_set.difference(known)):
            raise UserError(f"{place}: unknown key '{key}'. {suggestion(key, known)}")


def check_priors(config: Config, models: Mapping[str, Prepared], rows: pd.DataFrame) -> None:
    """Each alternative must be usable, and each entry of `terms` must name something."""
    regressions = {name: prepared.model for name, prepared in models.items() if prepared.model.priors}
    _check_terms("priors", config.priors, list(regressions.values()))
    for name, model in regressions.items():
        _check_terms(f"models.{name}.priors", config.models[name].priors, [model])
    for label, priors in config.prior_alternatives.items():
        with located(f"prior_alternatives.{label}"):
            for name, model in regressions.items():
                own = models[name]
                rebuilt(model, own.candidate.with_priors(priors), own.scenarios(rows).frame, own.blueprint)
        _check_terms(f"prior_alternatives.{label}", priors, list(regressions.values()))


def _check_terms(key: str, priors: Priors, models: list[Model]) -> None:
    for term in (term for term in priors.terms if not any(model.term_name(term) for model in models)):
        known = [prior.parameter for model in models for prior in model.priors]
        raise UserError(f"{key}.terms: no model has the term '{term}'. {suggestion(term, known)}")


def check_study(config: Config, models: Mapping[str, Prepared]) -> None:
    if config.times and not any(own.model.is_time for own in models.values()):
        raise UserError(
            "times: no model is of a time to an event. Write the outcome as Surv(time, event), or remove the key."
        )
    used = {name for own in models.values() for name in own.blueprint.lineage.ancestors(*own.model.predictors)}
    if config.study.id in config.study.public:
        raise UserError(f"study.public: '{config.study.id}' is study.id, and people's labels are never shown")
    if config.impute and config.study.id in config.impute.using:
        raise UserError(f"impute.using: '{config.study.id}' is study.id, by which imputation already goes. Remove it.")
    if config.study.arm and config.study.arm not in used:
        raise UserError(f"study.arm: '{config.study.arm}' is not a predictor of any formula. Add it to one.")


def check_questions(config: Config, models: Mapping[str, Prepared], columns: list[str]) -> None:
    regressions = [prepared.model for prepared in models.values()]
    varied = dict.fromkeys(name for prepared in models.values() for name in prepared.asked.focus)
    varied |= dict.fromkeys(column for model in regressions for column in model.fixed_columns)
    explained = {
        name for prepared in models.values() for is_contrast, name in prepared.asked.silences if not is_contrast
    }
    for name in (name for name in config.focus or [] if name not in varied and name not in explained):
        raise UserError(f"focus: '{name}' is not a predictor of any formula. {suggestion(name, varied)}")
    for name, contrast in config.contrasts.items():
        for key, named in {"of": [contrast.of], "at": list(contrast.at)}.items():
            for column in (column for column in named if column not in columns and column not in varied):
                raise UserError(f"contrasts.{name}.{key}: {unknown_column(column, columns)}")
        groups = {column for model in regressions for column in model.group_columns if column not in model.inputs}
        if clash := {contrast.of, *groups} & set(contrast.at):
            raise UserError(
                f"contrasts.{name}.at: {listing(clash)} is the varied predictor or a group, and cannot be held fixed"
            )
        if contrast.above is not None and contrast.below is not None and contrast.above >= contrast.below:
            raise UserError(
                f"contrasts.{name}: no difference is both above {contrast.above:g} and below {contrast.below:g}"
            )
        if not any(q.is_contrast and q.name == name for own in models.values() for q in own.asked.questions):
            reasons = [
                f"In {label}, {own.asked.silences[True, name]}." for label, own in models.items() if own.asked.silences
            ]
            raise UserError(" ".join([f"contrasts.{name}: no formula can answer it.", *reasons[:3]]))
