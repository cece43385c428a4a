"""One fingerprint of everything that an analysis is made from."""

from importlib import metadata
from pathlib import Path

from eightstep.config import Config
from eightstep.runtime.fingerprints import digest, file_digest, folder_digest
from eightstep.runtime.locations import BUNDLE, PACKAGE, cmdstan_version

NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "cmdstanpy", "arviz-stats")


def resolve(base: Path, given: str) -> Path:
    return base / Path(given).expanduser()


def input_files(config: Config, base: Path) -> list[Path]:
    given = [config.data.path, config.predict, *(candidate.stan for candidate in config.models.values())]
    return [resolve(base, path) for path in given if path]


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in NUMERICAL_LIBRARIES} | {"CmdStan": cmdstan_version()}


def _with_includes(path: Path, depth: int = 0) -> list[Path]:
    lines = (
        path.read_text(errors="replace").splitlines()
        if path.suffix.startswith(".stan") and path.is_file() and depth < 9
        else []
    )
    names = [line.split()[1].strip('"<>') for line in lines if line.strip().startswith("#include ")]
    return [path, *(found for name in names for found in _with_includes(path.parent / name, depth + 1))]


def inputs_key(config: Config, base: Path) -> str:
    return digest(
        config.model_dump(),
        [file_digest(found) for path in input_files(config, base) for found in _with_includes(path)],
        folder_digest(PACKAGE, "**/*.py", "report/templates/*"),
        folder_digest(BUNDLE / "stan", "*.stan", "include/*"),
        library_versions(),
    )
