"""The config's schema. Every cluster job imports this, so it must stay cheap."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, field_validator, model_validator

from eightstep.errors import suggestion

SURVIVAL_FAMILY = "cox"
"""The default for Surv()."""
NO_WEIGHTS = (
    "survey weights are not supported. Taken as numbers of cases they would give wrong intervals, since they say "
    "nothing of how many were sampled, or in which clusters."
)
NAME_PATTERN = r"\w(?:[\w.+ -]{0,62}\w)?"


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _long_form(value: object) -> object:
    return {"formula": value} if isinstance(value, str) else value


Texts = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
Times = Annotated[list[PositiveFloat], BeforeValidator(_as_list, json_schema_input_type=list[float] | float)]


def optional(description: str, **constraints: Any) -> Any:
    return Field(default=None, description=description, **constraints)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key.endswith(")") and "(" not in key:
                raise ValueError('inside { }, a value with a comma needs quotes: {sigma: "normal(0, 4)"}')
            if key in ("weights", "weight") and "frequency" in known:
                raise ValueError(f"{key}: {NO_WEIGHTS} For a row that stands for several cases, use 'frequency'.")
            # What is not text cannot be a parameter's prior either.
            if key not in known and (cls.model_config["extra"] == "forbid" or not isinstance(given[key], str | None)):
                raise ValueError(f"unknown key '{key}'. {suggestion(key, known)}")
        return {key: value for key, value in given.items() if value is not None}


class Stack(Section):
    columns: dict[str, str] = Field(min_length=2, description="Each column to stack, with its visit's number or name.")
    values: str = Field(description="The new column that holds their values.")
    names: str = Field(description="The new column that says which visit a row is.")


class Data(Section):
    path: str = Field(description="The table, relative to the config file.")
    sheet: str | None = optional("The sheet of a workbook that has several.")
    encoding: str | None = optional("The encoding of a text file, such as cp1250.")
    decimal: Literal[".", ","] | None = optional("The decimal mark, where the file does not show it.")
    date_format: str | None = optional("How dates are written, such as %d/%m/%Y.")
    missing: Texts | dict[str, Texts] = Field(
        default=[], description="Further codes for a missing value: a list for each column, or one for all."
    )
    stack: Stack | None = optional("Turns a column for each visit into a row for each, before `derive`.")
    derive: dict[str, str] = Field(default={}, description="New columns, as expressions of earlier ones.")
    levels: dict[str, list[str] | dict[str, str]] = Field(
        default={}, description="A category's levels in order, or a map from code to level. The first is the reference."
    )
    where: str | None = optional("Keep only the rows for which this expression is true.")
    units: dict[str, str] = Field(default={}, description="Each column's unit, for labels and sentences.")

    def missing_codes(self, column: str) -> list[str]:
        return self.missing.get(column, []) if isinstance(self.missing, dict) else self.missing


class Study(Section):
    id: str | None = optional("The column that says whose row it is: who is counted, held out and kept private.")
    arm: str | None = optional("The exposure or treatment: the default focus.")
    public: Texts = Field(default=[], description="Groups whose labels may be shown, such as sites or studies.")


class Priors(Section):
    # Any other key must be a parameter of some family, which `prepare` checks: the families are slow to import.
    model_config = ConfigDict(extra="allow")

    intercept: str | None = optional("The intercept with the predictors centred.")
    coefficients: str | None = optional("Every coefficient, in its predictor's own units.")
    terms: dict[str, str] = Field(default={}, description="The prior of one term or coefficient.")
    group_sd: str | None = optional("The standard deviations of group effects.")
    correlation: str | None = optional("The correlations of group effects and of visits: lkj(eta).")

    def get(self, key: str) -> str | None:
        return getattr(self, key) if key in type(self).model_fields else (self.model_extra or {}).get(key)

    def overridden_by(self, other: Priors) -> Priors:
        changes = other.model_dump(exclude_unset=True) | {"terms": self.terms | other.terms}
        return self.model_copy(update=changes)


class Sampler(Section):
    chains: int = Field(default=4, ge=2, le=64, description="Markov chains.")
    warmup: int | None = optional("Warm-up iterations per chain; by default chosen for the model.", ge=20, le=100_000)
    draws: int = Field(default=1000, ge=10, le=100_000, description="Kept draws per chain.")
    seed: int = Field(default=2025, ge=0, lt=2**32, description="Seeds every random number.")
    adapt_delta: float | None = optional("Target acceptance rate; by default chosen for the model.", gt=0, lt=1)
    max_treedepth: int = Field(default=10, ge=1, le=20, description="NUTS's largest tree depth.")
    retries: int = Field(default=2, ge=0, le=3, description="Further attempts after poor diagnostics.")


class Repeated(Section):
    subject: str = Field(description="The column that says whose row it is.")
    visit: str = Field(description="The column that says which visit it is.")
    covariance: Literal["unstructured", "ar1", "exchangeable"] = Field(
        default="unstructured", description="How the residuals vary and correlate over visits."
    )

    @property
    def is_unstructured(self) -> bool:
        return self.covariance == "unstructured"


class Candidate(Section):
    formula: str | None = optional("The model, as in R and lme4.")
    stan: str | None = optional("A Stan program of your own, relative to the config file.")
    family: str | None = optional("Overrides the top-level family.")
    trials: str | None = optional("The column with the number of trials, for binomial.")
    frequency: str | None = optional("The column with the number of cases that each row stands for.")
    se: str | None = optional("The column with each estimate's known standard error. It replaces sigma.")
    link: Literal["logit", "probit", "cloglog"] | None = optional("The link of a probability; by default logit.")
    zeros: str | None = optional("Predictors of the log odds of a zero; by default the formula's fixed terms.")
    unequal_odds: str | None = optional("Terms whose effect may differ between an ordinal outcome's thresholds.")
    spread: str | None = optional("Predictors of log sigma.")
    competing: str | None = optional("When a competing event ended the follow-up, as an expression.")
    repeated: Repeated | None = optional("Residuals that correlate over each patient's visits: an MMRM.")
    priors: Priors = Field(default_factory=Priors, description="Override the top-level priors, key by key.")
    sampler: Sampler = Field(default_factory=Sampler, description="Overrides the top-level sampler, key by key.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not self.formula and not self.stan:
            raise ValueError("a model needs 'formula' or 'stan'")
        ignored = self.model_fields_set & set(type(self).model_fields) - {"formula", "stan", "frequency", "sampler"}
        if self.stan and ignored:
            raise ValueError(f"'{min(ignored)}' has no effect on a Stan program of your own")
        return self

    @property
    def further_terms(self) -> dict[str, str]:
        """The keys that list terms beside the formula's."""
        return {key: source for key in ("spread", "zeros", "unequal_odds") if (source := getattr(self, key))}

    def with_priors(self, changes: Priors) -> Candidate:
        return self.model_copy(update={"priors": self.priors.overridden_by(changes)})


