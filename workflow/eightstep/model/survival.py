"""The response Surv(): follow-up that ends in the event, in a competing one, or by censoring."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.categories import as_labels, is_category, truth
from eightstep.data.expressions import Scope, condition, numbers
from eightstep.data.lineage import OVERWRITTEN, Lineage
from eightstep.data.names import has_word
from eightstep.data.syntax import Node, quoted
from eightstep.errors import UserError, listing
from eightstep.model.blueprint import Blueprint
from eightstep.model.censoring import COMPETING, Censoring
from eightstep.model.response import Response
from eightstep.model.rows import Rows
from eightstep.wording import joined

NAMES_CENSORING = "censored|cnsr|alive|survived"


@dataclass(frozen=True)
class Survival(Response):
    """Its `outcome` is the time of exit. The other fields name columns too, but for the label."""

    status: str = ""
    label: str = ""
    """The event, as the formula has it."""
    entry: str | None = None
    competing: str | None = None
    person: str | None = None

    is_censored = True

    @property
    def is_time(self) -> bool:
        return True

    @property
    def columns(self) -> list[str]:
        return [self.outcome, *filter(None, [self.entry, self.status, self.competing, self.person])]

    def people(self, frame: pd.DataFrame) -> Array:
        codes = pd.factorize(frame[self.person])[0] if self.person else np.arange(len(frame))
        return 1 / np.bincount(codes)[codes]

    def rows(self, frame: pd.DataFrame) -> Rows:
        if not set(self.columns) <= set(frame):
            return Rows.of_outcome(np.full(len(frame), np.nan))
        time, nowhere = column_numbers(frame, self.outcome), np.zeros(len(frame))
        known = {"entry": column_numbers(frame, self.entry) if self.entry else nowhere}
        if self.person and frame[self.person].duplicated().any():
            known["person"] = pd.factorize(frame[self.person])[0]
        competing = _happened(frame, self.competing) if self.competing else nowhere > 0
        rows = Rows.of_outcome(time)
        return ended(replace(rows, known={**rows.known, **known}), time, _happened(frame, self.status), competing)


def ended(rows: Rows, time: Array, event: Array, competing: Array) -> Rows:
    """The same rows with these ends of follow-up."""
    ends = {"lower": time, "upper": np.where(event, time, np.inf), "competing": competing}
    return replace(rows, y=time, known={**rows.known, **ends})


def at_risk(rows: Rows, times: Array) -> Array:
    """How many have entered by each time, and have not left before it."""
    entered = np.searchsorted(np.sort(rows.known["entry"]), np.maximum(times, 1e-300))
    return entered - np.searchsorted(np.sort(rows.y), times)


def column_numbers(frame: pd.DataFrame, name: str) -> Array:
    """To 12 digits, so that 60 + 13 / 12 ties with 61 + 1 / 12."""
    values = numbers(Node("name", name), Scope.of(frame, {})).to_numpy()
    scale = 10.0 ** (11 - np.floor(np.log10(np.abs(values).clip(1e-100))))
    return np.round(values * scale) / scale


def _happened(frame: pd.DataFrame, name: str) -> Array:
    return condition(Node("name", name), Scope.of(frame, {})).to_numpy(bool)


def is_plain_status(values: pd.Series) -> bool:
    """Whether it says for itself which rows had the event."""
    if has_word(str(values.name), NAMES_CENSORING):
        return False
    if is_category(values):
        return None not in map(truth, values.cat.categories)
    return values.dtype.kind == "f" and bool(values.dropna().isin([0, 1]).all())


def status_choices(values: pd.Series) -> list[str]:
    """An expression for each of its codes, the highest first."""
    labels = list(
        values.cat.categories if is_category(values) else as_labels(values.dropna().drop_duplicates().sort_values())
    )
    return [f"{quoted(str(values.name))} == " + (f'"{own}"' if is_category(values) else own) for own in labels[::-1]]


def learn_survival(written: Censoring, frame: pd.DataFrame, has_competing: bool, blueprint: Blueprint) -> Survival:
    entry = written.column("entry") if "entry" in written.arguments else None
    response = Survival(
        written.outcome,
        status=written.column("event"),
        label=written.arguments["event"].label,
        entry=entry,
        competing=COMPETING if has_competing else None,
        person=blueprint.person,
    )
    _check_status(written, frame[response.status].rename(_original_name(response.status, blueprint.lineage)))
    if has_competing and not is_plain_status(frame[COMPETING]):
        raise UserError("competing: it must be true or false in each row. Write a comparison, such as status == 1.")
    rows = response.rows(frame)
    _check_times(response, rows, frame.index)
    _check_events(replace(response, label=written.arguments["event"].unmasked.label), rows, frame.index)
    if "person" in rows.known:
        _check_persons(response, rows, frame.index)
    return response


def _original_name(name: str, lineage: Lineage) -> str:
    """A copy under another name is no clearer."""
    while name in lineage.steps and lineage.steps[name].node.kind == "name":
        (name,) = lineage.parents(name)
    return name.removesuffix(OVERWRITTEN)


def _check_status(written: Censoring, values: pd.Series) -> None:
    if is_plain_status(values):
        return
    times = ", ".join(str(node) for role, node in written.arguments.items() if role != "event")
    if written.arguments["event"].kind != "name" or values.dtype.kind == "M" or values.nunique() > 8:
        raise UserError(
            f"the event '{written.arguments['event'].label}' is not true or false. Write a comparison, as in "
            f"Surv({times}, status == 2); for a date that is blank without an event, !is_missing(date)."
        )
    choices = status_choices(values)
    codes = listing(choice.partition(" == ")[2].strip('"') for choice in reversed(choices))
    further = " If another code is an event that rules this one out, name it in the model's key `competing` likewise."
    raise UserError(
        f"the status '{values.name}' has the codes {codes}, and it is not clear which is the event. Write "
        f"{joined((f'Surv({times}, {choice})' for choice in choices), last='or')}.{further * (len(choices) > 2)}"
    )


def refuse_rows(faulty: Array, index: pd.Index, fault: str, advice: str, *values: Array) -> None:
    """`fault` has a {} for the first such row's entry in each of `values`."""
    if faulty.any():
        place, more = int(faulty.argmax()), int(faulty.sum()) - 1
        for own in values:
            fault = fault.replace("{}", f"{own[place]:.12g}", 1)
        raise UserError(f"row {index[place]}{f' (and {more:,} more)' * bool(more)}: {fault}. {advice}")


