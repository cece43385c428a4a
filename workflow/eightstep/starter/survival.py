"""The columns that go with a time to an event: its status, any entry, and whose rows continue each other."""

from dataclasses import dataclass
from itertools import product

import pandas as pd

from eightstep.data.expressions import Scope, condition
from eightstep.data.follow_up import continued_by
from eightstep.data.identifiers import is_named_like_person
from eightstep.data.names import has_word, words
from eightstep.data.syntax import Node, quoted
from eightstep.errors import UserError, listing
from eightstep.model.survival import is_plain_status, status_choices
from eightstep.wording import joined

_ENTRY = "t?start|entry|enter|begin"


@dataclass(frozen=True)
class Followed:
    left: str
    """The left of the formula."""
    columns: list[str]
    """Those that it uses beside the time."""
    person: str | None
    derive: dict[str, str]
    """A status that does not explain itself is passed on as it is, so that a run stops until the user has chosen."""
    notes: list[str]
    events: int
    """At least so many."""

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str, statuses: list[str]) -> Followed:
        time, order = frame[name], list(frame)
        if time.min() < 0:
            raise UserError(
                f"the outcome '{name}' looks censored according to {listing(statuses, 3)}, and is not a time. Give "
                "each row's bounds in two columns, and write a config with Interval(lower, upper) ~ ..."
            )
        status = min(statuses, key=lambda own: abs(order.index(own) - order.index(name) - 0.5 - 1e-3))
        numbers = frame.select_dtypes("number").drop(columns=name)
        entries = [own for own in numbers if has_word(own, _ENTRY) and (frame[own] <= time).mean() > 0.95][:1]
        ids = [own for own in frame if entries and is_named_like_person(own)]
        person = next((own for own in ids if continued_by(frame[entries[0]], time, frame[own])), None)
        is_last = time == time.groupby(frame[person]).transform("max") if person else time.notna()
        if frame[status][~is_last].nunique() > 1:  # Events recur, so the person becomes a group.
            person = None
        event, derive = quoted(status), {}
        if is_plain_status(frame[status]):
            notes = [f"'{name}' is taken as ending in the event where '{status}' is 1 or yes, and else as censored."]
        else:
            event = "had_event" + "_" * ("had_event" in frame)
            derive = {event: quoted(status)}
            notes = [
                f"It is not clear which code of '{status}' is the event, so the config will not run yet. "
                f"In data.derive, write {joined(status_choices(frame[status]), last='or')} "
                f"in place of {quoted(status)}."
            ]
        notes += ["If another code is an event that rules this one out, name it in each model's key `competing`."] * (
            frame[status].nunique() > 2
        )
        notes += [f"The status could also be {listing(own for own in statuses if own != status)}."] * (
            len(statuses) > 1
        )
        notes += [f"'{own}' is taken as the time of entry, before which no event could be seen." for own in entries]
        left = f"Surv({', '.join([*map(quoted, entries), quoted(name), event])})"
        columns = [status, *entries, *filter(None, [person])]
        counts = frame[status].value_counts()
        events = counts.min() if derive else condition(Node("name", status), Scope.of(frame, {})).sum()
        return cls(left, columns, person, derive, notes, int(events))


def refuse_bounds(frame: pd.DataFrame, name: str) -> None:
    """The rows in which the named bound is open have been dropped by now, so no config is written."""
    numbers = frame.select_dtypes("number")
    lowers, uppers = ([own for own in numbers if has_word(own, side)] for side in ("lower|left|lo", "upper|right|hi"))
    for lower, upper in product(lowers, uppers):
        is_pair = words(lower)[:-1] == words(upper)[:-1] and not (frame[lower] > frame[upper]).any()
        if (
            name in (lower, upper)
            and is_pair
            and (frame[[lower, upper]].isna().any(axis=None) or len(words(name)) == 1)
        ):
            raise UserError(
                f"'{lower}' and '{upper}' look like the bounds of one value. Write a config with the formula "
                f"Interval({quoted(lower)}, {quoted(upper)}) ~ ..., "
                "and with family: weibull if it is a time to an event."
            )
