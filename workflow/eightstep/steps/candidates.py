"""Each candidate on its own complete rows, and as it is compared with the others on the rows that all share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from eightstep.answers.question import Question
from eightstep.answers.questions import Asked, ask, between_quartiles
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.config import Candidate, Config
from eightstep.data.lineage import Lineage
from eightstep.data.mask import Mask
from eightstep.data.rows import only_rows, usable_rows
from eightstep.data.syntax import is_date_call
from eightstep.data.table import Table
from eightstep.data.visits import refuse_second_rows
from eightstep.engine.accelerators import compression
from eightstep.engine.default_widths import build_with_defaults
from eightstep.engine.programs import program_of, read_user_program
from eightstep.errors import located
from eightstep.model.blueprint import Blueprint
from eightstep.model.building import formula_columns
from eightstep.model.model import Model
from eightstep.model.user_program import Signature, build_user_program, program_columns
from eightstep.runtime.inputs import resolve
from eightstep.steps.facts import Columns, Facts
from eightstep.tasks.resources import Size


@dataclass(frozen=True)
class Prepared:
    candidate: Candidate
    model: Model
    blueprint: Blueprint
    variables: list[str]
    """Its columns, those that its questions name, and all that they are derived from."""
    kept: Array
    """Which of the table's rows it is fitted to."""
    asked: Asked
    absent: pd.DataFrame | None = None
    """With `repeated`, the rows that it is not fitted to, which still tell of the patients."""
    for_comparison: Prepared | None = None
    """On the rows that all candidates share, and with the questions that all are asked, where either differs."""

    @property
    def compared(self) -> Prepared:
        return self.for_comparison or self

    @property
    def is_refitted(self) -> bool:
        return self.compared.model is not self.model

    def scenarios(self, table: pd.DataFrame) -> Scenarios:
        return Scenarios(self.model, only_rows(table[self.variables], self.kept), self.blueprint)

    @cached_property
    def facts(self) -> Facts:
        # Less what only other candidates use, so that adding one redoes nothing here.
        mask, declared = (
            self.blueprint.mask.within(self.variables),
            self.blueprint.declared.intersection(self.variables),
        )
        return {
            "model": self.model,
            "frame": Columns(self.model.columns, self.kept),
            "sampler": self.candidate.sampler,
            "candidate": self.candidate,
            "blueprint": replace(self.blueprint, mask=mask, declared=declared),
            "variables": Columns(self.variables, self.kept),
            "asked": self.asked,
            "absent": self.absent,
            "row_numbers": Columns([], self.kept, is_numbered=True),
            "horizon": self.asked.horizon,
            "program": program_of(self.model),
        }

    def size(self, new_rows: int = 0) -> Size:
        model, rows, sampler = self.model, int(self.kept.sum()), self.candidate.sampler
        if model.family.is_simulated:
            return Size(rows, len(model.columns), rows, 2 * rows, 0, sampler.chains, sampler.draws)
        columns = sum(len(term.priors) for term in model.coefficients)
        columns += sum(len(term.priors) for term in (model.baseline, model.thresholds) if term)
        columns = (columns + sum(term.count for term in model.smooths)) * len(model.causes)
        effects = len(model.causes) * sum(len(group.levels) * group.size for group in model.groups)
        sampled = min(rows, columns + effects) if compression.applies(model) and len(model.groups) < 2 else rows
        stored = columns + 2 * effects + (2 * len(model.visits.levels) ** 2 if model.visits else 0)
        return Size(rows, columns, sampled, stored, new_rows, sampler.chains, sampler.draws, model.is_curved)


