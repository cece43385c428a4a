"""Signatures that only this user can make, with a secret in the cache."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from eightstep.runtime.locations import cache_folder


@cache
def _secret(shared: Path) -> bytes:
    folder = shared / f"secret-{os.getuid()}"  # Several users may share a cache.
    if not folder.exists():
        shared.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=shared) as staging:
            (draft := Path(staging, "draft")).mkdir(mode=0o700)
            (draft / "key").write_bytes(secrets.token_bytes(32))
            with suppress(OSError):  # A folder cannot replace a full one, so the first of several runs wins.
                draft.rename(folder)
    return (folder / "key").read_bytes()


def signature(statement: bytes) -> bytes:
    return hmac.new(_secret(cache_folder()), statement, "sha256").hexdigest().encode()


def is_signed(statement: bytes, signed: bytes) -> bool:
    return hmac.compare_digest(signature(statement), signed)
