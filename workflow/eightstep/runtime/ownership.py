"""Whose analysis a results folder holds, and whether a run may write there. Only `take` changes anything."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from eightstep.errors import UserError
from eightstep.runtime.layout import Layout
from eightstep.runtime.ledger import STATE, Entry, Ledger, aside, atomically, is_result
from eightstep.runtime.unlisted import holds_the_example, recognise

EXAMPLE = "the worked example"
"""As an owner it gives way to any other, since nothing is lost."""


def known_as(layout: Layout, sources: Iterable[Path]) -> str:
    """Relative, so that a copy of the folder keeps its owner."""
    root = layout.root.resolve()
    return " and ".join(os.path.relpath(path.parent.resolve() / path.name, root) for path in sources)


def note(path: Path, text: str) -> None:
    with atomically(path) as partial:
        partial.write_bytes(os.fsencode(text))


def _noted(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).strip() if path.is_file() else ""


class Ownership:
    def __init__(self, layout: Layout, claimant: str) -> None:
        self.layout, self.ledger, self.claimant = layout, layout.ledger, claimant
        for folder in (layout.state, self.ledger.folder):
            if folder.is_symlink() or folder.is_file():
                self.ledger.refuse([folder.relative_to(layout.root).as_posix()])

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """As the run found them."""
        found = self.ledger.entries() if self.ledger.folder.exists() else recognise(self.ledger)
        return {entry.file: entry for entry in found}

    @property
    def owner(self) -> str:
        """Empty where none is on record."""
        return _noted(self.layout.owner) or (EXAMPLE if holds_the_example(self.ledger) else "")

    @property
    def has_results(self) -> bool:
        return any(is_result(file) and self.ledger.is_plain(file) for file in self.entries)

    def check_owner(self) -> None:
        owner, root = self.owner, self.layout.root
        if owner in (self.claimant, EXAMPLE) or not self.has_results:
            return
        if self.claimant == EXAMPLE:
            raise UserError(
                f"{root} holds another analysis, which the example would overwrite. "
                "Name that analysis's config, or choose an empty folder with --directory."
            )
        if owner:
            raise UserError(
                f"{root} holds another analysis: that of {owner}, not of {self.claimant} (as seen from {root}). "
                "Choose another folder with --directory. If you renamed or moved the config, "
                f"or want these results replaced, delete {self.layout.owner} and run again."
            )

    def check_inputs(self, inputs: Iterable[Path], outputs: Iterable[str]) -> None:
        root, taken = self.layout.root.resolve(), set(outputs)
        for path in inputs:
            file = Path(os.path.relpath(path.resolve(), root)).as_posix()
            is_ours = file in self.entries and self.ledger.is_intact(self.entries[file])
            if is_ours or file in taken or file.startswith(f"{STATE}/"):
                raise UserError(
                    f"{path} is an input, but eightstep keeps a result of its own there. "
                    f"Move the file out of {self.layout.root}, or rename it, and give the new path."
                )

    def check_way(self, outputs: Iterable[str], quick: bool = False) -> None:
        files = {place for file in outputs for place in (file, *[aside(file)] * is_result(file))}
        self.ledger.refuse(self.ledger.obstacle(file, self.entries.get(file), quick) for file in files)

    def take_files(self) -> None:
        """Starts the ledger, whole or not at all."""
        if not self.ledger.folder.exists():
            draft = Ledger(self.layout.state / "draft")
            with suppress(OSError):
                draft.root.unlink()
            shutil.rmtree(draft.root, ignore_errors=True)
            draft.folder.mkdir(parents=True)
            for entry in self.entries.values():
                draft.add(entry)
            draft.folder.rename(self.ledger.folder)
            shutil.rmtree(draft.root)

    def take(self) -> None:
        self.take_files()
        if _noted(self.layout.owner) != self.claimant:
            note(self.layout.owner, self.claimant + "\n")

    def settle_dates(self) -> None:
        """In a copied folder the dates are in any order, and would cause needless refits.

        Every input of a job is under work/, so it is enough that nothing is older than those.
        """
        marker = self.layout.state / "place"
        place = f"{self.layout.state.stat().st_ino} {self.layout.root.resolve()}"
        if _noted(marker) != place:
            paths = {file: self.layout.root / file for file in self.entries if self.ledger.is_plain(file)}
            moment = min([time.time(), *(path.stat().st_mtime for path in paths.values())]) - 2
            for path in (path for file, path in paths.items() if file.startswith("work/")):
                with suppress(PermissionError):  # Another user's, which is made again anyway.
                    os.utime(path, (moment, moment))
            note(marker, place)
