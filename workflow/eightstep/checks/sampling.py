"""The sampler's diagnostics as verdicts."""

from eightstep.checks.findings import Finding, verdict
from eightstep.engine.convergence import ESS_LIMITS, R_HAT_LIMITS
from eightstep.engine.fitting import Attempt, Fit
from eightstep.wording import counted

MOST_RELATIVE_MCSE = 0.05
LOWEST_BFMI = 0.3
_LONGER = (
    "Raise `sampler.draws`. If that does not help, the data cannot tell some parameters apart: "
    "simplify the model or tighten its priors."
)


def check_sampling(fit: Fit) -> list[Finding]:
    state, settings = fit.convergence, fit.settings
    messages = {
        "r_hat": (
            f"The largest R-hat is {state.r_hat.value:.3f}, for {state.r_hat.parameter}; "
            f"up to {R_HAT_LIMITS[0]} the chains agree."
        ),
        "ess_bulk": (
            f"The smallest bulk ESS is {state.ess_bulk.value:,.0f}, for {state.ess_bulk.parameter}; "
            f"means need {ESS_LIMITS[0]}."
        ),
        "ess_tail": (
            f"The smallest tail ESS is {state.ess_tail.value:,.0f}, for {state.ess_tail.parameter}; "
            f"intervals need {ESS_LIMITS[0]}."
        ),
        "divergences": f"{state.divergent:,} of {state.draws:,} transitions diverged.",
    }
    advice = dict.fromkeys(messages, _LONGER) | {
        "divergences": "Part of the posterior may be unexplored. Tighten the priors of scale parameters, simplify the "
        "group terms, or set `sampler.adapt_delta` nearer to 1."
    }
    findings = [
        Finding(5, check, status, messages[check], "" if status == "pass" else advice[check])
        for check, status in state.verdicts.items()
    ]
    relative = (fit.summary["mcse_mean"] / fit.summary["sd"]).fillna(0).max() if len(fit.summary) else 0
    mcse = f"Monte Carlo error is at most {relative:.1%} of a posterior sd."
    depth = (
        f"{state.at_max_depth:,} of {state.draws:,} transitions reached the largest tree depth, "
        f"{settings.max_treedepth}."
    )
    bfmi = (
        f"The lowest E-BFMI is {state.lowest_bfmi:.2f}; "
        f"from {LOWEST_BFMI} the chains move freely between energy levels."
    )
    return [
        *findings,
        verdict(5, "mcse", relative > MOST_RELATIVE_MCSE, mcse, mcse, "Raise `sampler.draws`."),
        verdict(
            5, "tree_depth", state.at_max_depth > 0.01 * state.draws, depth, depth, "Raise `sampler.max_treedepth`."
        ),
        verdict(5, "e_bfmi", state.lowest_bfmi < LOWEST_BFMI, bfmi, bfmi, "Tighten the priors of scale parameters."),
        *([Finding(4, "retries", "pass", describe_attempts(fit.attempts))] if len(fit.attempts) > 1 else []),
    ]


def describe_attempts(attempts: list[Attempt]) -> str:
    first, last = attempts[0].convergence, attempts[-1].settings
    return (
        f"The first run had R-hat {first.r_hat.value:.3f}, "
        f"ESS {min(first.ess_bulk.value, first.ess_tail.value):,.0f} and "
        f"{counted(first.divergent, 'divergence')}, "
        f"so it was tried {counted(len(attempts) - 1, 'more time')}, finally with "
        f"{last.warmup:,} warm-up iterations, {last.draws:,} draws and adapt_delta {last.adapt_delta:g}."
    )
