"""The config with what its outcome and its study imply written out, so that later code needs no special cases."""

import pandas as pd

from eightstep.config import SURVIVAL_FAMILY, Config
from eightstep.data.syntax import parse
from eightstep.data.table import Table
from eightstep.errors import UserError, listing, located
from eightstep.model.censoring import COMPETING, Censoring
from eightstep.model.formula import parse_formula


def expanded(config: Config) -> Config:
    """Expressions in Surv(), Interval() and `competing` become derived columns."""
    changes: dict[str, object] = {"focus": [config.study.arm]} if config.study.arm and config.focus is None else {}
    subjects = {own.repeated.subject for own in config.models.values() if own.repeated}
    if len(subjects) > 1 and not config.study.id:
        raise UserError(
            f"models: `repeated` has the subjects {listing(sorted(subjects))}. Name the people in study.id."
        )
    if subjects and not config.study.id:
        changes["study"] = config.study.model_copy(update={"id": subjects.pop()})
    written = _shared_censoring(config)
    if written:
        derived = written.derived | _competing(config)
        for name in set(derived).intersection(config.data.derive):
            raise UserError(f"data.derive: the name '{name}' is taken by the outcome. Choose another.")
        units = dict(config.data.units)
        for role in ("lower", "upper") if not written.is_survival else ():
            units |= {written.outcome: units[written.column(role)]} if written.column(role) in units else {}
        changes["data"] = config.data.model_copy(update={"derive": config.data.derive | derived, "units": units})
        changes |= (
            {"family": SURVIVAL_FAMILY} if written.is_survival and "family" not in config.model_fields_set else {}
        )
    return config.model_copy(update=changes)


def _shared_censoring(config: Config) -> Censoring | None:
    found: dict[str, Censoring | None] = {}
    for name, candidate in config.models.items():
        with located(f"models.{name}"):
            formula = parse_formula(candidate.formula) if candidate.formula else None
            if formula and not formula.censoring and candidate.competing:
                raise UserError("competing: it needs an outcome that is written as Surv(time, event)")
            found |= {str(formula.left): formula.censoring} if formula else {}
    if not any(found.values()):
        return None
    if len(found) > 1:
        raise UserError(
            f"models: candidates with different outcomes cannot be compared: {' and '.join(found)}. "
            "Use one config for each."
        )
    for name in (name for name, candidate in config.models.items() if candidate.stan):
        raise UserError(f"models.{name}: a Stan program of your own cannot model {next(iter(found))}")
    return next(iter(found.values()))


def _competing(config: Config) -> dict[str, str]:
    sources = {}
    for name, candidate in config.models.items():
        with located(f"models.{name}.competing"):
            sources[str(parse(candidate.competing)) if candidate.competing else ""] = name
    if len(sources) > 1:
        first, second, *_ = sources.values()
        raise UserError(
            f"models: '{first}' and '{second}' differ in `competing`, so they predict different outcomes and cannot be "
            "compared. Give every candidate the same, or use one config for each."
        )
    return {} if "" in sources else {COMPETING: next(iter(sources))}


def with_people_held_out(config: Config, table: Table, is_survival: bool) -> Config:
    """A person's rows are left out together. That takes folds, but for Surv() and `repeated`."""
    if not (person := config.study.id):
        return config
    ids, group = table.column(person), config.compare.group
    if ids.hasnans:
        raise UserError(
            f"study.id: '{person}' is blank in row {ids.isna().idxmax()}. Fill it in, or leave the row out."
        )
    if group and (spread := _groups_of_each(ids, table.column(group)) > 1).any():
        raise UserError(
            f"compare.group: the person in row {spread.idxmax()} is in more than one '{group}', and so cannot be held "
            "out as a whole. Remove compare.group or study.id."
        )
    are_repeated = all(own.repeated and own.repeated.subject == person for own in config.models.values())
    if group or is_survival or are_repeated or ids.is_unique:
        return config
    return config.model_copy(update={"compare": config.compare.model_copy(update={"group": person})})


def _groups_of_each(ids: pd.Series, groups: pd.Series) -> pd.Series:
    return groups.groupby(ids, observed=True).transform("nunique")
