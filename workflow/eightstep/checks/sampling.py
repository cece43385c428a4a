"""The sampler's diagnostics as verdicts."""

import math

import pandas as pd
from arviz_stats.base import array_stats

from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding, verdict
from eightstep.engine.convergence import DIVERGENT_SHARE_LIMITS, ESS_LIMITS, R_HAT_LIMITS, Convergence
from eightstep.engine.fitting import Attempt, Fit
from eightstep.wording import counted

MOST_RELATIVE_MCSE = 0.05
MOST_RELATIVE_POOLED_MCSE = 0.125
"""An imputation for each percent of missing information gives 0.1, which is itself known only roughly."""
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
    by_chain, by_parameter = _by_chain(fit), _by_parameter(fit)
    evidence = dict.fromkeys(messages, by_parameter) | {"divergences": by_chain}
    findings = [
        Finding(5, check, status, messages[check], *(() if status == "pass" else (advice[check], evidence[check])))
        for check, status in state.verdicts.items()
    ]
    relative = (fit.summary["mcse_mean"] / fit.summary["sd"]).fillna(0).max() if len(fit.summary) else 0
    mcse = f"Monte Carlo error is at most {relative:.1%} of a posterior sd."
    is_rough, more = relative > MOST_RELATIVE_MCSE, "Raise `sampler.draws`."
    if (count := settings.imputations) > 1:
        mcse = mcse.replace("error", f"error, with that of having only {count:,} imputations,")
        is_rough = relative > MOST_RELATIVE_POOLED_MCSE
        more = f"Raise `impute.imputations` to {math.ceil(count * (relative / 0.1) ** 2 / 10) * 10:,}."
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
        verdict(5, "mcse", is_rough, mcse, mcse, more, by_parameter),
        verdict(
            5,
            "tree_depth",
            state.at_max_depth > 0.01 * state.draws,
            depth,
            depth,
            "Raise `sampler.max_treedepth`.",
            by_chain,
        ),
        verdict(
            5,
            "e_bfmi",
            state.lowest_bfmi < LOWEST_BFMI,
            bfmi,
            bfmi,
            "Tighten the priors of scale parameters.",
            by_chain,
        ),
        *([Finding(4, "retries", "pass", describe_attempts(fit.attempts))] if len(fit.attempts) > 1 else []),
    ]


def _by_parameter(fit: Fit) -> Numbers:
    table = pd.concat([fit.summary, fit.monitored], ignore_index=True)
    table = table[table["sd"] != 0] if (table["sd"] != 0).any() else table
    table = table.assign(relative=table["mcse_mean"] / table["sd"])
    ranks = pd.concat(
        [table[["r_hat", "relative"]].rank(ascending=False), table[["ess_bulk", "ess_tail"]].rank()], axis=1
    )
    worst = table.loc[ranks.min(axis=1).sort_values(kind="stable").index[:8]]
    rows = [
        (own.parameter, f"{own.r_hat:.3f}", f"{own.ess_bulk:,.0f}", f"{own.ess_tail:,.0f}", f"{own.relative:.1%}")
        for own in worst.itertuples()
    ]
    columns = ["parameter", "R-hat", "bulk ESS", "tail ESS", "Monte Carlo error / sd"]
    return Numbers.of("mixing", "The parameters that mixed worst.", columns, rows)


def _by_chain(fit: Fit) -> Numbers:
    found = fit.statistics
    counts = [found["diverging"].sum(axis=1), (found["tree_depth"] >= fit.settings.max_treedepth).sum(axis=1)]
    rows = [
        (chain, int(divergent), int(deepest), f"{bfmi:.2f}")
        for chain, (divergent, deepest, bfmi) in enumerate(
            zip(*counts, array_stats.bfmi(found["energy"]), strict=True), 1
        )
    ]
    caption = f"Each chain's {fit.settings.draws:,} transitions."
    return Numbers.of("transitions", caption, ["chain", "divergences", "at largest depth", "E-BFMI"], rows)


def convergence_numbers(state: Convergence, whose: str) -> Numbers:
    """Of a fit that the report does not otherwise show."""
    rows = [
        ("R-hat", f"{state.r_hat.value:.3f}", f"over {R_HAT_LIMITS[1]}", state.r_hat.parameter),
        ("bulk ESS", f"{state.ess_bulk.value:,.0f}", f"under {ESS_LIMITS[1]}", state.ess_bulk.parameter),
        ("tail ESS", f"{state.ess_tail.value:,.0f}", f"under {ESS_LIMITS[1]}", state.ess_tail.parameter),
        ("divergences", f"{state.divergent / state.draws:.1%}", f"over {DIVERGENT_SHARE_LIMITS[1]:.0%}", ""),
    ]
    return Numbers.of("failure", f"{whose} had these diagnostics.", ["diagnostic", "worst", "fails", "for"], rows)


def describe_attempts(attempts: list[Attempt]) -> str:
    first, last = attempts[0].convergence, attempts[-1].settings
    return (
        f"The first run had R-hat {first.r_hat.value:.3f}, "
        f"ESS {min(first.ess_bulk.value, first.ess_tail.value):,.0f} and "
        f"{counted(first.divergent, 'divergence')}, "
        f"so it was tried {counted(len(attempts) - 1, 'more time')}, finally with "
        f"{last.warmup:,} warm-up iterations, {last.draws:,} draws and adapt_delta {last.adapt_delta:g}."
    )
