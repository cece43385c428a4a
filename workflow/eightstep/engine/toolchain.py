"""Making CmdStan and its compiler ready, installing them on first use."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path

import cmdstanpy
from filelock import FileLock

from eightstep.errors import UserError
from eightstep.runtime.locations import CMDSTAN_VERSION, cmdstan_folder, own_toolchain
from eightstep.runtime.progress import say


def activate() -> Path:
    """CmdStan's folder, with this process set up to build and run its programs."""
    folder = cmdstan_folder()
    if folder.is_relative_to(own_toolchain()):
        _install(own_toolchain())
    for compiler in sorted(folder.parent.glob("*-conda-*-c++")) + sorted(folder.parent.glob("*-apple-*-clang++")):
        # conda's CmdStan needs conda's compiler, and must build alike whether or not its environment is active.
        os.environ["CXX"] = str(compiler)
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([str(folder.parent), *os.get_exec_path()]))
        for flags in ("CXXFLAGS", "CPPFLAGS", "LDFLAGS"):
            os.environ.pop(flags, None)
    cmdstanpy.set_cmdstan_path(str(folder))
    return folder


def stanc(program: Path, includes: Path, *options: str) -> str:
    """Run in the folder of its includes, because stanc splits an include path at each comma."""
    command = [str(activate() / "bin" / "stanc"), "--include-paths=.", *options, f"./{program.relative_to(includes)}"]
    done = subprocess.run(command, cwd=includes, capture_output=True, check=False)
    if done.returncode:
        raise UserError(f"Stan cannot read the program:\n{_text(done.stderr).strip()}")
    return _text(done.stdout)


def _text(output: bytes) -> str:
    """Comments come back in the encoding of their file, which may differ from one included file to the next."""
    lines = []
    for line in output.splitlines(keepends=True):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            lines.append(line.decode("cp1252", errors="replace"))
    return "".join(lines)


def _install(prefix: Path) -> None:
    complete = prefix / ".complete"
    if complete.exists():
        return
    if " " in str(prefix):
        raise UserError(f"CmdStan cannot be built under '{prefix}'. Set EIGHTSTEP_CACHE to a folder without spaces.")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            say(f"Installing CmdStan {CMDSTAN_VERSION} and its compiler into {prefix}. This happens once.")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_download(prefix))
            except Exception as error:  # noqa: BLE001 - rattler's errors share no base class
                raise UserError(f"cannot install CmdStan: {error}. Without a network, set CMDSTAN to a copy.") from None
            complete.touch()


async def _download(prefix: Path) -> None:
    import rattler  # noqa: PLC0415 - it starts threads, which the server that forks workers must not have

    packages = prefix.parent / "packages"
    records = await rattler.solve(
        ["conda-forge"],
        [f"cmdstan={CMDSTAN_VERSION}"],
        gateway=rattler.Gateway(cache_dir=packages),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    say(f"Downloading {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
    await rattler.install(records, prefix, cache_dir=packages)
    say("CmdStan is installed.")
