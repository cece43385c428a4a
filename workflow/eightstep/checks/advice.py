"""Config lines that would mend a fault, written from the model's own formula."""

from collections.abc import Iterable

from eightstep.arrays import Array
from eightstep.config import SURVIVAL_FAMILY
from eightstep.data.syntax import Node, quoted
from eightstep.data.yaml_text import as_yaml
from eightstep.model.families import FAMILIES
from eightstep.model.families.ordinal import Ordinal
from eightstep.model.family import MU, SIGMA
from eightstep.model.links import LOGIT
from eightstep.model.model import Model, columns_of
from eightstep.model.survival import Survival
from eightstep.wording import joined

_REVISE = "Revise the Stan program."


def _try(*lines: str) -> str:
    """Double backticks set off a line that holds a backticked column."""
    return "Try " + " with ".join(f"`` {line} ``" if "`" in line else f"`{line}`" for line in lines) + "."


def _line(key: str, value: str) -> str:
    return f"{key}: '{value}'" if value.startswith("`") else f"{key}: {value}"


def as_grouping(factors: Iterable[str]) -> str:
    return ":".join(map(quoted, factors))


def other_family(model: Model, fault: str, y: Array) -> str:
    if not model.formula:
        return _REVISE
    if model.is_time:
        return other_time_family(model)
    if model.thresholds:
        return _try(f"link: {'cloglog' if model.family.link == LOGIT else LOGIT.name}") + " Or look for unequal odds."
    if model.visits and fault == "skew" and not model.log_scale and (y > 0).all():
        return _try(_line("formula", f"log({quoted(model.outcome)}) ~ {model.formula.right}"))
    remedy = FAMILIES.get(model.family.remedies.get(fault, ""))
    if fault == "skew" and model.formula.log_scale and (y > 0).all() and not model.visits:
        return _try(_line("formula", f"{quoted(model.outcome)} ~ {model.formula.right}"), "family: gamma")
    if remedy and remedy.support.allows(y, y).all() and not (remedy.zero_part and model.is_censored):
        logged = [_line("formula", f"log({quoted(model.outcome)}) ~ {model.formula.right}")]
        if model.is_censored and model.family.logs_outcome and remedy.scale:
            return f"Try `family: {remedy.name}` on the logs of the bounds."
        return _try(f"family: {remedy.name}", *(logged if model.family.logs_outcome and remedy.scale else []))
    if model.discrete or model.response.se:
        return "Look for a missing predictor or group term."
    return "Transform the outcome in `data.derive`, or look for a missing predictor."


def other_time_family(model: Model) -> str:
    if model.baseline:
        return "Look for a missing predictor or group term, and for times that are heaped or rounded."
    if isinstance(model.response, Survival):
        return f"Try `family: {SURVIVAL_FAMILY}`, whose baseline can take any smooth shape."
    others = [own for own in FAMILIES.values() if own.time_scale == model.family.time_scale and own.scale]
    return f"Try {joined((f'`family: {own.name}`' for own in others if own.name != model.family.name), last='or')}."


def with_time_varying(model: Model, terms: Iterable[str]) -> str:
    formula = _line("formula", " + ".join([str(model.formula), *(f"tve({term})" for term in dict.fromkeys(terms))]))
    return _try(formula) if model.baseline else _try(formula, f"family: {SURVIVAL_FAMILY}")


def for_underdispersion(model: Model) -> str:
    if not model.formula:
        return _REVISE
    if model.trials:
        return f"Check that `{model.trials}` counts independent trials, and that no row was copied or rounded."
    return "If the count has an upper limit, try `family: binomial` with `trials`."


def for_missed_data(model: Model, overshoot: bool) -> str:
    """When simulations from the priors miss the data, which priors that are too wide can do too."""
    if not model.formula:
        return "Check the priors' units and widths in the Stan program."
    written = [prior for prior in model.priors if prior.key]
    wide = dict.fromkeys(f"`{prior.key}`" for prior in written if prior.is_wide)
    if not written and overshoot and model.is_curved:
        return (
            "On this model's scale, the default priors together favour very large outcomes. "
            "If step 6 finds the answers sensitive to them, write narrower ones."
        )
    if not written:
        return "These are the default priors, so look for extreme values of the outcome, or try another family."
    if wide and model.is_curved:
        return f"Narrow or remove {joined(wide)}: on this model's scale, very wide priors favour extreme outcomes."
    others = dict.fromkeys(f"`{prior.key}`" for prior in written if not prior.is_wide)
    return f"Check the units of {joined(others or wide)}, or remove them to get defaults that scale with the data."


def with_term(model: Model, term: str) -> str:
    return _try(_line("formula", f"{model.formula} + {term}")) if model.formula else _REVISE


