"""Digests of settings, files and code. They, not file dates, decide what is redone."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

from eightstep.runtime.locations import PACKAGE

KEY_LENGTH = 64
QUICK_BYTES = 2**22
"""A larger output is read through only when it is about to be used or replaced, so that a run starts quickly."""
_IMPORT = re.compile(r"^\s*from eightstep\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def file_digest(path: Path) -> str:
    if not path.is_file():
        return "missing"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digest(folder: Path, *patterns: str) -> str:
    return digest(*(file_digest(path) for pattern in patterns for path in sorted(folder.glob(pattern))))


@cache
def _source(module: str) -> str:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")


@cache
def code_digest(module: str) -> str:
    """Covers one of this package's modules and all that it imports from the package."""
    found, pending = set(), [module]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            for origin, names in _IMPORT.findall(_source(name)):
                is_package = PACKAGE.joinpath(origin).is_dir()
                pending += [f"{origin}.{part}" for part in re.findall(r"\w+", names)] if is_package else [origin]
    return digest(*(_source(name) for name in sorted(found)))
