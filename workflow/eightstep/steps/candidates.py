"""Each candidate on its own rows, and as it is compared with the others on the rows that all share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from eightstep.answers.question import Question
from eightstep.answers.questions import Asked, ask, between_quartiles
from eightstep.answers.scenarios import Scenarios
from eightstep.arrays import Array
from eightstep.config import Candidate, Config
from eightstep.data.mask import Mask
from eightstep.data.rows import only_rows
from eightstep.data.visits import refuse_second_rows
from eightstep.engine.accelerators import compression
from eightstep.engine.default_widths import build_with_defaults
from eightstep.engine.programs import program_of
from eightstep.errors import located
from eightstep.imputation.chain import computable, settled
from eightstep.imputation.complete import CompleteCases, complete_cases
from eightstep.imputation.gaps import Gaps
from eightstep.model.blueprint import Blueprint
from eightstep.model.model import Model
from eightstep.model.user_program import build_user_program
from eightstep.steps.facts import Columns, Facts
from eightstep.steps.needs import Needs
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
    gaps: Gaps | None = None
    filled: pd.DataFrame | None = None
    """Its variables, under the imputation from which chains start."""
    complete: CompleteCases | None = None
    for_comparison: Prepared | None = None
    """On the rows that all candidates share, and with the questions that all are asked, where either differs."""

    @property
    def compared(self) -> Prepared:
        return self.for_comparison or self

    @property
    def is_refitted(self) -> bool:
        return self.compared.model is not self.model

    def scenarios(self, table: pd.DataFrame) -> Scenarios:
        frame = only_rows(table[self.variables], self.kept) if self.filled is None else self.filled
        return Scenarios(self.model, frame, self.blueprint)

    def _columns(self, names: list[str]) -> Columns | pd.DataFrame:
        return Columns(names, self.kept) if self.filled is None else self.filled[names]

    @cached_property
    def facts(self) -> Facts:
        # Less what only other candidates use, so that adding one redoes nothing here.
        mask, declared = (
            self.blueprint.mask.within(self.variables),
            self.blueprint.declared.intersection(self.variables),
        )
        return {
            "model": self.model,
            "frame": self._columns(self.model.columns),
            "sampler": self.candidate.sampler,
            "candidate": self.candidate,
            "blueprint": replace(self.blueprint, mask=mask, declared=declared),
            "variables": self._columns(self.variables),
            "gaps": self.gaps,
            "complete": self.complete,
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


def prepared(need: Needs, config: Config, mask: Mask, kept: Array) -> Prepared:
    candidate, frame, data = need.candidate, only_rows(need.frame, kept), config.data
    blueprint = Blueprint(
        need.lineage,
        mask,
        frozenset(data.levels),
        frozenset(data.units).intersection(need.lineage.steps),
        config.study.id,
        bool(config.times),
        need.orders[need.columns[0]],
        frozenset(config.study.public),
        need.orders[candidate.repeated.visit] if candidate.repeated else (),
    )
    if need.program:
        program = build_user_program(candidate, *need.program, need.columns[0], frame, blueprint)
        return Prepared(candidate, program, blueprint, list(frame), kept, Asked([], [], {}))
    absent = None
    if repeated := candidate.repeated:
        with located("repeated"):
            refuse_second_rows(need.frame, repeated.subject, repeated.visit)
        absent = need.absent(config, kept).dropna(subset=[repeated.subject, repeated.visit])
    if gaps := need.gaps(config, kept):
        gaps = computable(gaps, need.reach.columns)
        first = build_with_defaults(candidate, gaps.filled(gaps.start, frame, need.lineage), blueprint)
        gaps = settled(first, gaps)
        frame = gaps.filled(gaps.start, frame, need.lineage)
    model = build_with_defaults(candidate, frame, blueprint)
    asked, filled = ask(Scenarios(model, frame, blueprint), config), frame.reset_index(drop=True) if gaps else None
    return Prepared(
        candidate, model, blueprint, list(frame), kept, asked, absent, gaps, filled, complete_cases(model, frame, gaps)
    )


def prepare_candidates(config: Config, needs: Mapping[str, Needs], mask: Mask, shared: Array) -> dict[str, Prepared]:
    models = {}
    for name, need in needs.items():
        with located(f"models.{name}"):
            models[name] = prepared(need, config, mask, need.rows(bool(config.impute)))
    moves = _common_moves(needs, {config.primary_model: models[config.primary_model]} | models)
    for name, own in models.items():
        compared = own
        if (own.kept != shared).any():
            with located(f"models.{name}, on the {shared.sum():,} rows that all candidates share"):
                compared = prepared(needs[name], config, mask, shared)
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