def with_curve(model: Model, column: str) -> str:
    """s() takes the place of the column's own terms, but for those that groups, offsets or interactions need."""
    if not model.formula:
        return _REVISE
    if any(own.written.along.columns == [column] for own in model.smooths if own.parameter.name == MU):
        return f"Its smooth cannot follow that. Look for a jump or an interaction, or try the log of {column} in s()."

    def is_replaced(part: Node) -> bool:
        return (
            part.kind in ("name", "call") and part.columns == [column] and not part.is_call("offset", "strata", "tve")
        )

    right, smooth = model.formula.right, Node("call", "s", (Node("name", column),))
    parts = [smooth if is_replaced(part) else part for part in (right.parts if right.kind == "sum" else (right,))]
    return _try(_line("formula", f"{model.formula.left} ~ {Node('sum', parts=tuple(dict.fromkeys([*parts, smooth])))}"))


def for_zeros(model: Model, are_many: bool, y: Array) -> str:
    if not model.formula:
        return _REVISE
    remedies = model.family.remedies
    if are_many and "few_zeros" in remedies and "zeros" in remedies:
        wider = (
            f"If the counts are overdispersed too, first try {remedies['dispersion']}. "
            if "dispersion" in remedies
            else ""
        )
        return (
            f"{wider}If some rows could never have a count, try `family: {remedies['zeros']}`. If having any is one "
            f"matter and how many another, try `family: {remedies['few_zeros']}`."
        )
    return other_family(model, "zeros" if are_many else "few_zeros", y)


def as_ordinal() -> str:
    return _try(f"family: {Ordinal.name}") + " It may stand beside this model, though the two are not ranked together."


def with_terms_in(key: str, terms: Iterable[str]) -> str:
    return _try(_line(key, " + ".join(dict.fromkeys(terms))))


def with_spread(model: Model, columns: list[str], y: Array) -> str:
    if (term := model.visits) and not term.written.is_unstructured and term.written.visit in columns:
        return with_correlated_visits(model, term.written.subject, term.written.visit)
    if model.visits:
        return other_family(model, "skew", y)
    if model.response.se:
        return "The studies may vary more at some values than at others. Look at each set of them apart."
    if model.formula and SIGMA not in model.family.parameters and not model.discrete and not model.family.remedies:
        return f"The {model.family.name} family's spread follows its mean alone. Try `family: gaussian` with `spread`."
    if SIGMA not in model.family.parameters or not columns:
        return other_family(model, "dispersion" if model.discrete else "skew", y)
    spread = [term for term in model.coefficients if term.parameter == SIGMA]
    present = columns_of(spread)
    levels = {name for term in spread for factor in term.design.levels for name in factor.columns}
    terms = [
        f"poly({quoted(name)}, 2)" if name in present and name in columns and name not in levels else quoted(name)
        for name in dict.fromkeys(present + columns)
    ]
    return _try(_line("spread", " + ".join(terms)))


def with_slope(model: Model, term: str, factors: Iterable[str]) -> str:
    if not model.formula:
        return _REVISE
    group = as_grouping(factors)

    def sloped(part: Node) -> str:
        bar = part.parts[0] if part.kind == "brackets" else part
        own = bar.value in ("|", "||") and str(bar.parts[1]) == group
        return f"({bar.parts[0]} + {term} {bar.value} {group})" if own else str(part)

    right = model.formula.right
    parts = right.parts if right.kind == "sum" else (right,)
    changed = Node("sum", parts=tuple(Node("number", sloped(part)) for part in parts))
    added = "" if str(changed) != str(right) else f" + (0 + {term} | {group})"
    return _try(_line("formula", f"{model.formula.left} ~ {changed}{added}"))


def with_correlated_visits(model: Model, subject: str, visit: str) -> str:
    assert model.formula
    right, groups = model.formula.right, [own for own in model.groups if own.written.factors == (subject,)]
    if not (model.visits or (model.family.is_normal and len(model.coefficients) == 1)):
        if not groups:
            return with_term(model, f"(1 | {quoted(subject)})")
        if any(visit in own.columns for own in groups):
            return f"Look for a predictor that changes within a {subject}, or for a curve in {visit}."
        return with_slope(model, quoted(visit), [subject])

    def is_of_subject(part: Node) -> bool:
        return part.kind == "brackets" and part.parts[0].is_infix("|", "||") and part.parts[0].parts[1].label == subject

    kept = tuple(part for part in (right.parts if right.kind == "sum" else (right,)) if not is_of_subject(part))
    formula = _line("formula", f"{model.formula.left} ~ {Node('sum', parts=kept) if kept else 1}")
    return _try(f"repeated: {{subject: {as_yaml(subject)}, visit: {as_yaml(visit)}}}", *[formula] * bool(groups))
