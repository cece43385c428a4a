"""Stan programs and the cache of their executables, which many runs and machines may share."""

import json
import platform
import shutil
import tempfile
from pathlib import Path

import cmdstanpy
from filelock import FileLock

from eightstep.engine.toolchain import activate, stanc
from eightstep.errors import UserError
from eightstep.model.candidate import Model
from eightstep.model.user_program import Signature, UserProgram
from eightstep.runtime.fingerprints import digest, folder_digest
from eightstep.runtime.locations import BUNDLE, cache_folder, cmdstan_folder, cmdstan_version
from eightstep.runtime.progress import say

STAN = BUNDLE / "stan"


def read_user_program(path: Path) -> tuple[str, Signature]:
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    return stanc(path, "--auto-format", "--canonicalize=includes"), json.loads(stanc(path, "--info"))


def program_name(model: Model) -> str:
    """Changes whenever the executable would."""
    if isinstance(model, UserProgram):
        return "user-" + digest(model.source, cmdstan_version())[:16]
    name = "gaussian" if model.compressible and not model.groups else "regression"
    return f"{name}-" + digest(folder_digest(STAN, f"{name}.stan", "include/*"), cmdstan_version())[:16]


def executable(model: Model) -> Path:
    activate()
    name = program_name(model)
    # An executable is linked to the libraries of the CmdStan that built it.
    target = cache_folder() / "programs" / f"{name}-{digest(str(cmdstan_folder()), platform.machine())[:8]}"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _build(model, name.partition("-")[0], target)
    return target


def _build(model: Model, kind: str, target: Path) -> None:
    say(f"Compiling the {kind} Stan program. This happens once per machine.")
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "program.stan")
        source.write_text(
            model.source if isinstance(model, UserProgram) else read_user_program(STAN / f"{kind}.stan")[0],
            encoding="utf-8",
        )
        try:
            built = cmdstanpy.compile_stan_file(source)
        except ValueError as error:
            raise UserError(f"the {kind} Stan program did not compile:\n{str(error)[-2000:]}") from None
        # Staged under a name of its own, so that the rename is safe even where locks do not work.
        with tempfile.TemporaryDirectory(dir=target.parent) as staging:
            Path(shutil.copy(built, staging)).replace(target)
