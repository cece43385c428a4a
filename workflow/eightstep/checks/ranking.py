"""Whether the scores that rank a model can be trusted."""

import pandas as pd

from eightstep.checks.evidence import Numbers, Shown
from eightstep.checks.findings import Finding
from eightstep.checks.sampling import convergence_numbers
from eightstep.engine.convergence import Convergence
from eightstep.validation.loo import Scores
from eightstep.wording import counted


def check_pareto_k(scores: Scores, cross_validated: bool, can_refit: bool) -> Finding:
    limit, high = f"{scores.k_limit:.2g}", counted(len(scores.high_k), "row" if scores.first_rows is None else "person")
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
    very_high = int((scores.pareto_k > 1).sum())
    counts = {
        f"up to {limit}": len(scores.pareto_k) - len(scores.high_k),
        f"{limit} to 1": len(scores.high_k) - very_high,
        "over 1": very_high,
    }
    return Finding(
        8,
        "pareto_k",
        "warn",
        f"Pareto k is over {limit} for {high} that could not be refitted, so this model's LOO score is too optimistic.",
        "Simplify the model, or raise `sampler.draws`." if can_refit else "Declare `held_out` in the Stan program.",
        Numbers.of("influence", "The rows by their Pareto k.", ["k", "rows"], counts.items()),
        pd.Series(
            [f"Pareto k is {k:.2f}" for k in scores.pareto_k[scores.high_k]],
            scores.high_k if scores.first_rows is None else scores.first_rows[scores.high_k],
        ),
    )


def not_refitted(state: Convergence) -> Finding:
    return Finding(
        8,
        "cross_validation",
        "warn",
        "This model is not ranked: its fit to the rows that all candidates share did not converge.",
        "Simplify the model, or leave out the candidate whose missing values cost most rows.",
        convergence_numbers(state, "That fit"),
    )


def not_cross_validated(failure: Convergence | None) -> Finding:
    """Without a failure, it was not tried."""
    cause = "a refit did not converge" if failure else "its Stan program cannot leave rows out"
    return Finding(
        8,
        "cross_validation",
        "warn",
        f"This model has no K-fold score, and is not ranked by one: {cause}.",
        "Simplify the model or tighten its priors." if failure else "Declare `held_out` in its data block.",
        convergence_numbers(failure, "That refit") if failure else Shown("model", 2),
    )
