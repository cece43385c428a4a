"""Whether the scores that rank a model can be trusted."""

from eightstep.checks.findings import Finding
from eightstep.validation.loo import Scores
from eightstep.wording import counted


def check_pareto_k(scores: Scores, cross_validated: bool, can_refit: bool) -> Finding:
    limit, high = f"{scores.k_limit:.2g}", counted(len(scores.high_k), "row")
    if not len(scores.high_k):
        return Finding(
            8, "pareto_k", "pass", f"Every Pareto k is below {limit}; the largest is {scores.pareto_k.max():.2f}."
        )
    if not scores.unreliable:
        return Finding(8, "pareto_k", "pass", f"Pareto k was over {limit} for {high}, which exact refits then scored.")
    if cross_validated:
        return Finding(
            8, "pareto_k", "pass", f"Pareto k is over {limit} for {high}, so K-fold cross-validation ranks the models."
        )
    return Finding(
        8,
        "pareto_k",
        "warn",
        f"Pareto k is over {limit} for {high} that could not be refitted, so this model's LOO score is too optimistic.",
        "Simplify the model, or raise `sampler.draws`." if can_refit else "Declare `held_out` in the Stan program.",
    )
