"""Each job's result, stored behind the fingerprint of what it was made from. A record is written last."""

import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eightstep.runtime.fingerprints import KEY_LENGTH


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def save(path: Path, key: str, value: object) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(key.encode().ljust(KEY_LENGTH))
        pickle.dump(value, file, protocol=5)


def stored_key(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return file.read(KEY_LENGTH).decode(errors="replace")
    except FileNotFoundError:
        return None


def load(path: Path) -> Any:
    with path.open("rb") as file:
        file.seek(KEY_LENGTH)
        return pickle.load(file)
