"""A formula's model, written as equations."""

from collections.abc import Iterator

import numpy as np

from eightstep.model.model import Model
from eightstep.model.terms.baseline import LABEL
from eightstep.model.terms.fixed import Fixed
from eightstep.model.terms.group import Group

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _numbered(letter: str, number: int) -> str:
    return letter + str(number).translate(_SUBSCRIPTS)


def symbols(model: Model) -> dict[str, str]:
    """By the name of each parameter that has one."""
    found = {term.name: term.parameter.symbol for term in model.constants}
    for term, letter in zip(model.coefficients[: 1 if model.levels else 2], "βγ", strict=False):
        priors = [prior for prior in term.priors if not (model.thresholds and prior.parameter == "Intercept")]
        first = int(not priors or priors[0].parameter != term.parameter.prefix + "Intercept")
        for number, prior in enumerate(priors):
            which, place = divmod(number, len(term.design.names))
            found[prior.parameter] = _numbered(letter, first + place) + f"[{which + 2}]" * (len(term.prefixes) > 1)
    return found


def _sum(terms: list[str]) -> str:
    return " + ".join(terms if len(terms) <= 14 else [*terms[:10], "…", *terms[-3:]])


def _times(symbol: str, column: str) -> str:
    return symbol if column == "Intercept" else f"{symbol} · {column}"


def _predictor(model: Model, fixed: Fixed, letters: dict[str, str]) -> str:
    """For a categorical outcome, that of the level k."""
    index, parameter = "[k]" * (len(fixed.prefixes) > 1), fixed.parameter
    terms = [
        _times(letters[parameter.prefix + name].partition("[")[0] + index, name)
        for name in fixed.design.names
        if parameter.prefix + name in letters
    ]
    terms += [str(offset.expression) for offset in model.offsets if offset.parameter == parameter]
    terms += [
        own.label.removeprefix(parameter.prefix * bool(index)) + index
        for own in model.smooths
        if own.parameter == parameter
    ]
    for group, effects in _effects(model):
        pairs = zip(effects, group.design.names, strict=True) if group.parameter == parameter else ()
        terms += [_times(f"{own}[{group.label}{', k' * bool(index)}]", name) for own, name in pairs]
    return _sum(terms) or "0"


def _effects(model: Model) -> Iterator[tuple[Group, list[str]]]:
    """The levels of a categorical outcome share their letters."""
    numbers: dict[object, int] = {}
    for group in model.groups:
        number = numbers.setdefault(group.written if model.levels else group.name, len(numbers))
        yield group, [_numbered("uvw"[number % 3] + "′" * (number // 3), column) for column in range(group.size)]


def _pooled(model: Model) -> list[str]:
    lines = []
    for group, effects in _effects(model):
        sds = ", ".join(prior.parameter for prior in group.sd_priors)
        joint = f"({', '.join(effects)}) ~ Normal(0, Σ), {'correlated' if group.lkj_eta else 'independent'}, with {sds}"
        centred = "; their priors apply at average predictors" if group.means.any() else ""
        lines.append((joint if group.size > 1 else f"{effects[0]} ~ Normal(0, {sds})") + centred)
    return lines + [
        f"{own.label} = a natural cubic spline on {own.count + 2} knots, less its straight part, whose curvature is "
        f"penalised by {own.priors[0].parameter}"
        for own in model.smooths
    ]


def equations(model: Model) -> list[str]:
    assert model.formula
    letters, (fixed, *further) = symbols(model), model.coefficients
    outcome = f"log({model.outcome})" if model.family.logs_outcome else model.formula.left.label
    outcome = f"[{outcome} = {model.event}]" if model.event is not None else outcome
    outcome = model.formula.left.label if model.is_censored else outcome
    link, likelihood = model.family.link.name, model.family.maths.replace("trials", model.trials or "")
    likelihood = likelihood.replace(" se)", f" {model.response.se})")
    for symbol in (term.parameter.symbol for term in further if term.parameter.is_scale):
        likelihood = likelihood.replace(symbol, f"{symbol}ᵢ")
    if model.is_censored and model.family.logs_outcome and not model.family.latent.times_only:
        likelihood = f"exp({likelihood})"
    if model.levels:
        lines = _of_levels(model, _predictor(model, fixed, letters))
    else:
        lines = [f"{f'{link}(μ)' if link else 'μ'} = {_predictor(model, fixed, letters)}"]
        lines += [
            _varied(own, letters) if own.parameter.default else f"logit(π) = {_predictor(model, own, letters)}"
            for own in further
        ]
    return [f"{outcome} ~ {likelihood}", *lines, *_over_time(model), *_pooled(model), *_over_visits(model)]


def _of_levels(model: Model, predictor: str) -> list[str]:
    levels = [f"{place} = {level}" for place, level in enumerate(model.levels, 1)]
    listed = "k: " + ", ".join(levels if len(levels) <= 12 else [*levels[:6], "…", *levels[-3:]])
    if not (cuts := model.thresholds):
        return [listed, f"ηₖ = {predictor}", "The first level is the reference: its β are 0"]
    lines = [f"{listed}. F is the inverse {model.family.link.name}", f"η = {predictor}"]
    lines.append(f"The priors' Intercept is −cut[{cuts.middle + 1}], and gap[k] is about cut[k + 1] − cut[k]")
    for place, term in enumerate(model.coefficients[1:]):
        first, last = np.flatnonzero(cuts.stretch == place)[[0, -1]] + 1
        slopes = zip(term.priors, term.design.names[term.kept], strict=True)
        factor = _sum([f"{prior.parameter} · ({name} − its mean)" for prior, name in slopes])
        lines.append(f"The distance from cut[{first}] to cut[{last + 1}] is multiplied by exp({factor})")
    return lines


def _over_time(model: Model) -> list[str]:
    lines = []
    if baseline := model.baseline:
        curves = " + ".join([LABEL, *(own.label for own in baseline.modifiers)])
        lines.append(
            f"f(t) = {curves}: penalised splines in log t, taken in {len(baseline.basis)} steps, that average 0 over "
            "the events"
        )
    for cause in model.causes[1:]:
        lines.append(f"The competing event has a hazard of the same form, whose parameters start with {cause.prefix}")
    return lines


def _over_visits(model: Model) -> list[str]:
    if not (term := model.visits):
        return []
    visit, single = term.written.visit, term.priors[-1].parameter
    forms = {
        "unstructured": f"sigma[j] · sigma[k] · cor(j,k|{visit})",
        "ar1": f"sigma² · {single} to the power of the number of steps from j to k",
        "exchangeable": f"sigma² · {single}, and sigma² where j = k",
    }
    return [f"Σ[j, k] = {forms[term.written.covariance]}, with {visit} in the order {', '.join(term.labels)}"]


def _varied(term: Fixed, letters: dict[str, str]) -> str:
    pairs = zip(term.priors, term.design.names[term.kept], strict=True)
    slopes = [f"{letters[prior.parameter]} · ({name} − its mean)" for prior, name in pairs]
    linked = f"{term.parameter.link.name} {term.parameter.symbol}"
    return f"{linked}ᵢ = {linked} + {_sum(slopes)}"