class Contrast(Section):
    of: str = Field(description="The predictor that is varied.")
    start: str = Field(alias="from", description="Its value to start from.")
    to: str = Field(description="Its value to end at.")
    at: dict[str, str] = Field(default={}, description="Other predictors, held at these values.")
    above: float | None = optional("Ask for the probability that the difference is above this.")
    below: float | None = optional("Ask for the probability that the difference is below this.")


class Compare(Section):
    group: str | None = optional("Hold out all rows that share a value of this column.")


class Impute(Section):
    imputations: int = Field(default=50, ge=2, le=1000, description="Completed tables.")
    using: Texts = Field(default=[], description="Further columns that tell of the missing values.")


def _switched(value: object) -> object:
    return (
        {"true": {}, "yes": {}, "false": None, "no": None}.get(value.lower(), value)
        if isinstance(value, str)
        else value
    )


class Calibration(Section):
    simulations: int = Field(default=200, ge=20, le=10_000, description="Simulated tables per model.")


ModelEntry = Annotated[Candidate, BeforeValidator(_long_form, json_schema_input_type=Candidate | str)]


class Config(Section):
    """An eightstep analysis."""

    title: str = Field(default="Bayesian regression analysis", description="The report's title.")
    questions: Texts = Field(default=[], description="Shown at the top of the report.")
    data: Data = Field(description="The table and how to read it.")
    study: Study = Field(default_factory=Study, description="Who was studied, and what was compared.")
    focus: Texts | None = optional("The predictors that the questions are about; by default all.")
    family: str = Field(default="gaussian", description="The outcome's distribution.")
    priors: Priors = Field(default_factory=Priors, description="Each is optional; defaults scale with the data.")
    prior_alternatives: dict[str, Priors] = Field(
        default={}, description="Named changes to the priors, shown beside them."
    )
    models: dict[str, ModelEntry] = Field(min_length=1, description="The candidates, by name.")
    primary: str | None = optional("The model that gives the answers; by default the first.")
    contrasts: dict[str, Contrast] = Field(default={}, description="Named questions about a change in one predictor.")
    times: Times = Field(default=[], description="For a time to an event, the times by which risks are given.")
    impute: Annotated[Impute | None, BeforeValidator(_switched, json_schema_input_type=Impute | bool | None)] = (
        optional("Fills the gaps in predictors by multiple imputation: true, or its settings.")
    )
    sampler: Sampler = Field(default_factory=Sampler, description="Settings of NUTS.")
    predict: str | None = optional("A table of rows to predict, relative to the config file.")
    compare: Compare = Field(default_factory=Compare, description="How models are cross-validated.")
    calibration: Calibration = Field(default_factory=Calibration, description="Settings of the calibration target.")

    @field_validator("models")
    @classmethod
    def _names_are_safe_folders(cls, models: dict[str, Candidate]) -> dict[str, Candidate]:
        for name in models:
            if not re.fullmatch(NAME_PATTERN, name):
                raise ValueError(f"'{name}' cannot name a model's folder: use up to 64 letters, digits, _ and -")
        if len({name.casefold() for name in models}) < len(models):
            raise ValueError("two names differ only in case, and would share a folder on some systems")
        return models

    @model_validator(mode="after")
    def _primary_exists(self) -> Self:
        if self.primary_model not in self.models:
            raise ValueError(
                f"primary: no model is called '{self.primary}'. {suggestion(self.primary_model, self.models)}"
            )
        return self

    @property
    def primary_model(self) -> str:
        return self.primary or next(iter(self.models))

    def candidate(self, name: str) -> Candidate:
        """One model's settings with the top-level ones filled in."""
        own = self.models[name]
        return own.model_copy(
            update={
                "family": own.family or self.family,
                "priors": self.priors.overridden_by(own.priors),
                "sampler": self.sampler.model_copy(update=own.sampler.model_dump(exclude_unset=True)),
            }
        )
