"""Digests of settings, files and code. They, not file dates, decide what is redone."""

import hashlib
import json
from pathlib import Path

KEY_LENGTH = 64
QUICK_BYTES = 2**22
"""A larger output is read through only when it is about to be used or replaced, so that a run starts quickly."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    if not path.is_file():
        return "missing"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, *patterns: str) -> str:
    return digest(*(file_digest(path) for pattern in patterns for path in sorted(folder.glob(pattern))))
