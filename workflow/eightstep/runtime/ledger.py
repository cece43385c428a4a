"""Which files under results/ eightstep made. No other file is ever written over, moved or deleted.

Each file has an entry of its own, written before the file, so jobs need no lock and a kill leaves nothing unlisted.
A ledger may come from anyone, so an entry counts only for a plain file inside the folder that has the listed content.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from eightstep.errors import UserError
from eightstep.runtime.fingerprints import QUICK_BYTES, digest, file_digest

STATE = ".eightstep"
REPORT, OUTDATED_REPORT, OUTDATED = "report.html", "report.outdated.html", "outdated"


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)  # It could be a link.
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def is_result(file: str) -> bool:
    """Whether it is for people to read, and so is set aside when out of date."""
    return not file.startswith(("work/", "logs/"))


def aside(file: str) -> str:
    return OUTDATED_REPORT if file == REPORT else f"{OUTDATED}/{file}"


@dataclass(frozen=True)
class Entry:
    file: str
    """Relative to the results folder."""
    task: str = ""
    name: str = ""
    key: str = ""
    size: int = 0
    content: str = ""
    """A digest. Logs and records have none."""

    def holding(self, path: Path) -> Entry:
        return replace(self, size=path.stat().st_size, content=file_digest(path))

    @property
    def home(self) -> str:
        """Where the file is while it is current."""
        return REPORT if self.file == OUTDATED_REPORT else self.file.removeprefix(f"{OUTDATED}/")

    @property
    def is_aside(self) -> bool:
        return self.file != self.home


def _listing_name(file: str) -> str:
    return digest(file)[:32]


def _content(listing: str) -> bytes:
    try:
        with open(listing, "rb", buffering=0) as file:
            return file.read(2**13)
    except OSError:
        return b""


@cache
def _parsed(listing_name: str, content: bytes) -> Entry | None:
    try:
        entry = Entry(**json.loads(content))
        path = PurePosixPath(entry.file)
    except ValueError, TypeError:
        return None
    is_inside = str(path) == entry.file and not path.is_absolute() and ".." not in path.parts
    return entry if is_inside and listing_name == _listing_name(entry.file) else None


@dataclass(frozen=True)
class Ledger:
    root: Path

    @property
    def folder(self) -> Path:
        return self.root / STATE / "files"

    def _listing(self, file: str) -> Path:
        return self.folder / _listing_name(file)

    def entry(self, file: str) -> Entry | None:
        return _parsed(_listing_name(file), _content(str(self._listing(file))))

    def entries(self, task: str = "") -> list[Entry]:
        """Every job asks for its task's, so the others are passed over unparsed."""
        folder, word = str(self.folder), task.encode()
        contents = (
            (name, _content(f"{folder}/{name}")) for name in (os.listdir(folder) if self.folder.is_dir() else [])
        )
        found = (_parsed(name, content) for name, content in contents if word in content)
        return [entry for entry in found if entry and task in ("", entry.task)]

    def add(self, entry: Entry) -> None:
        with atomically(self._listing(entry.file)) as partial:
            partial.write_text(json.dumps(asdict(entry)))

    def _false_folder(self, file: str) -> str | None:
        """A link or a file, where a folder on the way to `file` should be."""
        for parent in reversed(PurePosixPath(file).parents[:-1]):
            with suppress(FileNotFoundError):
                if not stat.S_ISDIR((self.root / parent).lstat().st_mode):
                    return str(parent)
        return None

    def is_plain(self, file: str) -> bool:
        """Whether it is a file, and is reached through no link."""
        return not self._false_folder(file) and not (self.root / file).is_symlink() and (self.root / file).is_file()

    def is_intact(self, entry: Entry, quick: bool = False) -> bool:
        """Whether the file is as it was made. A quick look at a large file sees only its size."""
        path = self.root / entry.file
        if not self.is_plain(entry.file):
            return False
        if not entry.content:
            return not is_result(entry.file)
        size = path.stat().st_size
        return size == entry.size and ((quick and size > QUICK_BYTES) or file_digest(path) == entry.content)

    def obstacle(self, file: str, entry: Entry | None, quick: bool = False) -> str | None:
        """What stops eightstep from writing `file`, whose entry is given."""
        if folder := self._false_folder(file):
            return folder
        path = self.root / file
        if is_result(file):
            is_ours = entry is not None and self.is_intact(entry, quick)
        else:  # Snakemake leaves an empty log for a job that failed before it could list its own.
            is_ours = self.is_plain(file) and (entry is not None or (path.suffix == ".log" and not path.stat().st_size))
        return None if is_ours or not os.path.lexists(path) else file

    def refuse(self, obstacles: Iterable[str | None]) -> None:
        if found := sorted(set(filter(None, obstacles))):
            shown = "".join(f"\n  {self.root / file}" for file in found[:12])
            more = f"\n  and {len(found) - 12} more" if len(found) > 12 else ""
            raise UserError(
                f"results would take the place of what eightstep did not make, or what was edited since:{shown}{more}\n"
                "Move or rename each of these, or choose another folder with --directory."
            )

    def require_free(self, *files: str) -> None:
        self.refuse(self.obstacle(file, self.entry(file)) for file in files)

    def claim(self, entry: Entry) -> None:
        """Makes way for a file that is about to be written."""
        self.require_free(entry.file)
        (self.root / entry.file).unlink(missing_ok=True)
        self.add(entry)

    def discard(self, entry: Entry) -> None:
        """A file that was edited is the user's, and stays."""
        if self.is_intact(entry):
            (self.root / entry.file).unlink()
        self._listing(entry.file).unlink(missing_ok=True)

    def move(self, entry: Entry, file: str) -> None:
        self.claim(replace(entry, file=file))
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / entry.file).replace(self.root / file)
        self._listing(entry.file).unlink()
        self.remove_empty_folders(entry.file)

    def remove_empty_folders(self, file: str) -> None:
        with suppress(OSError):
            for parent in [] if self._false_folder(file) else PurePosixPath(file).parents[:-1]:
                (self.root / parent).rmdir()

    def set_aside(self, entries: Iterable[Entry]) -> None:
        """From here on these results cannot pass for current, however the run ends."""
        found = [entry for entry in entries if is_result(entry.file) and not entry.is_aside and self.is_intact(entry)]
        self.require_free(*(aside(entry.file) for entry in found))
        for entry in sorted(found, key=lambda entry: entry.file != REPORT):
            self.move(entry, aside(entry.file))


_writer: list[tuple[Ledger, Entry]] = []


@contextmanager
def writing_as(ledger: Ledger, job: Entry) -> Iterator[None]:
    """Whatever `replacing` writes meanwhile is listed as this job's."""
    _writer.append((ledger, job))
    try:
        yield
    finally:
        _writer.pop()


@contextmanager
def replacing(path: Path, with_digest: bool = True) -> Iterator[Path]:
    """`atomically` for a job's output. Every file under results/ is written through this."""
    claims = [
        (ledger, replace(job, file=path.relative_to(ledger.root).as_posix()))
        for ledger, job in _writer
        if path.is_relative_to(ledger.root)
    ]
    for ledger, entry in claims:
        ledger.require_free(entry.file)
    with atomically(path) as partial:
        yield partial
        for ledger, entry in claims:
            ledger.claim(entry.holding(partial) if with_digest else entry)
