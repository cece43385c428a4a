"""The `eightstep` command. Its imports are late, so that --help and --version answer at once."""

import argparse
import sys
import threading
from itertools import takewhile
from pathlib import Path

from eightstep import __version__
from eightstep.errors import UserError
from eightstep.runtime import surroundings
from eightstep.runtime.locations import BUNDLE
from eightstep.runtime.terminal import plain_errors

DEFAULT_CONFIG = Path("eightstep.yaml")
_CHATTER = ("Select jobs", "Execute ", "Using ", "Assuming ", "DAG of jobs will", "Updating checkpoint")
"""Lines of Snakemake's scheduler that --quiet does not reach."""
_RUN_HELP = """Runs CONFIG, or else eightstep.yaml, or else the worked example, and writes to ./results.
All other arguments go to Snakemake, such as -n, --cores 4, --directory DIR or --profile profiles/slurm.

targets: question, priors, prior_check, fit, diagnostics, posterior, predictive_check, compare,
         report (the default), calibration, sensitivity, arviz"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("eightstep", description="From a table to a checked Bayesian regression report.")
    parser.add_argument("--version", action="version", version=f"eightstep {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help=f"write a starter {DEFAULT_CONFIG} for a table")
    init.add_argument("table", type=Path, help="a CSV, text, Excel, Parquet, SPSS, Stata or SAS file")
    init.add_argument(
        "--outcome", required=True, metavar="COLUMN", help="the column to explain, or one visit's in a wide table"
    )
    init.add_argument("--sheet", help="the sheet of a workbook that has several")
    init.add_argument("--encoding", help="the encoding of a text file, such as cp1250")
    commands.add_parser(
        "run",
        help="run an analysis",
        usage="eightstep run [CONFIG] [TARGET ...] [snakemake arguments]",
        description=_RUN_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    return parser


def _is_config(argument: str) -> bool:
    is_target = argument.startswith("results/") and argument.endswith(("/findings.json", "/calibration.json"))
    return argument.lower().endswith((".yaml", ".yml", ".json")) and not argument.startswith("-") and not is_target


def _split_configs(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """The config files, and all else with the targets first: Snakemake would take those for more configs."""
    configs = list(takewhile(_is_config, arguments[:1]))
    rest = [
        part
        for whole in arguments[len(configs) :]
        for part in (whole.split("=", 1) if whole.startswith(("--configfile", "--profile=")) else [whole])
    ]
    for place in reversed(
        [place for place, argument in enumerate(rest) if argument in ("--configfile", "--configfiles")]
    ):
        values = list(takewhile(lambda value: not value.startswith("-"), rest[place + 1 :]))
        del rest[place : place + 1 + len(values)]
        configs += values[:1] + list(filter(_is_config, values[1:]))
        rest += ["--", *targets] if (targets := [value for value in values[1:] if not _is_config(value)]) else []
    return [Path(config) for config in configs], rest


def _slurm_profile() -> str:
    from eightstep.config_file import read_yaml

    return str(surroundings.slurm_profile(read_yaml))


def snakemake_arguments(arguments: list[str]) -> tuple[list[Path], list[str]]:
    configs, rest = _split_configs(arguments)
    if not configs and DEFAULT_CONFIG.exists():
        configs = [DEFAULT_CONFIG]
    rest = [_slurm_profile() if value == surroundings.SLURM_PROFILE else value for value in rest]
    options = {argument.partition("=")[0] for argument in rest}
    is_local = not options & {"--profile", "--executor", "-e", "--jobs", "-j"}
    quiet = ["--quiet", "rules", "host", *["progress"] * is_local]  # Local jobs tell of their own progress.
    defaults = [] if options & {"-n", "--dry-run", "--dryrun", "--verbose"} else quiet
    defaults += ["--configfile", *map(str, configs)] if configs else []
    defaults += ["--cores", "all"] if is_local else []
    # Absolute, because a profiles/default in the user's folder would take the place of ours.
    return configs, [
        *defaults,
        "--workflow-profile",
        str(BUNDLE / "profiles/default"),
        "--snakefile",
        str(BUNDLE / "Snakefile"),
        *rest,
    ]


def _start_workers_early(report: Path, configs: list[Path]) -> None:
    """Where work looks due, the libraries load while Snakemake does. A wrong guess costs only a moment."""
    from eightstep.runtime.workers import start_server

    if not report.exists() or any(path.exists() and path.stat().st_mtime > report.stat().st_mtime for path in configs):
        start_server()


def _run(given: list[str]) -> None:
    from eightstep.runtime.layout import Layout

    folder = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    folder.add_argument("--directory", "-d", type=Path, default=Path())
    directory = folder.parse_known_args(given)[0].directory
    layout = Layout(directory / "results")
    with plain_errors():
        configs, arguments = snakemake_arguments(given)
        surroundings.check_snakemake_folder(directory)
    _start_workers_early(layout.report, configs)
    surroundings.import_snakemake_safely()

    from snakemake.cli import main as snakemake
    from snakemake.logging import logger

    from eightstep.config_file import read_yaml
    from eightstep.flow import retire_results

    with plain_errors(lambda: retire_results(layout, configs)):
        for config in configs:  # Snakemake reads them too, and its own messages name no cause.
            read_yaml(config)
    if "--verbose" not in given:
        logger.addFilter(lambda record: not str(record.msg).startswith(_CHATTER))
    try:
        snakemake(arguments)
    finally:
        for thread in threading.enumerate():  # The scheduler's spent timers would hold up the exit by a second.
            if isinstance(thread, threading.Timer):
                thread.cancel()


def main() -> None:
    surroundings.forget_working_directory()
    parser = _parser()
    options, rest = parser.parse_known_args()
    if options.command == "run":
        _run(rest)
        return
    from eightstep.starter import write_starter

    parser.parse_args()
    try:
        print(write_starter(DEFAULT_CONFIG, options.table, options.outcome, options.sheet, options.encoding))
    except (UserError, OSError) as error:
        sys.exit(f"eightstep: {error}")
