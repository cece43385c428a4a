"""Each job's result, stored behind the fingerprint of what it was made from. A record is written last.

Loading a pickle can run any code, so a record is signed, and one that this user did not sign counts as not there.
The header holds the fingerprint, the digest and size of the pickle, and a signature of those and of the file's name.
"""

import hashlib
import json
import os
import pickle
from io import BufferedReader
from pathlib import Path
from typing import Any

from eightstep.errors import UserError
from eightstep.runtime.fingerprints import KEY_LENGTH, QUICK_BYTES, digest, file_digest
from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import replacing
from eightstep.runtime.signatures import is_signed, signature

_HEADER = 3 * KEY_LENGTH


def _statement(path: Path, file: Any, key: bytes, content: bytes) -> bytes:
    return digest(path.parent.name, path.name, os.fstat(file.fileno()).st_size).encode() + key + content


def _content(file: Any) -> bytes:
    file.seek(_HEADER)
    return hashlib.file_digest(file, "sha256").hexdigest().encode()


def save(path: Path, key: str, value: object) -> None:
    with replacing(path, with_digest=False) as partial, partial.open("w+b") as file:
        file.seek(_HEADER)
        pickle.dump(value, file, protocol=5)
        file.flush()
        padded, content = key.encode().ljust(KEY_LENGTH), _content(file)
        file.seek(0)
        file.write(padded + content + signature(_statement(path, file, padded, content)))


def _signed_key(path: Path, file: BufferedReader, quick: bool) -> str | None:
    key, content, signed = (file.read(KEY_LENGTH) for _ in range(3))
    if not is_signed(_statement(path, file, key, content), signed):
        return None
    unread = quick and os.fstat(file.fileno()).st_size > QUICK_BYTES
    return key.decode().rstrip() if unread or _content(file) == content else None


def stored_key(path: Path) -> str | None:
    """Reads only the header of a large record. `load` checks the rest."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return _signed_key(path, file, quick=True)
    except FileNotFoundError:
        return None


def load(path: Path) -> Any:
    with path.open("rb") as file:
        if _signed_key(path, file, quick=False) is None:
            path.unlink()
            raise UserError(f"{path} was damaged or altered, and was not loaded. Run again to make it anew.")
        file.seek(_HEADER)
        return pickle.load(file)


def sign_plan(layout: Layout) -> None:
    save(layout.record("prepare"), file_digest(layout.plan), None)


def signed_plan(layout: Layout) -> dict[str, Any]:
    """Empty unless this user's run wrote it, because names in it become paths."""
    text = layout.plan.read_bytes() if layout.plan.is_file() else b""
    return json.loads(text) if stored_key(layout.record("prepare")) == hashlib.sha256(text).hexdigest() else {}


def planned_key(plan: dict[str, Any], task: str, name: str) -> str | None:
    return plan.get("keys", {}).get(task, {}).get(name)


def is_made(layout: Layout, plan: dict[str, Any], task: str, name: str) -> bool:
    """Whether the job has a record, made from what the plan says."""
    key = planned_key(plan, task, name)
    return key is not None and stored_key(layout.record(task, name)) == key
