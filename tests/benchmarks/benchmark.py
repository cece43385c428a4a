"""Times whole analyses through ./run, with all default checks, beside the peers. See docs/performance.md."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

HERE = Path(__file__).resolve().parent
sys.path[:0] = str(HERE), str(HERE.parent)

from cases import TARGETS, WIDE  # noqa: E402


def measure(command, folder, **environment):
    """Seconds, and the peak memory in GB of the largest process."""
    started, peak = time.perf_counter(), 0
    with (folder / "output.txt").open("w") as output:
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=output, env=os.environ | environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.1)
    if process.returncode:
        sys.exit(f"{command} failed:\n{(folder / 'output.txt').read_text()[-3000:]}")
    return time.perf_counter() - started, peak / 1e9


def empty_cache(folder):
    """The environment stays, and the compiled programs go."""
    (folder / "cache").mkdir()
    (folder / "cache" / Path(sys.prefix).name).symlink_to(sys.prefix)
    return {"EIGHTSTEP_CACHE": str(folder / "cache")}


def peer_command(name, case, folder, options):
    models = [model if isinstance(model, dict) else {"formula": model} for model in case.config["models"].values()]
    arguments = ["table.csv", models[0].get("family", "gaussian"), *(model["formula"] for model in models)]
    if name == "rerun":
        (folder / "empty").mkdir()
        (folder / "empty/Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        return ["snakemake", "--cores", "all", "--snakefile", "empty/Snakefile", "--directory", "empty"]
    if case.peer == "bambi" and options.bambi:
        return [options.bambi, HERE / "peer_bambi.py", *arguments]
    return (
        [options.rscript, HERE / "peer_rstanarm.R", *arguments] if case.peer == "rstanarm" and options.rscript else None
    )


def once(name, case, folder, options):
    case.write(folder)
    command = [HERE.parents[1] / "run", case.target, "--configfile", "config.yaml"]
    if name != "first_use":  # Compiles if need be, outside the timing.
        measure(command if name == "rerun" else [*command, "--until", "compile_program", "--directory", "warm"], folder)
    seconds, memory = measure(command, folder, **(empty_cache(folder) if name == "first_use" else {}))
    ess = min(
        (pd.read_csv(path)["ess_bulk"].min() for path in folder.glob("results/models/*/summary.csv")), default=np.nan
    )
    peer, fresh = peer_command(name, case, folder, options), {"PYTENSOR_FLAGS": f"base_compiledir={folder}/peer"}
    return (
        seconds,
        memory,
        ess,
        *(measure(peer, folder, **(fresh if name == "first_use" else {})) if peer else (np.nan, np.nan)),
    )


def main():
    cases = TARGETS | WIDE
    parser = argparse.ArgumentParser("./run benchmark", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        choices=[*cases, "targets", "wide"],
        metavar="CASE",
        help=f"targets (the default), wide, or: {', '.join(cases)}",
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each table")
    parser.add_argument("--repeats", type=int, default=1, help="the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--bambi", metavar="PYTHON", help="a Python with bambi, nutpie and matplotlib")
    parser.add_argument("--rscript", metavar="RSCRIPT", help="an Rscript with rstanarm, loo, posterior and bayesplot")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keeps each run's folder, with its logs, in here")
    options = parser.parse_args()
    print(
        "| case | seconds | peak GB | lowest bulk ESS | peer's seconds | peer's GB | peer / eightstep |\n"
        + "|---" * 7
        + "|"
    )
    for name in (
        name
        for given in options.cases or ["targets"]
        for name in {"targets": TARGETS, "wide": WIDE}.get(given, [given])
    ):
        case, runs = cases[name](np.random.default_rng(options.seed), options.scale), []
        for _ in range(options.repeats):
            with tempfile.TemporaryDirectory(prefix=f"{name}-", dir=options.keep, delete=not options.keep) as folder:
                runs.append(once(name, case, Path(folder), options))
        own, memory, ess, peer, peer_memory = map(statistics.median, zip(*runs, strict=True))
        line = f"| {name} | {own:.1f} | {memory:.2f} | {ess:,.0f} | {peer:.1f} | {peer_memory:.2f} | {peer / own:.2f} |"
        print(line.replace("| nan", "| –"), flush=True)


if __name__ == "__main__":
    main()
