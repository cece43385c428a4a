"""One fingerprint of everything that an analysis is made from."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from eightstep.config import Config
from eightstep.runtime.fingerprints import digest, file_digest, folder_digest
from eightstep.runtime.locations import BUNDLE, PACKAGE, cmdstan_version

NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "cmdstanpy", "arviz-stats")
_INCLUDE = re.compile(r"""#include\s+(?:"([^"]+)"|<([^>]+)>|(\S+))""")


def resolve(base: Path, given: str) -> Path:
    return base / Path(given).expanduser()


def input_files(config: Config, base: Path) -> list[Path]:
    given = [config.data.path, config.predict, *(candidate.stan for candidate in config.models.values())]
    return [resolve(base, path) for path in given if path]


_version = cache(metadata.version)


def library_versions() -> dict[str, str]:
    return {name: _version(name) for name in NUMERICAL_LIBRARIES} | {"CmdStan": cmdstan_version()}


def files_read(config: Config, base: Path) -> list[Path]:
    """The input files, and all that Stan programs include."""
    found = input_files(config, base)
    for program in (resolve(base, candidate.stan) for candidate in config.models.values() if candidate.stan):
        parts = [program]
        for part in parts:  # At any depth, stanc looks in the program's own folder.
            names = _INCLUDE.findall(part.read_text("utf-8", "surrogateescape")) if part.is_file() else []
            parts += [path for name in dict.fromkeys(names) if (path := program.parent / "".join(name)) not in parts]
        found += parts[1:]
    return found


@cache
def _own_files() -> tuple[str, str]:
    return folder_digest(PACKAGE, "**/*.py", "report/templates/*"), folder_digest(BUNDLE / "stan", "**/*.stan")


def inputs_key(config: Config, base: Path) -> str:
    return digest(
        config.model_dump(),
        [file_digest(path) for path in files_read(config, base)],
        _own_files(),
        library_versions(),
    )
