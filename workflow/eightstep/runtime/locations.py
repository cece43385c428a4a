"""Where the workflow's own files, the user's cache and CmdStan are."""

import os
import re
import sys
from pathlib import Path

from eightstep.errors import UserError

PACKAGE = Path(__file__).resolve().parents[1]
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
"""The folder with the Snakefile: inside the installed package, or the clone."""
EXAMPLE_CONFIG = BUNDLE / "config" / "config.yaml"
CMDSTAN_VERSION = "2.39.0"


def cache_folder() -> Path:
    """The same rule as in ./run."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("EIGHTSTEP_CACHE") or shared / "eightstep").absolute()


def own_toolchain() -> Path:
    return cache_folder() / f"cmdstan-{CMDSTAN_VERSION}"


def cmdstan_folder() -> Path:
    """CMDSTAN, else the one in this conda environment, else the one that is installed on first use."""
    if given := os.environ.get("CMDSTAN"):
        if not Path(given, "makefile").is_file():
            raise UserError(f"CMDSTAN is set to '{given}', which is not a CmdStan folder")
        return Path(given).absolute()
    beside_python = Path(sys.prefix, "bin", "cmdstan")
    return beside_python if beside_python.is_dir() else own_toolchain() / "bin" / "cmdstan"


def cmdstan_version() -> str:
    makefile = cmdstan_folder() / "makefile"
    found = makefile.is_file() and re.search(r"^CMDSTAN_VERSION := (\S+)", makefile.read_text(), re.MULTILINE)
    return found[1] if found else CMDSTAN_VERSION