@dataclass(frozen=True)
class Needs:
    """What one candidate takes from the table."""

    candidate: Candidate
    columns: list[str]
    """The outcome is the first."""
    lineage: Lineage
    frame: pd.DataFrame
    program: tuple[str, Signature] | None
    outcome_order: tuple[str, ...]
    visit_order: tuple[str, ...]

    @classmethod
    def of(
        cls, candidate: Candidate, config: Config, base: Path, table: Table, outcome: str, is_survival: bool
    ) -> Needs:
        columns, program = [outcome, *formula_columns(candidate)], None
        columns += [config.study.id] if config.study.id and is_survival else []
        if candidate.stan:
            with located(candidate.stan):
                program = read_user_program(resolve(base, candidate.stan))
                columns += program_columns(program[1], table.names)
        contrasted = [name for contrast in config.contrasts.values() for name in (contrast.of, *contrast.at)]
        asked = [
            name
            for name in (*(config.focus or []), *contrasted, *config.study.public)
            if name in table.names or is_date_call(name)
        ]
        lineage, frame = Lineage.of(table, columns + asked)
        visit_order = table.order_of(candidate.repeated.visit) if candidate.repeated else ()
        return cls(
            candidate, list(dict.fromkeys(columns)), lineage, frame, program, table.order_of(outcome), visit_order
        )

    @property
    def rows(self) -> Array:
        return usable_rows(self.frame[self.columns], self.columns[0], [*filter(None, [self.candidate.trials])])

    def prepared(self, config: Config, mask: Mask, kept: Array) -> Prepared:
        frame, data = only_rows(self.frame, kept), config.data
        measured = frozenset(data.units).intersection(self.lineage.steps)
        blueprint = Blueprint(
            self.lineage,
            mask,
            frozenset(data.levels),
            measured,
            config.study.id,
            bool(config.times),
            self.outcome_order,
            frozenset(config.study.public),
            self.visit_order,
        )
        if self.program:
            program = build_user_program(self.candidate, *self.program, self.columns[0], frame, blueprint)
            return Prepared(self.candidate, program, blueprint, list(frame), kept, Asked([], [], {}))
        absent = None
        if repeated := self.candidate.repeated:
            with located("repeated"):
                refuse_second_rows(self.frame, repeated.subject, repeated.visit)
            absent = self.frame[~kept].dropna(subset=[repeated.subject, repeated.visit]).reset_index(drop=True)
        model = build_with_defaults(self.candidate, frame, blueprint)
        asked = ask(Scenarios(model, frame, blueprint), config)
        return Prepared(self.candidate, model, blueprint, list(frame), kept, asked, absent)


def prepare_candidates(config: Config, needs: Mapping[str, Needs], mask: Mask, shared: Array) -> dict[str, Prepared]:
    models = {}
    for name, need in needs.items():
        with located(f"models.{name}"):
            models[name] = need.prepared(config, mask, need.rows)
    moves = _common_moves(needs, {config.primary_model: models[config.primary_model]} | models)
    for name, own in models.items():
        compared = own
        if (own.kept != shared).any():
            with located(f"models.{name}, on the {shared.sum():,} rows that all candidates share"):
                compared = needs[name].prepared(config, mask, shared)
        differs = any(compared.asked.overall(predictor) != moves.get(predictor, []) for predictor in own.asked.focus)
        if differs:
            compared = replace(compared, asked=ask(compared.scenarios(needs[name].frame), config, moves))
        if compared is not own:
            models[name] = replace(own, for_comparison=compared)
    return models


def _common_moves(needs: Mapping[str, Needs], models: Mapping[str, Prepared]) -> dict[str, Sequence[Question]]:
    """For each predictor, comparisons that suit all candidates: a step suits only a line, but two values suit any."""
    moves: dict[str, Sequence[Question]] = {}
    for name, own in models.items():
        for predictor in (predictor for predictor in own.asked.focus if predictor not in moves):
            choices = [found for other in models.values() if (found := other.asked.overall(predictor))]
            suitable = [found for found in choices if found[0].end is not None or all(found == c for c in choices)]
            if suitable:
                moves[predictor] = max(suitable, key=len) if isinstance(suitable[0][0].end, str) else suitable[0]
            elif choices:
                moves[predictor] = [between_quartiles(own.scenarios(needs[name].frame), predictor)]
    return moves
