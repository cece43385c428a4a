"""The units of columns and parameters, as far as data.units gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

from eightstep.answers.question import Question
from eightstep.answers.synthesis import Synthesis
from eightstep.model.family import MU, ZERO
from eightstep.model.formula import term_columns
from eightstep.model.links import LOG, LOGIT
from eightstep.model.model import Model
from eightstep.model.response import Response
from eightstep.model.terms.fixed import CENTRED_INTERCEPT

STRAIGHT = "straight part only"


@dataclass(frozen=True)
class Units:
    known: Mapping[str, str]

    def of(self, column: str) -> str:
        return self.known.get(column, "")

    def label(self, column: str) -> str:
        return with_unit(column, self.of(column))

    def outcome(self, model: Model | Response) -> str:
        """What a mean of the outcome is."""
        response = model if isinstance(model, Response) else model.response
        if not response.is_amount:
            return f"share with {model.outcome} = {response.levels[0]}"
        if model.event is not None:
            return f"share with {model.outcome} = {model.event}"
        return f"{model.outcome} per trial" if model.trials else self.label(model.outcome)

    def parameters(self, model: Model) -> dict[str, str]:
        if not model.formula:
            return {}
        link = model.family.link
        scale = f"{link.name} {model.outcome}" if link.name else self.of(model.outcome)
        if link.is_probability and model.discrete:
            scale = "log odds" if link == LOGIT else f"{link.name} scale"
        if model.log_scale:
            scale = f"{model.formula.left.value if model.formula.log_scale else 'log'} {model.outcome}"
        if model.is_time:
            scale = "log hazard" if model.baseline else "log time"
        found = dict.fromkeys([CENTRED_INTERCEPT, *(model.thresholds.names if model.thresholds else ())], scale)
        for parameter, prior in ((term.parameter, prior) for term in model.terms for prior in term.priors):
            per = " × ".join(self.of(factor) or f"unit of {factor}" for factor in prior.per)
            top = scale if parameter.name == MU else f"{parameter.link.name} {parameter.name}"
            if parameter == ZERO:
                top = f"log odds of a {model.family.zero_part}"
            elif model.levels:
                top = "log factor" if parameter.link == LOG else scale
            if prior.kind in ("constant", "correlation"):
                top = scale * (parameter.is_scale and prior.kind == "constant")
            found[prior.parameter] = f"{top} per {per}".strip() if per else top
            found.setdefault(prior.parameter.replace("Intercept", CENTRED_INTERCEPT), found[prior.parameter])
        for smooth in model.smooths:
            straight = smooth.parameter.prefix + smooth.written.along.label
            if straight in found and not found[straight].endswith(STRAIGHT):
                found[straight] = f"{found[straight]}, {STRAIGHT}"
        if baseline := model.baseline:
            found |= dict.fromkeys((prior.parameter for prior in baseline.priors), scale)
            fixed = model.coefficients[0].design
            for coded in (own for own in fixed.terms if set(term_columns(own.factors)) & set(baseline.columns)):
                found |= {
                    fixed.names[place]: f"{found[fixed.names[place]]}, averaged over time" for place in coded.columns
                }
        for cause in model.causes[1:]:
            found |= cause.named(self.parameters(cause.model))
        return found

    def of_synthesis(self, model: Model, synthesis: Synthesis) -> str:
        """What each study estimates."""
        if (arms := synthesis.arms) and synthesis.shown_through != LOG:
            return f"difference on the {model.family.link.name} scale for {arms.predictor} {arms.change}"
        if arms:
            return f"{'odds' if model.trials else 'rate'} ratio of {model.outcome} for {arms.predictor} {arms.change}"
        return self.outcome(model)

    def time(self, model: Model, time: float) -> str:
        unit = self.of(model.outcome)
        return f"{time:,.12g} {unit}" if unit else f"time {time:,.12g}"

    def fitted(self, model: Model) -> str:
        """The unit of the linear predictor."""
        return f"{model.family.link.name or 'log'} scale" if model.is_curved else self.of(model.outcome)

    def change(self, question: Question) -> str:
        has_no_unit = question.doubles or isinstance(question.end, str)
        return question.change if has_no_unit else self.amount(question.change, question.predictor)

    def amount(self, number: str, column: str) -> str:
        unit = self.of(column)
        return f"{number} × {unit}" if unit[:1].isdigit() else f"{number} {unit}".strip()

    def question(self, question: Question) -> str:
        return (
            question.label
            if question.is_contrast
            else with_unit(f"{question.predictor} {self.change(question)}", question.condition)
        )

    def effect(self, model: Model, scale: str, time: float | None = None, level: str = "") -> str:
        """The name of an effect's scale."""
        if scale == "rmst_difference" and time:
            return with_unit(
                f"difference in mean event-free time up to {self.time(model, time)}", self.of(model.outcome)
            )
        if scale == model.family.time_scale:
            return "cause-specific " * (len(model.causes) > 1) + scale.replace("_", " ")
        if model.is_time:
            return f"risk {scale}" + (f" by {self.time(model, time)}" if time else "")
        if level and model.family.zero_part:
            return f"{'conditional odds ratio' if scale == 'odds_ratio' else 'difference in probability'} of a {level}"
        if level and scale == "odds_ratio":
            return f"conditional odds ratio of {level} or higher"
        if level:
            return f"{'difference in' if scale == 'difference' else 'ratio of the'} probability of {level}"
        if scale == "superiority":
            return "chance of a higher level"
        if scale == "conditional_ratio":
            return f"ratio of means without the {model.family.zero_part}s"
        if scale == "odds_ratio" and model.levels:
            return "common odds ratio"
        if scale == "odds_ratio":
            return "conditional odds ratio"
        if scale == "ratio" and model.predictors_in_offsets and model.family.ratio_name == "rate ratio":
            return "ratio of means"
        if scale == "ratio":
            return model.family.ratio_name if model.has_mean else "ratio of medians"
        if model.family.counts_events:
            return "risk difference"
        return with_unit(
            f"difference in {'mean' if model.has_mean else 'median'} {model.outcome}", self.of(model.outcome)
        )


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
