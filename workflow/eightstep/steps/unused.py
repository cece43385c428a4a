"""Settings that are valid, and yet change nothing."""

from collections.abc import Iterable, Mapping

from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.config import Config, Priors
from eightstep.data.lineage import OVERWRITTEN
from eightstep.data.syntax import parse
from eightstep.model.model import Model
from eightstep.steps.candidates import Prepared
from eightstep.wording import joined


def check_unused(config: Config, models: Mapping[str, Prepared], variables: list[str]) -> Finding:
    regressions = {name: own.model for name, own in models.items() if own.model.terms}
    everywhere = list(regressions.values())
    sections = [("priors", config.priors, everywhere)]
    sections += [(f"prior_alternatives.{name}", own, everywhere) for name, own in config.prior_alternatives.items()]
    sections += [(f"models.{name}.priors", config.models[name].priors, [model]) for name, model in regressions.items()]
    idle = [f"{place}.{key}" for place, priors, among in sections for key in _idle_priors(priors, among)]
    idle += [key for key in ("predict", "family", "impute") if key in config.model_fields_set and not regressions]
    labelled = {name for own in models.values() for name in own.model.columns}
    if not any(model.response.se or model.trials for model in everywhere):  # A forest plot may use it.
        idle += [f"study.public: {name}" for name in config.study.public if name not in labelled]
    spare = _spare_columns(config, [*variables, *(own.frequency for own in config.models.values() if own.frequency)])
    return verdict(
        1,
        "unused_settings",
        bool(idle),
        f"No model uses the columns of {joined(spare)}." if spare else "Every setting applies to some model.",
        f"No model has what {joined(idle + spare)} would apply to.",
        "Remove the setting, or check that the models are the ones that you meant.",
        Numbers.of(
            "prior_keys",
            "The keys of the priors that each model has.",
            ["model", "keys"],
            [(name, joined(sorted(_applicable([own.model])), 20) or "none") for name, own in models.items()],
        ),
        about="the config",
    )


def _idle_priors(priors: Priors, models: list[Model]) -> list[str]:
    return sorted(priors.model_fields_set - _applicable(models) - {"terms"})


def _applicable(models: list[Model]) -> set[str]:
    keys = {
        own.parameter.partition("[")[0] if own.kind == "constant" else own.kind
        for model in models
        for own in model.priors
    }
    for written in (term.written for model in models for term in model.coefficients[:1]):
        keys |= {key for key, has in {"intercept": written.intercept, "coefficients": written.terms}.items() if has}
    return keys - {"coefficient"}


def _spare_columns(config: Config, variables: list[str]) -> list[str]:
    data, used = config.data, {name.removesuffix(OVERWRITTEN) for name in variables}
    used.update(parse(data.where).columns if data.where else [])
    for name in reversed(data.derive):
        used.update(parse(data.derive[name]).columns if name in used else [])
    named: dict[str, Iterable[str]] = {"derive": data.derive, "levels": data.levels, "units": data.units}
    return [f"data.{key}.{name}" for key, names in named.items() for name in names if name not in used]
