"""Keeping Python and Snakemake from running or following what a folder from someone else may hold."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eightstep.errors import UserError
from eightstep.runtime.locations import BUNDLE, PACKAGE

SLURM_PROFILE = "profiles/slurm"
_FULL_OF_LINKS = {"conda", "conda-archive", "singularity", "shadow"}
"""Other workflows fill these folders of .snakemake, and ours never looks inside them."""
_PLAIN_SETTINGS = """executor jobs cores local-cores retries restart-times latency-wait keep-going rerun-incomplete
    default-resources resources set-resources set-threads max-threads max-jobs-per-second max-jobs-per-timespan
    max-status-checks-per-second seconds-between-status-checks printshellcmds groups group-components
    slurm-jobname-prefix slurm-status-command slurm-init-seconds-before-status-checks slurm-status-attempts
    slurm-qos slurm-reservation slurm-requeue slurm-no-requeue slurm-no-account slurm-keep-successful-logs"""
_PLAIN_VALUE = re.compile(r"""(?!.*slurm_extra)[\w.,:=+'"-]*( ?[KMGT]i?B)?""", re.ASCII)


def forget_working_directory() -> None:
    """`python -m` puts it first on the path."""
    if (here := Path.cwd()) != PACKAGE.parent:
        sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]


def import_snakemake_safely() -> None:
    """Snakemake puts a folder under .snakemake on the path, and imports every plugin that it finds on the path."""

    class Guarded(list[str]):
        def append(self, entry: str) -> None:
            if not entry.startswith(".snakemake"):
                super().append(entry)

    sys.path = Guarded(sys.path)
    try:
        import snakemake  # noqa: F401, PLC0415
    finally:
        sys.path = list(sys.path)


def check_snakemake_folder(directory: Path) -> None:
    """Snakemake writes and deletes through links there, and each cluster job would import the packages."""
    state = directory / ".snakemake"
    suspect = [path for path in [state / "pip-deployments"] if path.exists()]
    suspect += [state] if state.is_symlink() else []
    for folder, folders, files in os.walk(state) if not suspect else []:
        suspect += [path for name in folders + files if os.path.islink(path := Path(folder, name))]
        folders[:] = [name for name in folders if folder != str(state) or name not in _FULL_OF_LINKS]
    if suspect:
        raise UserError(
            f"{suspect[0]} could make Snakemake run code or change files elsewhere. "
            f"Remove it, or all of {state}: eightstep needs nothing in there."
        )


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_plain([*value, *value.values()])
    return all(map(_is_plain, value)) if isinstance(value, list) else bool(_PLAIN_VALUE.fullmatch(str(value)))


def slurm_profile(read_yaml: Callable[[Path], dict[str, Any]]) -> Path:
    """The packaged one, unless this folder has its own. A profile can run code, so that one may hold only settings."""
    own, packaged = Path(SLURM_PROFILE), BUNDLE / SLURM_PROFILE
    if not own.exists() or own.resolve() == packaged:
        return packaged
    for file in sorted(own.glob("*yaml")) if own.is_dir() else [own]:
        for key, value in read_yaml(file).items():
            if key not in _PLAIN_SETTINGS.split() or not _is_plain(value):
                raise UserError(
                    f"{file} sets '{key}' in a way that could run code. If you trust that file, "
                    f"use --profile ./{SLURM_PROFILE}; otherwise delete it, and the packaged profile is used."
                )
    return own