def _check_times(response: Survival, rows: Rows, index: pd.Index) -> None:
    time, entry, name = rows.y, rows.known["entry"], response.outcome
    mend = "Mend it, or leave the row out with data.where."
    refuse_rows(time < 0, index, f"the time '{name}' is {{}}, which is negative", mend, time)
    refuse_rows(entry < 0, index, f"the entry '{response.entry}' is {{}}, which is negative", mend, entry)
    refuse_rows(time < entry, index, "the exit, {}, is before the entry, {}", mend, time, entry)
    if (empty := time == entry).any():
        lengths = (time - entry)[~empty]
        half = f"{lengths.min() / 2 if len(lengths) else 0.5:.2g}"
        start = quoted(response.entry) if response.entry else "0"
        later = f"pmax({quoted(name)}, {f'{start} + ' * bool(response.entry)}{half})"
        refuse_rows(
            empty,
            index,
            f"the time '{name}' is {{}}{', the same as the entry' * bool(response.entry)}, so no time was at risk",
            f"If times were rounded, give it half of the shortest follow-up, as {later} does. "
            f"Or leave it out, with data.where: {quoted(name)} > {start}.",
            time,
        )


def _check_events(response: Survival, rows: Rows, index: pd.Index) -> None:
    if not rows.has_event.any():
        raise UserError(f"there are no events: {response.label} holds in none of the {len(rows):,} rows used")
    if response.competing and not rows.known["competing"].any():
        raise UserError(f"competing: there are no such events in the {len(rows):,} rows used. Remove the key.")
    both = rows.has_event & rows.known["competing"]
    refuse_rows(both, index, "it has both the event and the competing one", "A row can end in only one of them.")


def _check_persons(response: Survival, rows: Rows, index: pd.Index) -> None:
    order = np.lexsort((rows.y, rows.known["entry"], rows.persons))
    earlier, later = order[:-1], order[1:]
    same = rows.persons[earlier] == rows.persons[later]
    overlaps = same & (rows.known["entry"][later] < rows.y[earlier])
    follows_event = same & (rows.has_event | rows.known["competing"])[earlier]
    apart = f"remove study.id and add (1 | {quoted(str(response.person))})."
    refuse_rows(
        overlaps,
        index[later],
        f"its follow-up overlaps that of row {{}}, which has the same '{response.person}'",
        "One person's rows need Surv(entry, exit, event), each starting no sooner than the last ended. "
        f"If they are separate times, such as one for each eye, {apart}",
        index[earlier].to_numpy(),
    )
    refuse_rows(
        follows_event,
        index[later],
        f"it comes after an event in row {{}}, which has the same '{response.person}'",
        f"Keep each person's rows up to the first event. For recurrent events, {apart}",
        index[earlier].to_numpy(),
    )
