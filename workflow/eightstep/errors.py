"""Errors that the user can mend, shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(Exception):
    """A fault in the config, the table or the machine, with a message that names it."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Prefix any UserError raised inside with the config key or file that it concerns."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{where}: {error}") from None


def listing(names: Iterable[object], most: int = 12) -> str:
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def suggestion(name: str, known: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"The choices are {listing(by_folded.values(), 30)}." if by_folded else ""
