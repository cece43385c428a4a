"""The eight steps with Bambi, nutpie and ArviZ. Arguments: TABLE FAMILY FORMULA..."""

import sys

import arviz
import bambi
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

plt.switch_backend("agg")
table, family, formulas = pd.read_csv(sys.argv[1]), sys.argv[2], sys.argv[3:]
y, _, x = formulas[0].split()[:3]


def keep(name):
    plt.savefig(f"peer_{name}.png")
    plt.close("all")


def histograms(name, group, *summaries):
    tables = group[y].to_numpy().reshape(-1, len(table))
    for axes, summary in zip(plt.subplots(1, len(summaries))[1], summaries, strict=True):
        axes.hist(summary(tables, axis=1))
    keep(name)


def quantile(share):
    return lambda values, axis: np.quantile(values, share, axis=axis)


plt.scatter(table[x], table[y])
keep("data")
scores = {}
for formula in formulas:
    model = bambi.Model(formula, table, family=family)
    fit = model.fit(chains=4, inference_method="nutpie", random_seed=1, progressbar=False)
    histograms("prior", model.prior_predictive(1000).prior_predictive, np.min, np.mean, np.max)
    print(arviz.summary(fit))
    scalars = [name for name, draws in fit.posterior.data_vars.items() if draws.ndim == 2][:6]
    for kind in ("trace", "autocorr", "dist"):
        getattr(arviz, f"plot_{kind}")(fit, var_names=scalars)
        keep(kind)
    line = (
        table.head(1).drop(columns=x).merge(pd.Series(np.linspace(*table[x].agg(["min", "max"]), 100), name=x), "cross")
    )
    along = model.predict(fit, kind="response", data=line, inplace=False)
    draws = along["predictions" if "predictions" in along.children else "posterior_predictive"][y].to_numpy()
    plt.fill_between(line[x], *np.quantile(draws, [0.025, 0.975], axis=(0, 1)))
    keep("band")
    model.predict(fit, kind="response")
    arviz.plot_ppc_dist(fit, num_samples=100)
    keep("overlay")
    histograms("replicates", fit.posterior_predictive, np.mean, np.std, quantile(0.025), quantile(0.975))
    model.compute_log_likelihood(fit)
    scores[formula] = arviz.loo(fit, pointwise=True)
print(arviz.compare(scores) if formulas[1:] else scores)
