"""A methods paragraph after the Bayesian Analysis Reporting Guidelines (Kruschke 2021)."""

from eightstep.checks.sensitivity import THRESHOLD
from eightstep.report import missing, risks
from eightstep.report.results import ModelResults, Results
from eightstep.report.sentences import definitions
from eightstep.report.verdicts import best_model, rows_compared, rows_used
from eightstep.units import Units
from eightstep.wording import counted, joined


def _model(own: ModelResults, derived: str, competing: str | None) -> list[str]:
    model = own.model
    if model.source:
        return [
            f"The primary model of {own.model.outcome} was the {model.description}, "
            "which states its likelihood and priors.",
            derived,
        ]
    link = f"the {model.family.link.name or 'identity'} link"
    link += f" on the log of {model.outcome}" * bool(model.log_scale)
    if model.levels:
        link = f"the {'cumulative' if model.thresholds else 'multinomial'} {model.family.link.name} link"
    if model.is_time:
        link = "proportional hazards" if model.baseline else "an accelerated failure time"
        link += " (apart from its strata and time-varying terms)" * bool(model.baseline and model.baseline.modifiers)
    smooth = {prior.parameter for prior in model.priors if prior.is_penalty and prior.kind != "bend_sd"} | {"gap[k]"}
    stated = [prior for prior in model.priors if prior.parameter not in smooth]
    priors = [
        f"{row['prior'].replace(', above', ' truncated below at')} for {row['parameter']}"
        + f" ({row['applies']})" * bool(row["applies"])
        for _, row in own.priors.iterrows()
        if row["parameter"] not in smooth
    ]
    defaults = sum(prior.key is None for prior in stated)
    is_widened = any(prior.key is None and prior.widening > 1 for prior in stated)
    widened = ", and widened where they would have moved an estimate" * is_widened
    origin = "All were" if defaults == len(priors) else "The others were" if defaults else ""
    return [
        f"The primary model was a Bayesian regression with {link}: {model.description}."
        + f" The event was {model.outcome} = {model.event}." * (model.event is not None),
        "The log baseline hazard was a natural cubic spline in log time, with normal priors that penalised its "
        "roughness." * bool(model.baseline),
        "Each s() was a natural cubic spline with a penalty on its curvature, whose weight was estimated."
        * bool(model.smooths),
        "The logs of the gaps between thresholds had wide normal priors, centred on those of the observed shares."
        * any(prior.kind == "gap" and not prior.key for prior in model.priors),
        f"A logistic regression gave the probability of a {model.family.zero_part}." * bool(model.family.zero_part),
        f"The competing event ({competing}) had a cause-specific hazard with the same terms." * bool(competing),
        "A row that was known only within bounds contributed the probability between them."
        * bool(model.response.may_be_blank),
        derived,
        f"Its priors were {joined(priors, 12)}.",
        f"The analyst set {counted(len(priors) - defaults, 'prior')}." if 0 < defaults < len(priors) else "",
        f"{origin} weakly informative defaults, scaled to the data{widened}." if origin else "",
    ]


def _averaging(own: ModelResults, units: Units) -> str:
    if not own.effects:
        return ""
    if own.horizon:
        return " ".join(risks.scope(own, units))
    if own.trajectories:
        return "Effects compare predictions at two values of a predictor."
    cases = "trials" if own.model.trials else "rows"
    once = f", with each {own.model.groups[-1].label} counting once" if own.model.groups else ""
    return f"Effects compare predictions at two values of a predictor, averaged over the observed {cases}{once}."


def _checks(results: Results) -> list[str]:
    own = results.primary
    raised = [finding for finding in results.findings if finding.status != "pass"] + own.warnings
    done = {finding.check for finding in own.findings}
    names = {
        "prior_predictive": "prior predictive simulation",
        "recovery": "recovery of known parameters from simulated data",
        "replicates": "posterior predictive replicates",
        "proportional_hazards": "score tests for hazard ratios that change with time",
        "pareto_k": "leave-one-out residuals",
        "prior_sensitivity": f"power-scaling prior sensitivity (Kallioinen and others 2024; threshold {THRESHOLD})",
    }
    used = [name for check, name in names.items() if check in done]
    outcome = "The checks raised these points." if raised else "No check of the data or of this model raised a warning."
    return [
        f"The model was checked by {joined(used)}." * bool(used),
        outcome,
        *(finding.message for finding in raised),
    ]


def methods(results: Results) -> str:
    own, versions, comparison = results.primary, results.versions, results.comparison
    settings, state = own.settings, own.convergence
    validation = "Pareto-smoothed leave-one-out cross-validation (Vehtari and others 2017)"
    if comparison.criterion == "kfold":
        validation = f"{comparison.folds}-fold cross-validation over {results.config.compare.group or 'rows'}"
    if results.people and (own.model.is_time or own.model.visits) and not results.config.compare.group:
        validation = validation.removesuffix(" over rows") + " over people"
    each_table = "for each imputation, " * bool(own.gaps)
    at_most = "at most " * bool(own.gaps and any(finding.check == "retries" for finding in own.findings))
    sentences = [
        rows_used(results),
        f"The filter kept rows with {results.config.data.where}." * bool(results.config.data.where),
        *_model(own, definitions(own, results.written.data.derive), results.config.models[own.name].competing),
        missing.method(own.gaps) if own.gaps else "",
        f"The posterior was sampled by NUTS in CmdStan {versions['CmdStan']}, "
        f"through eightstep {versions['eightstep']}, with "
        f"{settings.chains} chains of {settings.draws // settings.imputations:,} draws {each_table}"
        f"after {at_most}{settings.warmup:,} warm-up iterations "
        f"(seed {settings.seed}).",
        f"The largest R-hat{' within imputations' * bool(own.gaps)} was {state.r_hat.value:.3f}, "
        "the smallest bulk and tail effective sample sizes were "
        f"{state.ess_bulk.value:,.0f} and {state.ess_tail.value:,.0f}, "
        f"and {counted(state.divergent, 'transition') if state.divergent else 'no transitions'} diverged.",
        "Estimates are posterior means, or medians for ratios and very skewed differences, "
        "with 95% equal-tailed credible intervals.",
        "The average study's effect, the heterogeneity and a new study's effect are given as medians."
        * bool(own.synthesis),
        _averaging(own, results.units),
        *missing.assumptions(own),
        *_checks(results),
    ]
    if len(comparison.ranking) > len(comparison.rankings):
        sentences += [
            f"The {len(comparison.ranking)} candidates were compared by {validation}.",
            best_model(results),
            rows_compared(results),
        ]
    return " ".join(filter(None, sentences))
