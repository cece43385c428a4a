"""The units of columns and parameters, as far as data.units gives them."""

from collections.abc import Mapping
from dataclasses import dataclass

from eightstep.answers.question import Question
from eightstep.model.candidate import Model
from eightstep.model.regression import CENTRED_INTERCEPT, Regression


@dataclass(frozen=True)
class Units:
    known: Mapping[str, str]

    def of(self, column: str) -> str:
        return self.known.get(column, "")

    def label(self, column: str) -> str:
        return with_unit(column, self.of(column))

    def outcome(self, model: Model) -> str:
        """What a mean of the outcome is."""
        if model.event is not None:
            return f"share with {model.outcome} = {model.event}"
        return (
            f"{model.outcome} per trial"
            if isinstance(model, Regression) and model.trials
            else self.label(model.outcome)
        )

    def parameters(self, model: Model) -> dict[str, str]:
        if not isinstance(model, Regression):
            return {}
        own = self.of(model.outcome)
        scale = {"log": f"log {model.outcome}", "logit": "log odds"}.get(model.family.link.name, own)
        if model.log_scale:
            scale = f"{model.formula.left.value if model.formula.log_scale else 'log'} {model.outcome}"
        found = {}
        spread = model.spread.priors if model.spread else []
        for prior in model.priors:
            per = " × ".join(self.of(factor) or f"unit of {factor}" for factor in prior.per)
            top = "log sigma" if prior in spread else scale
            unitless = prior.parameter in ("nu", "shape") or prior.distribution.kind == "lkj"
            found[prior.parameter] = "" if unitless else f"{top} per {per}".strip() if per else top
        return found | {CENTRED_INTERCEPT: scale}

    def fitted(self, model: Model) -> str:
        return with_unit("fitted value", self.parameters(model).get(CENTRED_INTERCEPT, self.of(model.outcome)))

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

    def effect(self, model: Regression, scale: str) -> str:
        """The name of an effect's scale."""
        if scale == "odds_ratio":
            return "conditional odds ratio"
        if scale == "ratio" and model.predictors_in_offsets and model.family.ratio_name == "rate ratio":
            return "ratio of means"
        if scale == "ratio":
            return model.family.ratio_name if model.has_mean else "ratio of medians"
        if model.family.quantity == "probability":
            return "risk difference"
        return with_unit(
            f"difference in {'mean' if model.has_mean else 'median'} {model.outcome}", self.of(model.outcome)
        )


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
