"""One run of CmdStan's NUTS."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cmdstanpy
import numpy as np

from eightstep.arrays import Array
from eightstep.errors import UserError
from eightstep.runtime.progress import stage

STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


@dataclass(frozen=True)
class Settings:
    chains: int
    warmup: int
    draws: int
    adapt_delta: float
    max_treedepth: int
    seed: int
    imputations: int = 1
    """In a pooled fit, each chain has an equal part of its draws from each."""


@dataclass(frozen=True)
class Output:
    """`variables` are values × draws, with the chains end to end; `statistics` are chains × draws."""

    variables: dict[str, Array]
    columns: dict[str, list[str]]
    statistics: dict[str, Array]


def run_nuts(
    executable: Path, data: Mapping[str, Any], settings: Settings, threads: int, start_radius: float
) -> Output:
    edge = max(settings.warmup // 7, min(settings.warmup // 3, 40))
    with tempfile.TemporaryDirectory() as scratch, stage(lambda: _iterations_done(Path(scratch), settings)):
        data_file = Path(scratch, "data.json")
        cmdstanpy.write_stan_json(str(data_file), data)
        try:
            fit = cmdstanpy.CmdStanModel(exe_file=executable).sample(
                data_file,
                chains=settings.chains,
                parallel_chains=min(threads, settings.chains),
                seed=settings.seed,
                inits=start_radius,
                iter_warmup=settings.warmup,
                iter_sampling=settings.draws,
                adapt_delta=settings.adapt_delta,
                max_treedepth=settings.max_treedepth,
                adapt_init_phase=edge,
                adapt_metric_window=min(60, (settings.warmup - 2 * edge) // 3),
                adapt_step_size=edge,
                output_dir=scratch,
                sig_figs=12,
                show_progress=False,
            )
            values = fit.draws()
        except (RuntimeError, ValueError) as error:
            raise UserError(
                f"Stan stopped, or its output was cut short by a full disk:\n{_complaint(Path(scratch)) or error}"
            ) from None
    if len(values) != settings.draws:
        raise UserError("Stan's output was cut short. Is the disk with the temporary folder full?")
    table = values.T.reshape(values.shape[2], -1)
    spans = {name: slice(variable.start_idx, variable.end_idx) for name, variable in fit.metadata.stan_vars.items()}
    return Output(
        {name: table[span] for name, span in spans.items()},
        {name: list(fit.column_names[span]) for name, span in spans.items()},
        {name: np.array(values[:, :, fit.column_names.index(column)].T) for column, name in STATISTICS.items()},
    )


def joint_statistics(outputs: list[Output]) -> dict[str, Array]:
    """Of runs on independent parts of one posterior: what adds up is added, and of the rest the worst is kept."""
    ways = {"acceptance_rate": np.min, "step_size": np.min, "tree_depth": np.max, "diverging": np.max}
    return {
        name: ways.get(name, np.sum)([own.statistics[name] for own in outputs], axis=0) for name in STATISTICS.values()
    }


def _consoles(folder: Path) -> list[str]:
    return [path.read_text(errors="replace") for path in sorted(folder.glob("*stdout*"))]


def _iterations_done(folder: Path, settings: Settings) -> str:
    done = sum(int(["0", *re.findall(r"Iteration:\s+(\d+)", console)][-1]) for console in _consoles(folder))
    return f"sampling {done / (settings.chains * (settings.warmup + settings.draws)):.0%}"


def _complaint(folder: Path) -> str:
    lines = [line.strip() for console in _consoles(folder) for line in console.splitlines()]
    return "\n".join(
        list(dict.fromkeys(line for line in lines if re.search("Exception|Error|failed|negative infinity", line)))[-4:]
    )
