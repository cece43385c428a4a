"""Recognising the columns that say whose row it is, by name and by how their labels repeat."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from eightstep.arrays import Array
from eightstep.data.names import is_named_like_number_of, is_named_like_quantity, words
from eightstep.data.table import Table

FEWEST_IDS = 5
FEWEST_UNNAMED_IDS = 8
MOST_ROWS_PER_UNNAMED_ID = 100
_SAMPLE_ROWS = 20_000
_IDENTIFIER = "id|mrn|name|patient|subject|participant|patientid|subjectid|subjid|usubjid"
_PERSON = (
    "id|mrn|pid|uid|ptid|patid|ptno|patno|seqn|usubjid|(?:patient|subject|subj|participant|person|individual|respondent|"
    "child|pupil|student|user|customer|volunteer|donor|animal|mouse|rat|dog|chick)(?:id|no|nr|num)?"
)
_CLUSTER = (
    "(?:site|cent(?:re|er)|clinic|hosp|hospital|inst|ward|practice|school|classroom|village|county|district|household|"
    "family|litter|brood|herd|cluster|stratum|pair|block|batch|plot|firm|doctor|teacher|rater|item|study|country|"
    "state|city|region|province)(?:id)?"
)
_HOME = "school|classroom|cent(?:re|er)|village|household|family|litter|herd"


def is_named_like_identifier(name: str) -> bool:
    return bool(re.fullmatch(_IDENTIFIER, "".join(words(name)[-1:])))


def is_identifier(name: str, levels: int, rows: int) -> bool:
    return levels > 4 and levels > rows / (50 if is_named_like_identifier(name) else 2)


def _names_a(kind: str, name: str) -> bool:
    """patient and patient_no name a patient; patient_age does not."""
    found = words(name)
    while len(found) > 1 and found[-1] in ("id", "no", "nr", "num", "number", "code", "name", "key"):
        if re.fullmatch(kind, found.pop()):
            return True
    return bool(re.fullmatch(kind, "".join(found[-1:])))


def is_named_like_cluster(name: str) -> bool:
    return _names_a(_CLUSTER, name)


def is_named_like_person(name: str) -> bool:
    is_count = is_named_like_number_of(name) or re.search(r"(?i)(?<!id)(?<!id_)\d+$", name)  # As child5 is.
    return _names_a(_PERSON, name) and not is_named_like_cluster(name) and not is_count


def is_row_number(cells: pd.Series) -> bool:
    """Whole numbers that rise from row to row, mostly by one."""
    if not cells.head(100).str.fullmatch(r"\d+").all():
        return False
    steps = pd.to_numeric(cells.head(_SAMPLE_ROWS), errors="coerce").diff().iloc[1:]
    return bool((steps > 0).all() and (steps == 1).mean() > 0.5 and (len(cells) <= _SAMPLE_ROWS or cells.is_unique))


@dataclass(frozen=True)
class Grouping:
    """A column of labels that repeat."""

    name: str
    members: pd.Series
    """Each row's label as 0, 1, 2 and so on, in the order of their values if they are numbers. Blanks are left out."""
    is_numeric: bool
    is_named: bool
    """Its name is that of a person's id."""
    is_laid_out: bool
    """Its labels repeat as ids do, and not as the values of a measurement."""
    has_traits: bool
    """Another column is fixed within each label."""

    @property
    def is_person(self) -> bool:
        return self.is_named or (self.is_laid_out and not is_named_like_cluster(self.name))


def person_columns(table: Table) -> list[str]:
    """The file's columns, used or not, that look like ids of people who have several rows each."""
    return [grouping.name for grouping in groupings(table) if grouping.is_person]


@lru_cache(maxsize=1)  # The checks and privacy both ask.
def groupings(table: Table) -> list[Grouping]:
    return list(_groupings(table))


def _groupings(table: Table) -> Iterator[Grouping]:
    """From the cells as text, so that a column need not be readable."""
    sample = _Sample(table.grid.cells)
    for name, cells in table.grid.cells.items():
        is_named, is_cluster = is_named_like_person(name), is_named_like_cluster(name)
        if not (is_named or is_cluster) and (is_named_like_quantity(name) or not _could_be_ids(cells)):
            continue
        codes, labels = pd.factorize(cells)
        present = ~labels.str.fullmatch(r"(?i)\W*|\W?n\W?a\W?|nan|null")
        sizes = np.bincount(codes)[present]
        is_plain = is_named and is_named_like_identifier(name)  # A child or a student may be a count, or a yes.
        if not (is_plain or is_cluster) and _are_measurements(labels[present]):
            continue
        is_named &= is_plain or sizes.max(initial=0) <= sizes.sum() / 4
        if len(sizes) < (2 if is_plain else FEWEST_IDS) or sizes[sizes > 1].sum() < sizes.sum() / 10:
            continue
        is_numeric = bool(labels[present].str.fullmatch(r"\d{1,15}").all())
        keys = labels[present].astype("int64[pyarrow]").to_numpy(int) if is_numeric else np.arange(len(sizes))
        places = np.full(len(labels), -1)
        places[present] = keys.argsort().argsort()
        members = pd.Series(places[codes], cells.index)
        members = members[members >= 0]
        if is_named and _is_numbered_afresh(table.grid.cells, members):
            continue
        are_many = len(sizes) >= FEWEST_UNNAMED_IDS and sizes.max() <= sizes.sum() / 4
        has_traits = are_many and sample.has_traits_of(members, is_numeric)
        is_laid_out = are_many and (
            has_traits
            or (_are_serials(keys, sizes) if is_numeric else _are_tags(labels[present], sizes))
            or (len(sizes) >= sizes.mean() >= 1.5 and _are_even(sizes, members))
        )
        yield Grouping(name, members, is_numeric, bool(is_named), bool(is_laid_out), bool(has_traits))


