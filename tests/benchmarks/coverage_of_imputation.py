"""The bias and coverage of pooled estimates, beside those of the complete cases, on the tables of gappy.py.

PYTHONPATH=workflow:tests python tests/benchmarks/coverage_of_imputation.py interaction groups survival
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from eightstep.config_file import merged
from gappy import CASES
from harness import Analysis


def one_table(case, number, options):
    _, table, config, truth = CASES[case](np.random.default_rng([number, 11]), options.rows)
    settings = {"impute": {"imputations": options.imputations}, "sampler": {"draws": 400, "seed": number}, "focus": []}
    with tempfile.TemporaryDirectory() as folder:
        job = Analysis(Path(folder), table, **merged(settings, config)).job
        fits = {"pooled": job.fit, "complete cases": job.result("fit_complete")}
    for analysis, fit in fits.items():
        for name, row in fit.summary.set_index("parameter").loc[list(truth)].iterrows():
            yield case, name, analysis, row["mean"] - truth[name], row["sd"], row["q2.5"] <= truth[name] <= row["q97.5"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    for name, default in {"tables": 200, "rows": 300, "imputations": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for case in options.cases:
        rows = [row for number in range(options.tables) for row in one_table(case, number, options)]
        table = pd.DataFrame(rows, columns=["case", "parameter", "analysis", "error", "sd", "covers"])
        summary = table.groupby(["case", "analysis", "parameter"]).agg(
            bias=("error", "mean"), spread=("error", "std"), sd=("sd", "mean"), coverage=("covers", "mean")
        )
        print(summary.round(3), flush=True)


if __name__ == "__main__":
    main()
