"""Whether a model's keys and formula suit its family."""

from eightstep.config import SURVIVAL_FAMILY, Candidate
from eightstep.errors import UserError
from eightstep.model.families import FAMILIES
from eightstep.model.families.categorical import Categorical
from eightstep.model.families.gaussian import Gaussian
from eightstep.model.families.ordinal import Ordinal
from eightstep.model.family import BASELINE, SIGMA, Family
from eightstep.model.formula import Formula
from eightstep.wording import joined


def check_options(candidate: Candidate, formula: Formula, family: Family) -> None:
    if formula.log_scale and (family.is_curved or family.logs_outcome):
        raise UserError(
            f"the {family.name} family takes the outcome as it is. Write {formula.outcome}, not {formula.left}."
        )
    if family.needs_trials and not candidate.trials:
        raise UserError(f"the {family.name} family needs 'trials: COLUMN'. For a yes/no outcome use family: bernoulli.")
    if candidate.trials and not family.needs_trials:
        raise UserError(f"trials: the {family.name} family has no trials")
    if candidate.spread and SIGMA not in family.parameters:
        raise UserError(f"spread: the {family.name} family has no sigma to vary")
    if candidate.zeros and not family.zero_part:
        raise UserError(f"zeros: the {family.name} family has no zero part. Use a zero_inflated or hurdle family.")
    if candidate.unequal_odds and not isinstance(family, Ordinal):
        raise UserError(f"unequal_odds: it is for family: {Ordinal.name}, not {family.name}")
    if candidate.link and (not family.link.is_probability or formula.censoring or isinstance(family, Categorical)):
        takers = [own.name for own in FAMILIES.values() if own.link.is_probability and not isinstance(own, Categorical)]
        raise UserError(f"link: it can be chosen only for {joined(takers)}, and without Interval()")
    if candidate.se and (type(family) is not Gaussian or formula.log_scale or formula.censoring or candidate.spread):
        raise UserError(
            f"se: it needs family: {Gaussian.name}, a plain column as the outcome, and no spread. For ratios, make "
            "their logs in data.derive, and give the standard errors of the logs."
        )
    if family.has_levels and not formula.fixed.intercept:
        raise UserError(f"the {family.name} family needs its intercept. Remove the 0 or -1.")
    if isinstance(family, Categorical) and formula.offsets:
        raise UserError(f"the {family.name} family takes no offset, since each level has its own linear predictor")


def check_censoring(candidate: Candidate, formula: Formula, family: Family) -> None:
    written, name = formula.censoring, family.name
    is_survival, has_baseline = bool(written and written.is_survival), BASELINE in family.parameters
    of_times = [own for own in FAMILIES.values() if own.time_scale]
    if is_survival and not family.time_scale:
        choices = joined((own.name for own in of_times), last="or")
        raise UserError(f"the {name} family cannot model Surv(). Use family: {choices}.")
    if written and family.has_atoms:
        raise UserError(f"Interval() needs a continuous family, and {name} is not one")
    if family.times_only and not written:
        raise UserError(f"the {name} family is for a time to an event. Write Surv({formula.left}, event) ~ ...")
    if has_baseline and not is_survival:
        choices = joined((own.name for own in of_times if own is not family), last="or")
        raise UserError(f"the {name} family cannot model Interval(). Use family: {choices}.")
    if candidate.competing and not is_survival:
        raise UserError("competing: it needs an outcome that is written as Surv(time, event)")
    if formula.time_varying and not has_baseline:
        raise UserError(f"tve() needs Surv() with family: {SURVIVAL_FAMILY}")
    if formula.strata and not (written and family.time_scale and family.parameters[1:]):
        raise UserError(
            f"strata() needs a time to an event, and a family whose shape can differ, as {SURVIVAL_FAMILY}'s can"
        )
    if (is_survival or family.times_only) and not formula.fixed.intercept:
        raise UserError("a time to an event needs its intercept, which sets the baseline. Remove the 0 or -1.")


def check_repeated(candidate: Candidate, formula: Formula, family: Family) -> None:
    if not (own := candidate.repeated):
        return
    if type(family) is not Gaussian or formula.censoring:
        raise UserError(
            f"it needs family: {Gaussian.name}, with the outcome or its log. Otherwise write (1 | {own.subject})."
        )
    for key in (key for key in ("spread", "se", "frequency") if getattr(candidate, key)):
        raise UserError(f"it cannot be combined with '{key}'")
    if len({own.subject, own.visit, formula.outcome}) < 3:
        raise UserError("the subject, the visit and the outcome must be three columns")
    if own.covariance != "ar1" and any(group.factors == (own.subject,) for group in formula.groups):
        raise UserError(
            f"{own.covariance} residuals already hold what a group term of '{own.subject}' would add. Remove that term."
        )
