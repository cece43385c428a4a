"""Stan programs and the cache of their executables, which many runs and machines may share."""

import json
import platform
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cmdstanpy
from filelock import FileLock

from eightstep.engine.accelerators import compression
from eightstep.engine.toolchain import activate, stanc
from eightstep.errors import UserError
from eightstep.model.model import Model
from eightstep.model.user_program import Signature
from eightstep.runtime.fingerprints import digest, file_digest, folder_digest
from eightstep.runtime.locations import BUNDLE, cache_folder, cmdstan_folder, cmdstan_version
from eightstep.runtime.progress import say

STAN = BUNDLE / "stan"
_WHOLE = "--auto-format", "--canonicalize=includes"


def read_user_program(path: Path) -> tuple[str, Signature]:
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    return stanc(path, path.parent, *_WHOLE), json.loads(stanc(path, path.parent, "--info"))


@dataclass(frozen=True)
class Program:
    label: str
    content: str
    """Changes whenever the executable would, and not with another family's program."""
    file: str = ""
    """Under stan/."""
    source: str = ""
    """A user's has this in place of a file."""

    @classmethod
    def of_file(cls, file: str) -> Program:
        return cls(Path(file).stem, digest(file_digest(STAN / file), folder_digest(STAN, "shared/*")), file)

    @property
    def name(self) -> str:
        return f"{self.label}-{digest(self.content, cmdstan_version())[:16]}"

    def executable(self) -> Path:
        activate()
        # An executable is linked to the libraries of the CmdStan that built it.
        target = cache_folder() / "programs" / f"{self.name}-{digest(str(cmdstan_folder()), platform.machine())[:8]}"
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{target}.lock"):
                if not target.exists():
                    self._build(target)
        return target

    def _build(self, target: Path) -> None:
        say(f"Compiling the {self.label} Stan program. This happens once per machine.")
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "program.stan")
            source.write_text(stanc(STAN / self.file, STAN, *_WHOLE) if self.file else self.source, encoding="utf-8")
            try:
                built = cmdstanpy.compile_stan_file(source)
            except ValueError as error:
                raise UserError(f"the {self.label} Stan program did not compile:\n{str(error)[-2000:]}") from None
            # Staged under a name of its own, so that the rename is safe even where locks do not work.
            with tempfile.TemporaryDirectory(dir=target.parent) as staging:
                Path(shutil.copy(built, staging)).replace(target)


def program_of(model: Model) -> Program:
    if model.source:
        return Program("user", digest(model.source), source=model.source)
    if model.visits:
        return Program.of_file("visits.stan")
    if compression.applies(model) and not model.pooled:
        return Program.of_file("least_squares.stan")
    if model.is_censored:
        program = Program.of_file(f"censored/{model.family.program}.stan")
        shared = folder_digest(STAN, "censored/shared/*")
        return replace(program, label=f"censored_{program.label}", content=digest(program.content, shared))
    return Program.of_file(f"families/{model.family.program}.stan")
