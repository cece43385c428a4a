"""The models that warnings advise, built from the columns that `prepare` kept for them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
import yaml

from eightstep.answers.scenarios import Scenarios
from eightstep.checks.evidence import Numbers
from eightstep.checks.findings import Finding
from eightstep.config import Candidate, Config, Impute
from eightstep.data.categories import to_category
from eightstep.data.columns import read_column
from eightstep.data.lineage import Lineage
from eightstep.data.mask import Mask
from eightstep.data.syntax import quoted
from eightstep.data.table import Table
from eightstep.errors import UserError
from eightstep.model.building import formula_columns
from eightstep.model.model import Model
from eightstep.steps.candidates import Prepared, prepared
from eightstep.steps.facts import Columns
from eightstep.steps.needs import Needs, beside_models

_LINE = r"`` \w+: .+? ``|`\w+: [^`]+`"
_RUN = re.compile(rf"(?>(?:{_LINE})(?: with (?:{_LINE}))*)(?! on | with `)")
"""Config lines that go together. One that goes on in words needs a choice that only the user can make."""


@dataclass(frozen=True)
class Stock:
    """With the fact `all_rows`, all that a further candidate can be made from."""

    config: Config
    """Only what building a model reads of it."""
    lineage: Lineage
    spare: pd.DataFrame
    """Columns that no candidate has, and that advice may name."""
    orders: dict[str, tuple[str, ...]]
    variables: list[str]
    """The primary model's."""
    mask: Mask

    @classmethod
    def of(
        cls,
        config: Config,
        table: Table,
        rows: Columns,
        primary: Prepared,
        named: list[str],
        findings: Iterable[Finding],
        mask: Mask,
    ) -> Stock:
        lineage, frame = Lineage.of(
            table, dict.fromkeys([*(own for own in rows.names if own in table.names), *named, *beside_models(config)])
        )
        ids = [name for own in findings if own.check == "repeated_measures" for name in _columns_in(own)]
        spare = frame.drop(columns=rows.names, errors="ignore").assign(
            **{name: read_column(table.grid, name, table.settings, True) for name in ids if name not in frame}
        )
        orders = {name: table.order_of(name) for name in (primary.model.outcome, *named)}
        data = config.data.model_copy(update={"path": ""})
        config = Config(
            data=data, study=config.study, models=config.models, times=config.times, impute=config.impute, focus=[]
        )
        return cls(config, lineage, spare.reset_index(drop=True), orders, primary.variables, mask)

    def needs(self, candidate: Candidate, rows: pd.DataFrame, model: Model) -> Needs:
        """`model` is the primary one."""
        table = rows.join(self.spare)
        columns = list(dict.fromkeys([model.outcome, *formula_columns(candidate)]))
        columns += [name for name in model.response.columns if name == self.config.study.id and name not in columns]
        names = self.lineage.ancestors(*columns, *self.variables)
        for name in sorted(names.difference(table)):
            raise UserError(f"no candidate has the column '{name}'")
        lineage = Lineage({name: step for name, step in self.lineage.steps.items() if name in names})
        frame = table[[name for name in table if name in names]]
        return Needs(candidate, columns, lineage, frame, table[beside_models(self.config)], None, self.orders)


@dataclass(frozen=True)
class Advice:
    label: str
    """As the report shows it."""
    keys: dict[str, Any]
    as_levels: tuple[str, ...] = ()

    def followed(
        self, stock: Stock, rows: pd.DataFrame, primary: Candidate, model: Model
    ) -> tuple[Prepared, Scenarios]:
        config = stock.config.model_copy(update={"impute": Impute()} if "impute" in self.keys else {})
        keys = {key: value for key, value in self.keys.items() if key != "impute"}
        given = Candidate.model_validate({"formula": primary.formula} | keys)
        candidate = primary.model_copy(update={key: getattr(given, key) for key in keys})
        need = stock.needs(candidate, rows.assign(**{name: to_category(rows[name]) for name in self.as_levels}), model)
        own = prepared(need, config, stock.mask, need.rows(bool(config.impute)))
        return own, own.scenarios(need.frame)


def _columns_in(finding: Finding) -> list[str]:
    return list(finding.evidence.table["column"]) if isinstance(finding.evidence, Numbers) else []


def advice_in(finding: Finding, model: Model) -> Iterator[Advice]:
    assert model.formula
    if finding.check == "repeated_measures":
        groups = " + ".join(f"(1 | {quoted(name)})" for name in _columns_in(finding))
        if not set(_columns_in(finding)) & set(model.columns):
            yield Advice(f"adding {groups}", {"formula": _unmasked(f"{model.formula} + {groups}", model)})
    coded = _columns_in(finding) if finding.check == "category_codes" else []
    if names := tuple(name for name in coded if name in model.predictors):
        yield Advice(" and ".join(f"C({quoted(name)})" for name in names), {}, names)
    for run in _RUN.findall(finding.advice):
        lines = [line[3:-3] if line.startswith("``") else line[1:-1] for line in re.findall(_LINE, run)]
        keys = {key: _value(key, value, model) for key, _, value in (line.partition(": ") for line in lines)}
        if set(keys) <= {"impute", *Candidate.model_fields}:
            yield Advice(" with ".join(_briefly(line, model) for line in lines), keys)


def _briefly(line: str, model: Model) -> str:
    """A formula by how it differs from the model's."""
    key, _, value = line.partition(": ")
    if key != "formula":
        return line
    (left, *old), (new_left, *new) = (
        re.split(r" ~ | \+ (?![^()]*\))", own) for own in (str(model.formula), value.strip("'"))
    )
    changes = [new_left] * (new_left != left) + [f"adding {own}" for own in new if own not in old]
    return ", ".join(changes + [f"without {own}" for own in old if own not in new]) or line


def _value(key: str, written: str, model: Model) -> object:
    return yaml.load(written, yaml.BaseLoader) if key == "repeated" else _unmasked(written.strip("'"), model)


def _unmasked(written: str, model: Model) -> str:
    """Advice is written with the stand-ins of hidden values."""
    assert model.formula
    for node in (node for side in (model.formula.left, model.formula.right) for node in side.walk() if node.parts):
        written = written.replace(str(node), str(node.unmasked))
    return written
