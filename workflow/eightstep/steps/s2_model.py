"""Step 2: each model as maths, with the priors that are really used."""

from dataclasses import dataclass

import pandas as pd

from eightstep.checks.data import check_collinearity, check_separation, separated_columns
from eightstep.checks.findings import Finding
from eightstep.model.formula import term_columns
from eightstep.model.parts import LinearPart
from eightstep.model.priors import Prior
from eightstep.model.regression import Regression
from eightstep.runtime.files import write_text
from eightstep.steps.job import Job
from eightstep.units import Units

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SYMBOLS = {"sigma": "σ", "nu": "ν"}


@dataclass(frozen=True)
class Specification:
    equations: list[str]
    priors: pd.DataFrame
    findings: list[Finding]
    unbounded: dict[str, list[str]]
    """By column, the coefficients that the data leave open, by separation or collinearity."""


def specify_model(job: Job) -> Specification:
    model = job.model
    if not isinstance(model, Regression):
        write_text(job.file("model.txt"), model.source)
        return Specification([], pd.DataFrame(), [], {})
    symbols = _SYMBOLS | _symbols(model.fixed, "β") | (_symbols(model.spread, "γ") if model.spread else {})
    units = Units(job.config.data.units).parameters(model)
    priors = pd.DataFrame(
        [
            (
                symbols.get(prior.parameter, ""),
                prior.parameter,
                _written(prior),
                units[prior.parameter],
                prior.applies,
                prior.key or "default",
            )
            for prior in model.priors
        ],
        columns=["symbol", "parameter", "prior", "unit", "applies", "set by"],
    )
    equations = _equations(model, symbols)
    write_text(job.file("model.txt"), "\n".join([*equations, "", priors.to_string(index=False), ""]))
    separated = separated_columns(model, job.rows) if model.discrete else None
    findings = [check_collinearity(model), *([check_separation(separated)] if model.discrete else [])]
    design, names = model.fixed.design, {*(separated or []), *model.fixed.centring.collinear}
    unbounded: dict[str, list[str]] = {}
    for term in design.terms:
        for column in term_columns(term.factors):
            unbounded.setdefault(column, []).extend(names.intersection(design.names[place] for place in term.columns))
    return Specification(equations, priors, findings, unbounded)


def _symbols(part: LinearPart, letter: str) -> dict[str, str]:
    first = int(part.priors[0].parameter != "Intercept")
    return {
        prior.parameter: letter + str(number).translate(_SUBSCRIPTS) for number, prior in enumerate(part.priors, first)
    }


def _written(prior: Prior) -> str:
    distribution = prior.distribution
    return (
        f"{distribution}, above {distribution.lower:g}"
        if distribution.kind != "lkj" and distribution.mass < 1
        else str(distribution)
    )


def _sum(terms: list[str]) -> str:
    return " + ".join(terms if len(terms) <= 14 else [*terms[:10], "…", *terms[-3:]])


def _equations(model: Regression, symbols: dict[str, str]) -> list[str]:
    def times(symbol: str, column: str) -> str:
        return symbol if column == "Intercept" else f"{symbol} · {column}"

    outcome = f"log({model.outcome})" if model.family.logs_outcome else model.formula.left.label
    outcome = f"[{outcome} = {model.event}]" if model.event is not None else outcome
    terms = [times(symbols[name], name) for name in model.fixed.design.names] + [
        str(offset) for offset in model.formula.offsets
    ]
    groups = []
    for number, group in enumerate(model.groups):
        letter = "uvw"[number % 3] + "′" * (number // 3)
        effects = [letter + str(column).translate(_SUBSCRIPTS) for column in range(group.size)]
        terms += [
            times(f"{effect}[{group.term.label}]", name)
            for effect, name in zip(effects, group.design.names, strict=True)
        ]
        sds = ", ".join(prior.parameter for prior in group.sd_priors)
        joint = (
            f"({', '.join(effects)}) ~ Normal(0, Σ), "
            f"{'correlated' if group.correlation_prior else 'independent'}, with {sds}"
        )
        centred = "; their priors apply at average predictors" if group.means.any() else ""
        groups.append((joint if group.size > 1 else f"{effects[0]} ~ Normal(0, {sds})") + centred)
    link, likelihood = model.family.link.name, model.family.maths.replace("trials", model.trials or "")
    equations = [
        f"{outcome} ~ {likelihood.replace('σ', 'σᵢ') if model.spread else likelihood}",
        f"{link}(μ) = {_sum(terms)}" if link else f"μ = {_sum(terms)}",
    ]
    if model.spread:
        slopes = [
            f"{symbols[prior.parameter]} · ({name} − its mean)"
            for prior, name in zip(model.spread.priors, model.spread.design.names[1:], strict=True)
        ]
        equations.append(f"log σᵢ = log σ + {_sum(slopes)}")
    return equations + groups
