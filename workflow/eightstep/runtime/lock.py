"""One live run per results folder."""

import fcntl
import os
from pathlib import Path

from eightstep.errors import UserError


def hold_lock(path: Path) -> None:
    """Held until this process ends. The system then releases it, so a killed run leaves nothing to unlock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            "another run is already working in this folder. Wait for it, or choose another --directory."
        ) from None
