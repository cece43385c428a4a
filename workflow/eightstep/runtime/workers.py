"""Running each job in a process forked from a server that has the libraries loaded."""

import importlib
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path

from eightstep.errors import UserError
from eightstep.runtime.locations import PACKAGE

_ENTRY_POINT = "eightstep.steps.dispatch"
_starting = threading.Lock()
# Sums in threaded BLAS depend on the number of threads, and results must not.
_ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# glibc would return each block's arrays to the system, and fault them in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def start_server() -> None:
    with _starting:
        main = sys.modules["__main__"]
        main.__spec__ = main.__spec__ or ModuleSpec("__main__", None)  # Or each worker imports Snakemake again.
        before = dict(os.environ)
        search_path = os.pathsep.join(filter(None, [str(PACKAGE.parent), before.get("PYTHONPATH")]))
        os.environ.update(_ONE_THREAD | _KEEP_MEMORY | {"PYTHONPATH": search_path, "PYTHONSAFEPATH": "1"})
        try:
            multiprocessing.set_forkserver_preload([_ENTRY_POINT])
            forkserver.ensure_running()
        finally:
            for name in (*_ONE_THREAD, *_KEEP_MEMORY, "PYTHONPATH", "PYTHONSAFEPATH"):
                os.environ.pop(name)
            os.environ.update(before)


def run_in_worker(log: Path, *arguments: object) -> None:
    """Calls `run(*arguments)` of the entry point. Any failure comes back as a UserError that names its cause."""
    start_server()
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(sender, log, arguments))
    worker.start()
    sender.close()
    try:
        failure = receiver.recv()
    except EOFError:
        failure = "the job was killed, by a signal or for lack of memory"
    worker.join()
    if failure:
        raise UserError(failure)


def _work(sender: Connection, log: Path, arguments: tuple[object, ...]) -> None:
    failure, scratch = None, ""
    try:
        scratch = tempfile.tempdir = tempfile.mkdtemp(prefix="eightstep-")
        threading.Thread(target=_end_with_parent, args=(scratch,), daemon=True).start()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: _end_now(scratch))
        importlib.import_module(_ENTRY_POINT).run(log, *arguments)
    except UserError as error:
        failure = str(error)
    except Exception as error:  # noqa: BLE001 - the cause must reach the terminal
        failure = (
            f"{error.strerror}: {error.filename or log}"
            if isinstance(error, OSError) and error.strerror
            else traceback.format_exc()
        )
    if failure:
        with suppress(OSError), open(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW), "a") as file:
            print(failure, file=file)
    shutil.rmtree(scratch, ignore_errors=True)
    sender.send(failure)


def _end_with_parent(scratch: str) -> None:
    """An orphan could write an old result over a new run's."""
    if parent := multiprocessing.parent_process():
        parent.join()
        _end_now(scratch)


def _end_now(scratch: str) -> None:
    import psutil  # noqa: PLC0415 - only needed on this path, and the main process should start quickly

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)