def _is_numbered_afresh(cells: pd.DataFrame, members: pd.Series) -> bool:
    """Pupil 1 of one school is not pupil 1 of the next."""
    homes = (pd.factorize(column[members.index])[0] for name, column in cells.items() if _names_a(_HOME, name))
    return any(pd.Series(home * len(members) + members.to_numpy()).duplicated().mean() < 0.02 for home in homes)


def _could_be_ids(cells: pd.Series) -> bool:
    """A glance that spares most columns of a large table: ids are many, and are neither fractions nor dates."""
    seen = cells.head(1000) if len(cells) <= _SAMPLE_ROWS else pd.concat([cells.head(500), cells.tail(500)])
    if seen.str.fullmatch(r"-\d+|-?\d*[.,]\d+(?:[eE].*)?|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?:[T ].*)?").any():
        return False
    spread = cells.iloc[:: max(1, len(cells) // 997)] if len(cells) > _SAMPLE_ROWS else cells
    return bool(spread.nunique() >= min(len(spread) / 4, max(FEWEST_IDS, len(cells) / MOST_ROWS_PER_UNNAMED_ID)))


def _are_measurements(labels: pd.Index) -> bool:
    """Numbers with decimals of several lengths, as in calls per chick. Ids such as 3.1 and 3.2 have one length."""
    are_numbers = labels.str.fullmatch(r"-?\d*[.,]?\d+").all()
    return bool(are_numbers) and labels.str.replace(r"^-?\d*[.,]?", "", regex=True).str.len().nunique() > 1


def _are_serials(numbers: Array, sizes: Array) -> bool:
    """Long numbers of one length, which repeat far more than a measurement with so many digits would."""
    is_round = (numbers % 5 == 0).mean() > 0.5
    is_long = numbers.min() >= 10_000 and len(str(numbers.min())) == len(str(numbers.max()))
    return bool(is_long and not is_round and (sizes > 1).mean() > 0.5 and sizes.mean() <= MOST_ROWS_PER_UNNAMED_ID / 5)


def _are_tags(labels: pd.Index, sizes: Array) -> bool:
    """Such as P017, or many words with a few rows each."""
    is_numbered = labels[:1000].str.fullmatch(r"[^\W\d]\D{0,11}\d+\w{0,2}").all()
    return bool(is_numbered or (len(sizes) >= 20 and (sizes > 1).mean() > 0.5 and sizes.max() <= 5 * np.median(sizes)))


def _are_even(sizes: Array, members: pd.Series) -> bool:
    """More equal in size than chance makes them, or each in one run of rows and none rare."""
    is_in_runs = (members.diff() != 0).sum() == len(sizes)
    spread = sizes.var() / (sizes.mean() - 1)
    return bool(spread < 0.3 or (is_in_runs and spread < 1.5))


class _Sample:
    def __init__(self, cells: pd.DataFrame) -> None:
        self.cells = cells

    @cached_property
    def codes(self) -> pd.DataFrame:
        rows = self.cells.iloc[:, :40].sample(min(len(self.cells), _SAMPLE_ROWS), random_state=0)
        codes = {place: pd.factorize(rows.iloc[:, place])[0] for place in range(rows.shape[1])}
        return pd.DataFrame(codes, rows.index).drop_duplicates()

    def has_traits_of(self, members: pd.Series, is_numeric: bool) -> bool:
        """Whether another column is fixed within each label, as sex is, and is no mere banding or renaming of it."""
        ids = members.reindex(self.codes.index).dropna().sort_values()
        same, codes = np.diff(ids) == 0, self.codes.loc[ids.index].to_numpy()
        changes = codes[1:] != codes[:-1]
        for place in np.flatnonzero(~changes[same].any(axis=0)) if same.sum() >= 20 else []:
            shares = np.unique(codes[:, place], return_counts=True)[1] / len(ids)
            is_banding = is_numeric and changes[:, place].sum() < 2 * len(shares)
            if same.sum() * np.log((shares**2).sum()) < -15 and len(shares) <= (~same).sum() * 0.9 and not is_banding:
                return True
        return False
