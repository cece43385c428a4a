"""A formula's model, written as equations."""

from eightstep.model.model import Model
from eightstep.model.terms.baseline import LABEL
from eightstep.model.terms.fixed import Fixed

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _numbered(letter: str, number: int) -> str:
    return letter + str(number).translate(_SUBSCRIPTS)


def symbols(model: Model) -> dict[str, str]:
    """By the name of each parameter that has one."""
    found = {term.name: term.parameter.symbol for term in model.constants}
    for term, letter in zip(model.coefficients, "βγδ", strict=False):
        first = int(term.priors[0].parameter != "Intercept")
        found |= {prior.parameter: _numbered(letter, number) for number, prior in enumerate(term.priors, first)}
    return found


def _sum(terms: list[str]) -> str:
    return " + ".join(terms if len(terms) <= 14 else [*terms[:10], "…", *terms[-3:]])


def _times(symbol: str, column: str) -> str:
    return symbol if column == "Intercept" else f"{symbol} · {column}"


def equations(model: Model) -> list[str]:
    assert model.formula
    letters, (fixed, *further) = symbols(model), model.coefficients
    terms = [_times(letters[name], name) for name in fixed.design.names]
    terms += [str(offset.expression) for offset in model.offsets]
    groups = []
    for number, group in enumerate(model.groups):
        effects = [_numbered("uvw"[number % 3] + "′" * (number // 3), column) for column in range(group.size)]
        terms += [_times(f"{own}[{group.label}]", name) for own, name in zip(effects, group.design.names, strict=True)]
        sds = ", ".join(prior.parameter for prior in group.sd_priors)
        joint = f"({', '.join(effects)}) ~ Normal(0, Σ), {'correlated' if group.lkj_eta else 'independent'}, with {sds}"
        centred = "; their priors apply at average predictors" if group.means.any() else ""
        groups.append((joint if group.size > 1 else f"{effects[0]} ~ Normal(0, {sds})") + centred)
    outcome = f"log({model.outcome})" if model.family.logs_outcome else model.formula.left.label
    outcome = f"[{outcome} = {model.event}]" if model.event is not None else outcome
    outcome = model.formula.left.label if model.is_censored else outcome
    link, likelihood = model.family.link.name, model.family.maths.replace("trials", model.trials or "")
    for term in further:
        likelihood = likelihood.replace(term.parameter.symbol, f"{term.parameter.symbol}ᵢ")
    mean = f"{link}(μ) = {_sum(terms)}" if link else f"μ = {_sum(terms)}"
    if model.is_censored and model.family.logs_outcome and not model.family.latent.times_only:
        likelihood = f"exp({likelihood})"
    return [f"{outcome} ~ {likelihood}", mean, *(_varied(own, letters) for own in further), *_over_time(model), *groups]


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


def _varied(term: Fixed, letters: dict[str, str]) -> str:
    pairs = zip(term.priors, term.design.names[term.kept], strict=True)
    slopes = [f"{letters[prior.parameter]} · ({name} − its mean)" for prior, name in pairs]
    linked = f"{term.parameter.link.name} {term.parameter.symbol}"
    return f"{linked}ᵢ = {linked} + {_sum(slopes)}"
